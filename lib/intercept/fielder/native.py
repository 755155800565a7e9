"""Turns a cue's NumPy function into a function pointer that the compiled trial can call.

The learner is online, one state at a time, so a cue cannot be batched. numba compiles it instead.
"""

import ctypes
import hashlib
from collections.abc import Callable, Generator
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from intercept import mistakes
from intercept.features import Feature
from intercept.fielder.cues import State
from intercept.inputs import InputError
from intercept.progress import announce
from intercept.signatures import signature_on
from intercept.user_code import refresh

_FIELDS = len(State._fields)
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double))
_compiled: dict[str, Any] = {}  # it also keeps the machine code alive
_jitted_built_ins: dict[Callable, Any] = {}
_stopped: list[BaseException] = []  # no exception can cross the compiled loop, so it waits here


@intrinsic
def call_cue(typing_context, address, state):  # type: ignore[no-untyped-def]
    """In kernels: the value of the cue at `address`, which takes a pointer to the state."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = ir.DoubleType().as_pointer()
        cue = builder.inttoptr(
            arguments[0], ir.FunctionType(ir.DoubleType(), [fields]).as_pointer()
        )
        stored = cgutils.alloca_once_value(builder, arguments[1])
        return builder.call(cue, [builder.bitcast(stored, fields)])

    return types.float64(address, state), generate


@register_jitable
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    """numba's own np.clip takes only arrays."""
    return np.minimum(np.maximum(a, a_min), a_max)


_NUMPY_FOR_CUES = ModuleType("numpy_for_cues")
vars(_NUMPY_FOR_CUES).update({name: vars(np).get(name) for name in np.__all__}, clip=_clip)


def _jit(value: Any, done: dict[Callable, Any]) -> Any:
    """A function, and those that it calls, compiled afresh: numba freezes the globals it reads."""
    if value is np or value is np.clip:
        return _NUMPY_FOR_CUES if value is np else _clip
    value = value.function if isinstance(value, Feature) else getattr(value, "py_func", value)
    if not isinstance(value, FunctionType) or (value.__module__ or "").startswith("numpy"):
        return value
    done = _jitted_built_ins if value.__module__ == State.__module__ else done
    if value not in done:
        scope = dict(value.__globals__)
        cells = tuple(CellType(cell.cell_contents) for cell in value.__closure__ or ())
        copy = FunctionType(value.__code__, scope, None, value.__defaults__, cells)
        done[value] = numba.njit(copy, error_model="numpy")
        scope.update({n: _jit(scope[n], done) for n in value.__code__.co_names if n in scope})
        for cell in cells:
            cell.cell_contents = _jit(cell.cell_contents, done)
    return done[value]


def _as_number(result: Any) -> float:
    raise NotImplementedError


@overload(_as_number)
def _first_item(result):  # type: ignore[no-untyped-def]
    if isinstance(result, types.Array):  # np.where returns one even for numbers
        return lambda result: result.item()
    return lambda result: result


def _in_machine_code(cue: Feature) -> Any:
    function = _jit(cue.function, {})

    @numba.cfunc(types.float64(types.CPointer(types.float64)), error_model="numpy")
    def entry(s: Any) -> float:
        return _as_number(function(State(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8])))

    return entry


def _in_python(cue: Feature) -> Generator[float, Any]:
    """Answers each state that it is sent.

    Unlike a function, a generator is inside its `try` from the moment that it is called, so an
    interrupt that arrives while the compiled loop runs is caught too. ctypes would swallow it.
    """
    while True:
        try:
            fields = yield np.nan
            while not _stopped:
                state = State._make(np.array(fields[:_FIELDS])[:, None])
                try:
                    value = float(np.asarray(cue.function(state)).item())
                except Exception as error:
                    raise mistakes.raised(cue.name, error, state) from error
                fields = yield value
        except (Exception, KeyboardInterrupt) as error:
            _stopped.append(error)


def raise_what_stopped_a_cue() -> None:
    """Call after each kernel that evaluates cues."""
    if _stopped:
        error = _stopped[0]
        _stopped.clear()
        raise error


def _agrees(pointer: Any, cue: Feature, probe: State) -> bool:
    """numba has its own idea of a few expressions, such as `~` or `+` on truth values."""
    count = len(probe.ball_x)
    some = slice(None, None, 1 + count // 200)
    singly = [pointer((ctypes.c_double * _FIELDS)(*state)) for state in np.transpose(probe)[some]]
    return np.allclose(singly, cue.checked(probe, count)[some, 0], rtol=1e-4, atol=1e-6)


def _compile(cue: Feature, probe: State) -> tuple[Any, Any]:
    """A C function pointer, and what owns its code."""
    try:
        entry = _in_machine_code(cue)
        if _agrees(entry.ctypes, cue, probe):
            return entry.ctypes, entry
    except Exception:  # numba's refusals have no common class
        pass
    announce(f"numba cannot compile cue {cue.name!r}, so it runs in Python, much more slowly.")
    next(answers := _in_python(cue))
    return _CALLBACK(answers.send), answers


def _key(cue: Feature, probe: State) -> str:
    """It changes with a cue's code and constants, and with its values, whatever they come from."""
    code = refresh(cue.function)
    values = cue.checked(probe, len(probe.ball_x))
    if values.shape[1] != 1:
        raise InputError(
            f"cue {cue.name!r} returned {values.shape[1]} numbers a state, not 1. "
            "Make a cue of each, and list them together."
        )
    return cue.name + hashlib.sha256(code + values.tobytes()).hexdigest()


def address_of(cue: Feature, probe: State) -> int:
    """Checks and compiles the cue, once for each edit of it."""
    key = cue.name if cue.built_in else _key(cue, probe)
    if key not in _compiled:
        if not cue.built_in:
            signature_on(cue, probe)  # refuses a cue that is not a function of one state
        _compiled[key] = _compile(cue, probe)
    return int(ctypes.cast(_compiled[key][0], ctypes.c_void_p).value or 0)
