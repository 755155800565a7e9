"""Learning curves for cues of your own on the fielder task, from one call."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from intercept.classroom.comparison import Comparison
from intercept.fielder.cues import ALWAYS_OBSERVED, Cues, inputs_for
from intercept.fielder.senses import new_trial
from intercept.inputs import Count, InputError, Real
from intercept.report import stats
from intercept.report.output import Table
from intercept.report.stats import interval
from intercept.report.style import PALETTE, new_figure, plot_runs
from intercept.runs.fielder.runs import BLOCK, TRIALS, TrainedFielder, train_fielder
from intercept.runs.fielder.tuning import Tuning
from intercept.runs.results import describe_seeds
from intercept.runs.study import Seeds
from intercept.runs.workers import Workers

# Tight enough that a cue with a pole, such as d2_tan, keeps its detail: see extras/fielder_cues.
PERCENTILE = 20.0


class _Options(Workers):
    seeds: Seeds
    trials: Annotated[Count, Field(le=1_000_000, multiple_of=BLOCK)]
    trace: bool
    percentile: Annotated[Real, Field(ge=0, lt=50)]


def class_fielder(
    cues: Cues,
    seed: int = 0,
    trials: int = TRIALS,
    trace: bool = True,
    percentile: float = PERCENTILE,
) -> TrainedFielder:
    """A fielder trained with the settings that suit sets A, B and C best on average."""
    tuning = Tuning.shipped()
    reading = tuning.judged_reading(trace)
    settings, senses = (
        tuning.common_settings(reading),
        reading.senses.replace(percentile=percentile),
    )
    return train_fielder(cues, reading.replace(senses=senses), settings, seed, trials)


def compare_fielder(
    *cue_sets: Cues,
    seeds: Any = 3,
    trials: Any = TRIALS,
    trace: bool = True,
    percentile: float = PERCENTILE,
    **where: Any,
) -> Comparison:
    """Trains each set, and compares each with the first.

    A set is such as "B" or ["v_p", my_cue]; φ, the fielder's velocity and the flag are always
    there. `trace=False` takes the reading closest to the paper's text. Runs take a fraction of a
    second, so they stay in this process unless `workers` or `ray` is given.
    """
    options = _Options(seeds=seeds, trials=trials, trace=trace, percentile=percentile, **where)
    reading = Tuning.shipped().judged_reading(options.trace)
    sets: dict[str, Any] = {}
    for inputs in map(inputs_for, cue_sets):
        new_trial(inputs, reading.senses)  # names a faulty cue before any training
        name = "+".join(cue.name for cue in inputs[len(ALWAYS_OBSERVED) :]) or "no further cue"
        if sets.setdefault(name, inputs) != inputs:
            raise InputError(f"two different sets are named {name!r}: rename a cue")
    if not sets:
        raise InputError("give at least one set of cues")
    work: dict[tuple, Callable[[], TrainedFielder]] = {
        (name, seed): partial(
            class_fielder, inputs, seed, options.trials, options.trace, options.percentile
        )
        for name, inputs in sets.items()
        for seed in options.seeds
    }
    done = options.map("Training", work) if where else {key: job() for key, job in work.items()}

    source = (
        f"Adaptive heuristic critic in the compiled fielder simulator, {options.trials:,} trials "
        f"a run, {describe_seeds(options.seeds)}; {reading}. "
        f"Cues with no clip of the paper's are clipped {options.percentile:g}% in from each end."
    )
    figure, axes = new_figure(source)
    rows: list[tuple] = []
    scores, areas = {}, []
    for name, colour in zip(sets, cycle(PALETTE)):
        fielders = [done[name, seed] for seed in options.seeds]
        curves = np.array([fielder.curve for fielder in fielders]) * 100 / BLOCK
        plot_runs(axes, BLOCK * np.arange(1, 1 + curves.shape[1]), curves, colour, name)
        scores[name] = np.array([fielder.final_rate for fielder in fielders])
        areas.append(curves.mean(axis=1))
        gain = interval(stats.difference(areas[-1], areas[0])) if rows else ""
        rows.append((name, *(interval(stats.mean(s)) for s in (scores[name], areas[-1])), gain))
    axes.set(xlabel="Trials", ylabel=f"Caught in each {BLOCK} trials (%)", ylim=(-1, 101))
    axes.legend(frameon=False)
    columns = ["cues", "caught at the end (%)", "during training (%)", "that, less the baseline's"]
    title = "Cue sets against the first: means over seeds with 95% intervals"
    table = Table("fielder_comparison", title, pd.DataFrame(rows, columns=columns), source)
    return Comparison(figure, table, scores, {})
