"""One look for every figure: the Okabe-Ito palette, and the same colour for the same thing."""

import io
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike
from PIL import Image

from intercept.analysis import stats

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, YELLOW)
COLOURS = {"joints": ORANGE, "links": BLUE, "both": GREEN, "A": BLUE, "B": ORANGE, "C": GREEN}
OUTCOME_COLOURS = {
    "success": SKY,
    "projectile_hit_robot": VERMILION,
    "stick_hit_robot": YELLOW,
    "projectile_hit_ground": PURPLE,
}
PUBLISHED_MARK: dict[str, Any] = {
    "marker": "D",
    "linestyle": "none",
    "markerfacecolor": "white",
    "markeredgecolor": "black",
    "markersize": 5,
    "zorder": 5,
}
STYLE: list[Any] = [
    "default",  # whatever the user's matplotlibrc says
    {
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # publishers refuse Type 3
    },
]
MOST_RUNS_DRAWN = 15  # more thin lines than this hide the mean


class Plot(Figure):
    """A figure that a notebook shows as a small PNG, with no pyplot state behind it."""

    def savefig(self, *args: Any, **options: Any) -> None:
        for text in self.findobj(Text):
            text.set_usetex(False)
        with matplotlib.style.context(STYLE):
            super().savefig(*args, **options)

    def png(self, dpi: int, colours: int) -> bytes:
        """With a palette, at a third of the size of full colour."""
        raw, small = io.BytesIO(), io.BytesIO()
        self.savefig(raw, format="png", dpi=dpi)
        palette = Image.open(raw).convert("RGB").quantize(colours)
        palette.save(small, format="png", optimize=True, dpi=(dpi, dpi))
        return small.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png(dpi=110, colours=128)


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4), **grid: Any
) -> tuple[Plot, Any]:
    """A figure and its axes. Up to 9 inches wide, its text is legible on a page."""
    with matplotlib.style.context(STYLE):
        figure = Plot(figsize=size, layout="constrained")
        return figure, figure.subplots(rows, columns, **grid)


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name: its own if it has one, or else one that none of the others has."""
    names = list(dict.fromkeys(names))
    taken = {COLOURS.get(name) for name in names}
    unlike_the_rest = PURPLE, SKY, GREY, VERMILION, GREEN, YELLOW, BLUE, ORANGE
    spare = cycle([colour for colour in unlike_the_rest if colour not in taken])
    return {name: COLOURS.get(name) or next(spare) for name in names}


def plain(label: object) -> str:
    """A user's text as a label, which matplotlib would otherwise read as a formula."""
    return str(label).replace("$", r"\$")


def plot_runs(axes: Axes, x: ArrayLike, runs: ArrayLike, colour: str, label: str | None) -> None:
    """Per cents, (seeds, len(x)): the mean thick, its 95% interval shaded, and a few runs thin."""
    runs = np.asarray(runs, dtype=float)
    centre, low, high = np.transpose([stats.percent(column) for column in runs.T])
    if len(runs) <= MOST_RUNS_DRAWN:
        axes.plot(x, runs.T, color=colour, linewidth=0.5, alpha=min(0.4, 3 / len(runs)))
    if len(runs) > 1:
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(x, centre, color=colour, linewidth=1.8, label=label and plain(label))
