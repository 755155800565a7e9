"""A study of the fielder paper: groups of readings and sets of cues, read from YAML."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

import intercept
from intercept.fielder.cues import SETS
from intercept.fielder.readings import AS_PRINTED, reading_name, senses_under
from intercept.fielder.senses import Senses
from intercept.fielder.training import TRIALS
from intercept.inputs import Choices, InputError, Model, one_of
from intercept.runs.fielder import search
from intercept.runs.fielder.search import DEFAULT, FINAL_SEEDS, FIRST_SEEDS
from intercept.runs.fielder.spec import CuesName, FielderSpec, Tests, Trials
from intercept.runs.study import Name, Seeds

SEEDS_A_FOLDER = 50
JUDGED, SEARCHED = "judged", "searched"  # stand for readings that the search's results name
_Readings = Choices[
    Annotated[str, BeforeValidator(lambda r: r if r in (JUDGED, SEARCHED) else reading_name(r))]
]


class Group(Model):
    """Each of `cues` under each of `readings`."""

    variant: Name = DEFAULT
    readings: _Readings
    cues: Choices[CuesName] = tuple(SETS)
    senses: Senses = Senses()
    # Those that the search found for this set, for another, or for A, B and C in common.
    settings: Annotated[str, one_of("settings", ["own", *SETS, "common"])] = "own"
    curve_every: Trials = 2_000
    tests: Tests = ()

    def named_readings(self, searched: pd.DataFrame) -> Iterator[str]:
        for reading in self.readings:
            if reading == SEARCHED:
                yield from search.scores(searched).index
            elif reading != JUDGED:
                yield reading
            elif judged := search.judged_readings(searched):
                yield from judged
            else:
                raise InputError("no reading is judged, since no set learned in the search")


class FielderStudy(Model):
    paper: Literal["fielder"] = "fielder"
    name: Name
    # The study, or the folder, whose results give the settings. With none, this study is a search.
    search: str | None = "fielder-tuning"
    seeds: Seeds = tuple(range(200))
    trials: Trials = TRIALS
    groups: tuple[Group, ...] = Field(min_length=1)
    smoke: bool = False  # its outputs say that they are not results

    @model_validator(mode="after")
    def _every_key_is_obeyed(self) -> Self:
        plain = Group(readings=AS_PRINTED)
        for group in self.groups:
            senses_under(AS_PRINTED, group.senses)
            if self.search:
                continue
            keys = "settings", "curve_every", "tests"
            if ignored := [key for key in keys if getattr(group, key) != getattr(plain, key)]:
                raise ValueError(f"a search takes no {ignored[0]}")
            if {JUDGED, SEARCHED} & set(group.readings):
                raise ValueError("a search must name its readings")
        if not self.search and self.seeds != type(self).model_fields["seeds"].default:
            raise ValueError(f"a search takes no seeds: it uses {FIRST_SEEDS[0]}-{FINAL_SEEDS[-1]}")
        return self

    def searched(self, beside: Path | None = None) -> pd.DataFrame:
        """The runs of the search: of one that was made in the folder `beside`, if there is one."""
        if not self.search:
            return pd.DataFrame()
        remade = beside and beside / self.search
        results = intercept.load(remade if remade and remade.is_dir() else self.search)
        if results.missing or "candidate" not in results.runs:
            raise InputError(f"search: {results.folder} is not a finished search")
        return results.runs

    def runs(self, beside: Path | None = None) -> Iterator[tuple[Path, FielderSpec]]:
        """(folder below the study's, spec). Of two groups that name a cell, the first has it."""
        cells: dict[tuple[str, str, str], FielderSpec] = {}
        for spec in self._cells(self.searched(beside)):
            cells.setdefault((spec.variant, spec.reading, spec.cues), spec)
        for (variant, reading, cues), spec in cells.items():
            folder = Path("" if variant == DEFAULT else variant, reading, cues)
            for start in range(0, len(spec.seeds), SEEDS_A_FOLDER):
                seeds = spec.seeds[start : start + SEEDS_A_FOLDER]
                yield folder / f"seeds-{seeds[0]}-{seeds[-1]}", spec.replace(seeds=seeds)

    def _cells(self, searched: pd.DataFrame) -> Iterator[FielderSpec]:
        judged = search.judged_readings(searched) if self.search else []
        for group in self.groups:
            for reading, cues in product(group.named_readings(searched), group.cues):
                whose = (cues, group.variant) if group.settings == "own" else (group.settings,)
                yield FielderSpec(
                    variant=group.variant,
                    reading=reading,
                    judged=reading in judged,
                    cues=cues,
                    senses=group.senses,
                    settings=search.best_settings(searched, reading, *whose)
                    if self.search
                    else None,
                    seeds=self.seeds if self.search else (*FIRST_SEEDS, *FINAL_SEEDS),
                    trials=self.trials,
                    curve_every=group.curve_every,
                    tests=group.tests,
                )
