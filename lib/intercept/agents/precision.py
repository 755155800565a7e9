"""Lets kernels read and write torch's float32 and bfloat16 tensors in place."""

from typing import Any

import numpy as np
import torch
from numba import types
from numba.extending import overload


def working_type(precision: str) -> torch.dtype:
    """bfloat16 only where the CPU multiplies it natively; emulated, it is the slower type."""
    cpu = torch.cpu.get_capabilities()
    native = cpu.get("avx512_bf16") or cpu.get("amx_bf16")
    return torch.bfloat16 if precision == "auto" and native else torch.float32


def raw(tensor: torch.Tensor) -> np.ndarray:
    """The tensor's memory. NumPy has no bfloat16, so that appears as its 16 bits."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def widen(item: Any) -> Any:
    """In kernels: an item of a `raw` array as a float32."""
    raise NotImplementedError


def narrow(value: Any, array: Any) -> Any:
    """In kernels: a number as an item of the `raw` array."""
    raise NotImplementedError


@overload(widen)
def _widen(item):  # type: ignore[no-untyped-def]  # numba wants the signatures to match exactly
    if item == types.uint16:
        return lambda item: np.uint32(np.uint32(item) << np.uint32(16)).view(np.float32)
    return lambda item: item


@overload(narrow)
def _narrow(value, array):  # type: ignore[no-untyped-def]
    def to_bfloat16(value, array):  # type: ignore[no-untyped-def]
        # Ties go to even, as in torch: a resumed run rounds its weights there, and must not differ.
        bits, shift = np.float32(value).view(np.uint32), np.uint32(16)
        odd = np.uint32(bits >> shift) & np.uint32(1)
        return np.uint16(np.uint32(bits + np.uint32(0x7FFF) + odd) >> shift)

    if array.dtype == types.uint16:
        return to_bfloat16
    return lambda value, array: np.float32(value)


def hardware(dtype: torch.dtype) -> dict[str, str]:
    cpu = torch.cpu.get_capabilities()
    name = f"{cpu.get('cpu_name', '')} ({torch.backends.cpu.get_cpu_capability()})"
    return {"cpu": name.strip(), "precision": str(dtype).removeprefix("torch.")}
