"""A run's folder, the same for both papers. docs/formats.md describes its files."""

import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from filelock import BaseFileLock, FileLock

from intercept import paths
from intercept.agents.policy import Policy
from intercept.inputs import InputError
from intercept.runs import curves, files
from intercept.runs.spec import Counts, Evaluation, RunSpec, differences
from intercept.stick.features import Observation, widths

RECORD, POLICY, CURVE = "run.json", "policy.safetensors", "curve.csv"
EVALUATIONS, CHECKPOINT = "evaluations.json", "checkpoint.safetensors"
FINAL_STATE = "final-state.safetensors"  # the last checkpoint, from which a longer run goes on
ARCHIVE = "archive.zip"  # in a study's folder: its runs without their policies
SNAPSHOT = "at-"  # with the steps, names the folder of a policy from along the way

Spec = Any  # a RunSpec or a FielderSpec


@dataclass(frozen=True)
class Checkpoint:
    """All of a run so far."""

    spec: Spec
    iteration: int = 0
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # the learner's, and the curve
    provenance: dict[str, Any] = field(default_factory=dict)


class Product(NamedTuple):
    """A finished run on its way to a folder."""

    contents: dict[str, bytes]
    provenance: dict[str, Any]


def _read_spec(values: dict[str, Any], file: Path) -> Spec:
    try:
        if values.get("paper") == "fielder":
            from intercept.runs.fielder.spec import FielderSpec

            return FielderSpec(**values)
        return RunSpec(**values)
    except InputError as error:
        raise InputError(f"{file} is from a newer release: {error}") from None


def _why_none(folder: Path) -> str:
    if (folder / CHECKPOINT).is_file():
        return "its training is unfinished"
    if not folder.exists() and any((parent / ARCHIVE).is_file() for parent in folder.parents):
        return "its study is packed without policies, which `intercept study` trains anew"
    return f"it has no {RECORD}"


class Run:
    """A finished run. Each file is checked against the record as it is read."""

    def __init__(self, folder: str | PathLike[str], packed: zipfile.Path | None = None) -> None:
        """A run that is `packed` in an archive has no policy, and no folder on the disk."""
        self.folder, self.packed = paths.find(folder), packed is not None
        self._source = packed or self.folder
        if not (record := self._read(RECORD)) and not (self._source / RECORD).is_file():
            raise InputError(f"{self.folder} holds no finished run: {_why_none(self.folder)}")
        self.record = files.unseal(record, self.folder / RECORD, "its whole folder")
        self.spec = _read_spec(self.record["spec"], self.folder / RECORD)

    def _read(self, name: str) -> bytes:
        file = self._source / name
        return file.read_bytes() if file.is_file() else b""

    def content(self, name: str) -> bytes:
        if name == POLICY and not self.has_policy:
            raise InputError(f"{self.folder} has no policy: train it anew to play it")
        if files.digest(content := self._read(name)) != self.record["files"][name]:
            cause = f"it is not the file that {RECORD} lists" if content else "missing or empty"
            raise files.damaged(self.folder / name, cause, "its whole folder")
        return content

    def contents(self) -> dict[str, bytes]:
        """Every file that makes up the run, with the record last."""
        names = [name for name in self.record["files"] if name != POLICY or self.has_policy]
        counts = {EVALUATIONS: self._read(EVALUATIONS)} if self.evaluations() else {}
        return {name: self.content(name) for name in names} | counts | {RECORD: self._read(RECORD)}

    def below(self, name: Path) -> Run:
        """A snapshot of this run."""
        packed = self._source / name.as_posix() if self.packed else None
        return Run(self.folder / name, packed)  # type: ignore[arg-type]

    @property
    def is_shipped(self) -> bool:
        return self.folder.absolute().is_relative_to(paths.SHIPPED_RUNS)

    @property
    def has_policy(self) -> bool:
        return POLICY in self.record["files"] and not self.packed

    @property
    def policy_hash(self) -> str | None:
        return self.record["files"].get(POLICY)

    def policy(self, features: Observation = ()) -> Policy:
        tensors, spec = safetensors.numpy.load(self.content(POLICY)), self.spec
        observed = spec.features(features)
        # Format 1 lacks the values of a user's feature, so only their number can be checked.
        if spec.own_features and spec.frames * sum(widths(observed).values()) != len(
            tensors["gain"]
        ):
            names = ", ".join(map(repr, spec.own_features))
            raise InputError(f"feature {names} has changed its width since this run was trained")
        return Policy.unpack(tensors, observed, spec.frames, spec.task)

    @cached_property
    def curve(self) -> np.ndarray:
        return curves.from_csv(self.content(CURVE))

    def evaluations(self) -> dict[Evaluation, Counts]:
        """Those of this very policy; any others are left from before a retraining."""
        return self._evaluations

    @cached_property
    def _evaluations(self) -> dict[Evaluation, Counts]:
        if not (self._source / EVALUATIONS).exists():
            return {}
        record = files.unseal(self._read(EVALUATIONS), self.folder / EVALUATIONS)
        return {
            Evaluation(**row["trial"]): Counts(tuple(row["outcomes"]), row["steps"])
            for row in (record["counts"] if record["policy"] == self.policy_hash else [])
        }

    def counted(self, wanted: Evaluation) -> Evaluation | None:
        """The stored evaluation that answers this one. PyBullet's, the reference, always does."""
        stored = self.evaluations()
        return next(
            (e for e in (wanted.replace(simulator="pybullet"), wanted) if e in stored), None
        )

    def add_evaluation(self, evaluation: Evaluation, counts: Counts, provenance: dict) -> None:
        """Call with the folder's lock held."""
        rows = [
            {"trial": each.model_dump(), **result._asdict()}
            for each, result in {**self.evaluations(), evaluation: counts}.items()
        ]
        record = {"policy": self.policy_hash, "provenance": provenance, "counts": rows}
        files.write_together({self.folder / EVALUATIONS: files.seal(record)})
        self._evaluations[evaluation] = counts

    def copy_to(self, folder: Path, counts: bool = True) -> None:
        kept = {name: c for name, c in self.contents().items() if counts or name != EVALUATIONS}
        files.write_together({folder / name: content for name, content in kept.items()})


def load_policy(run_dir: str | PathLike[str], features: Observation = ()) -> Policy:
    """A stored run's policy. If it was trained on features of your own, pass them again."""
    return Run(run_dir).policy(features)


def lock(folder: Path) -> BaseFileLock:
    """The operating system frees it when its process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    return FileLock(folder / ".lock")


def read_checkpoint(file: Path) -> Checkpoint | None:
    try:
        record, arrays = files.unpack(file)
    except FileNotFoundError, NotADirectoryError:
        return None
    spec = _read_spec(record["spec"], file)
    return Checkpoint(spec, record["iteration"], arrays, record["provenance"])


def write_checkpoint(file: Path, checkpoint: Checkpoint) -> None:
    record = {
        "spec": checkpoint.spec.model_dump(mode="json"),
        "iteration": checkpoint.iteration,
        "provenance": checkpoint.provenance,
    }
    files.write_together({file: files.pack(record, checkpoint.arrays)})


def publish(folder: Path, spec: Spec, product: Product, study: dict[str, Any]) -> None:
    """`study` says which study and variant the run belongs to, wherever it is copied."""
    record = {
        "spec": spec.model_dump(mode="json"),
        "study": study,
        "provenance": product.provenance,
        "files": {name: files.digest(content) for name, content in product.contents.items()},
    }
    contents = {**product.contents, RECORD: files.seal(record)}
    files.write_together({folder / name: content for name, content in contents.items()})


def held_spec(folder: Path) -> Spec | None:
    """Of the run in the folder, finished or not."""
    if checkpoint := read_checkpoint(folder / CHECKPOINT):
        return checkpoint.spec
    return Run(folder).spec if (folder / RECORD).exists() else None


def check_folder(folder: Path, spec: Spec) -> None:
    """Refuses a folder that holds anything but this run, or a shorter one that can become it."""
    held = held_spec(folder)
    if held is None:
        if strays := [name for name in (POLICY, CURVE) if (folder / name).exists()]:
            raise InputError(
                f"{folder} has a {strays[0]} but no {RECORD}. Move it, or choose another folder."
            )
    elif changes := differences(held, spec):
        has_state = (folder / CHECKPOINT).exists() or (folder / FINAL_STATE).exists()
        if not (has_state and isinstance(spec, RunSpec) and spec.continues(held)):
            raise different_run(folder, changes)


def different_run(folder: Path, changes: dict[str, str]) -> InputError:
    why = (
        " Only a shorter run goes on to more steps, and only if its rates were not annealed and "
        f"it has its {FINAL_STATE}."
    )
    return InputError(
        f"{folder} holds a different run (its {', '.join(changes.values())})."
        f"{why * (list(changes) == ['steps'])} "
        "Choose another name or output folder, or remove that one."
    )
