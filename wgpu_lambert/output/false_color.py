"""Outputs as 8-bit pixels to look at. wgsl/viewer/display.wgsl gives the same colours on the GPU."""

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array
from .table import Output

_NEAREST_GREY, _FARTHEST_GREY = 255, 55
# Each id moves red, green and blue on by these fractions of their range, in units of 2^-32. They are near
# unrelated irrational numbers, which keeps the colours of consecutive ids far apart.
_ID_COLOR_STEPS = np.array([3518319155, 2882110345, 1287202463], dtype=np.uint32)
_DARKEST_ID_LEVEL = 56  # so that no id looks like the black background


def false_colors(output: Output, values: Array) -> NDArray[np.uint8]:
    """Return the values of a view or a batch as grey, RGB or RGBA pixels, as `Output.encoding` describes."""
    match output.encoding:
        case "color":
            return values
        case "distance":
            return _distance_greys(values)
        case "vector":
            return _vector_colors(values, output.span)
        case "id":
            return _id_colors(values)
        case "mask":
            return values * np.uint8(255)


def fits_span(vectors: Array, span: tuple[float, float]) -> bool:
    """Return whether every component rounds to one of the 256 levels that run across `span`."""
    extremes = np.array([vectors.min(), vectors.max()])
    return bool(_is_byte(_levels(extremes, span)).all())


def _distance_greys(distances: Array) -> NDArray[np.uint8]:
    drawn = distances != 0
    greys = np.zeros(distances.shape, dtype=np.uint8)
    if drawn.any():
        seen = distances[drawn]
        farness = (seen - seen.min()) / (np.ptp(seen) or 1)
        greys[drawn] = np.rint(_NEAREST_GREY - (_NEAREST_GREY - _FARTHEST_GREY) * farness)
    return greys


def _vector_colors(vectors: Array, span: tuple[float, float]) -> NDArray[np.uint8]:
    """Return (..., 2|3) vectors as (..., 3) RGB. A zero vector, which marks an empty pixel, is black."""
    levels = _levels(vectors, span)
    if not fits_span(vectors, span):
        low, high = span
        finite = np.nan_to_num(vectors, nan=low, posinf=low, neginf=low)
        levels = np.where(_is_byte(levels), levels, _levels(low + (finite - low) % (high - low), span))
    drawn = np.einsum("...i,...i", vectors, vectors) > 0
    colors = np.zeros((*drawn.shape, 3), dtype=np.uint8)
    for channel in range(vectors.shape[-1]):
        np.multiply(levels[..., channel], drawn, out=colors[..., channel], casting="unsafe")
    return colors


def _levels(values: Array, span: tuple[float, float]) -> Array:
    """Map `span` to 0.5..255.5, so that dropping the fraction rounds to the nearest byte."""
    low, high = span
    scale = 255 / (high - low)
    with np.errstate(over="ignore"):  # an infinite level is no byte, like any other that is too large
        return values * np.float32(scale) + np.float32(0.5 - low * scale)


def _is_byte(levels: Array) -> Array:
    return (levels >= 0) & (levels < 256)


def _id_colors(ids: Array) -> NDArray[np.uint8]:
    # The product wraps at 2^32, which leaves its fractional part. The top 24 bits of that are scaled.
    fractions = (ids[..., None] + 1).astype(np.uint32) * _ID_COLOR_STEPS
    levels = _DARKEST_ID_LEVEL + ((fractions >> 8) * (256 - _DARKEST_ID_LEVEL) >> 24)
    return (levels * (ids >= 0)[..., None]).astype(np.uint8)
