"""ReLU networks with an explicit backward pass, which spares autograd's copies and overhead."""

from functools import cache
from itertools import pairwise

import numpy as np

from intercept.agents.layers import FirstLayer, LaterLayer, Layer
from intercept.agents.precision import FLOAT32, INSTRUCTIONS, working_type
from intercept.agents.recipe import Recipe
from intercept.agents.simd import padded
from intercept.stick.task import CHOICES, JOINTS

LOGITS = JOINTS * CHOICES
HEAD_GAIN = 0.01


def new_stack(sizes: list[int], dtype: np.dtype) -> list[Layer]:
    """Layers of zeros, from the inputs' size to the outputs', in this CPU's fastest form."""
    first, later = (FirstLayer, LaterLayer) if INSTRUCTIONS else (Layer, Layer)
    return [
        (later if depth else first)(*shape, depth == 0, depth < len(sizes) - 2, dtype)
        for depth, shape in enumerate(pairwise(sizes))
    ]


class Network:
    """Actor and critic: a stack of layers each, or one stack whose last output is the value."""

    def __init__(self, inputs: int, recipe: Recipe, seed: int) -> None:
        self.inputs, self.dtype = inputs, working_type(recipe.precision)
        self.stacks = [
            new_stack([inputs, *recipe.hidden, head], self.dtype)
            for head in ([LOGITS + 1] if recipe.shared_trunk else [LOGITS, 1])
        ]
        self.layers = [layer for stack in self.stacks for layer in stack]
        self.parameters = [layer.parameters for layer in self.layers]
        self.gradient = [layer.gradient for layer in self.layers]
        rng = np.random.default_rng([0, seed])  # minibatches are shuffled by stream 1
        for layer in self.layers:  # RLlib's "normc": each unit's weights have a set length
            weights, _ = layer.split(layer.parameters)
            drawn = rng.standard_normal(weights.shape)
            gain = recipe.initial_gain if layer.is_hidden else HEAD_GAIN
            weights[:] = drawn * (gain / np.linalg.norm(drawn, axis=1, keepdims=True))
        self.refresh()

    def refresh(self) -> None:
        """Call after changing `parameters` by hand."""
        for layer in self.layers:
            layer.refresh()

    def split(self, matrices: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each layer's (weights, biases) in `parameters`, or in a list like it."""
        return [layer.split(matrix) for layer, matrix in zip(self.layers, matrices, strict=True)]

    def unshared(self, matrices: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """As `split`: the actor's layers, then those that only the critic has."""
        layers = self.split(matrices)
        if len(self.stacks) == 1:
            weights, biases = layers.pop()
            layers += [(weights[:LOGITS], biases[:LOGITS]), (weights[LOGITS:], biases[LOGITS:])]
        return layers

    def flatten(self, matrices: list[np.ndarray]) -> np.ndarray:
        """The stored form, which is the same on every CPU."""
        return np.concatenate([part.ravel() for layer in self.split(matrices) for part in layer])

    def unflatten(self, flat: np.ndarray, matrices: list[np.ndarray]) -> None:
        parts = [part for layer in self.split(matrices) for part in layer]
        pieces = np.split(flat, np.cumsum([part.size for part in parts[:-1]]))
        for part, piece in zip(parts, pieces, strict=True):
            part[:] = piece.reshape(part.shape)


class Pass:
    """One stack of layers with the memory to run it on a fixed number of samples."""

    def __init__(self, layers: list[Layer], inputs: np.ndarray) -> None:
        rows, dtype = len(inputs), inputs.dtype
        self.layers = layers
        self.inputs = [inputs, *(padded(rows, layer.width, dtype) for layer in layers[:-1])]
        self.outputs = [*self.inputs[1:], padded(rows, layers[-1].width, FLOAT32)]
        # Two layers' errors are needed at a time, so the cache is spared a matrix for each.
        reused = cache(lambda _turn, width: padded(rows, width, dtype))
        self.errors = [reused(depth % 2, layer.width) for depth, layer in enumerate(layers[:-1])]
        self.errors.append(padded(rows, layers[-1].width, dtype))

    def forward(self) -> None:
        for layer, inputs, outputs in zip(self.layers, self.inputs, self.outputs, strict=True):
            layer.forward(inputs, outputs)

    def backward(self, adding: bool) -> None:
        """From the last layer's errors, which the caller has filled in, to every gradient."""
        for depth in reversed(range(len(self.layers))):
            layer, inputs, errors = self.layers[depth], self.inputs[depth], self.errors[depth]
            layer.find_gradient(inputs, errors, adding)
            if depth:
                layer.pass_back(errors, inputs, self.errors[depth - 1])


class Heads:
    """The actor's logits and the critic's values for a fixed number of samples."""

    def __init__(self, network: Network, rows: int) -> None:
        inputs = padded(rows, network.inputs, network.dtype)
        self.inputs = inputs[:rows]
        self.passes = [Pass(stack, inputs) for stack in network.stacks]
        actor, critic = self.passes[0], self.passes[-1]  # one and the same with a shared trunk
        self.logits, self.logit_errors = actor.outputs[-1][:rows], actor.errors[-1][:rows]
        last = critic.layers[-1].units - 1
        self.values = critic.outputs[-1][:rows, last]
        self.value_errors = critic.errors[-1][:rows, last]

    def forward(self) -> None:
        for stack in self.passes:
            stack.forward()

    def backward(self, adding: bool) -> None:
        for stack in reversed(self.passes):  # the last one's outputs are still in the cache
            stack.backward(adding)
