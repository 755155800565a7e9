"""The same work by us and by a peer. Every stick run is Links, 2 Frames."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import cycle

import gymnasium as gym
import numpy as np
import pandas as pd

import intercept
from benchmarks import sb3
from benchmarks.timing import Work, rate, spread, training
from intercept.agents.learner import recipe_for
from intercept.agents.precision import hardware, working_type
from intercept.agents.recipe import Recipe
from intercept.fielder.cues import State, d2_tan
from intercept.fielder.training import class_fielder
from intercept.runs.study import as_recipe

STOCK = {"engine": "rllib", "simulator": "pybullet"}
# The same work a step, in iterations short enough to repeat.
TABLE_1, NEAR = Recipe(horizon=8), as_recipe("near").replace(horizon=40)
FAST = as_recipe("fast")


def stepping(count: int | None) -> Work:
    """Random actions through Gymnasium: one PyBullet environment, or `count` compiled ones.

    The step on which an episode restarts is not counted.
    """
    env = gym.make_vec("intercept/Stick-v0", count) if count else gym.make("intercept/Stick-v0")
    env.reset(seed=0)
    shape = (max(16, min(256, 2**18 // (count or 1))), *(env.action_space.shape or ()))
    actions = cycle(np.random.default_rng(0).integers(3, size=shape))

    def step() -> float:
        ended = env.step(next(actions))[2]
        if count:
            return count - int(np.count_nonzero(ended))
        if ended:
            env.reset()
        return 1

    for _ in range(60):  # past the start, where no duck is near an arm
        step()
    return step


def sb3_stepping(count: int) -> Work:
    env = intercept.sb3_env(count, seed=0)
    env.reset()
    actions = cycle(np.random.default_rng(0).integers(3, size=(256, count, 7)))

    def step() -> float:
        env.step(next(actions))
        return count

    for _ in range(60):
        step()
    return step


@intercept.feature
def own_links(state: object) -> np.ndarray:
    return state.links - state.projectile[:, None]  # type: ignore[attr-defined]


@intercept.feature
def own_cue(state: State) -> float:
    return d2_tan(state)


def in_both_precisions(name: str, recipe: Recipe) -> dict[str, Work]:
    """In one, on a CPU without bfloat16."""
    return {
        f"{name}, {hardware(working_type(precision))['precision']}": training(
            recipe.replace(precision=precision)
        )
        for precision in ("auto", "float32")
    }


def contests() -> Iterator[tuple[str, Work, dict[str, Work]]]:
    """A peer's name, its work, and ours by name."""
    adam = recipe_for("rllib", FAST)
    if find_spec("sbx"):
        two = adam.replace(shared_trunk=False)
        for name, recipe in {"Table I": TABLE_1, "`near`": NEAR, "two-network `fast`": two}.items():
            yield "SBX", sb3.jax_training(recipe), in_both_precisions(name, recipe)
    yield "Stable-Baselines3", sb3.torch_training(adam), in_both_precisions("`fast`, Adam", adam)
    yield "RLlib on PyBullet", training(TABLE_1, **STOCK), in_both_precisions("Table I", TABLE_1)
    yield "RLlib on PyBullet", training(adam, **STOCK), {"`fast`": training(FAST)}
    yield "our PyBullet environment", stepping(None), {"simulation, 1,024 at once": stepping(1024)}
    yield "our vector environment", stepping(256), {"`sb3_env`, 256 at once": sb3_stepping(256)}
    yield "built-in Links", training(FAST), {"`fast`, a user's feature": training(FAST, own_links)}
    yield (
        "the built-in cue",
        lambda: class_fielder("B").steps,
        {"fielder, a user's cue": lambda: class_fielder(own_cue).steps},
    )


@contextmanager
def one_core() -> Iterator[None]:
    """JAX starts a thread for each core that it may use. Only Linux can withhold the others."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@one_core()
def report(rounds: int) -> str:
    rows = []
    for peer, their_work, our_work in contests():
        sides = their_work, *our_work.values()
        for side in sides:
            side()  # compiles and warms up
        theirs, *all_ours = np.transpose([[rate(side) for side in sides] for _ in range(rounds)])
        for name, ours in zip(our_work, all_ours, strict=True):
            speeds = (f"{np.median(speed):,.0f}" for speed in (ours, theirs))
            rows.append((name, peer, *speeds, spread(ours / theirs, ".3g")))
    columns = ["work", "against", "ours (steps/s)", "theirs", "ratio"]
    table = pd.DataFrame(rows, columns=columns).to_markdown(index=False, disable_numparse=True)
    return table if find_spec("sbx") else f"{table}\n\n{sb3.GETTING_SBX}"


def report_recipes(rounds: int) -> str:
    """Our own speed, to compare one kind of CPU with another."""
    recipes = {"Table I": TABLE_1, "`near`": NEAR, "`scaled`": as_recipe("scaled"), "`fast`": FAST}
    rows = []
    for title, recipe in recipes.items():
        for name, work in in_both_precisions(title, recipe).items():
            work()
            rows.append((name, spread((rate(work) for _ in range(rounds)), ",.0f")))
    columns = ["recipe", f"steps/s on {hardware(working_type('auto'))['cpu']}"]
    return pd.DataFrame(rows, columns=columns).to_markdown(index=False)
