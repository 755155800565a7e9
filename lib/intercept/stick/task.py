"""The stick task's constants, outcomes, conditions and adjustable assumptions (SI units)."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from intercept.inputs import Choices, Count, InputError, Model, Real, Whole, choose, one_of

VERSION = 1  # part of every run's identity; the golden-trajectory test says when to raise it

TIME_STEP = 0.01
GRAVITY = 9.8
JOINTS = 7
CHOICES = 3  # per joint: slow down, hold, speed up
LINKS = 10  # arm links 1-7, then the stick's base, middle and tip
HULL_MARGIN = 0.001  # PyBullet pads every convex hull by this much
STRONG_MOTORS = 5000.0
STICK_OFFSET = 0.07  # along link 7's z axis
START_SHOULDER_ANGLE = -math.pi / 2
THROW_DISTANCE = 2.0
THROW_HEIGHT = 1.0
MAX_THROW_RISE = 2.5
MAX_SPIN = 10 * math.pi

# Events are tested in this order.
IN_FLIGHT, STICK_HIT_PROJECTILE, PROJECTILE_HIT_ROBOT, STICK_HIT_ROBOT, PROJECTILE_HIT_GROUND = (
    range(5)
)
OUTCOMES = (
    "Stick Hit Projectile",
    "Projectile Hit Robot",
    "Stick Hit Robot",
    "Projectile Hit Ground",
)
REWARDS = (0.0, 1.0, -1.0, -1.0, -1.0)

SIMULATORS = ("compiled", "pybullet")
SimulatorName = Annotated[str, one_of("simulator", SIMULATORS)]

MAX_FRAMES = 8
FrameCount = Annotated[Count, Field(le=MAX_FRAMES)]

MAX_SPEED, MAX_NOISE, MAX_KICK, MAX_DELAY = 50, 10, 2, 100


def _digits(value: float) -> str:
    """Twelve of them, so that 3 * 0.1 and 0.3 are one condition with one name."""
    return f"{abs(value):.12g}"


def _listed_speeds(speed: Any) -> list:
    """4, (2, 4) or "2-4" as a list."""
    if isinstance(speed, str):
        return re.split(r"(?<=[\d. ])-", speed)
    return list(speed) if isinstance(speed, list | tuple) or np.ndim(speed) else [speed]


def _slowest_and_fastest(speeds: tuple[float, ...]) -> tuple[float, float]:
    if len(speeds) not in (1, 2):
        raise ValueError(f"expected one speed, or the slowest and the fastest, not {speeds}")
    if speeds[0] > speeds[-1]:
        raise ValueError(f"the slowest comes first, not {speeds}")
    return speeds[0], speeds[-1]


_Rounded = AfterValidator(lambda value: float(_digits(value)))
_Speed = Annotated[Real, Field(gt=0, le=MAX_SPEED), _Rounded]
_SpeedRange = Annotated[
    tuple[_Speed, ...], BeforeValidator(_listed_speeds), AfterValidator(_slowest_and_fastest)
]


class Condition(Model):
    """How the duck is thrown, disturbed and seen. The defaults are the paper's baseline.

    speed: the throw's horizontal speed in m/s, or a range (slowest, fastest) to draw it from.
    observation_noise: standard deviation, in m, on each axis of the duck's observed position.
    kick: standard deviation, in m/s, of each step's change of its velocity on each axis.
    delay: how many 0.01 s steps late the duck is seen. The arm is always seen as it is.
    """

    speed: _SpeedRange = (3.0, 3.0)
    observation_noise: Annotated[Real, Field(ge=0, le=MAX_NOISE), _Rounded] = 0.0
    kick: Annotated[Real, Field(ge=0, le=MAX_KICK), _Rounded] = 0.0
    delay: Annotated[Whole, Field(le=MAX_DELAY)] = 0

    def __str__(self) -> str:
        """Its name if it has one, or else text such as "speed=2-4,kick=0.1". Both read back."""
        for name, named in CONDITIONS.items():
            if named == self:
                return name
        return ",".join(
            f"{key}={'-'.join(map(_digits, np.unique(value)))}"
            for key, value in self
            if value != Condition.model_fields[key].default
        )


CONDITIONS = {
    "baseline": Condition(),
    "speed-2-4": Condition(speed=(2, 4)),
    "speed-1-5": Condition(speed=(1, 5)),
    "observation-0.05": Condition(observation_noise=0.05),
    "observation-0.25": Condition(observation_noise=0.25),
    "velocity-0.05": Condition(kick=0.05),
    "velocity-0.25": Condition(kick=0.25),
}
# Spelt out, so that a further name above changes neither `mixed` nor a stored study.
PAPER_CONDITIONS = (
    "baseline",
    "speed-2-4",
    "speed-1-5",
    "observation-0.05",
    "observation-0.25",
    "velocity-0.05",
    "velocity-0.25",
)
MIXED = "mixed"  # each episode draws one of the paper's


def _read_values(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for part in text.split(","):
        key, equals, value = map(str.strip, part.partition("="))
        if not equals or key in values:
            raise InputError(
                f"cannot read the condition {text!r}: give each key once, as in speed=2-4,kick=0.1"
            )
        values[key] = value
    return values


def _is_mixed(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() == MIXED


def as_condition(value: Any) -> Condition:
    """The condition that a name, text such as "speed=4,delay=2" or a dict stands for."""
    if isinstance(value, Condition):
        return value
    if isinstance(value, Mapping):
        return Condition(**{str(key): item for key, item in value.items()})
    if isinstance(value, str) and "=" in value:
        return as_condition(_read_values(value))
    if _is_mixed(value):
        raise InputError(f"{MIXED!r} is a draw among several conditions, not one condition")
    try:
        return CONDITIONS[choose("condition", value, (*CONDITIONS, MIXED))]
    except InputError as error:
        raise InputError(f"{error}, or values such as speed=2-4,kick=0.1") from None


def condition_name(value: Any) -> str:
    """The one text for all the ways of giving a condition."""
    return MIXED if _is_mixed(value) else str(as_condition(value))


def conditions_drawn(value: Any) -> list[Condition]:
    """Those among which each episode draws its own."""
    return [as_condition(each) for each in (PAPER_CONDITIONS if _is_mixed(value) else [value])]


def _split_conditions(value: Any) -> Any:
    """Commas join the values of one condition, so a semicolon parts two such conditions."""
    return value.split(";") if isinstance(value, str) and re.search("[=;]", value) else value


ConditionName = Annotated[str, BeforeValidator(condition_name)]
ConditionNames = Annotated[Choices[ConditionName], BeforeValidator(_split_conditions)]


class Task(Model):
    """What the paper leaves out or cannot mean. The defaults are our reading."""

    acceleration: Annotated[Real, Field(gt=0, le=1000)] = 100.0  # rad/s²; the paper prints 1
    max_joint_speed: Annotated[Real, Field(gt=0, le=50)] = 10.0
    stick_length: Annotated[Real, Field(ge=0.05, le=2)] = 0.8
    stick_radius: Annotated[Real, Field(ge=0.005, le=0.1)] = 0.025
    duck_scale: Annotated[Real, Field(ge=0.25, le=5)] = 2.0
    motor_torque: Annotated[Real, Field(gt=0, le=STRONG_MOTORS)] = STRONG_MOTORS
    free_joints: Annotated[Count, Field(le=JOINTS)] = JOINTS  # from the base; the rest are locked
    # With "velocity", an action sets its joint's speed to -1, 0 or 1 times `max_joint_speed`.
    actions: Annotated[str, one_of("actions", ("acceleration", "velocity"))] = "acceleration"

    @model_validator(mode="after")
    def _acceleration_is_used(self) -> Self:
        usual = Task.model_fields["acceleration"].default
        if self.actions == "velocity" and self.acceleration != usual:
            raise ValueError("acceleration does nothing to velocity actions: set max_joint_speed")
        return self
