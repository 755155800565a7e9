"""Films a recorded throw with PyBullet's meshes, close up, as the duck comes from the right."""

import numpy as np
from PIL import Image, ImageDraw

from intercept.analysis.style import ORANGE, SKY
from intercept.stick.camera import Camera
from intercept.stick.play import Recording
from intercept.stick.scene import pybullet
from intercept.stick.task import Task

SIZE = (560, 380)
# The camera depends on the throw alone, so that two agents' films of it can stand side by side.
TOWARD_THROWER, HEIGHT, DISTANCE = 0.5, 0.75, 4.2  # m: the point looked at, and from how far
PITCH, FIELD_OF_VIEW = -14, 32  # degrees


class CloseUp:
    def __init__(self, history: Recording, task: Task) -> None:
        self._history, self._camera = history, Camera(task)
        bearing = np.arctan2(history.position[0, 1], history.position[0, 0])
        target = TOWARD_THROWER * np.cos(bearing), TOWARD_THROWER * np.sin(bearing), HEIGHT
        self._view = (
            pybullet.computeViewMatrixFromYawPitchRoll(
                target, DISTANCE, np.degrees(bearing), PITCH, roll=0, upAxisIndex=2
            ),
            pybullet.computeProjectionMatrixFOV(FIELD_OF_VIEW, SIZE[0] / SIZE[1], 0.1, 200),
        )

    def picture(self, step: int) -> np.ndarray:
        """An RGB image, (height, width, 3)."""
        history = self._history
        pose = history.joint_angles[step], history.position[step], history.orientation[step]
        return self._camera.picture(*pose, SIZE, self._view)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Where (k, 3) points of the scene fall in a picture: (k, 2), from its top left corner."""
        view, projection = np.reshape(self._view, (2, 4, 4))
        x, y, _, w = (np.insert(points, 3, 1, axis=1) @ view @ projection).T
        return np.column_stack([1 + x / w, 1 - y / w]) * SIZE / 2

    def with_paths(self, step: int) -> np.ndarray:
        """The picture, with the duck's path so far and the places where the agent saw it."""
        image = Image.fromarray(self.picture(step))
        draw = ImageDraw.Draw(image)
        path = self.pixels(self._history.position[: step + 1])
        for true, seen in zip(path, self.pixels(self._history.observed), strict=False):
            draw.circle(tuple(seen), 1.5, SKY)
            draw.circle(tuple(true), 1.5, ORANGE)
        return np.array(image)
