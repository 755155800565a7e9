"""Names for the parts of a stick study, and several studies as one table.

A *cell* is an observation type with a number of frames. A *setting* is a study with one of its
variants: one recipe on one task. Runs of different settings are never pooled.
"""

from collections.abc import Sequence

import pandas as pd

from intercept.analysis.published import published
from intercept.runs.results import Results
from intercept.runs.study import OUR_READING
from intercept.stick.task import OUTCOMES, Task

SETTING = ["study", "variant"]
CELL = ["observation", "frames"]
RUN = [*SETTING, *CELL, "seed"]
RATES = ["success", "projectile_hit_robot", "stick_hit_robot", "projectile_hit_ground"]
OUTCOME_TITLES = dict(zip(RATES, OUTCOMES, strict=True))


def observation_title(observation: str) -> str:
    return observation.title() if observation in ("joints", "links", "both") else observation


def frames_title(frames: int) -> str:
    return f"{frames} Frame{'s' * (int(frames) > 1)}"


def cell_title(observation: str, frames: int) -> str:
    return f"{observation_title(observation)}, {frames_title(frames)}"


def setting_title(study: str, variant: str) -> str:
    study += " (ours)" * (study == "published")
    return study if variant == OUR_READING else f"{study}: {variant}"


def titled(table: pd.DataFrame) -> pd.DataFrame:
    """The table with two more columns for print: `setting` and `cell`."""
    return table.assign(
        setting=list(map(setting_title, table.study, table.variant, strict=True)),
        cell=list(map(cell_title, table.observation, table.frames, strict=True)),
    )


def stack(studies: Sequence[Results], table: str) -> pd.DataFrame:
    """One table of every study, such as "runs", with the column `study` first."""
    parts = {results.name: getattr(results, table) for results in studies}
    return pd.concat(parts, names=["study"]).reset_index("study").reset_index(drop=True)


def comparable(studies: Sequence[Results]) -> pd.DataFrame:
    """The paper's rows, for each of its cells that a setting trained on the paper's task."""
    specs = {label: run.spec for results in studies for label, run in results.stored.items()}
    like = [run for run, s in specs.items() if s.task == Task() and s.condition == "baseline"]
    runs = stack(studies, "runs")
    cells = runs.loc[runs.run.isin(like), [*SETTING, *CELL]].drop_duplicates()
    return cells.merge(published("stick"), on=CELL)
