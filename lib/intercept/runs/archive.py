"""Finds the runs below a folder, and packs them into one small file without their policies."""

import io
import zipfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from intercept.inputs import InputError
from intercept.runs import files
from intercept.runs.store import ARCHIVE, POLICY, RECORD, SNAPSHOT, Run


def packed_runs(folder: Path) -> dict[Path, Run]:
    """Those in the folder's own archive, by their paths below the folder."""
    file = folder / ARCHIVE
    if not file.is_file():
        return {}
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.read_bytes()))
        if name := archive.testzip():
            raise zipfile.BadZipFile(f"{name} cannot be read")
    except Exception as error:  # zipfile lets the errors of its decompressors through
        raise files.damaged(file, str(error)) from None
    root, members = zipfile.Path(archive), map(PurePosixPath, archive.namelist())
    below = [Path(member.parent) for member in members if member.name == RECORD]
    if any(path.is_absolute() or ".." in path.parts for path in below):
        raise files.damaged(file, "it names files outside its folder")
    return {
        path: Run(folder / path, root / path.as_posix() if path.parts else root) for path in below
    }


def find_runs(folder: Path) -> dict[Path, Run]:
    """Every finished run and snapshot at any depth. A run's folder comes before its packed copy."""
    found = {
        file.parent.relative_to(folder) / below: run
        for file in folder.rglob(ARCHIVE)
        for below, run in packed_runs(file.parent).items()
    }
    loose = (file.parent for file in folder.rglob(RECORD))
    return dict(sorted((found | {path.relative_to(folder): Run(path) for path in loose}).items()))


def is_snapshot(below: Path) -> bool:
    return below.name.startswith(SNAPSHOT) and below.name.removeprefix(SNAPSHOT).isdigit()


def pack(source: Path, out: Path, policies: Sequence[str] = ()) -> str:
    """Adds `source`'s runs to `out`. Those that match a pattern stay folders, policy and all."""
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"out: {out} lies in the folder to be packed; choose another")
    if not (runs := find_runs(source)):
        raise InputError(f"{source} holds no finished run")
    playable = (below for below, run in runs.items() if run.has_policy)
    names = {b: (b.parent if is_snapshot(b) else b).as_posix() for b in playable}
    whole: set[Path] = set()
    for pattern in policies:
        if not (matches := {b for b, name in names.items() if fnmatchcase(name, pattern)}):
            raise InputError(f"policies: no run with a policy matches {pattern!r}, as */seed-0 may")
        whole |= matches
    for below, held in find_runs(out).items():
        if below in runs and held.record["files"] != runs[below].record["files"]:
            raise InputError(f"{out / below} holds another run. Remove it, or choose another out.")
    for below in whole:
        runs[below].copy_to(out / below)
    packed = {below: run for below, run in (packed_runs(out) | runs).items() if below not in whole}
    if packed:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for below, run in sorted(packed.items()):
                for name, data in run.contents().items():
                    if name != POLICY:  # a ZipInfo has a fixed date: same runs, same bytes
                        member = zipfile.ZipInfo((below / name).as_posix())
                        archive.writestr(member, data, zipfile.ZIP_DEFLATED, 9)
        files.write_together({out / ARCHIVE: content.getvalue()})
    return f"Packed {len(runs)} runs into {out}, {len(whole)} of them with their policies."
