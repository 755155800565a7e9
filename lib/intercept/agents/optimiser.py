"""Adam, and optionally Muon for the hidden layers' weights."""

from typing import Any

import numpy as np
import torch

from intercept.agents.network import Network
from intercept.agents.precision import narrow, raw, widen
from intercept.agents.recipe import Recipe
from intercept.jit import kernel

ADAM_DECAYS = 0.9, 0.999
ADAM_EPSILON = 1e-8
MUON_MOMENTUM = 0.95
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Jordan et al.'s quintic
NEWTON_SCHULZ_STEPS = 5


@kernel
def _adam(
    rate: float, step: int, parameters: Any, working: Any, gradient: Any, mean: Any, square: Any
) -> None:
    first, second = np.float32(1 - ADAM_DECAYS[0]), np.float32(1 - ADAM_DECAYS[1])
    size = np.float32(rate / (1 - ADAM_DECAYS[0] ** step))
    unbias = np.float32(1 / (1 - ADAM_DECAYS[1] ** step))
    for index in range(len(parameters)):
        slope = widen(gradient[index])
        mean[index] += first * (slope - mean[index])
        square[index] += second * (slope * slope - square[index])
        spread = np.sqrt(square[index] * unbias) + np.float32(ADAM_EPSILON)
        parameters[index] -= size * mean[index] / spread
        working[index] = narrow(parameters[index], working)


@kernel
def _nesterov_direction(gradient: Any, momentum: Any, direction: Any) -> None:
    """Of unit length, so that no singular value is above 1."""
    keep, length = np.float32(MUON_MOMENTUM), np.float32(1e-20)
    for index in range(len(momentum)):
        momentum[index] = keep * momentum[index] + widen(gradient[index])
        length += (widen(gradient[index]) + keep * momentum[index]) ** 2
    shrink = np.float32(1) / np.sqrt(length)
    for index in range(len(momentum)):
        ahead = widen(gradient[index]) + keep * momentum[index]
        direction[index] = narrow(ahead * shrink, direction)


@kernel
def _descend(parameters: Any, working: Any, direction: Any, rate: float) -> None:
    for index in range(len(parameters)):
        parameters[index] -= np.float32(rate) * widen(direction[index])
        working[index] = narrow(parameters[index], working)


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Pushes every singular value toward 1."""
    a, b, c = NEWTON_SCHULZ
    tall = matrix.shape[0] > matrix.shape[1]
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix.T @ matrix if tall else matrix @ matrix.T
        series = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        matrix = torch.addmm(matrix, *((matrix, series) if tall else (series, matrix)), beta=a)
    return matrix


class Optimiser:
    def __init__(self, network: Network, recipe: Recipe) -> None:
        self.recipe, self.gradient = recipe, network.gradient
        self.mean, self.square = np.zeros((2, len(network.parameters)), np.float32)
        self.steps = np.zeros(1, np.int64)
        arrays = network.parameters, raw(network.working), raw(network.gradient), self.mean
        self._muon = []
        adam_from, adam_spans = 0, []
        for layer in network.layers:
            if recipe.muon_rate and layer.is_hidden:
                adam_spans.append(slice(adam_from, layer.weights.start))
                adam_from = layer.weights.stop
                direction = torch.zeros_like(layer.matrix)
                self._muon.append(([array[layer.weights] for array in arrays], direction))
        adam_spans.append(slice(adam_from, None))
        self._adam = [[array[span] for array in (*arrays, self.square)] for span in adam_spans]

    def step(self, rate_factor: float) -> None:
        self.steps += 1
        if limit := self.recipe.gradient_clip:
            self.gradient *= limit / max(limit, float(self.gradient.float().norm()))
        for arrays in self._adam:
            _adam(self.recipe.learning_rate * rate_factor, int(self.steps[0]), *arrays)
        for (parameters, working, gradient, momentum), direction in self._muon:
            _nesterov_direction(gradient, momentum, raw(direction).ravel())
            units, fan_in = direction.shape
            rate = self.recipe.muon_rate * rate_factor * max(1, units / fan_in) ** 0.5
            _descend(parameters, working, raw(_orthogonalise(direction)).ravel(), rate)
