"""What a study will cost, from a short measurement on the workers that will run it."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from intercept.agents.learner import make_learner
from intercept.features import Feature
from intercept.inputs import InputError, abbreviate
from intercept.runs.spec import RunSpec
from intercept.runs.workers import Workers

SAMPLE_STEPS = 2000


def steps_a_second(spec: RunSpec, own: Sequence[Feature]) -> float:
    """On one core. A shorter horizon leaves the work a step as it is."""
    recipe = spec.recipe
    horizon = math.ceil(max(SAMPLE_STEPS, recipe.minibatch) / recipe.environments)
    recipe = recipe.replace(horizon=min(horizon, recipe.horizon))
    spec = spec.replace(recipe=recipe, steps=2 * recipe.batch, snapshots=())
    with closing(make_learner(spec.engine, spec.setup(own))) as learner:
        learner.iterate(0)  # compiles and warms up
        began = time.perf_counter()
        learner.iterate(1)
        return recipe.batch / (time.perf_counter() - began)


def duration(seconds: float) -> str:
    for unit, size in ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} seconds"


def estimate_cost(specs: Sequence[RunSpec], workers: Workers, own: Sequence[Feature] = ()) -> str:
    spec = specs[-1]
    rate = workers.map("Measuring", {"the cost": partial(steps_a_second, spec, own)})["the cost"]
    each = spec.iterations * spec.recipe.batch / rate
    return (
        f"{len(specs)} runs of {'up to ' * bool(spec.stop_at)}{abbreviate(spec.steps)} steps, "
        f"at a measured {rate:,.0f} steps/s a core: about {duration(each)} a run and "
        f"{duration(each * len(specs))} of core time. A run uses one core."
    )


def require_consent(question: str, confirm: Callable[[str], bool] | None = None) -> None:
    if not (confirm and confirm(question)):
        raise InputError(f"{question}\nNot started. To go ahead, pass --yes or the parameter yes.")
