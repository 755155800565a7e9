"""Tables and figures of the studies that go beyond the stick paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from intercept.report import published, stats
from intercept.report.output import Table
from intercept.report.stats import interval
from intercept.report.stick_figures import TYPE_COLOURS, published_success
from intercept.report.stick_tables import mean_steps, observation_title
from intercept.report.style import GREY, PUBLISHED_MARK, PURPLE, Plot, new_figure
from intercept.runs.results import Results
from intercept.stick.task import CONDITIONS

DOTS = " Dots: runs. Bars: the mean's 95% interval."
HARDER = "speed-1-5"
AREA = "mean success during training (%)"


def _dots(
    axes: Axes, place: float, runs: np.ndarray, colour: str, label: str | None = None
) -> None:
    value, low, high = stats.mean(runs)
    axes.plot(runs, np.full(len(runs), place), ".", color=colour, alpha=0.5, markersize=4)
    axes.plot(np.clip([low, high], 0, 100), [place, place], color=colour, linewidth=1)
    axes.plot(value, place, "o", color=colour, label=label)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x", alpha=0.3)


def _ladder_title(observation: str) -> str:
    """joints+stick+link7+link6 as joints+stick+links 6-7."""
    head, *links = observation.split("+link")
    if len(links) > 1 and all(link.isdigit() for link in links):
        return f"{head}+links {min(links)}-{max(links)}"
    return observation_title(observation)


def features_table(results: Results) -> Table:
    """Each observation type against the first."""
    baseline = results.learning("area", *results.cells[0])
    rows = [
        {
            "features": _ladder_title(cell[0]),
            **{
                f"success, {condition} (%)": interval(stats.mean(results.rate(*cell, condition)))
                for condition in results.counts.condition.unique()
            },
            AREA: interval(stats.mean(area := results.learning("area", *cell))),
            "that, less the baseline's": interval(stats.difference(area, baseline))
            if index
            else "",
            "steps to 85%": mean_steps(results.learning("steps_to_85", *cell)),
        }
        for index, cell in enumerate(results.cells)
    ]
    title = "Feature sets against the first: means over seeds with 95% intervals"
    return Table("stick_features", title, pd.DataFrame(rows), results.source)


def features_figure(results: Results) -> Plot:
    figure, axes = new_figure(results.source + DOTS, 1, 3, (11, 5), sharey=True)
    for place, cell in enumerate(results.cells):
        colour = TYPE_COLOURS.get(cell[0], GREY)
        _dots(axes[0], place, results.learning("area", *cell), colour)
        _dots(axes[1], place, results.rate(*cell), colour)
        _dots(axes[2], place, results.rate(*cell, HARDER), colour)
    labels = AREA.capitalize(), "Final success (%)", "Success at 1-5 m/s (%)"
    for panel, label in zip(axes, labels, strict=True):
        _name_rows(panel, [_ladder_title(name) for name, _ in results.cells])
        panel.set_xlabel(label)
    return figure


def _variants(results: Results) -> dict[str, dict[str, np.ndarray]]:
    """Each variant's final success by observation type, then each extra motor torque's."""
    rows = {variant: {"variant": variant} for variant in results.runs.variant}
    for torque in sorted(set(results.counts.motor_torque) - {0}, reverse=True):
        rows[f"{torque:g} N m motors, tested only"] = {"motor_torque": torque}
    return {
        label: {name: results.rate(name, frames, **where) for name, frames in results.cells}
        for label, where in rows.items()
    }


def _variants_table(results: Results, name: str, subject: str) -> Table:
    frames, rows = results.cells[0][1], []
    for label, rates in _variants(results).items():
        areas = [results.learning("area", o, frames, variant=label) for o in ("links", "joints")]
        hard = [results.rate(o, frames, HARDER, variant=label) for o in ("links", "joints")]
        rows.append(
            {
                subject: label,
                **{
                    f"{observation_title(o)} (%)": interval(stats.mean(r)) for o, r in rates.items()
                },
                "Links - Joints, final": interval(
                    stats.difference(rates["links"], rates["joints"])
                ),
                "during training": interval(stats.difference(*areas)) if len(areas[0]) else "",
                "at 1-5 m/s": interval(stats.difference(*hard)) if len(hard[0]) else "",
            }
        )
    title = f"Success by {subject}, {frames}-frame observations: means with 95% intervals"
    return Table(name, title, pd.DataFrame(rows), results.source)


def assumptions_table(results: Results) -> Table:
    return _variants_table(results, "stick_assumptions", "assumption")


def joints_table(results: Results) -> Table:
    return _variants_table(results, "stick_fewer_joints", "arm")


def _by_sign(leads: dict[str, stats.Estimate]) -> str:
    groups = {
        "clearly positive for": [name for name, lead in leads.items() if lead.low > 0],
        "clearly negative for": [name for name, lead in leads.items() if lead.high < 0],
        "within the seeds' spread for": [n for n, d in leads.items() if d.low <= 0 <= d.high],
    }
    return "; ".join(f"{sign} {', '.join(names)}" for sign, names in groups.items() if names)


def lead_in_words(results: Results) -> str:
    frames, sentences = results.cells[0][1], []
    for condition in "baseline", HARDER:
        leads = {
            name: stats.difference(
                *(results.rate(o, frames, condition, variant=name) for o in ("links", "joints"))
            )
            for name in results.runs.variant.unique()
        }
        sentences.append(f"Under {condition}, the lead of Links over Joints is {_by_sign(leads)}.")
    return "\n\n".join(sentences)


def features_in_words(results: Results) -> str:
    measures = {
        "During training": lambda cell: results.learning("area", *cell),
        f"Under {HARDER}": lambda cell: results.rate(cell[0], cell[1], HARDER),
    }
    baseline, *others = results.cells
    return "\n\n".join(
        f"{when}, the lead over {_ladder_title(baseline[0])} is "
        + _by_sign({_ladder_title(c[0]): stats.difference(of(c), of(baseline)) for c in others})
        + "."
        for when, of in measures.items()
    )


def variants_figure(results: Results) -> Plot:
    variants = _variants(results)
    figure, axes = new_figure(results.source + DOTS, size=(7.5, 1.6 + 0.42 * len(variants)))
    for place, rates in enumerate(variants.values()):
        for shift, (name, runs) in zip((-0.15, 0.15), rates.items(), strict=True):
            label = None if place else observation_title(name)
            _dots(axes, place + shift, runs, TYPE_COLOURS[name], label)
    _name_rows(axes, list(variants))
    axes.set_xlabel("Final success (%)")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def best_published(condition: str) -> float:
    cells = [(name, frames) for name in TYPE_COLOURS for frames in (1, 2)]
    return max(published_success(condition, cell) for cell in cells)


def _robust_source(robust: Results, plain: Results) -> str:
    mixed = "Robust policies were trained on all seven conditions, so this is not generalisation."
    return f"{mixed} {robust.source} {plain.source} {published.STICK_SOURCE}"


def robust_table(robust: Results, plain: Results) -> Table:
    cell = robust.cells[0]
    rows = [
        {
            "condition": condition,
            "published, best cell": round(best := best_published(condition), 1),
            f"{plain.name}, trained on baseline": interval(
                stats.mean(plain.rate(*cell, condition))
            ),
            "robust": interval(ours := stats.mean(robust.rate(*cell, condition))),
            "robust failures / published": round((100 - ours.value) / (100 - best), 2),
        }
        for condition in CONDITIONS
    ]
    title = "Success (%) of Links, 2 Frames trained under mixed conditions, with 95% intervals"
    return Table("stick_robust", title, pd.DataFrame(rows), _robust_source(robust, plain))


def robust_figure(robust: Results, plain: Results) -> Plot:
    figure, axes = new_figure(_robust_source(robust, plain) + DOTS, size=(7.5, 4.8))
    series = (
        (plain, "trained on baseline", TYPE_COLOURS["links"]),
        (robust, "trained on mixed", PURPLE),
    )
    for place, condition in enumerate(CONDITIONS):
        for shift, (results, label, colour) in zip((-0.15, 0.15), series, strict=True):
            runs = results.rate(*robust.cells[0], condition)
            _dots(axes, place + shift, runs, colour, None if place else label)
        label = "_" * bool(place) + "published, best cell"
        axes.plot(best_published(condition), place, label=label, **PUBLISHED_MARK)
    _name_rows(axes, list(CONDITIONS))
    axes.set_xlabel("Success (%)")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
