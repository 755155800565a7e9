"""Beyond the paper: every cue and pair of cues, and fielders under noise and delay."""

from functools import partial
from itertools import combinations

import pandas as pd

from intercept.agents.ahc import Settings
from intercept.fielder.cues import OPTIONAL, SETS
from intercept.runs.fielder.runs import TRIALS, Reading, held_out_starts, train_fielder
from intercept.runs.fielder.tuning import WITH_TRACE, Tuning
from intercept.runs.frames import Frames
from intercept.runs.provenance import provenance
from intercept.runs.workers import Workers

FILE = "fielder/cues.json"
SEEDS, STRESS_SEEDS = 5, 10
PERCENTILES = (5.0, 1.0, 20.0)  # the rule, then two others to show how much it matters
NOISES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.4)
DELAYS = (0, 1, 2, 3, 5, 8)
STRESSED = (*SETS, "A+disparity")


def _rank(cues: tuple[str, ...], reading: Reading, settings: Settings) -> list[dict]:
    rows = []
    for percentile in PERCENTILES:
        senses = reading.senses.replace(percentile=percentile, paper_clips=False)
        for seed in range(SEEDS):
            caught = train_fielder(cues, reading.replace(senses=senses), settings, seed).final_rate
            name = "+".join(cues) or "none"
            rows.append({"cues": name, "percentile": percentile, "seed": seed, "caught": caught})
    return rows


def _stress(cues: str, reading: Reading, settings: Settings) -> list[dict]:
    """Trained with clean, prompt cues; tested without them."""
    rows = []
    for seed in range(STRESS_SEEDS):
        fielder = train_fielder(cues, reading, settings, seed)
        for kind, amounts in ("noise", NOISES), ("delay", DELAYS):
            for amount in amounts:
                caught = 100 * fielder.play(held_out_starts(), **{kind: amount}).caught.mean()
                rows.append(
                    {"cues": cues, "kind": kind, "amount": amount, "seed": seed, "caught": caught}
                )
    return rows


def run_cue_study(workers: Workers) -> Frames:
    """All sets share one learner setting, so that none is favoured by a search of its own."""
    tuning = Tuning.shipped()
    reading = tuning.judged_reading(trace=True)
    settings = tuning.common_settings(reading)
    sets = [cues for size in range(3) for cues in combinations(OPTIONAL, size)]
    work: dict[str, dict] = {
        "ranking": {cues: partial(_rank, cues, reading, settings) for cues in sets},
        "stress": {cues: partial(_stress, cues, reading, settings) for cues in STRESSED},
    }
    tables = {
        name: pd.DataFrame(row for rows in workers.map(name.title(), jobs).values() for row in rows)
        for name, jobs in work.items()
    }
    about = {
        "seeds": SEEDS,
        "stress_seeds": STRESS_SEEDS,
        "trials": TRIALS,
        "smoke": False,
        "readings": {WITH_TRACE: str(reading)},
    }
    return Frames({**about, "settings": dict(settings), "provenance": provenance()}, tables)
