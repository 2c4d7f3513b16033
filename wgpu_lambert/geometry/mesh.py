"""Meshes, points and lines. Their arrays are read-only copies: assign a new one to change it."""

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
    finite,
    indices,
    located,
    number,
    positive,
    read_only,
)
from .._util.transform import dot, normalized
from ..animation.rig import Poses, Rig
from .attributes import GivenAttributes, NamedAttributes, checked_attributes, with_named_attributes
from .shape import Shape, Topology, VertexLayout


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
        return _counting(self._vertex_count) if numbers is None else numbers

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


class Mesh(Geometry):
    """Triangles: (V, 3) `vertices` and (F, 3) `faces` that are counter-clockwise from the front.

    `normals` (V, 3), `uvs` and `uvs2` (V, 2) and sRGB `colors` (V, 3|4) belong to the vertices; `face_colors`
    (F, 3|4) may stand in place of `colors`. Missing normals are computed: smooth, also across vertices that
    only share a position, and sharp where faces meet at more than `crease_angle` degrees. Assigning
    `vertices` computes them anew with the same creases.

    `tangents` (V, 4) are for normal maps, as in glTF: the way that u grows, and the sign of the bitangent.
    Without them, and once the vertices move, they follow the UVs.

    `attributes` and `face_attributes` are the user's own values by name, (V,) or (V, C) and (F,) or (F, C).
    Each can be rendered as an output of that name.
    """

    __slots__ = ()

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        face_colors: ArrayLike | None = None,
        crease_angle: float = 40,
        uvs2: ArrayLike | None = None,
        attributes: GivenAttributes | None = None,
        face_attributes: GivenAttributes | None = None,
        tangents: ArrayLike | None = None,
    ) -> None:
        if colors is not None and face_colors is not None:
            raise ValueError("give colors or face_colors, not both")
        points = checked_vertices(vertices, ("V", 3))
        triangles = indices(faces, "faces", 3, len(points))
        own_normals = _checked_normals(normals, points)
        layout = VertexLayout(
            Topology(triangles, points, own_normals, number(crease_angle, "crease_angle", 0, 180)),
            checked_attributes(len(points), colors=colors, uvs=uvs, uvs2=uvs2, tangents=tangents),
            checked_attributes(len(triangles), "face_", colors=face_colors),
        )
        named = with_named_attributes({}, attributes, len(points))
        named = with_named_attributes(named, face_attributes, len(triangles), per_face=True)
        self._shape = Shape("triangles", points, layout, stored_normals=own_normals, attributes=named)

    @property
    def faces(self) -> Array:
        """(F, 3) int32 indices into `vertices`. Assigning them finds the creases anew."""
        return self._shape.layout.topology.primitives

    @faces.setter
    def faces(self, faces: ArrayLike) -> None:
        triangles = indices(faces, "faces", 3, self._vertex_count)
        if self.face_colors is not None and len(triangles) != len(self.faces):
            raise ValueError(f"faces must have {len(self.faces)} rows, as face_colors has")
        if self.face_attributes and len(triangles) != len(self.faces):
            raise ValueError(
                f"faces must have {len(self.faces)} rows, as face_attributes have: "
                "set face_attributes = None first"
            )
        if len(triangles) != len(self.faces):  # these are no longer the file's faces
            self._set_shape(replace(self._shape, source_faces=None))
        self._set_topology(triangles, self.normals, self.crease_angle)

    @property
    def source_faces(self) -> Array:
        """(F,) int32: the number of each triangle's face in its file, as `source_vertices` is."""
        numbers = self._shape.source_faces
        return _counting(len(self.faces)) if numbers is None else numbers

    @property
    def normals(self) -> Array | None:
        """(V, 3) float32 unit normals as given. None if they are computed, as after vertices move."""
        return self._shape.own_normals

    @normals.setter
    def normals(self, normals: ArrayLike | None) -> None:
        own_normals = _checked_normals(normals, self.vertices)
        if own_normals is None or self._shape.layout.topology.splits_at_creases:
            self._set_topology(self.faces, own_normals, self.crease_angle)
        else:
            self._store(own_normals, self._shape.layout)

    @property
    def tangents(self) -> Array | None:
        """(V, 4) float32 unit tangents and signs as given. None if they follow the UVs."""
        shape = self._shape
        if shape.pose is None:
            return shape.layout.vertex_attributes.get("tangents")
        return shape.pose.first_tangents if shape.takes_rig_tangents else None

    @tangents.setter
    def tangents(self, tangents: ArrayLike | None) -> None:
        checked = checked_attributes(self._vertex_count, tangents=tangents)
        self._store(self.normals, self._shape.layout)
        self._set_attribute("tangents", checked)

    @property
    def crease_angle(self) -> float:
        """The degrees between faces past which an edge is sharp. Assigning it computes the normals anew."""
        return self._shape.layout.topology.crease_angle or 0.0

    @crease_angle.setter
    def crease_angle(self, degrees: float) -> None:
        self._set_topology(self.faces, None, number(degrees, "crease_angle", 0, 180))

    @property
    def face_colors(self) -> Array | None:
        """(F, 4) float32 sRGB colours of the faces in 0..1, or None. Assigning them replaces `colors`."""
        return self._shape.layout.face_attributes.get("colors")

    @face_colors.setter
    def face_colors(self, colors: ArrayLike | None) -> None:
        checked = checked_attributes(len(self.faces), "face_", colors=colors)
        self._set_attribute("colors", checked, on_faces=True)

    @property
    def face_attributes(self) -> Mapping[str, Array]:
        """The faces' own (F,) or (F, C) float32 or int32 values, by name. Assign a dict to replace all."""
        return self._named_values(per_face=True)

    @face_attributes.setter
    def face_attributes(self, attributes: GivenAttributes | None) -> None:
        named = with_named_attributes(self._shape.attributes, attributes, len(self.faces), per_face=True)
        self._set_shape(replace(self._shape, attributes=named))

    def _set_topology(self, faces: Array, normals: Array | None, crease_angle: float) -> None:
        layout = replace(self._shape.layout, topology=Topology(faces, self.vertices, normals, crease_angle))
        self._store(normals, layout)

    def _store(self, normals: Array | None, layout: VertexLayout) -> None:
        """Take normals and a layout for the vertices as they now are, which may be in a pose."""
        if self._shape.pose is not None and self.tangents is not None:
            layout = replace(
                layout, vertex_attributes={**layout.vertex_attributes, "tangents": self.tangents}
            )
        changes: dict[str, Any] = {"stored_vertices": self.vertices, "stored_normals": normals, "pose": None}
        self._set_shape(replace(self._shape, layout=layout, **changes))


class Points(Geometry):
    """Squares `size` pixels wide at (V, 3) `vertices`, with sRGB `colors` (V, 3|4) or one for all.

    Squares show their colours exactly. With no colours and no material they are lit, by `normals` (V, 3) or
    by ones that are estimated. With a `radius` in the units of `vertices`, one for all or (V,), points are
    lit spheres, or discs if they have `normals`.

    `uvs` and `uvs2` (V, 2) say where each point takes its colour from a material's textures. `attributes`
    are as for a `Mesh`.
    """

    __slots__ = ()

    def __init__(
        self,
        vertices: ArrayLike,
        colors: ArrayLike | None = None,
        size: float = 3,
        uvs: ArrayLike | None = None,
        uvs2: ArrayLike | None = None,
        attributes: GivenAttributes | None = None,
        radius: ArrayLike | None = None,
        normals: ArrayLike | None = None,
    ) -> None:
        points, size = checked_vertices(vertices, ("V", 3)), positive(size, "size")
        cloud = _point_cloud(points, checked_attributes(len(points), colors=colors, uvs=uvs, uvs2=uvs2), size)
        self._shape = replace(
            cloud,
            attributes=with_named_attributes({}, attributes, len(points)),
            stored_normals=_checked_normals(normals, points),
            radius=_checked_radius(radius, len(points)),
        )

    def _set_vertices(self, vertices: Array) -> None:
        if len(vertices) == self._vertex_count:
            self._set_shape(replace(self._shape, stored_vertices=vertices, pose=None))
            return
        radii = self.radius if isinstance(self.radius, np.ndarray) else None
        for name, values in (
            ("attributes", self.attributes or None),
            ("normals", self.normals),
            ("radius", radii),
        ):
            if values is not None:
                raise ValueError(
                    f"vertices must have {self._vertex_count} rows, as before: set {name} = None first"
                )
        # Of the attributes, only one colour for all can be carried over to another number of points.
        for name, rows in self._shape.layout.vertex_attributes.items():
            if not (name == "colors" and len(rows) and (rows == rows[0]).all()):
                raise ValueError(
                    f"vertices must have {len(rows)} rows, as {name} has: set {name} = None first"
                )
        color = None if self.colors is None else self.colors[0]
        cloud = _point_cloud(vertices, checked_attributes(len(vertices), colors=color), self.size)
        self._set_shape(replace(cloud, radius=self.radius))

    @property
    def radius(self) -> float | Array | None:
        """Of the spheres or discs: one number, or (V,) float32. None for squares."""
        return self._shape.radius

    @radius.setter
    def radius(self, radius: ArrayLike | None) -> None:
        self._set_shape(replace(self._shape, radius=_checked_radius(radius, self._vertex_count)))

    @property
    def normals(self) -> Array | None:
        """(V, 3) float32 unit normals as given, or None. They stay when the vertices move."""
        return self._shape.stored_normals

    @normals.setter
    def normals(self, normals: ArrayLike | None) -> None:
        self._set_shape(replace(self._shape, stored_normals=_checked_normals(normals, self.vertices)))

    @property
    def size(self) -> float:
        """The width of a point, in pixels."""
        return self._shape.pixel_width

    @size.setter
    def size(self, size: float) -> None:
        self._set_shape(replace(self._shape, pixel_width=positive(size, "size")))


class Lines(Geometry):
    """Unlit (S, 2) `segments`, `width` pixels wide, between (V, 3) `vertices` with sRGB `colors` (V, 3|4).

    `uvs` and `uvs2` (V, 2) map a material's textures along them. `attributes` are as for a `Mesh`.
    """

    __slots__ = ()

    def __init__(
        self,
        vertices: ArrayLike,
        segments: ArrayLike,
        colors: ArrayLike | None = None,
        width: float = 1.5,
        uvs: ArrayLike | None = None,
        uvs2: ArrayLike | None = None,
        attributes: GivenAttributes | None = None,
    ) -> None:
        points = checked_vertices(vertices, ("V", 3))
        topology = Topology(indices(segments, "segments", 2, len(points)), points)
        layout = VertexLayout(topology, checked_attributes(len(points), colors=colors, uvs=uvs, uvs2=uvs2))
        named = with_named_attributes({}, attributes, len(points))
        self._shape = Shape("lines", points, layout, positive(width, "width"), attributes=named)

    @property
    def segments(self) -> Array:
        """(S, 2) int32 indices into `vertices`."""
        return self._shape.layout.topology.primitives

    @segments.setter
    def segments(self, segments: ArrayLike) -> None:
        pairs = indices(segments, "segments", 2, self._vertex_count)
        self._change_layout(topology=Topology(pairs, self.vertices))

    @property
    def width(self) -> float:
        """The width of a line, in pixels."""
        return self._shape.pixel_width

    @width.setter
    def width(self, width: float) -> None:
        self._set_shape(replace(self._shape, pixel_width=positive(width, "width")))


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


def _counting(count: int) -> Array:
    return read_only(np.arange(count, dtype=np.int32))


def _point_cloud(vertices: Array, attributes: dict[str, Array], size: float) -> Shape:
    topology = Topology(_counting(len(vertices))[:, None], vertices)
    return Shape("points", vertices, VertexLayout(topology, attributes), size)


def _checked_radius(radius: ArrayLike | None, count: int) -> float | Array | None:
    if radius is None:
        return None
    radii = finite(radius, "radius", (), (count,))
    if radii.ndim == 0:
        return positive(radius, "radius")
    if radii.min(initial=0) < 0:
        raise ValueError(located("radius must not be negative", radii < 0, radii))
    return read_only(radii.astype(np.float32))


def _checked_normals(normals: ArrayLike | None, vertices: Array) -> Array | None:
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
