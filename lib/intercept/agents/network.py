"""ReLU networks with an explicit backward pass, which spares autograd's copies and overhead.

torch multiplies the matrices. Kernels do all that lies between two products in one pass.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from intercept.agents.precision import narrow, raw, widen, working_type
from intercept.agents.recipe import Recipe
from intercept.jit import kernel
from intercept.stick.task import CHOICES, JOINTS

LOGITS = JOINTS * CHOICES
HEAD_GAIN = 0.01


@kernel
def _add_bias(outputs: Any, bias: Any, floor: Any) -> None:
    """A floor of zero is the ReLU."""
    for sample in range(outputs.shape[0]):
        for unit in range(outputs.shape[1]):
            value = widen(outputs[sample, unit]) + bias[unit]
            outputs[sample, unit] = narrow(value if value > floor else floor, outputs)


@kernel
def _back_through_bias(errors: Any, outputs: Any, relu: bool, bias_gradient: Any) -> None:
    total = np.zeros(errors.shape[1], np.float32)
    for sample in range(errors.shape[0]):
        for unit in range(errors.shape[1]):
            active = (outputs[sample, unit] != 0) | (not relu)
            errors[sample, unit] *= active
            total[unit] += widen(errors[sample, unit])
    for unit in range(len(total)):
        bias_gradient[unit] = narrow(total[unit], bias_gradient)


class Layer(NamedTuple):
    """Where a layer lies in the network's flat arrays, and views of them."""

    weights: slice
    biases: slice
    is_hidden: bool
    matrix: torch.Tensor  # (outputs, inputs), in the working type
    transposed: torch.Tensor
    matrix_gradient: torch.Tensor
    bias: np.ndarray
    bias_gradient: np.ndarray


class _Buffer:
    def __init__(self, rows: int, columns: int, dtype: torch.dtype) -> None:
        self.tensor = torch.zeros(rows, columns, dtype=dtype)
        self.transposed, self.array = self.tensor.T, raw(self.tensor)


class Pass:
    """One stack of layers with the memory to run it on a fixed number of samples."""

    def __init__(self, layers: list[Layer], rows: int, dtype: torch.dtype) -> None:
        self.layers = layers
        self.outputs = [_Buffer(rows, len(layer.bias), dtype) for layer in layers]
        self.errors = [_Buffer(rows, len(layer.bias), dtype) for layer in layers]

    def forward(self, inputs: torch.Tensor) -> None:
        for layer, output in zip(self.layers, self.outputs, strict=True):
            inputs = torch.mm(inputs, layer.transposed, out=output.tensor)
            _add_bias(output.array, layer.bias, np.float32(0 if layer.is_hidden else -np.inf))

    def backward(self, inputs: torch.Tensor) -> None:
        """From the last layer's errors, which the caller has filled in, to every gradient."""
        for depth, layer in reversed(list(enumerate(self.layers))):
            error = self.errors[depth]
            _back_through_bias(
                error.array, self.outputs[depth].array, layer.is_hidden, layer.bias_gradient
            )
            below = self.outputs[depth - 1].tensor if depth else inputs
            torch.mm(error.transposed, below, out=layer.matrix_gradient)
            if depth:
                torch.mm(error.tensor, layer.matrix, out=self.errors[depth - 1].tensor)


class Heads:
    """The actor's logits and the critic's values for a fixed number of samples."""

    def __init__(self, network: "Network", rows: int) -> None:
        self.passes = [Pass(stack, rows, network.dtype) for stack in network.stacks]
        actor, critic = self.passes[0], self.passes[-1]  # one and the same with a shared trunk
        self.logits, self.logit_errors = actor.outputs[-1].array, actor.errors[-1].array
        self.values = critic.outputs[-1].array[:, -1]
        self.value_errors = critic.errors[-1].array[:, -1]

    def forward(self, inputs: torch.Tensor) -> None:
        for stack in self.passes:
            stack.forward(inputs)

    def backward(self, inputs: torch.Tensor) -> None:
        for stack in self.passes:
            stack.backward(inputs)


class Network:
    """Actor and critic: float32 parameters, and a copy in the working type for the products."""

    def __init__(self, inputs: int, recipe: Recipe, seed: int) -> None:
        rng = np.random.default_rng([0, seed])  # minibatches are shuffled by stream 1
        self.dtype = working_type(recipe.precision)
        heads = [LOGITS + 1] if recipe.shared_trunk else [LOGITS, 1]
        shapes = [list(pairwise([inputs, *recipe.hidden, head])) for head in heads]
        size = sum((fan_in + 1) * units for stack in shapes for fan_in, units in stack)
        self.parameters = np.zeros(size, np.float32)
        self.working = torch.zeros(size, dtype=self.dtype)
        self.gradient = torch.zeros(size, dtype=self.dtype)
        self._used = 0
        self.stacks = [
            [self._layer(*shape, depth < len(recipe.hidden)) for depth, shape in enumerate(stack)]
            for stack in shapes
        ]
        self.layers = [layer for stack in self.stacks for layer in stack]
        for layer in self.layers:  # RLlib's "normc": each unit's weights have a set length
            weights = rng.standard_normal(layer.matrix.shape)
            gain = recipe.initial_gain if layer.is_hidden else HEAD_GAIN
            weights *= gain / np.linalg.norm(weights, axis=1, keepdims=True)
            self.parameters[layer.weights] = weights.ravel()
        self.refresh()

    def _layer(self, fan_in: int, units: int, is_hidden: bool) -> Layer:
        weights = slice(self._used, self._used + units * fan_in)
        biases = slice(weights.stop, weights.stop + units)
        self._used = biases.stop
        matrix = self.working[weights].view(units, fan_in)
        return Layer(
            weights,
            biases,
            is_hidden,
            matrix,
            matrix.T,
            self.gradient[weights].view(units, fan_in),
            self.parameters[biases],
            raw(self.gradient)[biases],
        )

    def refresh(self) -> None:
        """Call after changing `parameters` by hand."""
        self.working.copy_(torch.from_numpy(self.parameters))

    def unshared(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """(weights, biases) of the actor's layers, then of those that only the critic has."""
        layers = [
            (flat[at.weights].reshape(at.matrix.shape), flat[at.biases]) for at in self.layers
        ]
        if len(self.stacks) == 1:
            weights, biases = layers.pop()
            layers += [(weights[:LOGITS], biases[:LOGITS]), (weights[LOGITS:], biases[LOGITS:])]
        return layers
