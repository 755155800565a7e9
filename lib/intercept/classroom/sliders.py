"""Playgrounds: sliders that set a throw, its replay, and every agent's rate over many throws."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import ipywidgets
import numpy as np
import pandas as pd
from IPython.display import HTML, display

from intercept.analysis.tables import Table
from intercept.classroom import watch_fielder
from intercept.classroom.evaluate import evaluate
from intercept.classroom.watch import watch
from intercept.classroom.watch_replay import Replay
from intercept.fielder.baselines import BASELINES, play_starts
from intercept.fielder.training import TRIALS, TrainedFielder, held_out_starts
from intercept.progress import in_jupyterlab
from intercept.runs.load import load
from intercept.runs.store import load_policy
from intercept.stick.task import Condition

THROWS = 256
WIDE_ANGLES = (45.0, 75.0)  # wider than in training, so that good fielders too miss some
ARMS = tuple(f"{name}-{frames}f" for frames in (2, 1) for name in ("links", "joints", "both"))
# Sliders die with their kernel, and JupyterLab then puts an error in their place.
_WITHOUT_KERNEL = """<style class="intercept-sliders">
.jp-OutputArea:has(.intercept-sliders) .jupyter-widgets.jp-OutputArea-output:not(:has(*)) {
  font-size: 0;
  &::after { content: "Run the notebook to get the sliders."; font-size: 13px; }
}</style>"""


class Slider(NamedTuple):
    description: str
    value: float
    min: float
    max: float
    step: float


class View(NamedTuple):
    """What a playground shows for one setting of its sliders."""

    rates: Table
    replay: Replay
    throws: pd.DataFrame  # those behind this agent's rate: `hit`, and the sliders that set each

    def _repr_html_(self) -> str:
        return _WITHOUT_KERNEL + self.replay._repr_html_() + self.rates._repr_html_()

    def __repr__(self) -> str:
        return f"{self.replay}\n{self.rates}"


@cache
def _flights(agent: str) -> pd.DataFrame:
    starts = np.round(2 * held_out_starts(WIDE_ANGLES, THROWS)) / 2  # on the sliders' steps
    fielder = watch_fielder.named(agent)
    trained = isinstance(fielder, TrainedFielder) and fielder
    played = trained.play(starts) if trained else play_starts(fielder, starts)
    return pd.DataFrame(starts, columns=["angle", "position"]).assign(hit=played.caught)


def throw_ball(agent: str, angle: float, position: float) -> View:
    rates = {
        name if name in BASELINES else f"learned, set {name}": 100 * _flights(name).hit.mean()
        for name in watch_fielder.NAMES
    }
    rows = pd.Series(rates, name="caught (%)").round().rename_axis("fielder").to_frame()
    title = "The same {} flights for every fielder, at {:g}-{:g}°".format(THROWS, *WIDE_ANGLES)
    source = f"Learned fielders: seed 0 of the reading with a trace, {TRIALS:,} trials."
    replay = watch(agent, angle=angle, position=position)
    return View(Table("flights", title, rows, source), replay, _flights(agent))


@cache
def _policies() -> dict[tuple[str, int], Any]:
    runs = load("fast").runs.itertuples()
    return {(f"{run.observation}-{run.frames}f", run.seed): load_policy(run.run) for run in runs}


@cache
def _hits(condition: Condition) -> pd.DataFrame:
    """A row a throw, and a column for each agent and seed."""
    policies = _policies().items()
    return pd.DataFrame({key: evaluate(policy, condition, THROWS).hit for key, policy in policies})


def throw_duck(agent: str, throw: float, **settings: float) -> View:
    condition = Condition(**settings)
    hits = _hits(condition)
    rates = 100 * hits.mean().unstack().loc[list(ARMS)]
    rows = pd.DataFrame({"seed 0, as replayed": rates[0], "mean of all seeds": rates.mean(axis=1)})
    rows = rows.round().T.rename_axis("hit (%)")
    title = f"The same {THROWS} throws at every agent ({condition})"
    source = f"The shipped fast policies, {rates.shape[1]} seeds, in the compiled simulator."
    replay = watch(_policies()[agent, 0], condition, round(throw))
    throws = pd.DataFrame({"throw": hits.index, "hit": hits[agent, 0]})
    return View(Table("throws", title, rows, source), replay, throws)


class _Playground:
    view: View

    def __init__(self, throw: Callable[..., View], agents: Any, sliders: dict[str, Slider]) -> None:
        look = {"style": {"description_width": "13em"}, "layout": {"width": "36em"}}
        self.controls = {"agent": ipywidgets.Dropdown(options=agents, description="Agent", **look)}
        for name, slider in sliders.items():
            digits = ".2f" if slider.step < 1 else ".0f"
            self.controls[name] = ipywidgets.FloatSlider(
                **slider._asdict(), **look, continuous_update=False, readout_format=digits
            )
        for control in self.controls.values():
            control.observe(lambda _: self.redraw(), "value")
        again = ipywidgets.Button(description="Throw again")
        again.on_click(lambda _: self.advance(self.view.throws))
        self.miss = ipywidgets.Button(description="Next miss")
        self.miss.on_click(lambda _: self.advance(self.view.throws.query("not hit")))
        display(ipywidgets.VBox([*self.controls.values(), ipywidgets.HBox([again, self.miss])]))
        # An output of its own, and no widget, so that it is saved with the notebook.
        self.output = display(HTML(_WITHOUT_KERNEL), display_id=True)
        self.throw, self.number, self.advancing = throw, 0, False
        self.redraw()

    def redraw(self) -> None:
        if not self.advancing:
            self.view = self.throw(**{name: each.value for name, each in self.controls.items()})
            self.miss.disabled = bool(self.view.throws.hit.all())
            self.output.update(self.view)

    def advance(self, throws: pd.DataFrame) -> None:
        """Moves the sliders to the next of these throws, and after the last to the first."""
        self.number = min(throws.index, key=lambda number: (number <= self.number, number))
        self.advancing = True  # draw once, not once a slider
        for name, value in throws.drop(columns="hit").loc[self.number].items():
            self.controls[name].value = value
        self.advancing = False
        self.redraw()


def _show(throw: Callable[..., View], agents: Any, /, **sliders: Slider) -> None:
    """Without a person at a live kernel, it shows the view for the starting values."""
    if in_jupyterlab():
        _Playground(throw, agents, sliders)
    else:
        display(throw(agents[0], **{name: slider.value for name, slider in sliders.items()}))


def ball_sliders() -> None:
    _show(
        throw_ball,
        watch_fielder.NAMES,
        angle=Slider("Launch angle (°)", 55, 30, 85, 0.5),
        position=Slider("Fielder's start (m)", 55, 30, 80, 0.5),
    )


def duck_sliders() -> None:
    _show(
        throw_duck,
        ARMS,
        speed=Slider("Duck's speed (m/s)", 3, 1, 6, 0.25),
        observation_noise=Slider("Observation noise (m)", 0, 0, 0.3, 0.01),
        kick=Slider("Kick at each step (m/s)", 0, 0, 0.3, 0.01),
        delay=Slider("Delay (steps of 0.01 s)", 0, 0, 20, 1),
        throw=Slider("Throw number", 0, 0, THROWS - 1, 1),
    )
