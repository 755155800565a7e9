"""The stick paper's testable claims, in our words, each as an interval over seeds."""

# ruff: noqa: E501  (the tables below keep a claim to a line)

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from intercept.inputs import abbreviate
from intercept.report import published, stats
from intercept.report.stats import Estimate
from intercept.report.verdicts import EFFECT_TOLERANCE, RATE_TOLERANCE, Accepted, Claim
from intercept.runs.results import MATCHED_SHARE, SUCCESS, THRESHOLD, Results
from intercept.stick.task import OUTCOMES

Cell = tuple[str, int]
J1, L1, B1, J2, L2, B2 = CELLS = [(o, f) for f in (1, 2) for o in ("joints", "links", "both")]
_, ROBOT, _, GROUND = OUTCOMES


class Measure(NamedTuple):
    unit: str
    evidence: str
    ours: Callable[[Results, Cell], np.ndarray]
    theirs: Callable[[Cell], float]


def _from_table(measure: str) -> Callable[[Cell], float]:
    return lambda cell: (published.stick(measure, *cell) or [np.nan])[0]


def _kept(condition: str, table: int) -> Measure:
    return Measure(
        "points of baseline success",
        f"stick_table{table}",
        lambda results, cell: results.retention(*cell, condition),
        _from_table(condition),
    )


def _robot_share(results: Results, cell: Cell) -> np.ndarray:
    failures = 100 - results.rate(*cell)
    return 100 * results.rate(*cell, outcome=ROBOT) / np.where(failures > 0, failures, np.nan)


def _more_on_ground(results: Results, cell: Cell) -> np.ndarray:
    kicked, calm = (results.rate(*cell, c, outcome=GROUND) for c in ("velocity-0.25", "baseline"))
    return kicked - calm


def _from_text(name: str) -> Callable[[Cell], float]:
    return lambda cell: published.stick_text(f"{name}_{cell[0]}_{cell[1]}f")


FINAL = Measure("points", "stick_table2", lambda r, cell: r.rate(*cell), _from_table(SUCCESS))
MATCHED = Measure(
    f"points at {MATCHED_SHARE:.0%} of the budget",
    "stick_improvement",
    lambda results, cell: results.learning("matched", *cell),
    lambda cell: np.nan,
)
STEPS = Measure(
    f"ratio of steps to {THRESHOLD:g}%",
    "stick_table2",
    lambda results, cell: results.learning("steps_to_85", *cell),
    _from_table("steps_to_85"),
)
SPEED, NOISE, KICKS = _kept("speed-1-5", 3), _kept("observation-0.25", 4), _kept("velocity-0.25", 5)
ROBOT_SHARE = Measure("points", "stick_table2", _robot_share, _from_text("robot_share_of_failures"))
ON_GROUND = Measure("points", "stick_fig5", _more_on_ground, _from_text("ground_increase"))

# (id, where, claim, measure, the cell claimed higher, the cell claimed lower)
EFFECTS = [
    ("faster-1f", "Abstract, V-A1", "With 1 frame, Joints need more steps than Links", STEPS, J1, L1),
    ("faster-2f", "Abstract, V-A2", "With 2 frames, Joints need more steps than Links", STEPS, J2, L2),
    ("ahead-1f", "Abstract, Fig. 2", "With 1 frame, Links lead Joints at matched steps", MATCHED, L1, J1),
    ("ahead-2f", "Abstract, Fig. 2", "With 2 frames, Links lead Joints at matched steps", MATCHED, L2, J2),
    ("final-1f", "Abstract, V-A1", "With 1 frame, Links end above Joints", FINAL, L1, J1),
    ("final-2f", "Abstract, V-A2", "With 2 frames, Links end above Joints", FINAL, L2, J2),
    ("robot-share", "V-A1", "Hits on the robot are a larger share of Joints' failures than of Links'", ROBOT_SHARE, J1, L1),
    ("frame-slows-joints", "V-A2", "A second frame slows Joints' learning", STEPS, J2, J1),
    ("frame-slows-links", "V-A2", "A second frame slows Links' learning", STEPS, L2, L1),
    ("frame-hurts-joints", "V-A2", "A second frame lowers Joints' final success", FINAL, J1, J2),
    ("frame-helps-links", "V-A2", "A second frame raises Links' final success", FINAL, L2, L1),
    ("both-final-1f", "V-A3", "With 1 frame, Both end above Links", FINAL, B1, L1),
    ("both-faster-2f", "V-A3", "With 2 frames, Links need more steps than Both", STEPS, L2, B2),
    ("speed-1f", "Abstract, V-B1", "At 1-5 m/s with 1 frame, Links keep more than Joints", SPEED, L1, J1),
    ("speed-2f", "Abstract, V-B1", "At 1-5 m/s with 2 frames, Links keep more than Joints", SPEED, L2, J2),
    ("speed-frame-joints", "V-B1", "At 1-5 m/s a second frame hurts Joints", SPEED, J1, J2),
    ("speed-frame-links", "V-B1", "At 1-5 m/s a second frame helps Links", SPEED, L2, L1),
    ("noise-1f", "V-B2, VI", "Under 0.25 m noise with 1 frame, Links keep more than Joints", NOISE, L1, J1),
    ("noise-2f", "V-B2, VI", "Under 0.25 m noise with 2 frames, Links keep more than Joints", NOISE, L2, J2),
    ("noise-both-1f", "V-B2", "Under 0.25 m noise with 1 frame, Both keep more than Links", NOISE, B1, L1),
    ("noise-both-2f", "V-B2", "Under 0.25 m noise with 2 frames, Both keep more than Links", NOISE, B2, L2),
    ("kicks-1f", "V-B3, VI", "Under 0.25 m/s kicks with 1 frame, Links keep more than Joints", KICKS, L1, J1),
    ("kicks-2f", "V-B3, VI", "Under 0.25 m/s kicks with 2 frames, Links keep more than Joints", KICKS, L2, J2),
    ("kicks-frame-links", "V-B3", "Under 0.25 m/s kicks a second frame helps Links", KICKS, L2, L1),
    ("kicks-frame-joints", "V-B3", "Under 0.25 m/s kicks a second frame hurts Joints", KICKS, J1, J2),
    ("kicks-ground", "V-B3", "With 2 frames, kicks add more ground hits for Joints than for Links", ON_GROUND, J2, L2),
]  # fmt: skip
EQUALS = [
    ("both-final-2f", "V-A3", "With 2 frames, Both and Links end about equal", FINAL, B2, L2),
    ("both-speed", "V-B1", "At 1-5 m/s with 2 frames, Both and Links keep about as much", SPEED, B2, L2),
    ("both-kicks", "V-B3", "Under 0.25 m/s kicks with 2 frames, Both and Links keep about as much", KICKS, B2, L2),
]  # fmt: skip
# (id, where, claim, measure, the cells whose mean it is)
LEVELS = [
    ("best-rate", "Table II", "Links with 2 frames end at the published success rate", FINAL, [L2]),
    ("small-noise", "V-B2", "Noise of 0.05 m costs little: what the six cells keep", _kept("observation-0.05", 4), CELLS),
    ("small-kicks", "V-B3", "Kicks of 0.05 m/s cost little: what the six cells keep", _kept("velocity-0.05", 5), CELLS),
]  # fmt: skip


def steps_ratio(first: np.ndarray, second: np.ndarray, budget: float) -> Estimate:
    """A run that never reached the threshold needed more than the budget, which opens one end."""
    value, low, high = stats.ratio(*(np.nan_to_num(steps, nan=budget) for steps in (first, second)))
    return Estimate(
        value, 0.0 if np.isnan(second).any() else low, np.inf if np.isnan(first).any() else high
    )


def _weighted(
    results: Results, measure: Measure, weights: dict[Cell, float]
) -> tuple[Estimate, float]:
    """Our estimate of a weighted sum of cells, and the published value or NaN."""
    ours = stats.contrast(*((w, measure.ours(results, cell)) for cell, w in weights.items()))
    theirs = [measure.theirs(cell) for cell in weights]
    return ours, float(np.dot(list(weights.values()), theirs))


def covers_the_paper(results: Results) -> bool:
    conditions = results.counts.condition.nunique()
    return set(CELLS) <= set(results.cells) and conditions >= 7


def stick_claims(results: Results) -> Iterator[Claim]:
    basis = f"{results.name} recipe, {abbreviate(results.budget)} steps, our stick, duck and acceleration"

    def claim(
        name: str,
        where: str,
        text: str,
        measure: Measure,
        ours: Estimate,
        accepted: Accepted,
        theirs: float,
    ) -> Claim:
        text = f"{text} ({measure.unit})"
        return Claim(
            f"stick-{name}", "stick", where, text, ours, accepted, measure.evidence, theirs, basis
        )

    for name, where, text, measure, higher, lower in EFFECTS:
        if measure is STEPS:
            ours = steps_ratio(
                STEPS.ours(results, higher), STEPS.ours(results, lower), results.budget
            )
            theirs, no_effect = STEPS.theirs(higher) / STEPS.theirs(lower), 1.0
        else:
            (ours, theirs), no_effect = _weighted(results, measure, {higher: 1, lower: -1}), 0.0
        yield claim(name, where, text, measure, ours, Accepted(low=no_effect), theirs)
        if not np.isnan(theirs):
            size = Accepted.within(EFFECT_TOLERANCE * (theirs - no_effect), of=theirs)
            yield claim(
                f"{name}-size",
                where,
                f"{text}, by as much as published",
                measure,
                ours,
                size,
                theirs,
            )
    ours, theirs = _weighted(results, FINAL, {L2: 1, L1: -1, J2: -1, J1: 1})
    text = "Links gain more from a second frame than Joints do"
    yield claim("frame-use", "Abstract, VI", text, FINAL, ours, Accepted(low=0), theirs)
    for name, where, text, measure, first, second in EQUALS:
        ours, theirs = _weighted(results, measure, {first: 1, second: -1})
        yield claim(name, where, text, measure, ours, Accepted.within(RATE_TOLERANCE, 0), theirs)
    for name, where, text, measure, cells in LEVELS:
        ours, theirs = _weighted(results, measure, dict.fromkeys(cells, 1 / len(cells)))
        yield claim(
            name, where, text, measure, ours, Accepted.within(RATE_TOLERANCE, theirs), theirs
        )
