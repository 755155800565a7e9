"""A fly ball and the fielder's run: in words, from the side, and through the fielder's cues."""

from functools import cache
from typing import Any

import numpy as np

from intercept.analysis.style import BLUE, GREEN, GREY, PALETTE, SKY, VERMILION, Plot
from intercept.classroom.watch_replay import Replay, Track, mosaic, settle, time_cursor, track
from intercept.fielder.baselines import BASELINES, Fielder, play
from intercept.fielder.cues import SETS, Cues
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import TIME_STEP, fly
from intercept.fielder.training import TrainedFielder, class_fielder, held_out_starts
from intercept.fielder.trial import CATCHING_RADIUS
from intercept.inputs import InputError

NAMES = (*SETS, *BASELINES)
FIELDER_HEIGHT = 1.8  # m, as drawn
FIRST_MOVE = 0.5  # m that the fielder must go for that to count as setting off


def is_fielder(agent: Any) -> bool:
    if isinstance(agent, str):
        return agent in NAMES
    return isinstance(agent, TrainedFielder) or any(agent is f for f in BASELINES.values())


@cache
def named(name: str) -> Fielder:
    """One of `NAMES`. A set's fielder is trained on the spot, with seed 0."""
    return BASELINES.get(name) or class_fielder(name)


def _fielder_and_field(agent: Any, cues: Cues | None) -> tuple[Fielder, FielderEnv]:
    if cues is None:
        fielder = named(agent) if isinstance(agent, str) else agent
        if not isinstance(fielder, TrainedFielder):
            return fielder, FielderEnv()
        # Unrounded, as in its compiled tests: near the ball, a cue magnifies float32's error.
        return lambda seen, env: fielder(env.trial["seen"][: len(seen)], env), fielder.env()
    if is_fielder(agent):
        raise InputError("this fielder has its own cues: leave out cues")

    def checked(observation: np.ndarray, env: FielderEnv) -> float:
        try:
            return float(agent(observation, env))
        except Exception as error:
            raise InputError(
                "a fielder takes (observation, env) and returns one acceleration in m/s², but "
                f"this one gave {type(error).__name__}: {error}"
            ) from error

    return checked, FielderEnv(cues)


class FielderReplay(Replay):
    milliseconds = round(1000 * TIME_STEP)

    def __init__(
        self, agent: Any, cues: Cues | None, episode: int, angle: Any, position: Any
    ) -> None:
        fielder, env = _fielder_and_field(agent, cues)
        drawn = held_out_starts(count=episode + 1)[episode]
        start = {"angle": drawn[0] if angle is None else angle}
        start["position"] = drawn[1] if position is None else position
        seen, infos = zip(*play(env, fielder, seed=episode, options=start), strict=True)

        self.angle, self.flight = infos[0]["angle"], fly(infos[0]["angle"])
        self.inputs = dict(zip((cue.name for cue in env.inputs), np.transpose(seen), strict=True))
        self.positions = np.array([info["position"] for info in infos])
        self.times = np.append(self.flight.times, self.flight.time)
        self.moment, self.hit = len(self.times) - 1, bool(infos[-1]["is_success"])
        self.ending = "caught" if self.hit else "missed"
        self.sentence = self._sentence(abs(infos[-1]["velocity"]))

    def _sentence(self, speed: float) -> str:
        landing, first, last = self.flight.landing, self.positions[0], self.positions[-1]

        def from_fielder(position: float) -> str:
            side = "behind" if landing > position else "in front of"
            gap = abs(landing - position)
            return f"{gap:.1f} m {side}" if gap >= 0.1 else "within 0.1 m of"

        moves = self.positions[np.abs(self.positions - first) > FIRST_MOVE] - first
        if len(moves):
            way = "toward" if moves[0] * (landing - first) > 0 else "away from"
            run = f"The fielder set off {way} that spot, and finished at {speed:.1f} m/s"
        else:
            run = "The fielder stayed put"
        return (
            f"{self.ending.capitalize()}: a ball hit at {self.angle:.0f}° came down "
            f"{from_fielder(first)} the fielder's start. {run}. The ball landed "
            f"{from_fielder(last)} it, and its reach is {CATCHING_RADIUS:g} m."
        )

    def _draw(self) -> tuple[Plot, list[Track]]:
        figure, (field, run, inputs) = mosaic("AA;BC", height_ratios=[5, 4])
        landing, times, positions = self.flight.landing, self.times, self.positions
        ball = np.vstack([self.flight.samples[:, :2], [landing, 0]])
        reach = landing - CATCHING_RADIUS, landing + CATCHING_RADIUS

        field.plot(*ball.T, color=VERMILION, linewidth=1, label="ball")
        field.plot([], [], color=SKY, linewidth=1, label="line of sight")
        field.axhline(0, color=GREY, linewidth=1)
        field.plot(
            reach,
            [0, 0],
            color=GREEN,
            linewidth=5,
            alpha=0.5,
            solid_capstyle="butt",
            label="within reach",
        )
        field.plot(positions[0], 0, "^", color=BLUE, fillstyle="none", label="fielder's start")
        field.update_datalim([(positions.min(), 0), (positions.max(), FIELDER_HEIGHT)])
        field.set_aspect("equal", adjustable="datalim")
        field.set(xlabel="Distance from the batter (m)", ylabel="Height (m)")

        run.axhspan(*reach, color=GREEN, alpha=0.25, linewidth=0)
        run.plot(times, positions, color=BLUE)
        run.set(title="Where it runs", xlabel="Time (s)", ylabel="From the batter (m)")
        inputs.set_prop_cycle(color=PALETTE[::-1][1:])
        lines = inputs.plot(times, np.transpose(list(self.inputs.values())))
        inputs.set(
            title="What it sees", xlabel="Time (s)", ylabel="Scaled to 0-1", ylim=(-0.05, 1.05)
        )
        inputs.legend(lines, self.inputs, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        settle(figure, legend_of=field)

        feet = np.column_stack([positions, np.zeros(len(times))])
        return figure, [
            track(field, np.stack([feet, ball], axis=1), SKY, 1),
            track(field, np.stack([feet, np.add(feet, (0, FIELDER_HEIGHT))], axis=1), BLUE, 5),
            track(field, ball, VERMILION, 7),
            time_cursor(run, times),
            time_cursor(inputs, times),
        ]
