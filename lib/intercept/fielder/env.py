"""`intercept/Fielder-v0` for Gymnasium."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from intercept.fielder.cues import Cues, inputs_for
from intercept.fielder.flight import TIME_STEP, Angle, Position
from intercept.fielder.senses import Senses, check_cues, new_trial
from intercept.fielder.trial import (
    ANGLES,
    CATCHING_RADIUS,
    MAX_ACCELERATION,
    POSITIONS,
    launch_trial,
    step_trial,
)
from intercept.inputs import InputError, Model, choose

PICTURE_SIZE = (480, 240)
_PIXELS_A_METRE, _MARGIN = 5, 20


class _Start(Model):
    angle: Angle
    position: Position


class FielderEnv(gym.Env):
    """The action is an acceleration in m/s², and the observation the cues scaled to [0, 1].

    Keyword arguments beyond those named set the fields of `Senses`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / TIME_STEP)}  # noqa: RUF012

    def __init__(self, cues: Cues = "A", render_mode: str | None = None, **senses: Any) -> None:
        self.inputs = inputs_for(cues)
        self._trials = new_trial(self.inputs, Senses(**senses))
        self.trial = self._trials[0]
        self._seen = self.trial["seen"][: len(self.inputs)]
        self.observation_space = gym.spaces.Box(0, 1, self._seen.shape)
        self.action_space = gym.spaces.Box(-MAX_ACCELERATION, MAX_ACCELERATION, (1,))
        self.render_mode = render_mode and choose("render_mode", render_mode, ["rgb_array"])
        self._over = True

    def _observe(self) -> np.ndarray:
        check_cues(self._trials, self.inputs)
        return self._seen.astype(np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        """`options` may fix the launch `angle` (degrees) and the fielder's `position` (m)."""
        super().reset(seed=seed)
        rng = self.np_random
        drawn = {"angle": rng.uniform(*ANGLES), "position": rng.uniform(*POSITIONS)}
        start = _Start(**{**drawn, **(options or {})})
        launch_trial(self._trials, start.angle, start.position, rng)
        self._over = False
        return self._observe(), dict(start)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        action = np.asarray(action)
        numeric = action.shape == (1,) and action.dtype.kind in "fiu"
        if not (numeric and abs(float(action[0])) <= MAX_ACCELERATION):
            raise InputError(
                f"the action must have shape (1,) and lie within ±{MAX_ACCELERATION:g} m/s², "
                f"not {action!r}"
            )
        if self._over:
            raise gym.error.ResetNeeded("the ball is not in the air: call reset()")
        reward, self._over = step_trial(self._trials, float(action[0]), self.np_random)
        info: dict[str, Any] = {name: float(self.trial[name]) for name in ("position", "velocity")}
        if self._over:
            info |= {"landing": float(self.trial["landing"]), "is_success": reward == 0}
        return self._observe(), reward, self._over, False, info

    def render(self) -> Any:
        if not self.render_mode:
            return None
        trial = self.trial
        path = trial["flight"][: min(trial["step"] + 1, trial["airborne"]), :2]
        if self._over:
            path = np.vstack([path, [trial["landing"], 0]])
        return _draw(path, trial["position"])


def _draw(path: np.ndarray, position: float) -> np.ndarray:
    def pixel(x: float, y: float) -> tuple[float, float]:
        return _MARGIN + _PIXELS_A_METRE * x, PICTURE_SIZE[1] - _MARGIN - _PIXELS_A_METRE * y

    image = Image.new("RGB", PICTURE_SIZE, "#E8F4FB")
    draw = ImageDraw.Draw(image)
    draw.rectangle([(0, pixel(0, 0)[1]), PICTURE_SIZE], "#009E73")
    draw.line([pixel(*point) for point in path], "#999999")
    draw.line([pixel(position, 0), pixel(*path[-1])], "#56B4E9")
    reach = [pixel(position + side * CATCHING_RADIUS, 0) for side in (-1, 1)]
    draw.line(reach, "#F0E442", width=4)
    draw.line([pixel(position, 0), pixel(position, 2.5)], "#0072B2", width=4)
    draw.circle(pixel(position, 3.2), 4, "#0072B2")
    draw.circle(pixel(*path[-1]), 3, "#D55E00")
    return np.array(image)
