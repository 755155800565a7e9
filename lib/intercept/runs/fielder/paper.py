"""The fielder paper's experiments, on seeds that the search for settings never saw."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intercept import paths
from intercept.agents.ahc import Played, Settings
from intercept.fielder import baselines
from intercept.fielder.cues import SETS
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import TIME_STEP, fly
from intercept.runs.fielder.runs import (
    TRIALS,
    TrainedFielder,
    held_out_starts,
    train_fielder,
)
from intercept.runs.fielder.tuning import Cell, Tuning, cells, readings
from intercept.runs.frames import Frames
from intercept.runs.provenance import provenance
from intercept.runs.workers import Workers

FILE = "fielder/paper.json"
SHOWN_ANGLE = 60.0
NARROW_ANGLES = (57.0, 62.0)
TEST_ANGLES = ((57, 62), (54, 65), (51, 68), (48, 71), (45, 75))
RUNNING = 0.5  # m/s at the catch, above which the fielder is still running
JUST_IN_FRONT = (0.5, 3.0)  # m short of the landing point
WRONG_WAY = 0.1  # m toward the batter, before the fielder turns back
LATE_STEP = 30  # the paper's "later stages" begin after about three seconds


class Budget(NamedTuple):
    seeds: int
    reading_seeds: int  # for the table of all readings
    trials: int = TRIALS
    smoke: bool = False


FULL = Budget(seeds=20, reading_seeds=10)
QUICK = Budget(seeds=20, reading_seeds=1)
SMOKE = Budget(seeds=2, reading_seeds=1, trials=500, smoke=True)


def starts_just_in_front() -> np.ndarray:
    positions = fly(SHOWN_ANGLE).landing - np.linspace(*JUST_IN_FRONT, 26)
    return np.column_stack([np.full_like(positions, SHOWN_ANGLE), positions])


def behaviours(usual: Played, in_front: Played) -> dict[str, float]:
    """Per cent of trials, but for `gap_change`: metres by which the fielder ends further off."""
    gaps = [np.abs(at - usual.landing) for at in (usual.positions[:, 0], usual.final_position)]
    advance = in_front.positions[:, 0] - np.nanmin(in_front.positions, axis=1)
    running = np.abs(usual.final_velocity[usual.caught]) > RUNNING
    return {
        "caught": 100 * usual.caught.mean(),
        "still_running": 100 * running.sum() / max(len(running), 1),
        "wrong_way": 100 * ((advance > WRONG_WAY) & in_front.caught).mean(),
        "gap_change": (gaps[1] - gaps[0]).mean(),
    }


def _play_in_env(fielder: baselines.Fielder, starts: np.ndarray) -> Played:
    env, trials = FielderEnv(), []
    for angle, position in starts:
        options = {"angle": angle, "position": position}
        trials.append([info for _, info in baselines.play(env, fielder, options=options)])
    ends = pd.DataFrame([infos[-1] for infos in trials])
    positions = pd.DataFrame([[info["position"] for info in infos] for infos in trials])
    columns = (ends[name].to_numpy() for name in ("is_success", "landing", "position", "velocity"))
    return Played._make([*columns, positions.to_numpy(), np.empty(0)])


def _baseline(name: str) -> dict[str, list[dict]]:
    play = partial(_play_in_env, baselines.BASELINES[name])
    row = behaviours(play(held_out_starts()), play(starts_just_in_front()))
    return {"baselines": [{"fielder": name, **row}]}


def reliance(fielder: TrainedFielder) -> list[dict[str, Any]]:
    """Points of catch rate lost when, early or late, a cue shows only its mean for that moment."""
    starts = held_out_starts()
    intact = fielder.play(starts)
    seen = np.isfinite(intact.inputs)
    means = np.nansum(intact.inputs, axis=0) / np.maximum(seen.sum(axis=0), 1)
    rows = []
    for index, cue in enumerate(fielder.inputs):
        for phase, steps in ("early", slice(LATE_STEP)), ("late", slice(LATE_STEP, None)):
            substitute = np.full_like(means, np.nan)
            substitute[steps, index] = means[steps, index]
            lost = intact.caught.mean() - fielder.play(starts, substitute).caught.mean()
            rows.append({"cue": cue.name, "phase": phase, "lost": 100 * lost})
    return rows


def _paths(fielder: TrainedFielder, stage: str) -> list[dict[str, Any]]:
    played = fielder.play(held_out_starts((SHOWN_ANGLE, SHOWN_ANGLE), 20))
    rows = []
    for path, end, caught in zip(
        played.positions, played.final_position, played.caught, strict=True
    ):
        positions = [*path[np.isfinite(path)].round(2), round(end, 2)]
        times = np.minimum(TIME_STEP * np.arange(len(positions)), fly(SHOWN_ANGLE).time).round(3)
        rows.append({"stage": stage, "caught": caught, "times": times, "positions": positions})
    return rows


def _seed(
    label: str, cell: Cell, settings: Settings, seed: int, trials: int
) -> dict[str, list[dict]]:
    fielder = train_fielder(*cell, settings, seed, trials)
    seen = behaviours(fielder.play(held_out_starts()), fielder.play(starts_just_in_front()))
    tables = {"runs": [{"curve": fielder.curve, "final": fielder.final_rate, **seen}]}
    if cell.cues == "A":
        tables["reliance"] = reliance(fielder)
        narrow = train_fielder(*cell, settings, seed, trials, NARROW_ANGLES)
        tables["generalisation"] = [
            {
                "low": a[0],
                "high": a[1],
                "caught": 100 * narrow.play(held_out_starts(a)).caught.mean(),
            }
            for a in TEST_ANGLES
        ]
        if seed == 0:
            untrained = train_fielder(*cell, settings, seed, trials=0)
            tables["paths"] = _paths(untrained, "before") + _paths(fielder, "after")
    key = {"reading": label, "cues": cell.cues, "seed": seed}
    return {name: [{**key, **row} for row in rows] for name, rows in tables.items()}


def _reading(cell: Cell, settings: Settings, budget: Budget) -> dict[str, list[dict]]:
    seeds = range(budget.reading_seeds)
    finals = [train_fielder(*cell, settings, seed, budget.trials).final_rate for seed in seeds]
    return {"cells": [{"cell": str(cell), "finals": finals}]}


def _by_reading(by_cell: pd.DataFrame) -> pd.DataFrame:
    finals = by_cell.set_index("cell").finals
    return pd.DataFrame(
        {
            **reading.columns(),
            "departures": reading.departures,
            "clip": reading.senses.d2_phi_clip,
            **{cues: finals[str(Cell.of(cues, reading))] for cues in SETS},
        }
        for reading in readings()
    )


def run_paper(workers: Workers, budget: Budget = FULL) -> Frames:
    tuning = Tuning.shipped()
    work: dict[str, Any] = {name: partial(_baseline, name) for name in baselines.BASELINES}
    for (label, reading), cues in product(tuning.readings().items(), SETS):
        train = partial(_seed, label, Cell(cues, reading), tuning.settings(cues, reading))
        for seed in range(budget.seeds):
            work[f"{cues}, {label}, seed {seed}"] = partial(train, seed, budget.trials)
    for cell in cells():
        work[str(cell)] = partial(_reading, cell, tuning.settings(*cell), budget)
    rows: dict[str, list[dict]] = {}
    for tables in workers.map("Training fielders", work).values():
        for name, more in tables.items():
            rows.setdefault(name, []).extend(more)
    frames = {name: pd.DataFrame(table) for name, table in rows.items()}
    frames["readings"] = _by_reading(frames.pop("cells"))
    about = {"readings": {label: str(reading) for label, reading in tuning.readings().items()}}
    return Frames({**about, **budget._asdict(), "provenance": provenance()}, frames)


def shown_fielders() -> tuple[TrainedFielder, TrainedFielder]:
    """Seed 0 of set A under the reading with a trace, before and after training."""
    tuning = Tuning.shipped()
    reading = tuning.judged_reading(trace=True)
    train = partial(train_fielder, "A", reading, tuning.settings("A", reading), 0)
    return train(trials=0), train()


def stored_paper(out: Path) -> tuple[Frames, str]:
    """The results that 04_fielder_features left in `out`, or else the shipped ones."""
    if (out / "runs" / FILE).exists():
        return Frames.load(out / "runs" / FILE), "the output folder"
    return Frames.load(paths.SHIPPED_RUNS / FILE), "the shipped runs"


def equals_shipped(results: Frames) -> bool:
    """Another C library's rounding of sines and logarithms is enough to give other runs."""
    shipped = Frames.load(paths.SHIPPED_RUNS / FILE)
    return all(results[name].equals(table) for name, table in shipped.tables.items())
