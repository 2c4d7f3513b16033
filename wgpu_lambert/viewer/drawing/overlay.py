"""Text and axes over the picture, as small RGBA images with a place on screen."""

import math
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from itertools import batched, product
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from ..._util.arrays import Floats
from .grid import AXIS_COLORS

Rows = tuple[tuple[str, str], ...]  # (heading, text); the headings form a column of their own
Columns = tuple[Rows, ...]

# In logical pixels.
_FONT_SIZE, _STATUS_FONT_SIZE, _LEAST_FONT_SIZE = 14, 12, 7
_MARGIN = 6
_STATUS_HEIGHT = 23
_AXES_SIDE = 76

# In font sizes.
_LINE_HEIGHT = 1.33
_PADDING = 0.57

_MAX_MESSAGE_LINES = 24  # enough to reach the marked line and the reason in a shader compiler's message
_LONGEST_STATUS_PART = 56  # letters
_LEAST_HINTED_PIXELS = 12  # smaller type loses the spaces between its words, unless it is drawn large
_SUPERSAMPLING = 3  # Pillow does not anti-alias lines or discs
_FILL = (16, 18, 22, 205)
_HEADING_COLOR = (255, 205, 110)
_TEXT_COLOR = (236, 238, 242)


class Panel(NamedTuple):
    """An RGBA image with straight alpha, and where its top left corner goes, in physical pixels."""

    image: Image.Image
    left: int
    top: int

    def overlaps(self, size: tuple[int, int]) -> bool:
        """Return whether any of it lies in a picture of `size`."""
        return -self.image.width < self.left < size[0] and -self.image.height < self.top < size[1]


def table(rows: Rows, size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return headings and their texts for the top left corner, laid out to fit a picture of `size`."""
    margin = round(_MARGIN * pixel_ratio)
    room = size[0] - 2 * margin, size[1] - margin - round(_STATUS_HEIGHT * pixel_ratio)
    layouts = tuple(tuple(batched(rows, math.ceil(len(rows) / count), strict=False)) for count in (1, 2, 3))
    return Panel(_fitted_image(layouts, room, _FONT_SIZE, pixel_ratio), margin, margin)


def status_line(parts: Sequence[str], size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return short texts on one line, in the very corner at the bottom left of a picture of `size`."""
    half = _LONGEST_STATUS_PART // 2
    short = (part if len(part) <= 2 * half else f"{part[:half]}...{part[-half:]}" for part in parts)
    line = tuple((("", " ".join(part.split())),) for part in short)
    image = _fitted_image((line,), size, _STATUS_FONT_SIZE, pixel_ratio)
    return Panel(image, 0, size[1] - image.height)


def message(text: str, size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return `text`, wrapped to a picture of `size`, to go above its status line."""
    margin = round(_MARGIN * pixel_ratio)
    letters = (size[0] / pixel_ratio - 2 * (_MARGIN + _PADDING * _FONT_SIZE)) / (0.55 * _FONT_SIZE)
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, max(20, int(letters)))]
    image = _lines_image(lines[:_MAX_MESSAGE_LINES], pixel_ratio)
    return Panel(image, margin, size[1] - round(_STATUS_HEIGHT * pixel_ratio) - margin - image.height)


def corner_note(text: str, size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return one line of text for the top right corner of a picture of `size`."""
    margin, image = round(_MARGIN * pixel_ratio), _lines_image([text], pixel_ratio)
    return Panel(image, size[0] - margin - image.width, margin)


def caption(text: str, x: float, y: float, pixel_ratio: float) -> Panel:
    """Return text whose panel is centred below the physical pixel (x, y)."""
    image = _lines_image(text.splitlines(), pixel_ratio)
    return Panel(image, round(x - image.width / 2), round(y))


def axes(picture_axes: Floats, size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return the world's axes as a view with (3, 3) `picture_axes` sees them, for the bottom right corner."""
    side = round(_AXES_SIDE * pixel_ratio)
    fine = side * _SUPERSAMPLING
    image = Image.new("RGBA", (fine, fine))
    draw, middle, radius = ImageDraw.Draw(image), fine / 2, fine * 0.11
    for axis in (-picture_axes[2]).argsort().tolist():  # the farthest first
        x, y = (middle + (middle - radius - 1) * picture_axes[:2, axis]).tolist()
        color = tuple(AXIS_COLORS[axis].tolist())
        draw.line((middle, middle, x, y), color, round(fine * 0.03))
        draw.circle((x, y), radius, color)
        draw.text((x, y), "XYZ"[axis], _FILL[:3], _font(round(1.4 * radius)), "mm", stroke_width=1)
    top = size[1] - side - round(_STATUS_HEIGHT * pixel_ratio)
    return Panel(image.reduce(_SUPERSAMPLING), size[0] - side - round(_MARGIN * pixel_ratio), top)


def _lines_image(lines: Sequence[str], pixel_ratio: float) -> Image.Image:
    return _text_image((tuple(("", line) for line in lines),), round(_FONT_SIZE * pixel_ratio))


@lru_cache(maxsize=4)
def _fitted_image(
    layouts: tuple[Columns, ...], room: tuple[int, int], font_size: int, pixel_ratio: float
) -> Image.Image:
    """Return the first layout that fits `room`, in the largest type up to `font_size` at which any does."""
    least = max(round(_LEAST_FONT_SIZE * pixel_ratio), 1)
    sizes = range(round(font_size * pixel_ratio), least - 1, -1)
    for pixels, columns in (*product(sizes, layouts), (least, layouts[0])):
        fineness = _SUPERSAMPLING if pixels < _LEAST_HINTED_PIXELS else 1
        _, (width, height) = _measured(columns, pixels * fineness)
        if width <= room[0] * fineness and height <= room[1] * fineness:
            break
    return _text_image(columns, pixels * fineness).reduce(fineness)


@lru_cache(maxsize=32)
def _font(pixels: int) -> Any:
    return ImageFont.load_default(pixels)


def _measured(columns: Columns, pixels: int) -> tuple[list[tuple[int, int]], tuple[int, int]]:
    """Return where each column's headings and texts begin, and the size of the whole."""
    padding, starts = round(_PADDING * pixels), []
    left = padding
    for rows in columns:
        headings, texts = (round(max(map(_font(pixels).getlength, each))) for each in zip(*rows, strict=True))
        starts.append((left, left + (headings + 2 * padding if headings else 0)))
        left = starts[-1][1] + texts + 3 * padding
    return starts, (left - 2 * padding, len(columns[0]) * round(_LINE_HEIGHT * pixels) + padding)


@lru_cache(maxsize=16)
def _text_image(columns: Columns, pixels: int) -> Image.Image:
    font, padding, line_height = _font(pixels), round(_PADDING * pixels), round(_LINE_HEIGHT * pixels)
    starts, size = _measured(columns, pixels)
    image = Image.new("RGBA", size)
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, image.width - 1, image.height - 1), radius=padding / 2, fill=_FILL)
    for rows, (heading_left, text_left) in zip(columns, starts, strict=True):
        for index, (heading, text) in enumerate(rows):
            middle = padding // 2 + index * line_height + line_height // 2
            draw.text((heading_left, middle), heading, fill=_HEADING_COLOR, font=font, anchor="lm")
            draw.text((text_left, middle), text, fill=_TEXT_COLOR, font=font, anchor="lm")
    return image
