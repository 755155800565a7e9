"""A feature is a named NumPy function of a task's state. Ours and users' are the same thing."""

import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intercept.inputs import InputError, choose
from intercept.user_code import UserCode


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
        try:
            return UserCode(self.function).fingerprint()
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"feature {self.name!r} cannot go to a worker: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.name, UserCode(self.function).by_value(), self.built_in)


def _unpickle(name: str, function: bytes, built_in: bool) -> Feature:
    return Feature(name, pickle.loads(function), built_in)


def feature(function: Callable[[Any], ArrayLike], name: str | None = None) -> Feature:
    """Decorator: makes a feature of a NumPy function of the state, named after the function."""
    return Feature(str(getattr(function, "__name__", "")) if name is None else name, function)


def resolve(
    selection: Any, built_in: Mapping[str, Feature], groups: Mapping[str, Sequence[str]], kind: str
) -> tuple[Feature, ...]:
    """The features that a name, "a+b", a group's name, a feature or a list of those stands for."""
    items: list[Any] = []
    for item in selection if isinstance(selection, list | tuple) else [selection]:
        if isinstance(item, Feature):
            items.append(item)
        elif callable(item):
            raise InputError(f"{item!r} is not a feature: put @intercept.feature above it")
        else:
            for part in str(item).split("+"):
                name = choose(kind, part, [*groups, *built_in])
                items += [built_in[member] for member in groups.get(name, [name])]
    names = [item.name.lower() for item in items]
    for item, name in zip(items, names, strict=True):
        if not item.built_in and name in map(str.lower, [*groups, *built_in]):
            raise InputError(f"{kind} {item.name!r} has a built-in name: rename it")
        if names.count(name) > 1:
            raise InputError(f"{kind} {item.name!r} is listed twice")
    return tuple(items)
