"""What the two simulators have in common: a batch of episodes, their starts and their state."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from intercept.inputs import choose
from intercept.stick.arm import ARMS
from intercept.stick.episodes import EPISODE, sampling_noise, seed_slots, start_episodes
from intercept.stick.scene import geometry
from intercept.stick.task import CONDITIONS, JOINTS, MIXED, Task

MEASURED = np.dtype(
    [("angles", "f8", (JOINTS,)), ("velocities", "f8", (JOINTS,)), ("orientation", "f8", (4,))]
)


class State(NamedTuple):
    """What a feature sees: read-only arrays with one row an episode."""

    joint_angles: np.ndarray  # (n, 7) rad
    joint_velocities: np.ndarray  # (n, 7) rad/s
    links: np.ndarray  # (n, 10, 3) m: arm links 1-7, then the stick's base, middle and tip
    projectile: np.ndarray  # (n, 3) m, as observed: any observation noise is in it
    hit: np.ndarray  # (n,) 1 on the step on which the stick hits the projectile


class Simulator(ABC):
    """Independent episodes in numbered slots. A finished one stays as it is until restarted."""

    def __init__(self, task: Task, slots: int, condition: str, seed: int, measures: bool) -> None:
        """With `measures`, the joints have a state of their own, apart from the commanded one."""
        condition = choose("condition", condition, (*CONDITIONS, MIXED))
        names = CONDITIONS if condition == MIXED else [condition]
        self.conditions = np.array([CONDITIONS[name] for name in names])
        self.scene, self.hulls = geometry(task)
        self.scratch = np.zeros(1, ARMS)
        self.episodes = np.zeros(slots, EPISODE)
        self.outcomes = self.episodes["outcome"]
        self.measured = np.zeros(slots if measures else 0, MEASURED)
        joints = self.measured if measures else self.episodes
        fields = (self.episodes[name] for name in ("links", "observed", "hit"))
        self.state = State(joints["angles"], joints["velocities"], *fields)
        for array in self.state:
            array.flags.writeable = False
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        """Starts the seed's first episode in every slot."""
        seed_slots(self.episodes, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
        self.restart_all()

    def restart(self, slots: np.ndarray) -> None:
        start_episodes(self.episodes, slots, self.conditions, self.scene, self.scratch)
        if len(self.measured):
            self.measured["angles"][slots] = self.episodes["angles"][slots]
            self.measured["velocities"][slots] = 0
            self.measured["orientation"][slots] = self.episodes["thrown_as"][slots]

    def restart_all(self) -> None:
        self.restart(np.arange(len(self.episodes)))

    def sampling_noise(self) -> np.ndarray:
        return sampling_noise(self.episodes)

    def memory(self) -> dict[str, np.ndarray]:
        """Views of all that changes, for a checkpoint to save or to fill."""
        measured = {"measured": self.measured.view(np.uint8)} if len(self.measured) else {}
        return {"episodes": self.episodes.view(np.uint8), **measured}

    @abstractmethod
    def step(self, actions: np.ndarray) -> None:
        """Advances unfinished episodes by (n, 7) int8 actions, which the caller has checked."""

    def close(self) -> None:  # noqa: B027
        """Frees whatever lives outside Python."""
