"""Intervals over seeds, from Student's t: a bootstrap of five runs is too narrow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
POWER = 0.8
MOST_SEEDS = 10_000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _quantile(confidence: float, freedom: ArrayLike) -> np.ndarray:
    return stats.t.ppf((1 + confidence) / 2, freedom)


def welch(
    means: ArrayLike, deviations: ArrayLike, seeds: ArrayLike, confidence: float = CONFIDENCE
) -> Estimate:
    """The sum of independent groups' means. Unbounded if the runs show no spread to go by."""
    centre, seeds = float(np.asarray(means).sum()), np.asarray(seeds)
    variances = np.square(deviations) / seeds
    if seeds.min() < 2 or not variances.sum() > 0:
        return Estimate(centre, -np.inf, np.inf)
    freedom = variances.sum() ** 2 / (variances**2 / (seeds - 1)).sum()
    half = float(_quantile(confidence, freedom) * np.sqrt(variances.sum()))
    return Estimate(centre, centre - half, centre + half)


def summarise(samples: ArrayLike) -> tuple[float, float, int]:
    """Mean, sample standard deviation and count."""
    runs = np.asarray(samples, dtype=float)
    return runs.mean(), runs.std(ddof=1) if len(runs) > 1 else np.nan, len(runs)


def contrast(*terms: tuple[float, ArrayLike], confidence: float = CONFIDENCE) -> Estimate:
    """A weighted sum of independent groups' means. Each term is (weight, a value a seed)."""
    groups = [summarise(weight * np.asarray(runs, dtype=float)) for weight, runs in terms]
    means, deviations, seeds = np.transpose(groups)
    return welch(means, deviations, seeds, confidence)


def mean(samples: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """For a quantity without bounds, and for differences that are paired by seed."""
    return contrast((1, samples), confidence=confidence)


def difference(first: ArrayLike, second: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    return contrast((1, first), (-1, second), confidence=confidence)


def percent(samples: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """The mean of per cents, with an interval that stays within 0-100 and always has a width.

    It is Wilson's interval for as many coin tosses as would give the seeds' standard error.
    Seeds that all agree count as one toss each.
    """
    centre, deviation, seeds = summarise(np.asarray(samples, dtype=float) / 100)
    if seeds < 2:
        return Estimate(100 * centre, 0.0, 100.0)
    if deviation > 1e-12:
        pull = _quantile(confidence, seeds - 1) ** 2 * deviation**2 / seeds
        pull /= centre * (1 - centre)
    else:
        pull = _quantile(confidence, np.inf) ** 2 / seeds
    half = np.sqrt(pull * centre * (1 - centre) + pull**2 / 4)
    low, high = np.clip((centre + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
    return Estimate(*(100 * float(end) for end in (centre, min(low, centre), max(high, centre))))


def share(flags: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """The per cent of runs of which something is true, with Wilson's interval."""
    flags = np.asarray(flags, dtype=bool)
    test = stats.binomtest(int(flags.sum()), len(flags))
    ends = test.proportion_ci(confidence, method="wilson")
    return Estimate(*(100 * float(end) for end in (test.statistic, *ends)))


def gap(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two independent `percent`s or `share`s, by Newcombe's method."""
    centre = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(centre, float(centre - below), float(centre + above))


def ratio(
    first: ArrayLike,
    second: ArrayLike,
    budgets: tuple[ArrayLike, ArrayLike] = (np.nan, np.nan),
    confidence: float = CONFIDENCE,
) -> Estimate:
    """The ratio of two groups' plain means, with Welch's interval for its logarithm.

    Each is (seeds,), or (cells, seeds) for the mean of several cells, and so are their `budgets`.
    NaN is a run that needed more than its budget: it counts as that, and opens one end. If most
    runs of both groups did, there is no value: it would be little more than a ratio of budgets.
    """
    first, second = np.array(first, float, ndmin=2), np.array(second, float, ndmin=2)
    if min(np.isnan(first).mean(), np.isnan(second).mean()) > 0.5:
        return Estimate(np.nan, 0.0, np.inf)
    top = np.where(np.isnan(first), budgets[0], first)
    bottom = np.where(np.isnan(second), budgets[1], second)
    relative = contrast(
        *((1 / len(top) / top.mean(), cell) for cell in top),
        *((-1 / len(bottom) / bottom.mean(), cell) for cell in bottom),
        confidence=confidence,
    )
    value, low, high = map(float, top.mean() / bottom.mean() * np.exp(relative))
    return Estimate(
        value, 0.0 if np.isnan(second).any() else low, np.inf if np.isnan(first).any() else high
    )


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> float:
    """The chance that a random run of `first` scores above one of `second`; ties count half."""
    return float(stats.mannwhitneyu(first, second).statistic / (np.size(first) * np.size(second)))


def seeds_needed(
    estimate: Estimate,
    seeds: int,
    boundary: float = 0.0,
    confidence: float = CONFIDENCE,
    groups: int = 1,
) -> float:
    """Seeds a group for the interval to leave out `boundary` four times in five.

    That supposes that the effect and the spread are as estimated from `groups` groups of `seeds`.
    It is infinite beyond MOST_SEEDS, and NaN if the interval has no end on that side.
    """
    end = estimate.low if boundary < estimate.value else estimate.high
    if seeds < 2 or not np.isfinite(end):
        return np.nan
    deviation = (
        abs(estimate.value - end) / _quantile(confidence, groups * (seeds - 1)) * np.sqrt(seeds)
    )
    counts = np.arange(2, MOST_SEEDS + 1)
    freedom = groups * (counts - 1)
    errors = _quantile(confidence, freedom) + stats.t.ppf(POWER, freedom)
    enough = counts[errors * deviation / np.sqrt(counts) < abs(estimate.value - boundary)]
    return int(enough[0]) if len(enough) else np.inf


def interval(estimate: Estimate, digits: int = 1) -> str:
    """For print: "92.5 [91.4, 93.5]"."""
    value, low, high = (f"{number:z.{digits}f}".replace("inf", "∞") for number in estimate)
    return "undefined" if np.isnan(estimate[0]) else f"{value} [{low}, {high}]"


def spread(centre: float, deviation: float, digits: int = 1) -> str:
    """For print, as the stick paper has it: "92.5 ± 1.1". Empty where there is no value."""
    return " ± ".join(f"{number:z.{digits}f}" for number in (centre, deviation) if number == number)
