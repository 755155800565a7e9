"""The arm's commanded motion, which both simulators follow.

Arms are posed `LANES` at a time, one in each lane of the CPU's vector registers.
"""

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
    sine_cosine,
    subtract,
)

FIRST_LINK_OVER_GROUND = 3  # lower links cannot reach it
LANES = 16
STICK_BASE, STICK_MIDDLE, STICK_TIP = range(ARM_HULLS, 1 + LINKS)

# Scratch space. Body 0 is the base, and each pose is at a centre of mass.
ARMS = np.dtype(
    [
        ("angles", "f8", (JOINTS, LANES)),
        ("axes", "f8", (3 * ARM_HULLS, 3, LANES)),
        ("centres", "f8", (1 + LINKS, 3, LANES)),
        # For the motors, one arm at a time.
        ("paths", "f8", (JOINTS, 3)),  # how each joint moves one link
        ("mass_matrix", "f8", (JOINTS, JOINTS)),
        ("bias", "f8", (JOINTS,)),
        ("new_speeds", "f8", (JOINTS,)),
    ]
)


@inline
def _read(vectors: Any, index: int, lane: int) -> Vector:
    at = np.uint64(lane)  # unsigned, so numba does not test for a negative index
    return vectors[index, 0, at], vectors[index, 1, at], vectors[index, 2, at]


@inline
def _write(vectors: Any, index: int, lane: int, value: Vector) -> None:
    at = np.uint64(lane)
    vectors[index, 0, at], vectors[index, 1, at], vectors[index, 2, at] = value


@inline
def centre_of(arms: Any, lane: int, body: int) -> Vector:
    return _read(arms.centres, body, lane)


@inline
def pose_of(arms: Any, lane: int, body: int) -> Pose:
    axes, first = arms.axes, 3 * body
    rotation = _read(axes, first, lane), _read(axes, first + 1, lane), _read(axes, first + 2, lane)
    return rotation, centre_of(arms, lane, body)


@inline
def _set_pose(arms: Any, lane: int, body: int, pose: Pose) -> None:
    (x, y, z), centre = pose
    _write(arms.axes, 3 * body, lane, x)
    _write(arms.axes, 3 * body + 1, lane, y)
    _write(arms.axes, 3 * body + 2, lane, z)
    _write(arms.centres, body, lane, centre)


@inline
def forward_kinematics(scene: Any, arms: Any, first: int, stop: int) -> None:
    """Fills in the poses of lanes `first` to `stop` from their angles."""
    upright = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    base = upright, row(scene.centre_of_mass, 0)
    for lane in range(first, stop):
        _set_pose(arms, lane, 0, base)
    for joint in range(JOINTS):
        origin, centre = row(scene.joint_origin, joint), row(scene.centre_of_mass, joint + 1)
        rest = scene.joint_axes
        rest_x, rest_y, rest_z = (
            row(rest, 3 * joint),
            row(rest, 3 * joint + 1),
            row(rest, 3 * joint + 2),
        )
        for lane in range(first, stop):
            parent = pose_of(arms, lane, joint)
            x, y, z = (
                rotate(parent[0], rest_x),
                rotate(parent[0], rest_y),
                rotate(parent[0], rest_z),
            )
            sine, cosine = sine_cosine(arms.angles[joint, np.uint64(lane)])
            axes = (
                add(scale(x, cosine), scale(y, sine)),
                subtract(scale(y, cosine), scale(x, sine)),
                z,
            )
            _set_pose(arms, lane, joint + 1, (axes, place((axes, place(parent, origin)), centre)))
    near_end, far_end = row(scene.stick_ends, 0), row(scene.stick_ends, 1)
    for lane in range(first, stop):
        hand = pose_of(arms, lane, JOINTS)
        start, tip = place(hand, near_end), place(hand, far_end)
        _write(arms.centres, STICK_BASE, lane, start)
        _write(arms.centres, STICK_MIDDLE, lane, scale(add(start, tip), 0.5))
        _write(arms.centres, STICK_TIP, lane, tip)


@inline
def hull_on_ground(scene: Any, hull: Any, pose: Pose) -> bool:
    ends = hull.capsule_ends
    if min(place(pose, row(ends, 0))[2], place(pose, row(ends, 1))[2]) > hull.capsule_radius:
        return False
    lowest = furthest_vertex(scene, hull, rotate_back(pose[0], (0.0, 0.0, -1.0)))
    return place(pose, lowest)[2] <= hull.margin


@inline
def _arm_on_ground(scene: Any, hulls: Any, arms: Any, lane: int) -> bool:
    for end in STICK_BASE, STICK_TIP:
        if centre_of(arms, lane, end)[2] <= scene.stick_radius:
            return True
    for body in range(FIRST_LINK_OVER_GROUND, ARM_HULLS):
        low = centre_of(arms, lane, body)[2] <= hulls[body].reach
        if low and hull_on_ground(scene, hulls[body], pose_of(arms, lane, body)):
            return True
    return False


@inline
def pose_arm(scene: Any, arms: Any, lane: int, angles: Any) -> None:
    for joint in range(JOINTS):
        arms.angles[joint, lane] = angles[joint]
    forward_kinematics(scene, arms, lane, lane + 1)


@inline
def propose_steps(scene: Any, arms: Any, episodes: Any, actions: Any, first: int) -> int:
    """Poses the arms of the slots from `first` as their actions ask. Returns how many."""
    lanes = min(LANES, len(episodes) - first)
    for lane in range(lanes):
        slot = np.uint64(first + lane)
        episode, fastest = episodes[slot], scene.max_joint_speed
        for joint in range(JOINTS):
            change = (actions[slot, joint] - 1.0) * scene.speed_change[joint]
            speed = clamp(scene.speed_kept * episode.velocities[joint] + change, -fastest, fastest)
            limit = scene.joint_limit[joint]
            arms.angles[joint, lane] = clamp(
                episode.angles[joint] + speed * TIME_STEP, -limit, limit
            )
    forward_kinematics(scene, arms, 0, lanes)
    return lanes


@inline
def settle_step(scene: Any, hulls: Any, arms: Any, lane: int, episode: Any) -> None:
    """Takes the proposed step, unless it meets the ground: then the arm stays, at rest."""
    if _arm_on_ground(scene, hulls, arms, lane):
        pose_arm(scene, arms, lane, episode.angles)
    for joint in range(JOINTS):
        angle = arms.angles[joint, lane]
        episode.velocities[joint] = (angle - episode.angles[joint]) / TIME_STEP
        episode.angles[joint] = angle
