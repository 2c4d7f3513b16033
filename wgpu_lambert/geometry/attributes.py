"""The values that vertices and faces may carry besides a position and a normal.

Those that shading reads are in a table: geometry checks what users give by it, and the upload to the GPU
loops over it. Named attributes are the user's own, and are only ever drawn as outputs.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, HoldsArrays, all_finite, copied, located, numeric, read_only
from ..color import rgba_rows
from .reserved_names import BUILT_IN_OUTPUTS

MOST_CHANNELS = 1024
_INT32 = np.iinfo(np.int32)


@dataclass(frozen=True)
class VertexAttribute:
    """One kind of value that each vertex may carry, and that is interpolated between vertices."""

    name: str
    channels: int
    check: Callable[[ArrayLike, str, int], Array]
    """Takes the user's values, their name for messages and a count. Returns read-only float32 rows."""
    default: tuple[float, ...]
    """The value where a mesh has neither this attribute nor its fallback."""
    encoding: Literal["floats", "color", "unit"] = "floats"
    """On the GPU, a "color" is in the scene's colour space. It and a "unit", in -1..1, take 16 bits each."""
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


def _tangent_rows(tangents: ArrayLike, name: str, count: int) -> Array:
    """Return read-only (count, 4) float32 unit vectors, each with its sign. One with no direction is 0."""
    with np.errstate(all="ignore"):
        rows = np.array(numeric(tangents, name, (count, 4)), dtype=np.float32, order="C")
        rows[:, :3] /= np.sqrt(np.einsum("ni,ni->n", rows[:, :3], rows[:, :3]))[:, None]
    rows[:, 3] = np.where(rows[:, 3] < 0, -1, 1)
    if not all_finite(rows):
        rows[~np.isfinite(rows).all(axis=1)] = 0
    return read_only(rows)


VERTEX_ATTRIBUTES = {
    attribute.name: attribute
    for attribute in (
        VertexAttribute("colors", 4, rgba_rows, default=(1.0, 1.0, 1.0, 1.0), encoding="color"),
        VertexAttribute("uvs", 2, _uv_rows, default=(0.0, 0.0)),
        VertexAttribute("uvs2", 2, _uv_rows, default=(0.0, 0.0), fallback="uvs"),
        VertexAttribute("tangents", 4, _tangent_rows, default=(0.0, 0.0, 0.0, 0.0), encoding="unit"),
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


class AttributeType(NamedTuple):
    """What the meshes that share an attribute's name must agree in."""

    dtype: str
    row_shape: tuple[int, ...]
    """() or (C,)."""

    def __str__(self) -> str:
        return f"{self.dtype} (n, {self.row_shape[0]})" if self.row_shape else f"{self.dtype} (n,)"


@dataclass(frozen=True, eq=False)
class NamedAttribute(HoldsArrays):
    """The user's own values, with a row for each of the user's vertices or faces."""

    values: Array
    """(rows,) or (rows, C), read-only and C-contiguous, float32 or int32."""
    per_face: bool

    @cached_property
    def type(self) -> AttributeType:
        """Its dtype and width."""
        return AttributeType(self.values.dtype.name, self.values.shape[1:])


NamedAttributes = Mapping[str, NamedAttribute]
GivenAttributes = Mapping[str, ArrayLike]
AttributeTypes = Mapping[str, frozenset[AttributeType]]


def with_named_attributes(
    old: NamedAttributes, given: GivenAttributes | None, count: int, per_face: bool = False
) -> NamedAttributes:
    """Return `old` with `given` in place of all those of the `count` vertices, or all those of the faces."""
    argument = "face_attributes" if per_face else "attributes"
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{argument} must be a dict of names to arrays, not {type(given).__name__}")
    new = {name: each for name, each in old.items() if each.per_face != per_face}
    for name, values in (given or {}).items():
        if not (isinstance(name, str) and name):
            raise TypeError(f"each name in {argument} must be a string that is not empty, not {name!r}")
        if name in BUILT_IN_OUTPUTS:
            raise ValueError(f"{argument} has {name!r}, the name of a built-in output: give it another")
        if name in new:
            raise ValueError(f"{name!r} may be in attributes or in face_attributes, but not in both")
        if name in old and values is old[name].values:  # the renderer then knows not to upload it again
            new[name] = old[name]
        else:
            new[name] = NamedAttribute(_named_values(values, f"{argument}[{name!r}]", count), per_face)
    return new


def attribute_types(of_shapes: Iterable[NamedAttributes]) -> AttributeTypes:
    """Return the types that each name has among several shapes' attributes."""
    types: dict[str, set[AttributeType]] = {}
    for attributes in filter(None, of_shapes):
        for name, attribute in attributes.items():
            types.setdefault(name, set()).add(attribute.type)
    return {name: frozenset(each) for name, each in types.items()}


def fits_int32(integers: Array) -> bool:
    """Return whether int32 holds every one of `integers`."""
    if np.can_cast(integers.dtype, np.int32) or integers.size == 0:
        return True
    return bool(integers.min().item() >= _INT32.min and integers.max().item() <= _INT32.max)


def _named_values(values: ArrayLike, name: str, count: int) -> Array:
    """Return a read-only (count,) or (count, C) copy: float32 of floats, int32 of integers and bools."""
    array = numeric(values, name, (count,), (count, "C"))
    if array.ndim == 2 and not 1 <= array.shape[1] <= MOST_CHANNELS:
        raise ValueError(f"{name} must have from 1 to {MOST_CHANNELS:,} channels, not {array.shape[1]:,}")
    if array.dtype.kind != "f" and not fits_int32(array):
        outside = (array < _INT32.min) | (array > _INT32.max)
        raise ValueError(located(f"{name} must fit in int32", outside, array))
    rows = array if array.ndim == 2 else array[:, None]
    try:
        with np.errstate(over="raise", invalid="ignore"):
            copy = copied(rows, np.float32 if array.dtype.kind == "f" else np.int32)
    except FloatingPointError:
        outside = np.isfinite(array) & (np.abs(array) > np.finfo(np.float32).max)
        raise ValueError(located(f"{name} must fit in float32", outside, array)) from None
    return read_only(copy).reshape(array.shape)
