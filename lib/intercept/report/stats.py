"""Intervals over seeds. Student's t is used throughout: a bootstrap of five runs is too narrow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        return cls(float(value), float(value), float(value))


def half_width(samples: ArrayLike) -> np.ndarray:
    """Half the t interval of the mean over axis 0 of (seeds, ...). Infinite for one seed."""
    samples = np.asarray(samples, dtype=float)
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.inf)
    error = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    return stats.t.ppf((1 + CONFIDENCE) / 2, len(samples) - 1) * error


def mean(samples: ArrayLike) -> Estimate:
    centre, half = float(np.mean(np.asarray(samples))), float(half_width(samples))
    return Estimate(centre, centre - half, centre + half)


def contrast(*terms: tuple[float, ArrayLike]) -> Estimate:
    """A weighted sum of independent groups' means, with Welch's interval."""
    groups = [weight * np.asarray(samples, dtype=float) for weight, samples in terms]
    centre = float(sum(group.mean() for group in groups))
    sizes = np.array([len(group) for group in groups])
    if sizes.min() < 2 or not np.isfinite(centre):
        return Estimate(centre, -np.inf, np.inf)
    variances = np.array([group.var(ddof=1) for group in groups]) / sizes
    if not variances.any():
        return Estimate.exact(centre)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * np.sqrt(variances.sum()))
    return Estimate(centre, centre - half, centre + half)


def difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    return contrast((1, first), (-1, second))


def ratio(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The ratio of two groups' geometric means."""
    return Estimate(*map(float, np.exp(difference(np.log(first), np.log(second)))))


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> float:
    """The chance that a random run of `first` scores above one of `second`; ties count half."""
    return float(stats.mannwhitneyu(first, second).statistic / (np.size(first) * np.size(second)))


def interval(estimate: Estimate, digits: int = 1) -> str:
    value, low, high = (f"{number:.{digits}f}" for number in estimate)
    return "undefined" if np.isnan(estimate.value) else f"{value} [{low}, {high}]"
