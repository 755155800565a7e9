"""One look for every figure: the Okabe-Ito palette, and a footer that says what made it."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from intercept.report.stats import half_width

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY, YELLOW)
PUBLISHED_MARK: dict[str, Any] = {
    "marker": "D",
    "linestyle": "none",
    "markerfacecolor": "white",
    "markeredgecolor": "black",
    "markersize": 5,
    "zorder": 5,
}


class Plot(Figure):
    """A figure that a notebook shows as a small PNG, with no pyplot state behind it."""

    def _repr_png_(self) -> bytes:
        raw, small = io.BytesIO(), io.BytesIO()
        self.savefig(raw, format="png", dpi=90)
        Image.open(raw).convert("RGB").quantize(128).save(small, format="png", optimize=True)
        return small.getvalue()


def new_figure(
    source: str, rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4), **grid: Any
) -> tuple[Plot, Any]:
    """A figure and its axes. `source` names the profile, simulator, budget and seeds."""
    figure = Plot(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **grid)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    footer = textwrap.fill(source, int(17 * size[0]))
    figure.supxlabel(footer, fontsize=7, color=GREY, parse_math=False)
    return figure, axes


def plot_runs(axes: Axes, x: ArrayLike, runs: ArrayLike, colour: str, label: str | None) -> None:
    """Percentages, (seeds, len(x)): each run thin, the mean thick, its 95% interval shaded."""
    runs = np.asarray(runs, dtype=float)
    centre, half = runs.mean(axis=0), half_width(runs)
    axes.plot(x, runs.T, color=colour, linewidth=0.5, alpha=min(0.4, 3 / len(runs)))
    low, high = np.clip([centre - half, centre + half], 0, 100)
    axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(x, centre, color=colour, linewidth=1.8, label=label)
