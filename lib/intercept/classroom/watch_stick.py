"""A throw at the arm: in words, from above and from the side."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from intercept.analysis.style import BLUE, GREY, ORANGE, PURPLE, SKY, VERMILION, Plot
from intercept.classroom.watch_camera import CloseUp
from intercept.classroom.watch_replay import (
    POINTS_AN_INCH,
    Replay,
    Track,
    mosaic,
    settle,
    time_cursor,
    track,
)
from intercept.stick.play import Recording
from intercept.stick.scene import geometry
from intercept.stick.task import GRAVITY, JOINTS, OUTCOMES, TIME_STEP, Task

ENDINGS = dict(
    zip(
        OUTCOMES,
        (
            "the stick hit the duck",
            "the duck hit the arm",
            "the stick hit the arm",
            "the duck hit the ground",
        ),
        strict=True,
    )
)
# Where the duck is from the stick, each way along: toward the thrower, across the throw, and up.
SIDES = ("past", "short of"), ("to one side of", "to one side of"), ("below", "above")
ARM_WIDTH, DUCK_WIDTH = 0.12, 0.08  # m, roughly; the duck's at a scale of 1
AT_LIMIT = 0.01  # rad


def _centimetres(metres: float) -> str:
    return f"{100 * metres:.0f} cm" if metres >= 0.01 else "under 1 cm"


class StickReplay(Replay):
    milliseconds = 40  # a quarter of the true speed

    def __init__(self, history: Recording, task: Task) -> None:
        self.history, self.task = history, task
        summary = history.summary
        self.hit, self.ending = bool(summary["hit"]), ENDINGS[summary["outcome"]]
        self.times = TIME_STEP * np.arange(len(history.gap))
        self.moment = int(history.gap.argmin())
        self._misled = bool(summary["observation_noise"] or summary["delay"])
        opening = f"Episode {summary['episode']} ({summary['condition']}): {self.ending}"
        self.sentence = " ".join([f"{opening} after {self.times[-1]:.2f} s.", *self._reasons()])

    def _nearest_on_stick(self) -> tuple[np.ndarray, float]:
        """The point nearest the duck at the deciding moment, and how far along it is (0-1)."""
        base, _, tip = self.history.links[self.moment, JOINTS:]
        share = (self.history.position[self.moment] - base) @ (tip - base)
        share = float(np.clip(share / self.task.stick_length**2, 0, 1))
        return base + share * (tip - base), share

    def _reasons(self) -> Iterator[str]:
        history, moment, summary = self.history, self.moment, self.history.summary
        nearest, share = self._nearest_on_stick()
        if self.hit:
            short = _centimetres((1 - share) * self.task.stick_length)
            yield f"They met {short + ' from' if share < 1 else 'at'} the stick's tip."
        else:
            offset = self._turned(history.position[moment] - nearest)
            axis = np.abs(offset).argmax()
            side = SIDES[axis][int(offset[axis] > 0)]
            place = "beyond the stick's tip" if share == 1 else f"{side} the stick"
            gap = _centimetres(history.gap[moment])
            yield f"At its closest, at {self.times[moment]:.2f} s, the duck was {gap} {place}."
            limit = geometry(self.task)[0]["joint_limit"][0, 0]
            if stuck := np.sum(np.abs(history.joint_angles[1 : moment + 1, 0]) > limit - AT_LIMIT):
                yield f"The base joint had spent {stuck * TIME_STEP:.2f} s at its limit."
        if self._misled:
            errors = np.linalg.norm(history.observed - history.position, axis=1)
            error = _centimetres(errors[: moment + 1].mean())
            yield f"On average the agent had seen the duck {error} from where it was."
        if summary["kick"]:
            drift = np.linalg.norm(history.position[moment] - self._free_flight()[moment])
            yield f"Kicks had moved the duck {_centimetres(float(drift))} off its course."

    def _free_flight(self) -> np.ndarray:
        """Where the duck would have flown with no kicks, by the simulators' own integrator."""
        start, summary, times = self.history.position[0], self.history.summary, self.times
        inward = -start[:2] / np.linalg.norm(start[:2])
        flight = start + np.outer(times, [*(summary["speed"] * inward), summary["rise"]])
        flight[:, 2] -= GRAVITY * times * (times + TIME_STEP) / 2
        return flight

    def _turned(self, points: np.ndarray) -> np.ndarray:
        """About the vertical, so that every duck comes from the right."""
        x, y = self.history.position[0, :2] / np.linalg.norm(self.history.position[0, :2])
        return points @ np.array([[x, -y, 0], [y, x, 0], [0, 0, 1]])

    def _view(self, axes: Axes, upward: int) -> None:
        """What stands still in a view that has the scene's axis `upward` as its vertical."""
        history = self.history

        def plot(points: np.ndarray, *style: str, **options: Any) -> None:
            axes.plot(*self._turned(points)[:, [0, upward]].T, *style, **options)

        plot(history.links[:, -1], color=PURPLE, linewidth=0.8, label="stick's tip")
        plot(history.position, color=ORANGE, zorder=3, label="duck")
        if self._misled:
            plot(history.observed, ".", color=SKY, markersize=4, label="duck, as seen")
        if history.summary["kick"]:
            plot(self._free_flight(), ":", color=GREY, label="without kicks")
        ends = np.array([self._nearest_on_stick()[0], history.position[self.moment]])
        plot(ends, "+-", color="black", linewidth=1, zorder=6, label="closest approach")
        axes.update_datalim(self._turned(history.links.reshape(-1, 3))[:, [0, upward]])
        axes.update_datalim([(-0.5, 0)])
        axes.margins(0.08)
        axes.set_aspect("equal", adjustable="datalim")

    def _bodies(self, axes: Axes, upward: int) -> Iterator[Track]:
        """To scale."""
        history, task = self.history, self.task
        metre = np.ptp(axes.transData.transform([(0, 0), (1, 0)])[:, 0])
        metre *= POINTS_AN_INCH / axes.figure.dpi
        arm = np.insert(history.links[:, : JOINTS + 1], 0, 0, axis=1)
        bodies = [
            (arm, "#999999", ARM_WIDTH * metre),
            (history.links[:, [JOINTS, -1]], VERMILION, 2 * task.stick_radius * metre),
            (history.position, ORANGE, DUCK_WIDTH * task.duck_scale * metre),
        ]
        if self._misled:
            bodies.append((history.observed, BLUE, 6))
        for points, colour, width in bodies:
            yield track(axes, self._turned(points)[..., [0, upward]], colour, width)

    def _draw(self) -> tuple[Plot, list[Track]]:
        figure, (above, side, gaps) = mosaic("AB;CC", height_ratios=[3, 1])
        self._view(above, 1)
        self._view(side, 2)
        side.axhline(0, color=GREY, linewidth=1)
        along = "Toward the thrower (m)"
        above.set(title="From above", xlabel=along, ylabel="Across the throw (m)")
        side.set(title="From the side", xlabel=along, ylabel="Height (m)")
        gaps.plot(self.times, self.history.gap, color=GREY)
        gaps.plot(self.times[self.moment], self.history.gap.min(), "k+", clip_on=False)
        gaps.set_yscale("symlog", linthresh=0.1)  # so that a near miss shows
        gaps.set_yticks([0, 0.1, 1], ["0", "0.1", "1"])
        gaps.set(xlabel="Time (s)", ylabel="Stick to\nduck (m)", ylim=(0, None))
        settle(figure, legend_of=above)
        bodies = *self._bodies(above, 1), *self._bodies(side, 2)
        return figure, [*bodies, time_cursor(gaps, self.times)]

    @cached_property
    def camera(self) -> CloseUp:
        return CloseUp(self.history, self.task)

    def pictures(self) -> Iterator[np.ndarray]:
        return map(self.camera.with_paths, range(len(self.times)))
