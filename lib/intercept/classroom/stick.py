"""Learning curves for feature sets of your own on the stick task, from one call."""

from pathlib import Path
from typing import Any

from intercept import paths
from intercept.classroom.comparison import Comparison
from intercept.features import Feature
from intercept.inputs import InputError
from intercept.report.stick_figures import learning_curves
from intercept.report.stick_further import features_table
from intercept.runs import files, training
from intercept.runs.options import Options
from intercept.runs.results import Entry, Results
from intercept.runs.spec import RunSpec, Trial
from intercept.runs.store import Run
from intercept.runs.study import MAX_RUNS, shipped_study
from intercept.stick.features import Observation, robot_features


def compare_stick(
    *feature_sets: Observation,
    frames: int = 1,
    seeds: Any = 3,
    steps: Any = "3M",
    condition: str = "baseline",
    **options: Any,
) -> Comparison:
    """Trains each set with the `short` recipe, and compares each with the first.

    A set is such as "joints" or ["joints", my_feature]. Runs are stored, so a second call trains
    only what changed. Final success is tested under `condition`. Further options: `simulator`,
    `engine`, `workers`, `ray` and `out`.
    """
    settings = Options(seeds=seeds, steps=steps, **options)
    study = shipped_study("short").replace(seeds=settings.seeds)
    root = settings.out or paths.output_root() / "classroom"
    if not 0 < len(feature_sets) * len(study.seeds) <= MAX_RUNS:
        raise InputError(f"give at least one feature set, and at most {MAX_RUNS} runs in all")
    own: dict[str, Feature] = {}
    for feature in (f for features in feature_sets for f in robot_features(features)):
        if not feature.built_in and own.setdefault(feature.name, feature) != feature:
            raise InputError(f"two different features are named {feature.name!r}: rename one")
    fields = {name: getattr(settings, name) for name in ("simulator", "engine", "steps")}
    recipe = study.recipe.for_engine(settings.engine)
    runs: dict[Path, RunSpec] = {}
    for features in feature_sets:
        spec = RunSpec.observing(features, frames=frames, seed=0, recipe=recipe, **fields)
        # The folder is named for all that the run is, so an edited feature gets a new one.
        folder = root / f"{spec.cell[:100]}-{files.digest(spec.model_dump_json().encode())[:10]}"
        runs |= {folder / f"seed-{seed}": spec.replace(seed=seed) for seed in study.seeds}
    trial = Trial(simulator=settings.simulator, condition=condition, steps=study.evaluation_steps)

    training.train(runs, settings, tuple(own.values()))
    training.evaluate({folder: [trial] for folder in runs}, settings, tuple(own.values()))
    results = Results.of(study.name, [Entry("", str(f), Run(f), [trial]) for f in runs])
    return Comparison(
        learning_curves([results]),
        features_table(results),
        {name: results.rate(name, count, trial.condition) for name, count in results.cells},
        {name: [f for f in runs if runs[f].observation == name] for name, _ in results.cells},
    )
