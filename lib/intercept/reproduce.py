"""Runs the five notebooks in order through papermill: the one path to every number."""

import logging
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import papermill
from filelock import Timeout
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from intercept import paths
from intercept.inputs import InputError
from intercept.progress import announce
from intercept.report.scorecard import scorecard_text
from intercept.runs import store
from intercept.runs.fielder import paper
from intercept.runs.options import SHIPPED_PROFILES, Options
from intercept.runs.plan import Plan

KERNEL = Config({"KernelManager": {"transport_encryption": "auto"}})  # or each kernel warns


def _execute(notebook: Path, options: Options) -> None:
    values = options.model_dump(mode="json")
    parameters = {name: values[name] for name in papermill.inspect_notebook(notebook)}
    executed = options.folder / "notebooks" / notebook.name
    executed.parent.mkdir(exist_ok=True)
    began = time.monotonic()
    announce(f"== {notebook.stem}")
    try:
        # papermill fills in {names} in paths, so a folder's own braces are doubled.
        source, target = (
            str(p).replace("{", "{{").replace("}", "}}") for p in (notebook, executed)
        )
        papermill.execute_notebook(source, target, parameters, progress_bar=False, config=KERNEL)
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue}"
        raise InputError(f"{cause}\n(in {executed})") from None
    except DeadKernelError:
        raise InputError("the notebook was stopped; the same command goes on from here") from None
    announce(f"   done in {time.monotonic() - began:.0f} s")


def _copy_further_notebooks(out: Path) -> None:
    """Never over a copy that is there: a student may have worked in it."""
    for notebook in paths.NOTEBOOKS.glob("*/*.ipynb"):
        copy = out / "notebooks" / notebook.relative_to(paths.NOTEBOOKS)
        if not copy.exists() and not notebook.parent.name.startswith("."):
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(notebook, copy)


def _update_checkout(out: Path) -> str:
    """The checkout's figures and tables always follow from its shipped results."""
    if not paper.equals_shipped(paper.stored_paper(out)[0]):
        return (
            "The fielders trained here are a new sample: the maths library or the code differs. "
            f"So the checkout's figures/ and paper_tables/ stay, and yours are in {out}."
        )
    for folder in "figures", "paper_tables":
        shutil.copytree(out / folder, paths.ROOT / folder, dirs_exist_ok=True)
    return (
        "The fielders trained here equal the shipped ones. "
        "Rewrote the checkout's figures/ and paper_tables/."
    )


def reproduce(options: Options, confirm: Callable[[str], bool]) -> str:
    """Returns the scorecard, and where to look."""
    out, plan = options.folder, Plan.of(options)
    if (out / "notebooks").resolve() == paths.NOTEBOOKS.resolve():
        raise InputError(f"out: {out} holds the project's own notebooks; choose another folder")
    plan.check(confirm)
    # The kernel named python3 must be this environment's, not one that the user once installed.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    logging.getLogger("papermill.translators").setLevel(logging.ERROR)  # it misses a formatter
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # or Ctrl-C prints a cell's traceback
    try:
        with store.lock(out).acquire(timeout=0):
            for notebook in sorted(paths.NOTEBOOKS.glob("0*.ipynb")):
                _execute(notebook, options.replace(out=out, yes=True))
            _copy_further_notebooks(out)
    except Timeout:
        raise InputError(f"another command is writing to {out}") from None

    lines = [scorecard_text(pd.read_csv(out / "paper_tables" / "claims.csv")), ""]
    default = options.is_shipped and plan.study.name == SHIPPED_PROFILES[0] and not options.out
    if default and paths.IN_CHECKOUT and all(place.read_only for place in plan.places()):
        lines.append(_update_checkout(out))
    return "\n".join([*lines, f"Report: {out / 'report.html'}"])
