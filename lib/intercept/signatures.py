"""A feature's identity is what it computes on a fixed set of states.

The last bits of a float differ between CPUs and libraries, so a hash of the values would differ
too. A signature instead holds weighted sums of them, each with the margin that rounding can
explain. Every column has sums of its own, so a large one hides no change in a small one.

Stored runs hold signatures: a change to the states or to the sums needs a new `_VERSION`.
"""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from intercept import mistakes
from intercept.inputs import InputError
from intercept.user_code import refresh

if TYPE_CHECKING:
    from intercept.features import Feature

_VERSION = "values-1"
_SUMS = 128  # in all, but at least one for each column
_SUM = np.dtype([("value", "<f4"), ("log2_margin", "i1")])
_ROUNDING = 2.0**-21  # four units in float32's last place
_SAFETY = 8  # margins are this many times the effect of such rounding
_UNDEFINED = 100.0  # stands for NaN and infinity; arcsinh takes every float32 below 90
_FIRST_STATES = 64  # these are ordinary ones, on which every feature must work
_TRIED_ALONE = 16


def uniform(stream: int, *shape: int) -> np.ndarray:
    """Numbers in [0, 1) by SplitMix64, which, unlike NumPy's generators, no release can change."""
    counts = np.arange(1, 1 + np.prod(shape), dtype=np.uint64) + np.uint64(stream << 32)
    bits = counts * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)).reshape(shape) * 2.0**-53


def read_only(states: Any) -> Any:
    for field in states:
        field.flags.writeable = False
    return states


def _rows(states: Any, rows: Any) -> Any:
    return read_only(states._make(field[rows] for field in states))


def _nudged(states: Any, direction: int) -> Any:
    """The states as rounding might leave them. A value that recurs, such as a limit, is exact."""
    fields = []
    for stream, field in enumerate(states):
        _, places, counts = np.unique(field.ravel(), return_inverse=True, return_counts=True)
        signs = np.where(uniform(stream, field.size) < 0.5, direction, -direction)
        factors = 1 + _ROUNDING * signs * (counts[places] == 1)
        fields.append((field * factors.reshape(field.shape)).astype(field.dtype))
    return read_only(states._make(fields))


def _values(feature: Feature, states: Any) -> np.ndarray:
    """(states, width), compressed so that values near a pole do not swamp the others.

    The states go beyond any one task's, so a feature may be undefined in some of them.
    """
    count = len(states[0])
    with np.errstate(all="ignore"):
        try:
            values = feature.rows(states, count)
        except InputError:
            if count <= _FIRST_STATES:
                raise
            width = feature.rows(_rows(states, slice(_FIRST_STATES)), _FIRST_STATES).shape[1]
            values = np.array([_alone(feature, states, row, width) for row in range(count)])
        return np.where(np.isfinite(values), np.arcsinh(values, dtype=float), _UNDEFINED)


def _alone(feature: Feature, states: Any, row: int, width: int) -> np.ndarray:
    try:
        return np.asarray(feature(_rows(states, [row])), np.float32).reshape(width)
    except Exception:
        return np.full(width, np.nan, np.float32)


def _rounding(feature: Feature, states: Any, values: np.ndarray) -> np.ndarray:
    """How far rounding can move each value. A step lies to one side only, and does not count."""
    up, down = (abs(_values(feature, _nudged(states, way)) - values) for way in (1, -1))
    usual = np.quantile(np.maximum(up, down), 0.9, axis=0)
    return np.maximum(np.minimum(up, down), usual) + _ROUNDING * np.tanh(abs(values))


def _refuse_memory(feature: Feature, states: Any, values: np.ndarray) -> None:
    _values(feature, _nudged(_rows(states, np.roll(np.arange(len(values)), 1)), 1))
    again = _values(feature, states)
    if again.shape != values.shape or (abs(again - values) > 1e-5 * abs(values).max(0)).any():
        raise InputError(
            f"feature {feature.name!r} gave different values for the same states: it is random, or "
            "it remembers earlier calls.\nA feature must depend on the state alone. For noise, "
            "choose a condition; for the past, more frames; for a torch module, call its .eval()."
        )


def _refuse_mixing(feature: Feature, states: Any, values: np.ndarray, slack: np.ndarray) -> None:
    count = len(values)
    limits = 4 * _SAFETY * slack
    defined = np.flatnonzero((values != _UNDEFINED).all(axis=1))
    shuffled = np.argsort(uniform(0, count))[: count // 3]
    batches: list[Any] = [np.append(np.arange(_FIRST_STATES), shuffled)]
    batches += [[row] for row in defined[:: 1 + len(defined) // _TRIED_ALONE]]
    for rows in batches:
        apart = _values(feature, _rows(states, rows))
        if apart.shape[1] != values.shape[1] or (abs(apart - values[rows]) > limits[rows]).any():
            raise mistakes.mixes_states(feature.name, feature.function, states)


def signature_on(feature: Feature, states: Any) -> str:
    """Refuses a feature that is not a function of one state alone."""
    refresh(feature.function)
    values = _values(feature, states)
    if (values == _UNDEFINED).all(axis=0).any():
        feature.checked(states, len(values))  # says where the NaN comes from
    _refuse_memory(feature, states, values)
    slack = _rounding(feature, states, values)
    _refuse_mixing(feature, states, values, slack)

    count, width = values.shape
    draws = uniform(1, count, 1) - 0.5
    weights = draws + np.copysign(0.5, draws)  # of either sign, and none near zero
    starts = np.arange(0, count, -(-count // max(1, _SUMS // width)))
    margins = _SAFETY * np.sqrt(np.add.reduceat((weights * slack) ** 2, starts))
    sums = np.empty(margins.shape, _SUM)
    sums["value"] = np.add.reduceat(weights * values, starts)
    sums["log2_margin"] = np.log2(margins + 2.0**-126).round()
    return f"{_VERSION}:{width}:{base64.b64encode(sums.tobytes()).decode()}"


def is_format_1(signature: str) -> bool:
    """Runs in format 1 hold a hash of the feature's code, which says nothing of its values."""
    return bool(re.fullmatch(r"[0-9a-f]{16}", signature))


def same_signature(first: str, second: str) -> bool:
    """Whether two features' values differ by no more than rounding."""
    (kind, _, ours), (other_kind, _, theirs) = first.rpartition(":"), second.rpartition(":")
    if kind != other_kind or not kind.startswith(f"{_VERSION}:") or len(ours) != len(theirs):
        return first == second
    a, b = (np.frombuffer(base64.b64decode(text), _SUM) for text in (ours, theirs))
    margins = 2.0 ** np.maximum(a["log2_margin"], b["log2_margin"]).astype(float)
    return bool((abs(a["value"] - b["value"]) <= margins + 2 * np.spacing(abs(a["value"]))).all())


def verify_on(
    features: Sequence[Feature], signatures: Mapping[str, str], states: Any, in_worker: bool
) -> None:
    """Refuses a feature whose values are not those of the signature under its name."""
    for feature in features:
        stored = signatures.get(feature.name)
        if stored is None or is_format_1(stored):
            continue
        if same_signature(stored, signature_on(feature, states)):
            continue
        if not in_worker:
            raise InputError(f"feature {feature.name!r} has changed since this run was trained")
        raise InputError(
            f"feature {feature.name!r} gives other values in a worker than here. A file that it "
            "reads or imports differs there, or was edited after it was loaded here: "
            "restart Python or the kernel, and run it again."
        )
