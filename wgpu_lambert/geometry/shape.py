"""Geometry at one moment, immutable, in the form that the GPU draws.

A `Shape` has a `VertexLayout`, which has a `Topology`. An edit replaces only the ones that it affects, so
what the others have cached stays valid. A corner is one use of a vertex by a face: corner c is number c % 3
of face c // 3.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import sub
from typing import Literal, NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, HoldsArrays, all_finite, extent, outermost, read_only
from .._util.grouping import coordinates_at, evenly_spread, sort_with_order
from .._util.parallel import in_blocks
from .._util.transform import cross, dot
from ..animation.rig import Poses, Rig
from .attributes import NamedAttributes
from .derived.beads import bead_bounds
from .derived.doubled import may_be_doubled
from .derived.edges import joined_segments, mesh_edges
from .derived.normals import Folds, Smoothing, face_normals_and_angles, group_normals, smooth
from .derived.point_normals import estimated_normals
from .derived.welding import groups_of_normals, position_keys

_SAMPLED_CORNERS = 192  # at which a mesh is tested for doubled faces
_SAMPLED_FACES = 32  # from which `sampled_vertices` are taken
_CHECKED_FACES = 4096  # whose winding is compared with the user's normals

type Style = Literal["solid", "colored", "lines", "cloud", "oriented"]


class SurfaceMeasures(NamedTuple):
    """Sums over a mesh's triangles, from which the work of rasterising them is estimated."""

    area: float
    longest_edges_squared: float


class DrawnVertices(NamedTuple):
    """The (M, 3) vertices that bound what is drawn, and their (2, 3) box: NaN if there are none."""

    vertices: Array
    box: Floats


class Fans(NamedTuple):
    """For each vertex of a layout, the corners of the faces round it whose normals add up to its own.

    Those of vertex i are `corners[starts[g] : starts[g + 1]]`, with `g = group[i]`. All are uint32.
    """

    starts: Array
    corners: Array
    group: Array


@dataclass(frozen=True, eq=False, repr=False)
class Topology(HoldsArrays):
    """How vertices are joined into primitives, and where a mesh has creases."""

    primitives: Array
    """(F, 3|2|1) int32 vertex indices of triangles, segments or points; or (F, 4), as `edges.py` gives."""
    rest_vertices: Array
    """(V, 3) positions in which creases are found. They stay the same when the vertices move."""
    rest_normals: Array | None = None
    """The user's (V, 3) normals for those positions. If there are any, they say where the creases are."""
    crease_angle: float | None = None
    """In degrees. None for points and lines."""

    @property
    def splits_at_creases(self) -> bool:
        """Whether creases are found from the angles between faces, which may split vertices."""
        return self.crease_angle is not None and self.rest_normals is None

    @cached_property
    def smoothing(self) -> Smoothing:
        """Which corners of a mesh share a normal."""
        if self.rest_normals is None:
            assert self.crease_angle is not None, "points and lines have no normals"
            return smooth(self.rest_vertices, self.primitives, self.crease_angle)
        group = groups_of_normals(self.rest_vertices, self.rest_normals)
        return Smoothing(None, self.primitives, group, self.rest_normals, Folds())

    @cached_property
    def surface(self) -> SurfaceMeasures:
        """The measures of a mesh at rest. Triangles that are not finite are left out."""

        def measures(block: slice) -> tuple[float, float]:
            corners = coordinates_at(self.rest_vertices, self.primitives[block].T)
            edges = (corners - corners.take((1, 2, 0), axis=1)).astype(np.float64, copy=False)
            a, b, c = lengths = np.einsum("ief,ief->ef", edges, edges)
            areas = np.sqrt(4 * a * b - (a + b - c) ** 2) / 4  # Heron's formula
            longest = lengths.max(axis=0)
            is_finite = np.isfinite(longest)
            return areas[is_finite & (areas > 0)].sum(), longest[is_finite].sum()

        with np.errstate(all="ignore"):
            return SurfaceMeasures(*np.sum(in_blocks(measures, len(self.primitives)), axis=0).tolist())

    @cached_property
    def edges(self) -> VertexLayout:
        """The edges of a mesh, over its own vertices. Points and lines have none."""
        edges = np.zeros((0, 4), np.int32)
        if self.crease_angle is not None and len(self.primitives):
            edges = mesh_edges(self.rest_vertices, self.primitives, self.crease_angle)
        return VertexLayout(Topology(read_only(edges), self.rest_vertices))

    @cached_property
    def position_keys(self) -> Array:
        """(V,) uint32 hashes of the positions at rest."""
        return position_keys(self.rest_vertices)

    @cached_property
    def sampled_corners(self) -> Array:
        """The indices of a few corners, spread evenly over the mesh."""
        return evenly_spread(self.primitives.size, _SAMPLED_CORNERS)

    @cached_property
    def corners_to_test(self) -> Array:
        """Corners at which to test whether another face of this mesh lies back to back with theirs.

        Computing normals finds every corner where that is possible. Otherwise a blind sample has to do.
        """
        if not self.splits_at_creases:
            return self.sampled_corners
        folds = self.smoothing.folds
        opposed = folds.opposed if may_be_doubled(folds) else folds.opposed[:0]
        return opposed[evenly_spread(len(opposed), _SAMPLED_CORNERS)]

    @cached_property
    def sampled_keys(self) -> Array:
        """The `position_keys` at `sampled_corners`."""
        return self.position_keys.take(self.primitives.take(self.sampled_corners))

    @cached_property
    def sampled_vertices(self) -> Array:
        """The indices of a few vertices spread over the mesh, by preference of faces that have an area."""
        sample = self.primitives.take(evenly_spread(len(self.primitives), _SAMPLED_FACES), axis=0)
        is_drawn = _are_drawn(self.rest_vertices, sample)
        return sample[is_drawn if is_drawn.any() else slice(None), 0]

    @cached_property
    def _primitive_of_vertex(self) -> Array:
        """(V,): one of the primitives that use each vertex, or -1."""
        primitives = np.full(len(self.rest_vertices), -1, dtype=np.int32)

        def mark(block: slice) -> None:
            numbers = np.arange(block.start, block.stop, dtype=np.int32)
            for corners in self.primitives[block].T.astype(np.intp, order="C"):
                primitives[corners] = numbers

        in_blocks(mark, len(self.primitives))
        return primitives

    @cached_property
    def _referenced(self) -> Array | None:
        """The indices of the vertices that some primitive uses, or None if all are used."""
        if self.primitives.shape[1] == 1:  # each vertex is a point
            return None
        primitives = self._primitive_of_vertex
        return None if primitives.min(initial=0) == 0 else np.flatnonzero(primitives >= 0)

    def drawn(self, vertices: Array) -> DrawnVertices:
        """Return the rows of (V, 3) or (N, V, 3) `vertices` that bound what is drawn.

        Vertices of primitives that are not finite, or of faces with no area, are not drawn and must not widen
        the bounds. Finding them all is slow, so it is done only if one of them would.
        """
        used = self._referenced
        rows = (vertices if used is None else vertices.take(used, axis=-2)).reshape(-1, 3)
        if len(rows):
            box = rows.take(found := outermost(rows), axis=0).reshape(2, 3, 3).diagonal(0, 1, 2)
            if all_finite(box) and self._are_on_faces_with_area(vertices, found):
                return DrawnVertices(rows, box.astype(np.float64))
            if vertices.ndim == 3:
                rows = np.concatenate([self.drawn(pose).vertices for pose in vertices])
            else:
                is_used = np.zeros(len(vertices), dtype=bool)
                is_used[self.primitives[_are_drawn(vertices, self.primitives)]] = True
                rows = vertices[is_used]
        return DrawnVertices(rows, extent(rows) if len(rows) else np.full((2, 3), np.nan))

    def _are_on_faces_with_area(self, vertices: Array, rows: Array) -> bool:
        """Return whether a few `rows` of the referenced `vertices` are each on a face that has an area."""
        if self.primitives.shape[1] != 3:
            return True
        used, count = self._referenced, len(self.rest_vertices)
        pose, vertex = np.divmod(rows, count if used is None else len(used))
        own: Array = vertex if used is None else used[vertex]
        faces: Array = self.primitives.take(self._primitive_of_vertex.take(own), axis=0)
        corners = vertices.reshape(-1, count, 3)[pose[:, None], faces].tolist()
        return all(
            any(cross([*map(sub, b, a, strict=True)], [*map(sub, c, a, strict=True)])) for a, b, c in corners
        )


def _are_drawn(vertices: Array, primitives: Array) -> Array:
    """Return which primitives are finite and, if they are faces, have an area."""
    if primitives.shape[1] == 3:
        return np.any(face_normals_and_angles(vertices, primitives)[0], axis=0)
    return np.all(np.isfinite(vertices[primitives]), axis=(1, 2))


@dataclass(frozen=True, eq=False, repr=False)
class VertexLayout(HoldsArrays):
    """The L vertices that the GPU draws: the user's, split at creases and for attributes of faces.

    It holds no positions, so it stays the same when `vertices` are assigned. All but its fields is computed
    on first use.
    """

    topology: Topology
    vertex_attributes: Mapping[str, Array] = field(default_factory=dict)
    """The user's (V, channels) float32 values, by their names in `VERTEX_ATTRIBUTES`."""
    face_attributes: Mapping[str, Array] = field(default_factory=dict)
    """Likewise (F, channels). With any of these, each corner of each face is a vertex of its own."""

    @cached_property
    def source(self) -> Array | None:
        """(L,) uint32: the user's vertex that each is a copy of, or None if no vertex is split."""
        if self.face_attributes:
            return self.topology.primitives.view(np.uint32).ravel()
        source = self.topology.smoothing.source if self.topology.splits_at_creases else None
        return None if source is None else read_only(source.astype(np.uint32))

    @cached_property
    def indices(self) -> Array:
        """(F, 3|2|1) uint32 into the L vertices. Row f is the user's primitive f."""
        topology = self.topology
        if self.face_attributes:
            return read_only(np.arange(topology.primitives.size, dtype=np.uint32).reshape(-1, 3))
        rows = topology.smoothing.indices if topology.splits_at_creases else topology.primitives
        return read_only(rows.view(np.uint32))

    @cached_property
    def attributes(self) -> Mapping[str, Array]:
        """(L, channels) float32 by name, for each attribute that the user gave to vertices or to faces."""
        attributes = {name: self._spread(rows) for name, rows in self.vertex_attributes.items()}
        for name, rows in self.face_attributes.items():
            attributes[name] = read_only(rows.repeat(3, axis=0))
        return attributes

    @property
    def has_colors(self) -> bool:
        """Whether the user gave colours to the vertices or to the faces."""
        return "colors" in self.vertex_attributes or "colors" in self.face_attributes

    @cached_property
    def translucent(self) -> bool:
        """Whether any colour has an alpha below 1."""
        colors = self.face_attributes.get("colors", self.vertex_attributes.get("colors"))
        return colors is not None and bool(colors[:, 3].min(initial=1) < 1)

    @cached_property
    def joined(self) -> VertexLayout | None:
        """The same lines with their neighbours, or None if no two of them meet."""
        vertices = self.topology.rest_vertices
        rows = read_only(joined_segments(vertices, self.topology.primitives))
        if np.array_equal(rows[:, :2], rows[:, 2:]):
            return None
        return VertexLayout(Topology(rows, vertices), self.vertex_attributes)

    @cached_property
    def fans(self) -> Fans:
        """What is needed to compute the normals anew once the vertices have moved."""
        group = self.from_smoothing(self.topology.smoothing.group)
        in_use = np.zeros(int(group.max(initial=0)) + 1, dtype=bool)
        in_use[group] = True
        group = (np.cumsum(in_use) - 1).take(group)
        corner_group, corners = sort_with_order(group.take(self.indices.ravel()))
        starts = np.append(0, np.cumsum(np.bincount(corner_group, minlength=np.count_nonzero(in_use))))
        return Fans(*(read_only(part.astype(np.uint32)) for part in (starts, corners, group)))

    def from_smoothing(self, values: Array) -> Array:
        """Return (L, ...) rows, given one for each vertex of `topology.smoothing`."""
        if not self.face_attributes:
            return values
        topology = self.topology
        corners = topology.smoothing.indices if topology.splits_at_creases else topology.primitives
        return values.take(corners.ravel(), axis=0)

    def _spread(self, values: Array) -> Array:
        """Return (L, ...) rows, given one for each of the user's vertices."""
        if self.source is None:
            return values
        return read_only(values.take(self.source, axis=0))


@dataclass(frozen=True, eq=False, repr=False)
class Shape(HoldsArrays):
    """A mesh, points or lines as they are now. An edit makes a new one."""

    kind: str
    """One of "triangles", "lines" and "points"; or "edges", which a renderer makes of triangles."""
    stored_vertices: Array
    """(V, 3) float32 or float64 positions, unless there is a `pose`."""
    layout: VertexLayout
    pixel_width: float = 0.0
    """The width of points or lines, in pixels."""
    stored_normals: Array | None = None
    """The user's (V, 3) unit normals for those, with zeros where one was unusable."""
    radius: float | Array | None = None
    """Of points that are spheres or discs: one for all, or (V,) float32."""
    estimates_normals: bool = False
    """Whether points that have none are given some, as a renderer has it for those that it lights."""
    drawn_faces: Array | None = None
    """(F,) bools that say which faces are drawn, or None if all are."""
    attributes: NamedAttributes = field(default_factory=dict)
    """The user's own, by name. Their rows follow `vertices` or the primitives, and never the layout."""
    source_vertices: Array | None = None
    """(V,) int32: each vertex's number in the file that it came from, or None if they count up from 0."""
    source_faces: Array | None = None
    """Likewise (F,), for the face that each triangle was cut from."""
    rig: Rig | None = None
    """How a file's animations move it."""
    pose: Poses | None = None
    """The one pose that they have put it in."""

    @property
    def vertices(self) -> Array:
        """(V, 3) positions. Those of a pose are worked out when first read, which drawing does not need."""
        return self.stored_vertices if self.pose is None else self.pose.first_vertices

    @property
    def own_normals(self) -> Array | None:
        """The (V, 3) normals that the user or the rig gives, or None if they are computed."""
        if self.pose is None or self.kind == "points":
            return self.stored_normals
        return self.pose.first_normals if self.takes_rig_normals else None

    @property
    def takes_rig_normals(self) -> bool:
        """Whether a pose turns the rig's normals. If not, they are computed from the faces."""
        has_normals = self.rig is not None and self.rig.normals is not None
        return has_normals and not self.layout.topology.splits_at_creases

    @property
    def takes_rig_tangents(self) -> bool:
        """Whether a pose turns the rig's tangents. If not, they follow the UVs."""
        has_tangents = self.rig is not None and self.rig.tangents is not None
        return has_tangents and self.takes_rig_normals and "tangents" in self.layout.vertex_attributes

    @property
    def is_solid(self) -> bool:
        """Whether it has a size in the scene, and so blocks light: triangles, spheres and discs do."""
        return self.kind == "triangles" or self.radius is not None

    @property
    def style(self) -> Style:
        """What decides its default material, and whether another's lighting applies."""
        if self.is_solid:
            return "solid"
        if self.layout.has_colors:
            return "colored"
        return "lines" if self.kind != "points" else "cloud" if self.stored_normals is None else "oriented"

    @property
    def has_point_normals(self) -> bool:
        """Whether it is points that have `normals`."""
        has_any = self.radius is not None or self.stored_normals is not None or self.estimates_normals
        return self.kind == "points" and has_any

    @property
    def is_at_rest(self) -> bool:
        """Whether its vertices are those in which its creases were found."""
        return self.pose is None and self.stored_vertices is self.layout.topology.rest_vertices

    @property
    def count(self) -> int:
        """The number of triangles, segments or points."""
        return len(self.layout.topology.primitives)

    @property
    def moved(self) -> bool:
        """Whether a mesh has left its rest pose, so that its normals must be computed from `layout.fans`."""
        has_normals = self.stored_normals is not None if self.pose is None else self.takes_rig_normals
        return self.kind == "triangles" and not (has_normals or self.is_at_rest)

    @cached_property
    def drawn(self) -> DrawnVertices:
        """The vertices that bound what is drawn: see `Topology.drawn`."""
        return self.drawn_at(self.vertices)

    def drawn_at(self, vertices: Array) -> DrawnVertices:
        """Return the same for other (V, 3) or (N, V, 3) vertices."""
        if self.radius is None:
            return self.layout.topology.drawn(vertices)
        radii, normals = np.broadcast_to(self.radius, vertices.shape[:-1]).ravel(), self.stored_normals
        if normals is not None:
            normals = np.broadcast_to(normals, vertices.shape).reshape(-1, 3)
        return DrawnVertices(*bead_bounds(vertices.reshape(-1, 3), radii, normals))

    @property
    def drawn_vertices(self) -> Array:
        """(M, 3): the vertices of `drawn`."""
        return self.drawn.vertices

    @cached_property
    def box(self) -> Floats:
        """(2, 3) float64: the bounds of `drawn_vertices`, or zeros if there are none."""
        return read_only(self.drawn.box if len(self.drawn.vertices) else np.zeros((2, 3)))

    @cached_property
    def normals(self) -> Array:
        """(L, 3) float32 unit normals of the layout's vertices, and zeros where there are none.

        Those of spheres and discs are as long as their radii.
        """
        if self.kind == "points":
            return self._point_normals()
        topology, normals = self.layout.topology, self.own_normals
        if normals is None:
            normals = self._computed_normals() if self.moved else topology.smoothing.normals
        elif len(unusable := np.flatnonzero(dot(normals.T, normals.T) == 0)):
            normals = normals.copy()
            normals[unusable] = self._computed_normals()[unusable]
        return read_only(self.layout.from_smoothing(normals))

    @cached_property
    def with_estimated_normals(self) -> Shape:
        """The same points, with `normals` that follow the surface which they sample."""
        return replace(self, estimates_normals=True)

    @cached_property
    def has_opposed_normals(self) -> bool:
        """Whether, in a sample of its faces, the user's normals point against the winding or are missing."""
        if self.stored_normals is None or self.kind != "triangles":  # a pose turns faces and normals alike
            return False
        faces = self.layout.topology.primitives
        faces = faces.take(evenly_spread(len(faces), _CHECKED_FACES), axis=0)
        a, b, c = coordinates_at(self.stored_vertices, faces.T).astype(np.float64).swapaxes(0, 1)
        with np.errstate(all="ignore"):
            face_normals = cross(b - a, c - a)
            agreement = dot(face_normals, coordinates_at(self.stored_normals, faces.T).sum(axis=1))
        return bool(((agreement <= 0) & np.any(face_normals, axis=0)).any())

    def _point_normals(self) -> Array:
        normals = self.stored_normals
        if self.radius is None:
            return estimated_normals(self.vertices) if normals is None else normals
        directions = np.array([0, 0, 1], np.float32) if normals is None else normals
        return np.broadcast_to(np.reshape(self.radius, (-1, 1)) * directions, self.stored_vertices.shape)

    def _computed_normals(self) -> Array:
        topology = self.layout.topology
        indices, group = topology.smoothing.indices, topology.smoothing.group
        return group_normals(self.vertices, topology.primitives, group.take(indices), group)
