"""PPO's arithmetic on samples: drawing actions, advantages, and the loss with its gradient."""

import math
from typing import Any

import numpy as np

from intercept.agents.policy import pick
from intercept.agents.precision import narrow, widen
from intercept.jit import inline, kernel
from intercept.stick.task import CHOICES, JOINTS, REWARDS

SAMPLE = np.dtype(
    [
        ("likelihood", "f8"),  # of the seven actions together, when they were drawn
        ("value", "f4"),
        ("advantage", "f4"),
        ("target", "f4"),  # for the critic
        ("outcome", "i1"),
        ("actions", "i1", (JOINTS,)),
    ],
    align=True,
)
_LOWEST_LOG_ODDS = np.float32(-60)  # keeps every probability above zero in float32


@kernel
def _log_odds(logits: Any, odds: Any) -> None:
    for sample in range(len(odds)):
        for joint in range(JOINTS):
            slow = widen(logits[sample, CHOICES * joint])
            hold = widen(logits[sample, CHOICES * joint + 1])
            fast = widen(logits[sample, CHOICES * joint + 2])
            top = slow if slow > hold else hold
            top = top if top > fast else fast
            for choice, gap in enumerate((slow - top, hold - top, fast - top)):
                odds[sample, joint, choice] = gap if gap > _LOWEST_LOG_ODDS else _LOWEST_LOG_ODDS


def fill_odds(logits: np.ndarray, odds: np.ndarray) -> None:
    """(n, 7, 3) probabilities, up to a factor for each joint. NumPy's exp is the vectorised one."""
    _log_odds(logits, odds)
    np.exp(odds, out=odds)


@inline
def _three(odds: Any, sample: int, joint: int) -> tuple[Any, Any, Any]:
    return odds[sample, joint, 0], odds[sample, joint, 1], odds[sample, joint, 2]


@inline
def _likelihood(odds: Any, sample: int, actions: Any) -> float:
    chosen = total = 1.0
    for joint in range(JOINTS):
        slow, hold, fast = _three(odds, sample, joint)
        chosen *= odds[sample, joint, np.uint8(actions[joint])]
        total *= slow + hold + fast
    return chosen / total


@kernel
def draw_actions(odds: Any, values: Any, noise: Any, samples: Any) -> np.ndarray:
    actions = np.empty(noise.shape, np.int8)
    for slot in range(len(samples)):
        sample = samples[slot]
        for joint in range(JOINTS):
            slow, hold, fast = _three(odds, slot, joint)
            sample.actions[joint] = actions[slot, joint] = pick(
                slow, hold, fast, noise[slot, joint]
            )
        sample.likelihood = _likelihood(odds, slot, sample.actions)
        sample.value = widen(values[slot])
    return actions


@kernel
def estimate_advantages(samples: Any, last_values: Any, discount: float, smoothing: float) -> None:
    """Generalised advantage estimation on (horizon, environments) samples."""
    horizon, environments = samples.shape
    next_value, advantage = np.empty(environments), np.zeros(environments)
    for slot in range(environments):
        next_value[slot] = widen(last_values[slot])
    for time in range(horizon - 1, -1, -1):
        for slot in range(environments):
            sample = samples[time, slot]
            future = discount * (next_value[slot] + smoothing * advantage[slot])
            sample.target = REWARDS[sample.outcome] if sample.outcome else future
            sample.advantage = advantage[slot] = sample.target - sample.value
            next_value[slot] = sample.value


@kernel
def loss_gradient(
    samples: Any,
    old_odds: Any,
    odds: Any,
    values: Any,
    clip: float,
    value_weight: float,
    kl_weight: float,
    logit_errors: Any,
    value_errors: Any,
) -> tuple[float, float]:
    """A minibatch's mean loss and KL divergence; the loss's derivatives go into the errors.

    loss = -min(r A, clip(r) A) + value_weight (V - target)² + kl_weight KL(old || new),
    where r is the ratio of new to old likelihood. `old_odds` is read only if kl_weight > 0.
    """
    share = 1 / len(samples)
    loss = divergence = 0.0
    for index in range(len(samples)):
        sample = samples[index]
        ratio = _likelihood(odds, index, sample.actions) / sample.likelihood
        gain = ratio * sample.advantage
        clipped_gain = min(max(ratio, 1 - clip), 1 + clip) * sample.advantage
        pull = np.float32(share * gain * (gain <= clipped_gain))
        miss = widen(values[index]) - sample.target
        loss += value_weight * miss**2 - min(gain, clipped_gain)
        value_errors[index] = narrow(share * value_weight * 2 * miss, value_errors)
        for joint in range(JOINTS):
            slow, hold, fast = _three(odds, index, joint)
            normaliser = np.float32(1) / (slow + hold + fast)
            for choice in range(CHOICES):
                new = odds[index, joint, choice] * normaliser
                error = pull * (new - np.float32(choice == sample.actions[joint]))
                if kl_weight > 0:
                    old = old_odds[index, joint, choice] / sum(_three(old_odds, index, joint))
                    error += np.float32(share * kl_weight * (new - old))
                    divergence += old * math.log(old / new)
                logit_errors[index, CHOICES * joint + choice] = narrow(error, logit_errors)
    return share * (loss + kl_weight * divergence), share * divergence
