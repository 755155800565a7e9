"""A run's folder. docs/formats.md describes its files."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import BaseFileLock, FileLock

from intercept.agents.policy import Policy
from intercept.features import Feature
from intercept.inputs import InputError
from intercept.runs import files
from intercept.runs.spec import Counts, RunSpec, Trial
from intercept.stick.task import OUTCOMES

RECORD, POLICY, CURVE = "run.json", "policy.safetensors", "curve.csv"
EVALUATIONS, CHECKPOINT = "evaluations.json", "checkpoint.safetensors"
CURVE_COLUMNS = ("steps", *(outcome.lower().replace(" ", "_") for outcome in OUTCOMES))

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Checkpoint:
    """All of a run so far. The last one holds the policy in place of the learner's memory."""

    spec: RunSpec
    iteration: int = 0
    arrays: Arrays = field(default_factory=dict)  # with the curve, once it has begun
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def done(self) -> bool:
        return self.iteration == self.spec.recipe.iterations(self.spec.steps)

    @property
    def steps(self) -> int:
        return self.iteration * self.spec.recipe.batch


class Run:
    """A finished run. Each file is checked against the record as it is read."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / RECORD).is_file():
            begun = (self.folder / CHECKPOINT).is_file()
            cause = "its training is unfinished" if begun else f"it has no {RECORD}"
            raise InputError(f"{self.folder} holds no finished run: {cause}")
        self.record = files.unseal((self.folder / RECORD).read_bytes(), self.folder / RECORD)
        try:
            self.spec = RunSpec(**self.record["spec"])
        except InputError as error:
            raise InputError(f"{self.folder / RECORD} is from a newer release: {error}") from None

    def content(self, name: str) -> bytes:
        file = self.folder / name
        content = file.read_bytes() if file.is_file() else b""
        if files.digest(content) != self.record["files"][name]:
            cause = f"it is not the file that {RECORD} lists" if content else "missing or empty"
            raise InputError(f"{file} is damaged ({cause}). Restore it, or use --retrain.")
        return content

    @property
    def policy_hash(self) -> str:
        return self.record["files"][POLICY]

    def policy(self) -> Policy:
        return Policy.unpack(safetensors.numpy.load(self.content(POLICY)), self.spec.cell)

    @cached_property
    def curve(self) -> np.ndarray:
        """Rows of `CURVE_COLUMNS`: steps so far, and the episodes that ended since the last row."""
        return np.loadtxt(io.BytesIO(self.content(CURVE)), int, delimiter=",", skiprows=1, ndmin=2)

    def evaluations(self) -> dict[Trial, Counts]:
        """Those of this very policy; any others are left from before a retraining."""
        file = self.folder / EVALUATIONS
        record = files.unseal(file.read_bytes(), file) if file.exists() else {}
        if record.get("policy") != self.policy_hash:
            return {}
        return {
            Trial(**row["trial"]): Counts(tuple(row["outcomes"]), row["steps"])
            for row in record["counts"]
        }

    def add_evaluation(self, trial: Trial, counts: Counts, provenance: dict[str, Any]) -> None:
        """Call with the folder's lock held."""
        rows = [
            {"trial": each.model_dump(), **result._asdict()}
            for each, result in {**self.evaluations(), trial: counts}.items()
        ]
        record = {"policy": self.policy_hash, "provenance": provenance, "counts": rows}
        files.write_together({self.folder / EVALUATIONS: files.seal(record)})

    def copy_to(self, folder: Path) -> "Run":
        """Without its evaluations."""
        with lock(folder):
            contents = {folder / name: self.content(name) for name in (POLICY, CURVE)}
            files.write_together({**contents, folder / RECORD: files.seal(self.record)})
        return Run(folder)


def load_policy(run_dir: str | PathLike[str], features: Sequence[Feature] = ()) -> Policy:
    """A stored run's policy. If it was trained on features of your own, pass them again."""
    run = Run(run_dir)
    run.spec.check_features(features)
    return run.policy()


def lock(folder: Path) -> BaseFileLock:
    """The operating system frees it when its process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    return FileLock(folder / ".lock")


def read_checkpoint(folder: Path) -> Checkpoint | None:
    try:
        record, arrays = files.unpack(folder / CHECKPOINT)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Checkpoint(RunSpec(**record["spec"]), record["iteration"], arrays, record["provenance"])


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    record = {
        "spec": checkpoint.spec.model_dump(),
        "iteration": checkpoint.iteration,
        "provenance": checkpoint.provenance,
    }
    files.write_together({folder / CHECKPOINT: files.pack(record, checkpoint.arrays)})


def publish(folder: Path, last: Checkpoint) -> None:
    """Turns the last checkpoint into the run. If this is cut short, the next command repeats it."""
    policy = dict(last.arrays)
    curve = io.BytesIO()
    np.savetxt(curve, policy.pop("curve"), "%d", ",", header=",".join(CURVE_COLUMNS), comments="")
    contents = {POLICY: safetensors.numpy.save(policy), CURVE: curve.getvalue()}
    contents[RECORD] = files.seal(
        {
            "spec": last.spec.model_dump(),
            "provenance": last.provenance,
            "files": {name: files.digest(content) for name, content in contents.items()},
        }
    )
    files.write_together({folder / name: content for name, content in contents.items()})
    (folder / CHECKPOINT).unlink()


def check_folder(folder: Path, spec: RunSpec) -> None:
    """Refuses a folder that holds anything but this run, finished or not."""
    checkpoint = read_checkpoint(folder)
    if checkpoint or (folder / RECORD).exists():
        held = checkpoint.spec if checkpoint else Run(folder).spec
        if held != spec:
            raise InputError(
                f"{folder} holds a different run (its {held.differences(spec)}). "
                "Choose another output folder, or remove that one."
            )
    elif strays := [name for name in (POLICY, CURVE) if (folder / name).exists()]:
        raise InputError(f"{folder} has a {strays[0]} but no {RECORD}. Move it, or choose another.")
