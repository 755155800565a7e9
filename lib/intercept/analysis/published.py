"""The papers' own numbers, from data/published."""

import pandas as pd

from intercept import paths
from intercept.inputs import choose

STICK_SOURCE = "Published: the paper's 5 runs of 1B steps, RLlib 1.0.0 in PyBullet."


def published(paper: str) -> pd.DataFrame:
    """The numbers that a paper prints, under our column names. What it does not print is NaN.

    "stick" has a row for each observation, frames and condition; "fielder" one for each launch.
    """
    return pd.read_csv(paths.PUBLISHED / f"{choose('paper', paper, ('stick', 'fielder'))}.csv")
