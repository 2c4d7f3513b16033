"""Outputs as 8-bit pixels to look at. wgsl/viewer/display.wgsl gives the same colours on the GPU."""

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array
from .table import Output

_LIGHTEST, _DARKEST = 255, 55  # the ends of a range, neither of which looks like the black background
# As a share of the largest value. A narrower range is the rounding noise of a constant, such as a wall's z.
_LEAST_RANGE = 1e-4
_ID_MIXER = 1_000_003  # a prime, with which the channels of an id are made into one
# Each id moves red, green and blue on by these fractions of their range, in units of 2^-32. They are near
# unrelated irrational numbers, which keeps the colours of consecutive ids far apart.
_ID_COLOR_STEPS = np.array([3518319155, 2882110345, 1287202463], dtype=np.uint32)
_DARKEST_ID_LEVEL = 56  # so that no id looks like the black background


def false_colors(output: Output, values: Array, extremes: Array | None = None) -> NDArray[np.uint8]:
    """Return the values of a view or a batch as grey, RGB or RGBA pixels, as `Output.encoding` describes.

    An output that `has_own_range` is shown across `extremes`, by default those of `values`.
    """
    match output.encoding:
        case "color":
            return values
        case "distance":
            return _distance_greys(values, extremes_of(output, values) if extremes is None else extremes)
        case "quantity":
            channels, drawn = _shown_channels(output, values)
            return _quantity_colors(
                channels, drawn, _extremes(channels, drawn) if extremes is None else extremes
            )
        case "vector":
            return _vector_colors(values, output.span)
        case "id":
            return _id_colors(_one_id(values) if output.pixel_shape else values)
        case "mask":
            return values * np.uint8(255)


def has_own_range(output: Output) -> bool:
    """Return whether an output's colours depend on the least and the greatest of its values."""
    return output.encoding in ("distance", "quantity")


def extremes_of(output: Output, values: Array) -> Array:
    """Return the (2, k) least and greatest of each channel shown. With nothing drawn, inf and -inf."""
    return _extremes(*_shown_channels(output, values))


def fits_span(vectors: Array, span: tuple[float, float]) -> bool:
    """Return whether every component rounds to one of the 256 levels that run across `span`."""
    extremes = np.array([vectors.min(), vectors.max()])
    return bool(_is_byte(_levels(extremes, span)).all())


def _shown_channels(output: Output, values: Array) -> tuple[Array, Array]:
    """Return up to three (..., k) channels, and where they are to be shown: not at 0, NaN or infinity."""
    rows = values if output.pixel_shape else values[..., None]
    return rows[..., :3], rows.any(axis=-1) & np.isfinite(rows[..., :3]).all(axis=-1)


def _extremes(channels: Array, drawn: Array) -> Array:
    seen = [channels[..., channel][drawn] for channel in range(channels.shape[-1])]
    return np.array([(each.min(initial=np.inf), each.max(initial=-np.inf)) for each in seen], np.float64).T


def _distance_greys(distances: Array, extremes: Array) -> NDArray[np.uint8]:
    """A depth is negative behind the eye, and the greys run on through 0 to the least of all."""
    nearest, farthest = extremes[:, 0].tolist()
    drawn = (distances != 0) & np.isfinite(distances)
    farness = (distances[drawn] - nearest) / (farthest - nearest or 1)
    greys = np.zeros(distances.shape, dtype=np.uint8)
    greys[drawn] = np.rint(_LIGHTEST - (_LIGHTEST - _DARKEST) * farness)
    return greys


def _quantity_colors(channels: Array, drawn: Array, extremes: Array) -> NDArray[np.uint8]:
    """Return (..., 1) channels as (...) greys, or (..., 2|3) as (..., 3) RGB, each across its own range."""
    count = channels.shape[-1]
    colors = np.zeros((*drawn.shape, 1 if count == 1 else 3), dtype=np.uint8)
    if drawn.any():
        low, high = extremes
        width = np.maximum(high - low, _LEAST_RANGE * np.abs(extremes).max() or 1)
        shares = 0.5 + (channels[drawn] - (low + high) / 2) / width
        colors[drawn, :count] = np.rint(_DARKEST + (_LIGHTEST - _DARKEST) * shares)
    return colors[..., 0] if count == 1 else colors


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


def _one_id(ids: Array) -> Array:
    """Return one number for each pixel's (..., C) ids: -1 if they all are, and the id itself if C is 1."""
    weights = np.cumprod([1, *[_ID_MIXER] * (ids.shape[-1] - 1)], dtype=np.int32)
    return (ids + 1) @ weights - 1


def _id_colors(ids: Array) -> NDArray[np.uint8]:
    # The product wraps at 2^32, which leaves its fractional part. The top 24 bits of that are scaled.
    fractions = (ids[..., None] + 1).astype(np.uint32) * _ID_COLOR_STEPS
    levels = _DARKEST_ID_LEVEL + ((fractions >> 8) * (256 - _DARKEST_ID_LEVEL) >> 24)
    return (levels * (ids != -1)[..., None]).astype(np.uint8)
