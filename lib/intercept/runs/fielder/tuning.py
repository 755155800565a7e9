"""The same search for settings for every set of cues under every reading of the paper.

All try the same candidates on the same seeds, and the report uses none of those seeds.
"""

from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import qmc

from intercept import paths
from intercept.agents.ahc import Settings
from intercept.fielder.cues import SETS
from intercept.fielder.senses import DERIVATIVE_FORMS, Senses
from intercept.runs.fielder.runs import TRIALS, Reading, train_fielder
from intercept.runs.frames import Frames
from intercept.runs.provenance import provenance
from intercept.runs.workers import Workers

FILE = "fielder/tuning.json"
D2_PHI_CLIPS = (0.1, 0.2, 0.5)
CANDIDATES, FINALISTS = 24, 4
# Without a trace a run either learns or collapses, so a few seeds cannot rank the candidates.
FIRST_SEEDS, FINAL_SEEDS = range(1000, 1004), range(1004, 1020)
JUDGED, WITH_TRACE = "closest to the text", "with a trace"
LEARNS = 80.0  # per cent caught at the end of training, at which we say that a set has learned
# Each is drawn log-uniformly. The actor's rate is then scaled down by the trace's length.
SEARCH = {
    "actor_rate": (0.003, 0.08),
    "critic_rate": (0.003, 0.04),
    "forgetting": (0.002, 0.05),  # 1 - discount
    "trace_forgetting": (0.02, 0.15),  # 1 - lambda
    "least_sigma": (0.7, 3.0),
    "initial_spread": (1.0, 3.0),
}


class Cell(NamedTuple):
    cues: str
    reading: Reading

    @classmethod
    def of(cls, cues: str, reading: Reading) -> "Cell":
        """Only set C has d²φ/dt², so readings that differ in its clip share A and B."""
        senses = reading.senses if cues == "C" else Senses(derivatives=reading.senses.derivatives)
        return cls(cues, reading.replace(senses=senses))

    def __str__(self) -> str:
        return f"{self.cues}; {self.reading}"


def readings() -> list[Reading]:
    """With sigma as printed nothing explores, so only the trace and the clip vary there."""
    flags = False, True
    repaired = product([True], flags, DERIVATIVE_FORMS, flags)
    printed = product([False], flags, ["analytic"], [False])
    return [
        Reading(
            repaired_sigma=sigma,
            trace=trace,
            limited_motion=limited,
            senses=Senses(derivatives=form, d2_phi_clip=clip),
        )
        for sigma, trace, form, limited in (*printed, *repaired)
        for clip in D2_PHI_CLIPS
    ]


def cells() -> list[Cell]:
    return list(dict.fromkeys(Cell.of(cues, reading) for reading in readings() for cues in SETS))


@cache
def candidate(number: int, trace: bool) -> Settings:
    low, high = np.log(list(SEARCH.values())).T
    points = qmc.LatinHypercube(len(SEARCH), rng=0).random(CANDIDATES)
    drawn = dict(zip(SEARCH, np.exp(low + (high - low) * points[number]), strict=True))
    drawn["discount"] = 1 - drawn.pop("forgetting")
    drawn["trace_decay"] = (1 - drawn.pop("trace_forgetting")) * trace
    drawn["actor_rate"] *= np.sqrt(1 - drawn["discount"] * drawn["trace_decay"])
    return Settings(**{name: float(f"{value:.3g}") for name, value in drawn.items()})


def tune_cell(cell: Cell, trials: int = TRIALS) -> list[dict]:
    def score(number: int, seed: int) -> dict:
        settings = candidate(number, cell.reading.trace)
        caught = train_fielder(*cell, settings, seed, trials).final_rate
        return {"cell": str(cell), "candidate": number, "seed": seed, "caught": caught}

    first = [score(number, seed) for number, seed in product(range(CANDIDATES), FIRST_SEEDS)]
    finalists = pd.DataFrame(first).groupby("candidate").caught.mean().nlargest(FINALISTS).index
    return first + [score(number, seed) for number, seed in product(finalists, FINAL_SEEDS)]


def tune(workers: Workers) -> Frames:
    results = workers.map("Tuning fielders", {cell: partial(tune_cell, cell) for cell in cells()})
    runs = pd.DataFrame([row for rows in results.values() for row in rows])
    tried = [
        {"trace": trace, "candidate": number, **dict(candidate(number, trace))}
        for trace, number in product((False, True), range(CANDIDATES))
    ]
    about = {"trials": TRIALS, "search": SEARCH, "provenance": provenance()}
    return Frames(about, {"runs": runs, "candidates": pd.DataFrame(tried)})


class Tuning:
    """What the stored search chose."""

    def __init__(self, frames: Frames) -> None:
        self._candidates = frames["candidates"].set_index(["trace", "candidate"])
        self._runs = frames["runs"]
        finals = self._runs[self._runs.seed.isin(FINAL_SEEDS)]
        means = finals.groupby(["cell", "candidate"], as_index=False).caught.mean()
        self._best = means.loc[means.groupby("cell").caught.idxmax()].set_index("cell")

    @staticmethod
    @cache
    def shipped() -> "Tuning":
        return Tuning(Frames.load(paths.SHIPPED_RUNS / FILE))

    def _settings(self, reading: Reading, number: int) -> Settings:
        return Settings(**self._candidates.loc[reading.trace, number].to_dict())

    def settings(self, cues: str, reading: Reading) -> Settings:
        return self._settings(reading, self._best.candidate[str(Cell.of(cues, reading))])

    def common_settings(self, reading: Reading) -> Settings:
        """The candidate with the best mean over A, B and C: for cues that had no search."""
        names = [str(Cell.of(cues, reading)) for cues in SETS]
        first = self._runs[self._runs.cell.isin(names) & self._runs.seed.isin(FIRST_SEEDS)]
        return self._settings(reading, first.groupby("candidate").caught.mean().idxmax())

    def scores(self, reading: Reading) -> list[float]:
        return [self._best.caught[str(Cell.of(cues, reading))] for cues in SETS]

    def readings(self) -> dict[str, Reading]:
        """The two on which the experiments run in full."""
        return {JUDGED: self.judged_reading(), WITH_TRACE: self.judged_reading(trace=True)}

    def judged_reading(self, trace: bool = False) -> Reading:
        """Of the readings under which some set learns, the one with the fewest departures.

        Ties, such as between clips, go to the best mean of the three sets. `trace` admits only
        readings with a trace.
        """
        admitted = [reading for reading in readings() if reading.trace or not trace]
        learning = [reading for reading in admitted if max(self.scores(reading)) >= LEARNS]
        return min(learning, key=lambda reading: (reading.departures, -sum(self.scores(reading))))
