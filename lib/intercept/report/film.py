"""Animations, as lists of RGB frames."""

import io
from collections.abc import Sequence

import numpy as np
from IPython import display
from PIL import Image, ImageDraw

FRAMES_HELD = 8  # at the end, before the film loops


def captioned(picture: np.ndarray, caption: str) -> np.ndarray:
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    draw.rectangle([0, 0, image.width, 18], "white")
    draw.text((4, 2), caption, "black", font_size=12)
    return np.array(image)


def side_by_side(films: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Each holds its last frame until the longest has ended."""
    length = max(map(len, films)) + FRAMES_HELD
    return [np.hstack([film[min(i, len(film) - 1)] for film in films]) for i in range(length)]


def gif(frames: Sequence[np.ndarray], milliseconds: int) -> bytes:
    """RGB frames as a looping GIF with one shared palette, which keeps it small."""
    palette = Image.fromarray(np.concatenate(frames[:: max(1, len(frames) // 4)])).quantize(
        128, Image.Quantize.FASTOCTREE
    )
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    buffer = io.BytesIO()
    first.save(buffer, "gif", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    return buffer.getvalue()


def animation(frames: Sequence[np.ndarray], milliseconds: int) -> display.Image:
    return display.Image(gif(frames, milliseconds), format="gif")
