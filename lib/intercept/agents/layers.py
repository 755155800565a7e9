"""A layer's three matrix products: its outputs, its weights' gradient and its inputs' errors.

`Layer` states them in NumPy. `TiledLayer` does the same near an x86 CPU's peak speed, from factors
cut into panels: blocks `COLUMNS` wide, which stay in the cache while every row meets them.
Matrices are padded with zeros to whole tiles, and the padding stays zero.
"""

import math
from typing import Any

import numpy as np

from intercept.agents.precision import BFLOAT16, FLOAT32
from intercept.agents.simd import (
    COLUMNS,
    LANES,
    ROWS,
    add,
    gated,
    load,
    pack_row,
    pack_square,
    store,
    tile,
)
from intercept.jit import inline, kernel

CACHE_LINE = 64  # bytes


def round_up(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to load."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def padded(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    return aligned_zeros((round_up(rows, ROWS), round_up(columns, COLUMNS)), dtype)


class Layer:
    """Its parameters are a matrix with a column for each unit: weights, then a row of biases."""

    def __init__(
        self, fan_in: int, units: int, is_first: bool, is_hidden: bool, dtype: np.dtype
    ) -> None:
        self.fan_in, self.units, self.is_hidden = fan_in, units, is_hidden
        # No errors pass back through the first layer, so it needs less padding.
        shape = round_up(fan_in, ROWS if is_first else COLUMNS) + 1, round_up(units, COLUMNS)
        self.parameters, self.gradient = aligned_zeros((2, *shape), FLOAT32)

    def split(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (units, fan_in) weights and the biases, without padding."""
        return matrix[: self.fan_in, : self.units].T, matrix[-1, : self.units]

    def refresh(self) -> None:
        """Call after the parameters have changed."""

    def forward(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        weights, bias = self.parameters[:-1], self.parameters[-1]
        np.matmul(inputs[:, : len(weights)], weights, out=outputs)
        outputs += bias
        if self.is_hidden:
            np.maximum(outputs, 0, out=outputs)

    def find_gradient(
        self, inputs: np.ndarray, errors: np.ndarray, adding: bool, room: np.ndarray
    ) -> None:
        if not adding:
            self.gradient[:] = 0
        self.gradient[:-1] += inputs[:, : len(self.gradient) - 1].T @ errors
        self.gradient[-1] += errors.sum(axis=0)

    def pass_back(self, errors: np.ndarray, inputs: np.ndarray, input_errors: np.ndarray) -> None:
        """Through the weights, and through the ReLU that gave the inputs."""
        np.matmul(errors, self.parameters[:-1].T, out=input_errors)
        input_errors *= inputs > 0


@inline
def _pack(matrix: Any, column: int, panel: Any) -> None:
    for depth in range(len(panel)):
        pack_row(panel, depth, matrix, column)


@kernel
def _pack_weights(parameters: Any, panels: Any, transposed: Any) -> None:
    for index in range(len(panels)):
        _pack(parameters, index * COLUMNS, panels[index])
    for row in range(0, len(transposed) * COLUMNS, LANES):
        for depth in range(0, transposed.shape[1], LANES):
            pack_square(transposed[row // COLUMNS], depth, row % COLUMNS, parameters[row:])


@kernel
def _forward(inputs: Any, panels: Any, parameters: Any, relu: bool, outputs: Any) -> None:
    words = inputs.view(panels.dtype)
    for index in range(len(panels)):
        column = index * COLUMNS
        bias = load(parameters, len(parameters) - 1, column)
        for top in range(0, len(outputs), ROWS):
            sums = tile(words[top:], panels[index])
            for row in range(ROWS):
                strip = add(sums[row], bias)
                store(outputs, top + row, column, gated(strip, strip) if relu else strip)


@kernel
def _find_gradient(inputs: Any, errors: Any, adding: bool, room: Any, gradient: Any) -> None:
    """These sums run over samples, so both factors are cut into panels first."""
    input_panels, error_panel, bias_row = room[1:], room[0], len(gradient) - 1
    for index in range(inputs.shape[1] // COLUMNS):
        _pack(inputs, index * COLUMNS, input_panels[index])
    for column in range(0, errors.shape[1], COLUMNS):
        _pack(errors, column, error_panel)
        for top in range(0, bias_row, ROWS):
            sums = tile(input_panels[top // COLUMNS].T[top % COLUMNS :], error_panel)
            for row in range(ROWS):
                strip = add(sums[row], load(gradient, top + row, column)) if adding else sums[row]
                store(gradient, top + row, column, strip)
        strip = load(errors, 0, column)
        for sample in range(1, len(errors)):
            strip = add(strip, load(errors, sample, column))
        strip = add(strip, load(gradient, bias_row, column)) if adding else strip
        store(gradient, bias_row, column, strip)


@kernel
def _pass_back(errors: Any, transposed: Any, inputs: Any, input_errors: Any) -> None:
    words = errors.view(transposed.dtype)
    for index in range(len(transposed)):
        column = index * COLUMNS
        for top in range(0, len(errors), ROWS):
            sums = tile(words[top:], transposed[index])
            for row in range(ROWS):
                strip = gated(sums[row], load(inputs, top + row, column))
                store(input_errors, top + row, column, strip)


@kernel
def _multiply(left: Any, right: Any, panel: Any, result: Any) -> None:
    for column in range(0, right.shape[1], COLUMNS):
        _pack(right, column, panel)
        for top in range(0, len(left), ROWS):
            sums = tile(left[top:], panel)
            for row in range(ROWS):
                store(result, top + row, column, sums[row])


def tiled_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of padded float32 matrices, of which only the left may be a transposed view."""
    result = np.empty((len(left), right.shape[1]), FLOAT32)
    _multiply(left, right, aligned_zeros((len(right), COLUMNS), FLOAT32), result)
    return result


def _panels(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """Room for the words of a matrix."""
    if dtype == BFLOAT16:
        return aligned_zeros((columns // COLUMNS, rows // 2, COLUMNS), np.dtype(np.uint32))
    return aligned_zeros((columns // COLUMNS, rows, COLUMNS), FLOAT32)


def room_for_panels(inputs: list[np.ndarray]) -> np.ndarray:
    """For `find_gradient`: the panels of any of these layers' inputs, and one of errors."""
    widest = max(matrix.shape[1] for matrix in inputs)
    return _panels(len(inputs[0]), widest + COLUMNS, inputs[0].dtype)


class TiledLayer(Layer):
    def __init__(
        self, fan_in: int, units: int, is_first: bool, is_hidden: bool, dtype: np.dtype
    ) -> None:
        super().__init__(fan_in, units, is_first, is_hidden, dtype)
        rows, columns = self.parameters[:-1].shape
        self.panels = _panels(rows, columns, dtype)
        self.transposed = _panels(columns, 0 if is_first else rows, dtype)

    def refresh(self) -> None:
        _pack_weights(self.parameters, self.panels, self.transposed)

    def forward(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        _forward(inputs, self.panels, self.parameters, self.is_hidden, outputs)

    def find_gradient(
        self, inputs: np.ndarray, errors: np.ndarray, adding: bool, room: np.ndarray
    ) -> None:
        _find_gradient(inputs, errors, adding, room, self.gradient)

    def pass_back(self, errors: np.ndarray, inputs: np.ndarray, input_errors: np.ndarray) -> None:
        _pass_back(errors, self.transposed, inputs, input_errors)
