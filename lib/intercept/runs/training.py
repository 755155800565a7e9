"""Brings run folders to completion: trains what is missing, and stores each checkpoint."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from filelock import BaseFileLock, Timeout
from tqdm import tqdm

from intercept.features import Feature
from intercept.progress import announce, progress_bar
from intercept.runs import jobs, store
from intercept.runs.provenance import provenance
from intercept.runs.spec import RunSpec, Trial
from intercept.runs.store import Checkpoint, Run
from intercept.runs.workers import Chain, Workers


def _acquire(lock: BaseFileLock, folder: Path) -> Chain:
    """Waits as a job, so that the driver goes on serving its other workers."""
    announced = False
    while True:
        try:
            lock.acquire(timeout=0)
            return
        except Timeout:
            if not announced:
                announce(f"Waiting for another command to finish with {folder}")
                announced = True
            yield partial(time.sleep, 0.3)


def is_finished(folder: Path) -> bool:
    """A last checkpoint means that the run's files were still being replaced."""
    checkpoint = store.read_checkpoint(folder)
    return (folder / store.RECORD).exists() and not (checkpoint and checkpoint.done)


def _unfinished(folder: Path, retrain: bool) -> bool:
    return not is_finished(folder) or (retrain and (folder / store.CHECKPOINT).exists())


def _train(folder: Path, spec: RunSpec, own: Sequence[Feature], retrain: bool, bar: tqdm) -> Chain:
    lock = store.lock(folder)
    yield from _acquire(lock, folder)
    try:
        store.check_folder(folder, spec)  # again: another command may have come first
        if not _unfinished(folder, retrain):
            return
        checkpoint = store.read_checkpoint(folder) or Checkpoint(spec)
        bar.total -= checkpoint.steps
        while not checkpoint.done:
            before = checkpoint.steps
            checkpoint = yield partial(jobs.advance, checkpoint, own, jobs.SECONDS_A_CHECKPOINT)
            store.write_checkpoint(folder, checkpoint)
            bar.update(checkpoint.steps - before)
        store.publish(folder, checkpoint)
    finally:
        lock.release()


def train(
    runs: Mapping[Path, RunSpec],
    workers: Workers,
    own: Sequence[Feature] = (),
    retrain: Path | None = None,
) -> list[Path]:
    """Returns the folders that needed training.

    To train finished runs anew, name a folder as `retrain`. It holds a mark until all are done,
    so that the same command after an interruption goes on instead of starting over.
    """
    for folder, spec in runs.items():
        store.check_folder(folder, spec)
    for spec in {spec.cell: spec for spec in runs.values() if spec.feature_hashes}.values():
        jobs.survey(spec, own)
    if retrain and not (retrain / ".retraining").exists():
        for folder, spec in runs.items():
            with store.lock(folder):
                if not (folder / store.CHECKPOINT).exists():
                    store.write_checkpoint(folder, Checkpoint(spec))
        (retrain / ".retraining").touch()
    todo = {folder: spec for folder, spec in runs.items() if _unfinished(folder, bool(retrain))}
    if todo:
        steps = sum(s.recipe.iterations(s.steps) * s.recipe.batch for s in todo.values())
        with progress_bar("Training", steps, " steps") as bar:
            workers.drive({str(f): _train(f, s, own, bool(retrain), bar) for f, s in todo.items()})
    if retrain:
        (retrain / ".retraining").unlink(missing_ok=True)
    return list(todo)


def _evaluate(folder: Path, trials: Sequence[Trial], own: Sequence[Feature], bar: tqdm) -> Chain:
    lock = store.lock(folder)
    yield from _acquire(lock, folder)
    try:
        run = Run(folder)
        policy = run.policy()
        for trial in trials:
            if trial not in run.evaluations():
                counts = yield partial(jobs.evaluate, policy, run.spec, own, trial)
                run.add_evaluation(trial, counts, provenance())
            bar.update()
    finally:
        lock.release()


def evaluate(
    wanted: Mapping[Path, Sequence[Trial]], workers: Workers, own: Sequence[Feature] = ()
) -> int:
    """Stores the evaluations that the runs lack, and returns how many those were."""
    stored = {folder: Run(folder).evaluations() for folder in wanted}
    missing = {f: [t for t in trials if t not in stored[f]] for f, trials in wanted.items()}
    total = sum(map(len, missing.values()))
    if total:
        with progress_bar("Evaluating", total, "job") as bar:
            workers.drive({str(f): _evaluate(f, t, own, bar) for f, t in missing.items() if t})
    return total
