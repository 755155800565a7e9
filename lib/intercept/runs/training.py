"""Brings run folders to completion: trains and counts what is missing, and stores each step."""

import pickle
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, Timeout
from tqdm import tqdm

from intercept.features import Feature
from intercept.inputs import InputError
from intercept.progress import announce, progress_bar
from intercept.runs import curves, jobs, store
from intercept.runs.spec import Evaluation, RunSpec, differences
from intercept.runs.store import CHECKPOINT, FINAL_STATE, Checkpoint, Run, Spec
from intercept.runs.tensorboard import Events
from intercept.runs.workers import Chain, Workers

RETRAINING = ".retraining"  # marks each run of a retraining until all of them are done
PATIENCE = 1800.0  # seconds to wait for a lock whose holder stores nothing


def _acquire(lock: BaseFileLock, folder: Path) -> Chain:
    """Waits as a job, so that the driver goes on serving its other workers."""
    changed, deadline = None, 0.0
    while True:
        try:
            lock.acquire(timeout=0)
            return
        except Timeout:
            if changed is None:
                announce(f"Waiting for another command to finish with {folder}")
            if changed != (changed := folder.stat().st_mtime_ns):
                deadline = time.monotonic() + PATIENCE
            if time.monotonic() > deadline:
                raise InputError(
                    f"{lock.lock_file} is locked, and nothing has been stored there for "
                    f"{PATIENCE / 60:.0f} minutes. If no command is using it, remove that file."
                ) from None
            yield partial(time.sleep, 0.3)


def is_finished(folder: Path, spec: Spec) -> bool:
    stored = (folder / store.RECORD).exists() and not (folder / CHECKPOINT).exists()
    return stored and not differences(Run(folder).spec, spec)


def _starting_point(folder: Path, spec: Spec) -> Checkpoint:
    """Where the run was interrupted, or where a shorter one ended, or the beginning."""
    checkpoint = store.read_checkpoint(folder / CHECKPOINT)
    if (folder / store.RECORD).exists() and not checkpoint:
        checkpoint = store.read_checkpoint(folder / FINAL_STATE)
        _keep_as_snapshot(folder)
    checkpoint = replace(checkpoint or Checkpoint(spec), spec=spec)
    store.write_checkpoint(folder / CHECKPOINT, checkpoint)
    return checkpoint


def _keep_as_snapshot(folder: Path) -> None:
    shorter = Run(folder)
    shorter.copy_to(folder / f"{store.SNAPSHOT}{shorter.spec.steps}")


def _work(spec: Spec, iterations: int | None = None) -> int:
    """For the progress bar: steps of a stick run, and one for a block of fielders."""
    if isinstance(spec, RunSpec):
        return spec.recipe.batch * (spec.iterations if iterations is None else iterations)
    return int(iterations is None)


def _train(folder: Path, spec: Spec, own: Sequence[Feature], study: dict, bar: tqdm) -> Chain:
    lock = store.lock(folder)
    yield from _acquire(lock, folder)
    with ExitStack() as stack:
        stack.callback(lock.release)
        store.check_folder(folder, spec)  # again: another command may have come first
        if is_finished(folder, spec):
            return
        checkpoint, events = _starting_point(folder, spec), None
        done = _work(spec, checkpoint.iteration)
        bar.total -= done
        if isinstance(spec, RunSpec):
            events = stack.enter_context(closing(Events(folder, done)))
        while True:
            made = yield partial(jobs.advance, checkpoint, own, jobs.SECONDS_A_CHECKPOINT)
            for name, product in made.snapshots.items():
                store.publish(folder / name, spec, product, study)
            if made.finished:
                break
            checkpoint = made.checkpoint
            store.write_checkpoint(folder / CHECKPOINT, checkpoint)
            if events:
                events.write(checkpoint.arrays["curve"])
            bar.update(-done + (done := _work(spec, checkpoint.iteration)))
        # The checkpoint goes last. If this is cut short, the next command repeats the last job.
        if made.checkpoint:
            store.write_checkpoint(folder / FINAL_STATE, made.checkpoint)
        store.publish(folder, spec, made.finished, study)
        (folder / CHECKPOINT).unlink()
        if events:
            events.write(curves.from_csv(made.finished.contents[store.CURVE]))
        bar.update(_work(spec) - done)


def _begin_again(runs: Mapping[Path, Spec]) -> None:
    """After an interruption, the runs that this retraining has reached are not begun again."""
    marked = [folder for folder in runs if (folder / RETRAINING).exists()]
    interrupted = any((folder / CHECKPOINT).exists() for folder in marked)
    for folder, spec in runs.items():
        if not (interrupted and folder in marked):
            with store.lock(folder).acquire(timeout=PATIENCE):
                if (folder / store.RECORD).exists() and differences(Run(folder).spec, spec):
                    _keep_as_snapshot(folder)
                begun, ours = store.read_checkpoint(folder / CHECKPOINT), [jobs.code_digest(spec)]
                if not begun or begun.provenance.get("code", ours) != ours:
                    store.write_checkpoint(folder / CHECKPOINT, Checkpoint(spec))
                (folder / RETRAINING).touch()


def train(
    runs: Mapping[Path, Spec],
    workers: Workers,
    own: Sequence[Feature] = (),
    retrain: bool = False,
    studies: Mapping[Path, dict[str, Any]] | None = None,
) -> list[Path]:
    """Returns the folders that needed training. `studies` has what each run's record says of it."""
    for folder, spec in runs.items():
        store.check_folder(folder, spec)
    pickle.dumps(own)  # a feature that cannot go to a worker says so, by name
    if retrain:
        _begin_again(runs)
    todo = {folder: spec for folder, spec in runs.items() if not is_finished(folder, spec)}
    if todo:
        unit = " steps" if isinstance(next(iter(todo.values())), RunSpec) else "job"
        with progress_bar("Training", sum(map(_work, todo.values())), unit) as bar:
            labels = studies or {}
            workers.drive(
                {str(f): _train(f, spec, own, labels.get(f, {}), bar) for f, spec in todo.items()}
            )
    for folder in runs:
        if (folder / RETRAINING).exists():
            (folder / RETRAINING).unlink(missing_ok=True)
    return list(todo)


def _count(folder: Path, wanted: Sequence[Evaluation], own: Sequence[Feature], bar: tqdm) -> Chain:
    lock = store.lock(folder)
    yield from _acquire(lock, folder)
    try:
        run = Run(folder)
        policy = run.policy(own)
        for evaluation in wanted:
            if evaluation not in run.evaluations():
                counts = yield partial(jobs.count, policy, evaluation, run.spec.feature_hashes)
                run.add_evaluation(evaluation, counts, jobs.provenance())
            bar.update()
    finally:
        lock.release()


def count(
    wanted: Mapping[Path, Sequence[Evaluation]], workers: Workers, own: Sequence[Feature] = ()
) -> int:
    """Stores these evaluations of the runs, and returns how many they were."""
    if total := sum(map(len, wanted.values())):
        with progress_bar("Evaluating", total, "job") as bar:
            workers.drive({str(f): _count(f, each, own, bar) for f, each in wanted.items() if each})
    return total
