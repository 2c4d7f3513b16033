"""The table of values that vertices may carry besides a position and a normal.

Geometry checks what users give by this table, and the upload to the GPU loops over it.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, all_finite, numeric, read_only
from ..color import rgba_rows


@dataclass(frozen=True)
class VertexAttribute:
    """One kind of value that each vertex may carry, and that is interpolated between vertices."""

    name: str
    channels: int
    check: Callable[[ArrayLike, str, int], Array]
    """Takes the user's values, their name for messages and a count. Returns read-only float32 rows."""
    default: tuple[float, ...]
    """The value where a mesh has neither this attribute nor its fallback."""
    is_color: bool = False
    """Whether it is sRGB with alpha, to be converted to the colour space in which the scene is lit."""
    fallback: str | None = None
    """The attribute that stands in for this one where a mesh lacks it."""


def _uv_rows(uvs: ArrayLike, name: str, count: int) -> Array:
    """Return a read-only (count, 2) float32 copy of `uvs`, with 0 and a warning for what is not finite."""
    with np.errstate(over="ignore"):
        pairs = np.array(numeric(uvs, name, (count, 2)), dtype=np.float32, order="C")
    if not all_finite(pairs):
        message = f"some {name} are not finite (NaN or infinity): 0 is used in their place"
        # The user's line is above `checked_attributes` and the constructor or setter that called it.
        warnings.warn(message, RuntimeWarning, stacklevel=4)
        pairs[~np.isfinite(pairs)] = 0
    return read_only(pairs)


VERTEX_ATTRIBUTES = {
    attribute.name: attribute
    for attribute in (
        VertexAttribute("colors", 4, rgba_rows, default=(1.0, 1.0, 1.0, 1.0), is_color=True),
        VertexAttribute("uvs", 2, _uv_rows, default=(0.0, 0.0)),
        VertexAttribute("uvs2", 2, _uv_rows, default=(0.0, 0.0), fallback="uvs"),
    )
}


def checked_attributes(count: int, prefix: str = "", **given: ArrayLike | None) -> dict[str, Array]:
    """Return a read-only (count, channels) float32 array for each attribute given that is not None.

    Messages put `prefix` before the attribute's name, as in "face_colors".
    """
    checked = {}
    for name, values in given.items():
        if values is not None:
            checked[name] = VERTEX_ATTRIBUTES[name].check(values, prefix + name, count)
    return checked
