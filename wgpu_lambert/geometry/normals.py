"""Angle-weighted vertex normals that stay sharp at creases.

Arrays here have their short axis first, (3, F) and not (F, 3), which numpy runs through far faster.
"""

import math
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array
from .._util.grouping import blocks, components, first_equal, first_with_key, sort_with_order
from .._util.transform import cross, dot

_SLACK_DEGREES = 0.05  # an edge at just the crease angle is smooth, however it rounds
_FOLDED_FLAT = -0.98  # the cosine past which two faces lie back to back, and their normals would cancel
_MOST_NEIGHBOURS = 4  # faces tried across an edge that more than two share


class Smoothing(NamedTuple):
    """A mesh's vertices, split at creases into L vertices that each have one normal."""

    source: Array | None
    """(L,): the original vertex that each is a copy of, or None if none was split."""
    indices: Array
    """(F, 3): the faces, as indices of the L vertices."""
    group: Array
    """(L,) smoothing groups. Vertices in one group are at one position and share a normal."""
    normals: Array
    """(L, 3) float32."""
    opposed: Array
    """Corners whose face points away from the mean normal at their position, as some of any doubled face do.

    Corner c is number c % 3 of face c // 3.
    """


def smooth(vertices: Array, faces: Array, crease_angle: float) -> Smoothing:
    """Return normals that are smooth wherever (F, 3) faces meet at no more than `crease_angle` degrees."""
    corners = faces.T.astype(np.intp, order="C")
    face_normals, angles = face_normals_and_angles(vertices, faces)
    has_area = np.any(face_normals, axis=0)
    group = _welded_if_drawn(vertices, faces, has_area)
    corner_group = group.take(corners)
    normals = _weighted_normals(face_normals, angles, corner_group, len(vertices))

    # If all faces at a position are within half the crease angle of their mean, no two can form a crease.
    # Only the other positions need the slow search, edge by edge.
    limit = math.radians(min(crease_angle + _SLACK_DEGREES, 180))
    may_crease = np.zeros(len(vertices), dtype=bool)
    least_cosine = max(math.cos(limit), _FOLDED_FLAT)
    opposed = []
    for corner, points in enumerate(corner_group):
        cosines = dot(normals.take(points, axis=1), face_normals)
        strays = np.flatnonzero((cosines < math.sqrt((1 + least_cosine) / 2)) & has_area)
        may_crease[points[strays]] = True
        opposed.append(3 * strays[cosines[strays] < 0.05] + corner)
    if not may_crease.any():
        return Smoothing(None, faces, group, _normals_of_vertices(normals, group), np.concatenate(opposed))

    # A fan is a run of faces round a position that no crease divides. Each becomes a smoothing group.
    chosen = np.flatnonzero(may_crease.take(corner_group))
    fan = _fans(chosen, corner_group, face_normals, has_area, least_cosine)
    fan_number = np.cumsum(fan == np.arange(len(fan))) + (len(vertices) - 1)
    corner_group.ravel()[chosen] = fan_group = fan_number.take(fan)
    normals = _weighted_normals(face_normals, angles, corner_group, int(fan_number[-1]) + 1)
    source, group = _split(corners, chosen, fan_group, group)
    indices = faces if source is None else corners.T.astype(np.int32, order="C")
    return Smoothing(source, indices, group, _normals_of_vertices(normals, group), np.concatenate(opposed))


def welded(vertices: Array) -> Array:
    """Return for each of (V, 3) vertices the index of the first at the same position."""
    return first_equal(_rounded_positions(vertices))


def groups_of_normals(vertices: Array, normals: Array) -> Array:
    """Return (V,) groups of the vertices that are equal in (V, 3) position and (V, 3) unit normal."""
    return first_equal(np.hstack([_rounded_positions(vertices), (normals.round(4) + 0).view(np.uint32)]))


def group_normals(vertices: Array, faces: Array, corner_group: Array, group: Array) -> Array:
    """Return (L, 3) float32 normals for (L,) `group`, given the (F, 3) group of each face's corners."""
    face_normals, angles = face_normals_and_angles(vertices, faces)
    return _normals_of_vertices(
        _weighted_normals(face_normals, angles, corner_group.T, int(group.max(initial=0)) + 1), group
    )


def _normals_of_vertices(normals: Array, group: Array) -> Array:
    """Return the (L, 3) float32 normals of vertices, from the (3, G) normals of their (L,) groups."""
    rows = np.empty((len(group), 3), dtype=np.float32)
    for block in blocks(len(group)):
        for axis in range(3):
            rows[block, axis] = normals[axis].take(group[block])
    return rows


@np.errstate(all="ignore")
def face_normals_and_angles(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Return (3, F) unit normals and (3, F) corner angles: zeros for a face with no area or with NaN."""
    normals, angles = np.empty((2, 3, len(faces)), dtype=np.float32)
    for block in blocks(len(faces)):
        points = vertices.take(faces[block], axis=0).T.copy()
        edges = points[:, 1:] - points[:, :1]
        # Scaling each face to about 1 keeps float32 from overflowing or vanishing at any scale of model.
        edges /= np.abs(edges).max(axis=(0, 1))
        first, second = edges.astype(np.float32, copy=False).swapaxes(0, 1)
        normal = np.array(cross(first, second))
        sine, cosine = np.sqrt(dot(normal, normal)), dot(first, second)
        at_first, at_second = np.arctan2(sine, cosine), np.arctan2(sine, dot(first, first) - cosine)
        normals[:, block] = normal / sine
        angles[:, block] = at_first, at_second, np.maximum(math.pi - at_first - at_second, 0)
        degenerate = block.start + np.flatnonzero(~(sine > 0))
        normals[:, degenerate] = angles[:, degenerate] = 0
    return normals, angles


def _weighted_normals(face_normals: Array, angles: Array, corner_group: Array, count: int) -> Array:
    """Return the (3, count) unit normal of each group, or 0 where its faces cancel."""
    sums = np.zeros((3, count), dtype=np.float32)
    for groups, weights in zip(corner_group, angles, strict=True):
        for total, component in zip(sums, face_normals, strict=True):
            np.add.at(total, groups, component * weights)
    lengths = np.sqrt(dot(sums, sums))
    sums /= np.where(lengths > 0, lengths, 1)
    return sums


def _welded_if_drawn(vertices: Array, faces: Array, has_area: Array) -> Array:
    """Return `welded`, except that a vertex used only by faces with no area is joined to no other."""
    if has_area.all():
        return welded(vertices)
    # A mesh may be made with all its vertices at 0 and posed later. Those must not be welded into one.
    in_use = np.zeros(len(vertices), dtype=bool)
    in_use[faces[has_area]] = True
    used, first = np.flatnonzero(in_use), np.arange(len(vertices))
    first[used] = used[welded(vertices.take(used, axis=0))]
    return first


@np.errstate(all="ignore")
def _rounded_positions(vertices: Array) -> Array:
    """Return (V, 3) unsigned integers that are equal for positions that differ only by rounding.

    This closes the seam of a parametric surface, where one side has sin(0) and the other sin(2 pi).
    """
    keys = np.empty(vertices.shape, dtype=f"u{vertices.itemsize}")
    for block in blocks(len(vertices)):
        sizes = np.abs(vertices[block].T, order="C")
        keys[block] = vertices[block].view(keys.dtype)
        axis, row = np.nonzero(sizes <= 1e-12 * sizes.max(axis=0))
        keys[block][row, axis] = 0
        if vertices.itemsize == 8:  # round away the last 12 bits of a float64
            keys[block] = (keys[block] + np.uint64(1 << 11)) >> np.uint64(12)
    return keys


def _fans(chosen: Array, points: Array, face_normals: Array, has_area: Array, least_cosine: float) -> Array:
    """Return for each `chosen` corner the index, among them, of the first corner of its fan.

    `points` (3, F) is the welded vertex at each corner, and `chosen` are flat indices into it.
    """
    face_count, span = points.shape[1], int(points.max()) + 1
    face, point = chosen % face_count, points.take(chosen)
    # Two faces are neighbours where the edge that leaves a corner of one arrives at a corner of the other.
    leaving, leaves = sort_with_order(point * span + points.take(chosen + face_count, mode="wrap"))
    arriving, arrives = sort_with_order(point * span + points.take(chosen - face_count, mode="wrap"))
    match = np.searchsorted(arriving, leaving)
    arriving = np.append(arriving, -1)
    links = []
    for _ in range(_MOST_NEIGHBOURS):
        found = arriving.take(match) == leaving
        leaving, leaves, match = leaving[found], leaves[found], match[found]
        across = arrives.take(match)
        here, there = face.take(leaves), face.take(across)
        cosine = dot(face_normals.take(here, axis=1), face_normals.take(there, axis=1))
        joined = (cosine >= least_cosine) & has_area.take(here) & has_area.take(there)
        links.append((leaves[joined], across[joined]))
        match += 1
    return components(len(chosen), *np.concatenate(links, axis=1))


def _split(corners: Array, chosen: Array, fan_group: Array, group: Array) -> tuple[Array | None, Array]:
    """Copy each vertex once for each extra fan, updating `corners`. Return `Smoothing`'s source, group."""
    count, vertex = len(group), corners.take(chosen)
    group[vertex] = fan_group  # any one of its fans keeps the original
    others = np.flatnonzero(group.take(vertex) != fan_group)
    if len(others) == 0:
        return None, group
    vertex, fan_group = vertex.take(others), fan_group.take(others)
    first = first_with_key((fan_group - count) * count + vertex)
    is_first = first == np.arange(len(first))
    corners.ravel()[chosen.take(others)] = (np.cumsum(is_first) + (count - 1)).take(first)
    return np.append(np.arange(count), vertex[is_first]), np.append(group, fan_group[is_first])
