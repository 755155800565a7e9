"""How near the duck and the stick are, surface to surface."""

import math
from typing import Any

import numpy as np

from intercept.jit import inline, kernel
from intercept.stick import task
from intercept.stick.contact import duck_pose
from intercept.stick.convex import nearest_on_segment, segment_distance
from intercept.stick.scene import ARM_HULLS, WHOLE_DUCK
from intercept.stick.task import JOINTS, LINKS
from intercept.stick.vectors import dot, row, set_vector, subtract, vector

# One episode at one step.
MOMENT = np.dtype(
    [
        ("slot", "i8"),
        ("steps", "i8"),
        ("duck", "f8", (3,)),
        ("base", "f8", (3,)),  # of the stick
        ("tip", "f8", (3,)),
    ]
)


@kernel
def note_moments(episodes: Any, slots: Any, moments: Any, count: int) -> int:
    """Adds the present moment of `slots` after the first `count`. Returns the new count."""
    for index, slot in enumerate(slots):
        episode, moment = episodes[slot], moments[count + index]
        moment.slot, moment.steps = slot, episode.steps
        set_vector(moment.duck, vector(episode.position))
        set_vector(moment.base, row(episode.links, JOINTS))
        set_vector(moment.tip, row(episode.links, LINKS - 1))
    return count + len(slots)


@inline
def _centre_gap(scene: Any, moment: Any) -> float:
    duck = vector(moment.duck)
    gap = nearest_on_segment(
        subtract(vector(moment.base), duck), subtract(vector(moment.tip), duck)
    )
    return math.sqrt(dot(gap, gap)) - scene.stick_radius


@inline
def _gap(scene: Any, hulls: Any, episode: Any, moment: Any) -> float:
    pose, least = duck_pose(episode, moment.steps, vector(moment.duck)), math.inf
    base, tip = vector(moment.base), vector(moment.tip)
    for piece in range(ARM_HULLS, WHOLE_DUCK):
        least = min(least, segment_distance(scene, hulls[piece], pose, base, tip))
    return max(0.0, least - scene.stick_radius)


@kernel
def closest_gaps(episodes: Any, moments: Any, rows: Any, scenes: Any, hulls: Any) -> np.ndarray:
    """The least gap of each group of moments, where `rows` gives each moment's group."""
    scene, least = scenes[0], np.full(rows.max() + 1, np.inf)
    for index, moment in enumerate(moments):  # a cheap upper bound spares most exact distances
        episode = episodes[moment.slot]
        hit = episode.outcome == task.STICK_HIT_PROJECTILE and moment.steps == episode.steps
        least[rows[index]] = 0.0 if hit else min(least[rows[index]], _centre_gap(scene, moment))
    for index, moment in enumerate(moments):
        if max(0.0, _centre_gap(scene, moment) - scene.duck_reach) < least[rows[index]]:
            gap = _gap(scene, hulls, episodes[moment.slot], moment)
            least[rows[index]] = min(least[rows[index]], gap)
    return least
