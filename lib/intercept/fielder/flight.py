"""The ball's flight with drag, by the third-order integrator of the paper's appendix (SI units)."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from intercept.inputs import Model, Real
from intercept.jit import strict_inline, strict_kernel

TIME_STEP = 0.1
GRAVITY = 9.81
DRAG = 0.005249  # per metre, for a baseball
LAUNCH_SPEED = 30.0
MAX_SAMPLES = 64  # a vertical launch in a vacuum lands before the last

Angle = Annotated[Real, Field(ge=5, le=89)]  # degrees above the horizontal
Position = Annotated[Real, Field(ge=1, le=200)]  # metres from the batter


class Ball(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float
    ax: float
    ay: float


@strict_inline
def _ball(x: float, y: float, vx: float, vy: float, drag: float) -> Ball:
    slowing = drag * math.sqrt(vx * vx + vy * vy)
    return Ball(x, y, vx, vy, -slowing * vx, -slowing * vy - GRAVITY)


@strict_inline
def _next_sample(ball: Ball, drag: float) -> Ball:
    x, y, vx, vy, ax, ay = ball
    speed = math.sqrt(vx * vx + vy * vy)
    speeding = (vx * ax + vy * ay) / speed
    jerk_x, jerk_y = -drag * (speeding * vx + speed * ax), -drag * (speeding * vy + speed * ay)
    t = TIME_STEP
    return _ball(
        x + vx * t + ax * t**2 / 2 + jerk_x * t**3 / 6,
        y + vy * t + ay * t**2 / 2 + jerk_y * t**3 / 6,
        vx + ax * t + jerk_x * t**2 / 2,
        vy + ay * t + jerk_y * t**2 / 2,
        drag,
    )


@strict_inline
def ball_on_the_ground(sample: Any, fall: float, landing: float) -> Ball:
    """The ball as it lands, `fall` seconds after its last airborne sample."""
    _, _, vx, vy, ax, ay = sample
    return _ball(landing, 0.0, vx + ax * fall, vy + ay * fall, DRAG)


@strict_kernel
def fill_flight(samples: Any, angle: float, drag: float) -> tuple[int, float, float]:
    """Fills rows of `Ball`, to two samples past the last airborne one.

    Returns how many samples are airborne, and the time and place of the landing between samples.
    """
    elevation = math.radians(angle)
    speed = LAUNCH_SPEED
    ball = _ball(0.0, 0.0, speed * math.cos(elevation), speed * math.sin(elevation), drag)
    airborne = 0
    for index in range(MAX_SAMPLES):
        for column in range(len(ball)):
            samples[index, column] = ball[column]
        if ball.y >= 0:
            airborne += 1
        elif index > airborne:
            break
        ball = _next_sample(ball, drag)
    x, y, vx, vy, ax, ay = samples[airborne - 1]
    fall = 2 * y / (math.sqrt(vy * vy - 2 * ay * y) - vy)
    return airborne, (airborne - 1) * TIME_STEP + fall, x + vx * fall + ax * fall**2 / 2


class Flight(NamedTuple):
    samples: np.ndarray  # (airborne samples, 6) rows of `Ball`
    time: float
    landing: float
    overshoot: float  # where the ball would be two samples after the last airborne one

    @property
    def times(self) -> np.ndarray:
        return TIME_STEP * np.arange(len(self.samples))


class _Launch(Model):
    angle: Angle


def fly(angle: float, vacuum: bool = False) -> Flight:
    samples = np.zeros((MAX_SAMPLES, len(Ball._fields)))
    airborne, time, landing = fill_flight(
        samples, _Launch(angle=angle).angle, 0.0 if vacuum else DRAG
    )
    return Flight(samples[:airborne], time, landing, float(samples[airborne + 1, 0]))
