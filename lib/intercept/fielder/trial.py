"""One fly ball, step by step. The Gymnasium environment and the compiled learner both use this."""

import math
from typing import Any

import numpy as np

from intercept.fielder.cues import ALWAYS_OBSERVED, MAX_CUES, State
from intercept.fielder.flight import (
    DRAG,
    MAX_SAMPLES,
    TIME_STEP,
    Ball,
    ball_on_the_ground,
    fill_flight,
)
from intercept.fielder.native import call_cue
from intercept.jit import strict_inline, strict_kernel

CATCHING_RADIUS = 2.0
PENALTY_A_METRE = 0.3  # the paper's C, to which it gives no value
MAX_ACCELERATION = 5.0
MAX_SPEED = 10.0
ANGLES = (50.0, 70.0)
POSITIONS = (47.5, 67.5)
MAX_INPUTS = len(ALWAYS_OBSERVED) + MAX_CUES
OWN_VELOCITY, FLAG = ALWAYS_OBSERVED.index("velocity"), ALWAYS_OBSERVED.index("in_front")

TRIAL = np.dtype(
    [
        # The rules, set once.
        ("limited", "i8"),  # whether the paper's clips also bound the motion
        ("feels_acceleration", "i8"),  # whether derivatives include the fielder's own
        ("noise", "f8"),  # on the graded cues of the ball, as a share of their range
        ("delay", "i8"),  # steps by which cues of the ball arrive late
        ("inputs", "i8"),
        ("address", "i8", (MAX_INPUTS,)),
        ("order", "i8", (MAX_INPUTS,)),  # of the finite difference to take; 0 for none
        ("low", "f8", (MAX_INPUTS,)),
        ("high", "f8", (MAX_INPUTS,)),
        ("substitute", "f8", (MAX_SAMPLES, MAX_INPUTS)),  # shown in a cue's place, unless NaN
        # The trial under way.
        ("flight", "f8", (MAX_SAMPLES, len(Ball._fields))),
        ("airborne", "i8"),
        ("landing_time", "f8"),
        ("landing", "f8"),
        ("step", "i8"),
        ("position", "f8"),
        ("velocity", "f8"),
        ("acceleration", "f8"),
        ("raw", "f8", (MAX_SAMPLES, MAX_INPUTS)),
        ("seen", "f8", (MAX_INPUTS,)),  # the network's inputs, in [0, 1]
        ("failed_input", "i8"),  # 1 + the index of a cue that gave NaN
    ]
)


@strict_inline
def state_of(trial: Any) -> State:
    x, y, vx, vy, ax, ay = trial.flight[trial.step]
    own = trial.acceleration if trial.feels_acceleration else 0.0
    return State(x, y, vx, vy, ax, ay, trial.position, trial.velocity, own)


@strict_inline
def _cue_at(trial: Any, step: int, cue: int) -> float:
    order, raw = trial.order[cue], trial.raw
    if step < order:
        return 0.0
    if order > 0 and step == trial.airborne:  # the landing cuts the last step short
        last = trial.landing_time - (step - 1) * TIME_STEP
        rate = (raw[step, cue] - raw[step - 1, cue]) / last
        before = (raw[step - 1, cue] - raw[step - 2, cue]) / TIME_STEP
        return rate if order == 1 else 2 * (rate - before) / (last + TIME_STEP)
    if order == 1:
        return (raw[step, cue] - raw[step - 1, cue]) / TIME_STEP
    if order == 2:
        return (raw[step, cue] - 2 * raw[step - 1, cue] + raw[step - 2, cue]) / TIME_STEP**2
    return raw[step, cue]


@strict_inline
def _look(trial: Any, rng: Any) -> None:
    state = state_of(trial)
    for cue in range(trial.inputs):
        raw = trial.raw[trial.step, cue] = call_cue(trial.address[cue], state)
        if not math.isfinite(raw):
            trial.failed_input = 1 + cue
        step = trial.step if cue == OWN_VELOCITY else max(trial.step - trial.delay, 0)
        value = (_cue_at(trial, step, cue) - trial.low[cue]) / (trial.high[cue] - trial.low[cue])
        if trial.noise > 0 and cue != OWN_VELOCITY and cue != FLAG:
            value += trial.noise * rng.standard_normal()
        substitute = trial.substitute[trial.step, cue]
        trial.seen[cue] = min(max(value, 0.0), 1.0) if math.isnan(substitute) else substitute


@strict_inline
def launch(trial: Any, angle: float, position: float, rng: Any) -> None:
    trial.airborne, trial.landing_time, trial.landing = fill_flight(trial.flight, angle, DRAG)
    trial.step = 0
    trial.position, trial.velocity, trial.acceleration = position, 0.0, 0.0
    _look(trial, rng)


@strict_inline
def landed(trial: Any) -> bool:
    return trial.step == trial.airborne


@strict_inline
def move(trial: Any, acceleration: float, rng: Any) -> float:
    """One step, the last of which ends as the ball lands. Returns the reinforcement."""
    if trial.limited:
        acceleration = min(max(acceleration, -MAX_ACCELERATION), MAX_ACCELERATION)
        speed = min(max(trial.velocity + acceleration * TIME_STEP, -MAX_SPEED), MAX_SPEED)
        acceleration = (speed - trial.velocity) / TIME_STEP
    duration = min(TIME_STEP, trial.landing_time - trial.step * TIME_STEP)
    trial.position += trial.velocity * duration + acceleration * duration**2 / 2
    trial.velocity += acceleration * duration
    trial.acceleration = acceleration
    trial.step += 1
    if not landed(trial):
        _look(trial, rng)
        return 0.0
    miss = abs(trial.position - trial.landing)
    return 0.0 if miss <= CATCHING_RADIUS else -PENALTY_A_METRE * miss


@strict_kernel
def launch_trial(trials: Any, angle: float, position: float, rng: Any) -> None:
    launch(trials[0], angle, position, rng)


@strict_kernel
def step_trial(trials: Any, acceleration: float, rng: Any) -> tuple[float, bool]:
    """`move`, and a look at the landed ball, which the environment shows and no learner needs."""
    trial = trials[0]
    reward = move(trial, acceleration, rng)
    if landed(trial):
        fall = trial.landing_time - (trial.step - 1) * TIME_STEP
        ball = ball_on_the_ground(trial.flight[trial.step - 1], fall, trial.landing)
        for column in range(len(ball)):
            trial.flight[trial.step, column] = ball[column]
        _look(trial, rng)
    return reward, landed(trial)
