"""What the two simulators have in common: a batch of episodes, their starts and their state."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from intercept.stick.arm import ARMS
from intercept.stick.camera import Camera
from intercept.stick.episodes import (
    EPISODE,
    delay_sightings,
    duck_orientation,
    sampling_noise,
    seed_slots,
    start_episodes,
)
from intercept.stick.scene import geometry
from intercept.stick.sweep import could_skip, stick_could_skip, sweep
from intercept.stick.task import IN_FLIGHT, JOINTS, Task, condition_name, conditions_drawn

MEASURED = np.dtype(
    [("angles", "f8", (JOINTS,)), ("velocities", "f8", (JOINTS,)), ("orientation", "f8", (4,))]
)


class State(NamedTuple):
    """What a feature sees: read-only arrays with one row an episode."""

    joint_angles: np.ndarray  # (n, 7) rad
    joint_velocities: np.ndarray  # (n, 7) rad/s
    links: np.ndarray  # (n, 10, 3) m: arm links 1-7, then the stick's base, middle and tip
    projectile: np.ndarray  # (n, 3) m, as observed: any noise and delay are in it
    hit: np.ndarray  # (n,) 1 on the step on which the stick hits the projectile


def _key(seed: int) -> np.uint64:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


class Simulator(ABC):
    """Independent episodes in numbered slots. A finished one stays as it is until restarted."""

    def __init__(self, task: Task, slots: int, condition: Any = "baseline", seed: int = 0) -> None:
        self.task, self.condition = task, condition_name(condition)
        drawn = conditions_drawn(condition)
        self.conditions = np.array([(*c.speed, c.observation_noise, c.kick) for c in drawn])
        self.delay = drawn[0].delay  # none of those that are mixed has one
        self.sweeps = any(could_skip(task, each) for each in drawn)
        self._sweeps_stick = stick_could_skip(task)
        self.scene, self.hulls = geometry(task)
        self.scratch = np.zeros(1, ARMS)
        self.episodes = np.zeros(slots, EPISODE)
        self.outcomes = self.episodes["outcome"]
        self.measured = np.zeros(slots if self._joints_lag() else 0, MEASURED)
        self.sightings = np.zeros((slots, self.delay, 3), np.float32)  # not yet observed
        joints = self.measured if self._joints_lag() else self.episodes
        fields = (self.episodes[name] for name in ("links", "observed", "hit"))
        self.state = State(joints["angles"], joints["velocities"], *fields)
        for array in self.state:
            array.flags.writeable = False
        self.reseed(seed)

    @abstractmethod
    def _joints_lag(self) -> bool:
        """Whether the joints have a state of their own, apart from the commanded one."""

    @abstractmethod
    def _advance(self, actions: np.ndarray) -> None:
        """Moves and observes the unfinished episodes, and ends those that are then in contact."""

    def step(self, actions: np.ndarray) -> None:
        """Advances unfinished episodes by (n, 7) int8 actions, which the caller has checked."""
        if not (self.sweeps or self.delay):
            self._advance(actions)
            return
        flying, angles = np.flatnonzero(self.outcomes == IN_FLIGHT), self.state.joint_angles
        before = angles.copy(), self.state.links.copy(), self.episodes["position"].copy()
        self._advance(actions)
        if self.sweeps:
            world = self.scene, self.hulls, self.scratch
            sweep(self.episodes, flying, angles, before, self._sweeps_stick, *world)
        if self.delay:
            delay_sightings(self.episodes, flying, self.sightings)

    def seed(self, seed: int, slots: np.ndarray, places: np.ndarray) -> None:
        """From their next restart, `slots` play what these `places` play in a batch of `seed`."""
        seed_slots(self.episodes, slots, places, _key(seed))

    def reseed(self, seed: int) -> None:
        """Starts the seed's first episode in every slot."""
        slots = np.arange(len(self.episodes))
        self.seed(seed, slots, slots)
        self.restart(slots)

    def restart(self, slots: np.ndarray) -> None:
        start_episodes(self.episodes, slots, self.conditions, self.scene, self.scratch)
        if len(self.measured):
            self.measured["angles"][slots] = self.episodes["angles"][slots]
            self.measured["velocities"][slots] = 0
            self.measured["orientation"][slots] = self.episodes["thrown_as"][slots]
        if self.delay:
            self.sightings[slots] = self.episodes["observed"][slots, None]

    def sampling_noise(self) -> np.ndarray:
        return sampling_noise(self.episodes)

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self.task)

    def picture(self, slot: int, size: tuple[int, int]) -> np.ndarray:
        """An RGB image, (height, width, 3), of one slot on the soccer field."""
        episode, angles = self.episodes[slot], self.state.joint_angles[slot]
        return self._camera.picture(angles, episode["position"], duck_orientation(episode), size)

    def memory(self) -> dict[str, np.ndarray]:
        """Views of all that changes, for a checkpoint to save or to fill."""
        memory: dict[str, np.ndarray] = {
            "episodes": self.episodes.view(np.uint8),
            "measured": self.measured.view(np.uint8),
            "sightings": self.sightings,
        }
        return {name: array for name, array in memory.items() if array.size}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew: views of the episodes and PyBullet's worlds do not survive one."""
        return type(self), (self.task, len(self.episodes), self.condition), self.memory()

    def __setstate__(self, saved: dict[str, np.ndarray]) -> None:
        for name, array in self.memory().items():
            array[...] = saved[name]

    def close(self) -> None:
        """Frees whatever lives outside Python."""
        vars(self).pop("_camera", None)
