"""Contact within a step, for both simulators, where a body could pass through another.

Like PyBullet, the task looks for contact at the end of each step. With the default sizes and the
paper's conditions, that misses little but grazes. With smaller or faster bodies, the step is also
walked through in short strides, and ends if the duck's core (a ball that fits inside it) met the
stick or the arm. Grazes go unseen on both sides, so success does not jump where sweeping begins.
"""

import math
from typing import Any

from intercept.jit import inline, kernel
from intercept.stick import task
from intercept.stick.arm import LANES, STICK_BASE, STICK_TIP, centre_of, forward_kinematics, pose_of
from intercept.stick.contact import stick_touches_arm
from intercept.stick.convex import near_segment, segment_distance
from intercept.stick.scene import ARM_HULLS
from intercept.stick.task import JOINTS, LINKS, Condition, Task
from intercept.stick.vectors import Vector, add, dot, row, scale, subtract, vector

_DEFAULT = Task()
_PAPERS_FASTEST, _PAPERS_KICK = 5.0, 0.25
# Up to either of these, with the other at its default, under 1 episode in 4,000 loses a hit.
_LONGEST_STICK, _HIGHEST_ACCELERATION = 1.1, 200.0
_ARM_LENGTH = 1.0  # m, from the shoulder to the stick, rounded up
_STRIDE = 0.25  # of the distance at which the core touches the stick's axis


def stick_could_skip(rules: Task) -> bool:
    """Whether the stick could pass through the arm."""
    return rules.max_joint_speed > _DEFAULT.max_joint_speed


def _swings_fast(rules: Task) -> bool:
    length, acceleration = rules.stick_length, rules.acceleration
    return (
        rules.actions == "velocity"
        or length > _LONGEST_STICK
        or acceleration > _HIGHEST_ACCELERATION
        or (length > _DEFAULT.stick_length and acceleration > _DEFAULT.acceleration)
    )


def could_skip(rules: Task, condition: Condition) -> bool:
    return (
        stick_could_skip(rules)
        or rules.duck_scale < _DEFAULT.duck_scale
        or rules.stick_radius < _DEFAULT.stick_radius
        or _swings_fast(rules)
        or condition.speed[1] > _PAPERS_FASTEST
        or condition.kick > _PAPERS_KICK
    )


@inline
def _distance(a: Vector, b: Vector) -> float:
    return math.sqrt(dot(subtract(a, b), subtract(a, b)))


@inline
def _point(links: Any, link: int) -> Vector:
    """A float32 link position in float64."""
    return add(row(links, link), (0.0, 0.0, 0.0))


@inline
def _travel(scene: Any, links: Any, old_links: Any, angles: Any, old_angles: Any) -> float:
    """A bound on how far any link went: its chord, and what turning joints can add to that."""
    chord = turned = 0.0
    for link in range(LINKS):
        chord = max(chord, _distance(_point(links, link), _point(old_links, link)))
    for joint in range(JOINTS):
        turned += abs(angles[joint] - old_angles[joint])
    stick_length = _distance(row(scene.stick_ends, 0), row(scene.stick_ends, 1))
    return chord + turned**2 * (_ARM_LENGTH + stick_length) / 2


@inline
def _within_reach(scene: Any, hulls: Any, links: Any, duck: Vector, travel: float) -> bool:
    reach = travel + scene.duck_core
    base, tip = _point(links, STICK_BASE - 1), _point(links, STICK_TIP - 1)
    near = near_segment(duck, base, tip, reach + scene.stick_radius)
    for body in range(ARM_HULLS):
        centre = _point(links, body - 1) if body else row(scene.centre_of_mass, 0)
        near |= _distance(duck, centre) <= reach + hulls[body].reach
    return near


@inline
def _core_event(scene: Any, hulls: Any, arms: Any, lane: int, duck: Vector) -> int:
    base, tip = centre_of(arms, lane, STICK_BASE), centre_of(arms, lane, STICK_TIP)
    if near_segment(duck, base, tip, scene.duck_core + scene.stick_radius):
        return task.STICK_HIT_PROJECTILE
    for body in range(ARM_HULLS):
        hull, pose = hulls[body], pose_of(arms, lane, body)
        near = _distance(duck, pose[1]) <= scene.duck_core + hull.reach
        if near and segment_distance(scene, hull, pose, duck, duck) <= scene.duck_core:
            return task.PROJECTILE_HIT_ROBOT
    return task.IN_FLIGHT


@inline
def _first_event(
    scene: Any, hulls: Any, arms: Any, start: Any, end: Any, strides: int, stick_too: bool
) -> int:
    """Between two (joint angles, duck's position), both left out."""
    for first in range(1, strides, LANES):
        lanes = min(LANES, strides - first)
        for joint in range(JOINTS):
            stride = (end[0][joint] - start[0][joint]) / strides
            for lane in range(lanes):
                arms.angles[joint, lane] = start[0][joint] + (first + lane) * stride
        forward_kinematics(scene, arms, 0, lanes)
        for lane in range(lanes):
            duck = add(start[1], scale(subtract(end[1], start[1]), (first + lane) / strides))
            outcome = _core_event(scene, hulls, arms, lane, duck)
            if outcome != task.IN_FLIGHT:
                return outcome
            if stick_too and stick_touches_arm(scene, hulls, arms, lane):
                return task.STICK_HIT_ROBOT
    return task.IN_FLIGHT


@kernel
def sweep(
    episodes: Any,
    slots: Any,
    angles: Any,
    before: Any,
    stick_too: bool,
    scenes: Any,
    hulls: Any,
    scratch: Any,
) -> None:
    """Ends those of `slots` that skipped a contact since `before`: angles, links and positions."""
    scene, arms = scenes[0], scratch[0]
    old_angles, old_links, old_positions = before
    for slot in slots:
        episode = episodes[slot]
        start = old_angles[slot], row(old_positions, slot)
        end = angles[slot], vector(episode.position)
        travel = _travel(scene, episode.links, old_links[slot], end[0], start[0])
        travel += _distance(start[1], end[1])
        if stick_too or _within_reach(scene, hulls, episode.links, end[1], travel):
            strides = math.ceil(travel / (_STRIDE * (scene.duck_core + scene.stick_radius)))
            outcome = _first_event(scene, hulls, arms, start, end, strides, stick_too)
            if outcome != task.IN_FLIGHT:
                episode.outcome, episode.hit = outcome, outcome == task.STICK_HIT_PROJECTILE
