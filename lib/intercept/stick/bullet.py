"""The reference simulator: PyBullet moves the arm and the duck, and finds their contacts.

One PyBullet world serves the whole batch, each episode being put back into it for its step. So
a slot costs under a kilobyte, and a policy can act on all slots at once.
"""

from functools import cached_property
from typing import Any

import numpy as np

from intercept.jit import kernel
from intercept.stick import task
from intercept.stick.arm import LANES, pose_arm, propose_steps, settle_step
from intercept.stick.contact import BODIES_IN_STICKS_REACH, stick_near
from intercept.stick.episodes import kick_duck, observe_duck
from intercept.stick.scene import World, pybullet
from intercept.stick.simulator import Simulator
from intercept.stick.task import JOINTS, LINKS, TIME_STEP, Task

_JOINTS, _LINKS, _STICK_LINKS = range(JOINTS), range(LINKS), range(JOINTS, LINKS)
_GROUND_DEPTH = 100.0  # the ground is the top of a box, which the duck's hulls can be held against


@kernel
def _command(episodes: Any, actions: Any, scenes: Any, hulls: Any, scratch: Any) -> None:
    scene, arms = scenes[0], scratch[0]
    for first in range(0, len(episodes), LANES):
        for lane in range(propose_steps(scene, arms, episodes, actions, first)):
            episode = episodes[first + lane]
            if episode.outcome == task.IN_FLIGHT:
                settle_step(scene, hulls, arms, lane, episode)
                kick_duck(episode)
                episode.steps += 1


@kernel
def _bodies_near_stick(angles: Any, scenes: Any, hulls: Any, scratch: Any) -> int:
    """A bit for each body. PyBullet has no broad phase within one robot, so it borrows ours."""
    pose_arm(scenes[0], scratch[0], 0, angles)
    bits = 0
    for body in range(BODIES_IN_STICKS_REACH):
        bits |= stick_near(scenes[0], hulls, scratch[0], 0, body) << body
    return bits


@kernel
def _observe(episodes: Any, slots: Any) -> None:
    for slot in slots:
        observe_duck(episodes[slot])


class _GroundedWorld(World):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.ground = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=[_GROUND_DEPTH] * 3, physicsClientId=self.client
        )


class BulletSimulator(Simulator):
    @cached_property
    def world(self) -> _GroundedWorld:
        return _GroundedWorld(self.task)

    def _joints_lag(self) -> bool:
        return True

    def _advance(self, actions: np.ndarray) -> None:
        _command(self.episodes, actions, self.scene, self.hulls, self.scratch)
        slots = np.flatnonzero(self.outcomes == task.IN_FLIGHT)
        speeds = (self.episodes["angles"] - self.measured["angles"])[slots] / TIME_STEP
        for slot, targets in zip(slots.tolist(), speeds.tolist(), strict=True):
            self._restore(slot)
            pybullet.setJointMotorControlArray(
                self.world.robot,
                _JOINTS,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=targets,
                forces=[self.task.motor_torque] * JOINTS,
                physicsClientId=self.world.client,
            )
            pybullet.stepSimulation(self.world.client)
            self._measure(slot)
            self.outcomes[slot] = self._event(slot)
        _observe(self.episodes, slots)

    def _restore(self, slot: int) -> None:
        episodes, measured, client = self.episodes, self.measured, self.world.client
        pybullet.resetJointStatesMultiDof(
            self.world.robot,
            _JOINTS,
            measured["angles"][slot, :, None].tolist(),
            measured["velocities"][slot, :, None].tolist(),
            client,
        )
        position, orientation = episodes["position"][slot], measured["orientation"][slot]
        pybullet.resetBasePositionAndOrientation(
            self.world.duck, position.tolist(), orientation.tolist(), client
        )
        velocity, spin = episodes["velocity"][slot], episodes["spin"][slot]
        pybullet.resetBaseVelocity(self.world.duck, velocity.tolist(), spin.tolist(), client)

    def _measure(self, slot: int) -> None:
        episodes, client = self.episodes, self.world.client
        angles, velocities, _, _ = zip(
            *pybullet.getJointStates(self.world.robot, _JOINTS, client), strict=True
        )
        position, orientation = pybullet.getBasePositionAndOrientation(self.world.duck, client)
        self.measured[slot] = angles, velocities, orientation
        episodes["position"][slot] = position
        episodes["velocity"][slot] = pybullet.getBaseVelocity(self.world.duck, client)[0]
        links = pybullet.getLinkStates(
            self.world.robot, _LINKS, computeForwardKinematics=True, physicsClientId=client
        )
        episodes["links"][slot] = [link[0] for link in links]

    def _touching(self, first: int, second: int, **parts: Any) -> list[int]:
        """The links of `first` that touch `second`."""
        points = pybullet.getClosestPoints(
            first, second, 0, physicsClientId=self.world.client, **parts
        )
        return [point[3] for point in points if point[8] <= 0]

    def _event(self, slot: int) -> int:
        if links := self._touching(self.world.robot, self.world.duck):
            return task.STICK_HIT_PROJECTILE if max(links) >= JOINTS else task.PROJECTILE_HIT_ROBOT
        near = _bodies_near_stick(
            self.measured["angles"][slot], self.scene, self.hulls, self.scratch
        )
        if near and any(
            self._touching(self.world.robot, self.world.robot, linkIndexA=link, linkIndexB=body - 1)
            for body in range(BODIES_IN_STICKS_REACH)
            for link in _STICK_LINKS
            if near >> body & 1
        ):
            return task.STICK_HIT_ROBOT
        return task.PROJECTILE_HIT_GROUND if self._duck_on_ground(slot) else task.IN_FLIGHT

    def _duck_on_ground(self, slot: int) -> bool:
        *place, height = self.episodes["position"][slot].tolist()
        if height > 2 * self.scene["duck_reach"][0]:
            return False
        # The box moves in strides, so that it is under a duck that has been kicked far away.
        below = [*(_GROUND_DEPTH * round(value / _GROUND_DEPTH) for value in place), -_GROUND_DEPTH]
        box = {"collisionShapeB": self.world.ground, "collisionShapePositionB": below}
        return bool(self._touching(self.world.duck, -1, **box))

    def close(self) -> None:
        super().close()
        vars(self).pop("world", None)
