"""Finds the other notebooks' outputs for the report, and never those of other runs."""

import json
import re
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

UNSAVED = (
    "*This notebook was run but not saved, so this section has its tables and figures without its "
    "computed sentences. `reproduce` writes them all.*"
)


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


def _committed(stem: str, folder: Path) -> NotebookNode | None:
    """Copies a committed notebook's tables and figures to the folder, if they are all there."""
    notebook, outputs = nbformat.read(_source(stem), 4), Outputs(folder, stem)
    names = {output.metadata.exhibit for output in _exhibits(notebook)}
    names |= set(re.findall(r'\.measures\(\s*"(\w+)"', "".join(c.source for c in notebook.cells)))
    files = [*paths.ROOT.glob("figures/*"), *paths.ROOT.glob("paper_tables/*")]
    if not names or names - {file.stem for file in files}:
        return None
    for file in files:
        if file.stem in names:
            outputs.write(file.relative_to(paths.ROOT).as_posix(), file.read_bytes())
    return notebook


def _shown(stem: str, folder: Path) -> dict[str, list[dict]]:
    file = folder / LEDGERS / f"{stem}.shown"
    return json.loads(file.read_text("utf-8")) if file.exists() else {}


def _saved(stem: str, folder: Path) -> NotebookNode | None:
    """An executed notebook that shows just the tables and figures that are in the folder."""
    expected = [output["data"] for outputs in _shown(stem, folder).values() for output in outputs]
    for file in *folder.glob(f"notebooks/**/{stem}.ipynb"), _source(stem):
        notebook = nbformat.read(file, 4)
        if [output.data for output in _exhibits(notebook)] == expected:
            return notebook
    return None


def refilled(stem: str, folder: Path) -> NotebookNode:
    """A notebook that is still running, or was not saved, with only what `Outputs` showed in it."""
    notebook = nbformat.read(_source(stem), 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        cell.outputs = []
    for outputs in _shown(stem, folder).values():
        name = outputs[0]["metadata"]["exhibit"]
        home = next((cell for cell in code if f'"{name}"' in cell.source), code[-1])
        home.outputs += map(nbformat.from_dict, outputs)
    return notebook


def gather(stem: str, options: Parameters, results: Results) -> tuple[NotebookNode, str]:
    """An executed notebook, and where it is from. Its tables and figures are then in the folder."""
    folder, of_the_profile = options.folder, stem in reproduce.OF_ANY_STUDY
    can_run = of_the_profile and not options.retrain  # otherwise it might train again
    if _shown(stem, folder) and of_these_runs(stem, folder, results):
        if notebook := _saved(stem, folder):
            return notebook, "run with this output folder"
        if not can_run:
            notebook = refilled(stem, folder)
            notebook.cells.insert(1, nbformat.v4.new_markdown_cell(UNSAVED))
            return notebook, "run with this output folder, but not saved"
    elif not of_the_profile or (options.is_default and of_these_runs(stem, paths.ROOT, results)):
        if notebook := _committed(stem, folder):
            return notebook, "as committed"
    elif not can_run:
        raise InputError(f"run {stem} first, with the same parameters")
    executed = reproduce.execute(_source(stem), options.replace(retrain=False))
    return nbformat.read(executed, 4), "run now"
