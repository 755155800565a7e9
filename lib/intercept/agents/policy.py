"""A trained actor. It runs in float32 on NumPy alone, whichever engine trained it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from intercept.inputs import InputError
from intercept.jit import inline, kernel
from intercept.stick.task import CHOICES, JOINTS

MAX_WEIGHT = float(np.finfo(np.float16).max)


@inline
def pick(slow: float, hold: float, fast: float, noise: float) -> int:
    """The choice on which uniform `noise` falls, given the three choices' odds."""
    point = noise * (slow + hold + fast)
    return int(point >= slow) + int(point >= slow + hold)


@kernel
def _sample(logits: Any, noise: Any) -> np.ndarray:
    actions = np.empty(noise.shape, np.int8)
    for slot in range(len(noise)):
        for joint in range(JOINTS):
            slow, hold, fast = logits[slot, joint]
            top = max(slow, hold, fast)
            actions[slot, joint] = pick(
                np.exp(slow - top), np.exp(hold - top), np.exp(fast - top), noise[slot, joint]
            )
    return actions


@dataclass(frozen=True)
class Policy:
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]  # (outputs, inputs) weights and biases
    centre: np.ndarray  # the network sees (observation - centre) * gain
    gain: np.ndarray
    observes: str = "this policy's observation type"

    @staticmethod
    def pack(
        layers: Iterable[tuple[np.ndarray, np.ndarray]], centre: np.ndarray, gain: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The stored form. Weights take 16 bits, and every evaluation is of those."""
        tensors = {"centre": centre.astype(np.float32), "gain": gain.astype(np.float32)}
        for depth, (weights, bias) in enumerate(layers):
            if not (np.abs(np.append(weights, bias)) <= MAX_WEIGHT).all():
                raise InputError("training diverged: lower the recipe's learning rates")
            tensors[f"weights.{depth}"] = weights.astype(np.float16)
            tensors[f"bias.{depth}"] = bias.astype(np.float16)
        return tensors

    @classmethod
    def unpack(cls, tensors: dict[str, np.ndarray], observes: str) -> "Policy":
        wide = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        depths = range(sum(name.startswith("bias.") for name in wide))
        layers = tuple((wide[f"weights.{depth}"], wide[f"bias.{depth}"]) for depth in depths)
        return cls(layers, wide["centre"], wide["gain"], observes)

    def logits(self, observations: np.ndarray) -> np.ndarray:
        """(n, d) raw observations to (n, 7, 3)."""
        hidden = (observations - self.centre) * self.gain
        for depth, (weights, bias) in enumerate(self.layers):
            hidden = (np.maximum(hidden, 0, out=hidden) if depth else hidden) @ weights.T
            hidden += bias
        return hidden.reshape(-1, JOINTS, CHOICES)

    def choose(self, observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """As `act`, unchecked, with (n, 7) uniform numbers in place of a generator."""
        return _sample(self.logits(observations), noise)

    def act(self, observations: Any, rng: np.random.Generator) -> np.ndarray:
        """Raw (n, d) observations to sampled (n, 7) actions in {0, 1, 2}."""
        observations = np.asarray(observations, np.float32)
        if observations.ndim != 2 or observations.shape[1] != len(self.centre):
            raise InputError(
                f"this policy observes {self.observes}: it takes shape (n, {len(self.centre)}), "
                f"not {observations.shape}"
            )
        if not np.isfinite(observations).all():
            raise InputError("the observations hold NaN or infinity")
        return self.choose(observations, rng.random((len(observations), JOINTS))).astype(np.int64)
