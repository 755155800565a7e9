"""Plays stored policies afresh on the same throws, and holds the stored counts to the outcome."""

from functools import partial

import numpy as np
import pandas as pd

from intercept.agents.policy import Policy
from intercept.inputs import InputError
from intercept.runs import jobs
from intercept.runs.results import Results
from intercept.runs.spec import Counts, Evaluation
from intercept.runs.workers import Workers
from intercept.stick.task import STRONG_MOTORS

# The throws and the noise are the same, so only rounding can change an episode. An outcome's count
# may move by this share of the episodes, and by two episodes however few they are.
TOLERANCE, WEAK_MOTOR_TOLERANCE, LEEWAY = 0.005, 0.02, 2
PYBULLET_RUNS, PYBULLET_EPISODES = 7, 256


def _recount(policy: Policy, evaluation: Evaluation, simulator: str, episodes: int) -> Counts:
    return Counts.of(jobs.episodes(policy, evaluation.replace(simulator=simulator), episodes))


def audit(
    results: Results,
    workers: int = 0,
    ray: str = "",
    quick: bool = False,
) -> pd.DataFrame:
    """A row a comparison. Raises, naming the run, if any departs.

    Every count is made again in the compiled simulator. For a few runs, PyBullet then replays the
    first episodes, and `stored` is their success in the compiled simulator. `quick` takes one
    condition of each run.
    """
    parts = [part for part in results.parts if part.run.has_policy and part.evaluations]
    work, checks = {}, []
    for index, part in enumerate(parts):
        policy, stored = part.run.policy(results.features), part.run.evaluations()
        evaluations = [each for each in part.evaluations if not each.motor_torque]
        chosen = evaluations[(index + index // len(evaluations)) % len(evaluations)]
        weak = policy.task.motor_torque < STRONG_MOTORS
        sampled = index % (len(parts) // (2 if quick else PYBULLET_RUNS) + 1) == 0
        plays = [(e, "compiled", stored[e].episodes) for e in ([chosen] if quick else evaluations)]
        plays += [(chosen, name, PYBULLET_EPISODES) for name in ("compiled", "pybullet")] * sampled
        for evaluation, simulator, episodes in plays:
            key = part.label, evaluation.name, simulator, episodes
            work[key] = partial(_recount, policy, evaluation, simulator, episodes)
            if simulator == "pybullet" or episodes == stored[evaluation].episodes:
                checks.append((key, stored[evaluation], weak))
    fresh = Workers(workers=workers, ray=ray or "").map("Checking the stored counts", work)

    rows, departures = [], []
    for key, old, weak in checks:
        label, condition, simulator, episodes = key
        if simulator == "pybullet":
            old = fresh[label, condition, "compiled", episodes]
        rows.append((*key, old.success, fresh[key].success))
        allowed = max(LEEWAY, (WEAK_MOTOR_TOLERANCE if weak else TOLERANCE) * episodes)
        if np.abs(np.subtract(old.outcomes, fresh[key].outcomes)).max() > allowed:
            departures.append(
                f"{label}, {condition}: the four outcomes were {old.outcomes}, "
                f"and are now {fresh[key].outcomes} in {simulator}"
            )
    if departures:
        raise InputError(
            "fresh evaluations depart from the stored counts:\n" + "\n".join(departures[:20])
        )
    columns = ["run", "condition", "simulator", "episodes", "stored", "fresh"]
    return pd.DataFrame(rows, columns=columns)
