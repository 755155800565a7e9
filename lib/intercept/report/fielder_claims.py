"""The fielder paper's testable claims, in our words."""

# ruff: noqa: E501  (the table below keeps a claim to a line)

from collections.abc import Iterator
from functools import partial

import numpy as np

from intercept.fielder import cues
from intercept.fielder.cues import seen_from
from intercept.fielder.flight import fly
from intercept.report import stats
from intercept.report.fielder_learning import of
from intercept.report.fielder_physics import ANGLE, NEAR, OFFSET, flights
from intercept.report.stats import Estimate
from intercept.report.verdicts import PHYSICS_TOLERANCE, RATE_TOLERANCE, Accepted, Claim
from intercept.runs.fielder.paper import LATE_STEP, TEST_ANGLES
from intercept.runs.fielder.tuning import LEARNS
from intercept.runs.frames import Frames

NEAR_ZERO = 1e-3  # 1/s²: far above rounding error, and 0.1% of the range that the paper clips to
MOST = 50.0  # per cent


def physics_claims() -> Iterator[Claim]:
    def claim(
        name: str, where: str, text: str, value: float, accepted: Accepted, figure: str
    ) -> Claim:
        exact = Estimate.exact(value)
        return Claim(
            f"fielder-{name}", "fielder", where, text, exact, accepted, figure, on_learning=False
        )

    for row in flights().itertuples():
        measure, unit = row.measure.split()
        late = row.difference.startswith("read off")
        yield Claim(
            f"fielder-{measure}-{row.launch.replace('°', '').replace(', ', '-')}",
            "fielder",
            row.where,
            f"A launch at {row.launch} has the published {measure} {unit}",
            Estimate.exact(row.ours),
            Accepted.within(PHYSICS_TOLERANCE * row.published, of=row.published),
            "fielder_flights",
            row.published,
            basis="we interpolate the landing between samples" if late else "",
            on_learning=False,
        )

    def optical_acceleration(vacuum: bool, offset: float) -> np.ndarray:
        flight = fly(ANGLE, vacuum)
        state = seen_from(flight, flight.landing + offset)
        return cues.d2_tan(state)[cues.in_front(state) > 0]

    zero = Accepted(high=NEAR_ZERO)
    for name, where, air, figure in (
        ("vacuum", "Fig. 2", "In a vacuum", 2),
        ("drag", "Results", "With drag", 3),
    ):
        text = f"{air}, d²(tan φ)/dt² stays zero at the landing point (largest size, 1/s²)"
        largest = np.abs(optical_acceleration(name == "vacuum", 0)).max()
        yield claim(f"zero-{name}", where, text, largest, zero, f"fielder_fig{figure}")
    signed = [
        -np.sign(offset) * optical_acceleration(True, offset)[1:] for offset in (-OFFSET, OFFSET)
    ]
    text = "In a vacuum its sign tells a long ball from a short one (least margin, 1/s²)"
    yield claim(
        "sign", "Physics", text, np.concatenate(signed).min(), Accepted(low=0), "fielder_fig2"
    )
    near = np.abs(optical_acceleration(False, NEAR))
    text = "Near the landing point it is small for most of the flight, then large (last / median)"
    yield claim(
        "late-spike", "Fig. 3", text, near[-1] / np.median(near), Accepted(low=10), "fielder_fig3"
    )
    flight = fly(ANGLE)
    spread = np.ptp(
        [cues.v_p(seen_from(flight, flight.landing + d)) for d in (-10, NEAR, 10)], axis=0
    )
    text = "v_p tells fielders' places apart only late (widest spread after 3 s / before)"
    ratio = spread[LATE_STEP:].max() / spread[:LATE_STEP].max()
    yield claim("vp-late", "Fig. 5", text, ratio, Accepted(low=2), "fielder_fig5")


def learning_claims(results: Frames, reading: str) -> Iterator[Claim]:
    values = partial(of, results, reading=reading)
    final = {name: values("runs", "final", cues=name) for name in cues.SETS}
    basis = "our networks, rates and repaired σ, which the paper leaves out or cannot mean"

    def lost(cue: str, phase: str) -> np.ndarray:
        return values("reliance", "lost", cue=cue, phase=phase)

    def behaviour(column: str, name: str = "A") -> Estimate:
        return stats.mean(values("runs", column, cues=name))

    wide = stats.mean(values("generalisation", "caught", low=TEST_ANGLES[-1][0]))
    learns, fails, positive = Accepted(low=LEARNS), Accepted(high=LEARNS), Accepted(low=0)
    rows = [
        ("a-learns", "Abstract, Fig. 4", f"With d²(tan φ)/dt² and v_p it learns: over {LEARNS:g}% (% caught)", stats.mean(final["A"]), learns, "sets"),
        ("b-fails", "Results, Fig. 4", "With d²(tan φ)/dt² alone it does not learn (% caught)", stats.mean(final["B"]), fails, "sets"),
        ("c-fails", "Results, Fig. 4", "With d²φ/dt² alone it does not learn (% caught)", stats.mean(final["C"]), fails, "sets"),
        ("vp-helps", "Conclusion", f"Adding v_p helps, by over {RATE_TOLERANCE:g} points (A - B, points)", stats.difference(final["A"], final["B"]), Accepted(low=RATE_TOLERANCE), "sets"),
        ("b-runs-away", "Results", "Without v_p the fielder learns to run away (m further off at the end)", behaviour("gap_change", "B"), positive, "behaviours"),
        ("still-running", "Results, Fig. 6", "The fielder is mostly still running at the catch (% of catches)", behaviour("still_running"), Accepted(low=MOST), "behaviours"),
        ("wrong-way", "Results, Fig. 6", "From just in front of the landing point it mostly goes the wrong way first (% of starts)", behaviour("wrong_way"), Accepted(low=MOST), "behaviours"),
        ("generalises", "Abstract, Fig. 7", f"Trained on 57-62°, it catches over {LEARNS:g}% on 45-75° (% caught)", wide, learns, "fig7"),
        ("early-cue", "Abstract", "Early on it relies more on d²(tan φ)/dt² than on v_p (points lost)", stats.mean(lost("d2_tan", "early") - lost("v_p", "early")), positive, "reliance"),
        ("late-cue", "Abstract", "Late on it relies more on v_p than on d²(tan φ)/dt² (points lost)", stats.mean(lost("v_p", "late") - lost("d2_tan", "late")), positive, "reliance"),
    ]  # fmt: skip
    for name, where, text, ours, accepted, evidence in rows:
        evidence = f"fielder_{evidence}"
        yield Claim(
            f"fielder-{name}", "fielder", where, text, ours, accepted, evidence, basis=basis
        )
