"""Turns a cue's NumPy function into a function pointer that the compiled trial can call.

The learner is online, one state at a time, so a cue cannot be batched. numba compiles it instead.
"""

import ctypes
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from intercept.features import Feature
from intercept.fielder.cues import State
from intercept.inputs import InputError
from intercept.progress import announce

_FIELDS = len(State._fields)
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * _FIELDS)
_compiled: dict[str, Any] = {}  # by fingerprint; it also keeps the machine code alive
_jitted_built_ins: dict[Callable, Any] = {}


@intrinsic
def call_cue(typing_context, address, state):  # type: ignore[no-untyped-def]
    """In kernels: the value of the cue at `address`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * _FIELDS).as_pointer()
        fields = [builder.extract_value(arguments[1], index) for index in range(_FIELDS)]
        return builder.call(builder.inttoptr(arguments[0], pointer), fields)

    return types.float64(address, state), generate


@overload(np.clip)
def _clip_a_number(a, a_min, a_max):  # type: ignore[no-untyped-def]  # numba's takes only arrays
    if all(isinstance(argument, types.Number) for argument in (a, a_min, a_max)):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


def _jit(value: Any, done: dict[Callable, Any]) -> Any:
    """A function with the plain functions that it calls compiled too. Other values pass through."""
    value = value.function if isinstance(value, Feature) else value
    if not isinstance(value, FunctionType) or value.__module__.startswith("numpy"):
        return value
    done = _jitted_built_ins if value.__module__ == State.__module__ else done
    if value not in done:
        scope = dict(value.__globals__)
        copy = FunctionType(value.__code__, scope, None, value.__defaults__, value.__closure__)
        done[value] = numba.njit(copy, error_model="numpy")
        scope.update({n: _jit(scope[n], done) for n in value.__code__.co_names if n in scope})
    return done[value]


def _as_number(result: Any) -> float:
    raise NotImplementedError


@overload(_as_number)
def _first_item(result):  # type: ignore[no-untyped-def]
    if isinstance(result, types.Array):  # np.where returns one even for numbers
        return lambda result: result.item()
    return lambda result: result


def _compile(cue: Feature) -> tuple[Any, Any]:
    """A C function pointer, and what owns its code."""
    try:
        function = _jit(cue.function, {})
        entry = numba.cfunc(types.float64(*[types.float64] * _FIELDS), error_model="numpy")(
            lambda a, b, c, d, e, f, g, h, i: _as_number(function(State(a, b, c, d, e, f, g, h, i)))
        )
    except Exception:  # numba's refusals have no common class
        announce(f"numba cannot compile cue {cue.name!r}, so it runs in Python, much more slowly.")
        return _CALLBACK(lambda *fields: _in_python(cue, fields)), None
    return entry.ctypes, entry


def _in_python(cue: Feature, fields: tuple[float, ...]) -> float:
    try:
        return float(np.ravel(cue(State._make(np.array(fields)[:, None])))[0])
    except Exception:  # none can cross the compiled loop, which reports the NaN by name
        return np.nan


def address_of(cue: Feature, probe: State) -> int:
    """Compiles the cue once, and checks it against NumPy on a batch of states."""
    key = cue.name if cue.built_in else cue.fingerprint()
    if key not in _compiled:
        expected = cue.checked(probe, len(probe.ball_x))
        if expected.shape[1] != 1:
            raise InputError(
                f"cue {cue.name!r} returned {expected.shape[1]} numbers a state, not 1"
            )
        compiled = _compile(cue)
        some = slice(None, None, len(expected) // 50)
        singly = [compiled[0](*fields) for fields in np.transpose(probe)[some]]
        if not np.allclose(singly, expected[some, 0], rtol=1e-4, atol=1e-6):
            raise InputError(f"cue {cue.name!r} must depend on one state alone, not on its batch")
        _compiled[key] = compiled
    return int(ctypes.cast(_compiled[key][0], ctypes.c_void_p).value or 0)
