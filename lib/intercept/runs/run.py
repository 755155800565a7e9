"""Takes a study from its definition to its results: finds its runs, and makes what is missing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from intercept import paths
from intercept.inputs import InputError, UserPath
from intercept.progress import announce
from intercept.runs import files, jobs, store, training
from intercept.runs.archive import packed_runs
from intercept.runs.cost import estimate_cost, require_consent
from intercept.runs.results import Results, Stored, tabulate
from intercept.runs.spec import Evaluation, RunSpec, differences, edited_features
from intercept.runs.store import Run, Spec
from intercept.runs.study import OUR_READING, Study
from intercept.runs.study_files import UNNAMED, as_study
from intercept.runs.workers import Workers

Confirm = Callable[[str], bool]


class Slot(NamedTuple):
    """One run of a study, and where it is or will be."""

    folder: Path
    spec: Spec
    label: dict[str, Any]  # what its record says of its study
    evaluations: Sequence[Evaluation]
    stored: Run | None  # the same run, shipped or packed, while the folder holds none

    def parts(self, run: Run) -> list[tuple[Run, bool]]:
        """The run, and each snapshot that it reached; each with whether it is a snapshot."""
        steps = getattr(self.spec, "snapshots", ())
        folders = [Path(f"{store.SNAPSHOT}{n}") for n in steps if n <= run.curve[-1, 0]]
        return [(run, False), *((run.below(folder), True) for folder in folders)]

    def missing(self, run: Run) -> list[Evaluation]:
        return [each for each in self.evaluations if not run.counted(each)]

    @property
    def is_ready(self) -> bool:
        """Whether the stored run serves as it is."""
        return bool(self.stored and not any(self.missing(r) for r, _ in self.parts(self.stored)))


def _edition(folder: Path, spec: Spec) -> Path:
    """An edited feature trains beside the runs of its earlier forms, in `<cell>~2` and so on."""
    for number in count(1):
        cell = folder.parent.with_name(folder.parent.name + f"~{number}" * (number > 1))
        held = next(filter(None, map(store.held_spec, sorted(cell.glob("seed-*")))), None)
        if not (held and edited_features(held, spec)):
            break
    return cell


def _shelved(folder: Path, below: Path, packed: dict[Path, Run]) -> Run | None:
    return Run(folder / below) if (folder / below / store.RECORD).exists() else packed.get(below)


def locate(study: Any, root: Path, shipped: bool = True) -> list[Slot]:
    """Refuses a folder that holds another run. It writes nothing."""
    folder, shelf = root / study.name, paths.SHIPPED_RUNS / study.name
    if any(path.is_file() for path in (root, *root.parents)):
        raise InputError(f"out: {root} is a file or lies under one")
    own_archive, shipped_archive = packed_runs(folder), packed_runs(shelf) if shipped else {}
    slots, cells = [], dict[Path, Path]()
    for below, spec in (runs := list(study.runs(root))):
        label = {"name": study.name, "smoke": study.smoke, "size": len(runs)}
        place, evaluations, stored = folder / below, [], None
        if isinstance(spec, RunSpec):
            label["variant"] = below.parts[0] if len(below.parts) > 2 else OUR_READING
            if below.parent not in cells:
                cells[below.parent] = _edition(place, spec)
            place = cells[below.parent] / below.name
            evaluations = study.evaluations(label["variant"], spec.seed)
        store.check_folder(place, spec)
        if not store.held_spec(place):
            if stored := own_archive.get(place.relative_to(folder)):
                if changes := differences(stored.spec, spec):
                    raise store.different_run(place, changes)
            elif shipped and (run := _shelved(shelf, below, shipped_archive)):
                stored = None if differences(run.spec, spec) else run
        slots.append(Slot(place, spec, label, evaluations, stored))
    return slots


def check_cost(
    study: Any, slots: Sequence[Slot], workers: Workers, retrain: bool, confirm: Confirm | None
) -> None:
    """Refuses a costly study that nobody has agreed to."""
    if getattr(study, "ask_first", False):
        ready = [s.is_ready or training.is_finished(s.folder, s.spec) for s in slots]
        if todo := [s.spec for s, done in zip(slots, ready, strict=True) if retrain or not done]:
            require_consent(estimate_cost(todo, workers, study.features), confirm)


def train(study: Any, slots: Sequence[Slot], workers: Workers, retrain: bool = False) -> str:
    """Returns a sentence on what was trained and what reused."""
    own = [slot for slot in slots if retrain or not slot.is_ready]
    for slot in own:
        if slot.stored and slot.stored.has_policy and not retrain:  # it lacks only counts
            with store.lock(slot.folder):
                for run, _ in slot.parts(slot.stored):
                    run.copy_to(slot.folder / run.folder.relative_to(slot.stored.folder))
    labels = {slot.folder: slot.label for slot in own}
    specs, features = {slot.folder: slot.spec for slot in own}, getattr(study, "features", ())
    trained = training.train(specs, workers, features, retrain, labels)
    shipped = sum(bool(s.stored and s.stored.is_shipped) and s.folder not in trained for s in slots)
    kind = "runs" if isinstance(study, Study) else "blocks of runs"
    return (
        f"{study.name}: trained {len(trained)} {kind}; reused {shipped} shipped {kind} and "
        f"{len(slots) - len(trained) - shipped} from the output folder."
    )


def _finished(slot: Slot) -> Run:
    if slot.stored and not (slot.folder / store.RECORD).exists():
        return slot.stored
    if not training.is_finished(slot.folder, slot.spec):
        raise InputError(f"{slot.folder} is not trained: {_RUN_FIRST.format('02_train_grid')}")
    return Run(slot.folder)


_RUN_FIRST = "run {} with the same parameters first"


def evaluate(study: Any, slots: Sequence[Slot], workers: Workers) -> str:
    """Returns a sentence on what was counted and what reused."""
    wanted, total = {}, 0
    for slot in slots:
        for run, _ in slot.parts(_finished(slot)):
            if (missing := slot.missing(run)) and not run.folder.is_relative_to(slot.folder):
                raise InputError(
                    f"{slot.folder} is not there: {_RUN_FIRST.format('02_train_grid')}"
                )
            wanted[run.folder], total = missing, total + len(slot.evaluations)
    computed = training.count(wanted, workers, getattr(study, "features", ()))
    return f"{study.name}: computed {computed} evaluations; reused {total - computed} stored ones."


def collect(study: Any, slots: Sequence[Slot], evaluated: bool = True) -> Results:
    stored = []
    for slot in slots:
        for run, is_snapshot in slot.parts(_finished(slot)):
            if evaluated and slot.missing(run):
                raise InputError(
                    f"{run.folder} is not evaluated: {_RUN_FIRST.format('03_post_eval')}"
                )
            counted = [run.counted(each) for each in slot.evaluations if evaluated]
            variant = slot.label.get("variant", "")
            stored.append(Stored(run, variant, list(filter(None, counted)), is_snapshot))
    return tabulate(study.name, stored, study, slots[0].label["size"] if slots else 0)


def _named(study: Any) -> Any:
    """A study without a name is named after all that its runs share, the code included."""
    if study.name != UNNAMED:
        return study
    specs = [spec for _, spec in study.runs()]
    shared = [study.settings(v) for v in study.variants] if isinstance(study, Study) else specs
    identity = [getattr(study, "variants", ()), shared, sorted(set(map(jobs.code_digest, specs)))]
    return study.replace(name=f"study-{files.digest(repr(identity).encode())[:10]}")


def _share(slots: list[Slot], shard: Any) -> list[Slot]:
    text = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else str(shard)
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise InputError(f"shard: expected K/N with K from 1 to N, such as 3/10, not {shard!r}")
    return slots[int(match[1]) - 1 :: int(match[2])]


class _Options(Workers):
    out: UserPath | None
    retrain: bool
    yes: bool


def run(
    study: Any,
    out: str | PathLike[str] | None = None,
    *,
    retrain: bool = False,
    workers: int = 0,
    ray: str = "",
    yes: bool = False,
    shard: str | None = None,
) -> Results:
    """Trains and evaluates what a study lacks, and returns its results.

    `study` is a shipped study's name, a .yml file, or a dict with such a file's keys. Its runs go
    to `out`/<its name>. `shard="K/N"` takes every Nth run, from the Kth.
    """
    options = _Options(out=out, retrain=retrain, workers=workers, ray=ray or "", yes=yes)
    root = options.out or paths.output_root() / "runs"
    return complete(study, root, options, options.retrain, lambda _: options.yes, shard)


def complete(
    study: Any,
    root: Path,
    workers: Workers,
    retrain: bool = False,
    confirm: Confirm | None = None,
    shard: Any = None,
    shipped: bool = True,
) -> Results:
    study = _named(as_study(study))
    workers.check_cluster()
    slots = locate(study, root, shipped and not retrain)
    slots = slots if shard is None else _share(slots, shard)
    check_cost(study, slots, workers, retrain, confirm)
    summary = [train(study, slots, workers, retrain)]
    if isinstance(study, Study):
        summary.append(evaluate(study, slots, workers))
    results = collect(study, slots)
    if results.notice:
        announce(results.notice)
    return replace(results, summary=" ".join(summary), folder=root / study.name)
