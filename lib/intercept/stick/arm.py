"""The arm's commanded motion, which both simulators follow."""

from typing import Any

import numpy as np

from intercept.jit import inline
from intercept.stick.convex import Pose, furthest_vertex, place
from intercept.stick.scene import ARM_HULLS
from intercept.stick.task import JOINTS, LINKS, TIME_STEP
from intercept.stick.vectors import (
    Vector,
    add,
    clamp,
    rotate,
    rotate_back,
    row,
    scale,
    set_row,
    sine_cosine,
    subtract,
)

FIRST_LINK_OVER_GROUND = 3  # lower links cannot reach it

# Scratch space for one arm. Body 0 is the base; poses are at the centres of mass.
ARM = np.dtype(
    [
        ("angles", "f8", (JOINTS,)),
        ("sines", "f8", (JOINTS,)),
        ("cosines", "f8", (JOINTS,)),
        ("axes", "f8", (3 * ARM_HULLS, 3)),
        ("centres", "f8", (1 + LINKS, 3)),
    ]
)


@inline
def pose_of(arm: Any, body: int) -> Pose:
    axes = row(arm.axes, 3 * body), row(arm.axes, 3 * body + 1), row(arm.axes, 3 * body + 2)
    return axes, row(arm.centres, body)


@inline
def stick_ends(arm: Any) -> tuple[Vector, Vector]:
    return row(arm.centres, ARM_HULLS), row(arm.centres, ARM_HULLS + 2)


@inline
def _set_pose(arm: Any, body: int, pose: Pose) -> None:
    (x, y, z), centre = pose
    set_row(arm.axes, 3 * body, x)
    set_row(arm.axes, 3 * body + 1, y)
    set_row(arm.axes, 3 * body + 2, z)
    set_row(arm.centres, body, centre)


@inline
def forward_kinematics(scene: Any, arm: Any) -> None:
    """Fills in the arm's poses from its angles."""
    for joint in range(JOINTS):
        arm.sines[joint], arm.cosines[joint] = sine_cosine(arm.angles[joint])
    axes = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    centre = row(scene.centre_of_mass, 0)
    _set_pose(arm, 0, (axes, centre))
    for joint in range(JOINTS):
        origin = place((axes, centre), row(scene.joint_origin, joint))
        x = rotate(axes, row(scene.joint_axes, 3 * joint))
        y = rotate(axes, row(scene.joint_axes, 3 * joint + 1))
        z = rotate(axes, row(scene.joint_axes, 3 * joint + 2))
        sine, cosine = arm.sines[joint], arm.cosines[joint]
        axes = add(scale(x, cosine), scale(y, sine)), subtract(scale(y, cosine), scale(x, sine)), z
        centre = place((axes, origin), row(scene.centre_of_mass, joint + 1))
        _set_pose(arm, joint + 1, (axes, centre))
    base = place((axes, centre), row(scene.stick_ends, 0))
    tip = place((axes, centre), row(scene.stick_ends, 1))
    set_row(arm.centres, ARM_HULLS, base)
    set_row(arm.centres, ARM_HULLS + 1, scale(add(base, tip), 0.5))
    set_row(arm.centres, ARM_HULLS + 2, tip)


@inline
def hull_on_ground(scene: Any, hull: Any, pose: Pose) -> bool:
    ends = hull.capsule_ends
    if min(place(pose, row(ends, 0))[2], place(pose, row(ends, 1))[2]) > hull.capsule_radius:
        return False
    lowest = furthest_vertex(scene, hull.first_vertex, rotate_back(pose[0], (0.0, 0.0, -1.0)))
    return place(pose, row(scene.vertices, lowest))[2] <= hull.margin


@inline
def _arm_on_ground(scene: Any, hulls: Any, arm: Any) -> bool:
    base, tip = stick_ends(arm)
    if min(base[2], tip[2]) <= scene.stick_radius:
        return True
    for body in range(FIRST_LINK_OVER_GROUND, ARM_HULLS):
        low = arm.centres[body, 2] <= hulls[body].reach
        if low and hull_on_ground(scene, hulls[body], pose_of(arm, body)):
            return True
    return False


@inline
def pose_arm(scene: Any, arm: Any, angles: Any) -> None:
    for joint in range(JOINTS):
        arm.angles[joint] = angles[joint]
    forward_kinematics(scene, arm)


@inline
def command_arm(scene: Any, hulls: Any, arm: Any, episode: Any, action: Any) -> None:
    """Advances the episode's commanded angles and velocities, and leaves their poses in `arm`."""
    for joint in range(JOINTS):
        speed = episode.velocities[joint] + (action[joint] - 1.0) * scene.speed_change[joint]
        speed = clamp(speed, -scene.max_joint_speed, scene.max_joint_speed)
        limit = scene.joint_limit[joint]
        arm.angles[joint] = clamp(episode.angles[joint] + speed * TIME_STEP, -limit, limit)
    forward_kinematics(scene, arm)
    if _arm_on_ground(scene, hulls, arm):  # refused: the arm stays, so every velocity becomes zero
        pose_arm(scene, arm, episode.angles)
    for joint in range(JOINTS):
        episode.velocities[joint] = (arm.angles[joint] - episode.angles[joint]) / TIME_STEP
        episode.angles[joint] = arm.angles[joint]
