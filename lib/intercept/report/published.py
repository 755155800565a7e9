"""The papers' own numbers, from data/published."""

from functools import cache

import pandas as pd

from intercept import paths

STICK_SOURCE = "published: the paper's 5 runs of 1B steps, RLlib 1.0.0 in PyBullet."


@cache
def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(paths.PUBLISHED / f"{name}.csv")


def stick(measure: str, observation: str, frames: int) -> tuple[float, float] | None:
    """Mean and standard deviation of an outcome, of steps_to_85, or of a condition's ratio."""
    table = _read("stick_tables").set_index(["measure", "observation", "frames"])
    key = measure, observation, frames
    return tuple(table.loc[key, ["mean", "sd"]]) if key in table.index else None


def stick_text(name: str) -> float:
    return float(_read("stick_text").set_index("name").value[name])


def fielder_flights() -> pd.DataFrame:
    return _read("fielder_flights")
