"""What training asks of a learner, and the engines that provide one."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import numpy as np

from intercept.agents.recipe import Recipe
from intercept.features import Feature
from intercept.stick.env import SIMULATOR_CLASSES
from intercept.stick.observer import Observer
from intercept.stick.task import CHOICES, Task

# By name, because importing an engine can take seconds.
ENGINES = {"native": "intercept.agents.ppo:PPO", "rllib": "intercept.agents.rllib:RLlibPPO"}
# The settings that an engine cannot vary. RLlib has no Muon, so there Adam trains every layer.
FIXED_SETTINGS = {"rllib": {"muon_rate": 0}}

# All but the last are over the samples of an iteration's last epoch, as its minibatches met them.
DIAGNOSTICS = (
    "kl",  # KL(the policy that collected the batch || the policy now), in nats for all seven joints
    "entropy",  # in nats for all seven joints: 7.69 for a uniform policy
    "clip_fraction",  # the share of likelihood ratios further than `clip` from 1
    "explained_variance",  # 1 - var(value - target) / var(target), and at least -1
    "policy_loss",  # minus the clipped surrogate
    "value_loss",  # (value - target)²
    "kl_weight",  # the penalty's weight during the iteration
)
SURVEY_SEED, SURVEY_SLOTS, SURVEY_STEPS = 2**32 + 1, 256, 64


class Setup(NamedTuple):
    """What is to be learned, and how."""

    features: Sequence[Feature]
    frames: int
    task: Task
    condition: str
    simulator: str
    recipe: Recipe
    seed: int
    iterations: int  # the budget, which matters only to annealed rates

    def observer(self, slots: int) -> Observer:
        simulator = SIMULATOR_CLASSES[self.simulator](self.task, slots, self.condition, self.seed)
        return Observer(simulator, self.features, self.frames)


class Learner(Protocol):
    """An engine's class is called with the setup, `input_scaling(setup)` and the next iteration."""

    def iterate(self, iteration: int) -> tuple[np.ndarray, dict[str, float]]:
        """One batch and its update: the episodes that ended in each outcome, and `DIAGNOSTICS`."""

    def may_pause(self, iteration: int) -> bool:
        """Whether stopping before this iteration, and restoring, changes no result."""

    def must_pause(self, iteration: int) -> bool:
        """Whether the learner is to be rebuilt before this iteration, interrupted or not."""

    def memory(self) -> dict[str, np.ndarray]:
        """All that `restore` needs."""

    def restore(self, saved: dict[str, np.ndarray]) -> None: ...

    def policy_tensors(self) -> dict[str, np.ndarray]:
        """The actor, as `Policy.pack` stores it."""

    def facts(self) -> dict[str, Any]:
        """For the run's record: `cpu`, `precision` and the names of the `libraries` in use."""

    def close(self) -> None: ...


def recipe_for(engine: str, recipe: Recipe) -> Recipe:
    """The nearest recipe that the engine can follow."""
    return recipe.replace(**FIXED_SETTINGS.get(engine, {}))


def survey(setup: Setup) -> np.ndarray:
    """(2, d) centres and gains that standardise what random actions lead the agent to see."""
    observer = setup._replace(simulator="compiled", seed=SURVEY_SEED).observer(SURVEY_SLOTS)
    simulator, seen = observer.simulator, []
    for _ in range(SURVEY_STEPS):
        simulator.step((CHOICES * simulator.sampling_noise()).astype(np.int8))
        simulator.restart(simulator.outcomes.nonzero()[0])
        seen.append(observer.observe().astype(float))
    centre, spread = np.mean(seen, axis=(0, 1)), np.std(seen, axis=(0, 1))
    varies = spread > 1e-6 * np.abs(centre) + 1e-12
    return np.array([centre, 1 / np.where(varies, spread, 1)], np.float32)


def input_scaling(setup: Setup) -> np.ndarray:
    scaling = survey(setup)  # in any case: it tries every feature on a wide range of states
    if not setup.recipe.normalise_inputs:
        scaling[0], scaling[1] = 0, 1
    return scaling


def make_learner(engine: str, setup: Setup, start: int = 0) -> Learner:
    """A new learner. If `start` is above 0, the caller restores it to that iteration."""
    return resolve_name(ENGINES[engine])(setup, input_scaling(setup), start)
