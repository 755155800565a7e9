"""How this package uses numba: kernels and what they inline, in fast or strict arithmetic."""

from collections.abc import Callable
from typing import Any, cast

import numba

from intercept.kernel_cache import cache_on_disk

# Fast arithmetic, short of assuming that no value is NaN or infinite.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}
# Each operation as written, so that the result does not depend on the CPU's vector width.
_STRICT = {**OPTIONS, "fastmath": False}


def inline[Function: Callable](function: Function, options: dict[str, Any] = OPTIONS) -> Function:
    """A small function that only kernels call."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **options)(function))


def kernel[Function: Callable](function: Function, options: dict[str, Any] = OPTIONS) -> Function:
    """A compiled function that Python calls, cached on disk."""
    return cast(Function, cache_on_disk(numba.njit(**options)(function)))


def strict_inline[Function: Callable](function: Function) -> Function:
    return inline(function, _STRICT)


def strict_kernel[Function: Callable](function: Function) -> Function:
    return kernel(function, _STRICT)
