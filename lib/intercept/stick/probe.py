"""The fixed states on which a feature of the stick task is identified.

Stored signatures depend on every bit of them. So they draw on no simulator, mesh or constant that
might change, and use only the four operations of arithmetic, which round alike on every CPU.
"""

from functools import cache
from itertools import count
from typing import Any

import numpy as np

from intercept.signatures import read_only, uniform

_STATES, _STARTS, _ORDINARY = 4096, 128, 3072  # the rest are of other tasks, or noisy
_LIMITS = np.array([2.96705972839, 2.09439510239] * 3 + [3.05432619099])
# For each joint: its origin in its parent's frame, its axes among its parent's (1 is x, -1 is -x),
# and its link's centre of mass.
_ARM = (
    ((0, 0, 0.1575), (1, 2, 3), (0, -0.03, 0.12)),
    ((0, 0, 0.2025), (-1, 3, 2), (0.0003, 0.059, 0.042)),
    ((0, 0.2045, 0), (-1, 3, 2), (0, 0.03, 0.13)),
    ((0, 0, 0.2155), (1, 3, -2), (0, 0.067, 0.034)),
    ((0, 0.1845, 0), (-1, 3, 2), (0.0001, 0.021, 0.076)),
    ((0, 0, 0.2155), (1, 3, -2), (0, 0.0006, 0.0004)),
    ((0, 0.081, 0), (-1, 3, 2), (0, 0, 0.02)),
)


def _sine_cosine(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By Taylor's series, for angles within ±π."""
    sine, cosine, square = np.ones_like(angles), np.ones_like(angles), angles * angles
    for order in range(30, 0, -2):
        sine = 1 - sine * square / (order * (order + 1))
        cosine = 1 - cosine * square / (order * (order - 1))
    return sine * angles, cosine


def _links(angles: np.ndarray, stick_lengths: np.ndarray) -> np.ndarray:
    x, y, z = np.eye(3)
    place, links = np.zeros(3), []
    for angle, (origin, order, centre) in zip(angles.T, _ARM, strict=True):
        place = place + origin[0] * x + origin[1] * y + origin[2] * z
        x, y, z = (np.sign(axis) * (x, y, z)[abs(axis) - 1] for axis in order)
        sine, cosine = _sine_cosine(angle[:, None])
        x, y = x * cosine + y * sine, y * cosine - x * sine
        links.append(place + centre[0] * x + centre[1] * y + centre[2] * z)
    links += [place + 0.07 * z + share * stick_lengths * x for share in (0, 0.5, 1)]
    return np.stack(links, axis=1)


@cache
def probe_states() -> Any:
    from intercept.stick.simulator import State  # it brings numba, which reading a study spares

    streams, row = count(100), np.arange(_STATES)[:, None]
    start, wide = row < _STARTS, row >= _ORDINARY

    def between(low: float, high: float, columns: int = 1) -> np.ndarray:
        return low + (high - low) * uniform(next(streams), _STATES, columns)

    def sizes(largest: float) -> np.ndarray:
        """Spread over several orders of magnitude."""
        root = between(0.1, 1)
        return largest * root * root * root

    angles = np.clip(between(-1.05, 1.05, 7), -1, 1) * _LIMITS  # some rest on a limit
    at_rest = np.array([0, -np.pi / 2, 0, 0, 0, 0, 0])
    moved = np.where(start, 0, np.minimum(between(0.01, 2), 1)) * (between(0, 1, 7) > 0.03)
    angles[:, 1:] = (at_rest + moved * (angles - at_rest))[:, 1:]
    speeds = np.clip(between(-11, 11, 7), -10, 10)
    speeds = np.where(row % 3 == 0, speeds * between(0, 1), np.rint(speeds))  # mostly commanded
    speeds = np.where(start, 0, speeds * np.where(wide, sizes(5), 1))
    links = _links(angles, np.where(wide, between(0.05, 2), 0.8))

    sine, cosine = _sine_cosine(between(-np.pi, np.pi))
    distance, height = np.where(start, 2, between(0, 2)), np.where(start, 1, between(0, 1.4))
    duck = np.hstack([distance * cosine, distance * sine, height])
    on_stick = links[:, 7] + np.clip(between(-0.2, 1.2), 0, 1) * (links[:, 9] - links[:, 7])
    by_stick, by_arm = ~start & (row % 4 == 1), ~start & (row % 8 == 2)
    on_arm = links[row[:, 0], row[:, 0] % 7]
    target, miss = np.where(by_stick, on_stick, on_arm), between(-1, 1, 3) * sizes(0.6)
    duck = np.where(by_stick | by_arm, target + miss, duck)
    duck = duck + wide * between(-1, 1, 3) * sizes(12)
    hit = (by_stick & (abs(miss) < 0.15).all(axis=1, keepdims=True) & (between(0, 1) < 0.5))[:, 0]
    return read_only(State(angles, speeds, *(a.astype(np.float32) for a in (links, duck, hit))))
