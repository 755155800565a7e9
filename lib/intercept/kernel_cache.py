"""numba's disk cache, made safe for this package.

numba's own misses edits to the functions and constants of other files, can mix up what two
processes write at once, and fails for ever on a damaged file. It has no option for any of these.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock, Timeout
from numba.core import caching

from intercept.progress import announce
from intercept.sources import source_digest

LOCK_SECONDS = 10.0


@cache
def _root() -> Path | None:
    """The first of these folders that can be written. With none, each process compiles anew."""
    chosen = [Path(numba.config.CACHE_DIR).absolute()] if numba.config.CACHE_DIR else []
    beside = Path(__file__).parent / "__pycache__" / "kernels"
    for folder in *chosen, beside, platformdirs.user_cache_path("intercept"):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if folder.is_absolute() and os.access(folder, os.W_OK):
                return folder
    return None


class _Locator(caching.InTreeCacheLocator):
    """A folder for each module and each state of the sources that it draws on."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        module = function.__module__
        self._cache_path = f"{_root()}/{module}-{source_digest(module)}"


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """A kernel that cannot be saved still runs."""
        lock = Path(self.cache_path, ".lock")
        try:
            with FileLock(lock, timeout=LOCK_SECONDS):
                super().save_overload(signature, result)
        except Timeout:
            announce(f"Compiled code was not kept, because {lock} stays locked. Remove that file.")
        except OSError:
            pass


def cache_on_disk(dispatcher: Any) -> Any:
    if _root():
        with suppress(RuntimeError):  # numba's word for a folder that it cannot make
            dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher
