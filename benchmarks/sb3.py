"""The PPO of Stable-Baselines3 and of SBX on `sb3_env`, with a recipe's network and settings."""

import warnings
from itertools import pairwise
from typing import Any

import stable_baselines3
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import intercept
from benchmarks.timing import Work
from intercept.agents.recipe import Recipe

GETTING_SBX = """SBX is not installed, so its rows are left out. To add it:
  ./run python -m pip install --no-deps sbx-rl==0.28.0
  ./run python -m pip install "jax<0.12" flax optax tfp-nightly rich"""


class SharedTrunk(BaseFeaturesExtractor):
    def __init__(self, space: Any, hidden: tuple[int, ...]) -> None:
        super().__init__(space, hidden[-1])
        sizes = pairwise([space.shape[0], *hidden])
        layers = (part for size in sizes for part in (torch.nn.Linear(*size), torch.nn.ReLU(True)))
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


def torch_training(recipe: Recipe) -> Work:
    """Stable-Baselines3, with one trunk for actor and critic."""
    torch.distributions.Distribution.set_default_validate_args(False)  # a known speed-up
    trunk = {
        "features_extractor_class": SharedTrunk,
        "features_extractor_kwargs": {"hidden": recipe.hidden},
        "net_arch": [],
    }
    return _training(stable_baselines3.PPO, recipe, trunk)


def jax_training(recipe: Recipe) -> Work:
    """SBX, which always has two networks."""
    import jax
    import sbx

    networks = {"net_arch": list(recipe.hidden), "activation_fn": jax.nn.relu}
    return _training(sbx.PPO, recipe, networks)


def _training(algorithm: Any, recipe: Recipe, policy: dict[str, Any]) -> Work:
    with warnings.catch_warnings(action="ignore"):  # that Table I's last minibatch is short
        model = algorithm(
            "MlpPolicy",
            intercept.sb3_env(recipe.environments, seed=0),
            learning_rate=recipe.learning_rate,
            n_steps=recipe.horizon,
            batch_size=recipe.minibatch,
            n_epochs=recipe.epochs,
            gamma=recipe.discount,
            gae_lambda=recipe.gae_lambda,
            clip_range=recipe.clip,
            vf_coef=recipe.value_weight,
            device="cpu",
            policy_kwargs=policy,
        )

    def iterate() -> float:
        model.learn(recipe.batch, log_interval=None, reset_num_timesteps=False)
        return recipe.batch

    return iterate
