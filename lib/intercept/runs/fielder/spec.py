"""What one stored folder of fielders is, and the job that makes its tables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, Field

from intercept.agents.ahc import Settings
from intercept.fielder.behaviours import behaviours, reliance
from intercept.fielder.cues import ALWAYS_OBSERVED, SETS, inputs_for
from intercept.fielder.readings import Reading
from intercept.fielder.senses import Senses
from intercept.fielder.training import BLOCK, TRIALS, TrainedFielder, held_out_starts, train_fielder
from intercept.fielder.trial import ANGLES
from intercept.inputs import Count, Items, Model, Whole, one_of
from intercept.runs.fielder.search import DEFAULT, search

TESTS = "reliance", "generalisation", "stress"
NO_CUE = "none"  # only φ, the fielder's velocity and the flag
NARROW_ANGLES = (57, 62)
TEST_ANGLES = ((57, 62), (54, 65), (51, 68), (48, 71), (45, 75))
STRESSES = {"noise": (0.0, 0.02, 0.05, 0.1, 0.2, 0.4), "delay": (0, 1, 2, 3, 5, 8)}
# Learning magnifies rounding, so another maths library ends in another run. This early, the
# weights still agree to many digits, while a change to the task or the learner has moved them.
EARLY_TRIALS = 25


def _cues_name(cues: object) -> str:
    if str(cues).lower() == NO_CUE:
        return NO_CUE
    names = tuple(cue.name for cue in inputs_for(str(cues))[len(ALWAYS_OBSERVED) :])
    return str(cues).upper() if str(cues).upper() in SETS else "+".join(names) or NO_CUE


Row = dict[str, Any]
CuesName = Annotated[str, BeforeValidator(_cues_name)]
Trials = Annotated[Count, Field(le=1_000_000, multiple_of=BLOCK)]
Tests = Items[Annotated[str, one_of("test", TESTS)]]


class FielderSpec(Model):
    """One set of cues under one reading, for a block of seeds. Without `settings`, their search."""

    paper: Literal["fielder"] = "fielder"
    variant: str = DEFAULT
    reading: Reading
    judged: bool = False  # whether the search made this a reading on which the claims rest
    cues: CuesName
    senses: Senses = Senses()
    settings: Settings | None
    seeds: Items[Whole]
    trials: Trials = TRIALS
    curve_every: Trials = TRIALS
    tests: Tests = ()

    def train(
        self,
        seed: int,
        trials: int | None = None,
        angles: tuple[float, float] = ANGLES,
        settings: Settings | None = None,
    ) -> TrainedFielder:
        cues, settings = () if self.cues == NO_CUE else self.cues, settings or self.settings
        assert settings, "a search has no settings of its own"
        trials = self.trials if trials is None else trials
        return train_fielder(cues, self.reading, settings, seed, trials, angles, self.senses)

    def play(self) -> dict[str, pd.DataFrame]:
        """Long tables, each led by the columns variant, reading and cues."""
        tables = self._trained() if self.settings else {"runs": search(self._score, self.reading)}
        axes = {"variant": self.variant, "reading": self.reading, "cues": self.cues}
        return {
            name: table.assign(**axes)[[*axes, *table]].round(6) for name, table in tables.items()
        }

    def _score(self, settings: Settings, seed: int) -> float:
        return self.train(seed, settings=settings).final_rate

    def _trained(self) -> dict[str, pd.DataFrame]:
        tables: dict[str, list[Row]] = defaultdict(list)
        for seed in self.seeds:
            for name, rows in self._rows(seed).items():
                tables[name] += [{"seed": seed, **row} for row in rows]
        return {name: pd.DataFrame(rows) for name, rows in tables.items()}

    def _rows(self, seed: int) -> dict[str, list[Row]]:
        fielder = self.train(seed)
        run = {
            "success": fielder.final_rate,
            "early_checksum": self.train(seed, EARLY_TRIALS).checksum,
            "final_checksum": fielder.checksum,
        }
        rows: dict[str, list[Row]] = {"runs": [run | behaviours(fielder.play)], "curves": []}
        for start in range(0, self.trials, self.curve_every):
            block = fielder.caught[start : start + self.curve_every]
            rows["curves"].append({"trials": start + len(block), "success": 100 * block.mean()})
        if "reliance" in self.tests:
            rows["reliance"] = reliance(fielder)
        if "stress" in self.tests:
            rows["evaluations"] = [
                {"condition": f"{kind}={amount:g}", "kind": kind, "amount": float(amount)}
                | {"success": _success(fielder, ANGLES, **{kind: amount})}
                for kind, amounts in STRESSES.items()
                for amount in amounts
            ]
        if "generalisation" in self.tests:
            narrow = self.train(seed, angles=NARROW_ANGLES)
            rows["generalisation"] = [
                {"training_success": narrow.final_rate, "angles": "{}-{}".format(*angles)}
                | {"success": _success(narrow, angles)}
                for angles in TEST_ANGLES
            ]
        return rows

    @staticmethod
    def describe(specs: Sequence[FielderSpec]) -> str:
        trials = " or ".join(f"{count:,}" for count in sorted({spec.trials for spec in specs}))
        seeds = sorted({seed for spec in specs for seed in spec.seeds})
        unbroken = len(seeds) == seeds[-1] - seeds[0] + 1 > 1
        named = f"{seeds[0]}-{seeds[-1]}" if unbroken else ", ".join(map(str, seeds))
        return (
            f"Adaptive heuristic critic in the compiled fielder simulator, {trials} trials a run, "
            f"seed{'s' * (len(seeds) > 1)} {named}."
        )


def _success(fielder: TrainedFielder, angles: tuple[float, float], **senses: Any) -> float:
    return 100 * fielder.play(held_out_starts(angles), **senses).caught.mean()
