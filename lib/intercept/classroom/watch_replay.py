"""One episode, ready to be shown: in a notebook, as a web page, a picture or a film."""

import base64
import html
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D

from intercept.analysis.style import STYLE, Plot
from intercept.classroom import watch_film
from intercept.inputs import InputError

SIZE = (7.2, 4.8)  # inches: legible on a page 640 pixels wide
POINTS_AN_INCH = 72
_PAGE_HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><title>Replay</title>'
    '<meta name="viewport" content="width=device-width"><body style="font-family: sans-serif">'
)


class Track(NamedTuple):
    """A line or a dot that moves."""

    line: Line2D
    points: np.ndarray  # (steps, points, 2), in the units of its axes

    def move_to(self, step: int) -> None:
        self.line.set_data(*self.points[step].T)


def track(axes: Axes, points: np.ndarray, colour: str, width: float) -> Track:
    """`width` is in points. A track of (steps, 2) is a dot."""
    points = points.reshape(len(points), -1, 2)
    line = Line2D([], [], lw=width, color=colour, solid_capstyle="round", zorder=5, clip_on=False)
    if points.shape[1] == 1:
        line.set(marker="o", markersize=width, markeredgewidth=0)
    return Track(axes.add_line(line), points)


def time_cursor(axes: Axes, times: np.ndarray) -> Track:
    """A vertical line at the current time. Set the axes' limits first."""
    ends = [[(time, height) for height in axes.get_ylim()] for time in times]
    return track(axes, np.array(ends), "black", 0.8)


def mosaic(layout: Any, size: tuple[float, float] = SIZE, **grid: Any) -> tuple[Plot, list[Axes]]:
    """A figure and its panels, laid out as by matplotlib's `subplot_mosaic`."""
    with matplotlib.style.context(STYLE):
        figure = Plot(figsize=size, layout="constrained")
        return figure, list(figure.subplot_mosaic(layout, **grid).values())


def settle(figure: Plot, legend_of: Axes) -> None:
    """Adds a legend and fixes the layout, so that a place in the data keeps its pixel."""
    lines, names = legend_of.get_legend_handles_labels()
    row: dict[str, Any] = {"ncols": len(names), "columnspacing": 1, "fontsize": 9}
    figure.legend(lines, names, loc="outside upper center", frameon=False, **row)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")


def _data_url(figure: Plot) -> str:
    return "data:image/png;base64," + base64.b64encode(figure._repr_png_()).decode()


class Replay(ABC):
    """As a cell's last line it shows itself, with a time slider that needs no kernel."""

    sentence: str  # how the episode ended, and why
    hit: bool  # whether the agent hit the duck or caught the ball
    ending: str  # the outcome in a few words
    times: np.ndarray  # of each step (s)
    moment: int  # the step that decided it
    milliseconds: int  # for which a film shows each step

    @abstractmethod
    def _draw(self) -> tuple[Plot, list[Track]]:
        """A settled figure of all that stands still, and the tracks that move over it."""

    @property
    def figure(self) -> Plot:
        """The views at the moment that decided the episode."""
        figure, tracks = self._draw()
        for each in tracks:
            each.move_to(self.moment)
        return figure

    def pictures(self) -> Iterator[np.ndarray]:
        """An RGB picture of each step, for a film."""
        figure, tracks = self._draw()
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        stage = canvas.copy_from_bbox(figure.bbox)
        for step in range(len(self.times)):
            canvas.restore_region(stage)
            for each in tracks:
                each.move_to(step)
                figure.draw_artist(each.line)
            yield np.array(canvas.buffer_rgba())[..., :3]

    def _repr_html_(self) -> str:
        """The still picture stays wherever scripts do not run, as in an untrusted notebook."""
        figure, tracks = self._draw()
        width, height = map(float, figure.bbox.size)
        moving = []
        for line, points in tracks:
            pixels = line.get_transform().transform(points.reshape(-1, 2)) * (1, -1) + (0, height)
            moving.append(
                {
                    "colour": line.get_color(),
                    "width": round(line.get_linewidth() * figure.dpi / POINTS_AN_INCH, 1),
                    "points": pixels.round().astype(int).reshape(len(points), -1).tolist(),
                }
            )
        replay = {
            "stage": _data_url(figure),
            "size": [width, height],
            "times": self.times.round(3).tolist(),
            "moment": self.moment,
            "milliseconds": self.milliseconds,
            "tracks": moving,
        }
        for each in tracks:
            each.move_to(self.moment)
        data = html.escape(json.dumps(replay, separators=(",", ":")))
        player = (resources.files(__package__) / "watch_player.js").read_text("utf-8")
        return (
            f'<p style="max-width: {width:.0f}px">{html.escape(self.sentence)}</p>'
            f'<intercept-replay data-replay="{data}"><img src="{_data_url(figure)}" '
            f'width="{width:.0f}" style="max-width: 100%" alt="The deciding moment">'
            "<br><small>Run or trust this notebook to play the episode.</small>"
            f"</intercept-replay><script>{player}</script>"
        )

    def __repr__(self) -> str:
        return self.sentence

    def save(self, file: str | Path) -> None:
        """Writes a web page (.html), a film (.mp4 or .gif) or the still picture (.png)."""
        file = Path(file).expanduser()
        suffix = file.suffix.lower()
        if suffix not in FORMATS:
            raise InputError(f"a replay's file must end in {', '.join(FORMATS)}, not {file.name!r}")
        content = FORMATS[suffix](self)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from None


FORMATS: dict[str, Callable[[Replay], bytes]] = {
    ".html": lambda replay: (_PAGE_HEAD + replay._repr_html_()).encode(),
    ".mp4": lambda replay: watch_film.mp4({"": replay}),
    ".gif": lambda replay: watch_film.gif({"": replay}),
    ".png": lambda replay: replay.figure._repr_png_(),
}
