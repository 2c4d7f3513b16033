"""Points and lines."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import (
    Array,
    finite,
    indices,
    located,
    positive,
    read_only,
)
from .attributes import GivenAttributes, checked_attributes, with_named_attributes
from .base import Geometry, checked_normals, checked_vertices, counting
from .shape import Shape, Topology, VertexLayout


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
            stored_normals=checked_normals(normals, points),
            radius=_checked_radius(radius, len(points)),
        )

    def _set_vertices(self, vertices: Array) -> None:
        if len(vertices) == self._vertex_count:
            self._set_shape(replace(self._shape, stored_vertices=vertices, pose=None))
            return
        radii = self.radius if isinstance(self.radius, np.ndarray) else None
        for name, values in (
            ("attributes", self.attributes or None),
            ("normals", None if self.radius is None else self.normals),  # squares can do without theirs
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
        """(V, 3) float32 unit normals as given, or None. They stay when as many vertices are assigned."""
        return self._shape.stored_normals

    @normals.setter
    def normals(self, normals: ArrayLike | None) -> None:
        self._set_shape(replace(self._shape, stored_normals=checked_normals(normals, self.vertices)))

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


def _point_cloud(vertices: Array, attributes: dict[str, Array], size: float) -> Shape:
    topology = Topology(counting(len(vertices))[:, None], vertices)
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
