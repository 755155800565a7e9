"""A study's stored runs as tidy tables: all that the report reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intercept.inputs import abbreviate
from intercept.runs.spec import Trial
from intercept.runs.store import Run
from intercept.stick.task import OUTCOMES

THRESHOLD = 85.0  # per cent
WINDOW = 2000  # episodes behind each point of a learning curve
MATCHED_SHARE = 0.25  # of the budget: where cells are compared before their rates saturate
SUCCESS = OUTCOMES[0]
SIMULATOR_TITLES = {"compiled": "the compiled simulator", "pybullet": "PyBullet"}


class Entry(NamedTuple):
    variant: str
    label: str  # the run's folder, as a reader would type it
    run: Run
    trials: Sequence[Trial]


def outcome_rates(curve: np.ndarray) -> np.ndarray:
    """(rows, 4) per cent, each over the fewest latest rows that hold `WINDOW` episodes."""
    totals = np.vstack([np.zeros(len(OUTCOMES)), np.cumsum(curve[:, 1:], axis=0)])
    episodes = totals.sum(axis=1)
    first = np.maximum(np.searchsorted(episodes, episodes[1:] - WINDOW, side="right") - 1, 0)
    window = totals[1:] - totals[first]
    return 100 * window / np.maximum(window.sum(axis=1, keepdims=True), 1)


def first_crossing(steps: np.ndarray, success: np.ndarray) -> float:
    """NaN for a curve that never reaches the threshold."""
    reached = np.flatnonzero(success >= THRESHOLD)
    return float(steps[reached[0]]) if len(reached) else np.nan


def describe_seeds(seeds: Sequence[int]) -> str:
    seeds = sorted(set(seeds))
    if len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1:
        return f"seeds {seeds[0]}-{seeds[-1]}"
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def _select(table: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    for column, value in where.items():
        table = table[table[column] == value]
    return table


@dataclass(frozen=True)
class Results:
    name: str
    smoke: bool
    entries: Sequence[Entry]
    runs: pd.DataFrame  # a row a run, from its learning curve
    counts: pd.DataFrame  # a row an evaluation

    @classmethod
    def of(cls, name: str, entries: Sequence[Entry], smoke: bool = False) -> "Results":
        runs, counts = [], []
        for variant, label, run, trials in entries:
            spec, steps, rates = run.spec, run.curve[:, 0], outcome_rates(run.curve)
            key = {"variant": variant, "observation": spec.observation, "frames": spec.frames}
            key |= {"seed": spec.seed, "run": label}
            learning = {
                "steps_to_85": first_crossing(steps, rates[:, 0]),
                "matched": np.interp(MATCHED_SHARE * steps[-1], steps, rates[:, 0]),
                "area": rates[:, 0].mean(),
            }
            runs.append({**key, **learning, "steps": steps, "rates": rates})
            stored = run.evaluations()
            for trial in trials:
                result = stored[trial]
                row = {**key, **dict(trial), "motor_torque": trial.motor_torque or 0}
                row |= {"steps_played": result.steps, "episodes": result.episodes}
                counts.append({**row, **dict(zip(OUTCOMES, result.outcomes, strict=True))})
        return cls(name, smoke, entries, pd.DataFrame(runs), pd.DataFrame(counts))

    @property
    def cells(self) -> list[tuple[str, int]]:
        return list(dict.fromkeys(zip(self.runs.observation, self.runs.frames, strict=True)))

    @property
    def budget(self) -> int:
        return self.entries[0].run.spec.steps

    def by_variant(self) -> list["Results"]:
        """Runs of different tasks must never be pooled."""
        variants = self.runs.variant.unique()
        if len(variants) == 1:
            return [self]
        groups = {name: [e for e in self.entries if e.variant == name] for name in variants}
        return [Results.of(f"{self.name}, {n}", group, self.smoke) for n, group in groups.items()]

    def learning(self, measure: str, observation: str, frames: int, **where: Any) -> np.ndarray:
        """A value for each seed, of a column of `runs`."""
        rows = _select(self.runs, {"observation": observation, "frames": frames, **where})
        return np.array(rows[measure].tolist())

    def rate(
        self, observation: str, frames: int, condition: str = "baseline", **where: Any
    ) -> np.ndarray:
        """For each seed, the per cent of episodes that ended in `outcome` (by default success)."""
        outcome = where.pop("outcome", SUCCESS)
        cell = {"observation": observation, "frames": frames, "condition": condition}
        rows = _select(self.counts, {**cell, "motor_torque": 0, **where})
        return (100 * rows[outcome] / rows.episodes).to_numpy()

    def retention(self, observation: str, frames: int, condition: str) -> np.ndarray:
        """For each seed, success under the condition as a per cent of its baseline success."""
        changed, baseline = (self.rate(observation, frames, c) for c in (condition, "baseline"))
        return 100 * changed / np.where(baseline > 0, baseline, np.nan) if len(changed) else changed

    @property
    def source(self) -> str:
        specs = [entry.run.spec for entry in self.entries]

        def simulators(names: Any) -> str:
            return " and ".join(SIMULATOR_TITLES[name] for name in sorted(set(names)))

        text = (
            f"{self.name}: {abbreviate(self.budget)} steps a run, "
            f"{describe_seeds([spec.seed for spec in specs])}, {specs[0].engine} PPO with "
            f"{specs[0].recipe.optimiser}, "
            f"trained in {simulators(spec.simulator for spec in specs)}"
        )
        if len(self.counts):
            text += (
                f", evaluated in {simulators(self.counts.simulator)} for at least "
                f"{abbreviate(self.counts.steps.min())} steps a condition"
            )
        return "SMOKE RUN, NOT A RESULT. " * self.smoke + text + "."
