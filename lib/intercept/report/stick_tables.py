"""The stick paper's Tables II-V with ours beside them, and the counts behind each cell."""

import shlex
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from intercept.inputs import abbreviate
from intercept.report import published, stats
from intercept.report.output import Table
from intercept.report.stats import interval
from intercept.runs.results import MATCHED_SHARE, THRESHOLD, WINDOW, Results, first_crossing
from intercept.stick.task import OUTCOMES

PAPER_TYPES = ("joints", "links", "both")
# The paper's table number, its subject, and each condition's heading.
GENERALISATION = {
    3: ("horizontal speed", {"speed-2-4": "2-4 m/s", "speed-1-5": "1-5 m/s"}),
    4: ("observation noise", {"observation-0.05": "0.05 m", "observation-0.25": "0.25 m"}),
    5: ("velocity kicks", {"velocity-0.05": "0.05 m/s", "velocity-0.25": "0.25 m/s"}),
}
NUMERALS = {2: "II", 3: "III", 4: "IV", 5: "V"}
STEPS = f"Steps to {THRESHOLD:g}%"


def observation_title(observation: str) -> str:
    return observation.title() if observation in PAPER_TYPES else observation


def cell_title(observation: str, frames: int) -> str:
    return f"{observation_title(observation)}, {frames} Frame{'s' * (frames > 1)}"


def sources(studies: Sequence[Results]) -> str:
    return " ".join([*(results.source for results in studies), published.STICK_SOURCE])


def spread(values: np.ndarray) -> str:
    """Mean ± sample standard deviation, as the paper gives them."""
    if not len(values) or np.isnan(values).any():
        return "undefined" if len(values) else "not evaluated"
    return f"{values.mean():.1f}" + (f" ± {values.std(ddof=1):.1f}" if len(values) > 1 else "")


def millions(steps: float) -> str:
    return "not reached" if np.isnan(steps) else f"{steps / 1e6:.2f}M"


def mean_steps(steps: np.ndarray) -> str:
    """A run that never got there is counted and shown, never dropped."""
    missed = int(np.isnan(steps).sum())
    if 0 < missed < len(steps):
        return f"{missed} of {len(steps)} not reached; the rest {millions(np.nanmean(steps))}"
    return millions(steps.mean())


def mean_curve_steps(results: Results, observation: str, frames: int) -> float:
    steps, rates = (results.learning(name, observation, frames) for name in ("steps", "rates"))
    return first_crossing(steps[0], rates[:, :, 0].mean(axis=0))


def _published(measure: str, cell: tuple[str, int]) -> str:
    if (value := published.stick(measure, *cell)) is None:
        return ""
    digits = 1 if measure in OUTCOMES else 2
    mean, deviation = value
    return (
        millions(mean)
        if measure == "steps_to_85"
        else f"{mean:.{digits}f} ± {deviation:.{digits}f}"
    )


def _column(results: Results) -> str:
    taken = results.name in ("measure", "observation", "published", "source")
    return results.name + " (ours)" * taken


def _beside_published(
    studies: Sequence[Results], measures: dict[str, tuple[str, Callable]]
) -> pd.DataFrame:
    """`measures` maps a row's title to its published measure and to (results, *cell) -> text."""
    return pd.DataFrame(
        {
            "measure": title,
            "observation": cell_title(*cell),
            "published": _published(measure, cell),
            **{_column(results): ours(results, *cell) for results in studies},
        }
        for title, (measure, ours) in measures.items()
        for cell in studies[0].cells
    )


def table2(studies: Sequence[Results]) -> Table:
    def rate(outcome: str) -> Callable:
        return lambda results, *cell: spread(results.rate(*cell, outcome=outcome))

    measures = {f"{outcome} (%)": (outcome, rate(outcome)) for outcome in OUTCOMES}
    measures[f"{STEPS}, mean of runs"] = (
        "steps_to_85",
        lambda results, *cell: mean_steps(results.learning("steps_to_85", *cell)),
    )
    measures[f"{STEPS}, mean curve"] = "", lambda *where: millions(mean_curve_steps(*where))
    title = (
        "Table II. Outcomes after training (mean ± standard deviation over seeds), and steps until "
        f"the success rate over {WINDOW:,} training episodes first reaches {THRESHOLD:g}%"
    )
    return Table("stick_table2", title, _beside_published(studies, measures), sources(studies))


def generalisation_table(studies: Sequence[Results], number: int) -> Table:
    def ratio(condition: str) -> Callable:
        return lambda results, name, frames: spread(results.retention(name, frames, condition))

    subject, conditions = GENERALISATION[number]
    measures = {heading: (condition, ratio(condition)) for condition, heading in conditions.items()}
    rows = _beside_published(studies, measures).rename(columns={"measure": subject})
    title = (
        f"Table {NUMERALS[number]}. Success under untrained-for {subject}, as a per cent of "
        "baseline success (mean ± standard deviation over seeds)"
    )
    return Table(f"stick_table{number}", title, rows, sources(studies))


def steps_by_seed(studies: Sequence[Results]) -> Table:
    rows = [
        {
            "profile": results.name,
            "observation": cell_title(*cell),
            "each seed": ", ".join(map(millions, results.learning("steps_to_85", *cell))),
            "mean curve": millions(mean_curve_steps(results, *cell)),
        }
        for results in studies
        for cell in results.cells
    ]
    title = f"{STEPS} success over {WINDOW:,} training episodes"
    return Table("stick_steps", title, pd.DataFrame(rows), " ".join(r.source for r in studies))


def speed_in_words(results: Results) -> str:
    steps = {cell_title(*cell): mean_curve_steps(results, *cell) for cell in results.cells}
    order = pd.Series(steps).sort_values(kind="stable")
    listed = "; ".join(f"{cell}: {millions(count)}" for cell, count in order.items())
    return f"{STEPS} on the mean curve, quickest first. {listed}. {results.source}"


def per_seed(results: Results) -> dict[str, Callable[[str, int], np.ndarray]]:
    """The measures on which cells are compared, each as (observation, frames) -> seeds."""

    def retention(condition: str) -> Callable:
        return lambda observation, frames: results.retention(observation, frames, condition)

    return {
        "final success (%)": results.rate,
        f"success at {MATCHED_SHARE:.0%} of the budget (%)": lambda observation, frames: (
            results.learning("matched", observation, frames)
        ),
        **{
            f"{condition} (% of baseline)": retention(condition)
            for _, conditions in GENERALISATION.values()
            for condition in conditions
            if condition in set(results.counts.condition)
        },
    }


def intervals(studies: Sequence[Results]) -> Table:
    rows = [
        {
            "profile": results.name,
            "measure": name,
            **{cell_title(*cell): interval(stats.mean(values(*cell))) for cell in results.cells},
        }
        for results in studies
        for name, values in per_seed(results).items()
    ]
    title = "Means over seeds with 95% Student t intervals"
    return Table("stick_intervals", title, pd.DataFrame(rows), " ".join(r.source for r in studies))


def improvement(studies: Sequence[Results]) -> Table:
    """Each observation type against the first: in the paper's grid, Joints."""
    first = studies[0].cells[0][0]
    rows = [
        (
            results.name,
            measure,
            cell_title(name, frames),
            interval(stats.difference(values(name, frames), values(first, frames))),
            stats.probability_of_improvement(values(name, frames), values(first, frames)),
        )
        for results in studies
        for measure, values in per_seed(results).items()
        for name, frames in results.cells
        if name != first
    ]
    columns = ["profile", "measure", "observation", "lead", "probability of improvement"]
    title = (
        f"The lead over {observation_title(first)} with as many frames, with its 95% Welch "
        "interval, and the chance that a run beats one of those"
    )
    source = " ".join(results.source for results in studies)
    return Table("stick_improvement", title, pd.DataFrame(rows, columns=columns), source)


def trace(studies: Sequence[Results]) -> Table:
    """Filter by profile, observation and condition to get the runs behind any cell."""
    tables = []
    for results in studies:
        counts = results.counts[results.counts.motor_torque == 0].merge(
            results.runs[["run", "steps_to_85"]], on="run"
        )
        commands = [
            f"intercept evaluate {shlex.quote(row.run)} --simulator {row.simulator} "
            f"--condition {row.condition} --steps {row.steps}"
            for row in counts.itertuples()
        ]
        columns = ["observation", "frames", "seed", "condition", *OUTCOMES, "episodes"]
        table = counts[columns].assign(
            steps_to_85=[
                ("not reached" if np.isnan(s) else f"{s:.0f}") for s in counts.steps_to_85
            ],
            run=counts.run,
            command=commands,
        )
        table.insert(0, "profile", results.name)
        tables.append(table.sort_values(["frames", "observation", "condition", "seed"]))
    source = ", ".join(f"{r.name} ({abbreviate(r.budget)} steps)" for r in studies)
    source = "SMOKE RUN, NOT A RESULT. " * studies[0].smoke + source
    return Table("stick_trace", "The counts behind Tables II-V", pd.concat(tables), source)
