"""`intercept/Stick-v0` for Gymnasium: one episode, or a batch, in either simulator."""

from collections.abc import Callable
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from pydantic import Field

from intercept.features import Feature
from intercept.inputs import Count, InputError, Model, choose
from intercept.stick.actions import checked_actions
from intercept.stick.bullet import BulletSimulator
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.features import Observation, robot_features, signature
from intercept.stick.observer import Observer
from intercept.stick.simulator import Simulator
from intercept.stick.task import (
    CHOICES,
    JOINTS,
    OUTCOMES,
    REWARDS,
    STICK_HIT_PROJECTILE,
    TIME_STEP,
    ConditionName,
    FrameCount,
    SimulatorName,
    Task,
)

SIMULATOR_CLASSES: dict[str, Callable[..., Simulator]] = {
    "compiled": CompiledSimulator,
    "pybullet": BulletSimulator,
}
MAX_ENVIRONMENTS = 2**20
PICTURE_SIZE = (480, 320)
_REWARDS = np.array(REWARDS)
_METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / TIME_STEP)}
_FIRST_PLACE = np.zeros(1, int)
_LARGEST = float(np.finfo(np.float32).max)  # noise and users' features have no bound


class _Options(Model):
    num_envs: Annotated[Count, Field(le=MAX_ENVIRONMENTS)]
    frames: FrameCount
    condition: ConditionName
    simulator: SimulatorName


def sound_features(observation: Observation) -> tuple[Feature, ...]:
    """As `robot_features`, but it refuses one that is random, keeps state or mixes episodes."""
    features = robot_features(observation)
    for feature in features:
        if not feature.built_in:
            signature(feature)
    return features


def checked_seed(seed: Any) -> int | None:
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"a seed must be a whole number from 0 up, not {seed!r}")
    return None if seed is None else int(seed)


def _simulator_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


class Batch:
    """The checks and the bookkeeping that all the stick environments share."""

    def __init__(
        self, observation: Observation, render_mode: Any, task: dict[str, Any], **options: Any
    ) -> None:
        checked = _Options(**options)
        self.render_mode = render_mode and choose("render_mode", render_mode, ["rgb_array"])
        self.size = checked.num_envs
        self.simulator = SIMULATOR_CLASSES[checked.simulator](
            Task(**task), self.size, checked.condition
        )
        self.observer = Observer(self.simulator, sound_features(observation), checked.frames)
        self.observation_space = gym.spaces.Box(-_LARGEST, _LARGEST, (self.observer.size,))
        self.action_space = gym.spaces.MultiDiscrete([CHOICES] * JOINTS)
        self.started = False

    def reset(self, seed: Any, rng: np.random.Generator, mask: Any = None) -> np.ndarray:
        """`seed` is None, the number that has just seeded `rng`, or a list with one a slot."""
        if mask is not None and not self.started:
            raise gym.error.ResetNeeded("reset every environment before resetting some")
        slots = np.arange(self.size) if mask is None else np.flatnonzero(mask)
        if isinstance(seed, int) or not self.started:
            self.simulator.seed(_simulator_seed(rng), slots, slots)
        for slot in slots if isinstance(seed, list) else ():
            if seed[slot] is not None:  # as a single environment would take it
                own = _simulator_seed(seeding.np_random(seed[slot])[0])
                self.simulator.seed(own, np.array([slot]), _FIRST_PLACE)
        self.started = True
        return self.observer.restart(slots).copy()

    def checked(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        if not self.started:
            raise gym.error.ResetNeeded("call reset() before step()")
        return checked_actions(actions, shape)

    def pictures(self) -> tuple[np.ndarray, ...]:
        return tuple(self.simulator.picture(slot, PICTURE_SIZE) for slot in range(self.size))


def last_info(outcome: int) -> dict[str, Any]:
    return {"outcome": OUTCOMES[outcome - 1], "is_success": outcome == STICK_HIT_PROJECTILE}


class StickEnv(gym.Env):
    """Keyword arguments beyond those named set the fields of `Task`."""

    metadata = _METADATA

    def __init__(
        self,
        observation: Observation = "links",
        frames: int = 2,
        condition: Any = "baseline",
        simulator: str = "pybullet",
        render_mode: str | None = None,
        **task: Any,
    ) -> None:
        options = {"frames": frames, "condition": condition, "simulator": simulator}
        self._batch = Batch(observation, render_mode, task, num_envs=1, **options)
        self.simulator, self.render_mode = self._batch.simulator, self._batch.render_mode
        self.observation_space = self._batch.observation_space
        self.action_space = self._batch.action_space
        self.metadata = dict(_METADATA)  # Gymnasium's vector environments write to it

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        if options:
            raise InputError(f"the stick task's reset takes no options, not {list(options)}")
        super().reset(seed=(seed := checked_seed(seed)))
        return self._batch.reset(seed, self.np_random)[0], {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        actions = self._batch.checked(action, (JOINTS,))
        if self.simulator.outcomes[0]:
            raise gym.error.ResetNeeded("the episode is over: call reset()")
        self.simulator.step(actions)
        outcome = int(self.simulator.outcomes[0])
        info = last_info(outcome) if outcome else {}
        return self._batch.observer.observe()[0].copy(), REWARDS[outcome], outcome > 0, False, info

    def render(self) -> Any:
        return self._batch.pictures()[0] if self.render_mode else None

    def close(self) -> None:
        self.simulator.close()


def _masked(values: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium's layout: beside each key, under "_key", the environments to which it applies."""
    return {**values, **{f"_{key}": mask.copy() for key in values}}


class StickVectorEnv(gym.vector.VectorEnv):
    """`info["outcome"]` is 0 in flight, or 1-4. Episodes restart as `autoreset_mode` says."""

    metadata = {**_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    closed = True  # until it is built, so that a refused one has nothing to close

    def __init__(
        self,
        num_envs: int = 1,
        observation: Observation = "links",
        frames: int = 2,
        condition: Any = "baseline",
        simulator: str = "compiled",
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **task: Any,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        modes = [each.value for each in AutoresetMode]
        self.autoreset_mode = AutoresetMode(choose("autoreset_mode", mode, modes))
        self.metadata = {**_METADATA, "autoreset_mode": self.autoreset_mode}
        options = {"frames": frames, "condition": condition, "simulator": simulator}
        self._batch = Batch(observation, render_mode, task, num_envs=num_envs, **options)
        self.simulator, self.render_mode = self._batch.simulator, self._batch.render_mode
        self.num_envs = self._batch.size
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = self._batch.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.closed = False

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[np.ndarray, dict]:
        """`seed` is one for the batch, or a list with one for each environment."""
        mask = self._reset_mask(options or {})
        if isinstance(seed, list | tuple) or np.ndim(seed):
            seed = [checked_seed(each) for each in seed]
            if len(seed) != self.num_envs:
                raise InputError(
                    f"{self.num_envs} environments take as many seeds, not {len(seed)}"
                )
        else:
            super().reset(seed=(seed := checked_seed(seed)))
        return self._batch.reset(seed, self.np_random, mask), {}

    def _reset_mask(self, options: dict[str, Any]) -> np.ndarray | None:
        if others := [key for key in options if key != "reset_mask"]:
            raise InputError(f"the stick task's reset takes only reset_mask, not {others}")
        if not options:
            return None
        mask = np.asarray(options["reset_mask"])
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, one an environment")
        return mask

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        actions = self._batch.checked(actions, (self.num_envs, JOINTS))
        finished = self.simulator.outcomes.nonzero()[0]
        if len(finished) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(f"episode {finished[0]} is over: reset it with reset_mask")
        self.simulator.step(actions)
        self.simulator.restart(finished)
        observations, outcomes = self._batch.observer.observe(), self.simulator.outcomes.copy()
        ended, hit = outcomes > 0, outcomes == STICK_HIT_PROJECTILE
        info = {"outcome": outcomes, "_outcome": np.ones(self.num_envs, bool)}
        info["is_success"], info["_is_success"] = hit, outcomes > 0
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            info |= self._restart_at_once(outcomes, ended, hit)
        return observations.copy(), _REWARDS[outcomes], ended, np.zeros(self.num_envs, bool), info

    def _restart_at_once(self, outcomes: np.ndarray, ended: np.ndarray, hit: np.ndarray) -> dict:
        """Returns the info that tells of the episodes that ended."""
        observer, slots = self._batch.observer, ended.nonzero()[0]
        last = np.full(self.num_envs, None)
        for slot, observation in zip(slots.tolist(), observer.latest[slots], strict=True):
            last[slot] = observation
        totals = {"r": _REWARDS[outcomes], "l": self.simulator.episodes["steps"] * ended}
        final = {
            "outcome": outcomes.copy(),
            "is_success": hit.copy(),
            "episode": _masked(totals, ended),
        }
        observer.restart(slots)
        return _masked({"final_obs": last, "final_info": _masked(final, ended)}, ended)

    def render(self) -> Any:
        return self._batch.pictures() if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self.simulator.close()
