"""The claims of data/claims.yml, and the one rule that turns an interval into a verdict."""

import math
from typing import Literal

import numpy as np
from ruamel.yaml import YAML

from intercept import paths
from intercept.analysis import stats
from intercept.analysis.stats import Estimate
from intercept.inputs import Model, choose

REPRODUCED = "reproduced"
ABSENT = "no effect of that size"
DIFFERS = "differs under our settings"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_JUDGED = "not judged"
NO_VERDICT = "no verdict (smoke run)"
DECIDED = (REPRODUCED, ABSENT, DIFFERS, CONTRADICTED)

SIZE_TOLERANCE = 0.25  # of a published effect; the paper's own interval may widen it
MATTERS = 0.5  # of a published effect; less than this is "nothing like that size"


class Claim(Model):
    """docs/verdicts.md explains each key."""

    id: str
    paper: str
    where: str
    claim: str
    unit: str
    evidence: str
    basis: str
    measure: str
    primary: str = ""
    published: tuple[str, str] | None = None
    of: tuple[str, ...] = ("",)
    against: tuple[str, ...] = ()
    times: float = 1
    minus: str = ""
    estimate: Literal["mean", "percent", "ratio", "share", "exact"] = "mean"
    accept: tuple[float, float] | None = None
    within: float = 0
    within_share: float = 0
    matters_from: float = math.nan

    @property
    def no_effect(self) -> float:
        return 1.0 if self.estimate == "ratio" else 0.0

    @property
    def is_direction(self) -> bool:
        return not (self.accept or self.within or self.within_share)


def read_claims() -> list[Claim]:
    """A claim takes the keys that it leaves out from its measure and its paper."""
    claims = []
    for paper, entries in YAML(typ="safe").load(paths.ROOT / "data" / "claims.yml").items():
        for keys in entries["claims"]:
            measure = entries["measures"][choose("measure", keys["measure"], entries["measures"])]
            keys = {"paper": paper, "basis": entries["basis"], **measure, **keys}
            claims.append(Claim(**keys | {"id": f"{paper}-{keys['id']}"}))
    return claims


def confidence(claim: Claim, claims: list[Claim]) -> float:
    """The primary claims of both papers share one 5% chance of error (Bonferroni)."""
    sharing = sum(bool(other.primary) for other in claims) if claim.primary else 1
    return 1 - (1 - stats.CONFIDENCE) / sharing


def _widened(low: float, high: float, theirs: Estimate) -> tuple[float, float]:
    """To the paper's own interval, where it prints a spread."""
    known = math.isfinite(theirs.low)
    return (min(low, theirs.low), max(high, theirs.high)) if known else (low, high)


def accepted(claim: Claim, theirs: Estimate) -> tuple[float, float, float]:
    """The open range that bears a claim out, and for a direction the least effect that matters."""
    if claim.is_direction:
        half = claim.no_effect + MATTERS * (theirs.value - claim.no_effect)
        return claim.no_effect, math.inf, claim.matters_from if math.isnan(half) else half
    margin = claim.within + claim.within_share * theirs.value
    low, high = claim.accept or (theirs.value - margin, theirs.value + margin)
    return *_widened(low, high, theirs), math.nan


def accepted_size(claim: Claim, theirs: Estimate) -> tuple[float, float, float]:
    """The same for "by as much as published", which an effect of the wrong sign never is."""
    margin = SIZE_TOLERANCE * (theirs.value - claim.no_effect)
    low, high = _widened(theirs.value - margin, theirs.value + margin, theirs)
    return max(low, claim.no_effect), high, math.nan


def verdict(ours: Estimate, low: float, high: float, matters_from: float, basis: str) -> str:
    """`basis` names the departures of ours that could explain a miss."""
    if low < ours.low and ours.high < high:
        return REPRODUCED
    if ours.high <= low or ours.low >= high:
        return DIFFERS if basis else CONTRADICTED
    return ABSENT if ours.high < matters_from else INCONCLUSIVE


def seeds_to_decide(
    ours: Estimate,
    seeds: int,
    groups: int,
    accepted: tuple[float, float, float],
    confidence: float,
    is_ratio: bool = False,
) -> float:
    """For an inconclusive claim. NaN if an open end of the interval is what stands in the way."""
    if is_ratio:  # its interval narrows on the scale of logarithms, where an end at 0 is open
        with np.errstate(divide="ignore"):
            ours, accepted = Estimate(*np.log(ours)), tuple(np.log(accepted))
    low, high, matters_from = accepted

    def to_clear(*ends: float) -> float:
        finite = filter(math.isfinite, ends)
        return np.max([stats.seeds_needed(ours, seeds, end, confidence, groups) for end in finite])

    by_range = to_clear(low, high)
    return np.fmin(by_range, to_clear(matters_from)) if ours.value < matters_from else by_range
