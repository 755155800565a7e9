"""Proximal policy optimisation: collect a batch, estimate advantages, descend on minibatches."""

from typing import Any

import numpy as np
import torch

from intercept.agents.learner import Setup
from intercept.agents.network import Heads, Network
from intercept.agents.objective import (
    SAMPLE,
    TOTALS,
    Odds,
    draw_actions,
    estimate_advantages,
    explained_variance,
    loss_gradient,
)
from intercept.agents.optimiser import Optimiser
from intercept.agents.policy import Policy
from intercept.agents.precision import hardware, narrow, raw
from intercept.jit import kernel
from intercept.stick.task import OUTCOMES

FLOAT32_BLOCK = 512  # samples at a time, so that a layer's outputs stay in the cache


@kernel
def _normalise(observations: Any, centre: Any, gain: Any, inputs: Any) -> None:
    for slot in range(inputs.shape[0]):
        for index in range(inputs.shape[1]):
            value = (observations[slot, index] - centre[index]) * gain[index]
            inputs[slot, index] = narrow(value, inputs)


class PPO:
    """All that changes between iterations is in `memory()`, so a run resumes bit for bit."""

    def __init__(self, setup: Setup, scaling: np.ndarray, start: int) -> None:
        self.recipe = recipe = setup.recipe
        self.observer = observer = setup.observer(recipe.environments)
        self.simulator, self.scaling = observer.simulator, scaling
        self.seed, self.iterations = setup.seed, setup.iterations
        self.network = Network(observer.size, recipe, setup.seed)
        self.optimiser = Optimiser(self.network, recipe)
        self.kl_weight = np.array([recipe.kl_weight])

        shape = recipe.horizon, recipe.environments
        self.samples = np.zeros(shape, SAMPLE)
        self.inputs = torch.zeros(shape[0] + 1, shape[1], observer.size, dtype=self.network.dtype)
        self._heads: dict[int, tuple[Heads, Odds]] = {}

    def heads(self, rows: int) -> tuple[Heads, Odds]:
        """The network's memory for `rows` samples, and room for their odds."""
        if rows not in self._heads:
            self._heads[rows] = Heads(self.network, rows), Odds(rows)
        return self._heads[rows]

    def iterate(self, iteration: int) -> tuple[np.ndarray, dict[str, float]]:
        self.collect()
        diagnostics = self.update(iteration)
        outcomes = np.bincount(self.samples["outcome"].ravel(), minlength=1 + len(OUTCOMES))
        return outcomes[1:], diagnostics

    def collect(self) -> None:
        recipe, simulator, observer = self.recipe, self.simulator, self.observer
        heads, odds = self.heads(recipe.environments)
        (centre, gain), arrays = self.scaling, raw(self.inputs)
        for time, inputs in enumerate(self.inputs):
            _normalise(observer.latest, centre, gain, arrays[time])
            heads.forward(inputs)
            if time == recipe.horizon:  # only its values are wanted
                break
            samples, noise = self.samples[time], simulator.sampling_noise()
            simulator.step(draw_actions(*odds.of(heads.logits), heads.values, noise, samples))
            samples["outcome"] = simulator.outcomes
            simulator.restart(simulator.outcomes.nonzero()[0])
            observer.observe()
        estimate_advantages(self.samples, heads.values, recipe.discount, recipe.gae_lambda)
        advantages = self.samples["advantage"]
        advantages[:] = (advantages - advantages.mean()) / max(1e-4, advantages.std())

    def update(self, iteration: int) -> dict[str, float]:
        recipe = self.recipe
        rng = np.random.default_rng([1, self.seed, iteration])
        rate_factor = recipe.rate_factor(iteration, self.iterations)
        for _ in range(recipe.epochs):
            order, totals = rng.permutation(recipe.batch), np.zeros(len(TOTALS))
            for start in range(0, recipe.batch, recipe.minibatch):
                self.backpropagate(order[start : start + recipe.minibatch], totals)
                self.optimiser.step(rate_factor)
        diagnostics = self.diagnose(totals)
        if diagnostics["kl"] > 2 * recipe.kl_target:  # RLlib 1.0.0's rule
            self.kl_weight *= 1.5
        elif diagnostics["kl"] < recipe.kl_target / 2:
            self.kl_weight *= 0.5
        if recipe.kl_weight:  # at zero the penalty could never come back
            self.kl_weight[:] = max(self.kl_weight[0], np.finfo(float).tiny)
        return diagnostics

    def diagnose(self, totals: np.ndarray) -> dict[str, float]:
        """From the totals of one epoch."""
        means = dict(zip(TOTALS, (totals / self.recipe.batch).tolist(), strict=True))
        miss_variance = means["value_loss"] - means.pop("miss") ** 2
        explained = explained_variance(miss_variance, self.samples["target"].var())
        return {**means, "explained_variance": explained, "kl_weight": float(self.kl_weight[0])}

    def backpropagate(self, minibatch: np.ndarray, totals: np.ndarray) -> None:
        """Leaves the mean loss's gradient in the network, and adds to the totals."""
        # In bfloat16, more and smaller products cost more than the cache saves.
        if self.network.dtype == torch.bfloat16 or len(minibatch) <= FLOAT32_BLOCK:
            return self._backpropagate_block(minibatch, 1 / len(minibatch), totals)
        gradient = torch.zeros_like(self.network.gradient)
        for start in range(0, len(minibatch), FLOAT32_BLOCK):
            block = minibatch[start : start + FLOAT32_BLOCK]
            self._backpropagate_block(block, 1 / len(minibatch), totals)
            gradient += self.network.gradient
        self.network.gradient.copy_(gradient)

    def _backpropagate_block(self, block: np.ndarray, share: float, totals: np.ndarray) -> None:
        recipe, (heads, odds) = self.recipe, self.heads(len(block))
        inputs = self.inputs.flatten(0, 1).index_select(0, torch.from_numpy(block))
        heads.forward(inputs)
        loss_gradient(
            self.samples.reshape(-1).take(block),
            *odds.of(heads.logits),
            heads.values,
            (recipe.clip, recipe.value_weight, self.kl_weight[0], recipe.entropy_weight),
            share,
            heads.logit_errors,
            heads.value_errors,
            totals,
        )
        heads.backward(inputs)

    def may_pause(self, iteration: int) -> bool:
        return True

    def must_pause(self, iteration: int) -> bool:
        return False

    def memory(self) -> dict[str, np.ndarray]:
        return {
            **self.simulator.memory(),
            "observations": self.observer.latest,
            "scaling": self.scaling,
            "parameters": self.network.parameters,
            "mean": self.optimiser.mean,
            "square": self.optimiser.square,
            "optimiser_steps": self.optimiser.steps,
            "kl_weight": self.kl_weight,
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        for name, array in self.memory().items():
            array[...] = saved[name]
        self.network.refresh()

    def policy_tensors(self) -> dict[str, np.ndarray]:
        layers = self.network.unshared(self.network.parameters)
        return Policy.pack(layers[: len(self.recipe.hidden) + 1], *self.scaling)

    def facts(self) -> dict[str, Any]:
        return {**hardware(self.network.dtype), "libraries": ("torch",)}

    def close(self) -> None:
        self.simulator.close()
