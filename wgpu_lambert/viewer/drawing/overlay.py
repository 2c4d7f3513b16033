"""Text over the picture, as small RGBA images with a place on screen."""

import textwrap
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

Rows = tuple[tuple[str, str], ...]  # (heading, text); the headings form a column of their own

# In logical pixels.
_FONT_SIZE = 14
_LINE_HEIGHT = 19
_PADDING = 8
_MARGIN = 10

_MAX_MESSAGE_LINES = 24  # enough to reach the marked line and the reason in a shader compiler's message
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


def table(rows: Rows, pixel_ratio: float) -> Panel:
    """Return two columns of text for the top left corner."""
    margin = round(_MARGIN * pixel_ratio)
    return Panel(_text_image(rows, pixel_ratio), margin, margin)


def message(text: str, size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return `text`, wrapped to a picture of `size`, for its bottom left corner."""
    margin = round(_MARGIN * pixel_ratio)
    columns = max(20, int((size[0] / pixel_ratio - 2 * (_MARGIN + _PADDING)) / (0.55 * _FONT_SIZE)))
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, columns)]
    image = _text_image(tuple(("", line) for line in lines[:_MAX_MESSAGE_LINES]), pixel_ratio)
    return Panel(image, margin, size[1] - margin - image.height)


def status(text: str, size: tuple[int, int], pixel_ratio: float) -> Panel:
    """Return one line of text for the top right corner of a picture of `size`."""
    margin, image = round(_MARGIN * pixel_ratio), _text_image((("", text),), pixel_ratio)
    return Panel(image, size[0] - margin - image.width, margin)


def caption(text: str, x: float, y: float, pixel_ratio: float) -> Panel:
    """Return one line of text, centred below the physical pixel (x, y)."""
    image = _text_image((("", text),), pixel_ratio)
    return Panel(image, round(x - image.width / 2), round(y))


@lru_cache(maxsize=16)
def _text_image(rows: Rows, pixel_ratio: float) -> Image.Image:
    font = ImageFont.load_default(_FONT_SIZE * pixel_ratio)
    padding, line_height = round(_PADDING * pixel_ratio), round(_LINE_HEIGHT * pixel_ratio)
    heading_width, text_width = (
        round(max(map(font.getlength, column))) for column in zip(*rows, strict=True)
    )
    text_left = padding + (heading_width + 2 * padding if heading_width else 0)
    image = Image.new("RGBA", (text_left + text_width + padding, len(rows) * line_height + padding))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, image.width - 1, image.height - 1), radius=padding / 2, fill=_FILL)
    for index, (heading, text) in enumerate(rows):
        middle = padding // 2 + index * line_height + line_height // 2
        draw.text((padding, middle), heading, fill=_HEADING_COLOR, font=font, anchor="lm")
        draw.text((text_left, middle), text, fill=_TEXT_COLOR, font=font, anchor="lm")
    return image
