"""Opens a shipped study, or whatever runs lie below a folder."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from intercept import paths
from intercept.inputs import InputError, unknown
from intercept.runs import files
from intercept.runs.archive import find_runs, is_snapshot
from intercept.runs.results import AXES, Results, Stored, tabulate
from intercept.runs.spec import Evaluation, RunSpec, differences
from intercept.runs.store import Run
from intercept.runs.study import OUR_READING
from intercept.runs.study_files import as_study, shipped_names


def _best_evaluations(run: Run) -> list[Evaluation]:
    """One for each condition: PyBullet's if there is one, and the longest."""
    ranked = sorted(run.evaluations(), key=lambda each: (each.simulator == "pybullet", each.steps))
    best = {each.name: each for each in ranked}
    return [best[name] for name in dict.fromkeys(each.name for each in run.evaluations())]


def _variant_by_folder(below: Path, spec: RunSpec) -> str:
    parts = list(below.parts)
    for last in f"seed-{spec.seed}", spec.cell:
        parts = parts[:-1] if parts[-1:] == [last] else parts
    return "/".join(parts) or OUR_READING


def _sort_out(found: dict[Path, Run]) -> list[Stored]:
    """Each run once, in a variant that holds no runs of other settings."""
    unique: dict[str, Path] = {}
    for below, run in found.items():
        spec = run.spec.model_dump_json(exclude={"feature_hashes"})
        key = [
            spec,
            run.record["files"],
            run.record.get("study", {}).get("variant"),
            is_snapshot(below),
        ]
        if "study" not in run.record:  # in format 1, only its folder tells its variant
            key.append(below)
        unique.setdefault(repr(key), below)
    found = {below: found[below] for below in unique.values()}
    if not all(isinstance(run.spec, RunSpec) for run in found.values()):
        return [Stored(run, "", ()) for run in found.values()]

    whole = {b: r for b, r in found.items() if not (is_snapshot(b) and b.parent in found)}
    by_folder = {below: _variant_by_folder(below, run.spec) for below, run in whole.items()}
    recorded = {b: r.record.get("study", {}).get("variant", by_folder[b]) for b, r in whole.items()}
    by_whole_path = {below: below.as_posix() for below in whole}
    variants = next(v for v in (recorded, by_folder, by_whole_path) if _never_pools(whole, v))
    return [
        Stored(run, variants[b if b in whole else b.parent], _best_evaluations(run), b not in whole)
        for b, run in found.items()
    ]


def _never_pools(runs: dict[Path, Run], variants: dict[Path, str]) -> bool:
    """Whether a variant's runs differ only on the axes, and no two are at the same place."""
    first: dict[Any, RunSpec] = {}
    places = set()
    for below, run in runs.items():
        spec, variant = run.spec, variants[below]
        places.add((variant, spec.cell, spec.seed))
        for group in variant, (variant, spec.observation):
            if differences(first.setdefault(group, spec), spec).keys() - set(AXES):
                return False
    return len(places) == len(runs)


def _folder_of(study: str | PathLike[str]) -> Path:
    given = paths.find(study)
    if not isinstance(study, str) or len(given.parts) != 1 or study != given.name:
        return given
    places = given, paths.SHIPPED_RUNS / study.lower(), paths.output_root() / "runs" / study
    here, shipped, made = (place.is_dir() for place in places)
    if here and shipped and not given.samefile(places[1]):
        raise InputError(f"{study!r} is a shipped study and a folder here: write './{study}' or "
                         f"'data/runs/{study}'")  # fmt: skip
    if not (here or shipped or made):
        raise unknown(
            "study or folder", study, sorted(f.name for f in paths.SHIPPED_RUNS.iterdir())
        )
    return places[[here, shipped, made].index(True)]


def _format_1_fielders(folder: Path) -> dict[str, pd.DataFrame]:
    """Format 1 kept each fielder study's tables in one file."""
    tables: dict[str, pd.DataFrame] = {}
    for name in "tuning", "cues", "paper":
        if (file := folder / f"{name}.json").is_file():
            record = files.unseal(file.read_bytes(), file)
            prefix = "tuning_" * (name == "tuning")
            tables |= {prefix + k: pd.DataFrame(**v) for k, v in record.items() if k != "about"}
    if "runs" in tables:
        tables["runs"] = tables["runs"].rename(columns={"final": "success"})
    return tables


def load(study: str | PathLike[str]) -> Results:
    """The results of a shipped study, by its name, or of all the runs below a folder."""
    if not isinstance(study, str | PathLike):
        raise InputError(f"expected a shipped study's name or a folder, not {study!r}")
    folder = _folder_of(study).absolute()
    name = folder.resolve().name
    if not (found := find_runs(folder) if folder.is_dir() else {}):
        if tables := _format_1_fielders(folder):
            return Results(name, tables, f"{name}: fielders stored in format 1.", folder=folder)
        raise InputError(f"{folder} holds no finished run")
    shipped = folder.parent == paths.SHIPPED_RUNS and name in shipped_names()
    parts = _sort_out(found)
    labels = [part.run.record.get("study", {}) for part in parts]
    within = (folder / "..").resolve().parts  # a part of a study is not expected to be whole
    size = max(label.get("size", 0) * (label.get("name") not in within) for label in labels)
    results = tabulate(name, parts, as_study(name) if shipped else None, size)
    return replace(results, folder=folder)
