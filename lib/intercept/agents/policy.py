"""A trained actor. It runs in float32 and without torch, whichever engine trained it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from intercept.agents.inference import Inference
from intercept.features import Feature
from intercept.inputs import InputError
from intercept.jit import inline, kernel
from intercept.stick.features import observation_name
from intercept.stick.task import CHOICES, JOINTS, Task

if TYPE_CHECKING:
    import torch

MAX_WEIGHT = float(np.finfo(np.float16).max)


@inline
def pick(slow: float, hold: float, fast: float, noise: float) -> int:
    """The choice on which uniform `noise` falls, given the three choices' odds."""
    point = noise * (slow + hold + fast)
    return int(point >= slow) + int(point >= slow + hold)


@kernel
def sample(logits: Any, noise: Any) -> np.ndarray:
    """(n, 7) actions from (n, 7, 3) logits and (n, 7) uniform numbers."""
    actions = np.empty(noise.shape, np.int8)
    for slot in range(len(noise)):
        for joint in range(JOINTS):
            slow, hold, fast = logits[slot, joint]
            top = max(slow, hold, fast)
            actions[slot, joint] = pick(
                np.exp(slow - top), np.exp(hold - top), np.exp(fast - top), noise[slot, joint]
            )
    return actions


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]  # (outputs, inputs) weights and biases
    centre: np.ndarray  # the network sees (observation - centre) * gain
    gain: np.ndarray
    features: tuple[Feature, ...]  # what it was trained to observe, and on which task
    frames: int
    task: Task

    @property
    def observes(self) -> str:
        return f"{observation_name(self.features)}-{self.frames}f"

    def __repr__(self) -> str:
        return f"<Policy that observes {self.observes}>"

    @staticmethod
    def pack(
        layers: Iterable[tuple[np.ndarray, np.ndarray]], centre: np.ndarray, gain: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The stored form. Weights take 16 bits, and every evaluation is of those."""
        tensors = {"centre": centre.astype(np.float32), "gain": gain.astype(np.float32)}
        for depth, (weights, bias) in enumerate(layers):
            if not (np.abs(np.append(weights, bias)) <= MAX_WEIGHT).all():
                raise InputError("training diverged: lower the recipe's learning rates")
            tensors[f"weights.{depth}"] = weights.astype(np.float16, order="C")
            tensors[f"bias.{depth}"] = bias.astype(np.float16)
        return tensors

    @classmethod
    def unpack(
        cls, tensors: dict[str, np.ndarray], features: Sequence[Feature], frames: int, task: Task
    ) -> Policy:
        wide = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        depths = range(sum(name.startswith("bias.") for name in wide))
        layers = tuple((wide[f"weights.{depth}"], wide[f"bias.{depth}"]) for depth in depths)
        return cls(layers, wide["centre"], wide["gain"], tuple(features), frames, task)

    def unchecked_logits(self, observations: np.ndarray) -> np.ndarray:
        """(n, d) raw float32 observations to (n, 7, 3)."""
        logits = _inference(self)((observations - self.centre) * self.gain)
        return logits.reshape(-1, JOINTS, CHOICES)

    def logits(self, observations: Any) -> np.ndarray:
        """Raw (n, d) observations to (n, 7, 3) logits, or one observation to (7, 3)."""
        observations, size = np.asarray(observations), len(self.centre)
        if observations.ndim > 2 or observations.shape[-1:] != (size,):
            raise InputError(
                f"this policy observes {self.observes}: it takes shape (n, {size}) or ({size},), "
                f"not {observations.shape}"
            )
        if observations.dtype.kind not in "biuf":
            raise InputError(f"the observations must be numbers, not {observations.dtype}")
        if not (np.abs(observations) <= np.finfo(np.float32).max).all():
            raise InputError("the observations hold NaN or infinity")
        logits = self.unchecked_logits(
            observations.astype(np.float32, copy=False).reshape(-1, size)
        )
        return logits if observations.ndim == 2 else logits[0]

    def act(
        self, observations: Any, rng: np.random.Generator | None = None, greedy: bool = False
    ) -> np.ndarray:
        """Raw (n, d) observations to (n, 7) actions in {0, 1, 2}, or one observation to (7,).

        They are sampled, by `rng` if one is given. With `greedy` they are the likeliest.
        """
        logits = self.logits(observations)
        if greedy:
            return logits.argmax(axis=-1)
        if not isinstance(rng, np.random.Generator | np.random.RandomState | None):
            raise InputError(
                f"rng must be a generator such as np.random.default_rng(0), not {rng!r}"
            )
        rows = logits.reshape(-1, JOINTS, CHOICES)
        noise = (rng or np.random.default_rng()).random(rows.shape[:2])
        return sample(rows, noise).astype(np.int64).reshape(logits.shape[:-1])

    def to_torch(self) -> "torch.nn.Module":  # noqa: UP037 (`inspect` would evaluate it)
        """A copy as a module from raw (..., d) observations to (..., 7, 3) logits."""
        from intercept.agents.torch_policy import as_module  # torch takes seconds to import

        return as_module(self.layers, self.centre, self.gain)


@lru_cache(maxsize=16)
def _inference(policy: Policy) -> Inference:
    """Kept outside the policy, which may be pickled for another kind of CPU."""
    return Inference(policy.layers)
