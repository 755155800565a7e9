"""The stick task as a Stable-Baselines3 `VecEnv` that steps its whole batch at once."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from intercept.inputs import InputError
from intercept.stick.env import Batch, checked_seed, last_info
from intercept.stick.features import Observation
from intercept.stick.task import JOINTS, REWARDS, TIME_STEP

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError as error:
    if error.name != "stable_baselines3":
        raise
    raise InputError("sb3_env needs Stable-Baselines3: pip install stable-baselines3") from None

_REWARDS = np.array(REWARDS, np.float32)


class StickVecEnv(VecEnv):
    """It behaves as a `DummyVecEnv` of `Monitor`-wrapped single environments does."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self.simulator, self.render_mode = batch, batch.simulator, batch.render_mode
        self._began, self._actions = time.time(), np.ones((batch.size, JOINTS), np.int8)
        self._infos: list[dict] = []
        super().__init__(batch.size, batch.observation_space, batch.action_space)
        self.metadata["render_fps"] = round(1 / TIME_STEP)

    def reset(self) -> np.ndarray:
        if any(self._options):
            raise InputError("the stick task's reset takes no options")
        seeds = [checked_seed(seed) for seed in self._seeds]
        observations = self._batch.reset(seeds, np.random.default_rng())
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self._batch.checked(actions, (self.num_envs, JOINTS))

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        simulator, observer = self.simulator, self._batch.observer
        simulator.step(self._actions)
        observations, outcomes = observer.observe(), simulator.outcomes.copy()
        infos = self._blank_infos()
        if len(slots := outcomes.nonzero()[0]):
            seconds = time.time() - self._began
            lengths, last = simulator.episodes["steps"][slots], observations.take(slots, 0)
            for slot, outcome, length, observation in zip(
                slots.tolist(), outcomes[slots].tolist(), lengths.tolist(), last, strict=True
            ):
                info = infos[slot] = last_info(outcome)
                info["episode"] = {"r": REWARDS[outcome], "l": length, "t": seconds}
                info["terminal_observation"], info["TimeLimit.truncated"] = observation, False
            observer.restart(slots)
        return observations.copy(), _REWARDS.take(outcomes), outcomes > 0, infos

    def _blank_infos(self) -> list[dict]:
        """New dicts would take a sixth of the step, so they are kept until one is written to."""
        if not self._infos or any(self._infos):
            self._infos = [{} for _ in range(self.num_envs)]
        return self._infos.copy()

    def get_images(self) -> Sequence[np.ndarray]:
        return self._batch.pictures()

    def close(self) -> None:
        self.simulator.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise InputError(f"cannot set {attr_name!r}: pass settings to sb3_env when you make it")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list:
        raise InputError(f"cannot call {method_name!r}: sb3_env has no separate environments")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """It reports episodes as `Monitor` does, which is what SB3 asks in order to learn."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def sb3_env(
    num_envs: int,
    observation: Observation = "links",
    frames: int = 2,
    condition: Any = "baseline",
    simulator: str = "compiled",
    render_mode: str | None = None,
    seed: int | None = None,
    **task: Any,
) -> StickVecEnv:
    """`num_envs` stick environments for Stable-Baselines3, with the options of `gymnasium.make`."""
    options = {"frames": frames, "condition": condition, "simulator": simulator}
    env = StickVecEnv(Batch(observation, render_mode, task, num_envs=num_envs, **options))
    if seed is not None:
        env.seed(checked_seed(seed))
    return env
