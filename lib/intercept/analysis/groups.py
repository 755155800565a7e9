"""Means and leads of groups of runs, from a long table with a `value` for each seed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from intercept.analysis import stats
from intercept.analysis.stats import Estimate
from intercept.analysis.tables import markdown_text

ESTIMATE = list(Estimate._fields)


def means(
    scores: pd.DataFrame, by: Sequence[str], estimate: Callable[..., Estimate] = stats.percent
) -> pd.DataFrame:
    """A row a group: its mean `value`, and the interval from `low` to `high`."""
    groups = scores.groupby(list(by), sort=False)
    rows = [(*key, *estimate(group["value"])) for key, group in groups]
    return pd.DataFrame(rows, columns=[*by, *ESTIMATE])


def pairs(
    runs: pd.DataFrame, axis: str, by: Sequence[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]]:
    """Each group with the one that differs from it only in having the table's first `axis`.

    `by` names a group, and includes `axis`. Yields (the group's name, its runs, the other's runs).
    """
    groups = dict(list(runs.groupby(list(by), sort=False)))
    first = runs[axis].iloc[0]
    for key, group in groups.items():
        where = dict(zip(by, key, strict=True))
        other = tuple((where | {axis: first}).values())
        if other != key and other in groups:
            yield where | {"against": first}, group, groups[other]


def leads(scores: pd.DataFrame, axis: str, by: Sequence[str]) -> pd.DataFrame:
    """Each of `pairs`' differences with Welch's interval, and the chance that a run wins."""
    rows = [
        (
            *where.values(),
            *stats.difference(group["value"], other["value"]),
            stats.probability_of_improvement(group["value"], other["value"]),
        )
        for where, group, other in pairs(scores, axis, by)
    ]
    return pd.DataFrame(rows, columns=[*by, "against", *ESTIMATE, "probability_of_improvement"])


def interval_text(estimates: pd.DataFrame, digits: int = 1) -> list[str]:
    return [stats.interval(Estimate(*row), digits) for row in estimates[ESTIMATE].to_numpy(float)]


def wide(table: pd.DataFrame, rows: list[str], columns: list[str], values: str) -> pd.DataFrame:
    """A pivot that keeps the order in which names first appear."""
    ordered = {name: pd.CategoricalDtype(table[name].unique()) for name in [*rows, *columns]}
    pivot = table.astype(ordered).pivot(index=rows, columns=columns, values=values)
    return pivot.sort_index().sort_index(axis="columns")


def by_sign(differences: pd.DataFrame, name: str) -> str:
    """A Markdown list of the rows whose intervals lie above, below and across zero."""
    above, below = differences.low > 0, differences.high < 0
    signs = {"Ahead": above, "Behind": below, "Undecided": ~above & ~below}
    return "".join(
        f"\n- *{sign}:* {'; '.join(map(markdown_text, differences.loc[chosen, name]))}."
        for sign, chosen in signs.items()
        if chosen.any()
    )
