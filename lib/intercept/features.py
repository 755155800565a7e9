"""A feature is a named NumPy function of a task's state. Ours and users' are the same thing."""

import pickle
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intercept import mistakes, user_code
from intercept.inputs import InputError, choose
from intercept.signatures import is_format_1, same_signature

__all__ = ["Feature", "feature", "is_format_1", "resolve", "same_signature"]

# Unpickling a user's class in the process that defined it would cut its methods off from the
# notebook's variables, so a feature that comes home is the original again.
_sent: WeakValueDictionary[str, Feature] = WeakValueDictionary()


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

    def rows(self, state: Any, count: int) -> NDArray[np.float32]:
        """The (count, width) values on a batch of states. Any fault is explained."""
        try:
            result = self.function(state)
        except Exception as error:
            raise mistakes.raised(self.name, error, state) from error
        try:
            values = np.asarray(result).astype(np.float32, casting="same_kind")
        except TypeError, ValueError, RuntimeError:
            values = np.empty(0, np.float32)
        if values.shape[:1] != (count,) or values.size == 0:
            raise mistakes.returned(self.name, self.function, result, state)
        return values.reshape(count, -1)

    def checked(self, state: Any, count: int) -> NDArray[np.float32]:
        """As `rows`, and finite."""
        with np.errstate(all="ignore"):  # the error below says more than NumPy's warning
            values = self.rows(state, count)
        if not np.isfinite(values).all():
            raise mistakes.not_finite(self.name, self.function, state)
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            function = user_code.by_value(self.function)
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            raise InputError(f"feature {self.name!r} cannot go to a worker: {error}") from None
        return _unpickle, (self.name, function, self.built_in, self._key)

    @cached_property
    def _key(self) -> str:
        _sent[key := uuid.uuid4().hex] = self
        return key


def _unpickle(name: str, function: bytes, built_in: bool, key: str) -> Feature:
    if original := _sent.get(key):
        return original
    copy = Feature(name, pickle.loads(function), built_in)
    vars(copy)["_key"] = key
    return copy


def feature(function: Any = None, name: str | None = None) -> Any:
    """Decorator: makes a feature of a NumPy function of the state, named after the function."""
    if function is None or isinstance(function, str):  # @feature() or @feature("name")
        return partial(feature, name=function or name)
    if not callable(function):
        kind = type(function).__name__
        raise InputError(f"a feature is made from a function of the state, not from a {kind}")
    own_name = function.name if isinstance(function, Feature) else getattr(function, "__name__", "")
    if name is None and own_name in ("", "<lambda>"):
        raise InputError('this function has no name: write intercept.feature(function, "a_name")')
    function = function.function if isinstance(function, Feature) else function
    return Feature(own_name if name is None else name, function)


def _built_in_name(kind: str, text: str, names: Sequence[str]) -> str:
    try:
        return choose(kind, text, names)
    except InputError as error:
        raise InputError(f"{error}. A feature of your own goes without quotes.") from None


def resolve(
    selection: Any, built_in: Mapping[str, Feature], groups: Mapping[str, Sequence[str]], kind: str
) -> tuple[Feature, ...]:
    """The features that a name, "a+b", "module:function", a function or a list stands for."""
    items: list[Any] = []
    for item in selection if isinstance(selection, list | tuple) else [selection]:
        if callable(item):
            items.append(item if isinstance(item, Feature) else feature(item))
        elif not isinstance(item, str):
            raise InputError(
                f"each {kind} is a name or a feature, not a {type(item).__name__}: "
                'write a set as ["a_name", my_feature], without calling the feature'
            )
        else:
            for part in item.split("+"):
                if ":" in part:
                    items.append(feature(user_code.load(part)))
                else:
                    name = _built_in_name(kind, part, [*groups, *built_in])
                    items += [built_in[member] for member in groups.get(name, [name])]
    names = [item.name.lower() for item in items]
    for item, name in zip(items, names, strict=True):
        if not item.built_in and name in map(str.lower, [*groups, *built_in]):
            raise InputError(f"{kind} {item.name!r} has a built-in name: rename it")
        if names.count(name) > 1:
            raise InputError(f"{kind} {item.name!r} is listed twice")
    return tuple(items)
