"""PPO's arithmetic on samples: drawing actions, advantages, and the loss with its gradient."""

import math
from typing import Any

import numpy as np

from intercept.agents.policy import pick
from intercept.agents.precision import narrow
from intercept.jit import inline, kernel
from intercept.stick.task import CHOICES, JOINTS, REWARDS

SAMPLE = np.dtype(
    [
        ("likelihood", "f8"),  # of the seven actions together, when they were drawn
        ("chances", "f4", (JOINTS, CHOICES)),  # of every action, at that time
        ("entropy", "f4"),  # of those chances
        ("value", "f4"),
        ("advantage", "f4"),
        ("target", "f4"),  # for the critic
        ("outcome", "i1"),
        ("actions", "i1", (JOINTS,)),
    ],
    align=True,
)
# What `loss_gradient` adds up over samples. A miss is the critic's value less its target.
TOTALS = "kl", "entropy", "clip_fraction", "policy_loss", "value_loss", "miss"
_LOWEST_LOG_ODDS = np.float32(-60)  # keeps every probability above zero in float32


class Odds:
    """Room for (n, 7, 3) probabilities, up to a factor for each joint, and their logarithms."""

    def __init__(self, rows: int) -> None:
        self.logs, self.odds = np.zeros((2, rows, JOINTS, CHOICES), np.float32)

    def of(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _log_odds(logits, self.logs)
        return self.logs, np.exp(self.logs, out=self.odds)  # NumPy's exp is the vectorised one


@kernel
def _log_odds(logits: Any, logs: Any) -> None:
    for sample in range(len(logs)):
        for joint in range(JOINTS):
            slow = logits[sample, CHOICES * joint]
            hold = logits[sample, CHOICES * joint + 1]
            fast = logits[sample, CHOICES * joint + 2]
            top = slow if slow > hold else hold
            top = top if top > fast else fast
            for choice, gap in enumerate((slow - top, hold - top, fast - top)):
                logs[sample, joint, choice] = gap if gap > _LOWEST_LOG_ODDS else _LOWEST_LOG_ODDS


@inline
def _three(array: Any, sample: int, joint: int) -> tuple[Any, Any, Any]:
    return array[sample, joint, 0], array[sample, joint, 1], array[sample, joint, 2]


@inline
def _dot(first: Any, second: Any) -> Any:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@inline
def _softmax(odds: Any, sample: int, joint: int) -> tuple[Any, Any, Any]:
    slow, hold, fast = _three(odds, sample, joint)
    share = np.float32(1) / (slow + hold + fast)
    return slow * share, hold * share, fast * share


@inline
def _likelihood(odds: Any, sample: int, actions: Any) -> tuple[float, float]:
    """Of the seven actions together, and the logarithm of the sum of all combinations' odds."""
    chosen = total = 1.0
    for joint in range(JOINTS):
        slow, hold, fast = _three(odds, sample, joint)
        chosen *= odds[sample, joint, np.uint8(actions[joint])]
        total *= slow + hold + fast
    return chosen / total, math.log(total)


@kernel
def draw_actions(logs: Any, odds: Any, values: Any, noise: Any, samples: Any) -> np.ndarray:
    actions = np.empty(noise.shape, np.int8)
    for slot in range(len(samples)):
        sample, mean_log = samples[slot], np.float32(0)
        for joint in range(JOINTS):
            slow, hold, fast = _three(odds, slot, joint)
            action = pick(slow, hold, fast, noise[slot, joint])
            sample.actions[joint] = actions[slot, joint] = action
            chances = _softmax(odds, slot, joint)
            mean_log += _dot(chances, _three(logs, slot, joint))
            for choice in range(CHOICES):
                sample.chances[joint, choice] = chances[choice]
        sample.likelihood, log_total = _likelihood(odds, slot, sample.actions)
        sample.entropy = log_total - mean_log
        sample.value = values[slot]
    return actions


@kernel
def estimate_advantages(samples: Any, last_values: Any, discount: float, smoothing: float) -> None:
    """Generalised advantage estimation on (horizon, environments) samples."""
    horizon, environments = samples.shape
    next_value, advantage = last_values.astype(np.float64), np.zeros(environments)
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
    logs: Any,
    odds: Any,
    values: Any,
    settings: tuple[float, float, float, float],
    share: float,
    logit_errors: Any,
    value_errors: Any,
    totals: Any,
) -> None:
    """Writes `share` times each sample's derivatives into the errors, and adds to `TOTALS`.

    loss = -min(r A, clip(r) A) + value_weight (V - target)² + kl_weight KL(old || new)
           - entropy_weight H(new), where r is the ratio of new to old likelihood.
    """
    clip, value_weight, kl_weight, entropy_weight = settings
    kl_pull, entropy_pull = np.float32(share * kl_weight), np.float32(share * entropy_weight)
    for index in range(len(samples)):
        sample = samples[index]
        likelihood, log_total = _likelihood(odds, index, sample.actions)
        ratio = likelihood / sample.likelihood
        gain = ratio * sample.advantage
        clipped_gain = min(max(ratio, 1 - clip), 1 + clip) * sample.advantage
        pull = np.float32(share * gain * (gain <= clipped_gain))
        miss = values[index] - sample.target
        value_errors[index] = narrow(share * value_weight * 2 * miss, value_errors)
        entropy = cross_entropy = log_total
        for joint in range(JOINTS):
            new, log = _softmax(odds, index, joint), _three(logs, index, joint)
            old = sample.chances[joint, 0], sample.chances[joint, 1], sample.chances[joint, 2]
            mean_log = _dot(new, log)
            entropy -= mean_log
            cross_entropy -= _dot(old, log)
            for choice in range(CHOICES):
                error = (
                    pull * (new[choice] - np.float32(choice == sample.actions[joint]))
                    + kl_pull * (new[choice] - old[choice])
                    + entropy_pull * new[choice] * (log[choice] - mean_log)
                )
                logit_errors[index, CHOICES * joint + choice] = narrow(error, logit_errors)
        totals[0] += cross_entropy - sample.entropy
        totals[1] += entropy
        totals[2] += abs(ratio - 1) > clip
        totals[3] -= min(gain, clipped_gain)
        totals[4] += miss * miss
        totals[5] += miss


def explained_variance(miss_variance: float, target_variance: float) -> float:
    return max(-1.0, 1 - float(miss_variance) / max(float(target_variance), 1e-12))
