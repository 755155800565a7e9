"""The options of `intercept reproduce`, which are also the notebooks' parameters."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from intercept import paths
from intercept.inputs import Choices, InputError, one_of
from intercept.runs.spec import Engine, Frames, Steps
from intercept.runs.study import (
    PROFILES,
    ObservationName,
    Seeds,
    Study,
    read_study,
    shipped_study,
)
from intercept.runs.workers import Workers
from intercept.stick.task import SimulatorName

SHIPPED_PROFILES = ("scaled", "fast")  # their runs are in data/runs; the first is the default
_GRID = "steps", "seeds", "observations", "frames"


def _path(value: Any) -> Path:
    if isinstance(value, bool | list | dict):
        raise ValueError(f"expected a path, not {value!r}")
    return Path(str(value)).expanduser().absolute()


UserPath = Annotated[Path, BeforeValidator(_path)]


class Options(Workers):
    profile: Annotated[str, one_of("profile", PROFILES)] | None = None
    study: UserPath | None = None
    retrain: bool = False
    simulator: SimulatorName = "compiled"
    engine: Engine = "native"
    out: UserPath | None = None
    yes: bool = False
    quick: bool = False  # shortens the live checks
    steps: Steps | None = None
    seeds: Seeds | None = None
    observations: Choices[ObservationName] | None = None
    frames: Choices[Frames] | None = None

    @model_validator(mode="before")
    @classmethod
    def _empty_means_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        optional = "profile", "study", "out", "ray", "steps"
        return {k: v for k, v in values.items() if not (k in optional and v in ("", None))}

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.profile and self.study:
            raise InputError("give a profile or a study, not both")
        list(self.grid().runs(self.engine, self.simulator))
        if any(path.is_file() for path in (self.folder, *self.folder.parents)):
            raise InputError(f"out: {self.folder} is a file or lies under one")
        return self

    def _grid_changes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _GRID if getattr(self, name) is not None}

    def grid(self) -> Study:
        """The study to run."""
        name = self.profile or SHIPPED_PROFILES[0]
        study = read_study(self.study) if self.study else shipped_study(name)
        study = study.replace(**self._grid_changes())
        return study if self.study else study.replace(recipe=study.recipe.for_engine(self.engine))

    @property
    def is_shipped(self) -> bool:
        """Whether these options ask for nothing but a shipped profile as it was shipped."""
        plain = not (self.study or self.retrain or self._grid_changes())
        stock = self.simulator == "compiled" and self.engine == "native"
        return plain and stock and (self.profile or SHIPPED_PROFILES[0]) in SHIPPED_PROFILES

    @property
    def folder(self) -> Path:
        """`out`, or else a folder named after the options that change what a run is."""
        if self.out:
            return self.out
        parts = [self.study.stem if self.study else self.profile or SHIPPED_PROFILES[0]]
        parts += [str(self.steps)] if self.steps else []
        parts += [name for name in (self.simulator, self.engine) if name in ("pybullet", "rllib")]
        return paths.output_root() / "-".join(parts + ["retrained"] * self.retrain)
