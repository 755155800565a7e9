"""The options of `intercept reproduce`, which are also the notebooks' parameters."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from intercept import paths
from intercept.agents.learner import recipe_for
from intercept.inputs import Choices, InputError, Model, UserPath, one_of
from intercept.progress import announce
from intercept.runs import run as running
from intercept.runs import store
from intercept.runs.archive import find_runs
from intercept.runs.results import Results
from intercept.runs.spec import Engine, Steps
from intercept.runs.study import PROFILES, Seeds, Study
from intercept.runs.study_files import as_study, read_study
from intercept.runs.workers import WorkerCount, Workers
from intercept.stick.task import FrameCount, SimulatorName

_GRID = "steps", "seeds", "observations", "frames"
PROVISIONAL_SEEDS = 8  # the most that a profile takes until all are shipped: see docs/near.md


class Parameters(Model):
    profile: Annotated[str, one_of("profile", PROFILES)] | None = None
    study: UserPath | None = None
    retrain: bool = False
    simulator: SimulatorName = "compiled"
    engine: Engine = "native"
    out: UserPath | None = None
    workers: WorkerCount = 0
    ray: str = ""
    yes: bool = False
    quick: bool = False  # shortens the live checks
    steps: Steps | None = None
    seeds: Seeds | None = None
    observations: Choices[str] | None = None
    frames: Choices[FrameCount] | None = None

    @model_validator(mode="before")
    @classmethod
    def _empty_means_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        optional = "profile", "study", "out", "ray", "steps"
        return {k: v for k, v in values.items() if not (k in optional and v in ("", None))}

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.profile and self.study:
            raise InputError("give a profile or a study, not both")
        if not isinstance(self.grid, Study):
            raise InputError(f"study: {self.study} is a fielder study: use `intercept study`")
        if any(path.is_file() for path in (self.folder, *self.folder.parents)):
            raise InputError(f"out: {self.folder} is a file or lies under one")
        return self

    @property
    def own_study(self) -> bool:
        return self.study is not None

    @property
    def _changes(self) -> dict[str, Any]:
        """To the study. What is left at its default does not overrule a study file."""
        fields = type(self).model_fields
        names = *_GRID, "simulator", "engine"
        return {n: getattr(self, n) for n in names if getattr(self, n) != fields[n].default}

    @property
    def is_default(self) -> bool:
        """Whether they ask for nothing but the default profile, as it is shipped."""
        return not (self.study or self.retrain or self._changes) and self._name == PROFILES[0]

    @property
    def _name(self) -> str:
        return self.study.stem if self.study else self.profile or PROFILES[0]

    @cached_property
    def grid(self) -> Study:
        """The stick study to run."""
        study = read_study(self.study) if self.study else as_study(self._name)
        changes: dict[str, Any] = {}
        if not isinstance(study, Study):
            return study
        if not self.study:
            changes["recipe"] = recipe_for(self.engine, study.recipe)
            study = study.replace(seeds=_shipped_seeds(study) or study.seeds)
        if not self.study or "simulator" in self._changes:
            changes["evaluate_in"] = self.simulator
        return study.replace(**self._changes, **changes)

    @property
    def folder(self) -> Path:
        """`out`, or else a folder named after the parameters that change what a run is."""
        changes = [
            str(v) for k, v in self._changes.items() if k in ("steps", "simulator", "engine")
        ]
        name = "-".join([self._name, *changes, *["retrained"] * self.retrain])
        return self.out or paths.output_root() / name

    @property
    def _pool(self) -> Workers:
        return Workers(workers=self.workers, ray=self.ray)

    @cached_property
    def _recounts(self) -> bool:
        """With PyBullet, a shipped grid keeps its training, and its policies are counted anew."""
        if self.simulator != "pybullet" or self.retrain:
            return False
        return all(_playable(slot) or slot.is_ready for slot in self._as_shipped())

    def _as_shipped(self) -> list[running.Slot]:
        nowhere = paths.SHIPPED_RUNS / "nowhere"  # so that no run of the user's supersedes them
        return running.locate(self.grid.replace(simulator="compiled"), nowhere)

    def _slots(self) -> list[running.Slot]:
        if not self._recounts:
            return running.locate(self.grid, self.folder / "runs", not self.retrain)
        slots = running.locate(self.grid.replace(simulator="compiled"), self.folder / "runs")
        return [slot._replace(stored=None) if _playable(slot) else slot for slot in slots]

    def check(self, confirm: running.Confirm | None = None) -> None:
        """Refuses a folder that holds another run, and a costly study that nobody agreed to."""
        self._pool.check_cluster()
        slots = self._slots()
        if not (self.yes or self._recounts):
            running.check_cost(self.grid, slots, self._pool, self.retrain, confirm)

    def train(self) -> Results:
        self.check()
        slots = self._slots()
        for slot, shipped in zip(slots, self._as_shipped() if self._recounts else (), strict=False):
            if shipped.stored and not (slot.stored or store.held_spec(slot.folder)):
                shipped.stored.copy_to(slot.folder, counts=False)
        summary = running.train(self.grid, slots, self._pool, self.retrain)
        return _said(running.collect(self.grid, slots, evaluated=False), summary)

    def evaluate(self) -> Results:
        slots = self._slots()
        summary = running.evaluate(self.grid, slots, self._pool)
        return _said(running.collect(self.grid, slots), summary)

    def load(self) -> Results:
        return running.collect(self.grid, self._slots())

    def run(self, study: Any) -> Results:
        """A further study, or a fielder study."""
        return running.complete(study, self.folder / "runs", self._pool, self.retrain)


def _shipped_seeds(profile: Study) -> list[int]:
    """Those of which every cell is shipped, so that a profile's default needs no training."""
    cells = Counter(below.name for below in find_runs(paths.SHIPPED_RUNS / profile.name))
    size = len(profile.observations) * len(profile.frames)
    whole = [seed for seed in profile.seeds if cells[f"seed-{seed}"] == size]
    return whole if len(whole) == len(profile.seeds) else whole[:PROVISIONAL_SEEDS]


def _playable(slot: running.Slot) -> bool:
    return bool(slot.stored and slot.stored.is_shipped and slot.stored.has_policy)


def _said(results: Results, summary: str) -> Results:
    announce(f"{summary} {results.notice}".strip(), also_returned=True)
    return replace(results, summary=summary)
