"""One fielder's training and testing, under one reading of the paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from intercept.agents import ahc
from intercept.features import Feature
from intercept.fielder.cues import Cues, inputs_for
from intercept.fielder.env import FielderEnv
from intercept.fielder.readings import departures, learning_rule, senses_under
from intercept.fielder.senses import Senses, check_cues, new_trial
from intercept.fielder.trial import ANGLES, POSITIONS

TRIALS = 10_000
BLOCK = 50  # trials a point of a learning curve, as in the paper's Figure 4
FINAL_SHARE = 0.1  # the final catch rate is over this share of the trials
TEST_TRIALS = 500
_WEIGHTS, _LAUNCHES, _EXPLORATION, _TESTING = range(4)  # streams of random numbers

# For users' own cues, with a trace and without. The settings are those that suited sets A, B and C
# best on average in the shipped search.
CLASS_READINGS = {True: "floored-sigma+trace+flat-spot", False: "floored-sigma+flat-spot"}
CLASS_SETTINGS = {
    True: ahc.Settings(
        actor_rate=0.0199,
        critic_rate=0.0393,
        discount=0.972,
        trace_decay=0.956,
        least_sigma=0.991,
        initial_spread=2.95,
    ),
    False: ahc.Settings(
        actor_rate=0.00449,
        critic_rate=0.009,
        discount=0.952,
        trace_decay=0.0,
        least_sigma=2.52,
        initial_spread=2.07,
    ),
}
# Tight enough that a cue with a pole, such as d2_tan, keeps its detail: see extras/fielder_cues.
PERCENTILE = 20.0


def draw_starts(rng: np.random.Generator, count: int, angles: tuple[float, float]) -> np.ndarray:
    """(count, 2) launch angles and fielder positions."""
    low, high = np.transpose([angles, POSITIONS])
    return rng.uniform(low, high, (count, 2))


def held_out_starts(angles: tuple[float, float] = ANGLES, count: int = TEST_TRIALS) -> np.ndarray:
    return draw_starts(np.random.default_rng([_TESTING, 0]), count, angles)


@dataclass(frozen=True)
class TrainedFielder:
    inputs: tuple[Feature, ...]
    reading: str
    senses: Senses
    settings: ahc.Settings
    actor: np.ndarray
    caught: np.ndarray  # each training trial
    steps: int

    @property
    def curve(self) -> np.ndarray:
        """Catches in each block of trials."""
        return self.caught.reshape(-1, BLOCK).sum(axis=1)

    @property
    def final_rate(self) -> float:
        """Per cent caught at the end of training, exploration included."""
        return 100 * float(self.caught[-round(FINAL_SHARE * len(self.caught)) :].mean())

    @property
    def checksum(self) -> float:
        """The summed size of the actor's weights, by which a run is recognised."""
        return float(np.abs(self.actor).sum())

    @property
    def limited(self) -> bool:
        return "limits" in departures(self.reading)

    def env(self, render_mode: str | None = None) -> FielderEnv:
        """The task as this fielder met it in training."""
        motion = "limited" if self.limited else "free"
        return FielderEnv(self.inputs, render_mode, motion, **dict(self.senses))

    def __call__(self, observation: np.ndarray, env: Any) -> float:
        """Makes this a fielder for `baselines.play`."""
        return ahc.mean_action(self.actor, observation.astype(float))

    def play(self, starts: np.ndarray, substitute: Any = np.nan, **senses: Any) -> ahc.Played:
        """`substitute` broadcasts to (steps, inputs): what is shown in place of each cue."""
        trials = new_trial(self.inputs, self.senses.replace(**senses), self.limited)
        trials["substitute"][0, :, : len(self.inputs)] = substitute
        played = ahc.play(trials, starts, self.actor, np.random.default_rng([_TESTING, 1]))
        check_cues(trials, self.inputs)
        return played


def train_fielder(
    cues: Cues,
    reading: str,
    settings: ahc.Settings,
    seed: int,
    trials: int = TRIALS,
    angles: tuple[float, float] = ANGLES,
    senses: Senses = Senses(),  # noqa: B008  (it is frozen)
) -> TrainedFielder:
    inputs, senses = inputs_for(cues), senses_under(reading, senses)
    trial = new_trial(inputs, senses, "limits" in departures(reading))
    rng = np.random.default_rng([_WEIGHTS, seed])
    memory = ahc.new_memory(len(inputs), settings.initial_spread, rng)
    starts = draw_starts(np.random.default_rng([_LAUNCHES, seed]), trials, angles)
    rng = np.random.default_rng([_EXPLORATION, seed])
    caught, steps = ahc.learn(trial, starts, memory, learning_rule(reading, settings), rng)
    check_cues(trial, inputs)
    return TrainedFielder(inputs, reading, senses, settings, memory[0], caught, steps)


def class_fielder(
    cues: Cues,
    seed: int = 0,
    trials: int = TRIALS,
    trace: bool = True,
    percentile: float = PERCENTILE,
) -> TrainedFielder:
    """A fielder for any cues, with settings that favour none of them."""
    reading, settings = CLASS_READINGS[trace], CLASS_SETTINGS[trace]
    senses = Senses(percentile=percentile)
    return train_fielder(cues, reading, settings, seed, trials, senses=senses)
