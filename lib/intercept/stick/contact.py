"""What touches what at the end of a step: exact contact behind spheres and capsules."""

import math
from typing import Any

from intercept.jit import inline
from intercept.stick import task
from intercept.stick.arm import STICK_BASE, STICK_TIP, centre_of, hull_on_ground, pose_of
from intercept.stick.convex import Pose, hulls_touch, near_segment, place, segments_near
from intercept.stick.scene import ARM_HULLS, STICK_HULL, WHOLE_DUCK
from intercept.stick.task import JOINTS, TIME_STEP
from intercept.stick.vectors import Vector, dot, row, scale, subtract, turn, vector

BODIES_IN_STICKS_REACH = 6  # the base and links 1-5; links 6 and 7 carry the stick


@inline
def duck_pose(episode: Any, steps: int, position: Vector) -> Pose:
    """The spin is constant, so the orientation is worked out only when a contact needs it."""
    spin = vector(episode.spin)
    rate = math.sqrt(dot(spin, spin))
    half_angle = rate * steps * TIME_STEP / 2
    axis, cosine = scale(spin, math.sin(half_angle) / rate), math.cos(half_angle)
    first_axis, first_cosine = vector(episode.thrown_as), episode.thrown_as[3]
    x = turn(turn((1.0, 0.0, 0.0), first_axis, first_cosine), axis, cosine)
    y = turn(turn((0.0, 1.0, 0.0), first_axis, first_cosine), axis, cosine)
    z = turn(turn((0.0, 0.0, 1.0), first_axis, first_cosine), axis, cosine)
    return (x, y, z), position


@inline
def _capsule(hull: Any, pose: Pose) -> tuple[Vector, Vector]:
    return place(pose, row(hull.capsule_ends, 0)), place(pose, row(hull.capsule_ends, 1))


@inline
def _touch(scene: Any, first: Any, first_pose: Pose, second: Any, second_pose: Pose) -> bool:
    (a, b), (c, d) = _capsule(first, first_pose), _capsule(second, second_pose)
    near = segments_near(a, b, c, d, first.capsule_radius + second.capsule_radius)
    return near and hulls_touch(scene, first, first_pose, second, second_pose)


@inline
def _duck_touches(scene: Any, hulls: Any, episode: Any, hull: Any, pose: Pose) -> bool:
    start, end = _capsule(hull, pose)
    if not near_segment(
        vector(episode.position), start, end, hull.capsule_radius + scene.duck_reach
    ):
        return False
    duck = duck_pose(episode, episode.steps, vector(episode.position))
    if _touch(scene, hulls[WHOLE_DUCK], duck, hull, pose):
        for piece in range(ARM_HULLS, WHOLE_DUCK):
            if _touch(scene, hulls[piece], duck, hull, pose):
                return True
    return False


@inline
def stick_near(scene: Any, hulls: Any, arms: Any, lane: int, body: int) -> bool:
    """The broad phase between the stick and a body of the arm. It never misses a contact."""
    base, tip = centre_of(arms, lane, STICK_BASE), centre_of(arms, lane, STICK_TIP)
    hull = hulls[body]
    if not near_segment(centre_of(arms, lane, body), base, tip, hull.reach + scene.stick_radius):
        return False
    start, end = _capsule(hull, pose_of(arms, lane, body))
    return segments_near(base, tip, start, end, hull.capsule_radius + scene.stick_radius)


@inline
def stick_touches_arm(scene: Any, hulls: Any, arms: Any, lane: int) -> bool:
    stick = hulls[STICK_HULL]
    for body in range(BODIES_IN_STICKS_REACH):
        if stick_near(scene, hulls, arms, lane, body) and hulls_touch(
            scene, stick, pose_of(arms, lane, JOINTS), hulls[body], pose_of(arms, lane, body)
        ):
            return True
    return False


@inline
def event(scene: Any, hulls: Any, arms: Any, lane: int, episode: Any) -> int:
    stick, position = hulls[STICK_HULL], vector(episode.position)
    base, tip = centre_of(arms, lane, STICK_BASE), centre_of(arms, lane, STICK_TIP)
    near = near_segment(position, base, tip, stick.margin + scene.duck_reach)
    if near and _duck_touches(scene, hulls, episode, stick, pose_of(arms, lane, JOINTS)):
        return task.STICK_HIT_PROJECTILE
    for body in range(ARM_HULLS):
        gap = subtract(position, centre_of(arms, lane, body))
        near = dot(gap, gap) <= (hulls[body].reach + scene.duck_reach) ** 2
        if near and _duck_touches(scene, hulls, episode, hulls[body], pose_of(arms, lane, body)):
            return task.PROJECTILE_HIT_ROBOT
    if stick_touches_arm(scene, hulls, arms, lane):
        return task.STICK_HIT_ROBOT
    low = position[2] <= scene.duck_reach
    if low and hull_on_ground(
        scene, hulls[WHOLE_DUCK], duck_pose(episode, episode.steps, position)
    ):
        return task.PROJECTILE_HIT_GROUND
    return task.IN_FLIGHT
