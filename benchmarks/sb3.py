"""Stable-Baselines3's PPO on the compiled simulator, with a recipe's network and settings."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

from benchmarks.timing import Work
from intercept.agents.recipe import Recipe
from intercept.stick.env import StickVectorEnv
from intercept.stick.task import REWARDS


class Batched(VecEnv):
    """Steps the whole batch at once, as SB3's docs advise for a vectorised simulator."""

    def __init__(self, count: int) -> None:
        self.env = StickVectorEnv(count)
        self.infos: list[dict] = [{} for _ in range(count)]
        super().__init__(count, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> np.ndarray:
        return self.env.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.env.simulator.step(actions.astype(np.int8))

    def step_wait(self) -> tuple:
        outcomes = self.env.simulator.outcomes.copy()
        self.env.simulator.restart(outcomes.nonzero()[0])
        observations = self.env._batch.observer.observe().copy()
        return observations, np.take(REWARDS, outcomes), outcomes > 0, self.infos

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * self.env.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


class SharedTrunk(BaseFeaturesExtractor):
    def __init__(self, space: Any, hidden: tuple[int, ...]) -> None:
        super().__init__(space, hidden[-1])
        sizes = pairwise([space.shape[0], *hidden])
        layers = (part for size in sizes for part in (torch.nn.Linear(*size), torch.nn.ReLU(True)))
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


def training(recipe: Recipe) -> Work:
    torch.distributions.Distribution.set_default_validate_args(False)  # a known speed-up
    model = PPO(
        "MlpPolicy",
        Batched(recipe.environments),
        learning_rate=recipe.learning_rate,
        n_steps=recipe.horizon,
        batch_size=recipe.minibatch,
        n_epochs=recipe.epochs,
        gamma=recipe.discount,
        gae_lambda=recipe.gae_lambda,
        clip_range=recipe.clip,
        vf_coef=recipe.value_weight,
        device="cpu",
        policy_kwargs={
            "features_extractor_class": SharedTrunk,
            "features_extractor_kwargs": {"hidden": recipe.hidden},
            "net_arch": [],
        },
    )

    def iterate() -> float:
        model.learn(recipe.batch, log_interval=None, reset_num_timesteps=False)
        return recipe.batch

    return iterate
