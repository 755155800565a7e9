"""One fielder's training and testing, under one reading of the paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from intercept.agents import ahc
from intercept.features import Feature
from intercept.fielder.cues import Cues, inputs_for
from intercept.fielder.senses import Senses, check_cues, new_trial
from intercept.fielder.trial import ANGLES, POSITIONS
from intercept.inputs import Model

TRIALS = 10_000
BLOCK = 50  # trials a point of a learning curve, as in the paper's Figure 4
FINAL_SHARE = 0.1  # the final catch rate is over this share of the trials
TEST_TRIALS = 500
_WEIGHTS, _LAUNCHES, _EXPLORATION, _TESTING = range(4)  # streams of random numbers


class Reading(Model):
    """The defaults follow the paper to the letter."""

    repaired_sigma: bool = False
    trace: bool = False
    limited_motion: bool = False
    senses: Senses = Senses()

    @property
    def departures(self) -> int:
        # The appendix computes derivatives by calculus, from positions and velocities alone.
        derivatives = self.senses.derivatives != "analytic"
        return self.repaired_sigma + self.trace + self.limited_motion + derivatives

    def columns(self) -> dict[str, str]:
        return {
            "sigma": "repaired" if self.repaired_sigma else "as printed",
            "trace": "yes" if self.trace else "no",
            "derivatives": self.senses.derivatives,
            "motion": "limited" if self.limited_motion else "free",
        }

    def __str__(self) -> str:
        parts = ", ".join(f"{name}: {value}" for name, value in self.columns().items())
        return f"{parts}, clip on d²φ/dt²: {self.senses.d2_phi_clip:g}"


def draw_starts(rng: np.random.Generator, count: int, angles: tuple[float, float]) -> np.ndarray:
    """(count, 2) launch angles and fielder positions."""
    low, high = np.transpose([angles, POSITIONS])
    return rng.uniform(low, high, (count, 2))


def held_out_starts(angles: tuple[float, float] = ANGLES, count: int = TEST_TRIALS) -> np.ndarray:
    return draw_starts(np.random.default_rng([_TESTING, 0]), count, angles)


@dataclass(frozen=True)
class TrainedFielder:
    inputs: tuple[Feature, ...]
    reading: Reading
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

    def __call__(self, observation: np.ndarray, env: Any) -> float:
        """Makes this a fielder for `baselines.play`."""
        return ahc.mean_action(self.actor, observation.astype(float))

    def play(self, starts: np.ndarray, substitute: Any = np.nan, **senses: Any) -> ahc.Played:
        """`substitute` broadcasts to (steps, inputs): what is shown in place of each cue."""
        reading = self.reading
        trials = new_trial(self.inputs, reading.senses.replace(**senses), reading.limited_motion)
        trials["substitute"][0, :, : len(self.inputs)] = substitute
        played = ahc.play(trials, starts, self.actor, np.random.default_rng([_TESTING, 1]))
        check_cues(trials, self.inputs)
        return played


def train_fielder(
    cues: Cues,
    reading: Reading,
    settings: ahc.Settings,
    seed: int,
    trials: int = TRIALS,
    angles: tuple[float, float] = ANGLES,
) -> TrainedFielder:
    inputs = inputs_for(cues)
    rules = new_trial(inputs, reading.senses, reading.limited_motion)
    rng = np.random.default_rng([_WEIGHTS, seed])
    memory = ahc.new_memory(len(inputs), settings.initial_spread, rng)
    rates = (
        settings.actor_rate,
        settings.critic_rate,
        settings.discount,
        settings.trace_decay * reading.trace,
        settings.least_sigma,
    )
    starts = draw_starts(np.random.default_rng([_LAUNCHES, seed]), trials, angles)
    rng = np.random.default_rng([_EXPLORATION, seed])
    caught, steps = ahc.learn(rules, starts, memory, rates, reading.repaired_sigma, rng)
    check_cues(rules, inputs)
    return TrainedFielder(inputs, reading, memory[0], caught, steps)
