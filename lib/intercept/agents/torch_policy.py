"""A stored policy as a torch module, for gradients, fine-tuning and export."""

from collections.abc import Iterable

import numpy as np
import torch

from intercept.stick.task import CHOICES, JOINTS


class Standardise(torch.nn.Module):
    centre: torch.Tensor
    gain: torch.Tensor

    def __init__(self, centre: np.ndarray, gain: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(centre))
        self.register_buffer("gain", torch.tensor(gain))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations - self.centre) * self.gain


def as_module(
    layers: Iterable[tuple[np.ndarray, np.ndarray]], centre: np.ndarray, gain: np.ndarray
) -> torch.nn.Sequential:
    parts: list[torch.nn.Module] = [Standardise(centre, gain)]
    for weights, bias in layers:
        # On "meta" it draws no initial weights, so the user's random numbers stay as they were.
        linear = torch.nn.Linear(weights.shape[1], len(bias), device="meta")
        linear.weight = torch.nn.Parameter(torch.tensor(weights))
        linear.bias = torch.nn.Parameter(torch.tensor(bias))
        parts += [linear, torch.nn.ReLU()]
    return torch.nn.Sequential(*parts[:-1], torch.nn.Unflatten(-1, (JOINTS, CHOICES)))
