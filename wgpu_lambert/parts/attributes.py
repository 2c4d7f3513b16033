"""Named values from files and from other libraries, as attributes. One that is unfit never stops a load."""

from collections.abc import Callable, Sequence

import numpy as np

from .._util.arrays import Array, read_only
from ..geometry.attributes import MOST_CHANNELS, NamedAttribute, NamedAttributes, fits_int32
from ..geometry.reserved_names import BUILT_IN_OUTPUTS
from .indexing import Indices

NamedValues = Sequence[tuple[str, Array]]
"""Names, each with (rows,) or (rows, C) numbers. The arrays may be kept, so nothing may write to them."""


def usable_attributes(
    of_vertices: NamedValues, of_faces: NamedValues, warn: Callable[[str], None]
) -> NamedAttributes:
    """Return the values as attributes. A name that is taken gets "vertex_" or "face_" in front."""
    attributes: dict[str, NamedAttribute] = {}
    given_names = {name for name, _ in (*of_vertices, *of_faces)}
    for prefix, named_values in (("vertex_", of_vertices), ("face_", of_faces)):
        for given_name, values in named_values:
            name = given_name
            while (
                name in BUILT_IN_OUTPUTS or name in attributes or (name != given_name and name in given_names)
            ):
                name = prefix + name
            if (stored := _in_32_bits(values, name, warn)) is not None:
                attributes[name] = NamedAttribute(read_only(stored), per_face=prefix == "face_")
    return attributes


def attributes_at(
    attributes: NamedAttributes, vertices: Indices | None, faces: Indices | None = None
) -> NamedAttributes:
    """Return the attributes of some vertices and some faces. None stands for all, in their order."""
    taken = dict(attributes)
    for name, attribute in attributes.items():
        if (rows := faces if attribute.per_face else vertices) is not None:
            taken[name] = NamedAttribute(read_only(attribute.values.take(rows, axis=0)), attribute.per_face)
    return taken


def _in_32_bits(values: Array, name: str, warn: Callable[[str], None]) -> Array | None:
    if values.ndim == 2 and values.shape[1] > MOST_CHANNELS:
        warn(f"the attribute {name!r} is left out: it has more than {MOST_CHANNELS:,} channels")
        return None
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(values, np.float32)
    if not fits_int32(values):
        if values.min() < 0 or values.max() > np.iinfo(np.uint32).max:
            warn(f"the attribute {name!r} is left out: its integers do not fit in 32 bits")
            return None
        warn(f"the attribute {name!r} passes the range of int32: view it as uint32 to get its values back")
    return np.ascontiguousarray(values, np.int32)
