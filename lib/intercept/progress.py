"""Progress that the user can see: in the cell in JupyterLab, and in the terminal otherwise."""

import io
import os
import sys
import threading
from functools import cache
from typing import Any, TextIO

from tqdm import tqdm


class _Bar(tqdm):
    """Only the driver draws. tqdm's own lock is a semaphore, which a stopped kernel would leak."""


_Bar.set_lock(threading.RLock())


def _kernel() -> Any:
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def in_jupyterlab() -> bool:
    """Unlike JupyterLab, papermill and nbval tell the kernel that nobody is there to type."""
    return bool(_kernel() and _kernel().get_parent()["content"].get("allow_stdin"))


@cache
def _terminal_behind_kernel() -> TextIO:
    """papermill hides a cell's output, but the kernel keeps its first stderr as `fileno()`."""
    try:
        descriptor = sys.stderr.fileno()
    except io.UnsupportedOperation:  # this kernel has not redirected it
        descriptor = 2
    encoding = sys.__stderr__.encoding if sys.__stderr__ else None
    return os.fdopen(
        os.dup(descriptor), "w", buffering=1, encoding=encoding, errors="backslashreplace"
    )


def _terminal() -> TextIO:
    return _terminal_behind_kernel() if _kernel() else sys.stderr


def announce(message: str, also_returned: bool = False) -> None:
    """A notebook shows a message that is `also_returned` by itself."""
    if not in_jupyterlab():
        _Bar.write(message, file=_terminal())
    elif not also_returned:
        print(message)


def progress_bar(title: str, total: float, unit: str) -> tqdm:
    """Shows the share done and the time left. It is text, since a saved widget does not reopen."""
    style: dict[str, Any] = {"desc": title, "total": total, "unit": unit, "smoothing": 0}
    style["unit_scale"] = total > 1000
    if in_jupyterlab():
        return _Bar(file=sys.stdout, leave=False, ncols=90, **style)
    return _Bar(file=_terminal(), mininterval=0.2 if _terminal().isatty() else 30, **style)
