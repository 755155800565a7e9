"""Films of one replay, or of several side by side."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

import imageio.v3 as iio
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

if TYPE_CHECKING:
    from intercept.classroom.watch_replay import Replay

HELD = 1200  # milliseconds for which the last picture stays
CAPTION_HEIGHT = 32
GIF_COLOURS = 128


def _captioned(title: str, replay: Replay) -> list[np.ndarray]:
    font, frames = ImageFont.truetype(findfont("DejaVu Sans"), 16), []
    for time, picture in zip(replay.times, replay.pictures(), strict=True):
        margin = (CAPTION_HEIGHT, 0), (0, 0), (0, 0)
        image = Image.fromarray(np.pad(picture, margin, constant_values=255))
        caption = ": ".join(filter(None, [title, replay.ending * bool(time == replay.times[-1])]))
        draw, middle = ImageDraw.Draw(image), CAPTION_HEIGHT / 2
        draw.text((8, middle), caption, "black", font, anchor="lm")
        draw.text((image.width - 8, middle), f"{time:.2f} s", "black", font, anchor="rm")
        frames.append(np.array(image))
    return frames


def _side_by_side(replays: Mapping[str, Replay]) -> tuple[list[np.ndarray], int]:
    """The frames, and the milliseconds for each. A replay waits for the longest to end."""
    films = [_captioned(title, replay) for title, replay in replays.items()]
    milliseconds = next(iter(replays.values())).milliseconds
    steps = range(max(map(len, films)) + HELD // milliseconds)
    return [np.hstack([film[min(i, len(film) - 1)] for film in films]) for i in steps], milliseconds


def gif(replays: Mapping[str, Replay]) -> bytes:
    """A looping GIF of replays of one task, each under its title."""
    frames, milliseconds = _side_by_side(replays)
    # With one palette for all frames, each stores only what has moved.
    sample = Image.fromarray(np.concatenate(frames[:: len(frames) // 4]))
    palette = sample.quantize(GIF_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    buffer = io.BytesIO()
    first.save(buffer, "gif", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return buffer.getvalue()


def mp4(replays: Mapping[str, Replay]) -> bytes:
    """As `gif`, in H.264."""
    frames, milliseconds = _side_by_side(replays)
    fps = 1000 / milliseconds
    return iio.imwrite(
        "<bytes>", frames, extension=".mp4", plugin="FFMPEG", fps=fps, macro_block_size=2
    )
