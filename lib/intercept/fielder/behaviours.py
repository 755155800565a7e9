"""What is measured on a fielder that no longer explores or learns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from intercept.agents.ahc import Played
from intercept.fielder.flight import fly
from intercept.fielder.training import TrainedFielder, held_out_starts

SHOWN_ANGLE = 60.0  # of the paper's Figures 2, 3, 5 and 6
RUNNING = 0.5  # m/s at the catch, above which the fielder is still running
CLOSE = np.linspace(0.5, 3.0, 26)  # m from the landing point: "slightly in front", or behind
MOVED = 0.1  # m from its start, at which a fielder has moved
LATE_STEP = 30  # the paper's "later stages" begin after about three seconds


def close_starts(side: int) -> np.ndarray:
    """Just in front of the landing point (-1, nearer the batter), or just behind it (+1)."""
    positions = fly(SHOWN_ANGLE).landing + side * CLOSE
    return np.column_stack([np.full_like(positions, SHOWN_ANGLE), positions])


def wrong_way(played: Played) -> tuple[float, float]:
    """Per cent of trials caught after going away from the landing point: first, and at any time."""
    start = played.positions[:, :1]
    toward = np.sign(played.landing[:, None] - start) * (played.positions - start)
    first_move = (np.abs(toward) > MOVED).argmax(axis=1)  # step 0, if it never moves
    first = toward[np.arange(len(toward)), first_move] < -MOVED
    ever = np.nanmin(toward, axis=1) < -MOVED
    return 100 * (first & played.caught).mean(), 100 * (ever & played.caught).mean()


def behaviours(play: Callable[[np.ndarray], Played]) -> dict[str, float]:
    """In per cent, but for `gap_change`: the metres by which the fielder ends further off."""
    usual = play(held_out_starts())
    gaps = [np.abs(at - usual.landing) for at in (usual.positions[:, 0], usual.final_position)]
    running = np.abs(usual.final_velocity[usual.caught]) > RUNNING
    measures = {
        "held_out_success": 100 * usual.caught.mean(),
        "gap_change": (gaps[1] - gaps[0]).mean(),
        "still_running": 100 * running.mean() if len(running) else np.nan,
    }
    for name, side in ("front", -1), ("behind", 1):
        first, ever = wrong_way(play(close_starts(side)))
        measures |= {f"wrong_first_{name}": first, f"wrong_ever_{name}": ever}
    return measures


def reliance(fielder: TrainedFielder) -> list[dict[str, Any]]:
    """Points of catch rate lost when, early or late, a cue shows only its mean for that moment."""
    starts = held_out_starts()
    intact = fielder.play(starts)
    seen = np.isfinite(intact.inputs)
    means = np.nansum(intact.inputs, axis=0) / np.maximum(seen.sum(axis=0), 1)
    rows = []
    for index, cue in enumerate(fielder.inputs):
        for phase, steps in ("early", slice(LATE_STEP)), ("late", slice(LATE_STEP, None)):
            substitute = np.full_like(means, np.nan)
            substitute[steps, index] = means[steps, index]
            lost = intact.caught.mean() - fielder.play(starts, substitute).caught.mean()
            rows.append({"cue": cue.name, "phase": phase, "lost": 100 * lost})
    return rows
