"""Measurements taken in turn, so that a machine's changing speed falls on both sides alike."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from intercept.agents.learner import Setup, make_learner
from intercept.agents.recipe import Recipe
from intercept.stick.features import Observation, robot_features
from intercept.stick.task import Task

Work = Callable[[], float]  # does some work, and returns how many steps that was


def rate(work: Work, seconds: float = 1.0) -> float:
    """Steps a second of CPU time, over at least `seconds`. Every thread's time counts."""
    steps, began = 0.0, time.process_time()
    while (elapsed := time.process_time() - began) < seconds:
        steps += work()
    return steps / elapsed


def spread(values: Iterable[float], form: str) -> str:
    """The median, and the range."""
    middle, low, high = np.percentile(list(values), [50, 0, 100])
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def training(
    recipe: Recipe,
    observation: Observation = "links",
    engine: str = "native",
    simulator: str = "compiled",
) -> Work:
    setup = Setup(robot_features(observation), 2, Task(), "baseline", simulator, recipe, 0, 1)
    learner = make_learner(engine, setup)

    def iterate() -> float:
        learner.iterate(0)
        return recipe.batch

    return iterate
