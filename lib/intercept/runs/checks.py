"""Short live experiments that the notebooks show and the tests assert on."""

from functools import partial

import numpy as np
import pandas as pd

from intercept.agents.policy import Policy
from intercept.runs import jobs
from intercept.runs.results import outcome_rates
from intercept.runs.spec import RunSpec, Trial
from intercept.runs.store import Checkpoint
from intercept.runs.study import shipped_study
from intercept.runs.workers import Workers
from intercept.stick.task import CHOICES, JOINTS, OUTCOMES, SIMULATORS


def blind_policy(like: Policy, logits: tuple[float, float, float]) -> Policy:
    """A policy that ignores what it sees, and has these logits for every joint."""
    weights = np.zeros((JOINTS * CHOICES, len(like.centre)), np.float32)
    return Policy(
        ((weights, np.tile(np.array(logits, np.float32), JOINTS)),), like.centre, like.gain
    )


def simple_policies(trained: Policy) -> dict[str, Policy]:
    """Standing still and acting at random, beside a trained policy."""
    still, random = blind_policy(trained, (-99, 0, -99)), blind_policy(trained, (0, 0, 0))
    return {"still": still, "random": random, "trained": trained}


def outcome_shares(policies: dict[str, Policy], spec: RunSpec, trial: Trial) -> pd.DataFrame:
    """Per cent of episodes, a row a policy."""
    counts = {name: jobs.evaluate(policy, spec, (), trial) for name, policy in policies.items()}
    shares = {name: 100 * np.array(c.outcomes) / c.episodes for name, c in counts.items()}
    return pd.DataFrame.from_dict(shares, "index", columns=list(OUTCOMES))


def agreement(policy: Policy, spec: RunSpec, condition: str, steps: int) -> dict[str, float]:
    """The same throws and noise in both simulators."""
    trials = (Trial(simulator=name, condition=condition, steps=steps) for name in SIMULATORS)
    compiled, reference = (jobs.episodes(policy, spec, (), trial)[0] for trial in trials)
    count = min(len(compiled), len(reference))
    compiled, reference = compiled[:count], reference[:count]
    return {
        "episodes": count,
        "same outcome (%)": 100 * (compiled == reference).mean(),
        "success, compiled (%)": 100 * (compiled == 1).mean(),
        "success, PyBullet (%)": 100 * (reference == 1).mean(),
    }


def train_briefly(specs: dict[str, RunSpec], workers: Workers) -> dict[str, Checkpoint]:
    """Trains from nothing, and stores nothing."""
    return workers.map(
        "Training live", {name: partial(train_whole, s) for name, s in specs.items()}
    )


def train_whole(spec: RunSpec) -> Checkpoint:
    checkpoint = Checkpoint(spec)
    while not checkpoint.done:
        checkpoint = jobs.advance(checkpoint, (), jobs.SECONDS_A_CHECKPOINT)
    return checkpoint


def live_specs(steps: int, papers_steps: int) -> dict[str, RunSpec]:
    """Links, 2 Frames with the short recipe: on our stack, and briefly on the paper's."""
    recipe = shipped_study("short").recipe
    ours = RunSpec(observation="links", frames=2, seed=0, steps=steps, recipe=recipe)
    stock = {"engine": "rllib", "simulator": "pybullet", "recipe": recipe.for_engine("rllib")}
    return {"ours + compiled": ours, "RLlib + PyBullet": ours.replace(steps=papers_steps, **stock)}


def summary(finished: dict[str, Checkpoint]) -> pd.DataFrame:
    rows = {}
    for name, last in finished.items():
        curve = last.arrays["curve"]
        rows[name] = {
            "steps": last.steps,
            "episodes": curve[:, 1:].sum(),
            "success at the start (%)": 100 * curve[0, 1] / max(1, curve[0, 1:].sum()),
            "success at the end (%)": outcome_rates(curve)[-1, 0],
        }
    return pd.DataFrame.from_dict(rows, "index")
