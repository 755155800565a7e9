"""RLlib's PPO behind the same interface as ours.

Its environment runner, connectors and learner run in this process, in the order of its
`PPO.training_step`. Its `Algorithm` class is left out because that starts Ray's services.
"""

import logging
import math
import warnings
from collections import deque
from typing import Any

import numpy as np
import torch
from torch.distributions import Categorical, kl_divergence

from intercept.agents.learner import Setup
from intercept.agents.network import Network
from intercept.agents.objective import explained_variance
from intercept.agents.policy import Policy
from intercept.agents.precision import FLOAT32, hardware
from intercept.ray_import import import_ray
from intercept.stick.env import StickVectorEnv
from intercept.stick.task import CHOICES, IN_FLIGHT, JOINTS, OUTCOMES

import_ray(loopback_only=False)  # it opens no socket
from ray.rllib.algorithms.ppo import PPOConfig  # noqa: E402
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner  # noqa: E402
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner  # noqa: E402

MODULE = "default_policy"
VALUE_CLIP = 10.0  # Table I's; with returns in [-1, 1] it never binds, so our PPO has none
SAMPLES_A_PAUSE = 150_000  # steps x epochs: under a minute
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


class _RecordingLearner(PPOTorchLearner):
    """Keeps what the last epoch saw. RLlib's own figures are of the last minibatch alone."""

    def build(self) -> None:
        super().build()
        minibatches = self.config.train_batch_size_per_learner / self.config.minibatch_size
        self.seen: deque[dict[str, torch.Tensor]] = deque(maxlen=math.ceil(minibatches))
        self.module[MODULE].vf.register_forward_hook(self._keep_values)

    def _keep_values(self, _head: Any, _inputs: Any, values: torch.Tensor) -> None:
        self.values = values.detach()[:, 0]

    def compute_loss_for_module(self, *, batch: Any, fwd_out: Any, **others: Any) -> torch.Tensor:
        loss = super().compute_loss_for_module(batch=batch, fwd_out=fwd_out, **others)
        logits = fwd_out["action_dist_inputs"].detach()
        self.seen.append({**batch, "logits": logits, "values": self.values})
        return loss

    def diagnose(self) -> dict[str, float]:
        def column(name: str) -> torch.Tensor:  # less the steps that RLlib adds to bootstrap from
            return torch.cat([each[name][each["loss_mask"]] for each in self.seen])

        old, new = (
            Categorical(logits=column(name).view(-1, JOINTS, CHOICES), validate_args=False)
            for name in ("action_dist_inputs", "logits")
        )
        ratio = (new.log_prob(column("actions")).sum(1) - column("action_logp")).exp()
        clip, advantages = self.config.clip_param, column("advantages")
        gain = torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
        targets = column("value_targets").numpy()
        misses = column("values").numpy() - targets
        return {
            "kl": float(kl_divergence(old, new).sum(1).mean()),
            "entropy": float(new.entropy().sum(1).mean()),
            "clip_fraction": float(((ratio - 1).abs() > clip).float().mean()),
            "explained_variance": explained_variance(misses.var(), targets.var()),
            "policy_loss": -float(gain.mean()),
            "value_loss": float(np.mean(misses**2)),
        }


def _config(setup: Setup, scaling: np.ndarray, seed: int) -> PPOConfig:
    recipe = setup.recipe
    world = {"observation": setup.features, "frames": setup.frames, **setup.task.model_dump()}
    world |= {"condition": setup.condition, "simulator": setup.simulator}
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
        .learners(learner_class=_RecordingLearner)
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
            entropy_coeff=recipe.entropy_weight,
            grad_clip=recipe.gradient_clip or None,
        )
        .debugging(seed=seed)
    )


class RLlibPPO:
    """Starts from the weights that our PPO starts from."""

    def __init__(self, setup: Setup, scaling: np.ndarray, start: int) -> None:
        self.recipe, self.scaling, self.iterations = setup.recipe, scaling, setup.iterations
        # RLlib adds a runner's index to its seed, so neighbouring seeds would overlap.
        stream = int(np.random.SeedSequence([setup.seed, start]).generate_state(1)[0]) // 2
        for name in "ray", "ray.rllib":
            logging.getLogger(name).setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):  # of deprecations within RLlib itself
            config = _config(setup, scaling, stream)
            config.validate()
            self.runner = SingleAgentEnvRunner(config=config)
            self.learner = config.build_learner(spaces=self.runner.get_spaces())
        self.env = self.runner.env.unwrapped
        self.module = self.learner.module[MODULE]
        self.adam = self.learner.get_optimizer(MODULE)
        self.set_weights(Network(scaling.shape[1], setup.recipe, setup.seed))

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

    def iterate(self, iteration: int) -> tuple[np.ndarray, dict[str, float]]:
        recipe, tally = self.recipe, self.env.tally
        tally[:] = 0
        self.runner.module.set_state(self.module.get_state(inference_only=True))
        episodes = self.runner.sample(num_timesteps=recipe.batch)
        self.runner.get_metrics()  # frees the finished episodes
        for group in self.adam.param_groups:
            group["lr"] = recipe.learning_rate * recipe.rate_factor(iteration, self.iterations)
        kl_weight = float(self.learner.curr_kl_coeffs_per_module[MODULE])
        self.learner.update(
            episodes=episodes,
            timesteps={"num_env_steps_sampled_lifetime": (iteration + 1) * recipe.batch},
            num_epochs=recipe.epochs,
            minibatch_size=recipe.minibatch,
            shuffle_batch_per_epoch=True,
        )
        return tally[1:].copy(), {**self.learner.diagnose(), "kl_weight": kl_weight}

    def must_pause(self, iteration: int) -> bool:
        """RLlib's buffers and generators are not saved, so every run drops them at set times."""
        stride = max(1, SAMPLES_A_PAUSE // (self.recipe.batch * self.recipe.epochs))
        return iteration % stride == 0

    may_pause = must_pause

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

    def facts(self) -> dict[str, Any]:
        return {**hardware(FLOAT32), "libraries": ("torch", "ray")}

    def close(self) -> None:
        self.runner.stop()
