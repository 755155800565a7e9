"""What a one-call experiment returns."""

from dataclasses import dataclass
from typing import Any

from IPython.display import display

from intercept.report.output import Table
from intercept.report.style import Plot


@dataclass(frozen=True, repr=False)
class Comparison:
    """A notebook shows the figure and the table. `scores` has each set's value for each seed."""

    figure: Plot
    table: Table
    scores: dict[str, Any]
    folders: dict[str, list[Any]]  # each set's stored runs, if the task stores any

    def __repr__(self) -> str:
        return repr(self.table)

    def _ipython_display_(self) -> None:
        display(self.figure, self.table)
