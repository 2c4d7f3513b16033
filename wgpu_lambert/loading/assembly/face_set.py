"""Indexed face sets, in which a corner has a separate index for each attribute, turned into meshes."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._util.grouping import first_equal
from ...geometry.attributes import NamedAttributes
from ...geometry.base import as_loaded
from ...geometry.mesh import Mesh
from ...parts.attributes import attributes_at
from ...parts.conventions import finite_or_zero
from ...parts.indexing import Indices, numbered, unique_rows
from ...parts.polygons import triangulate
from ..files.source import Source

# Parts for 3D printing often have chamfers of 30 degrees, which the usual crease angle would round off.
machined_mesh = partial(Mesh, crease_angle=29)


class _MeshArrays(NamedTuple):
    """One group of faces, with a single index for each corner."""

    group: int
    positions: NDArray[Any]
    corners: Indices
    attributes: dict[str, Any]  # by the names of `Mesh`'s arguments
    vertices: Indices | None  # each vertex's row among the set's positions; None for all in their order
    faces: Indices | None  # likewise each triangle's face


class Numbering(NamedTuple):
    """The numbers in the file of a set's positions and of its faces. None counts up from 0."""

    positions: Indices | None = None
    faces: Indices | None = None


class Attribute(NamedTuple):
    """(N, k) values, and each corner's row in them (-1 for none). No `indices` means one row a position."""

    values: NDArray[Any]
    indices: Indices | None = None

    def merged(self) -> Attribute:
        """Return this with one row for equal rows, so that corners which agree can share a vertex."""
        if self.indices is None or not len(self.values):
            return self
        kept, places = unique_rows(self.values)
        return Attribute(self.values[kept], np.where(self.indices < 0, -1, places[self.indices]))


@dataclass
class FaceSet:
    """Faces over (V, 3) positions. Indices are in range, colours sRGB, and UV (0, 0) is the top left."""

    positions: NDArray[Any]
    corners: Indices  # each corner's position
    counts: Indices | None = None  # each face's number of corners; None for triangles
    normals: Attribute | None = None
    uvs: Attribute | None = None
    colors: Attribute | None = None
    face_colors: NDArray[Any] | None = None
    groups: Indices | None = None  # each face's mesh; None for a single one
    textured: Container[int] = ()  # groups whose texture takes the place of their colours
    make_mesh: Callable[..., Mesh] = Mesh
    named: NamedAttributes = field(default_factory=dict)  # with a row for each position or each face
    numbering: Numbering | None = None  # None if the format has no one list of vertices and of faces

    def meshes(self, source: Source) -> Iterator[tuple[int, Mesh]]:
        """Yield each group that has a face, with its mesh. Faces keep their order within a group."""
        if self.counts is not None and (too_small := np.count_nonzero(self.counts < 3)):
            source.warn(f"{too_small} face(s) with fewer than three corners are left out")
        for group, positions, corners, arrays, vertices, faces in self._split():
            if group in self.textured and "uvs" in arrays:
                arrays.update(colors=None, face_colors=None)
            arrays = {name: finite_or_zero(values) for name, values in arrays.items() if values is not None}
            mesh = self.make_mesh(positions, corners.reshape(-1, 3), **arrays)
            numbers = map(_rows_of, self.numbering, (vertices, faces), strict=True) if self.numbering else ()
            yield group, as_loaded(mesh, attributes_at(self.named, vertices, faces), *numbers)

    def _split(self) -> Iterator[_MeshArrays]:
        """Cut the faces into groups, and make a vertex of each distinct mix of position and attributes."""
        triangles, faces = self._triangles()

        def of_triangles(per_corner: Indices) -> Indices:
            return per_corner if triangles is None else per_corner.take(triangles.ravel())

        corners = of_triangles(self.corners)
        if not len(corners):
            return
        face_colors = None if self.face_colors is None else self.face_colors[faces]
        groups = np.zeros(1, int) if self.groups is None else self.groups[faces]
        attributes = {
            name: Attribute(given.values, None if given.indices is None else of_triangles(given.indices))
            for name, given in (("normals", self.normals), ("uvs", self.uvs), ("colors", self.colors))
            if given is not None and (given.indices is None or given.indices.max() >= 0)
        }
        if "normals" in attributes or groups[0] != groups[-1]:
            attributes["normals"] = self._with_missing_normals(attributes.get("normals"), corners)
        keys = [given.indices for given in attributes.values() if given.indices is not None]
        if groups[0] != groups[-1]:
            keys.append(np.repeat(groups, 3))
        at_position, first_alike = _first_equal_corners(corners, keys, len(self.positions))
        if first_alike is None and groups[0] == groups[-1]:
            # The usual case, in which vertices keep the numbers that they have in the file.
            arrays = _values_at(attributes, at_position, slice(None))
            arrays["face_colors"] = face_colors
            own_faces = None if isinstance(faces, slice) else faces
            yield _MeshArrays(int(groups[0]), self.positions, corners, arrays, None, own_faces)
            return
        kept, vertex_of_corner = numbered(at_position.take(corners) if first_alike is None else first_alike)
        edges = np.concatenate([[0], np.flatnonzero(np.diff(groups)) + 1, [len(corners) // 3]])
        for (start, end), (first, last) in zip(
            pairwise(edges), pairwise(np.searchsorted(kept, 3 * edges)), strict=True
        ):
            own = kept[first:last]
            rows = corners.take(own)
            arrays = _values_at(attributes, own, rows)
            arrays["face_colors"] = None if face_colors is None else face_colors[start:end]
            triangle_corners = vertex_of_corner[3 * start : 3 * end] - first
            own_faces = np.arange(start, end) if isinstance(faces, slice) else faces[start:end]
            positions = self.positions.take(rows, axis=0)
            yield _MeshArrays(int(groups[start]), positions, triangle_corners, arrays, rows, own_faces)

    def _with_missing_normals(self, normals: Attribute | None, corners: Indices) -> Attribute:
        """Compute missing normals before the faces are cut into groups, so no seam shows between them."""
        if normals is not None and (normals.indices is None or normals.indices.min() >= 0):
            return normals
        whole = self.make_mesh(self.positions, corners.reshape(-1, 3)).shape
        computed = whole.layout.indices.ravel().astype(np.intp)
        if normals is None or normals.indices is None:
            return Attribute(whole.normals, computed)
        indices = np.where(normals.indices >= 0, normals.indices, computed + len(normals.values))
        return Attribute(np.concatenate([normals.values, whole.normals]), indices)

    def _triangles(self) -> tuple[Indices | None, Indices | slice]:
        """Return (T, 3) corners sorted by group, or None for all in their order, and each one's face."""
        triangles = None
        faces: Indices | slice = slice(None)
        if self.counts is not None and (self.counts != 3).any():
            triangles = triangulate(self.positions, self.corners, self.counts)
            faces = np.repeat(np.arange(len(self.counts)), np.maximum(self.counts - 2, 0))
        if self.groups is not None and (self.groups[1:] < self.groups[:-1]).any():
            order = np.argsort(self.groups[faces], kind="stable")
            if triangles is None:
                return 3 * order[:, None] + np.arange(3), order
            return triangles[order], np.arange(len(self.groups))[faces][order]
        return triangles, faces


def _rows_of(numbers: Indices | None, rows: Indices | None) -> Indices | None:
    """Return `numbers[rows]`, where None stands for 0, 1, 2 and so on."""
    return rows if numbers is None else numbers if rows is None else numbers.take(rows)


def _first_equal_corners(corners: Indices, keys: list[Indices], size: int) -> tuple[Indices, Indices | None]:
    """Return the first corner at each position, and for each corner the first with its position and keys.

    The second is None if the keys never differ at a position.
    """
    at_position = np.zeros(size, np.int32)
    if not keys:
        return at_position, None
    at_position[corners[::-1]] = np.arange(len(corners), dtype=np.int32)[::-1]
    first_alike = at_position.take(corners).astype(np.intp)
    # Most corners equal the first at their position. Only the rest, which lie on seams, need sorting.
    seam = np.flatnonzero(np.logical_or.reduce([key.take(first_alike) != key for key in keys]))
    if not len(seam):
        return at_position, None
    rows = np.stack([key.take(seam) for key in (corners, *keys)], axis=1, dtype=np.uint32, casting="unsafe")
    first_alike[seam] = seam.take(first_equal(rows))
    return at_position, first_alike


def _values_at(
    attributes: dict[str, Attribute], corners: Indices, positions: Indices | slice
) -> dict[str, Any]:
    """Return the attributes of vertices, given a corner and the position of each."""
    arrays = {}
    for name, (values, indices) in attributes.items():
        if indices is None:
            arrays[name] = values[positions]
        elif (rows := indices.take(corners)).max() >= 0:
            arrays[name] = values.take(rows, axis=0)
            arrays[name][rows < 0] = 1 if name == "colors" else 0
    return arrays
