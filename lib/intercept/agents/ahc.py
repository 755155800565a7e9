"""The online adaptive heuristic critic: an actor and a critic, both updated at every step.

Each is one layer of tanh units in an (inputs + 3, HIDDEN) array. Its rows are the weights from
each input, the hidden biases, the output weights, and the output bias in the first column.

Learning magnifies a difference in rounding until it decides a run, so the arithmetic is strict.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from intercept.fielder.flight import MAX_SAMPLES
from intercept.fielder.trial import MAX_ACCELERATION, landed, launch, move
from intercept.inputs import Model, Real
from intercept.jit import strict_inline, strict_kernel

HIDDEN = 16
DIVERGED = 1e6  # a TD error at which a run is given up: it misses every later ball

Rate = Annotated[Real, Field(gt=0, le=1)]
Share = Annotated[Real, Field(ge=0, le=1)]


class Settings(Model):
    """What the paper leaves unstated."""

    actor_rate: Rate
    critic_rate: Rate
    discount: Share
    trace_decay: Share  # the actor's lambda, under a reading with a trace
    least_sigma: Annotated[Real, Field(ge=0, le=5)]  # m/s², under a reading with a floor
    initial_spread: Annotated[Real, Field(gt=0, le=10)]  # of the hidden weights


class Rule(NamedTuple):
    """The numbers in the learning rule. With V the critic's value, exploration has

    sigma = least_sigma + min(max(sigma_sign * V, 0), sigma_range). The defaults are the paper's.
    """

    actor_rate: float
    critic_rate: float
    discount: float
    trace_decay: float = 0.0
    flat_spot: float = 0.0  # added to the slope of the actor's tanh, so that it learns saturated
    sigma_sign: float = 1.0
    least_sigma: float = 0.0
    sigma_range: float = math.inf


def new_network(inputs: int, spread: float, rng: np.random.Generator) -> np.ndarray:
    network = np.zeros((inputs + 3, HIDDEN))
    network[:inputs] = rng.uniform(-spread, spread, (inputs, HIDDEN))
    # Each unit starts sensitive near the middle of the [0, 1] inputs.
    network[inputs] = rng.uniform(-1, 1, HIDDEN) - network[:inputs].sum(axis=0) / 2
    network[inputs + 1] = rng.uniform(-0.1, 0.1, HIDDEN)
    return network


@strict_inline
def tanh(x: float) -> float:
    """Within 1e-9, and vectorised, as the C library's is not: Padé at x/4, doubled twice."""
    x = (x if x < 12 else 12.0) if x > -12 else -12.0
    x, square = x / 4, x * x / 16
    top = x * (135135 + square * (17325 + square * (378 + square)))
    bottom = 135135 + square * (62370 + square * (3150 + square * 28))
    for _ in range(2):
        top, bottom = 2 * top * bottom, top * top + bottom * bottom
    return top / bottom


@strict_inline
def forward(network: Any, inputs: Any, hidden: Any) -> float:
    count = len(network) - 3
    for unit in range(len(hidden)):
        hidden[unit] = network[count, unit]
    for index in range(count):
        value = inputs[index]
        for unit in range(len(hidden)):
            hidden[unit] += value * network[index, unit]
    for unit in range(len(hidden)):
        hidden[unit] = tanh(hidden[unit])
    output = network[count + 2, 0]
    for unit in range(len(hidden)):  # apart, as an ordered sum would keep tanh from vectorising
        output += hidden[unit] * network[count + 1, unit]
    return output


@strict_inline
def accumulate_gradient(
    network: Any, inputs: Any, hidden: Any, trace: Any, keep: float, weight: float
) -> None:
    """trace = keep * trace + weight * d(output)/d(network). It overwrites `hidden`."""
    count = len(network) - 3
    trace[count + 2, 0] = keep * trace[count + 2, 0] + weight
    for unit in range(len(hidden)):
        trace[count + 1, unit] = keep * trace[count + 1, unit] + weight * hidden[unit]
    for unit in range(len(hidden)):
        hidden[unit] = weight * network[count + 1, unit] * (1 - hidden[unit] ** 2)
    for index in range(count + 1):
        value = inputs[index] if index < count else 1.0
        for unit in range(len(hidden)):
            trace[index, unit] = keep * trace[index, unit] + value * hidden[unit]


@strict_inline
def _add(update: Any, size: float) -> None:
    weights, changes = update
    for index in range(len(weights)):
        weights[index] += size * changes[index]


def new_memory(inputs: int, spread: float, rng: np.random.Generator) -> np.ndarray:
    """The actor, the critic, a gradient for each, and the hidden units' values.

    It starts on a cache line: vectors that straddle two make learning half as fast.
    """
    shape = 5, inputs + 3, HIDDEN
    block = np.zeros(math.prod(shape) + 8)
    memory = block[-block.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)
    memory[:2] = [new_network(inputs, spread, rng) for _ in range(2)]
    return memory


@strict_kernel
def learn(trials: Any, starts: Any, memory: Any, rule: Rule, rng: Any) -> tuple[np.ndarray, int]:
    """Trains on (n, 2) launch angles and positions. Returns which were caught, and the steps."""
    trial, hidden = trials[0], memory[4, 0]
    actor, critic, trace, critic_gradient = memory[0], memory[1], memory[2], memory[3]
    actor_update = actor.ravel(), trace.ravel()
    critic_update = critic.ravel(), critic_gradient.ravel()
    caught, steps = np.zeros(len(starts), np.bool_), 0
    for number in range(len(starts)):
        launch(trial, starts[number, 0], starts[number, 1], rng)
        keep = 0.0
        while not landed(trial):
            value = forward(critic, trial.seen, hidden)
            accumulate_gradient(critic, trial.seen, hidden, critic_gradient, 0.0, 1.0)
            sigma = rule.least_sigma + min(max(rule.sigma_sign * value, 0), rule.sigma_range)
            deviation = rng.standard_normal() if sigma > 0 else 0.0

            push = tanh(forward(actor, trial.seen, hidden))
            eligibility = deviation * (1 + rule.flat_spot - push**2)
            accumulate_gradient(actor, trial.seen, hidden, trace, keep, eligibility)
            keep = rule.discount * rule.trace_decay

            reward = move(trial, MAX_ACCELERATION * push + sigma * deviation, rng)
            future = 0.0 if landed(trial) else rule.discount * forward(critic, trial.seen, hidden)
            error = reward + future - value
            if trial.failed_input or not math.fabs(error) < DIVERGED:
                return caught, steps
            _add(critic_update, rule.critic_rate * error)
            _add(actor_update, rule.actor_rate * error)
            caught[number] = landed(trial) and reward == 0
            steps += 1
    return caught, steps


@strict_kernel
def mean_action(actor: Any, inputs: Any) -> float:
    return MAX_ACCELERATION * tanh(forward(actor, inputs, np.empty(actor.shape[1])))


class Played(NamedTuple):
    """Rows are trials. Columns of the histories are steps, NaN after the landing."""

    caught: np.ndarray
    landing: np.ndarray
    final_position: np.ndarray
    final_velocity: np.ndarray
    positions: np.ndarray
    inputs: np.ndarray


@strict_kernel
def play(trials: Any, starts: Any, actor: Any, rng: Any) -> Played:
    """The actor's mean action, with no exploration and no learning."""
    trial, count, inputs = trials[0], len(starts), len(actor) - 3
    played = Played(
        np.zeros(count, np.bool_),
        np.zeros(count),
        np.zeros(count),
        np.zeros(count),
        np.full((count, MAX_SAMPLES), np.nan),
        np.full((count, MAX_SAMPLES, inputs), np.nan),
    )
    for number in range(count):
        launch(trial, starts[number, 0], starts[number, 1], rng)
        while not landed(trial):
            played.positions[number, trial.step] = trial.position
            for cue in range(inputs):
                played.inputs[number, trial.step, cue] = trial.seen[cue]
            played.caught[number] = move(trial, mean_action(actor, trial.seen), rng) == 0
        played.landing[number] = trial.landing
        played.final_position[number] = trial.position
        played.final_velocity[number] = trial.velocity
    return played
