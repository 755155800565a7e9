"""What one run is, and what one evaluation of it is."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from intercept.agents.learner import ENGINES, Setup, recipe_for
from intercept.agents.recipe import Recipe
from intercept.features import Feature, same_signature
from intercept.inputs import Count, InputError, Items, Model, Real, Whole, one_of
from intercept.stick import task as stick
from intercept.stick.features import BOTH, BUILT_IN, robot_features, verify
from intercept.stick.task import ConditionName, FrameCount, SimulatorName, Task

MAX_STEPS = 10**10
MAX_EVALUATION_STEPS = 10**8
MAX_SNAPSHOTS = 50

Engine = Annotated[str, one_of("engine", ENGINES)]
Steps = Annotated[Count, Field(le=MAX_STEPS)]
EvaluationSteps = Annotated[Count, Field(le=MAX_EVALUATION_STEPS)]
Seed = Annotated[Whole, Field(lt=2**31)]
Snapshots = Annotated[Items[Steps], Field(max_length=MAX_SNAPSHOTS)]
Level = Annotated[Real, Field(gt=1, le=100)]  # per cent


def feature_names(observation: str) -> list[str]:
    return (BOTH if observation == "both" else observation).split("+")


class RunSpec(Model):
    """A stick run's identity, whatever the hardware and libraries.

    Stored specs list every field. A new field must default to the behaviour from before it.
    """

    observation: str
    frames: FrameCount
    seed: Seed
    steps: Steps
    recipe: Recipe
    task: Task = Task()
    condition: ConditionName = "baseline"
    engine: Engine = "native"
    simulator: SimulatorName = "compiled"
    snapshots: Snapshots = ()  # steps at which a policy is kept
    stop_at: Level | None = None  # the success at which training ends early
    feature_hashes: dict[str, str] = Field(default_factory=dict)  # each feature's signature
    task_version: Count = stick.VERSION

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        for key, value in recipe_for(self.engine, self.recipe):
            if value != getattr(self.recipe, key):
                raise ValueError(f"{key}: the engine {self.engine} has none; set {key}: {value:g}")
        if max(self.snapshots, default=0) > self.steps:
            raise ValueError(f"snapshots: {max(self.snapshots):,} is past {self.steps:,} steps")
        return self

    @property
    def cell(self) -> str:
        return f"{self.observation}-{self.frames}f"

    @property
    def iterations(self) -> int:
        return self.recipe.iterations(self.steps)

    @property
    def own_features(self) -> list[str]:
        return [name for name in feature_names(self.observation) if name not in BUILT_IN]

    def features(self, own: Any = (), in_worker: bool = False) -> tuple[Feature, ...]:
        """The run's features as they were in training. No code is stored, so users pass theirs."""
        if self.task_version != stick.VERSION:
            raise InputError(
                f"the run is of task version {self.task_version}; this release has {stick.VERSION}"
            )
        known = BUILT_IN | {f.name: f for f in (robot_features(own) if own else ())}
        for name in self.own_features:
            if name not in known:
                raise InputError(
                    f"this run observes your feature {name!r}: pass features=[{name}], "
                    f"or on the command line --feature MODULE:{name}"
                )
        features = tuple(known[name] for name in feature_names(self.observation))
        verify(features, self.feature_hashes, in_worker)
        return features

    def setup(self, own: Sequence[Feature] = ()) -> Setup:
        shared = "frames", "task", "condition", "simulator", "recipe", "seed", "iterations"
        return Setup(
            self.features(own, in_worker=True), **{name: getattr(self, name) for name in shared}
        )

    def continues(self, shorter: Model) -> bool:
        """Whether training `shorter` further gives this very run."""
        if not isinstance(shorter, RunSpec) or self.recipe.anneal:
            return False
        passed = {steps for steps in self.snapshots if steps <= shorter.steps}
        longer = self.steps > shorter.steps and passed <= set(shorter.snapshots)
        return longer and differences(shorter, self).keys() <= {"steps", "snapshots"}


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{key}.") if nested else {prefix + str(key): value}
    return flat


def edited_features(held: Model, wanted: Model) -> list[str]:
    """Those of one name and other values. Format 1 recorded nothing of the built-in ones."""
    old, new = (getattr(spec, "feature_hashes", {}) for spec in (held, wanted))
    return [name for name in old if name in new and not same_signature(old[name], new[name])]


def differences(held: Model, wanted: Model) -> dict[str, str]:
    """Each setting in which two specs differ, in words. None means that they are one run."""
    old, new = (_flat(spec.model_dump(exclude={"feature_hashes"})) for spec in (held, wanted))
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    settings = {key: f"{key} is {old.get(key)}, not {new.get(key)}" for key in keys}
    edited = edited_features(held, wanted)
    return settings | {f"feature {name}": f"feature {name} gave other values" for name in edited}


class Evaluation(Model):
    """Whole episodes with sampled actions, until at least `steps` have passed."""

    simulator: SimulatorName = "compiled"
    condition: ConditionName = "baseline"
    steps: EvaluationSteps = 100_000
    motor_torque: float | None = None  # in place of the task's, for this evaluation alone
    throws: Annotated[Whole, Field(le=2**31)] = 0  # which set of throws and noise

    @property
    def name(self) -> str:
        return f"motors-{self.motor_torque:g}" if self.motor_torque else self.condition


class Counts(NamedTuple):
    outcomes: tuple[int, ...]  # episodes, in the order of `OUTCOMES`
    steps: int

    @classmethod
    def of(cls, episodes: Any) -> Counts:
        """From a table with a row an episode."""
        outcomes = (int((episodes.outcome == name).sum()) for name in stick.OUTCOMES)
        return cls(tuple(outcomes), int(episodes.steps.sum()))

    @property
    def episodes(self) -> int:
        return sum(self.outcomes)

    @property
    def success(self) -> float:
        """In per cent."""
        return 100 * self.outcomes[0] / self.episodes
