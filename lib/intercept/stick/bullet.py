"""The reference simulator: PyBullet moves the arm and the duck, and finds their contacts.

One PyBullet world serves the whole batch, each episode being put back into it for its step. So
a slot costs under a kilobyte, and a policy can act on all slots at once.
"""

import weakref
from typing import Any

import numpy as np

from intercept.jit import kernel
from intercept.stick import task
from intercept.stick.arm import LANES, pose_arm, propose_steps, settle_step
from intercept.stick.compiled import BODIES_IN_STICKS_REACH, stick_near
from intercept.stick.episodes import kick_duck, observe_duck
from intercept.stick.scene import ASSETS, build_world, pybullet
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
def _observe(episodes: Any) -> None:
    for slot in range(len(episodes)):
        observe_duck(episodes[slot])


def camera(size: tuple[int, int]) -> tuple[Any, Any]:
    """The view and projection matrices, each as 16 numbers in column order."""
    view = pybullet.computeViewMatrixFromYawPitchRoll((0, 0, 0.6), 3.5, 30, -16, 0, 2)
    return view, pybullet.computeProjectionMatrixFOV(46, size[0] / size[1], 0.1, 200)


class BulletSimulator(Simulator):
    def __init__(self, task: Task, slots: int, condition: str = "baseline", seed: int = 0) -> None:
        super().__init__(task, slots, condition, seed, measures=True)
        self.client, self.robot, self.duck = build_world(task)
        self._disconnect = weakref.finalize(self, pybullet.disconnect, self.client)
        self._torques = [task.motor_torque] * JOINTS
        self._duck_reach = float(self.scene["duck_reach"][0])
        self._ground = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=[_GROUND_DEPTH] * 3, physicsClientId=self.client
        )
        self._field: tuple[int, ...] = ()

    def step(self, actions: np.ndarray) -> None:
        _command(self.episodes, actions, self.scene, self.hulls, self.scratch)
        slots = np.flatnonzero(self.outcomes == task.IN_FLIGHT)
        speeds = (self.episodes["angles"] - self.measured["angles"])[slots] / TIME_STEP
        for slot, targets in zip(slots.tolist(), speeds.tolist(), strict=True):
            self._restore(slot)
            pybullet.setJointMotorControlArray(
                self.robot,
                _JOINTS,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=targets,
                forces=self._torques,
                physicsClientId=self.client,
            )
            pybullet.stepSimulation(self.client)
            self._measure(slot)
            self.outcomes[slot] = self._event(slot)
        _observe(self.episodes)

    def _restore(self, slot: int) -> None:
        episodes, measured, client = self.episodes, self.measured, self.client
        pybullet.resetJointStatesMultiDof(
            self.robot,
            _JOINTS,
            measured["angles"][slot, :, None].tolist(),
            measured["velocities"][slot, :, None].tolist(),
            client,
        )
        position, orientation = episodes["position"][slot], measured["orientation"][slot]
        pybullet.resetBasePositionAndOrientation(
            self.duck, position.tolist(), orientation.tolist(), client
        )
        velocity, spin = episodes["velocity"][slot], episodes["spin"][slot]
        pybullet.resetBaseVelocity(self.duck, velocity.tolist(), spin.tolist(), client)

    def _measure(self, slot: int) -> None:
        episodes, client = self.episodes, self.client
        angles, velocities, _, _ = zip(
            *pybullet.getJointStates(self.robot, _JOINTS, client), strict=True
        )
        position, orientation = pybullet.getBasePositionAndOrientation(self.duck, client)
        self.measured[slot] = angles, velocities, orientation
        episodes["position"][slot] = position
        episodes["velocity"][slot] = pybullet.getBaseVelocity(self.duck, client)[0]
        links = pybullet.getLinkStates(
            self.robot, _LINKS, computeForwardKinematics=True, physicsClientId=client
        )
        episodes["links"][slot] = [link[0] for link in links]

    def _touching(self, first: int, second: int, **parts: Any) -> list[int]:
        """The links of `first` that touch `second`."""
        points = pybullet.getClosestPoints(first, second, 0, physicsClientId=self.client, **parts)
        return [point[3] for point in points if point[8] <= 0]

    def _event(self, slot: int) -> int:
        if links := self._touching(self.robot, self.duck):
            return task.STICK_HIT_PROJECTILE if max(links) >= JOINTS else task.PROJECTILE_HIT_ROBOT
        near = _bodies_near_stick(
            self.measured["angles"][slot], self.scene, self.hulls, self.scratch
        )
        if near and any(
            self._touching(self.robot, self.robot, linkIndexA=link, linkIndexB=body - 1)
            for body in range(BODIES_IN_STICKS_REACH)
            for link in _STICK_LINKS
            if near >> body & 1
        ):
            return task.STICK_HIT_ROBOT
        if self.episodes["position"][slot, 2] <= 2 * self._duck_reach and self._touching(
            self.duck,
            -1,
            collisionShapeB=self._ground,
            collisionShapePositionB=(0, 0, -_GROUND_DEPTH),
        ):
            return task.PROJECTILE_HIT_GROUND
        return task.IN_FLIGHT

    def picture(self, slot: int, size: tuple[int, int]) -> np.ndarray:
        """An RGB image, (height, width, 3), of one slot on the soccer field."""
        here = {"physicsClientId": self.client}
        self._field = self._field or pybullet.loadSDF(
            str(ASSETS / "stadium_no_collision.sdf"), **here
        )
        self._restore(slot)
        width, height = size
        pixels = pybullet.getCameraImage(
            width, height, *camera(size), flags=pybullet.ER_NO_SEGMENTATION_MASK, **here
        )[2]
        return np.array(pixels, np.uint8).reshape(height, width, 4)[..., :3].copy()

    def close(self) -> None:
        self._disconnect()
