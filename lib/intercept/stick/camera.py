"""Pictures of the arm and the duck on the soccer field, for either simulator."""

from typing import Any

import numpy as np

from intercept.stick.scene import ASSETS, World, pybullet
from intercept.stick.task import Task

View = tuple[Any, Any]  # the view and projection matrices, each as 16 numbers in column order


def default_view(size: tuple[int, int]) -> View:
    view = pybullet.computeViewMatrixFromYawPitchRoll((0, 0, 0.6), 3.5, 30, -16, 0, 2)
    return view, pybullet.computeProjectionMatrixFOV(46, size[0] / size[1], 0.1, 200)


class Camera(World):
    """A world of its own that is never stepped, so a picture cannot change an episode."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        pybullet.loadSDF(str(ASSETS / "stadium_no_collision.sdf"), physicsClientId=self.client)

    def picture(
        self,
        angles: np.ndarray,
        position: np.ndarray,
        orientation: np.ndarray,
        size: tuple[int, int],
        view: View | None = None,
    ) -> np.ndarray:
        """An RGB image, (height, width, 3), of the joints' angles and the duck's pose."""
        here = {"physicsClientId": self.client}
        for joint, angle in enumerate(angles):
            pybullet.resetJointState(self.robot, joint, angle, **here)
        pybullet.resetBasePositionAndOrientation(self.duck, position, orientation, **here)
        width, height = size
        matrices, flags = view or default_view(size), pybullet.ER_NO_SEGMENTATION_MASK
        pixels = pybullet.getCameraImage(width, height, *matrices, flags=flags, **here)[2]
        # A tuple unless PyBullet was built with NumPy, and `bytes` reads one fastest.
        return np.frombuffer(bytes(pixels), np.uint8).reshape(height, width, 4)[..., :3].copy()
