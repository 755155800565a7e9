"""One stick run in a folder of the user's choice: the work of `intercept train`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from intercept.agents.learner import recipe_for
from intercept.inputs import InputError, choose
from intercept.runs import captions, curves, store, training
from intercept.runs.cost import estimate_cost, require_consent
from intercept.runs.study import OUR_READING, RECIPES
from intercept.runs.study_files import as_study
from intercept.runs.workers import Workers


def _read_changes(changes: Sequence[str]) -> dict[str, str]:
    pairs = [tuple(map(str.strip, change.partition("=")[::2])) for change in changes]
    values = {pair[0]: pair[1] for pair in pairs}
    if len(values) < len(pairs) or not all(values.values()):
        raise InputError("set: give each key once, as in --set learning_rate=1e-3")
    return values


def train_one(
    out: Path,
    recipe: str,
    settings: dict[str, Any],
    changes: Sequence[str],
    workers: Workers,
    retrain: bool,
    confirm: Callable[[str], bool] | None,
) -> str:
    """`settings` are keys of a study. With `confirm`, a costly recipe asks before it starts."""
    study = as_study(choose("recipe", recipe, RECIPES))
    given = {key: value for key, value in settings.items() if value is not None}
    study = study.replace(
        recipe=recipe_for(settings["engine"], study.recipe),
        variants={OUR_READING: _read_changes(changes)},
        snapshots=(),
        **given,
    )
    folder, [(_, spec)] = out.expanduser().absolute(), study.runs()
    workers.check_cluster()
    store.check_folder(folder, spec)
    if confirm and study.ask_first and (retrain or not training.is_finished(folder, spec)):
        require_consent(estimate_cost([spec], workers, study.features), confirm)
    trained = training.train({folder: spec}, workers, study.features, retrain)
    run = store.Run(folder)
    end = curves.summarise(run.curve)
    return (
        f"{'Trained' if trained else 'Reused'} {out}: {spec.cell}, {spec.recipe.optimiser}, "
        f"{end['steps']:,} steps, {end['success']:.1f}% success at the end of training. "
        + f"It {end['status']}. " * (end["status"] != "learned")
        + captions.other_code(str(out), [run])
    ).strip()
