"""What every notebook needs: its parameters checked before any work, and computed prose."""

import ast
from collections.abc import Mapping
from typing import Any

from IPython.display import display

from intercept.inputs import InputError, unknown
from intercept.parameters import Parameters
from intercept.progress import in_jupyterlab

_INJECTED = "# Parameters\n"  # how papermill heads the cell that it adds


def read_parameters(namespace: Mapping[str, Any]) -> Parameters:
    """The notebook's parameters, validated. Pass `globals()`."""
    if not in_jupyterlab():  # where a person runs cells in any order
        _check_injected(namespace["In"][1:])
    return Parameters(**{n: namespace[n] for n in Parameters.model_fields if n in namespace})


def _check_injected(cells: list[str]) -> None:
    """papermill only warns of a parameter that it cannot place, and tells the kernel nothing else.

    So this reads the cells that have run. Its own comes after the one tagged `parameters`.
    """
    for index, cell in enumerate(cells):
        if cell.startswith(_INJECTED) and _assigned(cell):
            if not index:
                raise InputError("this notebook has lost its `parameters` tag, so it takes none")
            declared = _assigned(cells[index - 1])
            for name in _assigned(cell):
                if name not in declared:
                    raise unknown("parameter", name, declared)


def _assigned(cell: str) -> list[str]:
    statements = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
    return [ast.unparse(target) for node in statements for target in node.targets]


class _Prose(str):
    """nbval compares a cell's plain text, so that must be the words themselves."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return str(self)


def say(markdown: str) -> None:
    """Prose with computed numbers in it."""
    display(_Prose(markdown))
