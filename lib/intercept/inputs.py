"""Values as people type them, and errors that name the cause.

YAML files, papermill's `-p` and the command line all go through the types here.
"""

import difflib
import re
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)


class InputError(ValueError):
    """Something that the user can put right, so it is shown without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of one."""
        return f"InputError: {self}".splitlines()


def unknown(kind: str, name: object, allowed: Collection[str]) -> InputError:
    close = difflib.get_close_matches(str(name).lower(), list(allowed), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Allowed: {', '.join(allowed)}")


def choose(kind: str, name: object, allowed: Collection[str]) -> str:
    """The member of `allowed` that `name` spells, in any case."""
    for candidate in allowed:
        if candidate.lower() == str(name).strip().lower():
            return candidate
    raise unknown(kind, name, allowed)


def one_of(kind: str, allowed: Collection[str]) -> BeforeValidator:
    return BeforeValidator(lambda name: choose(kind, name, allowed))


_COUNT = re.compile(r"([+-]?\d+(?:_\d+)*(?:\.\d*)?(?:e[+-]?\d{1,3})?) ?([kmb]?)")
_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def _whole_number(value: object) -> int:
    text = str(value).strip().lower()
    if re.fullmatch(r"\d{1,3}(,\d{3}){2,}", text):  # one comma alone could be a decimal mark
        text = text.replace(",", "")
    if match := _COUNT.fullmatch(text):
        number = Decimal(match[1]) * _SUFFIXES[match[2]]
        if number == number.to_integral_value():
            return int(number)
    raise ValueError(f"expected a whole number such as 5, 1_000_000, 1e6 or 30M, not {value!r}")


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {value!r}")
    return value


def _as_list(value: object) -> object:
    if isinstance(value, str):
        items = (item.strip(" '\"") for item in value.strip().strip("[]()").split(","))
        return [item for item in items if item]
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _distinct[T](values: tuple[T, ...]) -> tuple[T, ...]:
    if not values:
        raise ValueError("expected at least one value")
    if len(set(values)) < len(values):
        raise ValueError(f"a value is repeated in {list(values)}")
    return values


def _path(value: Any) -> Path:
    if isinstance(value, bool | list | dict):
        raise ValueError(f"expected a path, not {value!r}")
    return Path(str(value)).expanduser().absolute()


UserPath = Annotated[Path, BeforeValidator(_path)]
Whole = Annotated[int, BeforeValidator(_whole_number), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=1)]
Real = Annotated[float, BeforeValidator(_not_a_flag), Field(allow_inf_nan=False)]
type Items[T] = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
type Choices[T] = Annotated[Items[T], AfterValidator(_distinct)]


def _explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"] if not isinstance(part, int))
        if problem["type"] == "value_error":
            cause = str(problem["ctx"]["error"])
        elif problem["type"] == "missing":
            cause = "is required"
        else:
            cause = f"{problem['msg'].replace('Input should', 'must')}, not {problem['input']!r}"
        problems.append(f"{key}: {cause}" if key else cause)
    return "\n".join(problems)


class Model(BaseModel):
    """A frozen, validated record. Bad values and unknown keys raise `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_explain(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    raise unknown("key", key, cls.model_fields)
        return values

    def replace(self, **changes: Any) -> Self:
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**{**fields, **changes})


def abbreviate(count: float) -> str:
    """30_000_000 as "30M", the way `Count` reads it back."""
    suffix = max((s for s in _SUFFIXES if _SUFFIXES[s] <= max(count, 1)), key=_SUFFIXES.__getitem__)
    return f"{count / _SUFFIXES[suffix]:.4g}{suffix.upper().replace('K', 'k')}"
