"""What a one-call experiment returns: curves, a table and a sentence, and a way to look closer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from inspect import signature
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from IPython.display import display

from intercept.analysis import stats
from intercept.analysis.style import Plot, colours, new_figure, plain
from intercept.analysis.tables import Table
from intercept.classroom.watch_replay import Replay
from intercept.inputs import InputError, choose, unknown
from intercept.progress import progress_bar

TRAINING = "during training"
LEGEND_WIDTH, SHORT_NAME = 80, 20  # in characters
BINS = 8  # of each property of the throws, in the picture of the failures


def refuse_options(options: Mapping[str, Any], function: Callable) -> None:
    """Python's own refusal of an unknown keyword does not say which there are."""
    parameters = signature(function).parameters.values()
    for name in options:
        raise unknown("option", name, [p.name for p in parameters if p.kind is p.KEYWORD_ONLY])


def lead(scores: Any, baseline: Any) -> stats.Estimate:
    """Of one set's per cents over another's. Its interval stays within ±100 points."""
    return stats.gap(stats.percent(scores), stats.percent(baseline))


def verdict(name: str, other: str, estimate: stats.Estimate, seeds: int) -> str:
    """Better, worse or cannot tell; and then, how many seeds would tell."""
    value, low, high = estimate
    if low > 0 or high < 0:
        word, ends = "better" if low > 0 else "worse", sorted((abs(low), abs(high)))
        interval = f"95% interval {ends[0]:.1f} to {ends[1]:.1f}"
        return f"{name} is {word} than {other}, by {abs(value):.1f} points ({interval})."
    needed = stats.seeds_needed(estimate, seeds)  # `gap` has one group's degrees of freedom
    if seeds < 2:
        advice = "One seed says nothing of the spread: take at least 3."
    elif np.isfinite(needed):
        advice = f"If that lead is real, about {max(needed, seeds + 1):,.0f} seeds would tell."
    else:
        advice = f"Not even {stats.MOST_SEEDS:,} seeds would tell a lead so small."
    interval = f"95% interval {low:z.1f} to {high:z.1f}"
    return (
        f"cannot tell whether {name} is better or worse than {other}: "
        f"its lead is {value:z.1f} points ({interval}). {advice}"
    )


def _legend(figure: Plot, axes: Any) -> None:
    lines, names = axes.get_legend_handles_labels()
    columns = max(1, LEGEND_WIDTH // (8 + max(map(len, names))))
    figure.legend(lines, names, loc="outside upper left", ncols=columns, frameon=False)


@dataclass(frozen=True, repr=False)
class Finding:
    """A notebook shows all three."""

    figure: Plot
    table: Table
    sentence: str

    def __repr__(self) -> str:
        return f"{self.table!r}\n\n{self.sentence}"

    def _repr_html_(self) -> str:
        lines = "".join(f"<p><b>{escape(line)}</b></p>" for line in self.sentence.splitlines())
        return self.table._repr_html_() + lines

    def _ipython_display_(self) -> None:
        display(self.figure)
        display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)


class Comparison(ABC):
    """Sets of features, each against the first.

    `curves` has the columns set, seed, trained and success. `measures` has set, seed, measured
    (a condition of the final test, or "during training") and success. `scores` has each set's
    final success for each seed, under the first of `conditions`.
    """

    axis_labels: ClassVar[tuple[str, str]]  # of the learning curves
    throws: ClassVar[dict[str, str]]  # the columns of `episodes` that describe a throw, with labels

    def __init__(
        self, curves: pd.DataFrame, finals: pd.DataFrame, conditions: Sequence[str], source: str
    ) -> None:
        self.curves, self.conditions, self.source = curves, tuple(conditions), source
        training = curves.groupby(["set", "seed"], sort=False).success.mean().reset_index()
        self.measures = pd.concat([training.assign(measured=TRAINING), finals], ignore_index=True)
        self.names: list[str] = list(curves.set.unique())
        self.seeds: list[int] = curves.seed.unique().tolist()
        self.scores = {name: self._success(name, conditions[0]) for name in self.names}
        self.folders: dict[str, list[Any]] = {}  # each set's stored runs, if the task stores any

    @abstractmethod
    def _name(self, features: Any) -> str:
        """Of a set as the user wrote it."""

    @abstractmethod
    def _play(self, name: str, seed: int, condition: Any) -> pd.DataFrame:
        """A row a test episode: `episode`, `hit`, `outcome` and the `throws`."""

    @abstractmethod
    def _replay(self, name: str, seed: int, condition: Any, episode: int) -> Replay: ...

    def _chosen(self, features: Any, seed: Any) -> tuple[str, int]:
        """The last set and the first seed, unless others are named."""
        name = self.names[-1] if features is None else features
        if not (isinstance(name, str) and name in self.names):
            name = choose("set", self._name(name), self.names)
        seed = self.seeds[0] if seed is None else seed
        return name, int(choose("seed", seed, list(map(str, self.seeds))))

    def _success(self, name: str, measured: str) -> np.ndarray:
        rows = self.measures
        return rows.success[(rows.set == name) & (rows.measured == measured)].to_numpy()

    def lead(self, features: Any = None, measured: str | None = None) -> stats.Estimate:
        """A set's lead over the first, in points: (value, low, high)."""
        name, _ = self._chosen(features, None)
        measured = choose("measure", measured or self.conditions[0], self._measured)
        return lead(self._success(name, measured), self._success(self.names[0], measured))

    @property
    def _measured(self) -> list[str]:
        return list(self.measures.measured.unique())

    def _title(self, measured: str) -> str:
        if measured == TRAINING:
            return measured
        return "at the end" if self._measured[1:] == ["baseline"] else f"under {measured}"

    @cached_property
    def figure(self) -> Plot:
        """A thin line for each run, and a thick one for each set's mean."""
        figure, axes = new_figure(size=(7, 3.6))
        for name, colour in colours(self.names).items():
            runs = self.curves[self.curves.set == name]
            table = runs.pivot_table("success", "seed", "trained")
            axes.plot(table.T, color=colour, linewidth=0.6, alpha=min(0.5, 10 / len(table)))
            axes.plot(table.mean(), color=colour, linewidth=2.5, label=plain(name), zorder=3)
        axes.set(xlabel=self.axis_labels[0], ylabel=self.axis_labels[1], ylim=(-1, 101))
        _legend(figure, axes)
        return figure

    @cached_property
    def table(self) -> Table:
        rows = [
            (
                self._title(measured),
                name,
                stats.interval(stats.percent(self._success(name, measured))),
                stats.interval(self.lead(name, measured)) if name != self.names[0] else "",
            )
            for measured in self._measured
            for name in self.names
        ]
        first = self.names[0] if len(self.names[0]) <= SHORT_NAME else "the first set"
        columns = ["measured", "set", "success (%)", f"lead over {first} (points)"]
        title = "Means over seeds, with 95% intervals"
        return Table("comparison", title, pd.DataFrame(rows, columns=columns), self.source)

    def _judged(self, name: str, measured: str) -> str:
        title = self._title(measured)
        if name == self.names[0]:
            value, low, high = stats.percent(self._success(name, measured))
            text = f"{name} succeeds in {value:.1f}% (95% interval {low:.1f} to {high:.1f})."
        else:
            text = verdict(name, self.names[0], self.lead(name, measured), len(self.seeds))
        return f"{title[0].upper()}{title[1:]}: {text}"

    @cached_property
    def sentence(self) -> str:
        """A line for each set and condition; and one on training, where only that tells."""

        def tells(name: str, measured: str) -> bool:
            _, low, high = self.lead(name, measured)
            return low > 0 or high < 0

        lines, finals = [], self._measured[1:]
        for name in self.names[1:] or self.names:
            sooner = tells(name, TRAINING) and not tells(name, finals[0])
            lines += [self._judged(name, measured) for measured in [TRAINING] * sooner + finals]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self.table!r}\n\n{self.sentence}"

    def _ipython_display_(self) -> None:
        Finding(self.figure, self.table, self.sentence)._ipython_display_()

    def watch(
        self, features: Any = None, episode: Any = 0, *, seed: Any = None, condition: Any = None
    ) -> Replay:
        """Replays a test episode of one agent. `episode="miss"` is the first that it fails."""
        name, seed = self._chosen(features, seed)
        condition = self.conditions[0] if condition is None else condition
        if episode == "miss":
            episodes = self._play(name, seed, condition)
            if episodes.hit.all():
                raise InputError(f"{name}, seed {seed}, fails none of {len(episodes):,} episodes")
            episode = int(episodes.episode[~episodes.hit].iloc[0])
        return self._replay(name, seed, condition, episode)

    def episodes(self, condition: Any = None) -> pd.DataFrame:
        """Every agent on the same test episodes: a row for each set, seed and episode."""
        condition, played = self.conditions[0] if condition is None else condition, {}
        with progress_bar("Playing", len(self.names) * len(self.seeds), "agent") as bar:
            for key in ((name, seed) for name in self.names for seed in self.seeds):
                played[key] = self._play(*key, condition)
                bar.update()
        return pd.concat(played, names=["set", "seed", None]).reset_index(["set", "seed"])

    def failures(self, condition: Any = None) -> Finding:
        """Which throws each set's agents fail, and how."""
        episodes = self.episodes(condition).reset_index(drop=True)
        failed = 100.0 * ~episodes.hit
        varied = [column for column in self.throws if episodes[column].nunique() > BINS]
        figure, panels = new_figure(1, len(varied), (9, 3.4), sharey=True, squeeze=False)
        worst = dict.fromkeys(self.names, (0.0, ""))
        for axes, column in zip(panels[0], varied, strict=True):
            bins, label = pd.qcut(episodes[column], BINS), self.throws[column]
            middles = episodes[column].groupby(bins).median()
            for name, colour in colours(self.names).items():
                rates = failed[episodes.set == name].groupby(bins).mean()
                axes.plot(middles, rates, "o-", color=colour, label=plain(name), clip_on=False)
                span = f"{rates.idxmax().left:z.1f} to {rates.idxmax().right:z.1f}"
                worst[name] = max(worst[name], (rates.max(), f"{label.lower()} is {span}"))
            axes.set(xlabel=label)
        panels[0, 0].set(ylabel="Failed (%)", ylim=(0, np.clip(axes.get_ylim()[1], 1, 100)))
        _legend(figure, axes)

        shares = 100 * pd.crosstab(episodes.set, episodes.outcome, normalize="index")
        title = f"How {episodes.episode.nunique():,} test episodes for each seed end (%), "
        title += f"under {episodes.condition.iloc[0]}"
        table = Table("failures", title, shares.loc[self.names].map("{:.1f}".format), self.source)
        lines = [
            f"{name} fails {failed[episodes.set == name].mean():.1f}% of them"
            + (f", and most often ({rate:.1f}%) when the {where}." if rate else ".")
            for name, (rate, where) in worst.items()
        ]
        return Finding(figure, table, "\n".join(lines))
