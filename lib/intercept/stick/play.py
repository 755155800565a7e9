"""The test protocol: any agent meets the same numbered throws, in either simulator.

Episodes are always played in whole batches of one size. A matrix product's last bit can depend on
how many rows it has, so that is what makes episode 17 the same however many are asked for.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intercept.agents.policy import Policy, sample
from intercept.features import Feature
from intercept.inputs import InputError
from intercept.stick.actions import checked_actions
from intercept.stick.env import SIMULATOR_CLASSES
from intercept.stick.episodes import duck_orientation
from intercept.stick.gaps import MOMENT, closest_gaps, note_moments
from intercept.stick.observer import Observer
from intercept.stick.simulator import Simulator
from intercept.stick.task import CHOICES, IN_FLIGHT, JOINTS, OUTCOMES, STICK_HIT_PROJECTILE, Task

BATCH = 128
SEED = 2**32  # of the first set of throws, and between sets: above every training seed

# A policy, or a function from (n, d) observations to (n, 7) actions or (n, 7, 3) logits.
Agent = Policy | Callable[[np.ndarray], Any]
Columns = dict[str, np.ndarray]


class Recording(NamedTuple):
    """One episode, with a row for its start and one for each step."""

    summary: pd.Series  # its row of `play`
    joint_angles: np.ndarray  # (t, 7) rad
    links: np.ndarray  # (t, 10, 3) m
    position: np.ndarray  # (t, 3) m: where the duck was
    orientation: np.ndarray  # (t, 4): its quaternion (x, y, z, w)
    observed: np.ndarray  # (t, 3) m: where the agent saw it
    gap: np.ndarray  # (t,) m, between the duck's surface and the stick's


def _reply(function: Callable[[np.ndarray], Any], observations: np.ndarray) -> np.ndarray:
    try:
        reply = function(observations)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        shape = observations.shape
        raise InputError(
            f"given observations of shape {shape}, the agent raised {cause}"
        ) from error
    try:
        return np.asarray(reply)
    except (ValueError, TypeError, RuntimeError) as error:
        kind = type(reply).__name__
        raise InputError(
            f"the agent must return one array of actions, not this {kind}: {error}"
        ) from None


def _actions(agent: Agent, observations: np.ndarray, noise: np.ndarray, greedy: bool) -> np.ndarray:
    if isinstance(agent, Policy):
        logits = agent.unchecked_logits(observations)
    elif (reply := _reply(agent, observations)).shape == (*noise.shape, CHOICES):
        if reply.dtype.kind not in "iuf" or not np.isfinite(reply.max(axis=-1)).all():
            raise InputError("the agent returned logits that are not finite numbers")
        logits = reply.astype(np.float32, order="C")
    elif greedy and reply.shape == noise.shape:
        raise InputError("greedy needs a policy or logits, but this function returns actions")
    else:
        return checked_actions(reply, noise.shape)
    return logits.argmax(axis=-1) if greedy else sample(logits, noise)


def _throws(simulator: Simulator) -> Columns:
    """Of a batch that has just started."""
    episodes, hand = simulator.episodes, simulator.state.links[:, JOINTS]
    (x, y, _), (along_x, along_y, rise) = episodes["position"].T, episodes["velocity"].T
    return {
        "bearing": np.angle((x + 1j * y) / (hand[:, 0] + 1j * hand[:, 1]), deg=True),
        "speed": np.hypot(along_x, along_y).round(12),
        "rise": rise.copy(),
        "observation_noise": episodes["observation_noise"].copy(),
        "kick": episodes["kick"].copy(),
    }


class _Match:
    """An agent at a batch of episodes."""

    def __init__(self, agent: Agent, observer: Observer, greedy: bool) -> None:
        if isinstance(agent, Policy) and observer.size != len(agent.centre):
            raise InputError(
                f"this policy takes {len(agent.centre)} numbers, but its features "
                f"({agent.observes}) give {observer.size}: one has changed since it was trained"
            )
        self.agent, self.observer, self.greedy = agent, observer, greedy
        self.simulator = observer.simulator
        self._moments, self._count = np.zeros(BATCH * 128, MOMENT), 0

    @property
    def moments(self) -> np.ndarray:
        return self._moments[: self._count]

    def _note(self, slots: np.ndarray) -> None:
        if self._count + BATCH > len(self._moments):
            self._moments = np.resize(self._moments, 2 * len(self._moments))
        self._count = note_moments(self.simulator.episodes, slots, self._moments, self._count)

    def steps(self, batch: int) -> Iterator[None]:
        """Plays that batch of throws to its end, pausing at the start and after each step."""
        simulator, observer = self.simulator, self.observer
        actions, playing = np.ones((BATCH, JOINTS), np.int8), np.arange(BATCH)
        simulator.episodes["number"] = batch
        observer.restart(playing)
        self.throws, self._count = _throws(simulator), 0
        self._note(playing)
        yield
        while len(playing := (simulator.outcomes == IN_FLIGHT).nonzero()[0]):
            seen, noise = observer.latest.take(playing, 0), simulator.sampling_noise()
            actions[playing] = _actions(self.agent, seen, noise.take(playing, 0), self.greedy)
            simulator.step(actions)
            observer.observe()
            self._note(playing)
            yield

    def gaps(self, moments: np.ndarray, rows: np.ndarray) -> np.ndarray:
        simulator = self.simulator
        return closest_gaps(simulator.episodes, moments, rows, simulator.scene, simulator.hulls)

    def results(self) -> Columns:
        """Of the batch that has just ended."""
        return {
            "outcome": self.simulator.outcomes.copy(),
            "steps": self.simulator.episodes["steps"].copy(),
            "closest": self.gaps(self.moments, self.moments["slot"].copy()),
            **self.throws,
        }


def _table(batches: list[Columns], world: Simulator, simulator: str, first: int) -> pd.DataFrame:
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    outcomes = columns.pop("outcome")
    return pd.DataFrame(
        {
            "episode": first + np.arange(len(outcomes)),
            "condition": world.condition,
            "simulator": simulator,
            "hit": outcomes == STICK_HIT_PROJECTILE,
            "outcome": pd.Categorical.from_codes(outcomes - 1, pd.Index(OUTCOMES)),
            **columns,
            "delay": world.delay,
        }
    )


def _world(task: Task, condition: Any, simulator: str, throws: int) -> closing[Simulator]:
    return closing(SIMULATOR_CLASSES[simulator](task, BATCH, condition, SEED * (1 + throws)))


def play(
    agent: Agent,
    features: Sequence[Feature],
    frames: int,
    task: Task,
    condition: Any,
    simulator: str,
    throws: int = 0,
    episodes: int | None = None,
    steps: int | None = None,
    greedy: bool = False,
) -> pd.DataFrame:
    """A row an episode: that many `episodes`, or whole batches until `steps` have passed."""
    if (episodes is None) == (steps is None):
        raise InputError("give either episodes or steps")
    batches: list[Columns] = []
    with _world(task, condition, simulator, throws) as world:
        match, passed = _Match(agent, Observer(world, features, frames), greedy), 0
        while len(batches) * BATCH < (episodes or 0) or passed < (steps or 0):
            for _ in match.steps(len(batches)):
                pass
            batches.append(match.results())
            passed += int(batches[-1]["steps"].sum())
    return _table(batches, world, simulator, 0).iloc[:episodes]


def record(
    agent: Agent,
    features: Sequence[Feature],
    frames: int,
    task: Task,
    condition: Any,
    simulator: str,
    throws: int = 0,
    episode: int = 0,
    greedy: bool = False,
) -> Recording:
    """The whole history of the episode that `play` gives this number."""
    batch, slot = divmod(episode, BATCH)
    with _world(task, condition, simulator, throws) as world:
        match = _Match(agent, Observer(world, features, frames), greedy)
        states = [
            (world.state.joint_angles[slot].copy(), world.episodes[slot].copy())
            for _ in match.steps(batch)
        ]
    summary = _table([match.results()], world, simulator, batch * BATCH).iloc[slot]
    angles, history = map(np.array, zip(*states[: summary["steps"] + 1], strict=True))
    moments = match.moments[match.moments["slot"] == slot]
    return Recording(
        summary.rename(episode),
        angles,
        history["links"],
        history["position"],
        np.array([duck_orientation(state) for state in history]),
        history["observed"],
        match.gaps(moments, np.arange(len(moments))),
    )
