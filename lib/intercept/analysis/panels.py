"""Figures whose panels, rows and colours follow from a table, however many there are."""

import math
import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from intercept.analysis.cells import observation_title
from intercept.analysis.style import Plot, colours, new_figure, plain

PAGE_WIDTH = 9.0  # inches


def new_panels(
    titles: list[str], columns: int = 3, height: float = 2.3, **grid: object
) -> tuple[Plot, list[Axes]]:
    """A titled panel for each title, in rows of up to `columns`, and no empty one."""
    columns = min(columns, len(titles))
    rows, width = math.ceil(len(titles) / columns), min(PAGE_WIDTH, 2 + 3.5 * columns)
    figure, axes = new_figure(rows, columns, (width, 0.8 + height * rows), squeeze=False, **grid)
    for panel, title in zip(axes.flat, titles, strict=False):
        lines = [textwrap.fill(line, int(10 * width / columns)) for line in title.splitlines()]
        panel.set_title(plain("\n".join(lines)), fontsize=10)
    for panel in axes.flat[len(titles) :]:
        panel.remove()
    return figure, list(axes.flat[: len(titles)])


def add_legend(figure: Plot, columns: int = 4) -> None:
    """One legend above all the panels, with each label once."""
    found = [zip(*panel.get_legend_handles_labels(), strict=True) for panel in figure.axes]
    handles = {label: handle for panel in found for handle, label in panel}
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=columns, fontsize=9)


def plot_intervals(
    axes: Axes,
    estimates: pd.DataFrame,
    row: str,
    hue: str,
    seeds: pd.DataFrame | None = None,
    palette: Mapping[str, str] | None = None,
) -> None:
    """A dot at each `value` and a line from `low` to `high`; with `seeds`, a small dot a run.

    An interval without an end runs to the panel's edge. Panels may share their rows.
    """
    palette = palette or colours(estimates[hue])
    shifts = dict(zip(palette, np.linspace(-0.5, 0.5, len(palette) + 2)[1:-1], strict=True))
    if hue == row:
        shifts = dict.fromkeys(palette, 0.0)
    names, lines = [plain(name) for name in estimates[row]], []
    axes.yaxis.update_units(names)
    places = np.atleast_1d(axes.yaxis.convert_units(names))
    for place, (_, each) in zip(places, estimates.iterrows(), strict=True):
        height, colour = place + shifts[each[hue]], palette[each[hue]]
        label = plain(observation_title(each[hue]))
        axes.plot(each["value"], height, "o", color=colour, markersize=5, label=label)
        axes.plot([each.low, each.high], [height] * 2, alpha=0)  # so that finite ends are in view
        lines.append((height, each.low, each.high, colour))
        if seeds is not None:
            runs = seeds.loc[(seeds[row] == each[row]) & (seeds[hue] == each[hue]), "value"]
            axes.plot(runs, [height] * len(runs), "|", color=colour, alpha=0.6, markersize=5)
    left, right = axes.get_xlim()
    for height, low, high, colour in lines:
        axes.plot([max(low, left), min(high, right)], [height] * 2, color=colour, linewidth=1.2)
    axes.set(xlim=(left, right), ylim=(len(axes.get_yticks()) - 0.5, -0.5))
    axes.tick_params(labelsize=9)
    axes.grid(axis="x", alpha=0.3)
