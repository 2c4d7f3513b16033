"""Colours as users write them, and the sRGB transfer function."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._util.arrays import Array, as_array, located, numeric, read_only
from ._util.parallel import in_blocks

Color = Any
"""sRGB: three or four floats in 0..1 or integers in 0..255, "#rrggbb", a CSS name, or one grey level."""

RGB = tuple[float, float, float]
RGBA = tuple[float, float, float, float]

_ROUNDING = 1e-6  # how far float32 arithmetic may carry a colour past 0 or 1


def linear_from_srgb(encoded: ArrayLike) -> Array:
    """Return linear light for sRGB values in 0..1, of any shape. Leave alpha out."""
    values = as_array(encoded)
    return np.where(values <= 0.04045, values / 12.92, ((np.maximum(values, 0) + 0.055) / 1.055) ** 2.4)


def srgb_from_linear(linear: ArrayLike) -> Array:
    """Return sRGB values for linear light in 0..1, of any shape. Leave alpha out."""
    values = as_array(linear)
    # 1.055 p - 0.055, arranged so that white stays exactly 1.
    curve = 1 + 1.055 * (np.maximum(values, 0) ** (1 / 2.4) - 1)
    return np.where(values <= 0.0031308, values * 12.92, curve)


def full_scale(channels: Array, name: str) -> int:
    """Return the value that means full brightness, in colours with channels on the last axis.

    It is 255 for uint8. Otherwise it is the first of 1, 255 and, for uint16 alone, 65535 that holds them all.
    """
    if channels.dtype == np.uint8 or channels.size == 0:
        return 255
    least, most = channels.min().item(), channels.max().item()
    is_deep = channels.dtype.kind == "u" and channels.itemsize == 2 and most > 255
    if not (is_deep or (least >= -_ROUNDING and most <= 255)):
        found = f"{least:g} to {most:g}"
        message = f"{name} must be floats in 0..1 or integers in 0..255, but runs from {found}"
        raise ValueError(located(message, ~((channels >= -_ROUNDING) & (channels <= 255))))
    if most <= 1 + _ROUNDING:
        return 1
    if channels.dtype.kind == "f":
        message = f"{name} is ambiguous: it holds floats up to {most:g}"
        advice = "Give floats in 0..1 or integers in 0..255"
        raise ValueError(f"{located(message, channels > 1 + _ROUNDING)}. {advice}")
    scale = 65535 if is_deep else 255
    if channels.shape[-1] == 4 and channels[..., 3].max() == 1:
        raise ValueError(
            f"{name} is ambiguous: its colour is in 0..{scale} but its alpha is 1. Give {scale} for opaque"
        )
    return scale


def rgba(color: Color, name: str = "color") -> RGBA:
    """Return one colour as four sRGB floats in 0..1."""
    # Scenes that are made anew for each picture have several colours, and most need no numpy.
    values = color if type(color) is tuple else (color,) * 3
    if len(values) in (3, 4) and all(type(value) is float and 0 <= value <= 1 for value in values):
        return values[0], values[1], values[2], values[3] if values[3:] else 1.0
    channels = _named(color, name) if isinstance(color, str) else numeric(color, name, (3,), (4,), ())
    if channels.ndim == 0:
        channels = channels.repeat(3)
    scale = full_scale(channels, name)
    red, green, blue, alpha, *_ = (min(max(value / scale, 0.0), 1.0) for value in (*channels.tolist(), scale))
    return red, green, blue, alpha


def rgb(color: Color, name: str = "color") -> RGB:
    """Return one colour as three sRGB floats in 0..1. An alpha is dropped."""
    return rgba(color, name)[:3]


def rgba_rows(colors: Any, name: str, count: int) -> NDArray[np.float32]:
    """Return read-only (count, 4) sRGB floats in 0..1, from a colour for each row or one for all."""
    if isinstance(colors, str):
        colors = _named(colors, name)
    elif isinstance(colors, list | tuple) and colors and all(isinstance(color, str) for color in colors):
        colors = [rgba(color, f"{name} at index {row}") for row, color in enumerate(colors)]
    channels = numeric(colors, name, (count, 3), (count, 4), (3,), (4,))
    scale = full_scale(channels, name)
    rows = np.empty((count, 4), dtype=np.float32)
    columns = np.broadcast_to(channels, (count, channels.shape[-1])).T

    def fill(block: slice) -> None:
        part = rows[block]
        part[:, 3] = scale
        for index, column in enumerate(columns):  # numpy copies a whole channel faster than short rows
            part[:, index] = column[block]
        part /= scale
        np.clip(part, 0, 1, out=part)

    in_blocks(fill, count)
    return read_only(rows)


def _named(text: str, name: str) -> NDArray[np.uint8]:
    from PIL import ImageColor

    try:
        return np.array(ImageColor.getrgb(text), dtype=np.uint8)
    except ValueError, OverflowError:
        raise ValueError(f'{name} must be "#rrggbb", "#rrggbbaa" or a CSS name, not {text!r}') from None
