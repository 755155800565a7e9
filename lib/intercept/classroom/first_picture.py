"""What a fielder who stands still sees of a short ball and of a long one."""

import numpy as np
from matplotlib.axes import Axes

from intercept.analysis.style import BLUE, GREY, VERMILION, Plot
from intercept.classroom.watch_replay import mosaic
from intercept.features import Feature, resolve
from intercept.fielder.cues import BUILT_IN, DERIVATIVES, LABELS, MAX_CUES, SETS, Cues, seen_from
from intercept.fielder.flight import fly
from intercept.inputs import InputError

STILL_AT = 57.5  # m from the batter
BALLS = {"short": (65.0, BLUE), "long": (53.0, VERMILION)}  # launch angles, in degrees
EARLY = 2.0  # s
FIRST_CUES = ("phi", "d_phi", "d2_phi", "v_p", "d_tan", "d2_tan")


def _draw_field(axes: Axes) -> None:
    for name, (angle, colour) in BALLS.items():
        flight = fly(angle)
        early, (x, y) = flight.times <= EARLY, flight.samples[:, :2].T
        axes.plot([*x, flight.landing], [*y, 0], ":", color=colour)
        axes.plot(x[early], y[early], color=colour, linewidth=2)
        lands = f"{name} ball: lands at {flight.landing:.0f} m"
        axes.plot(flight.landing, 0, "X", color=colour, clip_on=False, zorder=3, label=lands)
    axes.plot(STILL_AT, 1, "k^", markersize=9, label=f"fielder: stands at {STILL_AT} m")
    axes.plot([], [], color=GREY, linewidth=2, label=f"the first {EARLY:g} s, shown below")
    axes.set(xlabel="Distance from the batter (m)", ylabel="Height (m)")
    axes.set(xlim=(0, 100), ylim=(0, None))
    axes.legend(loc="upper right", frameon=False)


def _draw_cue(axes: Axes, cue: Feature) -> None:
    for angle, colour in BALLS.values():
        flight = fly(angle)
        early = flight.times <= EARLY
        values = cue.checked(seen_from(flight, STILL_AT), len(early))
        axes.plot(flight.times[early], values[early], color=colour, linewidth=2)
    symbol, meaning, unit = LABELS.get(cue.name, ("Value", "your own cue", "1"))
    if meaning.startswith("its "):  # a panel has no row above it to refer to
        meaning = f"{meaning.removeprefix('its ')} of {LABELS[DERIVATIVES[cue.name][0]][0]}"
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_title(f"{cue.name}\n{meaning}", fontsize=10)
    axes.set(xlabel="Time (s)", ylabel=symbol + f" ({unit})" * (unit != "1"))


def short_and_long(cues: Cues = FIRST_CUES) -> Plot:
    """Both flights, and the first seconds of each cue. Your own cues may be among them."""
    shown = resolve(cues, BUILT_IN, SETS, "cue")
    if not 0 < len(shown) <= MAX_CUES:
        raise InputError(f"give 1 to {MAX_CUES} cues")
    columns = min(3, len(shown))
    places = [*range(len(shown)), *["."] * (-len(shown) % columns)]
    layout = [["field"] * columns, *np.reshape(places, (-1, columns)).tolist()]
    figure, (field, *panels) = mosaic(layout, size=(8, 2.3 * len(layout)))
    _draw_field(field)
    for panel, cue in zip(panels, shown, strict=True):
        _draw_cue(panel, cue)
    return figure
