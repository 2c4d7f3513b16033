"""What meshes, points and lines share. Their arrays are read-only copies: assign a new one to change it."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import (
    Array,
    all_finite,
    coordinates,
    read_only,
)
from .._util.transform import dot, normalized
from ..animation.rig import Poses, Rig
from .attributes import GivenAttributes, NamedAttributes, checked_attributes, with_named_attributes
from .shape import Shape


class _LastEdit:
    """Holds a token that is replaced whenever any geometry is edited.

    While it stays the same, a scene knows that none of its meshes has changed without looking at each.
    """

    token = object()


last_edit = _LastEdit()


class Geometry:
    """What `Mesh`, `Points` and `Lines` share. Any number of nodes and scenes may hold the same one."""

    __slots__ = ("__weakref__", "_shape")
    _shape: Shape

    @property
    def shape(self) -> Shape:
        """The immutable state that is drawn: the same object until this geometry changes."""
        return self._shape

    @property
    def vertices(self) -> Array:
        """(V, 3) positions: float32 if given so, or else float64. Assign as many to move them."""
        return self._shape.vertices

    @vertices.setter
    def vertices(self, vertices: ArrayLike) -> None:
        self._set_vertices(checked_vertices(vertices, ("V", 3)))

    def _set_vertices(self, vertices: Array) -> None:
        old = self._shape
        if len(vertices) != self._vertex_count:
            raise ValueError(
                f"vertices must have shape {old.vertices.shape}, as before, not {vertices.shape}: "
                f"for another number, assign a new {type(self).__name__} to node.geometry"
            )
        self._set_shape(replace(old, stored_vertices=vertices, stored_normals=None, pose=None))
        if "tangents" in old.layout.vertex_attributes:
            self._set_attribute("tangents", {})

    @property
    def colors(self) -> Array | None:
        """(V, 4) float32 sRGB colours of the vertices in 0..1, or None."""
        return self._shape.layout.vertex_attributes.get("colors")

    @colors.setter
    def colors(self, colors: ArrayLike | None) -> None:
        self._set_attribute("colors", checked_attributes(self._vertex_count, colors=colors))

    @property
    def uvs(self) -> Array | None:
        """(V, 2) float32 texture coordinates, with (0, 0) at an image's top left, or None."""
        return self._shape.layout.vertex_attributes.get("uvs")

    @uvs.setter
    def uvs(self, uvs: ArrayLike | None) -> None:
        self._set_attribute("uvs", checked_attributes(self._vertex_count, uvs=uvs))

    @property
    def uvs2(self) -> Array | None:
        """(V, 2) float32 coordinates for textures with `uv_set=1`, or None."""
        return self._shape.layout.vertex_attributes.get("uvs2")

    @uvs2.setter
    def uvs2(self, uvs: ArrayLike | None) -> None:
        self._set_attribute("uvs2", checked_attributes(self._vertex_count, uvs2=uvs))

    @property
    def attributes(self) -> Mapping[str, Array]:
        """The vertices' own (V,) or (V, C) float32 or int32 values, by name. Assign a dict to replace all."""
        return self._named_values(per_face=False)

    @attributes.setter
    def attributes(self, attributes: GivenAttributes | None) -> None:
        named = with_named_attributes(self._shape.attributes, attributes, self._vertex_count)
        self._set_shape(replace(self._shape, attributes=named))

    @property
    def source_vertices(self) -> Array:
        """(V,) int32: each vertex's number in its OBJ, PLY, OFF or STL file. Otherwise 0, 1, 2 and so on."""
        numbers = self._shape.source_vertices
        return counting(self._vertex_count) if numbers is None else numbers

    @property
    def _vertex_count(self) -> int:
        return len(self._shape.stored_vertices)

    def _named_values(self, per_face: bool) -> Mapping[str, Array]:
        named = self._shape.attributes.items()
        return MappingProxyType({name: each.values for name, each in named if each.per_face == per_face})

    def _set_shape(self, shape: Shape) -> None:
        """Take a new shape. Every edit goes through here, so that scenes notice it."""
        self._shape = shape
        last_edit.token = object()

    def _change_layout(self, **changes: Any) -> None:
        self._set_shape(replace(self._shape, layout=replace(self._shape.layout, **changes)))

    def _set_attribute(self, name: str, checked: dict[str, Array], on_faces: bool = False) -> None:
        """Give the vertices or the faces the attribute `name` from `checked`. If that is empty, drop it."""
        layout = self._shape.layout
        of_vertices, of_faces = dict(layout.vertex_attributes), dict(layout.face_attributes)
        target, other = (of_faces, of_vertices) if on_faces else (of_vertices, of_faces)
        if checked:
            target.update(checked)
            other.pop(name, None)  # an attribute is on the vertices or on the faces, never on both
        else:
            target.pop(name, None)
        self._change_layout(vertex_attributes=of_vertices, face_attributes=of_faces)

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        duplicate._shape = self._shape
        return duplicate

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self._shape.count} {self._shape.kind}, {self._vertex_count} vertices>"
        )


def checked_vertices(vertices: ArrayLike, shape: tuple[int | str, ...], name: str = "vertices") -> Array:
    """Return a read-only copy of `vertices` with that shape, warning of those that are not finite."""
    points = coordinates(vertices, name, shape)
    if not all_finite(points):
        count = np.count_nonzero(~np.isfinite(points).all(axis=-1))
        warnings.warn(
            f"{count} of the {name} are not finite (NaN or infinity): what uses them is not drawn",
            RuntimeWarning,
            stacklevel=3,
        )
    return points


def as_loaded[Loaded: Geometry](
    geometry: Loaded,
    attributes: NamedAttributes,
    source_vertices: Array | None = None,
    source_faces: Array | None = None,
) -> Loaded:
    """Give new geometry what a reader found for it, and return it. Attributes are taken as they are."""
    if attributes or source_vertices is not None or source_faces is not None:
        vertices, faces = (
            None if numbers is None else read_only(numbers.astype(np.int32))
            for numbers in (source_vertices, source_faces)
        )
        geometry._shape = replace(
            geometry._shape, attributes=attributes, source_vertices=vertices, source_faces=faces
        )
    return geometry


def with_rig[Rigged: Geometry](geometry: Rigged, rig: Rig) -> Rigged:
    """Return a copy of some geometry that animations move by a rig."""
    duplicate = geometry.__copy__()
    duplicate._shape = replace(geometry._shape, rig=rig)
    return duplicate


def set_pose(geometry: Geometry, pose: Poses) -> None:
    """Put geometry in one pose of its rig."""
    geometry._set_shape(replace(geometry._shape, pose=pose))
    if "tangents" in geometry._shape.layout.vertex_attributes and not geometry._shape.takes_rig_tangents:
        geometry._set_attribute("tangents", {})


def counting(count: int) -> Array:
    """Return (count,) int32: 0, 1, 2 and so on."""
    return read_only(np.arange(count, dtype=np.int32))


def checked_normals(normals: ArrayLike | None, vertices: Array) -> Array | None:
    """Return read-only (V, 3) float32 unit normals, with zeros for those that are unusable."""
    if normals is None:
        return None
    given = coordinates(normals, "normals", (len(vertices), 3))
    with np.errstate(all="ignore"):
        are_units = np.abs(dot(given.T, given.T) - 1).max(initial=0) < 1e-6
        units = (given if are_units else normalized(given)).astype(np.float32, copy=False)
    if not all_finite(units):
        units[~np.isfinite(units).all(axis=1)] = 0
    return read_only(units)
