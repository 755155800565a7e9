"""The same work by us and by a peer. Every stick run is Links, 2 Frames."""

from collections.abc import Iterator
from itertools import cycle

import gymnasium as gym
import numpy as np
import pandas as pd
import torch

import intercept
from benchmarks import sb3
from benchmarks.timing import Work, rate, spread, training
from intercept.agents.network import Heads, Network
from intercept.agents.recipe import Recipe
from intercept.classroom.fielder import class_fielder
from intercept.fielder.cues import State, d2_tan
from intercept.runs.study import shipped_study

STOCK = {"engine": "rllib", "simulator": "pybullet"}


def stepping(count: int | None) -> Work:
    """Random actions through Gymnasium: one PyBullet environment, or `count` compiled ones.

    The step on which an episode restarts is not counted.
    """
    env = gym.make_vec("intercept/Stick-v0", count) if count else gym.make("intercept/Stick-v0")
    env.reset(seed=0)
    shape = (max(16, 4096 // (count or 1), 256 * (count == 1024)), *(env.action_space.shape or ()))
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


def products_alone(recipe: Recipe) -> Work:
    """Nothing but the matrix products of one iteration, at their shapes and on dense data."""
    network, products = Network(68, recipe, 0), []
    updates = recipe.epochs * recipe.batch // recipe.minibatch
    for rows, times in (recipe.environments, recipe.horizon + 1), (recipe.minibatch, updates):
        for stack in Heads(network, rows).passes:
            for depth, layer in enumerate(stack.layers):
                below, above = (
                    torch.randn(rows, n).to(network.dtype) for n in layer.transposed.shape
                )
                products += [(below, layer.transposed, above.clone())] * times
                if rows == recipe.minibatch:
                    products += [(above.T, below, layer.matrix_gradient)] * times
                    products += [(above, layer.matrix, below.clone())] * times * bool(depth)

    def multiply() -> float:
        for left, right, result in products:
            torch.mm(left, right, out=result)
        return recipe.batch

    return multiply


@intercept.feature
def own_links(state: object) -> np.ndarray:
    return state.links - state.projectile[:, None]  # type: ignore[attr-defined]


@intercept.feature
def own_cue(state: State) -> float:
    return d2_tan(state)


def pairs() -> Iterator[tuple[str, str, Work, Work]]:
    fast, scaled = (shipped_study(name).recipe for name in ("fast", "scaled"))
    adam = fast.for_engine("rllib")
    table1 = Recipe(horizon=8)  # the same work a step, in an iteration short enough to repeat
    yield "simulation, 1,024 at once", "our PyBullet environment", stepping(1024), stepping(None)
    yield "`fast` training", "RLlib on PyBullet", training(fast), training(adam, **STOCK)
    sb3_adam, rllib_table1 = sb3.training(adam), training(table1, **STOCK)
    for name, precision in ("", "auto"), (", float32", "float32"):
        ours = training(adam.replace(precision=precision))
        yield f"`fast` with Adam{name}", "Stable-Baselines3, compiled simulator", ours, sb3_adam
        ours = training(table1.replace(precision=precision))
        yield f"Table I training{name}", "RLlib on PyBullet", ours, rllib_table1
    yield "`scaled` training", "its matrix products alone", training(scaled), products_alone(scaled)
    yield (
        "`fast` with a user's feature",
        "built-in Links",
        training(fast, own_links),
        training(fast),
    )
    yield (
        "fielder with a user's cue",
        "the built-in cue",
        lambda: class_fielder(own_cue).steps,
        lambda: class_fielder("B").steps,
    )


def report(rounds: int) -> str:
    rows = []
    for work, peer, *sides in pairs():
        for side in sides:
            side()  # compiles and warms up
        ours, theirs = np.transpose([[rate(side) for side in sides] for _ in range(rounds)])
        speeds = (f"{np.median(speed):,.0f}" for speed in (ours, theirs))
        rows.append((work, peer, *speeds, spread(ours / theirs, ".3g")))
    columns = ["work", "against", "ours (steps/s)", "theirs", "ratio"]
    return pd.DataFrame(rows, columns=columns).to_markdown(index=False, disable_numparse=True)
