"""PPO's settings, as data."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from intercept.inputs import Count, Items, Model, Real, one_of

MAX_BATCH = 2**20
Share = Annotated[Real, Field(ge=0, le=1)]
Weight = Annotated[Real, Field(ge=0, le=100)]


class Recipe(Model):
    """The defaults are the paper's Table I, completed by RLlib 1.0.0's defaults."""

    hidden: Annotated[
        Items[Annotated[Count, Field(le=2048)]], Field(min_length=1, max_length=8)
    ] = (256, 256, 256, 256)
    shared_trunk: bool = False  # one network for actor and critic, or one each
    normalise_inputs: bool = False  # by the mean and spread under random actions
    initial_gain: Annotated[Real, Field(gt=0, le=10)] = 1.0  # a hidden unit's weights' length
    environments: Annotated[Count, Field(le=65_536)] = 250
    horizon: Count = 200  # steps of each environment between updates
    epochs: Annotated[Count, Field(le=100)] = 30
    minibatch: Annotated[Count, Field(le=65_536)] = 128
    discount: Share = 0.99
    gae_lambda: Share = 1.0
    clip: Annotated[Real, Field(gt=0, le=10)] = 0.3
    value_weight: Weight = 1.0
    kl_weight: Weight = 0.2  # the penalty's first weight; 0 switches it off
    kl_target: Annotated[Real, Field(gt=0, le=10)] = 0.01
    entropy_weight: Weight = 0.0  # a bonus for keeping the actions random
    gradient_clip: Weight = 0.0  # above 0, longer gradients are cut to this length
    learning_rate: Annotated[Real, Field(gt=0, le=1)] = 5e-5  # Adam's
    muon_rate: Share = 0.0  # above 0, Muon trains the hidden layers' weights at this rate
    anneal: bool = False  # rates fall linearly to zero over the budget
    precision: Annotated[str, one_of("precision", ("auto", "float32"))] = "auto"

    @model_validator(mode="after")
    def _batch_fits(self) -> Self:
        if not max(self.minibatch, 2) <= self.batch <= MAX_BATCH:
            raise ValueError(
                f"environments x horizon is {self.batch}; it must be at least 2, "
                f"at least the minibatch ({self.minibatch}) and at most {MAX_BATCH}"
            )
        return self

    @property
    def batch(self) -> int:
        return self.environments * self.horizon

    @property
    def optimiser(self) -> str:
        return "Muon" if self.muon_rate else "Adam"

    def iterations(self, steps: int) -> int:
        """Budgets are rounded up to whole batches."""
        return math.ceil(steps / self.batch)

    def rate_factor(self, iteration: int, iterations: int) -> float:
        return 1 - iteration / iterations if self.anneal else 1.0
