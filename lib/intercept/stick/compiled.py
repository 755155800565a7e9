"""The compiled simulator: a whole batch's step in one kernel."""

from typing import Any

import numpy as np

from intercept.jit import kernel
from intercept.stick import task
from intercept.stick.arm import LANES, propose_steps, settle_step
from intercept.stick.contact import event
from intercept.stick.episodes import kick_duck, observe_duck, observe_links
from intercept.stick.motors import follow_commands
from intercept.stick.simulator import Simulator
from intercept.stick.task import STRONG_MOTORS, TIME_STEP


@kernel
def _step(
    episodes: Any, measured: Any, actions: Any, scenes: Any, hulls: Any, scratch: Any
) -> None:
    scene, arms = scenes[0], scratch[0]
    for first in range(0, len(episodes), LANES):
        for lane in range(propose_steps(scene, arms, episodes, actions, first)):
            episode = episodes[first + lane]
            if episode.outcome != task.IN_FLIGHT:
                continue
            settle_step(scene, hulls, arms, lane, episode)
            if measured is not None:  # numba decides this as it compiles
                follow_commands(scene, arms, lane, episode.angles, measured[first + lane])
            kick_duck(episode)
            episode.velocity[2] -= task.GRAVITY * TIME_STEP
            for axis in range(3):
                episode.position[axis] += episode.velocity[axis] * TIME_STEP
            episode.steps += 1
            episode.outcome = event(scene, hulls, arms, lane, episode)
            observe_links(episode, arms, lane)
            observe_duck(episode)


class CompiledSimulator(Simulator):
    def _joints_lag(self) -> bool:
        """Strong motors follow their commands exactly, unless those reverse within one step."""
        return self.task.motor_torque < STRONG_MOTORS or self.task.actions == "velocity"

    def _advance(self, actions: np.ndarray) -> None:
        measured = self.measured if len(self.measured) else None
        _step(self.episodes, measured, actions, self.scene, self.hulls, self.scratch)
