"""The lesson's exercises check themselves. Each check prints what is right, or what to look at."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from intercept.features import Feature, feature
from intercept.fielder.cues import seen_from
from intercept.fielder.flight import fly
from intercept.inputs import choose
from intercept.stick.features import robot_features, signature
from intercept.stick.probe import probe_states

WORTH_KEEPING = 10  # points of success that shuffling a feature must cost

_RIGHT, _WRONG = "Correct.", "Not yet."
_NOT_BY_SIGN = f"{_WRONG} That cue is above zero for both balls."
_REPLIES = {
    1: {
        **dict.fromkeys(("phi", "d_phi", "v_p", "d_tan"), _NOT_BY_SIGN),
        "d2_phi": f"{_WRONG} Its sign tells them apart only for a moment. Look at one second.",
        "d2_tan": f"{_RIGHT} Above zero means run back, and below zero means run in.",
    },
    3: {
        "a": f"{_WRONG} Look at how far apart the runs of one and the same cue are.",
        "b": f"{_WRONG} Nothing in these six runs speaks for d2_tan.",
        "c": f"{_RIGHT} Runs of one cue differ so much that luck could put these in that order.",
    },
    6: {
        "a": f"{_WRONG} Noise is added to the duck's position alone, and both sets see that.",
        "b": f"{_RIGHT} At t = 0.05 s, an error of 0.25 m in height is one of 5 m/s in rise.",
        "c": f"{_WRONG} The noise is in what the agent sees. The duck flies as before.",
    },
}


def _say(faults: dict[str, Any], praise: str) -> None:
    """The first fault that holds, or else the praise."""
    print(next((f"{_WRONG} {f}" for f, holds in faults.items() if holds), f"{_RIGHT} {praise}"))


def _named(function: Any) -> Feature:
    return function if isinstance(function, Feature) else feature(function, "yours")


def answer(part: int, choice: str) -> None:
    """The question of part 1, 3 or 6."""
    replies = _REPLIES[int(choose("part", part, list(map(str, _REPLIES))))]
    options = ", ".join(f'"{option}"' for option in replies)
    print(replies.get(str(choice).strip().lower(), f"{_WRONG} Answer with one of {options}."))


def landing_cue(cue: Any) -> None:
    """Holds the cue to flights without air, whose landing points are known."""
    cue, values, landings, places = _named(cue), [], [], []
    for angle, place in (50, 48), (60, 66), (70, 57):
        flight = fly(angle, vacuum=True)
        count = len(flight.samples)
        values += cue.checked(seen_from(flight, place), count)[:, 0].tolist()
        landings += [flight.landing] * count
        places += [place] * count
    wanted = np.subtract(landings, places)

    def gives(expected: Any) -> bool:
        return np.allclose(values, expected, atol=0.3)

    example = f"the answer is {wanted[0]:.1f} m, and yours is {values[0]:.1f}"
    faults = {
        "That is the landing point itself. Measure it from the fielder.": gives(landings),
        "The sign is reversed: a ball that lands behind the fielder is positive.": gives(-wanted),
        f"As a ball leaves the bat at 50°, for a fielder at 48 m, {example}.": (
            abs(values[0] - wanted[0]) > 0.3
        ),
        "It is right at the hit, but not later. Use ball_x and ball_y too.": not gives(wanted),
    }
    _say(faults, f"It is within 0.3 m in all {len(values)} states of three flights without air.")


def share_misled(share: Any, first: Sequence[float], second: Sequence[float]) -> None:
    """`share` is the per cent of three-seed experiments in which `second` has the higher mean."""
    rng = np.random.default_rng(0)
    means = [rng.choice(scores, (20_000, 3)).mean(axis=1) for scores in (first, second)]
    wanted = 100 * np.mean(means[1] > means[0])
    if np.ndim(share) or not np.isreal(share) or share is None:
        print(f"{_WRONG} The answer is one number: a per cent.")
        return
    faults = {
        "That is a fraction. Multiply it by 100.": abs(100 * share - wanted) <= 5,
        "That is how often the better cue wins.": abs(100 - share - wanted) <= 5,
        f"It is not {share:.0f}%. Take three runs of each cue.": not abs(share - wanted) <= 5,
    }
    _say(faults, f"About {wanted:.0f}% of such experiments put the cues in the wrong order.")


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    cosine, sine = np.cos(angle), np.sin(angle)
    return points @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]], np.float32)


def same_from_every_side(mine: Any) -> None:
    """Turns the arm and the duck together about the base, and then the duck alone."""
    mine, count, angle = _named(mine), 1000, 0.7
    signature(mine)  # refuses a faulty feature
    states = probe_states()._make(field[:count] for field in probe_states())
    duck_alone = states._replace(projectile=_turned(states.projectile, angle))
    both = duck_alone._replace(
        joint_angles=states.joint_angles + angle * np.eye(7)[0], links=_turned(states.links, angle)
    )
    values = mine.checked(states, count)

    def changes(other: Any) -> list[int]:
        moved = abs(mine.checked(other, count) - values) > 1e-3 * (1 + abs(values))
        return np.flatnonzero(moved.mean(axis=0) > 0.01).tolist()

    faults = {
        f"When the arm and the duck turn together, its columns {changes(both)} change.": changes(
            both
        ),
        "It does not say on which side of the arm the duck is.": not changes(duck_alone),
    }
    _say(faults, "It follows the duck, and stays the same when the whole scene turns.")


def shuffle(shuffled: Callable[[np.ndarray, list[int]], Any]) -> None:
    before, columns, others = np.arange(500.0).reshape(100, 5), [1, 2], [0, 3, 4]
    given = before.copy()
    after = np.asarray(shuffled(given, columns))
    if after.shape != before.shape:
        print(f"{_WRONG} Return an array of the shape of the observations.")
        return
    dealt = after[:, columns]
    faults = {
        "It changes its argument. Work on observations.copy().": (given != before).any(),
        "The other columns must stay as they are.": (after[:, others] != before[:, others]).any(),
        "Those columns are as they were.": (dealt == before[:, columns]).all(),
        "Each row must get all those columns from one other row, and each row be used once.": (
            sorted(dealt.tolist()) != before[:, columns].tolist()
        ),
    }
    _say(faults, "The values are real ones, but they belong to other throws.")


def pruning(kept: Sequence[str | Feature], lost: pd.Series) -> None:
    """`lost` is the points of success that shuffling each feature costs."""
    names = {each.name for each in robot_features(kept)}
    faults = {"Nothing was shuffled: finish 5a, and make the table again.": not lost.any()}
    for name, points in lost.items():
        if points >= WORTH_KEEPING:
            faults[f"The policy relies on {name}: keep it."] = name not in names
        else:
            faults[f"The policy hardly misses {name}: drop it."] = name in names
    _say(faults, "Now see whether an agent learns as well without the others.")
