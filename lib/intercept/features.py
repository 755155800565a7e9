"""A feature is a named NumPy function of a task's state. Ours and users' are the same thing."""

import hashlib
import pickle
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intercept.inputs import InputError, choose


@dataclass(frozen=True)
class Feature:
    name: str
    function: Callable[[Any], ArrayLike]
    built_in: bool = False

    def __post_init__(self) -> None:
        # The name goes into folder names and captions.
        if not re.fullmatch(r"[A-Za-z]\w{0,39}", self.name, flags=re.ASCII):
            raise InputError(
                f"feature name {self.name!r}: use up to 40 letters, digits and underscores"
            )

    def __call__(self, state: Any) -> ArrayLike:
        return self.function(state)

    def checked(self, state: Any, count: int) -> NDArray[np.float32]:
        """The (count, width) values on a batch of states. Any fault names the feature."""
        try:
            values = np.asarray(self.function(state)).astype(np.float32, casting="same_kind")
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"feature {self.name!r} raised {cause}") from error
        if values.shape[:1] != (count,) or values.size == 0:
            raise InputError(
                f"feature {self.name!r} returned shape {values.shape} for {count} states; "
                f"it must return one row a state: ({count},) or ({count}, width)"
            )
        if not np.isfinite(values).all():
            raise InputError(f"feature {self.name!r} returned NaN or infinity")
        return values.reshape(count, -1)

    def fingerprint(self) -> str:
        """A hash of the function's code and of the constants and helpers that it uses now."""
        digest = hashlib.sha256()
        try:
            for part in _parts(self.function, (), set()):
                digest.update(hashlib.sha256(part).digest())
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"feature {self.name!r} cannot go to a worker: {error}") from error
        return digest.hexdigest()[:16]


def feature(function: Callable[[Any], ArrayLike], name: str | None = None) -> Feature:
    """Decorator: makes a feature of a NumPy function of the state, named after the function."""
    return Feature(name or str(getattr(function, "__name__", "")), function)


def resolve(items: Iterable[str | Feature], built_in: Mapping[str, Feature]) -> tuple[Feature, ...]:
    """Features from a mix of built-in names and users' own features."""
    features = []
    for item in items:
        if not isinstance(item, Feature):
            if callable(item):
                raise InputError(f"{item!r} is not a feature: put @intercept.feature above it")
            item = built_in[choose("feature", item, built_in)]
        elif not item.built_in and item.name.lower() in map(str.lower, built_in):
            raise InputError(f"feature {item.name!r} has a built-in feature's name: rename it")
        if item.name in (earlier.name for earlier in features):
            raise InputError(f"feature {item.name!r} is listed twice")
        features.append(item)
    return tuple(features)


_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def _in_library(module_name: str | None) -> bool:
    """Library versions are provenance, so a fingerprint takes only their names."""
    top = (module_name or "").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    if top == "__main__":
        return False
    return top in ("intercept", *sys.stdlib_module_names) or file.startswith(_LIBRARY_FOLDERS)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return (*code.co_names, *inner)


def _parts(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[bytes]:
    """All that decides what `value` does. `names` are the attributes that the code may read."""
    inner: Iterable[Any] = ()
    value = getattr(value, "py_func", value)  # a numba function stands for its source
    if isinstance(value, FunctionType | ModuleType | type):
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if _in_library(module) or id(value) in seen:
            yield value.__name__.encode()
            return
        seen = seen | {id(value)}
        if isinstance(value, FunctionType):
            names = _names(value.__code__)
            inner = [
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                [cell.cell_contents for cell in value.__closure__ or ()],
                [value.__globals__[name] for name in names if name in value.__globals__],
            ]
        elif isinstance(value, ModuleType):
            inner = [vars(value)[name] for name in names if name in vars(value)]
        else:
            members = vars(value).items()
            inner = [*value.__bases__, *(v for k, v in members if k == "__call__" or k[:2] != "__")]
    elif isinstance(value, CodeType):
        yield value.co_code
        inner = [value.co_names, value.co_consts]
    elif isinstance(value, Feature):
        inner = [value.function]
    elif isinstance(value, partial):
        inner = [value.func, value.args, value.keywords]
    elif isinstance(value, property):
        inner = [value.fget]
    elif hasattr(value, "__func__"):
        inner = [value.__func__, getattr(value, "__self__", None)]
    elif isinstance(value, list | tuple | dict | set | frozenset):
        yield str(len(value)).encode()
        inner = value.items() if isinstance(value, dict) else value
        inner = sorted(inner, key=repr) if isinstance(value, set | frozenset) else inner
    elif hasattr(value, "__dict__") and not _in_library(type(value).__module__):
        inner = [type(value), vars(value)]
    else:
        yield pickle.dumps(value, protocol=4)
    for item in inner:
        yield from _parts(item, names, seen)
