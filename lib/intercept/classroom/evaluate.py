"""Tests any agent under any condition, by the protocol that our own policies meet."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import Field

from intercept.agents.policy import Policy
from intercept.features import Feature
from intercept.inputs import Count, InputError, Model, Whole
from intercept.runs.store import load_policy
from intercept.stick.env import sound_features
from intercept.stick.features import Observation, observation_name, robot_features
from intercept.stick.play import Agent, play
from intercept.stick.task import ConditionName, FrameCount, SimulatorName, Task

MAX_EPISODES = 5_000_000


class Player(NamedTuple):
    """An agent, what it observes and its task: the first arguments of `play` and `record`."""

    agent: Agent
    features: tuple[Feature, ...]
    frames: int
    task: Task


class Protocol(Model):
    """The other arguments that `play` and `record` share."""

    condition: ConditionName
    simulator: SimulatorName
    throws: Annotated[Whole, Field(lt=2**31)]
    greedy: bool


class _Length(Model):
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]


class _Frames(Model):
    frames: FrameCount


def _changed(task: Task, changes: Any) -> Task:
    if isinstance(changes, Task):
        return changes
    if not isinstance(changes, Mapping | None):
        raise InputError(f"task must be a dict such as {{'stick_length': 1}}, not {changes!r}")
    return task.replace(**{str(key): value for key, value in (changes or {}).items()})


def player(
    agent: Agent | str | PathLike[str],
    observation: Observation | None = None,
    frames: int | None = None,
    task: Task | Mapping[str, Any] | None = None,
    features: Sequence[Feature] = (),
) -> Player:
    """A run's folder, a policy or a function, with what it is to observe."""
    if isinstance(agent, str | PathLike):
        agent = load_policy(agent, features)
    elif features:
        raise InputError(
            "features is for a run's folder. A policy has its own; a function's go in observation"
        )
    seen = None if observation is None else sound_features(observation)
    frames = None if frames is None else _Frames(frames=frames).frames
    if isinstance(agent, Policy):
        other = seen and observation_name(seen) != observation_name(agent.features)
        if other or frames not in (None, agent.frames):
            raise InputError(
                f"this policy observes {agent.observes}: leave out observation and frames"
            )
        return Player(agent, seen or agent.features, agent.frames, _changed(agent.task, task))
    if not callable(agent):
        raise InputError(
            f"an agent is a run's folder, a policy or a function, not {type(agent).__name__}. "
            "Wrap another library's model, as in lambda seen: model.predict(seen)[0]"
        )
    return Player(agent, seen or robot_features("links"), frames or 2, _changed(Task(), task))


def evaluate(
    agent: Agent | str | PathLike[str],
    condition: Any = "baseline",
    episodes: int = 2000,
    *,
    greedy: bool = False,
    simulator: str = "compiled",
    throws: int = 0,
    observation: Observation | None = None,
    frames: int | None = None,
    task: Task | Mapping[str, Any] | None = None,
    features: Sequence[Feature] = (),
) -> pd.DataFrame:
    """Plays numbered throws, and returns a row an episode: its outcome, throw and closest gap.

    agent: a run's folder, a policy, or a function from (n, d) observations to (n, 7) actions or
        (n, 7, 3) logits.
    condition: a `Condition`, a name, a dict, or text such as "speed=2-4,delay=2".
    greedy: take each joint's likeliest action, where the default is to sample one.
    throws: which set of throws. Set 0 is the one that the studies' tables count.
    observation, frames: what a function observes; "links" and 2 unless given.
    task: changes to the agent's own task, such as {"motor_torque": 300}.
    features: your own features, for a run's folder that was trained on them.
    """
    protocol = Protocol(condition=condition, simulator=simulator, throws=throws, greedy=greedy)
    episodes = _Length(episodes=episodes).episodes
    playing = player(agent, observation, frames, task, features)
    table = play(*playing, episodes=episodes, **dict(protocol))
    table.attrs = {"observation": observation_name(playing.features), "frames": playing.frames}
    return table
