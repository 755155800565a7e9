"""The work that workers do. Jobs read and write no files, so they can run on any machine."""

import platform
import time
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import safetensors.numpy

from intercept.agents.learner import ENGINES, make_learner
from intercept.agents.policy import Policy
from intercept.features import Feature
from intercept.runs import curves
from intercept.runs.spec import Counts, Evaluation, RunSpec
from intercept.runs.store import CURVE, POLICY, SNAPSHOT, Checkpoint, Product, Spec
from intercept.sources import source_digest
from intercept.stick.features import verify
from intercept.stick.play import play

SECONDS_A_CHECKPOINT = 10.0


class Advance(NamedTuple):
    """What one job made of a run."""

    checkpoint: Checkpoint | None  # of a finished run, only if it can go on to more steps
    snapshots: dict[str, Product]  # by the names of their folders
    finished: Product | None


def code_digest(spec: Spec) -> str:
    """Of the source that makes such a run."""
    if isinstance(spec, RunSpec):
        return source_digest(ENGINES[spec.engine].partition(":")[0], "intercept.stick.play")
    return source_digest(type(spec).__module__)


def provenance(*libraries: str) -> dict[str, Any]:
    """What is recorded beside a result, and never decides whether it is reused."""
    names = "intercept", "numpy", "numba", "pybullet", *libraries
    return {
        "versions": {"python": platform.python_version(), **{n: version(n) for n in names}},
        "system": f"{platform.system()} {platform.machine()}",
    }


def advance(checkpoint: Checkpoint, own: Sequence[Feature], seconds: float) -> Advance:
    """Trains for about `seconds`, and at least one iteration. Where it stops changes no result."""
    spec = checkpoint.spec
    if not isinstance(spec, RunSpec):
        began = time.process_time()
        tables = spec.play()
        return Advance(None, {}, table_product(spec, tables, time.process_time() - began))
    if "weights.0" in checkpoint.arrays:  # format 1's last checkpoint is the finished run
        tensors = dict(checkpoint.arrays)
        curve = curves.widen(tensors.pop("curve"))
        return Advance(None, {}, _product(tensors, curve, checkpoint.provenance))
    with closing(make_learner(spec.engine, spec.setup(own), checkpoint.iteration)) as learner:
        return _train(learner, checkpoint, seconds)


def table_product(spec: Spec, tables: dict[str, pd.DataFrame], cpu_seconds: float) -> Product:
    contents = {
        f"{name}.csv": table.to_csv(index=False, lineterminator="\n").encode()
        for name, table in tables.items()
    }
    facts = {"code": [code_digest(spec)], "cpu_seconds": round(cpu_seconds, 2)}
    return Product(contents, provenance() | facts)


def _product(tensors: dict[str, np.ndarray], curve: np.ndarray, facts: dict[str, Any]) -> Product:
    tensors = {name: np.ascontiguousarray(t) for name, t in tensors.items()}  # as safetensors needs
    return Product({POLICY: safetensors.numpy.save(tensors), CURVE: curves.to_csv(curve)}, facts)


def _train(learner: Any, start: Checkpoint, seconds: float) -> Advance:
    spec, iteration, before = start.spec, start.iteration, start.provenance
    curve = curves.widen(start.arrays.get("curve", curves.EMPTY))
    if iteration:
        learner.restore(start.arrays)
    facts = learner.facts()
    facts |= provenance(*facts.pop("libraries"))
    # Format 1 did not record its code.
    facts["code"] = sorted({*before.get("code", ["unknown"] * bool(iteration)), code_digest(spec)})
    deadline, began = time.monotonic() + seconds, time.process_time()

    def so_far() -> dict[str, Any]:
        spent = before.get("cpu_seconds", 0) + time.process_time() - began
        return facts | {"cpu_seconds": round(spent, 2)}

    def done() -> bool:
        passed = spec.stop_at and len(curve) and curves.steps_to(spec.stop_at, curve) > 0
        return iteration == spec.iterations or bool(passed)

    snapshots = {}
    while not done():
        curve = curves.extend(curve, spec.recipe.batch, *learner.iterate(iteration))
        iteration += 1
        for steps in spec.snapshots:
            if spec.recipe.iterations(steps) == iteration:
                snapshots[f"{SNAPSHOT}{steps}"] = _product(
                    learner.policy_tensors(), curve, so_far()
                )
        out_of_time = time.monotonic() > deadline and learner.may_pause(iteration)
        if out_of_time or learner.must_pause(iteration):
            break
    now = Checkpoint(spec, iteration, {**learner.memory(), "curve": curve}, so_far())
    if not done():
        return Advance(now, snapshots, None)
    final_state = None if spec.recipe.anneal else now if learner.may_pause(iteration) else start
    return Advance(final_state, snapshots, _product(learner.policy_tensors(), curve, so_far()))


def episodes(
    policy: Policy, evaluation: Evaluation, count: int | None = None, greedy: bool = False
) -> pd.DataFrame:
    """The evaluation's episodes, or the first `count` of its throws."""
    task = policy.task.replace(motor_torque=evaluation.motor_torque or policy.task.motor_torque)
    setting = task, evaluation.condition, evaluation.simulator, evaluation.throws
    length: dict[str, Any] = {"episodes": count} if count else {"steps": evaluation.steps}
    return play(policy, policy.features, policy.frames, *setting, greedy=greedy, **length)


def count(policy: Policy, evaluation: Evaluation, signatures: dict[str, str]) -> Counts:
    verify(policy.features, signatures, in_worker=True)
    return Counts.of(episodes(policy, evaluation))
