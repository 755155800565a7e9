"""Where the notebooks, the shipped data and the output live, in a checkout or in a wheel."""

import os
from os import PathLike
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "_bundle").is_dir()
ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE / "_bundle"
NOTEBOOKS = ROOT / "notebooks"
PUBLISHED = ROOT / "data" / "published"
STUDIES = ROOT / "data" / "studies"
SHIPPED_RUNS = ROOT / "data" / "runs"


def output_root() -> Path:
    """The folder under which output goes when the user names none."""
    default = (ROOT if IN_CHECKOUT else Path.cwd()) / "out"
    return Path(os.environ.get("INTERCEPT_OUT") or default).absolute()


def find(folder: str | PathLike[str]) -> Path:
    """The folder that the user means. `data/runs/...` is the shipped one from any directory."""
    path = Path(folder).expanduser()
    shipped = path.parts[:2] == ("data", "runs") and not path.exists()
    return ROOT / path if shipped else path
