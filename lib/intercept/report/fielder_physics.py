"""What needs no learning in the fielder paper: its flights, Table 1 and Figures 1, 2, 3 and 5."""

import numpy as np
import pandas as pd
from matplotlib.patches import Arc

from intercept.fielder import cues
from intercept.fielder.cues import BUILT_IN, seen_from
from intercept.fielder.flight import LAUNCH_SPEED, TIME_STEP, fly
from intercept.fielder.senses import Senses
from intercept.report import published
from intercept.report.output import Table
from intercept.report.style import BLUE, GREEN, GREY, ORANGE, VERMILION, Plot, new_figure
from intercept.report.verdicts import PHYSICS_TOLERANCE

ANGLE = 60.0
SOURCE = (
    f"Third-order integrator, {TIME_STEP} s steps, launch at {LAUNCH_SPEED:g} m/s; no learning."
)
OFFSET = 20.0  # m from the landing point to the two other fielders, as in the paper's Figure 2
NEAR = 1.5  # m beyond the landing point: the paper's fielder at 59 m
# Each cue's symbol, meaning and unit. The first seven are the paper's Table 1.
CUE_LABELS = {
    "phi": ("φ", "angle of elevation", "rad"),
    "d_phi": ("dφ/dt", "its rate", "rad/s"),
    "d2_phi": ("d²φ/dt²", "its acceleration", "rad/s²"),
    "distance": ("D", "distance to the ball", "m"),
    "d_distance": ("dD/dt", "its rate", "m/s"),
    "v_p": ("v_p", "velocity across the line of sight", "m/s"),
    "d_v_p": ("dv_p/dt", "its rate", "m/s²"),
    "tan": ("tan φ", "slope of the line of sight", "1"),
    "d_tan": ("d(tan φ)/dt", "its rate", "1/s"),
    "d2_tan": ("d²(tan φ)/dt²", "optical acceleration", "1/s²"),
    "disparity": ("δ", "angle between the eyes' lines of sight", "rad"),
}


def flights() -> pd.DataFrame:
    """Each range and time that the paper quotes, with ours and the cause of any difference."""
    quoted = published.fielder_flights()
    ranges = quoted[quoted.measure == "range"].set_index("angle").value
    rows = []
    for row in quoted.itertuples():
        flight = fly(row.angle, row.vacuum)
        ours, late = (flight.landing, flight.overshoot)
        if row.measure == "time":
            ours, late = flight.time, len(flight.samples) * TIME_STEP
        swapped = [a for a in ranges.index if np.isclose(fly(a).overshoot, row.value, atol=0.02)]
        if np.isclose(ours, row.value, rtol=PHYSICS_TOLERANCE):
            cause = "agrees"
        elif np.isclose(late, row.value, atol=0.02):
            cause = "read off a sample after the landing"
        else:
            cause = f"swapped with {swapped[0]}°, and read late" if swapped else "unexplained"
        launch = f"{row.angle}°{', vacuum' * row.vacuum}"
        unit = "m" if row.measure == "range" else "s"
        rows.append((row.where, launch, f"{row.measure} ({unit})", row.value, ours, late, cause))
    columns = ["where", "launch", "measure", "published", "ours", "ours, read late", "difference"]
    return pd.DataFrame(rows, columns=columns).round(2)


def flights_table() -> Table:
    title = (
        "The paper's flights beside ours. Read late, a range is that of the second sample below "
        "the ground, and a time that of the first"
    )
    return Table("fielder_flights", title, flights(), SOURCE)


def _early_information(name: str) -> float:
    """How well the cue's value at 0.5 s tells a ball that will carry over the fielder's head."""
    values, long = [], []
    for angle in np.linspace(50, 70, 21):
        flight = fly(angle)
        for position in np.linspace(47.5, 67.5, 21):
            values.append(np.asarray(BUILT_IN[name](seen_from(flight, position)))[5])
            long.append(flight.landing > position)
    ordered = np.array(long)[np.argsort(values)]
    right_below = np.cumsum(~ordered) + ordered.sum() - np.cumsum(ordered)
    return 100 * max(right_below.max(), len(ordered) - right_below.min()) / len(ordered)


def table1() -> Table:
    rows = [
        {
            "cue": symbol,
            "name": name,
            "meaning": meaning,
            "unit": unit,
            "clip": "{:.3g} to {:.3g}".format(*Senses().clip(BUILT_IN[name])),
            "clip from": "the paper" if name in cues.PAPER_CLIPS else "us",
            "long or short at 0.5 s (% right)": round(_early_information(name), 1),
        }
        for name, (symbol, meaning, unit) in CUE_LABELS.items()
    ]
    title = (
        "Table 1. The cues, and how often the best single threshold on each tells a standing "
        "fielder, half a second into the flight, whether to go back or come in"
    )
    source = f"{SOURCE} A grid of launches at 50-70° and fielders at 47.5-67.5 m."
    return Table("fielder_table1", title, pd.DataFrame(rows), source)


def figure1() -> Plot:
    flight, position, moment = fly(ANGLE), 66.0, 30
    figure, axes = new_figure(f"{SOURCE} {ANGLE:g}°, with drag.", size=(7, 3.4))
    x, y = np.vstack([flight.samples[:, :2], [flight.landing, 0]]).T
    axes.plot(x, y, ".-", color=GREY, markersize=3, linewidth=0.8)
    axes.plot([position, x[moment]], [0, y[moment]], "--", color=BLUE)
    axes.plot(x[moment], y[moment], "o", color=VERMILION)
    axes.plot([position, position], [0, 2], color=BLUE, linewidth=4)
    elevation = np.degrees(cues.phi(seen_from(flight, position))[moment])
    axes.add_patch(Arc((position, 0), 12, 12, theta1=180 - elevation, theta2=180, color=BLUE))
    labels = {"φ": (position - 8, 2), "fielder": (position - 1, 3), "batter": (2.5, 0.6)}
    for label, place in {**labels, "ball": (x[moment] + 1, y[moment] + 1)}.items():
        axes.text(*place, label)
    axes.set(xlabel="Distance from the batter (m)", ylabel="Height (m)", aspect="equal")
    axes.set(ylim=(0, 31), xlim=(-1, 74))
    return figure


def _from_three_places(name: str, vacuum: bool, limits: tuple[float, float]) -> Plot:
    flight = fly(ANGLE, vacuum)
    places = (
        {BLUE: -OFFSET, GREEN: 0.0, ORANGE: OFFSET}
        if vacuum
        else {BLUE: -10, GREEN: NEAR, ORANGE: 10}
    )
    air = "in a vacuum" if vacuum else "with drag"
    source = f"{SOURCE} {ANGLE:g}° {air}; the ball lands at {flight.landing:.1f} m."
    figure, axes = new_figure(source, size=(6.5, 3.8))
    for colour, offset in places.items():
        state = seen_from(flight, flight.landing + offset)
        values = np.asarray(BUILT_IN[name](state))
        if "tan" in name:  # it has a pole where the ball passes overhead
            values = np.where(cues.in_front(state), values, np.nan)
        axes.plot(flight.times, values, color=colour, label=f"{flight.landing + offset:.1f} m")
    symbol, _, unit = CUE_LABELS[name]
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.set(xlabel="Time (s)", ylabel=symbol + f" ({unit})" * (unit != "1"), ylim=limits)
    axes.legend(title="Fielder standing at", frameon=False)
    return figure


def figure2() -> Plot:
    return _from_three_places("tan", True, (0, 4))


def figure3() -> Plot:
    return _from_three_places("d2_tan", False, (-2, 2))


def figure5() -> Plot:
    return _from_three_places("v_p", False, (-27, 27))
