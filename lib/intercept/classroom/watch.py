"""Replays one episode of either task, and shows why it ended as it did."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from intercept.classroom.evaluate import MAX_EPISODES, Protocol, player
from intercept.classroom.watch_fielder import FielderReplay, is_fielder
from intercept.classroom.watch_replay import Replay
from intercept.classroom.watch_stick import StickReplay
from intercept.features import Feature
from intercept.fielder.cues import Cues
from intercept.inputs import InputError, Model, Whole
from intercept.stick.features import Observation
from intercept.stick.play import record
from intercept.stick.task import Task

_FOR_FIELDERS = ("angle", "position", "cues")


class _Number(Model):
    episode: Annotated[Whole, Field(lt=MAX_EPISODES)]


def watch(
    agent: Any,
    condition: Any = "baseline",
    episode: int | str = 0,
    *,
    greedy: bool = False,
    simulator: str = "compiled",
    throws: int = 0,
    observation: Observation | None = None,
    frames: int | None = None,
    task: Task | Mapping[str, Any] | None = None,
    features: Sequence[Feature] = (),
    angle: float | None = None,
    position: float | None = None,
    cues: Cues | None = None,
) -> Replay:
    """The episode that `evaluate` gives this number, when given the same arguments.

    The agent may also be a fielder: a trained one, a set's name ("A", "B" or "C"), a hand-coded
    one's name, or a function of (observation, environment) with the `cues` that it sees. Then
    `episode` numbers the test flights, and `angle` (degrees) and `position` (m) change one.
    """
    given, defaults = dict(locals()), {"condition": "baseline", **(watch.__kwdefaults__ or {})}
    fielder = is_fielder(agent) or (cues is not None and callable(agent))
    for name, default in defaults.items():
        if (name in _FOR_FIELDERS) != fielder and repr(given[name]) != repr(default):
            kind, other = ("a fielder", "the arm") if fielder else ("the arm", "a fielder")
            raise InputError(f"{name} is an option for {other}, and this agent is taken for {kind}")
    episode = _Number(episode=episode).episode
    if fielder:
        return FielderReplay(agent, cues, episode, angle, position)
    protocol = Protocol(condition=condition, simulator=simulator, throws=throws, greedy=greedy)
    playing = player(agent, observation, frames, task, features)
    return StickReplay(record(*playing, episode=episode, **dict(protocol)), playing.task)
