"""A policy's forward pass, against its definition in float64."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from intercept.agents import network
from intercept.agents.inference import BLOCK, Inference


def whole_layers(sizes, rng):
    """Small whole numbers multiply exactly, so no tolerance hides a slip."""
    return [
        tuple(rng.integers(-1, 2, shape).astype(np.float32) for shape in ((units, fan_in), units))
        for fan_in, units in pairwise(sizes)
    ]


def by_definition(layers, values):
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights.T + biases, 0)
    return values @ layers[-1][0].T + layers[-1][1]


@pytest.mark.parametrize("instructions", [network.INSTRUCTIONS, None], ids=["this CPU", "NumPy"])
@given(
    st.lists(st.integers(1, 70), min_size=2, max_size=5),
    st.lists(st.integers(0, 3 * BLOCK), min_size=1, max_size=3),
)
@example([68, 2048, 21], [BLOCK + 1, 0, 1])
def test_any_network_on_any_rows_in_turn(instructions, sizes, batches):
    rng = np.random.default_rng(sizes)
    layers = whole_layers(sizes, rng)
    with patch.object(network, "INSTRUCTIONS", instructions):
        forward = Inference(layers)
    inputs = [rng.integers(-2, 3, (rows, sizes[0])).astype(float) for rows in batches]
    outputs = [forward(each) for each in inputs]  # a later call must leave earlier outputs alone
    np.testing.assert_equal(outputs, [by_definition(layers, each) for each in inputs])


def test_threads_may_share_it():
    rng = np.random.default_rng(0)
    layers = whole_layers([8, 64, 64, 21], rng)
    inputs = rng.integers(-2, 3, (8, 200 * BLOCK, 8)).astype(float)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(Inference(layers), inputs))
    np.testing.assert_array_equal(outputs, by_definition(layers, inputs))


def test_an_edit_that_it_would_miss_is_refused():
    layers = whole_layers([3, 4, 2], np.random.default_rng(0))
    Inference(layers)
    with pytest.raises(ValueError, match="read-only"):
        layers[0][0][:] = 0
