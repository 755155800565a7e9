"""Measurements taken in turn, so that a machine's changing speed falls on both sides alike."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from intercept.agents.recipe import Recipe
from intercept.features import Feature
from intercept.runs import jobs
from intercept.runs.spec import RunSpec
from intercept.stick.features import Observation, robot_features

Work = Callable[[], float]  # does some work, and returns how many steps that was


def rate(work: Work, seconds: float = 1.0) -> float:
    """Steps a second, over at least `seconds`."""
    steps, began = 0.0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        steps += work()
    return steps / elapsed


def spread(values: Iterable[float], form: str) -> str:
    """The median, and the range."""
    middle, low, high = np.percentile(list(values), [50, 0, 100])
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def training(recipe: Recipe, observation: Observation = "links", **fields: str) -> Work:
    spec = RunSpec.observing(observation, frames=2, seed=0, steps=10**9, recipe=recipe, **fields)
    own: tuple[Feature, ...] = robot_features(observation)
    learner = jobs.make_learner(spec, own)

    def iterate() -> float:
        learner.iterate(0)
        return recipe.batch

    return iterate
