"""The search for the settings that the paper leaves out, and what follows from its results.

Every set under every reading tries the same candidates on the same seeds, which nothing else uses.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import qmc

from intercept.agents.ahc import Settings
from intercept.fielder.cues import SETS
from intercept.fielder.readings import departures
from intercept.inputs import InputError

CANDIDATES, FINALISTS = 24, 4
# Without a trace a run either learns or collapses, so a few seeds cannot rank the candidates.
FIRST_SEEDS, FINAL_SEEDS = range(1000, 1004), range(1004, 1020)
LEARNS = 80.0  # per cent caught at the end of training, at which we say that a run has learned
DEFAULT = "default"  # the variant that changes nothing
# Each is drawn log-uniformly. The actor's rate is then scaled down by the trace's length.
RANGES = {
    "actor_rate": (0.003, 0.08),
    "critic_rate": (0.003, 0.04),
    "forgetting": (0.002, 0.05),  # 1 - discount
    "trace_forgetting": (0.02, 0.15),  # 1 - lambda
    "least_sigma": (0.7, 3.0),
    "initial_spread": (1.0, 3.0),
}


def candidates(trace: bool) -> list[Settings]:
    low, high = np.log(list(RANGES.values())).T
    tried = []
    for point in qmc.LatinHypercube(len(RANGES), rng=0).random(CANDIDATES):
        drawn = dict(zip(RANGES, np.exp(low + (high - low) * point), strict=True))
        drawn["discount"] = 1 - drawn.pop("forgetting")
        drawn["trace_decay"] = (1 - drawn.pop("trace_forgetting")) * trace
        drawn["actor_rate"] *= np.sqrt(1 - drawn["discount"] * drawn["trace_decay"])
        tried.append(Settings(**{name: float(f"{value:.3g}") for name, value in drawn.items()}))
    return tried


def search(success: Callable[[Settings, int], float], reading: str) -> pd.DataFrame:
    """A row a run: all candidates on the first seeds, then the best few on the final ones."""
    tried = candidates("trace" in departures(reading))

    def run(numbers: range | pd.Index, seeds: range) -> pd.DataFrame:
        return pd.DataFrame(
            {"candidate": n, **dict(tried[n]), "seed": seed, "success": success(tried[n], seed)}
            for n in numbers
            for seed in seeds
        )

    first = run(range(CANDIDATES), FIRST_SEEDS)
    finalists = first.groupby("candidate").success.mean().nlargest(FINALISTS).index
    return pd.concat([first, run(finalists, FINAL_SEEDS)], ignore_index=True)


def best_settings(runs: pd.DataFrame, reading: str, cues: str, variant: str = DEFAULT) -> Settings:
    """The set's best finalist. For "common", the best candidate over A, B and C in round one."""
    sets, seeds = (list(SETS), FIRST_SEEDS) if cues == "common" else ([cues], FINAL_SEEDS)
    rows = runs[(runs.variant == variant) & (runs.reading == reading) & runs.seed.isin(seeds)]
    rows = rows[rows.cues.isin(sets)]
    if missing := set(sets) - set(rows.cues):
        raise InputError(
            f"the search has no runs of {min(missing)} under {reading} (variant {variant}): "
            "search for it, or choose `settings` from A, B, C or common"
        )
    best = rows[rows.candidate == rows.groupby("candidate").success.mean().idxmax()]
    return Settings(**best[list(Settings.model_fields)].iloc[0])


def scores(runs: pd.DataFrame) -> pd.DataFrame:
    """The best finalist's mean per cent caught, a row a reading and a column a set."""
    final = runs[(runs.variant == DEFAULT) & runs.seed.isin(FINAL_SEEDS)]
    means = final.groupby(["reading", "cues", "candidate"]).success.mean()
    return means.groupby(["reading", "cues"]).max().unstack()


def judged_readings(runs: pd.DataFrame) -> list[str]:
    """Of the readings under which some set learned, all those with the fewest departures."""
    best = scores(runs).max(axis=1)
    distance = {reading: len(departures(reading)) for reading in best.index[best >= LEARNS]}
    return [reading for reading in distance if distance[reading] == min(distance.values())]
