"""How cues reach the fielder: the form of their derivatives, their clips, noise and delay."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from intercept.features import Feature
from intercept.fielder.cues import ALWAYS_OBSERVED, BUILT_IN, DERIVATIVES, PAPER_CLIPS, State
from intercept.fielder.flight import TIME_STEP, fly
from intercept.fielder.native import address_of, raise_what_stopped_a_cue
from intercept.fielder.trial import ANGLES, MAX_ACCELERATION, POSITIONS, TRIAL
from intercept.inputs import InputError, Model, Real, Whole, one_of

DERIVATIVE_FORMS = ("analytic", "analytic with own acceleration", "finite differences")
SURVEY_TRIALS = 200


class Senses(Model):
    derivatives: Annotated[str, one_of("form of derivative", DERIVATIVE_FORMS)] = "analytic"
    d2_phi_clip: Annotated[Real, Field(gt=0)] = 0.2  # the paper gives none
    # A cue with no clip of the paper's is clipped this many per cent in from each end of its
    # values in the survey. Without `paper_clips`, every optional cue is.
    percentile: Annotated[Real, Field(ge=0, lt=50)] = 5.0
    paper_clips: bool = True
    noise: Annotated[Real, Field(ge=0, le=1)] = 0.0  # standard deviation, as a share of the clip
    delay: Annotated[Whole, Field(le=20)] = 0  # in steps of 0.1 s

    def clip(self, cue: Feature) -> tuple[float, float]:
        fixed = {**PAPER_CLIPS, "d2_phi": (-self.d2_phi_clip, self.d2_phi_clip)}
        if cue.name in ALWAYS_OBSERVED or (self.paper_clips and cue.name in fixed):
            return fixed[cue.name]
        states = survey()
        values = cue.checked(states, len(states.ball_x))
        low, high = np.percentile(values, [self.percentile, 100 - self.percentile])
        if low == high:  # a flag that is seldom raised
            low, high = values.min(), values.max()
        if low == high:
            raise InputError(f"cue {cue.name!r} is {low:g} in every state, so it tells nothing")
        return float(low), float(high)


@cache
def survey() -> State:
    """The states of a fielder who accelerates at random under the training launches."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(SURVEY_TRIALS):
        ball = fly(rng.uniform(*ANGLES)).samples
        acceleration = rng.uniform(-MAX_ACCELERATION, MAX_ACCELERATION, len(ball))
        acceleration[0] = 0  # a trial starts at rest, which is a state that every cue must survive
        velocity = np.cumsum(acceleration) * TIME_STEP
        position = rng.uniform(*POSITIONS) + np.cumsum(velocity) * TIME_STEP
        rows.append(np.column_stack([ball, position, velocity, acceleration]))
    columns = np.concatenate(rows).T.copy()
    columns.flags.writeable = False
    return State._make(columns)


def new_trial(inputs: Sequence[Feature], senses: Senses, limited: bool = True) -> np.ndarray:
    """An array of one `TRIAL` with its rules set."""
    trials = np.zeros(1, TRIAL)
    trial = trials[0]
    trial["limited"], trial["inputs"], trial["substitute"] = limited, len(inputs), np.nan
    trial["feels_acceleration"] = senses.derivatives == "analytic with own acceleration"
    trial["noise"], trial["delay"] = senses.noise, senses.delay
    connect_cues(trials, inputs, senses)  # first, as it refreshes an edited cue's helpers
    for index, cue in enumerate(inputs):
        trial["low"][index], trial["high"][index] = senses.clip(cue)
    return trials


def connect_cues(trials: np.ndarray, inputs: Sequence[Feature], senses: Senses) -> None:
    """Points the trial at the cues' machine code, whose addresses hold in this process alone."""
    trial = trials[0]
    for index, cue in enumerate(inputs):
        source = cue
        if senses.derivatives == "finite differences" and cue.name in DERIVATIVES:
            name, trial["order"][index] = DERIVATIVES[cue.name]
            source = BUILT_IN[name]
        trial["address"][index] = address_of(source, survey())


def check_cues(trials: np.ndarray, inputs: Sequence[Feature]) -> None:
    """Compiled code cannot raise an error that names the cue, so call this after it."""
    raise_what_stopped_a_cue()
    if failed := int(trials["failed_input"][0]):
        trials["failed_input"] = 0
        raise InputError(f"cue {inputs[failed - 1].name!r} failed or gave NaN during a trial")
