"""What fielders learned: the paper's Figures 4, 6 and 7, and the tables behind our verdicts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from intercept.fielder import baselines
from intercept.fielder.cues import SETS
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import fly
from intercept.fielder.trial import CATCHING_RADIUS, POSITIONS
from intercept.report import stats
from intercept.report.fielder_physics import CUE_LABELS
from intercept.report.film import captioned, side_by_side
from intercept.report.output import Table
from intercept.report.stats import interval
from intercept.report.style import BLUE, GREEN, GREY, ORANGE, VERMILION, Plot, new_figure, plot_runs
from intercept.runs.fielder import paper
from intercept.runs.fielder.runs import BLOCK
from intercept.runs.fielder.tuning import JUDGED, LEARNS
from intercept.runs.frames import Frames
from intercept.runs.results import describe_seeds

SET_COLOURS = dict(zip(SETS, (BLUE, ORANGE, GREEN), strict=True))


def source(results: Frames, seeds: str = "seeds", readings: bool = True) -> str:
    about = results.about
    text = "SMOKE RUN, NOT A RESULT. " * about["smoke"] + (
        f"Adaptive heuristic critic in the compiled fielder simulator, {about['trials']:,} trials "
        f"a run, {describe_seeds(range(about[seeds]))}."
    )
    named = (f" Reading {label}: {reading}." for label, reading in about["readings"].items())
    return text + "".join(named) * readings


def of(results: Frames, table: str, column: str, **where: object) -> np.ndarray:
    """A column's values for each seed."""
    rows = results[table]
    return np.array(rows[(rows[list(where)] == pd.Series(where)).all(axis=1)][column].tolist())


def figure4(results: Frames) -> Plot:
    labels = results.about["readings"]
    note = " Thick: the mean, with its 95% interval. Thin: each run."
    figure, axes = new_figure(source(results) + note, 1, len(labels), (10, 4.4), sharey=True)
    for label, panel in zip(labels, axes, strict=True):
        for cues, colour in SET_COLOURS.items():
            curves = of(results, "runs", "curve", reading=label, cues=cues) * 100 / BLOCK
            name = " and ".join(CUE_LABELS[cue][0] for cue in SETS[cues])
            trials = BLOCK * np.arange(1, 1 + curves.shape[1])
            plot_runs(panel, trials, curves, colour, f"{cues}: {name}")
        panel.set(xlabel="Trials", title=f"Reading {label}", ylim=(-1, 101))
    axes[0].set_ylabel(f"Caught in each {BLOCK} trials (%)")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def figure6(results: Frames) -> Plot:
    flight, labels = fly(paper.SHOWN_ANGLE), list(results.about["readings"])
    panels = [(JUDGED, "before"), *((label, "after") for label in labels)]
    note = f" Shown: set A, seed 0, 20 launches at {paper.SHOWN_ANGLE:g}°. Grey: catching radius."
    figure, axes = new_figure(source(results) + note, 1, 3, (10, 4.2), sharey=True)
    for (label, stage), panel in zip(panels, axes, strict=True):
        paths = results["paths"].query("reading == @label and stage == @stage")
        panel.axhspan(
            *(flight.landing + np.array([-1, 1]) * CATCHING_RADIUS), color=GREY, alpha=0.2
        )
        for path in paths.itertuples():
            panel.plot(path.times, path.positions, color=BLUE if path.caught else VERMILION, lw=0.9)
        title = "Before training" if stage == "before" else f"After, reading {label}"
        panel.set_xlabel("Time (s)")
        panel.set_title(f"{title}\n{paths.caught.sum()} of {len(paths)} caught (blue)", fontsize=10)
    axes[0].set_ylabel("Fielder's distance from the batter (m)")
    return figure


def figure7(results: Frames) -> Plot:
    labels = results.about["readings"]
    note = " Set A, trained on {:g}-{:g}°. Thick: the mean, with its 95% interval. Thin: each run."
    note = note.format(*paper.NARROW_ANGLES)
    figure, axes = new_figure(source(results) + note, 1, len(labels), (10, 4), sharey=True)
    ticks = [f"{low}-{high}" for low, high in paper.TEST_ANGLES]
    for label, panel in zip(labels, axes, strict=True):
        rates = [
            of(results, "generalisation", "caught", reading=label, low=a)
            for a, _ in paper.TEST_ANGLES
        ]
        plot_runs(panel, range(len(ticks)), np.transpose(rates), SET_COLOURS["A"], None)
        panel.set_xticks(range(len(ticks)), ticks)
        panel.set(xlabel="Launch angles in the test (°)", title=f"Reading {label}", ylim=(-1, 101))
    axes[0].set_ylabel("Caught (%)")
    return figure


def sets_table(results: Frames) -> Table:
    rows = [
        {
            "reading": label,
            "set": cues,
            "median": round(runs.final.median(), 1),
            "mean [95% interval]": interval(stats.mean(runs.final)),
            f"runs at {LEARNS:g}% or more": f"{(runs.final >= LEARNS).sum()} of {len(runs)}",
        }
        for (label, cues), runs in results["runs"].groupby(["reading", "cues"])
    ]
    title = "Per cent caught in the last tenth of training"
    return Table("fielder_sets", title, pd.DataFrame(rows), source(results))


def behaviours_table(results: Frames) -> Table:
    columns = {
        "caught": "caught (%)",
        "still_running": "still running at the catch (%)",
        "wrong_way": "wrong way first (%)",
        "gap_change": "ends further off by (m)",
    }
    learned = results["runs"].groupby(["reading", "cues"], as_index=False)[list(columns)].mean()
    learned["fielder"] = "set " + learned.cues + ", " + learned.reading
    rows = pd.concat([results["baselines"], learned])[["fielder", *columns]].round(1)
    title = (
        "Hand-coded and learned fielders on held-out launches, without exploration. Running is "
        f"above {paper.RUNNING:g} m/s. Wrong way: from {paper.JUST_IN_FRONT[0]:g}-"
        f"{paper.JUST_IN_FRONT[1]:g} m in front of the landing point, comes in by "
        f"{paper.WRONG_WAY:g} m or more, and still catches"
    )
    return Table("fielder_behaviours", title, rows.rename(columns=columns), source(results))


def readings_table(results: Frames) -> Table:
    def summary(finals: list[float]) -> str:
        return f"{np.mean(finals):.0f} ({(np.array(finals) >= LEARNS).sum()})"

    rows = results["readings"].assign(**{c: results["readings"][c].map(summary) for c in SETS})
    keys = ["departures", "sigma", "trace", "derivatives", "motion", "A", "B"]
    clips = rows.pivot(index=keys, columns="clip", values="C").add_prefix("C, clip ")
    title = (
        "Every reading, each set with its own tuned settings: the mean per cent caught in the "
        f"last tenth of training, and in brackets how many runs reached {LEARNS:g}%"
    )
    rows = clips.rename_axis(columns=None).reset_index()
    return Table("fielder_readings", title, rows, source(results, "reading_seeds", readings=False))


def reliance_table(results: Frames) -> Table:
    lost = results["reliance"].groupby(["reading", "cue", "phase"], sort=False).lost
    rows = lost.agg(lambda seeds: interval(stats.mean(seeds))).unstack(sort=False)
    title = (
        "Points of catch rate that a set A fielder loses when one input shows only its average, "
        f"before or after {paper.LATE_STEP / 10:g} s (mean and 95% interval)"
    )
    return Table(
        "fielder_reliance", title, rows.rename_axis(columns=None).reset_index(), source(results)
    )


def before_and_after(fielders: Sequence[baselines.Fielder]) -> list[np.ndarray]:
    """Two set A fielders side by side, under the same ball."""
    env, films = FielderEnv(render_mode="rgb_array"), []
    start = {"angle": paper.SHOWN_ANGLE, "position": POSITIONS[1]}
    for title, fielder in zip(("Before training", "After training"), fielders, strict=True):
        frames = []
        for _, info in baselines.play(env, fielder, options=start):
            ending = {True: ": caught", False: ": missed", None: ""}[info.get("is_success")]
            frames.append(captioned(env.render(), title + ending))
        films.append(frames)
    return side_by_side(films)
