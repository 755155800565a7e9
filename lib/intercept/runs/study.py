"""A study is a grid of runs and their evaluations, read from YAML. Profiles are shipped studies."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator
from ruamel.yaml import YAML, YAMLError

from intercept import paths
from intercept.agents.recipe import Recipe
from intercept.inputs import Choices, Count, InputError, Items, Model, Real, choose
from intercept.runs.spec import EvaluationSteps, Frames, RunSpec, Seed, Steps, Trial
from intercept.stick.features import observation_name, robot_features
from intercept.stick.task import CONDITIONS, STRONG_MOTORS, ConditionName, SimulatorName, Task

PROFILES = ("smoke", "fast", "scaled", "paper")
RECIPES = ("fast", "short", "scaled", "paper")  # each is that of the shipped study of its name
MAX_RUNS = 1000
MAX_FILE_BYTES = 65_536
OUR_READING = "default"  # the variant that changes nothing; it adds no folder


def _recipe(value: Any) -> Any:
    """A name, or a mapping that changes the recipe of its `base` (`fast` if unnamed)."""
    if isinstance(value, Recipe):
        return value
    changes = dict(value) if isinstance(value, dict) else {"base": value}
    base = changes.pop("base", "fast")
    if base == "table-1":
        return Recipe(**changes)
    return shipped_study(choose("recipe", base, RECIPES)).recipe.replace(**changes)


def _seeds(value: Any) -> Any:
    """One number is a count, from seed 0; a list names the seeds."""
    if isinstance(value, list | tuple | range) or any(mark in str(value) for mark in "[,"):
        return value
    count = TypeAdapter(Count).validate_python(value)
    if count > MAX_RUNS:
        raise ValueError(f"a study may have at most {MAX_RUNS} runs")
    return range(count)


def _folder_name(name: str) -> str:
    name = normalize("NFC", name)  # macOS stores an accent apart from its letter
    if not re.fullmatch(r"\w[\w .()-]{0,78}", name):
        raise ValueError(f"{name!r} names a folder: use letters, digits, spaces and . _ - ( )")
    return name


Name = Annotated[str, BeforeValidator(str), AfterValidator(_folder_name)]
Seeds = Annotated[Choices[Seed], BeforeValidator(_seeds)]
ObservationName = Annotated[str, BeforeValidator(lambda o: observation_name(robot_features(o)))]


class Study(Model):
    name: Name
    recipe: Annotated[Recipe, BeforeValidator(_recipe)] = Field("fast", validate_default=True)
    steps: Steps
    observations: Choices[ObservationName] = ("joints", "links", "both")
    frames: Choices[Frames] = (1, 2)
    seeds: Seeds = (0, 1, 2, 3, 4)
    task: Task = Task()
    variants: dict[Name, dict[str, Any]] = Field({OUR_READING: {}}, min_length=1)
    train_under: ConditionName = "baseline"
    conditions: Choices[ConditionName] = tuple(CONDITIONS)
    evaluation_steps: EvaluationSteps = 100_000
    evaluate_in: SimulatorName = "compiled"  # for `intercept study`, which makes shipped results
    motor_torques: Items[Annotated[Real, Field(gt=0, le=STRONG_MOTORS)]] = ()
    smoke: bool = False  # its outputs say that they are not results
    ask_first: bool = False  # estimates the cost and waits for a yes

    @model_validator(mode="after")
    def _grid_is_valid(self) -> Self:
        axes = self.variants, self.observations, self.frames, self.seeds
        runs = len(axes[0]) * len(axes[1]) * len(axes[2]) * len(axes[3])
        if runs > MAX_RUNS:
            raise ValueError(
                f"variants x observations x frames x seeds is {runs} runs; at most {MAX_RUNS}"
            )
        if "baseline" not in self.conditions:
            raise ValueError("conditions: must include baseline, to which the others are compared")
        for name, changes in self.variants.items():
            try:
                self.task.replace(**changes)
            except InputError as error:
                raise ValueError(f"variants.{name}: {error}") from None
        return self

    def runs(self, engine: str, simulator: str) -> Iterator[tuple[str, Path, RunSpec]]:
        """(variant, folder below the study's, spec), seed by seed so that cells fill evenly."""
        grid = product(self.seeds, self.variants, self.frames, self.observations)
        for seed, variant, frames, observation in grid:
            task = self.task.replace(**self.variants[variant])
            spec = RunSpec(
                observation=observation,
                frames=frames,
                seed=seed,
                steps=self.steps,
                recipe=self.recipe,
                task=task,
                condition=self.train_under,
                engine=engine,
                simulator=simulator,
            )
            folder = "" if variant == OUR_READING else variant
            yield variant, Path(folder, spec.cell, f"seed-{seed}"), spec

    def trials(self, variant: str, simulator: str) -> list[Trial]:
        steps = self.evaluation_steps
        trials = [Trial(simulator=simulator, condition=c, steps=steps) for c in self.conditions]
        torques = self.motor_torques if variant == OUR_READING else ()
        return trials + [Trial(simulator="pybullet", steps=steps, motor_torque=t) for t in torques]


def read_study(file: Path) -> Study:
    """YAML 1.2, so `5e-5` is a number and a repeated key is an error."""
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"a study file may have at most {MAX_FILE_BYTES} bytes")
        yaml = YAML(typ="safe", pure=True)
        if any(getattr(event, "anchor", None) for event in yaml.parse(content)):
            raise InputError("anchors and aliases (& and *) are not supported")
        values = yaml.load(content)
        if not isinstance(values, dict):
            raise InputError("expected lines such as `steps: 5M`")
        name = re.sub(r"^\W|[^\w .()-]", "_", normalize("NFC", file.stem)[:79])
        return Study(**{"name": name, **{str(key): value for key, value in values.items()}})
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except (ValueError, YAMLError, RecursionError) as error:
        cause = str(error).split("To suppress this check")[0].replace('in "<byte string>", ', "")
        raise InputError(f"{file}: {cause.strip()}") from None


def shipped_study(name: str) -> Study:
    names = sorted(file.stem for file in paths.STUDIES.glob("*.yml"))
    return read_study(paths.STUDIES / f"{choose('study', name, names)}.yml")
