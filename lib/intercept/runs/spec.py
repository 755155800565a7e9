"""What one training run is, and what one evaluation of it is."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from intercept.agents.recipe import Recipe
from intercept.features import Feature
from intercept.inputs import Count, InputError, Model, Whole, one_of
from intercept.stick import task as stick
from intercept.stick.features import BOTH, BUILT_IN, Observation, observation_name, robot_features
from intercept.stick.task import ConditionName, SimulatorName, Task

MAX_STEPS = 10**10
MAX_EVALUATION_STEPS = 10**8
ENGINES = ("native", "rllib")

Engine = Annotated[str, one_of("engine", ENGINES)]
Steps = Annotated[Count, Field(le=MAX_STEPS)]
EvaluationSteps = Annotated[Count, Field(le=MAX_EVALUATION_STEPS)]
Frames = Annotated[Count, Field(le=2)]
Seed = Annotated[Whole, Field(lt=2**31)]


class RunSpec(Model):
    """A run's identity: equal specs are the same run, whatever the hardware and libraries.

    Stored specs list every field. A new field must default to the behaviour from before it.
    """

    observation: str
    frames: Frames
    seed: Seed
    steps: Steps
    recipe: Recipe
    task: Task = Task()
    condition: ConditionName = "baseline"
    engine: Engine = "native"
    simulator: SimulatorName = "compiled"
    feature_hashes: dict[str, str] = Field(default_factory=dict)
    task_version: Count = stick.VERSION

    @model_validator(mode="after")
    def _engine_can_express_recipe(self) -> Self:
        if self.recipe != self.recipe.for_engine(self.engine):
            raise ValueError("muon_rate: RLlib has no Muon; set muon_rate: 0 for Adam alone")
        return self

    @classmethod
    def observing(cls, observation: Observation, **fields: Any) -> "RunSpec":
        features = robot_features(observation)
        hashes = {f.name: f.fingerprint() for f in features if not f.built_in}
        return cls(observation=observation_name(features), feature_hashes=hashes, **fields)

    @property
    def cell(self) -> str:
        return f"{self.observation}-{self.frames}f"

    def features(self, own: Sequence[Feature] = ()) -> tuple[Feature, ...]:
        """The run's features. No code is stored, so users' own must be among `own`."""
        known = {**BUILT_IN, **{feature.name: feature for feature in own}}
        for name in self.feature_hashes:
            if name not in known:
                raise InputError(f"this run observes your feature {name!r}: pass features=[{name}]")
        names = BOTH if self.observation == "both" else self.observation
        return tuple(known[name] for name in names.split("+"))

    def check_features(self, own: Sequence[Feature]) -> None:
        for feature in self.features(own):
            if not feature.built_in and feature.fingerprint() != self.feature_hashes[feature.name]:
                raise InputError(f"feature {feature.name!r} has changed since this run was trained")

    def differences(self, other: "RunSpec") -> str:
        mine, theirs = _flat(self.model_dump()), _flat(other.model_dump())
        keys = [key for key in {**mine, **theirs} if mine.get(key) != theirs.get(key)]
        return ", ".join(f"{key} is {mine.get(key)}, not {theirs.get(key)}" for key in keys)


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flat(value, f"{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


class Trial(Model):
    """An evaluation: whole episodes with sampled actions, until at least `steps` have passed."""

    simulator: SimulatorName = "compiled"
    condition: ConditionName = "baseline"
    steps: EvaluationSteps = 100_000
    motor_torque: float | None = None  # in place of the task's, for this evaluation alone


class Counts(NamedTuple):
    outcomes: tuple[int, ...]  # episodes, in the order of `OUTCOMES`
    steps: int

    @property
    def episodes(self) -> int:
        return sum(self.outcomes)

    @property
    def success(self) -> float:
        """In per cent."""
        return 100 * self.outcomes[0] / self.episodes
