"""Finds the other notebooks' outputs for the report, and never those of other runs."""

import json
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
from nbformat import NotebookNode

from intercept import paths, reproduce
from intercept.analysis.outputs import LEDGERS, Outputs
from intercept.inputs import InputError
from intercept.parameters import Parameters
from intercept.runs.results import Results


def _source(stem: str) -> Path:
    return next(paths.NOTEBOOKS.glob(f"**/{stem}.ipynb"))


def _exhibits(notebook: NotebookNode) -> list[NotebookNode]:
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [output for output in outputs if "exhibit" in output.get("metadata", {})]


def of_these_runs(stem: str, folder: Path, results: Results) -> bool:
    """Whether the measures that 02 or 03 left in a folder are those of these very runs."""
    if stem.startswith("02"):
        name, measure, ours = "stick_training_measures", "mean_success", results.runs
    elif stem.startswith("03"):
        baseline = results.evaluations[results.evaluations.condition == "baseline"]
        name, measure, ours = "stick_measures", "success", baseline
    else:
        return True  # the others do not depend on the chosen profile
    if not (file := folder / "paper_tables" / f"{name}.csv").exists():
        return False
    rows = pd.read_csv(file, dtype={"study": str})
    theirs = rows.value[(rows.measure == measure) & (rows.study == rows.study[0])]
    return len(theirs) == len(ours) and np.allclose(np.sort(theirs), np.sort(ours[measure]))


def _copy_committed(stem: str, folder: Path) -> NotebookNode:
    notebook, outputs = nbformat.read(_source(stem), 4), Outputs(folder, stem)
    shown = {output.metadata.exhibit for output in _exhibits(notebook)}
    code = "".join(cell.source for cell in notebook.cells)
    for file in [*paths.ROOT.glob("figures/*"), *paths.ROOT.glob("paper_tables/*")]:
        if file.stem in shown or f'.measures("{file.stem}"' in "".join(code.split()):
            outputs.write(file.relative_to(paths.ROOT).as_posix(), file.read_bytes())
    return notebook


def as_run(stem: str, folder: Path) -> NotebookNode:
    """A notebook with the outputs that it last showed for this folder.

    One that is still running, or was not saved here, has its tables and figures put back in it.
    """
    shown = json.loads((folder / LEDGERS / f"{stem}.shown").read_text("utf-8"))
    expected = [output["data"] for outputs in shown.values() for output in outputs]
    for file in *folder.glob(f"notebooks/**/{stem}.ipynb"), _source(stem):
        notebook = nbformat.read(file, 4)
        if [output.data for output in _exhibits(notebook)] == expected:
            return notebook
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    homes = {out.metadata.get("exhibit"): c for c in code for out in c.outputs if "metadata" in out}
    for cell in code:
        cell.outputs = []
    for name, outputs in shown.items():
        home = next((cell for cell in code if f'"{name}"' in cell.source), code[-1])
        homes.get(name, home).outputs += map(nbformat.from_dict, outputs)
    return notebook


def gather(stem: str, options: Parameters, results: Results) -> tuple[NotebookNode, str]:
    """An executed notebook, and where it is from. Its tables and figures are then in the folder."""
    folder = options.folder
    if (folder / LEDGERS / f"{stem}.shown").exists() and of_these_runs(stem, folder, results):
        return as_run(stem, folder), "run with this output folder"
    if stem[:2] not in ("02", "03") or (
        options.is_default and of_these_runs(stem, paths.ROOT, results)
    ):
        return _copy_committed(stem, folder), "as committed"
    if options.retrain:  # running it here would train everything again
        raise InputError(f"run {stem} first, with the same parameters")
    reproduce.execute(_source(stem), options)
    return as_run(stem, folder), "run with this output folder"
