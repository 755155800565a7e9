"""An episode's record, its start and its noise, which both simulators share.

Every random number is a hash of the seed, the slot, the episode's number in that slot and the
draw's place in the episode. So every policy meets the same throws, kicks and noise in both
simulators, however long its earlier episodes lasted.
"""

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from intercept.jit import inline, kernel
from intercept.stick import task
from intercept.stick.arm import centre_of, pose_arm
from intercept.stick.task import JOINTS, LINKS
from intercept.stick.vectors import set_vector

EPISODE = np.dtype(
    [
        ("slot_key", "u8"),
        ("number", "u8"),
        ("key", "u8"),
        ("steps", "i8"),
        ("outcome", "i8"),
        ("angles", "f8", (JOINTS,)),  # commanded
        ("velocities", "f8", (JOINTS,)),
        ("position", "f8", (3,)),  # of the duck's centre of mass
        ("velocity", "f8", (3,)),
        ("thrown_as", "f8", (4,)),  # its orientation at step 0: a quaternion (x, y, z, w)
        ("spin", "f8", (3,)),
        ("observation_noise", "f8"),
        ("kick", "f8"),
        ("links", "f4", (LINKS, 3)),
        ("observed", "f4", (3,)),
        ("hit", "f4"),
    ]
)

# Where each use finds its draws among those of one step.
_KICK, _OBSERVATION, _SAMPLING, _START, _DRAWS_A_STEP = 0, 6, 12, 20, 64


def duck_orientation(episode: Any) -> np.ndarray:
    """The quaternion (x, y, z, w) to which its constant spin has brought the duck."""
    spun = Rotation.from_rotvec(episode["spin"] * episode["steps"] * task.TIME_STEP)
    return (spun * Rotation.from_quat(episode["thrown_as"])).as_quat()


@inline
def _mix(key: Any, index: Any) -> Any:
    """Output number `index` of the SplitMix64 generator seeded with `key`."""
    z = key + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def _uniform(episode: Any, draw: int, low: float, high: float) -> float:
    bits = _mix(episode.key, episode.steps * _DRAWS_A_STEP + draw) >> np.uint64(11)
    return low + (high - low) * float(np.int64(bits)) * 2.0**-53


@inline
def _normal(episode: Any, draw: int) -> float:
    """Uses two draws (Box-Muller)."""
    radius = math.sqrt(-2 * math.log(1 - _uniform(episode, draw, 0.0, 1.0)))
    return radius * math.cos(_uniform(episode, draw + 1, 0.0, math.tau))


@inline
def kick_duck(episode: Any) -> None:
    if episode.kick > 0:
        for axis in range(3):
            episode.velocity[axis] += episode.kick * _normal(episode, _KICK + 2 * axis)


@inline
def observe_duck(episode: Any) -> None:
    for axis in range(3):
        noise = episode.observation_noise
        if noise > 0:
            noise *= _normal(episode, _OBSERVATION + 2 * axis)
        episode.observed[axis] = episode.position[axis] + noise
    episode.hit = episode.outcome == task.STICK_HIT_PROJECTILE


@inline
def observe_links(episode: Any, arms: Any, lane: int) -> None:
    links = episode.links
    for link in range(LINKS):
        links[link, 0], links[link, 1], links[link, 2] = centre_of(arms, lane, 1 + link)


@inline
def _throw(episode: Any, slowest: float, fastest: float) -> None:
    bearing = _uniform(episode, _START + 2, 0.0, math.tau)
    speed = _uniform(episode, _START + 3, slowest, fastest)
    rise = _uniform(episode, _START + 4, 0.0, task.MAX_THROW_RISE)
    x, y = math.cos(bearing), math.sin(bearing)
    distance = task.THROW_DISTANCE
    set_vector(episode.position, (distance * x, distance * y, task.THROW_HEIGHT))
    set_vector(episode.velocity, (-speed * x, -speed * y, rise))
    for axis in range(3):
        episode.spin[axis] = _uniform(episode, _START + 5 + axis, -task.MAX_SPIN, task.MAX_SPIN)
    share = _uniform(episode, _START + 8, 0.0, 1.0)  # Shoemake's uniformly random rotation
    for pair, length in enumerate((math.sqrt(share), math.sqrt(1 - share))):
        angle = _uniform(episode, _START + 9 + pair, 0.0, math.tau)
        episode.thrown_as[2 * pair] = length * math.sin(angle)
        episode.thrown_as[2 * pair + 1] = length * math.cos(angle)


@kernel
def delay_sightings(episodes: Any, slots: Any, sightings: Any) -> None:
    """Swaps what `slots` have just seen for the oldest of their (n, delay, 3) `sightings`."""
    for slot in slots:
        seen = episodes[slot].observed
        oldest = sightings[slot, episodes[slot].steps % sightings.shape[1]]
        for axis in range(3):
            seen[axis], oldest[axis] = oldest[axis], seen[axis]


@kernel
def seed_slots(episodes: Any, slots: Any, places: Any, key: Any) -> None:
    """Gives each of `slots` the episodes of that place in a batch with this key."""
    for index, slot in enumerate(slots):
        episodes[slot].slot_key = _mix(key, places[index])
        episodes[slot].number = 0


@kernel
def start_episodes(episodes: Any, slots: Any, conditions: Any, scenes: Any, scratch: Any) -> None:
    """Starts the next episode in each of `slots`, under one of the (k, 4) `conditions`."""
    scene, arms = scenes[0], scratch[0]
    for slot in slots:
        episode = episodes[slot]
        episode.key = _mix(episode.slot_key, episode.number)
        episode.number += np.uint64(1)
        episode.steps, episode.outcome = 0, task.IN_FLIGHT
        condition = int(_uniform(episode, _START, 0.0, len(conditions)))
        slowest, fastest, episode.observation_noise, episode.kick = conditions[condition]
        for joint in range(JOINTS):
            episode.angles[joint] = episode.velocities[joint] = 0.0
        limit = scene.joint_limit[0]
        episode.angles[0] = _uniform(episode, _START + 1, -limit, limit)
        episode.angles[1] = task.START_SHOULDER_ANGLE
        _throw(episode, slowest, fastest)
        pose_arm(scene, arms, 0, episode.angles)
        observe_links(episode, arms, 0)
        observe_duck(episode)


@kernel
def sampling_noise(episodes: Any) -> np.ndarray:
    """(n, 7) uniform numbers with which a policy samples this step's actions."""
    noise = np.empty((len(episodes), JOINTS))
    for slot in range(len(episodes)):
        for joint in range(JOINTS):
            noise[slot, joint] = _uniform(episodes[slot], _SAMPLING + joint, 0.0, 1.0)
    return noise
