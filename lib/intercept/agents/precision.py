"""What this CPU can multiply, and bfloat16 for NumPy, which holds it as its 16 bits."""

from typing import Any

import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import overload

# What numba compiles for, which is also what its cache is keyed by.
_, _CPU, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = {name[1:] for name in _features.split(",") if name.startswith("+")}
INSTRUCTIONS = "AVX-512" if "avx512bw" in FEATURES else "AVX2" if "avx2" in FEATURES else None
BFLOAT16, FLOAT32 = np.dtype(np.uint16), np.dtype(np.float32)


def working_type(precision: str) -> np.dtype:
    """bfloat16 only where the CPU multiplies it natively; emulated, it is the slower type."""
    return BFLOAT16 if precision == "auto" and "avx512bf16" in FEATURES else FLOAT32


def hardware(dtype: np.dtype) -> dict[str, str]:
    return {
        "cpu": f"{_CPU} ({INSTRUCTIONS})" if INSTRUCTIONS else _CPU,
        "precision": "bfloat16" if dtype == BFLOAT16 else "float32",
    }


def narrow(value: Any, array: Any) -> Any:
    """In kernels: a number as an item of an array of either type."""
    raise NotImplementedError


@overload(narrow)
def _narrow(value, array):  # type: ignore[no-untyped-def]  # numba wants the signatures to match
    def to_bfloat16(value, array):  # type: ignore[no-untyped-def]
        bits, shift = np.float32(value).view(np.uint32), np.uint32(16)
        odd = np.uint32(bits >> shift) & np.uint32(1)  # ties go to even, as in the CPU's rounding
        return np.uint16(np.uint32(bits + np.uint32(0x7FFF) + odd) >> shift)

    if array.dtype == types.uint16:
        return to_bfloat16
    return lambda value, array: np.float32(value)
