"""What every notebook needs: its parameters checked before any work, and computed prose."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from IPython.display import display

from intercept.inputs import Model, unknown

Parameters = TypeVar("Parameters", bound=Model)


def _assigned(cells: Iterable[str]) -> list[str]:
    return re.findall(r"^(\w+) = ", "\n".join(cells), re.MULTILINE)


def read_parameters(model: type[Parameters], namespace: Mapping[str, Any]) -> Parameters:
    """The notebook's variables named by `model`'s fields, validated. Pass `globals()`."""
    # papermill only warns of an unknown parameter, and injects it in a cell with this heading.
    injected = [cell for cell in namespace["In"] if cell.startswith("# Parameters\n")]
    declared = _assigned(cell for cell in namespace["In"] if cell not in injected)
    accepted = [name for name in model.model_fields if name in declared]
    for name in _assigned(injected):
        if name not in accepted:
            raise unknown("parameter", name, accepted)
    return model(**{name: namespace[name] for name in model.model_fields if name in namespace})


class _Prose(str):
    """nbval compares a cell's plain text, so that must be the words themselves."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return str(self)


def say(markdown: str) -> None:
    """Prose with computed numbers in it."""
    display(_Prose(markdown))
