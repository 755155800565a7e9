"""Tables and figures of the study of every cue, and of noise and delay."""

import numpy as np
import pandas as pd

from intercept.fielder.cues import OPTIONAL
from intercept.report import fielder_learning, stats
from intercept.report.fielder_learning import SET_COLOURS, of
from intercept.report.output import Table
from intercept.report.stats import interval
from intercept.report.style import PURPLE, Plot, new_figure, plot_runs
from intercept.runs.fielder.cue_study import DELAYS, NOISES, PERCENTILES, STRESSED
from intercept.runs.frames import Frames


def cue_ranking(results: Frames) -> Table:
    rows = results["ranking"].groupby(["cues", "percentile"]).caught
    means, ours = rows.mean().unstack(), PERCENTILES[0]
    table = pd.DataFrame({"rank": means[ours].rank(ascending=False, method="min").astype(int)})
    table["caught (%)"] = rows.agg(lambda runs: interval(stats.mean(runs))).unstack()[ours]
    for percentile in PERCENTILES[1:]:
        table[f"clipped at {percentile:g}%"] = means[percentile].round(1)
    title = (
        "Every cue and pair, beside φ, velocity and the flag. Each is clipped "
        f"{ours:g}% in from both ends of its values; the last columns change only that rule"
    )
    table = table.sort_values("rank", kind="stable").reset_index()
    return Table("fielder_cues", title, table, fielder_learning.source(results))


def cue_figure(results: Frames) -> Plot:
    note = " The diagonal is each cue alone."
    figure, axes = new_figure(fielder_learning.source(results) + note, 1, 3, (11, 4.7), sharey=True)
    means = results["ranking"].groupby(["percentile", "cues"]).caught.mean()
    for percentile, panel in zip(sorted(PERCENTILES), axes, strict=True):
        names = [["+".join(c for c in OPTIONAL if c in (a, b)) for a in OPTIONAL] for b in OPTIONAL]
        grid = np.array([means[percentile][row] for row in names])
        image = panel.imshow(grid, cmap="cividis", vmin=0, vmax=100)
        for (y, x), value in np.ndenumerate(grid):
            colour = "black" if value > 50 else "white"
            panel.text(x, y, f"{value:.0f}", ha="center", va="center", fontsize=7, color=colour)
        panel.set_xticks(range(len(OPTIONAL)), OPTIONAL, rotation=90, fontsize=8)
        panel.set_yticks(range(len(OPTIONAL)), OPTIONAL, fontsize=8)
        panel.set_title(f"Clipped {percentile:g}% in from each end", fontsize=10)
    figure.colorbar(image, ax=axes, label="Caught (%)", shrink=0.7)
    return figure


def _stress_source(results: Frames) -> str:
    return fielder_learning.source(results, "stress_seeds") + " Trained without noise or delay."


def stress_table(results: Frames) -> Table:
    rows = results["stress"].groupby(["kind", "amount", "cues"], sort=False).caught
    table = rows.agg(lambda runs: interval(stats.mean(runs))).unstack(sort=False)
    title = "Per cent caught under noise (a share of each cue's range) and delay (steps of 0.1 s)"
    table = table.rename_axis(columns=None).reset_index()
    return Table("fielder_stress", title, table, _stress_source(results))


def stress_figure(results: Frames) -> Plot:
    figure, axes = new_figure(_stress_source(results), 1, 2, (10, 4), sharey=True)
    kinds = (
        ("noise", NOISES, 100, "Cue noise (% of range)"),
        ("delay", DELAYS, 0.1, "Reaction delay (s)"),
    )
    for (kind, amounts, unit, label), panel in zip(kinds, axes, strict=True):
        for cues in STRESSED:
            runs = [
                of(results, "stress", "caught", cues=cues, kind=kind, amount=a) for a in amounts
            ]
            colour = SET_COLOURS.get(cues, PURPLE)
            plot_runs(panel, unit * np.array(amounts), np.transpose(runs), colour, cues)
        panel.set(xlabel=label, ylim=(0, 101))
    axes[0].set_ylabel("Caught (%)")
    axes[0].legend(frameon=False)
    return figure
