"""Turns a simulator's state into observations of one or two frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from intercept.features import Feature
from intercept.inputs import InputError
from intercept.jit import kernel
from intercept.stick.features import ALWAYS_OBSERVED
from intercept.stick.simulator import Simulator, State

MAX_FRAME_WIDTH = 1024


@kernel
def _fill(observations: Any, column: int, values: Any) -> None:
    for slot in range(values.shape[0]):
        for index in range(values.shape[1]):
            observations[slot, np.uint64(column + index)] = values[slot, index]


@kernel
def _fill_previous_frame(observations: Any, earlier: Any, episodes: Any) -> None:
    width = observations.shape[1] // 2
    for slot in range(len(observations)):
        source = earlier[slot, width:] if episodes[slot].steps else observations[slot, width:]
        for index in range(width):
            observations[slot, index] = source[index]


class Observer:
    """A frame is the features, the projectile and the hit flag. Two are previous, then current."""

    def __init__(self, simulator: Simulator, features: Sequence[Feature], frames: int) -> None:
        self.simulator, self.frames = simulator, frames
        self.features = (*features, *ALWAYS_OBSERVED)
        count = len(simulator.episodes)
        self.widths = [f.checked(simulator.state, count).shape[1] for f in self.features]
        if sum(self.widths) > MAX_FRAME_WIDTH:
            widest = self.features[int(np.argmax(self.widths))].name
            raise InputError(f"feature {widest!r} takes a frame past {MAX_FRAME_WIDTH} numbers")
        self.size = frames * sum(self.widths)
        self.latest = np.zeros((count, self.size), np.float32)
        self._spare = np.empty_like(self.latest)
        self.observe()

    def _values(self, feature: Feature, width: int, state: State) -> np.ndarray:
        if feature.built_in:
            return np.asarray(feature(state)).reshape(-1, width)
        values = feature.checked(state, len(self.latest))
        if values.shape[1] != width:
            raise InputError(f"feature {feature.name!r} changed its width between steps")
        return values

    def observe(self) -> np.ndarray:
        """Call once after each step. The array is reused two calls later: copy it to keep it."""
        observations, earlier = self._spare, self.latest
        column = self.size - self.size // self.frames
        for feature, width in zip(self.features, self.widths, strict=True):
            _fill(observations, column, self._values(feature, width, self.simulator.state))
            column += width
        if self.frames == 2:
            _fill_previous_frame(observations, earlier, self.simulator.episodes)
        self.latest, self._spare = observations, earlier
        return observations
