"""What every notebook needs: its parameters checked before any work, and computed prose."""

import ast
from collections.abc import Mapping
from typing import Any, TypeVar

from IPython.display import display

from intercept.inputs import Model, unknown

Parameters = TypeVar("Parameters", bound=Model)


def read_parameters(model: type[Parameters], namespace: Mapping[str, Any]) -> Parameters:
    """The notebook's variables named by `model`'s fields, validated. Pass `globals()`."""
    accepted = [name for name in model.model_fields if name in namespace]
    # papermill only warns of an unknown parameter, and injects it in a cell with this heading.
    for cell in namespace.get("In", ()):
        if cell.startswith("# Parameters\n"):
            injected = [
                target.id
                for statement in ast.parse(cell).body
                if isinstance(statement, ast.Assign)
                for target in statement.targets
                if isinstance(target, ast.Name)
            ]
            for name in injected:
                if name not in model.model_fields:
                    raise unknown("parameter", name, accepted)
    return model(**{name: namespace[name] for name in accepted})


class _Prose(str):
    """nbval compares a cell's plain text, so that must be the words themselves."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return str(self)


def say(markdown: str) -> None:
    """Prose with computed numbers in it."""
    display(_Prose(markdown))
