"""What a fielder can perceive: the paper's Table 1, tan φ and its derivatives, and stereo.

A cue is a NumPy function of `State` that gives one number a state. φ is the ball's elevation from
the fielder: 0 toward the batter, π straight behind.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from intercept.features import Feature, resolve
from intercept.fielder.flight import Flight
from intercept.inputs import InputError

EYE_SEPARATION = 0.065
NEAREST = 1e-6  # m; keeps every cue finite with the ball overhead or at the fielder's feet
MAX_CUES = 12


class State(NamedTuple):
    """Numbers, or arrays of one length. x runs from the batter toward the outfield; y is up."""

    ball_x: Any
    ball_y: Any
    ball_vx: Any
    ball_vy: Any
    ball_ax: Any
    ball_ay: Any
    fielder_x: Any
    fielder_v: Any
    fielder_a: Any


def seen_from(flight: Flight, position: float) -> State:
    """Every airborne sample, for a fielder who stands still."""
    still = np.zeros(len(flight.samples))
    return State._make([*flight.samples.T, still + position, still, still])


def _gap(s: State) -> tuple[Any, Any, Any]:
    """How far in front of the fielder the ball is, and that distance's two derivatives."""
    gap = s.fielder_x - s.ball_x
    gap = np.copysign(np.maximum(np.abs(gap), NEAREST), gap)
    return gap, s.fielder_v - s.ball_vx, s.fielder_a - s.ball_ax


def phi(s: State) -> Any:
    return np.arctan2(s.ball_y, _gap(s)[0])


def velocity(s: State) -> Any:
    return s.fielder_v


def in_front(s: State) -> Any:
    return 1.0 * (s.fielder_x >= s.ball_x)


def distance(s: State) -> Any:
    return np.sqrt(_gap(s)[0] ** 2 + s.ball_y**2)


def d_distance(s: State) -> Any:
    gap, rate, _ = _gap(s)
    return (gap * rate + s.ball_y * s.ball_vy) / distance(s)


def v_p(s: State) -> Any:
    """The ball's velocity across the line of sight, relative to the fielder."""
    gap, rate, _ = _gap(s)
    return (gap * s.ball_vy - s.ball_y * rate) / distance(s)


def d_v_p(s: State) -> Any:
    gap, _, acceleration = _gap(s)
    return (gap * s.ball_ay - s.ball_y * acceleration - v_p(s) * d_distance(s)) / distance(s)


def d_phi(s: State) -> Any:
    return v_p(s) / distance(s)


def d2_phi(s: State) -> Any:
    return (d_v_p(s) - d_phi(s) * d_distance(s)) / distance(s)


def tan(s: State) -> Any:
    return s.ball_y / _gap(s)[0]


def d_tan(s: State) -> Any:
    gap, rate, _ = _gap(s)
    return (s.ball_vy - tan(s) * rate) / gap


def d2_tan(s: State) -> Any:
    gap, rate, acceleration = _gap(s)
    return (s.ball_ay - 2 * d_tan(s) * rate - tan(s) * acceleration) / gap


def disparity(s: State) -> Any:
    """The angle between the two eyes' lines of sight: the stereo cue that the paper proposes."""
    return 2 * np.arctan(EYE_SEPARATION / 2 / distance(s))


_ALWAYS = phi, velocity, in_front
_OPTIONAL = d_phi, d2_phi, distance, d_distance, v_p, d_v_p, tan, d_tan, d2_tan, disparity
BUILT_IN = {cue.__name__: Feature(cue.__name__, cue, built_in=True) for cue in _ALWAYS + _OPTIONAL}
ALWAYS_OBSERVED = tuple(cue.__name__ for cue in _ALWAYS)
OPTIONAL = tuple(cue.__name__ for cue in _OPTIONAL)
SETS = {"A": ("d2_tan", "v_p"), "B": ("d2_tan",), "C": ("d2_phi",)}

# Each cue's symbol, meaning and unit. The first seven are the paper's Table 1.
LABELS = {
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
PAPER_CLIPS = {
    "phi": (0.0, np.pi),
    "velocity": (-10.0, 10.0),
    "in_front": (0.0, 1.0),
    "v_p": (-25.0, 25.0),
    "d2_tan": (-0.5, 0.5),
}
# Each derivative as (the cue that it derives from, its order), for finite differences.
DERIVATIVES = {
    "d_phi": ("phi", 1),
    "d2_phi": ("phi", 2),
    "d_distance": ("distance", 1),
    "d_v_p": ("v_p", 1),
    "d_tan": ("tan", 1),
    "d2_tan": ("tan", 2),
}

Cues = str | Feature | Sequence[str | Feature]


def inputs_for(cues: Cues) -> tuple[Feature, ...]:
    """φ, the fielder's velocity and the flag, then the cues of "A", "v_p+tan" or ["B", my_cue]."""
    extra = [cue for cue in resolve(cues, BUILT_IN, SETS, "cue") if cue.name not in ALWAYS_OBSERVED]
    if len(extra) > MAX_CUES:
        raise InputError(f"a fielder takes at most {MAX_CUES} cues")
    return (*(BUILT_IN[name] for name in ALWAYS_OBSERVED), *extra)
