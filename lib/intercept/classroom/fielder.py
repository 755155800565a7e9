"""Learning curves for cues of your own on the fielder task, from one call."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from intercept.classroom.comparison import Comparison, refuse_options
from intercept.classroom.watch import watch
from intercept.classroom.watch_replay import Replay
from intercept.features import Feature
from intercept.fielder.cues import ALWAYS_OBSERVED, Cues, inputs_for
from intercept.fielder.senses import Senses, new_trial, survey
from intercept.fielder.training import (
    BLOCK,
    CLASS_READINGS,
    FINAL_SHARE,
    PERCENTILE,
    TRIALS,
    TrainedFielder,
    class_fielder,
    held_out_starts,
)
from intercept.inputs import Count, InputError, Real
from intercept.progress import progress_bar
from intercept.runs.captions import describe_seeds
from intercept.runs.study import Seeds
from intercept.runs.workers import Workers
from intercept.signatures import signature_on, verify_on

MAX_POINTS = 40  # of a learning curve

Signatures = dict[Feature, str]


class _Options(Workers):
    seeds: Seeds
    trials: Annotated[Count, Field(le=1_000_000, multiple_of=BLOCK)]
    trace: bool
    percentile: Annotated[Real, Field(ge=0, lt=50)]


def _set_name(inputs: Sequence[Feature]) -> str:
    return "+".join(cue.name for cue in inputs[len(ALWAYS_OBSERVED) :]) or "no further cue"


def _curve(caught: np.ndarray) -> pd.DataFrame:
    blocks = np.array_split(caught, min(MAX_POINTS, len(caught) // BLOCK))
    trained = np.cumsum([len(block) for block in blocks])
    return pd.DataFrame({"trained": trained, "success": [100 * block.mean() for block in blocks]})


def _verify(inputs: Sequence[Feature], signatures: Signatures, in_worker: bool = False) -> None:
    stored = {cue.name: signatures[cue] for cue in inputs if cue in signatures}
    verify_on(inputs, stored, survey(), in_worker)


def _in_worker(train: Callable, inputs: Any, seed: int, signatures: Signatures) -> TrainedFielder:
    _verify(inputs, signatures, in_worker=True)
    return train(inputs, seed)


class FielderComparison(Comparison):
    axis_labels = "Trials", "Caught in training (%)"
    throws: ClassVar[dict[str, str]] = {
        "angle": "Ball's launch angle (°)",
        "behind": "Landing point's distance behind the start (m)",
    }

    def __init__(
        self, fielders: dict[tuple[str, int], TrainedFielder], signatures: Signatures, source: str
    ) -> None:
        self._fielders, self._signatures = fielders, signatures
        curves = pd.concat({key: _curve(fielder.caught) for key, fielder in fielders.items()})
        curves = curves.droplevel(-1).reset_index(names=["set", "seed"])
        rows = [(*key, "baseline", fielder.final_rate) for key, fielder in fielders.items()]
        finals = pd.DataFrame(rows, columns=["set", "seed", "measured", "success"])
        super().__init__(curves, finals, ["baseline"], source)

    def fielder(self, cues: Any = None, seed: Any = None) -> TrainedFielder:
        """A trained fielder: that of the last set and the first seed, unless others are named."""
        fielder = self._fielders[self._chosen(cues, seed)]
        _verify(fielder.inputs, self._signatures)
        return fielder

    def _name(self, features: Any) -> str:
        return _set_name(inputs_for(features))

    def _play(self, name: str, seed: int, condition: Any) -> pd.DataFrame:
        if condition != "baseline":
            raise InputError("condition is an option for the arm, and these agents are fielders")
        starts = held_out_starts()
        played = self.fielder(name, seed).play(starts)
        missed = np.where(played.landing > played.final_position, "behind", "in front")
        return pd.DataFrame(
            {
                "episode": range(len(starts)),
                "condition": condition,
                "hit": played.caught,
                "outcome": np.where(played.caught, "Caught", np.char.add("Ball fell ", missed)),
                "angle": starts[:, 0],
                "behind": played.landing - starts[:, 1],
            }
        )

    def _replay(self, name: str, seed: int, condition: Any, episode: int) -> Replay:
        return watch(self.fielder(name, seed), condition, episode)


def compare_fielder(
    *cue_sets: Cues,
    seeds: Any = 3,
    trials: Any = TRIALS,
    trace: bool = True,
    percentile: float = PERCENTILE,
    workers: int = 1,
    ray: str = "",
    **unknown: Any,
) -> FielderComparison:
    """Trains each set, and compares each with the first.

    cue_sets: each is such as "B" or ["v_p", my_cue]. φ, the fielder's velocity and the flag for a
        ball in front are always there.
    trace: False takes a weaker learner, closer to the paper's text.
    percentile: a cue that the paper does not clip is clipped this many per cent in from each end.
    workers: runs take a fraction of a second, so by default they stay in this process.
    """
    refuse_options(unknown, compare_fielder)
    options = _Options(
        seeds=seeds, trials=trials, trace=trace, percentile=percentile, workers=workers, ray=ray
    )
    sets: dict[str, tuple[Feature, ...]] = {}
    for inputs in map(inputs_for, cue_sets):
        new_trial(inputs, Senses())  # names a faulty cue before any training
        if sets.setdefault(_set_name(inputs), inputs) != inputs:
            raise InputError(f"two different sets are named {_set_name(inputs)!r}: rename a cue")
    if not sets:
        raise InputError('give at least one set of cues, such as "A"')
    own = {cue for inputs in sets.values() for cue in inputs if not cue.built_in}
    signatures = {cue: signature_on(cue, survey()) for cue in own}
    runs = [(name, seed) for name in sets for seed in options.seeds]
    train = partial(
        class_fielder, trials=options.trials, trace=options.trace, percentile=options.percentile
    )
    if options.workers == 1 and not options.ray:
        fielders = {}
        with progress_bar("Training", len(runs), "run") as bar:
            for name, seed in runs:
                fielders[name, seed] = train(sets[name], seed)
                bar.update()
    else:
        pickle.dumps(own)  # a pool of workers would not say why it cannot
        jobs = {
            (n, seed): partial(_in_worker, train, sets[n], seed, signatures) for n, seed in runs
        }
        fielders = options.map("Training", jobs)

    source = (
        f"Adaptive heuristic critic in the compiled fielder simulator, {options.trials:,} trials a "
        f"run, {describe_seeds(options.seeds)}; reading {CLASS_READINGS[options.trace]}. "
        f"The end is the last {FINAL_SHARE:.0%} of the trials. Cues with no clip of the paper's "
        f"are clipped {options.percentile:g}% in from each end."
    )
    return FielderComparison(fielders, signatures, source)
