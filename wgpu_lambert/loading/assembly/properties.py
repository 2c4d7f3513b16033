"""Tables of named properties, as PLY, PCD and XYZ hold them, and what the usual names mean."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._util.text import printable
from ...errors import LoadError
from ...geometry.base import as_loaded
from ...geometry.points_and_lines import Points
from ...parts.attributes import NamedValues, usable_attributes
from ...parts.conventions import finite_or_zero, given_normals, unit_colors
from ...parts.indexing import Indices
from ..files.source import Source

_COLOR_NAMES = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_ALPHA_NAMES = ("alpha", "diffuse_alpha", "a")
_NORMAL_NAMES = ("nx ny nz", "normal_x normal_y normal_z")
UV_NAMES = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_CONSTANT_HARMONIC = 0.28209479177387814  # 1 / (2 sqrt(pi))


class Column(NamedTuple):
    """A property's values with the type that the header gives them, and for a list each row's length."""

    name: str  # as the header spells it
    values: NDArray[Any]
    declared: np.dtype[Any]
    counts: Indices | None = None


Table = dict[str, Column]
"""Columns by their lower-case names."""


def points_of(vertices: Table, source: Source) -> Points:
    """Return the vertices as points, with their colours, normals and attributes."""
    points = Points(positions_of(vertices), colors_of(vertices), normals=normals_of(vertices))
    return as_loaded(points, usable_attributes(other_vertex_properties(vertices), (), source.warn))


def positions_of(vertices: Table) -> NDArray[Any]:
    """Return the (rows, 3) positions."""
    if (positions := stacked(vertices, "x y z")) is None:
        raise LoadError("it has no vertices with x, y and z")
    return positions


def normals_of(vertices: Table) -> NDArray[Any] | None:
    """Return the (rows, 3) normals, if there are any."""
    return given_normals(stacked(vertices, *_NORMAL_NAMES))


def other_vertex_properties(vertices: Table) -> NamedValues:
    """Return all but positions, normals, colours and UVs."""
    meant = {"x", "y", "z", *spelling(vertices, *_NORMAL_NAMES), *spelling(vertices, *UV_NAMES)}
    return other_properties(vertices, meant)


def other_properties(table: Table, known: set[str]) -> NamedValues:
    """Return all but colours and the `known`. A list counts if it is equally long in every row."""
    if rgb := spelling(table, *_COLOR_NAMES):
        known = {*known, *rgb, *_ALPHA_NAMES}
    others = []
    for name, values, declared, counts in (column for key, column in table.items() if key not in known):
        if counts is not None:
            if not 0 < counts.min() == counts.max():
                continue
            values = values.reshape(len(counts), -1)
        if declared.kind != "f" and values.dtype.kind == "f" and (values % 1 == 0).all():
            # Text is parsed into doubles. What is clipped here is too large for an attribute either way.
            values = values.clip(-(2.0**62), 2.0**62).astype(np.int64)
        others.append((printable(name), values))
    return others


def stacked(table: Table, *spellings: str) -> NDArray[Any] | None:
    """Return as (rows, k) the columns of the first spelling that the table has."""
    names = spelling(table, *spellings)
    return np.stack([table[name].values for name in names], axis=1) if names else None


def spelling(table: Table, *spellings: str) -> list[str]:
    """Return the names in the first spelling that the table has, or none."""
    for names in map(str.split, spellings):
        if all(
            name in table and table[name].counts is None and table[name].values.ndim == 1 for name in names
        ):
            return names
    return []


def colors_of(table: Table) -> NDArray[Any] | None:
    """Return the (rows, 3 or 4) colours in 0..1, if there are any."""
    for names in _COLOR_NAMES:
        if (rgb := stacked(table, names)) is None:
            continue
        colors = _scaled(rgb, table[names.split()[0]].declared)
        for name in _ALPHA_NAMES:
            # An alpha of zero throughout is a field that the exporter never filled in.
            if (alpha := stacked(table, name)) is not None and alpha.any():
                return np.hstack([colors, _scaled(alpha, table[name].declared)])
        return colors
    if (harmonics := stacked(table, "f_dc_0 f_dc_1 f_dc_2")) is not None:  # Gaussian splats
        return (0.5 + _CONSTANT_HARMONIC * finite_or_zero(harmonics)).clip(0, 1)
    return None


def _scaled(values: NDArray[Any], declared: np.dtype[Any]) -> NDArray[np.float32]:
    if declared.kind == "f":
        return unit_colors(values)
    # Many files declare a wide integer type and still count to 255.
    top = 65535 if declared.itemsize > 1 and values.max() > 255 else 255
    return (finite_or_zero(values.astype(np.float32)) / top).clip(0, 1)
