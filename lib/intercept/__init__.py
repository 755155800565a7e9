"""Which features let an agent learn to intercept a projectile? Two papers, reproduced."""

from importlib import import_module
from typing import Any

import gymnasium

gymnasium.register(
    "intercept/Stick-v0",
    entry_point="intercept.stick.env:StickEnv",
    vector_entry_point="intercept.stick.env:StickVectorEnv",
)
gymnasium.register("intercept/Fielder-v0", entry_point="intercept.fielder.env:FielderEnv")

# Imported on first use, so that `intercept --help` does not wait for torch and numba.
_PUBLIC = {
    "InputError": "intercept.inputs",
    "feature": "intercept.features",
    "load_policy": "intercept.runs.store",
    "load": "intercept.runs.load",
    "run": "intercept.runs.run",
    "published": "intercept.analysis.published",
    "Condition": "intercept.stick.task",
    "evaluate": "intercept.classroom.evaluate",
    "watch": "intercept.classroom.watch",
    "sb3_env": "intercept.stick.sb3",
    "compare_stick": "intercept.classroom.stick",
    "compare_fielder": "intercept.classroom.fielder",
}
__all__ = [name for name in _PUBLIC if name != "sb3_env"]  # which needs Stable-Baselines3


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'intercept' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return list(_PUBLIC)
