"""A feature is a named NumPy function of a task's state. Ours and users' are the same thing."""

import pickle
import re
from collections.abc import Callable, Iterable, Mapping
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
    return Feature(name or str(getattr(function, "__name__", "")), function)


def resolve(items: Iterable[str | Feature], built_in: Mapping[str, Feature], kind: str = "feature") -> tuple[Feature, ...]:
    """Features from a mix of built-in names and users' own features."""
    features = []
    for item in items:
        if not isinstance(item, Feature):
            if callable(item):
                raise InputError(f"{item!r} is not a feature: put @intercept.feature above it")
            item = built_in[choose(kind, item, built_in)]
        elif not item.built_in and item.name.lower() in map(str.lower, built_in):
            raise InputError(f"feature {item.name!r} has a built-in feature's name: rename it")
        if item.name in (earlier.name for earlier in features):
            raise InputError(f"feature {item.name!r} is listed twice")
        features.append(item)
    return tuple(features)
