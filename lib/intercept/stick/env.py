"""`intercept/Stick-v0` for Gymnasium: one PyBullet episode, or a compiled batch."""

from collections.abc import Callable
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from pydantic import Field

from intercept.inputs import Count, InputError, Model, choose
from intercept.stick.bullet import BulletSimulator
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.features import Observation, robot_features
from intercept.stick.observer import Observer
from intercept.stick.simulator import Simulator
from intercept.stick.task import (
    CHOICES,
    JOINTS,
    OUTCOMES,
    REWARDS,
    TIME_STEP,
    ConditionName,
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
_LARGEST = float(np.finfo(np.float32).max)  # noise and users' features have no bound


class _Options(Model):
    num_envs: Annotated[Count, Field(le=MAX_ENVIRONMENTS)]
    frames: Annotated[Count, Field(le=2)]
    condition: ConditionName
    simulator: SimulatorName


class _Batch:
    """The checks and the bookkeeping that the single and the vector environment share."""

    def __init__(self, observation: Observation, task: dict[str, Any], **options: Any) -> None:
        checked = _Options(**options)
        self.task = Task(**task)
        self.simulator = SIMULATOR_CLASSES[checked.simulator](
            self.task, checked.num_envs, checked.condition
        )
        self.observer = Observer(self.simulator, robot_features(observation), checked.frames)
        self.observation_space = gym.spaces.Box(-_LARGEST, _LARGEST, (self.observer.size,))
        self.action_space = gym.spaces.MultiDiscrete([CHOICES] * JOINTS)
        self.started = False

    def reset(self, seed: int | None, rng: np.random.Generator, options: Any) -> np.ndarray:
        if options:
            raise InputError(f"the stick task's reset takes no options, not {list(options)}")
        if seed is not None or not self.started:
            self.simulator.reseed(int(rng.integers(2**63)))
        else:
            self.simulator.restart_all()
        self.started = True
        return self.observer.observe().copy()

    def checked(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        if not self.started:
            raise gym.error.ResetNeeded("call reset() before step()")
        actions = np.asarray(actions)
        if actions.shape != shape:
            raise InputError(f"actions must have shape {shape}, not {actions.shape}")
        if actions.dtype.kind in "iu":
            valid = actions.min() >= 0 and actions.max() < CHOICES
        else:
            valid = actions.dtype.kind == "f" and bool(np.isin(actions, range(CHOICES)).all())
        if not valid:
            raise InputError(f"every action must be 0, 1 or 2; these include {np.unique(actions)}")
        return actions.astype(np.int8, order="C").reshape(-1, JOINTS)


class StickEnv(gym.Env):
    """Keyword arguments beyond those named set the fields of `Task`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / TIME_STEP)}  # noqa: RUF012

    def __init__(
        self,
        observation: Observation = "links",
        frames: int = 2,
        condition: str = "baseline",
        simulator: str = "pybullet",
        render_mode: str | None = None,
        **task: Any,
    ) -> None:
        self._batch = _Batch(
            observation, task, num_envs=1, frames=frames, condition=condition, simulator=simulator
        )
        self.simulator = self._batch.simulator
        self.observation_space = self._batch.observation_space
        self.action_space = self._batch.action_space
        self.render_mode = render_mode and choose("render_mode", render_mode, ["rgb_array"])
        if render_mode and not isinstance(self.simulator, BulletSimulator):
            raise InputError('only simulator="pybullet" renders')

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return self._batch.reset(seed, self.np_random, options)[0], {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        actions = self._batch.checked(action, (JOINTS,))
        if self.simulator.outcomes[0]:
            raise gym.error.ResetNeeded("the episode is over: call reset()")
        self.simulator.step(actions)
        outcome = int(self.simulator.outcomes[0])
        info = {"outcome": OUTCOMES[outcome - 1], "is_success": outcome == 1} if outcome else {}
        return self._batch.observer.observe()[0].copy(), REWARDS[outcome], outcome > 0, False, info

    def render(self) -> Any:
        if self.render_mode and isinstance(self.simulator, BulletSimulator):
            return self.simulator.picture(0, PICTURE_SIZE)
        return None

    def close(self) -> None:
        self.simulator.close()


class StickVectorEnv(gym.vector.VectorEnv):
    """Episodes restart on the step after their last. `info["outcome"]` is 0 in flight, or 1-4."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        observation: Observation = "links",
        frames: int = 2,
        condition: str = "baseline",
        simulator: str = "compiled",
        render_mode: None = None,
        **task: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError("the vector environment does not render: use gymnasium.make")
        self._batch = _Batch(
            observation,
            task,
            num_envs=num_envs,
            frames=frames,
            condition=condition,
            simulator=simulator,
        )
        self.simulator = self._batch.simulator
        self.num_envs = len(self.simulator.episodes)
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = self._batch.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return self._batch.reset(seed, self.np_random, options), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        actions = self._batch.checked(actions, (self.num_envs, JOINTS))
        finished = self.simulator.outcomes.nonzero()[0]
        self.simulator.step(actions)
        self.simulator.restart(finished)
        outcomes = self.simulator.outcomes.copy()
        return (
            self._batch.observer.observe().copy(),
            _REWARDS[outcomes],
            outcomes > 0,
            np.zeros(self.num_envs, bool),
            {"outcome": outcomes, "_outcome": np.ones(self.num_envs, bool)},
        )

    def close_extras(self, **kwargs: Any) -> None:
        self.simulator.close()
