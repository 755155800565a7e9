"""Turns a simulator's state into observations of one or more frames."""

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
def _fill_earlier_frames(observations: Any, earlier: Any, width: int, episodes: Any) -> None:
    kept = observations.shape[1] - width
    for slot in range(len(observations)):
        if episodes[slot].steps:
            source = earlier[slot, width:]
            for index in range(kept):
                observations[slot, index] = source[index]
        else:
            for index in range(kept):
                observations[slot, index] = observations[slot, kept + index % width]


@kernel
def _fill_every_frame(observations: Any, slots: Any, column: int, width: int, values: Any) -> None:
    for slot in slots:
        for start in range(column, observations.shape[1], width):
            for index in range(values.shape[1]):
                observations[slot, start + index] = values[slot, index]


class Observer:
    """A frame is the features, the projectile and the hit flag. The oldest comes first."""

    def __init__(self, simulator: Simulator, features: Sequence[Feature], frames: int) -> None:
        self.simulator, self.frames = simulator, frames
        self.features = (*features, *ALWAYS_OBSERVED)
        count = len(simulator.episodes)
        self.widths = [f.checked(simulator.state, count).shape[1] for f in self.features]
        if sum(self.widths) > MAX_FRAME_WIDTH:
            widest = self.features[int(np.argmax(self.widths))].name
            raise InputError(f"feature {widest!r} takes a frame past {MAX_FRAME_WIDTH} numbers")
        self.frame_width = sum(self.widths)
        self.size = frames * self.frame_width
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
        column = self.size - self.frame_width
        for feature, width in zip(self.features, self.widths, strict=True):
            _fill(observations, column, self._values(feature, width, self.simulator.state))
            column += width
        if self.frames > 1:
            _fill_earlier_frames(observations, earlier, self.frame_width, self.simulator.episodes)
        self.latest, self._spare = observations, earlier
        return observations

    def restart(self, slots: np.ndarray) -> np.ndarray:
        """Starts the next episode in `slots`. The others' rows of `latest` stay as they are."""
        self.simulator.restart(slots)
        column = 0
        for feature, width in zip(self.features, self.widths, strict=True):
            values = self._values(feature, width, self.simulator.state)
            _fill_every_frame(self.latest, slots, column, self.frame_width, values)
            column += width
        return self.latest
