"""Stored runs as long, numeric tables."""

import io
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intercept import paths
from intercept.agents.learner import DIAGNOSTICS
from intercept.features import Feature
from intercept.inputs import InputError
from intercept.runs import captions, curves
from intercept.runs.spec import Counts, Evaluation, RunSpec
from intercept.runs.store import POLICY, Run
from intercept.runs.study import OUR_READING

AXES = ["variant", "observation", "frames", "seed"]
COUNTS = ["hits", "robot_hits", "self_hits", "ground_hits"]
RATES = ["success", *curves.EVENTS[1:]]
_EVALUATION = [*AXES, "run", "condition", "simulator", "episodes", "steps", *COUNTS, *RATES]


class Stored(NamedTuple):
    """A run as part of a study."""

    run: Run
    variant: str
    evaluations: Sequence[Evaluation]
    is_snapshot: bool = False

    @property
    def label(self) -> str:
        """Its folder, as a reader would type it."""
        folder = self.run.folder.absolute()
        return folder.relative_to(paths.ROOT).as_posix() if self.run.is_shipped else str(folder)


def _table(name: str) -> Any:
    return property(lambda results: results.tables.get(name, pd.DataFrame()))


@dataclass(frozen=True, repr=False)
class Results:
    """A study's tables. Each has a column for each axis of the study; rates are in per cent."""

    name: str
    tables: dict[str, pd.DataFrame]
    source: str  # for captions: the budget, the seeds and the simulators
    smoke: bool = False
    missing: int = 0  # folders of runs that the study has, and these results lack
    notice: str = ""  # of missing runs, or those of other code; it ends `source` too
    summary: str = ""  # what `run` trained, and what it reused
    folder: Path | None = None
    parts: Sequence[Stored] = ()
    features: Sequence[Feature] = ()  # the user's own, if these results come from `run`

    runs = _table("runs")  # a row a run
    curves = _table("curves")  # a row a run and point of training
    evaluations = _table("evaluations")  # a row a run and condition
    snapshots = _table("snapshots")  # the same, for policies kept along the way

    @property
    def stored(self) -> dict[str, Run]:
        """By the `run` column."""
        return {part.label: part.run for part in self.parts}

    @property
    def specs(self) -> list[Any]:
        return [part.run.spec for part in self.parts if not part.is_snapshot]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(rows):,} rows)" for name, rows in self.tables.items())
        return f"{self.source}\nTables: {sizes}."

    def source_of(self, rows: pd.DataFrame) -> str:
        """`source` for a part of a stick study: those of its runs that `rows.run` names."""
        labels = set(getattr(rows, "run", ()))
        used = [part for part in self.parts if part.label in labels and not part.is_snapshot]
        if not used:
            raise InputError(f"source_of: these rows have no `run` of {self.name}")
        others = rows.variant[rows.run == ""].unique() if "" in labels else ()  # `with_episodes`
        notes = "".join(map(captions.trained_elsewhere, others))
        return _source(self.name, used, self.smoke, self.notice) + notes

    def with_episodes(
        self,
        episodes: pd.DataFrame,
        variant: str,
        observation: str | None = None,
        frames: int | None = None,
        seed: int = 0,
    ) -> Results:
        """These results, with a row of `evaluations` for each condition among the episodes."""
        if not {"condition", "simulator", "outcome", "steps"} <= set(
            getattr(episodes, "columns", ())
        ):
            raise InputError("with_episodes takes the table that intercept.evaluate returns")
        axes = {
            "variant": str(variant),
            "observation": observation or episodes.attrs.get("observation"),
            "frames": frames or episodes.attrs.get("frames"),
            "seed": seed,
        }
        if missing := [name for name, value in axes.items() if value is None]:
            raise InputError(f"with_episodes: say which {missing[0]} the agent had")
        rows = [
            {**axes, "run": "", "condition": name, "simulator": some.simulator.iloc[0]}
            | _rates(Counts.of(some))
            | {"command": ""}
            for name, some in episodes.groupby("condition", sort=False, observed=True)
        ]
        table = pd.concat([self.evaluations, pd.DataFrame(rows)], ignore_index=True)
        if table.duplicated([*AXES, "condition"]).any():
            raise InputError(f"these results have that condition for {axes} already")
        note = captions.trained_elsewhere(variant)
        source = self.source + note * (note not in self.source)
        return replace(self, tables=self.tables | {"evaluations": table}, source=source)


def _rates(counts: Counts) -> dict[str, float]:
    return {
        "episodes": counts.episodes,
        "steps": counts.steps,
        **dict(zip(COUNTS, counts.outcomes, strict=True)),
        **{name: 100 * n / counts.episodes for name, n in zip(RATES, counts.outcomes, strict=True)},
    }


def _command(part: Stored, evaluation: Evaluation) -> str:
    """What recomputes the counts, where a command alone can."""
    if not part.run.has_policy or part.run.spec.own_features or evaluation.motor_torque:
        return ""
    words = ["./run"] * paths.IN_CHECKOUT + ["intercept", "evaluate", part.label]
    for name in "simulator", "condition", "steps", "throws":
        words += [f"--{name}", str(value)] if (value := getattr(evaluation, name)) else []
    return shlex.join(words)


def _provenance(run: Run) -> dict[str, Any]:
    facts = run.record["provenance"]
    return {
        "has_policy": run.has_policy,
        "cpu": f"{facts['cpu']}, {facts['system']}",
        "precision": facts["precision"],
        "cpu_seconds": facts["cpu_seconds"],
        "versions": ", ".join(f"{name} {number}" for name, number in facts["versions"].items()),
        "code": "+".join(facts.get("code", ["unknown"])),
    }


def _stick_tables(parts: Sequence[Stored]) -> dict[str, pd.DataFrame]:
    runs, points, evaluations, snapshots = [], [], [], []
    ends: dict[str, list[float]] = defaultdict(list)  # of each variant's runs that may stop early
    for part in parts:
        if part.run.spec.stop_at and not part.is_snapshot:
            ends[part.variant].append(part.run.curve[-1, 0])
    for part in parts:
        run, spec, curve = part.run, part.run.spec, part.run.curve
        axes = dict(
            zip(AXES, (part.variant, spec.observation, spec.frames, spec.seed), strict=True)
        )
        if run.has_policy:
            run.content(POLICY)  # counts mean nothing if their policy is not the one here
        counts = [
            {**axes, "run": part.label, "condition": each.name, "simulator": each.simulator}
            | _rates(run.evaluations()[each])
            | {"command": _command(part, each), "trained_steps": int(curve[-1, 0])}
            for each in part.evaluations
        ]
        if part.is_snapshot:
            snapshots += counts
            continue
        evaluations += counts
        summary = curves.summarise(curve, min(ends[part.variant], default=np.inf))
        runs.append({**axes, "run": part.label, **summary, **_provenance(run)})
        columns = [*curves.outcome_rates(curve).T, *curve[:, -len(DIAGNOSTICS) :].T]
        values = dict(zip([*RATES, *DIAGNOSTICS], columns, strict=True))
        points.append(pd.DataFrame({**axes, "steps": curve[:, 0].astype(int), **values}))
    return {
        "runs": pd.DataFrame(runs),
        "curves": pd.concat(points, ignore_index=True),
        "evaluations": pd.DataFrame(evaluations, columns=[*_EVALUATION, "command"]),
        "snapshots": pd.DataFrame(snapshots, columns=[*_EVALUATION, "command", "trained_steps"]),
    }


def _fielder_tables(parts: Sequence[Stored]) -> dict[str, pd.DataFrame]:
    """Tables with the same heading are read as one text, which is far quicker than one by one."""
    rows: dict[str, dict[bytes, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        for name in part.run.record["files"]:
            heading, _, body = part.run.content(name).partition(b"\n")
            rows[name.removesuffix(".csv")][heading].append(body)
    options: dict[str, Any] = {"keep_default_na": False, "na_values": [""]}
    return {
        name: pd.concat(
            [
                pd.read_csv(io.BytesIO(b"".join([heading, b"\n", *bodies])), **options)
                for heading, bodies in texts.items()
            ],
            ignore_index=True,
        )
        for name, texts in rows.items()
    }


def _in_order(parts: Sequence[Stored], study: Any) -> list[Stored]:
    """As the study lists its variants and observations; without one, as the paper does."""
    variants = [*getattr(study, "variants", [OUR_READING]), *(part.variant for part in parts)]
    names = [*getattr(study, "observations", ["joints", "links", "both"])]
    names += [part.run.spec.observation for part in parts]

    def place(part: Stored) -> tuple:
        spec = part.run.spec
        cell = spec.frames, names.index(spec.observation)
        return variants.index(part.variant), cell, spec.seed, part.run.curve[-1, 0]

    return sorted(parts, key=place)


def _source(name: str, parts: Sequence[Stored], smoke: bool, notice: str) -> str:
    specs = [part.run.spec for part in parts if not part.is_snapshot]
    if isinstance(specs[0], RunSpec):
        variants = [part.variant for part in parts if not part.is_snapshot]
        evaluations = [each for part in parts for each in part.evaluations]
        text = captions.stick(name, specs, variants, evaluations)
    else:
        text = type(specs[0]).describe(specs)
    return captions.SMOKE * (smoke and captions.SMOKE not in text) + f"{text} {notice}".strip()


def tabulate(name: str, parts: Sequence[Stored], study: Any, size: int) -> Results:
    """`study` may be None. `size` is how many runs it has when it is whole."""
    if not parts:
        return Results(name, {}, f"{name}: no runs.")
    specs = [part.run.spec for part in parts if not part.is_snapshot]
    if len({type(spec) for spec in specs}) > 1:
        raise InputError(f"{name} holds runs of both papers: load the folder of one study")
    if isinstance(specs[0], RunSpec):
        parts = _in_order(parts, study)
        tables = _stick_tables(parts)
    else:
        tables = _fielder_tables(parts)
    runs = [part.run for part in parts if not part.is_snapshot]
    smoke = any(run.record.get("study", {}).get("smoke") for run in runs)
    missing = max(0, size - len(runs))
    notice = f"{missing} of its {size} folders of runs are not here. " * bool(missing)
    notice = (notice + captions.other_code(name, runs)).strip()
    return Results(
        name,
        tables,
        _source(name, parts, smoke, notice),
        smoke,
        missing,
        notice,
        parts=parts,
        features=getattr(study, "features", ()),
    )
