"""RLlib's PPO behind the same interface as ours.

Its environment runner, connectors and learner run in this process, in the order of its
`PPO.training_step`. Its `Algorithm` class is left out because that starts Ray's services.
"""

import logging
import warnings
from typing import Any

import numpy as np
import torch

from intercept.agents.network import Network
from intercept.agents.policy import Policy
from intercept.agents.precision import hardware
from intercept.agents.recipe import Recipe
from intercept.ray_import import import_ray
from intercept.stick.env import StickVectorEnv
from intercept.stick.task import IN_FLIGHT, OUTCOMES

import_ray(loopback_only=False)  # it opens no socket
from ray.rllib.algorithms.ppo import PPOConfig  # noqa: E402
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner  # noqa: E402

MODULE = "default_policy"
VALUE_CLIP = 10.0  # Table I's; with returns in [-1, 1] it never binds, so our PPO has none
_ADAM_STATE = "step", "exp_avg", "exp_avg_sq"


class _ScaledEnv(StickVectorEnv):
    """Scales the observations as the stored policy will, and counts the outcomes."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config["num_envs"], **config["world"])
        self.centre, self.gain = config["scaling"]
        self.tally = np.zeros(1 + len(OUTCOMES), int)
        self.restored = False

    def memory(self) -> dict[str, np.ndarray]:
        return {**self.simulator.memory(), "observations": self._batch.observer.latest}

    def reset(self, **options: Any) -> tuple[np.ndarray, dict]:
        observations = self._resume() if self.restored else super().reset(**options)[0]
        return (observations - self.centre) * self.gain, {}

    def _resume(self) -> np.ndarray:
        """Dropping the episodes in flight would favour short ones, which are mostly hits."""
        observer, in_flight = self._batch.observer, self.simulator.outcomes == IN_FLIGHT
        saved = observer.latest[in_flight]
        self.simulator.restart(np.flatnonzero(~in_flight))
        observer.observe()[in_flight] = saved
        self._batch.started, self.restored = True, False
        return observer.latest

    def step(self, actions: Any) -> Any:
        observations, *signals, info = super().step(actions)
        self.tally += np.bincount(info["outcome"], minlength=len(self.tally))
        return (observations - self.centre) * self.gain, *signals, {}


def _config(world: dict[str, Any], recipe: Recipe, scaling: np.ndarray, seed: int) -> PPOConfig:
    model = {  # a plain dict: DefaultModelConfig would share the trunk whatever it was told
        "fcnet_hiddens": list(recipe.hidden),
        "fcnet_activation": "relu",
        "vf_share_layers": recipe.shared_trunk,
    }
    return (
        PPOConfig()
        .environment(
            _ScaledEnv, env_config={"world": world, "scaling": scaling}, disable_env_checking=True
        )
        .env_runners(
            num_env_runners=0,
            num_envs_per_env_runner=recipe.environments,
            gym_env_vectorize_mode="vector_entry_point",
            rollout_fragment_length=recipe.horizon,
        )
        .rl_module(model_config=model)
        .training(
            train_batch_size_per_learner=recipe.batch,
            minibatch_size=recipe.minibatch,
            num_epochs=recipe.epochs,
            lr=recipe.learning_rate,
            gamma=recipe.discount,
            lambda_=recipe.gae_lambda,
            clip_param=recipe.clip,
            vf_loss_coeff=recipe.value_weight,
            vf_clip_param=VALUE_CLIP,
            use_kl_loss=recipe.kl_weight > 0,
            kl_coeff=recipe.kl_weight,
            kl_target=recipe.kl_target,
            entropy_coeff=0.0,
        )
        .debugging(seed=seed)
    )


class RLlibPPO:
    """Starts from the weights that our PPO starts from."""

    def __init__(
        self,
        world: dict[str, Any],
        recipe: Recipe,
        scaling: np.ndarray,
        seed: int,
        iterations: int,
        start: int,
    ) -> None:
        self.recipe, self.scaling, self.iterations = recipe, scaling, iterations
        # RLlib adds a runner's index to its seed, so neighbouring seeds would overlap.
        stream = int(np.random.SeedSequence([seed, start]).generate_state(1)[0]) // 2
        for name in "ray", "ray.rllib":
            logging.getLogger(name).setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):  # of deprecations within RLlib itself
            config = _config(world, recipe, scaling, stream)
            config.validate()
            self.runner = SingleAgentEnvRunner(config=config)
            self.learner = config.build_learner(spaces=self.runner.get_spaces())
        self.env = self.runner.env.unwrapped
        self.module = self.learner.module[MODULE]
        self.adam = self.learner.get_optimizer(MODULE)
        self.set_weights(Network(scaling.shape[1], recipe, seed))

    def set_weights(self, network: Network) -> None:
        for linear, weights in zip(
            self.linears(), network.unshared(network.parameters), strict=True
        ):
            linear.weight.data.copy_(torch.from_numpy(weights[0]))
            linear.bias.data.copy_(torch.from_numpy(weights[1]))

    def linears(self) -> list[torch.nn.Linear]:
        """The actor's layers, then those of the critic that are its own."""
        encoder, module = self.module.encoder, self.module
        parts = (
            [encoder.encoder, module.pi, module.vf]
            if self.recipe.shared_trunk
            else [encoder.actor_encoder, module.pi, encoder.critic_encoder, module.vf]
        )
        return [m for part in parts for m in part.modules() if isinstance(m, torch.nn.Linear)]

    def iterate(self, iteration: int) -> np.ndarray:
        recipe, tally = self.recipe, self.env.tally
        tally[:] = 0
        self.runner.module.set_state(self.module.get_state(inference_only=True))
        episodes = self.runner.sample(num_timesteps=recipe.batch)
        self.runner.get_metrics()  # frees the finished episodes
        for group in self.adam.param_groups:
            group["lr"] = recipe.learning_rate * recipe.rate_factor(iteration, self.iterations)
        self.learner.update(
            episodes=episodes,
            timesteps={"num_env_steps_sampled_lifetime": (iteration + 1) * recipe.batch},
            num_epochs=recipe.epochs,
            minibatch_size=recipe.minibatch,
            shuffle_batch_per_epoch=True,
        )
        return tally[1:].copy()

    def memory(self) -> dict[str, np.ndarray]:
        tensors = {"kl_weight": self.learner.curr_kl_coeffs_per_module[MODULE]}
        for index, parameter in enumerate(self.module.parameters()):
            tensors[f"parameter.{index}"] = parameter
            state = self.adam.state[parameter]
            for name in _ADAM_STATE:  # Adam would make these on its first step
                like = torch.zeros(()) if name == "step" else torch.zeros_like(parameter)
                tensors[f"{name}.{index}"] = state.setdefault(name, like)
        arrays = {name: tensor.detach().numpy().reshape(-1) for name, tensor in tensors.items()}
        return {**arrays, **self.env.memory(), "scaling": self.scaling}

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        for name, array in self.memory().items():
            array[...] = saved[name]
        self.env.restored = True

    def policy_tensors(self) -> dict[str, np.ndarray]:
        actor = self.linears()[: len(self.recipe.hidden) + 1]
        layers = [(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in actor]
        return Policy.pack(layers, *self.scaling)

    def hardware(self) -> dict[str, str]:
        return hardware(torch.float32)

    def close(self) -> None:
        self.runner.stop()
