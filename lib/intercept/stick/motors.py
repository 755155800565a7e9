"""Motors too weak to keep up with their commands: the arm's dynamics, as PyBullet steps them."""

import math
from typing import Any

from intercept.jit import inline
from intercept.stick.arm import centre_of, pose_arm, pose_of
from intercept.stick.convex import place
from intercept.stick.scene import SOLVER_SWEEPS
from intercept.stick.task import GRAVITY, JOINTS, LINKS, TIME_STEP
from intercept.stick.vectors import (
    Rotation,
    Vector,
    add,
    clamp,
    cross,
    dot,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
)

# PyBullet's defaults.
LINK_DAMPING = 0.04
LIMIT_RETURN = 0.2  # the share of a joint's overshoot that is taken back in a step
LIMIT_DEPTH = 0.04  # rad; past this, the limit only stops the joint
FASTEST = 100.0  # rad/s; without this cap, a flailing arm's speeds grow without bound

SETTLED = 1e-6  # rad/s


@inline
def _axis(arms: Any, lane: int, joint: int) -> Vector:
    return pose_of(arms, lane, joint + 1)[0][2]


@inline
def _pivot(scene: Any, arms: Any, lane: int, joint: int) -> Vector:
    return place(pose_of(arms, lane, joint), row(scene.joint_origin, joint))


@inline
def _times_inertia(inertia: Vector, axes: Rotation, a: Vector) -> Vector:
    x, y, z = rotate_back(axes, a)
    return rotate(axes, (inertia[0] * x, inertia[1] * y, inertia[2] * z))


@inline
def _damping(velocity: Vector) -> float:
    return LINK_DAMPING * (1 + math.sqrt(dot(velocity, velocity)))


@inline
def _equations_of_motion(scene: Any, arms: Any, lane: int, speeds: Any) -> None:
    """Fills in M and b of torque = M acceleration + b, by Newton and Euler's method."""
    mass_matrix, bias = arms.mass_matrix, arms.bias
    mass_matrix[:] = 0
    for joint in range(JOINTS):
        bias[joint] = scene.joint_damping[joint] * speeds[joint]
    # The motion of a point that walks out along the arm. A rising base stands in for gravity.
    point = spin = spin_rate = velocity = 0.0, 0.0, 0.0
    acceleration = 0.0, 0.0, GRAVITY
    for link in range(LINKS):
        joint = min(link, JOINTS - 1)  # the stick's links are fixed to the last
        for at_pivot in link < JOINTS, False:
            there = (
                _pivot(scene, arms, lane, joint) if at_pivot else centre_of(arms, lane, link + 1)
            )
            lever, point = subtract(there, point), there
            swing = cross(spin, lever)
            velocity = add(velocity, swing)
            acceleration = add(acceleration, add(cross(spin_rate, lever), cross(spin, swing)))
            if at_pivot:
                turning = scale(_axis(arms, lane, joint), speeds[joint])
                spin_rate, spin = add(spin_rate, cross(spin, turning)), add(spin, turning)
        mass, inertia = scene.mass[link], row(scene.inertia, link)
        axes = pose_of(arms, lane, joint + 1)[0]
        force = scale(add(acceleration, scale(velocity, _damping(velocity))), mass)
        torque = add(
            _times_inertia(inertia, axes, add(spin_rate, scale(spin, _damping(spin)))),
            cross(spin, _times_inertia(inertia, axes, spin)),
        )
        for first in range(joint + 1):
            axis = _axis(arms, lane, first)
            path = cross(axis, subtract(point, _pivot(scene, arms, lane, first)))
            arms.paths[first, 0], arms.paths[first, 1], arms.paths[first, 2] = path
            bias[first] += dot(path, force) + dot(axis, torque)
            momentum = _times_inertia(inertia, axes, axis)
            for second in range(first + 1):
                mass_matrix[first, second] += mass * dot(path, row(arms.paths, second))
                mass_matrix[first, second] += dot(momentum, _axis(arms, lane, second))
                mass_matrix[second, first] = mass_matrix[first, second]


@inline
def _within_limit(speed: float, angle: float, limit: float) -> float:
    overshoot, outward = abs(angle) - limit, math.copysign(1.0, angle)
    if overshoot < 0:
        return speed
    back = LIMIT_RETURN * overshoot / TIME_STEP if overshoot < LIMIT_DEPTH else 0.0
    return outward * min(outward * speed, -back)


@inline
def follow_commands(scene: Any, arms: Any, lane: int, commanded: Any, measured: Any) -> None:
    """Moves the measured joints toward the commanded angles, and poses the lane's arm there.

    Each joint in turn gets the speed nearest to its target that its motor's impulse allows, given
    the others' speeds, until those settle.
    """
    angles, speeds, new = measured.angles, measured.velocities, arms.new_speeds
    pose_arm(scene, arms, lane, angles)
    _equations_of_motion(scene, arms, lane, speeds)
    strongest = scene.motor_torque * TIME_STEP
    for joint in range(JOINTS):
        new[joint] = speeds[joint]
    for _ in range(SOLVER_SWEEPS):
        largest_change = 0.0
        for joint in range(JOINTS):
            before, target = new[joint], (commanded[joint] - angles[joint]) / TIME_STEP
            new[joint], impulse = target, arms.bias[joint] * TIME_STEP
            for other in range(JOINTS):
                impulse += arms.mass_matrix[joint, other] * (new[other] - speeds[other])
            lacking = impulse - clamp(impulse, -strongest, strongest)
            speed = target - lacking / arms.mass_matrix[joint, joint]
            new[joint] = _within_limit(speed, angles[joint], scene.joint_limit[joint])
            largest_change = max(largest_change, abs(new[joint] - before))
        if largest_change < SETTLED:
            break
    for joint in range(JOINTS):
        speeds[joint] = clamp(new[joint], -FASTEST, FASTEST)
        angles[joint] += speeds[joint] * TIME_STEP
    pose_arm(scene, arms, lane, angles)
