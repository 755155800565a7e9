"""`intercept/Fielder-v0` for Gymnasium."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from intercept.fielder.cues import Cues, inputs_for
from intercept.fielder.flight import TIME_STEP, Angle, Position
from intercept.fielder.senses import Senses, check_cues, connect_cues, new_trial
from intercept.fielder.trial import (
    ANGLES,
    CATCHING_RADIUS,
    MAX_ACCELERATION,
    POSITIONS,
    launch_trial,
    step_trial,
)
from intercept.inputs import InputError, Model, choose

# The largest action, in m/s². Free motion's is a bound for Gymnasium, far above any learner's.
ACTION_LIMITS = {"limited": MAX_ACCELERATION, "free": 100.0}
PICTURE_SIZE = (480, 240)
_PIXELS_A_METRE, _MARGIN = 5, 20


class _Start(Model):
    angle: Angle
    position: Position


class FielderEnv(gym.Env):
    """The action is an acceleration in m/s², and the observation the cues scaled to [0, 1].

    `motion` is "limited" to 5 m/s² and 10 m/s, or "free" as in the paper, which clips only inputs.
    Keyword arguments beyond those named set the fields of `Senses`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / TIME_STEP)}  # noqa: RUF012

    def __init__(
        self,
        cues: Cues = "A",
        render_mode: str | None = None,
        motion: str = "limited",
        **senses: Any,
    ) -> None:
        self.inputs, self.senses = inputs_for(cues), Senses(**senses)
        self.motion = choose("motion", motion, ACTION_LIMITS)
        self._trials = new_trial(self.inputs, self.senses, self.motion == "limited")
        self.observation_space = gym.spaces.Box(0, 1, (len(self.inputs),))
        limit = ACTION_LIMITS[self.motion]
        self.action_space = gym.spaces.Box(-limit, limit, (1,))
        self.render_mode = render_mode and choose("render_mode", render_mode, ["rgb_array"])
        self._over = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _trials=state["_trials"].copy())
        connect_cues(self._trials, self.inputs, self.senses)

    @property
    def trial(self) -> Any:
        """The `TRIAL` under way."""
        return self._trials[0]

    def _observe(self) -> np.ndarray:
        check_cues(self._trials, self.inputs)
        return self._trials["seen"][0, : len(self.inputs)].astype(np.float32)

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
        action, limit = np.asarray(action), ACTION_LIMITS[self.motion]
        numeric = action.shape == (1,) and action.dtype.kind in "fiu"
        if not (numeric and abs(float(action[0])) <= limit):
            raise InputError(
                f"the action must have shape (1,) and lie within ±{limit:g} m/s², not {action!r}"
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
        return _draw(trial["flight"][: trial["step"] + 1, :2], trial["position"])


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
