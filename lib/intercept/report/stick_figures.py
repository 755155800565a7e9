"""The stick paper's Figures 2-5."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from intercept.report import published
from intercept.report.stick_tables import (
    GENERALISATION,
    cell_title,
    observation_title,
    sources,
)
from intercept.report.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PUBLISHED_MARK,
    PURPLE,
    SKY,
    VERMILION,
    YELLOW,
    Plot,
    new_figure,
    plot_runs,
)
from intercept.runs.results import SUCCESS, THRESHOLD, Results
from intercept.stick.task import OUTCOMES

OUTCOME_COLOURS = dict(zip(OUTCOMES, (SKY, VERMILION, YELLOW, PURPLE), strict=True))
TYPE_COLOURS = {"joints": ORANGE, "links": BLUE, "both": GREEN}


def colours_for(observations: Sequence[str]) -> dict[str, str]:
    spare = PURPLE, SKY, GREY, VERMILION
    others = [name for name in dict.fromkeys(observations) if name not in TYPE_COLOURS]
    return TYPE_COLOURS | {name: spare[index % len(spare)] for index, name in enumerate(others)}


def _legend(figure: Plot, runs: Line2D, published_label: str) -> None:
    handles: list = [Patch(color=colour, label=name) for name, colour in OUTCOME_COLOURS.items()]
    handles += [runs, Line2D([], [], label=published_label, **PUBLISHED_MARK)]
    figure.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False, fontsize=9)


def figure2(studies: Sequence[Results]) -> Plot:
    cells = studies[0].cells
    columns = min(3, len(cells))
    rows_each = -(-len(cells) // columns)
    rows = rows_each * len(studies)
    figure, axes = new_figure(
        sources(studies), rows, columns, (10, 1 + 2.2 * rows), sharey=True, squeeze=False
    )
    for results, block in zip(studies, np.split(axes, len(studies)), strict=True):
        for cell, panel in zip(cells, block.flat, strict=False):
            steps = results.learning("steps", *cell)[0] / 1e6
            rates = results.learning("rates", *cell)
            panel.stackplot(steps, rates.mean(axis=0).T, colors=OUTCOME_COLOURS.values())
            panel.plot(steps, rates[:, :, 0].T, color="black", linewidth=0.4)
            panel.axhline(THRESHOLD, color="black", linestyle=":", linewidth=0.8)
            if value := published.stick(SUCCESS, *cell):
                panel.plot(steps[-1], value[0], clip_on=False, **PUBLISHED_MARK)
            panel.set(xlim=(0, steps[-1]), ylim=(0, 100), xlabel="Training steps (millions)")
            panel.set_title(f"{cell_title(*cell)} ({results.name})", fontsize=10)
        for panel in block.flat[len(cells) :]:
            panel.set_visible(False)
    for panel in axes[:, 0]:
        panel.set_ylabel("Episodes (%)")
    runs = Line2D([], [], color="black", linewidth=0.6, label="success of each run")
    _legend(figure, runs, "published final success")
    return figure


def published_success(condition: str, cell: tuple[str, int]) -> float:
    """The paper gives a ratio to the baseline, so this is that ratio of Table II's rate."""
    final, ratio = published.stick(SUCCESS, *cell), published.stick(condition, *cell)
    return np.nan if final is None else final[0] * (ratio[0] / 100 if ratio else 1)


def _stacked_bars(panel: Axes, results: Results, condition: str) -> None:
    if condition not in set(results.counts.condition):
        panel.text(0.5, 0.5, "not evaluated", ha="center", color=GREY, transform=panel.transAxes)
        return
    for place, cell in enumerate(results.cells):
        rates = np.array([results.rate(*cell, condition, outcome=name) for name in OUTCOMES])
        means = rates.mean(axis=1)
        panel.bar(place, means, bottom=means.cumsum() - means, color=OUTCOME_COLOURS.values())
        seeds = place + np.linspace(-0.3, 0.05, rates.shape[1])
        panel.plot(seeds, rates[0], ".", color="black", markersize=3, clip_on=False)
        panel.plot(place + 0.25, published_success(condition, cell), **PUBLISHED_MARK)
    labels = [f"{observation_title(name)}\n{frames}F" for name, frames in results.cells]
    panel.set_xticks(range(len(labels)), labels, fontsize=8, rotation=90 * (len(labels) > 6))


def generalisation_figure(studies: Sequence[Results], number: int) -> Plot:
    subject, conditions = GENERALISATION[number]
    titles = {"baseline": "Baseline"}
    titles |= {name: f"{subject.capitalize()} {size}" for name, size in conditions.items()}
    size = 10, 1 + 2.6 * len(studies)
    figure, axes = new_figure(sources(studies), len(studies), 3, size, sharey=True, squeeze=False)
    for results, row in zip(studies, axes, strict=True):
        for (condition, title), panel in zip(titles.items(), row, strict=True):
            _stacked_bars(panel, results, condition)
            panel.set_title(f"{title} ({results.name})", fontsize=10)
        row[0].set(ylabel="Episodes (%)", ylim=(0, 100))
    runs = Line2D([], [], color="black", marker=".", linestyle="none", label="success of each run")
    _legend(figure, runs, "published success (Table II × ratio)")
    return figure


def learning_curves(studies: Sequence[Results]) -> Plot:
    """Every observation type on one pair of axes: each run, the mean and its 95% interval."""
    counts = sorted({frames for _, frames in studies[0].cells})
    source = " ".join(results.source for results in studies) + f" Dotted: {THRESHOLD:g}%."
    size = 3 + 3.3 * len(counts), 0.8 + 2.9 * len(studies)
    figure, axes = new_figure(source, len(studies), len(counts), size, sharey=True, squeeze=False)
    for results, row in zip(studies, axes, strict=True):
        colours = colours_for([name for name, _ in results.cells])
        for name, frames in results.cells:
            steps = results.learning("steps", name, frames)[0] / 1e6
            success = results.learning("rates", name, frames)[:, :, 0]
            panel = row[counts.index(frames)]
            plot_runs(panel, steps, success, colours[name], observation_title(name))
        for frames, panel in zip(counts, row, strict=True):
            panel.axhline(THRESHOLD, color="black", linestyle=":", linewidth=0.8)
            panel.set(xlabel="Training steps (millions)", ylim=(0, 100))
            panel.set_title(f"{frames} Frame{'s' * (frames > 1)} ({results.name})", fontsize=10)
            panel.legend(loc="best", frameon=False)
        row[0].set_ylabel("Training success (%)")
    return figure
