"""The stick task's constants, outcomes, conditions and adjustable assumptions (SI units)."""

import math
from typing import Annotated, NamedTuple

from pydantic import Field

from intercept.inputs import Count, Model, Real, one_of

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


class Condition(NamedTuple):
    slowest: float = 3.0  # the range of the throw's horizontal speed
    fastest: float = 3.0
    observation_noise: float = 0.0  # standard deviation on each axis of the observed position
    kick: float = 0.0  # standard deviation of each step's change of velocity on each axis


CONDITIONS = {
    "baseline": Condition(),
    "speed-2-4": Condition(2.0, 4.0),
    "speed-1-5": Condition(1.0, 5.0),
    "observation-0.05": Condition(observation_noise=0.05),
    "observation-0.25": Condition(observation_noise=0.25),
    "velocity-0.05": Condition(kick=0.05),
    "velocity-0.25": Condition(kick=0.25),
}
MIXED = "mixed"  # each episode draws one of the seven
ConditionName = Annotated[str, one_of("condition", (*CONDITIONS, MIXED))]


class Task(Model):
    """What the paper leaves out or cannot mean. The defaults are our reading."""

    acceleration: Annotated[Real, Field(gt=0, le=1000)] = 100.0  # rad/s²; the paper prints 1
    max_joint_speed: Annotated[Real, Field(gt=0, le=50)] = 10.0
    stick_length: Annotated[Real, Field(ge=0.05, le=2)] = 0.8
    stick_radius: Annotated[Real, Field(ge=0.005, le=0.1)] = 0.025
    duck_scale: Annotated[Real, Field(ge=0.25, le=5)] = 2.0
    motor_torque: Annotated[Real, Field(gt=0, le=STRONG_MOTORS)] = STRONG_MOTORS
    free_joints: Annotated[Count, Field(le=JOINTS)] = JOINTS  # from the base; the rest are locked
