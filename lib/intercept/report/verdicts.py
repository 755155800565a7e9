"""The one rule that turns an interval into a verdict."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from intercept.report.stats import Estimate

REPRODUCED = "reproduced"
INCONCLUSIVE = "inconclusive"
DIFFERS = "differs under our settings"
CONTRADICTED = "contradicted"
NO_VERDICT = "no verdict (smoke run)"
VERDICTS = (REPRODUCED, INCONCLUSIVE, DIFFERS, CONTRADICTED)

EFFECT_TOLERANCE = 0.25  # of a published difference or ratio
RATE_TOLERANCE = 3.0  # percentage points, for a success rate and for "about equal"
PHYSICS_TOLERANCE = 0.01  # of a published range or time

RULE = (
    "Each claim names a quantity and the values that would bear it out. It is *reproduced* when "
    "our whole 95% interval over seeds lies among those values, and *inconclusive* when only part "
    "does. When none does, it *differs under our settings* if a departure of ours (the `basis` "
    "column) could explain that, and is *contradicted* if none could. A direction is borne out by "
    f"the right sign; the size of an effect within {EFFECT_TOLERANCE:.0%} of the published one; "
    f'a success rate, or "about equal", within {RATE_TOLERANCE:g} points; and a computed range or '
    f"time within {PHYSICS_TOLERANCE:.0%}. Intervals are not corrected for the number of claims."
)


class Accepted(NamedTuple):
    """The open range of values that would bear a claim out."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def within(cls, tolerance: float, of: float) -> "Accepted":
        return cls(of - abs(tolerance), of + abs(tolerance))


@dataclass(frozen=True)
class Claim:
    id: str
    paper: str  # "stick" or "fielder"
    where: str  # the paper's section, table or figure
    claim: str  # in our words, ending with the quantity and its unit
    estimate: Estimate
    accepted: Accepted
    evidence: str  # the table or figure of ours that shows it
    published: float = math.nan  # where the paper prints no number
    basis: str = ""  # our departures that bear on it; empty when none could explain a miss
    on_learning: bool = True  # a smoke run cannot judge such a claim

    def verdict(self, smoke: bool = False) -> str:
        if smoke and self.on_learning:
            return NO_VERDICT
        _, low, high = self.estimate
        if self.accepted.low < low and high < self.accepted.high:
            return REPRODUCED
        if high <= self.accepted.low or low >= self.accepted.high:
            return DIFFERS if self.basis else CONTRADICTED
        return INCONCLUSIVE
