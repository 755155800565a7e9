"""Proximal policy optimisation: collect a batch, estimate advantages, descend on minibatches."""

from typing import Any

import numpy as np
import torch

from intercept.agents.network import Heads, Network
from intercept.agents.objective import (
    SAMPLE,
    draw_actions,
    estimate_advantages,
    fill_odds,
    loss_gradient,
)
from intercept.agents.optimiser import Optimiser
from intercept.agents.policy import Policy
from intercept.agents.precision import hardware, narrow, raw
from intercept.agents.recipe import Recipe
from intercept.jit import kernel
from intercept.stick.observer import Observer
from intercept.stick.task import CHOICES, JOINTS, OUTCOMES

FLOAT32_BLOCK = 512  # samples at a time, so that a layer's outputs stay in the cache


@kernel
def _normalise(observations: Any, centre: Any, gain: Any, inputs: Any) -> None:
    for slot in range(inputs.shape[0]):
        for index in range(inputs.shape[1]):
            value = (observations[slot, index] - centre[index]) * gain[index]
            inputs[slot, index] = narrow(value, inputs)


class PPO:
    """All that changes between iterations is in `memory()`, so a run resumes bit for bit."""

    def __init__(
        self, observer: Observer, recipe: Recipe, scaling: np.ndarray, seed: int, iterations: int
    ) -> None:
        self.observer, self.simulator = observer, observer.simulator
        self.recipe, self.scaling, self.seed, self.iterations = recipe, scaling, seed, iterations
        self.network = Network(observer.size, recipe, seed)
        self.optimiser = Optimiser(self.network, recipe)
        self.kl_weight = np.array([recipe.kl_weight])

        shape = recipe.horizon, recipe.environments
        self.samples = np.zeros(shape, SAMPLE)
        self.inputs = torch.zeros(shape[0] + 1, shape[1], observer.size, dtype=self.network.dtype)
        self.old_odds = np.zeros((*shape, JOINTS, CHOICES), np.float32)
        self._heads: dict[int, tuple[Heads, np.ndarray]] = {}

    def heads(self, rows: int) -> tuple[Heads, np.ndarray]:
        """The network's memory for `rows` samples, and room for their odds."""
        if rows not in self._heads:
            odds = np.zeros((rows, JOINTS, CHOICES), np.float32)
            self._heads[rows] = Heads(self.network, rows), odds
        return self._heads[rows]

    def iterate(self, iteration: int) -> np.ndarray:
        """One batch and its update. Returns how many episodes ended in each of the outcomes."""
        self.collect()
        self.update(iteration)
        return np.bincount(self.samples["outcome"].ravel(), minlength=1 + len(OUTCOMES))[1:]

    def collect(self) -> None:
        recipe, simulator, observer = self.recipe, self.simulator, self.observer
        heads, odds = self.heads(recipe.environments)
        (centre, gain), arrays = self.scaling, raw(self.inputs)
        for time, inputs in enumerate(self.inputs):
            _normalise(observer.latest, centre, gain, arrays[time])
            heads.forward(inputs)
            if time == recipe.horizon:  # only its values are wanted
                break
            if recipe.kl_weight:
                odds = self.old_odds[time]
            fill_odds(heads.logits, odds)
            samples = self.samples[time]
            simulator.step(draw_actions(odds, heads.values, simulator.sampling_noise(), samples))
            samples["outcome"] = simulator.outcomes
            simulator.restart(simulator.outcomes.nonzero()[0])
            observer.observe()
        estimate_advantages(self.samples, heads.values, recipe.discount, recipe.gae_lambda)
        advantages = self.samples["advantage"]
        advantages[:] = (advantages - advantages.mean()) / max(1e-4, advantages.std())

    def update(self, iteration: int) -> None:
        recipe = self.recipe
        rng = np.random.default_rng([1, self.seed, iteration])
        rate_factor = recipe.rate_factor(iteration, self.iterations)
        for _ in range(recipe.epochs):
            order = rng.permutation(recipe.batch)
            divergence = 0.0
            for start in range(0, recipe.batch, recipe.minibatch):
                minibatch = order[start : start + recipe.minibatch]
                divergence += self.backpropagate(minibatch)[1] * len(minibatch) / recipe.batch
                self.optimiser.step(rate_factor)
        if divergence > 2 * recipe.kl_target:  # RLlib 1.0.0's rule, on the last epoch's mean
            self.kl_weight *= 1.5
        elif divergence < recipe.kl_target / 2:
            self.kl_weight *= 0.5
        if recipe.kl_weight:  # at zero the penalty could never come back
            self.kl_weight[:] = max(self.kl_weight[0], np.finfo(float).tiny)

    def backpropagate(self, minibatch: np.ndarray) -> tuple[float, float]:
        """Leaves the gradient in the network. Returns the mean loss and KL divergence."""
        # In bfloat16, more and smaller products cost more than the cache saves.
        if self.network.dtype == torch.bfloat16 or len(minibatch) <= FLOAT32_BLOCK:
            return self._backpropagate_block(minibatch)
        gradient, means = torch.zeros_like(self.network.gradient), np.zeros(2)
        for start in range(0, len(minibatch), FLOAT32_BLOCK):
            block = minibatch[start : start + FLOAT32_BLOCK]
            share = len(block) / len(minibatch)
            means += np.multiply(share, self._backpropagate_block(block))
            gradient.add_(self.network.gradient, alpha=share)
        self.network.gradient.copy_(gradient)
        return means[0], means[1]

    def _backpropagate_block(self, minibatch: np.ndarray) -> tuple[float, float]:
        heads, odds = self.heads(len(minibatch))
        inputs = self.inputs.flatten(0, 1).index_select(0, torch.from_numpy(minibatch))
        heads.forward(inputs)
        fill_odds(heads.logits, odds)
        old_odds = self.old_odds.reshape(-1, JOINTS, CHOICES)
        result = loss_gradient(
            self.samples.reshape(-1).take(minibatch),
            old_odds.take(minibatch, axis=0) if self.recipe.kl_weight else old_odds,
            odds,
            heads.values,
            self.recipe.clip,
            self.recipe.value_weight,
            self.kl_weight[0],
            heads.logit_errors,
            heads.value_errors,
        )
        heads.backward(inputs)
        return result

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

    def hardware(self) -> dict[str, str]:
        return hardware(self.network.dtype)

    def close(self) -> None:
        self.simulator.close()
