"""Learning curves for feature sets of your own on the stick task, from one call."""

import pickle
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from intercept.agents.learner import recipe_for
from intercept.agents.policy import Policy
from intercept.classroom.comparison import Comparison, refuse_options
from intercept.classroom.evaluate import evaluate
from intercept.classroom.watch import watch
from intercept.classroom.watch_replay import Replay
from intercept.features import Feature
from intercept.inputs import InputError, Model
from intercept.runs.results import Results
from intercept.runs.run import run
from intercept.runs.spec import Engine
from intercept.runs.store import load_policy
from intercept.runs.study import as_recipe
from intercept.stick.features import Observation, observation_name, robot_features, widths
from intercept.stick.task import CHOICES, JOINTS, ConditionNames, FrameCount, Task

RECIPE = "short"
TEST_EPISODES = 2048  # for each agent, in `episodes` and `failures`


class _Options(Model):
    """Those that a study does not check under the same name and meaning."""

    frames: FrameCount
    conditions: ConditionNames
    engine: Engine


class StickComparison(Comparison):
    """`results` has the tables that `intercept.load` gives."""

    axis_labels = "Millions of steps", "Success in training (%)"
    throws: ClassVar[dict[str, str]] = {
        "bearing": "Throw's bearing from the arm (°)",
        "rise": "Throw's upward speed (m/s)",
        "speed": "Throw's horizontal speed (m/s)",
    }

    def __init__(
        self, results: Results, sets: dict[str, Any], conditions: Sequence[str], source: str
    ) -> None:
        self.results, self._sets = results, sets
        curves = results.curves.assign(trained=results.curves.steps / 1e6)
        curves = curves.rename(columns={"observation": "set"})[
            ["set", "seed", "trained", "success"]
        ]
        finals = results.evaluations.rename(columns={"observation": "set", "condition": "measured"})
        super().__init__(curves, finals[["set", "seed", "measured", "success"]], conditions, source)
        runs = results.runs
        self.folders = {name: list(map(Path, runs.run[runs.observation == name])) for name in sets}
        self._simulator = results.evaluations.simulator.iloc[0]

    def policy(self, features: Any = None, seed: Any = None) -> Policy:
        """A trained policy: that of the last set and the first seed, unless others are named."""
        name, seed = self._chosen(features, seed)
        return load_policy(self.folders[name][self.seeds.index(seed)], self._sets[name])

    def columns(self, features: Any = None) -> dict[str, list[int]]:
        """The columns of a set's observations that each feature fills, in all the frames."""
        policy = self.policy(features)
        sizes = widths(policy.features)
        owners = np.tile(np.repeat(list(sizes), list(sizes.values())), policy.frames)
        return {name: np.flatnonzero(owners == name).tolist() for name in sizes}

    def _name(self, features: Any) -> str:
        return observation_name(robot_features(features))

    def _play(self, name: str, seed: int, condition: Any) -> pd.DataFrame:
        policy = self.policy(name, seed)
        return evaluate(policy, condition, TEST_EPISODES, simulator=self._simulator)

    def _replay(self, name: str, seed: int, condition: Any, episode: int) -> Replay:
        return watch(self.policy(name, seed), condition, episode, simulator=self._simulator)


def _try_out(features: Sequence[Feature], conditions: Sequence[Any], task: Any) -> None:
    """Shows a fault in a user's feature at once, and not from each worker or after training."""
    rng = np.random.default_rng(0)

    def flail(observations: np.ndarray) -> np.ndarray:
        return rng.integers(CHOICES, size=(len(observations), JOINTS))

    if not all(feature.built_in for feature in features):
        pickle.dumps(features)  # a pool of workers would not say why it cannot
        for condition in conditions:
            evaluate(flail, condition, 1, observation=features, frames=1, task=task)


def compare_stick(
    *feature_sets: Observation,
    frames: int = 1,
    seeds: Any = 3,
    steps: Any = "3M",
    condition: Any = None,
    conditions: Any = None,
    recipe: Any = None,
    task: Any = None,
    train_under: Any = "baseline",
    simulator: str = "compiled",
    engine: str = "native",
    retrain: bool = False,
    workers: int = 0,
    ray: str = "",
    out: str | PathLike[str] | None = None,
    **unknown: Any,
) -> StickComparison:
    """Trains each set, and compares each with the first. A second call trains only what changed.

    feature_sets: each is such as "joints" or ["joints", my_feature].
    condition, conditions: one or several for the final test, beside "baseline".
    recipe: a recipe's name, or changes to `short`, such as {"learning_rate": 3e-4}.
    task: changes to the task, such as {"stick_length": 0.5}.
    """
    refuse_options(unknown, compare_stick)
    if not feature_sets:
        raise InputError('give at least one set of features, such as "joints"')
    if condition is not None and conditions is not None:
        raise InputError("give condition or conditions, not both")
    tested = next(each for each in (condition, conditions, "baseline") if each is not None)
    options = _Options(frames=frames, conditions=tested, engine=engine)
    sets = list(dict.fromkeys(map(robot_features, feature_sets)))
    for features in sets:
        _try_out(features, (train_under, *options.conditions), task)
    short = recipe_for(options.engine, as_recipe(RECIPE))
    study = {
        "observations": sets,
        "seeds": seeds,
        "steps": steps,
        "recipe": as_recipe({} if recipe is None else recipe, short),
        "task": Task() if task is None else task,
        "train_under": train_under,
        "simulator": simulator,
        "evaluate_in": simulator,
        **dict(options),
    }
    results = run(study, out, retrain=retrain, workers=workers, ray=ray)

    spec = results.parts[0].run.spec
    settings = {"recipe": RECIPE if recipe is None else recipe, "frames": spec.frames}
    settings |= spec.task.model_dump(exclude_defaults=True)
    settings |= {"trained under": spec.condition} if spec.condition != "baseline" else {}
    source = ", ".join(f"{name} {value}" for name, value in settings.items())
    source = f"With {source}{results.source.removeprefix(results.name)}"
    named = {observation_name(features): features for features in sets}
    return StickComparison(results, named, options.conditions, source)
