"""Names for the parts of a stick study, and several studies as one table.

A *cell* is an observation type with a number of frames. A *setting* is a study with one of its
variants: one recipe on one task. Runs of different settings are never pooled.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from intercept.runs.results import Results

SETTING = ["study", "variant"]
CELL = ["observation", "frames"]
RUN = [*SETTING, *CELL, "seed"]


def observation_title(observation: str) -> str:
    return observation.title() if observation in ("joints", "links", "both") else observation


def frames_title(frames: int) -> str:
    return f"{frames} Frame{'s' * (int(frames) > 1)}"


def cell_title(observation: str, frames: int) -> str:
    return f"{observation_title(observation)}, {frames_title(frames)}"


def setting_title(study: str, variant: str) -> str:
    return study if variant == "default" else f"{study}: {variant}"


def titled(table: pd.DataFrame) -> pd.DataFrame:
    """The table with two more columns for print: `setting` and `cell`."""
    return table.assign(
        setting=list(map(setting_title, table.study, table.variant)),
        cell=list(map(cell_title, table.observation, table.frames)),
    )


def stack(studies: Sequence["Results"], table: str) -> pd.DataFrame:
    """One table of every study, such as "runs", with the column `study`."""
    parts = [getattr(results, table).assign(study=results.name) for results in studies]
    return pd.concat(parts, ignore_index=True)
