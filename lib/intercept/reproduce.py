"""Runs the notebooks in order through papermill: the one path to every number."""

import logging
import os
import shutil
import tempfile
import time
from pathlib import Path

import papermill
from filelock import Timeout
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from intercept import paths
from intercept.analysis import outputs
from intercept.inputs import InputError
from intercept.parameters import Parameters
from intercept.progress import announce
from intercept.runs import store

KERNEL = Config(
    KernelManager={"transport_encryption": "auto"},  # or each kernel warns
    # Jupyter interrupts a kernel to shut it down, which a slow kernel logs as an error.
    NotebookClient={"extra_arguments": ["--IPKernelApp.log_level=CRITICAL"]},
)
OF_ANY_STUDY = "02_train_grid", "03_post_eval"
FURTHER = (  # each has a part of figures/ and paper_tables/
    "extras/assumptions",
    "extras/link_information",
    "extras/fewer_joints",
    "extras/robust_policy",
    "extras/table_1",
    "extras/why_smaller",
    "extras/fielder_cues",
)


def notebooks_for(parameters: Parameters) -> list[Path]:
    names = ["01_env_walkthrough", *OF_ANY_STUDY, "04_fielder_features"]
    if parameters.own_study:
        names = list(OF_ANY_STUDY)
    elif parameters.is_default:
        names += FURTHER
    return [paths.NOTEBOOKS / f"{name}.ipynb" for name in (*names, "05_figures")]


def _literally(path: Path) -> str:
    """papermill fills in {names} in paths, so a folder's own braces are doubled."""
    return str(path).replace("{", "{{").replace("}", "}}")


def execute(notebook: Path, parameters: Parameters) -> Path:
    """Returns the executed copy in the output folder. A copy that was edited there is kept."""
    # The kernel named python3 must be this environment's, not one that the user once installed.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    logging.getLogger("papermill.translators").setLevel(logging.ERROR)  # it misses a formatter
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # or Ctrl-C prints a cell's traceback
    if not (declared := papermill.inspect_notebook(_literally(notebook))):
        raise InputError(f"{notebook} has lost its `parameters` tag, so it takes none")
    values = parameters.replace(out=parameters.folder, yes=True).model_dump(mode="json")
    name = f"notebooks/{notebook.relative_to(paths.NOTEBOOKS).as_posix()}"
    executed, began = parameters.folder / name, time.monotonic()
    announce(f"== {notebook.stem}")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, notebook.name)
        try:
            papermill.execute_notebook(
                _literally(notebook),
                _literally(draft),
                {key: values[key] for key in declared if key in values},
                kernel_name="python3",
                progress_bar=False,
                config=KERNEL,
            )
        except papermill.PapermillExecutionError as error:
            cause = (
                error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue}"
            )
            raise InputError(f"{cause}\n(in {executed})") from None
        except DeadKernelError:
            raise InputError(
                "the notebook was stopped; the same command goes on from here"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write {error.filename or draft}: {error.strerror}") from None
        finally:
            if draft.exists():
                if executed.exists() and executed.read_bytes() == notebook.read_bytes():
                    executed.unlink()  # a plain copy from an earlier run
                ledger = outputs.Outputs(parameters.folder, f"executed-{notebook.stem}")
                ledger.write(name, draft.read_bytes())
    announce(f"   done in {time.monotonic() - began:.0f} s")
    return executed


def _copy_other_notebooks(out: Path) -> None:
    """Never over a copy that is there: a student may have worked in it."""
    for notebook in paths.NOTEBOOKS.rglob("*.ipynb"):
        copy = out / "notebooks" / notebook.relative_to(paths.NOTEBOOKS)
        if not copy.exists() and not notebook.parent.name.startswith("."):
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(notebook, copy)


def reproduce(parameters: Parameters) -> str:
    """Returns the verdicts in short, and where to look."""
    out = parameters.folder
    if (out / "notebooks").resolve() == paths.NOTEBOOKS.resolve() or (
        out / "lib/intercept"
    ).is_dir():
        raise InputError(f"out: {out} holds the project's own notebooks; choose another folder")
    try:
        with store.lock(out).acquire(timeout=0):
            outputs.clear(out)
            for notebook in notebooks_for(parameters):
                execute(notebook, parameters)
            _copy_other_notebooks(out)
    except Timeout:
        raise InputError(f"another command is writing to {out}") from None

    lines = [(out / "summary.txt").read_text("utf-8")]
    from_shipped_runs = not any((out / "runs").glob("*/*/**/" + store.RECORD))
    if parameters.is_default and paths.IN_CHECKOUT and from_shipped_runs and not parameters.out:
        lines.append(_update_checkout(out))
    return "\n".join([*lines, f"Report: {out / 'report.html'}"])


def _update_checkout(out: Path) -> str:
    """The checkout's figures and tables always follow from its shipped results."""
    for folder in "figures", "paper_tables":
        shutil.copytree(out / folder, paths.ROOT / folder, dirs_exist_ok=True)
    return "Rewrote the checkout's figures/ and paper_tables/."
