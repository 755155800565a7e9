"""Evaluates stored policies afresh, and holds the stored counts to what comes out."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from scipy.stats import fisher_exact

from intercept.inputs import InputError
from intercept.runs import jobs
from intercept.runs.results import Results
from intercept.runs.workers import Workers

FALSE_ALARMS = 0.01  # the chance that any comparison fails with nothing wrong (Bonferroni)
PYBULLET_SAMPLE = 7  # evaluations of each study
PYBULLET_SAMPLE_STEPS = 15_000


def audit(studies: Sequence[Results], workers: Workers, quick: bool = False) -> pd.DataFrame:
    """A row a comparison: every evaluation in the compiled simulator, and a sample in PyBullet.

    `quick` takes one condition of each run, and shortens the sample. Raises if any departs.
    """
    work, stored = {}, {}
    for results in studies:
        stride = max(1, len(results.entries) // PYBULLET_SAMPLE + 1)
        for index, (_, label, run, trials) in enumerate(results.entries):
            policy, counts = run.policy(), run.evaluations()
            trials = [trial for trial in trials if not trial.motor_torque]
            chosen = trials[(index + index // len(trials)) % len(trials)]
            pairs = [(t, t.replace(simulator="compiled")) for t in ([chosen] if quick else trials)]
            if index % stride == 0:
                steps = min(chosen.steps, PYBULLET_SAMPLE_STEPS // (5 if quick else 1))
                pairs.append((chosen, chosen.replace(simulator="pybullet", steps=steps)))
            for old, new in pairs:
                key = results.name, label, new.condition, new.simulator
                work[key], stored[key] = (
                    partial(jobs.evaluate, policy, run.spec, (), new),
                    counts[old],
                )
    rows = []
    for key, fresh in workers.map("Checking the stored counts", work).items():
        table = [[c.outcomes[0], c.episodes - c.outcomes[0]] for c in (stored[key], fresh)]
        rows.append((*key, stored[key].success, fresh.success, fisher_exact(table).pvalue))
    columns = ["profile", "run", "condition", "simulator", "stored", "fresh", "p"]
    comparisons = pd.DataFrame(rows, columns=columns)
    departures = [
        f"{row.run}, {row.condition}: {row.stored:.1f}% stored, {row.fresh:.1f}% in {row.simulator}"
        for row in comparisons[comparisons.p < FALSE_ALARMS / len(comparisons)].itertuples()
    ]
    if departures:
        raise InputError(
            "fresh evaluations depart from the stored counts:\n" + "\n".join(departures)
        )
    return comparisons
