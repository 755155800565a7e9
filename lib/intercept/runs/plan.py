"""A study's runs: which are shipped, which are in the output folder, and which are yet to make."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from intercept import paths
from intercept.inputs import InputError
from intercept.progress import announce
from intercept.runs import store, training
from intercept.runs.cost import estimate_cost, require_consent
from intercept.runs.options import SHIPPED_PROFILES, Options
from intercept.runs.results import Entry, Results
from intercept.runs.spec import RunSpec, Trial
from intercept.runs.store import Run
from intercept.runs.study import Study, shipped_study


class Place(NamedTuple):
    variant: str
    label: str
    folder: Path
    spec: RunSpec
    trials: list[Trial]
    shipped: Path | None  # a shipped run that is this very run

    @property
    def read_only(self) -> bool:
        return self.folder == self.shipped


@dataclass(frozen=True)
class Plan:
    study: Study
    options: Options
    runs_folder: Path
    evaluate_in: str
    reuse_shipped: bool = True

    @classmethod
    def of(cls, options: Options, study: Study | None = None) -> "Plan":
        return cls(study or options.grid(), options, options.folder / "runs", options.simulator)

    @property
    def folder(self) -> Path:
        return self.runs_folder / self.study.name

    def places(self) -> list[Place]:
        """A shipped run is used where it lies. One that needs more counts is copied out first."""
        study, options, places = self.study, self.options, []
        for variant, below, spec in study.runs(options.engine, options.simulator):
            label = f"runs/{study.name}/{below.as_posix()}"
            trials = study.trials(variant, self.evaluate_in)
            place = Place(variant, label, self.folder / below, spec, trials, None)
            shipped = paths.SHIPPED_RUNS / study.name / below
            as_shipped = spec.replace(simulator="compiled")
            if self.reuse_shipped and not options.retrain and (shipped / store.RECORD).exists():
                run = Run(shipped)
                if run.spec == as_shipped:
                    place = place._replace(spec=as_shipped, shipped=shipped)
                    trials = study.trials(variant, study.evaluate_in)
                    counted = run.evaluations().keys() >= set(trials)
                    superseded = (place.folder / store.RECORD).exists()
                    if counted and options.simulator == "compiled" and not superseded:
                        place = place._replace(label=f"data/{label}", folder=shipped, trials=trials)
            places.append(place)
        return places

    def check(self, confirm: Callable[[str], bool] | None = None) -> None:
        """Refuses a folder that holds another run, and a costly study that nobody agreed to."""
        options, places = self.options, self.places()
        for place in places:
            store.check_folder(place.folder, place.spec)
        if self.study.ask_first and not options.yes:
            fresh = [place for place in places if not place.shipped]
            todo = [p.spec for p in fresh if options.retrain or not training.is_finished(p.folder)]
            require_consent(estimate_cost(todo, options) if todo else None, confirm)

    def train(self, confirm: Callable[[str], bool] | None = None) -> str:
        """Trains what is missing, and says what was reused."""
        self.check(confirm)
        options, places = self.options, self.places()
        own = {place.folder: place.spec for place in places if not place.read_only}
        for place in places:
            if place.shipped and not (place.folder / store.RECORD).exists():
                Run(place.shipped).copy_to(place.folder)
        trained = training.train(own, options, retrain=self.folder if options.retrain else None)
        shipped = sum(place.shipped is not None and place.folder not in trained for place in places)
        return _said(
            f"{self.study.name}: trained {len(trained)} runs; reused {shipped} shipped runs and "
            f"{len(places) - len(trained) - shipped} from the output folder."
        )

    def evaluate(self) -> str:
        """Makes the counts that are missing, and says what was reused."""
        self.results(evaluated=False)
        places = self.places()
        wanted = {place.folder: place.trials for place in places if not place.read_only}
        computed = training.evaluate(wanted, self.options)
        reused = sum(len(place.trials) for place in places) - computed
        return _said(
            f"{self.study.name}: computed {computed} evaluations; reused {reused} stored ones."
        )

    def results(self, evaluated: bool = True) -> Results:
        entries, places = [], self.places()
        for place in places:
            store.check_folder(place.folder, place.spec)
            if not training.is_finished(place.folder):
                raise InputError(_run_first("02_train_grid", place, "is not trained"))
        for place in places:
            run, trials = Run(place.folder), place.trials if evaluated else []
            run.content(store.POLICY)  # counts mean nothing if their policy is not the one here
            if not run.evaluations().keys() >= set(trials):
                raise InputError(_run_first("03_post_eval", place, "is not evaluated"))
            entries.append(Entry(place.variant, place.label, run, trials))
        return Results.of(self.study.name, entries, self.study.smoke)

    def complete(self) -> Results:
        self.train()
        self.evaluate()
        return self.results()

    def side_by_side(self) -> list[Results]:
        """Each variant of this study; then, if it is a shipped profile, the others."""
        others = SHIPPED_PROFILES if self.options.is_shipped else ()
        return [
            *self.results().by_variant(),
            *(shipped_results(n) for n in others if n != self.study.name),
        ]


def shipped_results(name: str) -> Results:
    nowhere = Options(out=paths.SHIPPED_RUNS)  # it has no runs/ folder, so none supersedes them
    plan = Plan.of(nowhere, shipped_study(name))
    if not all(place.read_only for place in plan.places()):
        raise InputError(f"shipped runs of {name} are missing: `intercept study {name}` makes them")
    return plan.results()


def _run_first(notebook: str, place: Place, cause: str) -> str:
    return f"{place.folder} {cause}: run {notebook} with the same parameters first"


def _said(message: str) -> str:
    announce(message, also_returned=True)
    return message
