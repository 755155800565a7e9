"""Hand-coded fielders, and a loop that plays any fielder in the environment."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from intercept.agents.ahc import Played
from intercept.fielder.cues import PAPER_CLIPS
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import MAX_SAMPLES
from intercept.fielder.trial import MAX_ACCELERATION

Fielder = Callable[[np.ndarray, FielderEnv], float]  # (observation, environment) -> m/s²

CANCELLATION_GAIN = 40.0  # m/s² for each s⁻² of optical acceleration
STIFFNESS = 4.0  # s⁻², of the critically damped run to a known spot


def stand_still(observation: np.ndarray, env: FielderEnv) -> float:
    return 0.0


def cancel_optical_acceleration(observation: np.ndarray, env: FielderEnv) -> float:
    """Backs away while tan φ accelerates, and comes in while it slows."""
    low, high = PAPER_CLIPS["d2_tan"]
    scaled = observation[[cue.name for cue in env.inputs].index("d2_tan")]
    return CANCELLATION_GAIN * (low + (high - low) * scaled)


def know_the_landing(observation: np.ndarray, env: FielderEnv) -> float:
    trial = env.trial
    gap = trial["landing"] - trial["position"]
    return STIFFNESS * gap - 2 * STIFFNESS**0.5 * trial["velocity"]


BASELINES: dict[str, Fielder] = {
    "standing still": stand_still,
    "optical acceleration cancellation": cancel_optical_acceleration,
    "knows the landing point": know_the_landing,
}


def play(env: FielderEnv, fielder: Fielder, **reset: Any) -> Iterator[tuple[np.ndarray, dict]]:
    """One trial's observations and infos, from the launch to the landing."""
    observation, info = env.reset(**reset)
    yield observation, info
    while "landing" not in info:
        action = min(max(fielder(observation, env), -MAX_ACCELERATION), MAX_ACCELERATION)
        observation, _, _, _, info = env.step([action])
        yield observation, info


def play_starts(fielder: Fielder, starts: np.ndarray) -> Played:
    """As `TrainedFielder.play`, for a hand-coded fielder. It records no inputs."""
    env, ends = FielderEnv(), []
    positions = np.full((len(starts), MAX_SAMPLES), np.nan)
    for path, (angle, position) in zip(positions, starts, strict=True):
        steps = play(env, fielder, options={"angle": angle, "position": position})
        *airborne, end = (info for _, info in steps)
        path[: len(airborne)] = [info["position"] for info in airborne]
        ends.append(end)
    names = "is_success", "landing", "position", "velocity"
    return Played._make([*(np.array([end[n] for end in ends]) for n in names), positions, None])
