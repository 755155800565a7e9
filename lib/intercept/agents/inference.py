"""Runs fixed weights forward on any number of rows, in the learner's kernels."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from intercept.agents.dense import ROWS
from intercept.agents.network import new_stack
from intercept.agents.precision import FLOAT32
from intercept.agents.simd import padded, round_up

BLOCK = 128  # rows at a time, which stay in the cache


class Inference:
    def __init__(self, layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """From each layer's (outputs, inputs) weights and its biases, which become read-only."""
        sizes = [layers[0][0].shape[1], *(len(biases) for _, biases in layers)]
        self.stack = new_stack(sizes, FLOAT32)
        for layer, given in zip(self.stack, layers, strict=True):
            for copy, values in zip(layer.split(layer.parameters), given, strict=True):
                copy[:] = values
                values.flags.writeable = False  # a later edit would not reach the copy
            layer.refresh()
        self.values = [padded(BLOCK, size, FLOAT32) for size in sizes]
        self._one_thread = Lock()

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), self.stack[-1].units), FLOAT32)
        with self._one_thread:
            for start in range(0, len(inputs), BLOCK):
                block = inputs[start : start + BLOCK]
                values = [each[: round_up(len(block), ROWS)] for each in self.values]
                values[0][: len(block), : block.shape[1]] = block
                for depth, layer in enumerate(self.stack):
                    layer.forward(values[depth], values[depth + 1])
                outputs[start : start + BLOCK] = values[-1][: len(block), : outputs.shape[1]]
        return outputs
