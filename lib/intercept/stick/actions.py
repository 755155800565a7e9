"""The check on actions that come from outside."""

from typing import Any

import numpy as np

from intercept.inputs import InputError
from intercept.stick.task import CHOICES, JOINTS


def checked_actions(actions: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Actions of this shape as the (n, 7) int8 that a simulator takes."""
    try:
        actions = np.asarray(actions)
    except ValueError:
        raise InputError(f"actions must have shape {shape}; these are ragged") from None
    if actions.shape != shape:
        raise InputError(f"actions must have shape {shape}, not {actions.shape}")
    if actions.dtype.kind in "iu":
        valid = actions.min() >= 0 and actions.max() < CHOICES
    else:
        valid = actions.dtype.kind == "f" and bool(np.isin(actions, range(CHOICES)).all())
    if not valid:
        values = actions.ravel().tolist()
        wrong = next((value for value in values if value not in range(CHOICES)), values[0])
        raise InputError(f"every action must be 0, 1 or 2, not {wrong!r}")
    return actions.astype(np.int8, order="C").reshape(-1, JOINTS)
