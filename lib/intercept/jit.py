"""How this package uses numba: kernels and what they inline, in fast or strict arithmetic."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Fast arithmetic, short of assuming that no value is NaN or infinite.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}
# Each operation as written, so that the result does not depend on the CPU's vector width.
_STRICT = {**OPTIONS, "fastmath": False}
# One lock for each user and installation. Windows has no uid, but a temporary folder for each user.
_OWNER = hashlib.sha256(f"{getattr(os, 'getuid', str)()} {__file__}".encode()).hexdigest()[:12]


class _OneCompilerAtATime(event.Listener):
    """Processes that write numba's cache together can mix up its entries, so they take turns."""

    lock = FileLock(Path(tempfile.gettempdir()) / f"intercept-numba-{_OWNER}.lock")

    def on_start(self, _: Any) -> None:
        self.lock.acquire(poll_interval=0.005)

    def on_end(self, _: Any) -> None:
        self.lock.release()


event.register("numba:compiler_lock", _OneCompilerAtATime())


def inline(function: Function, options: dict[str, Any] = OPTIONS) -> Function:
    """A small function that only kernels call."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **options)(function))


@cache
def _cache_folder(module: Path) -> str:
    imported = re.findall(r"^from intercept\.(\w+)\.", module.read_text("utf-8"), re.MULTILINE)
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for package in sorted({module.parent.name, *imported}):
        for file in sorted((module.parents[1] / package).glob("*.py")):
            digest.update(file.read_bytes())
    base = Path(numba.config.CACHE_DIR or module.parent / "__pycache__")
    return str(base / f"numba-{digest.hexdigest()[:12]}")


def kernel(function: Function, options: dict[str, Any] = OPTIONS) -> Function:
    """A compiled function that Python calls, cached on disk.

    numba's cache misses edits to the functions and constants of other files, so the cache's
    folder is named after the sources of every package that the kernel draws on.
    """
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename))
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    finally:
        numba.config.CACHE_DIR = previous


def strict_inline(function: Function) -> Function:
    return inline(function, _STRICT)


def strict_kernel(function: Function) -> Function:
    return kernel(function, _STRICT)
