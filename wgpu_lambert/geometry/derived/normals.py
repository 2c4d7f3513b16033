"""Angle-weighted vertex normals that stay sharp at creases.

Arrays here have their short axis first, (3, F) and not (F, 3), which numpy runs through far faster.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Array, copied
from ..._util.grouping import blocks, components, coordinates_at, first_with_key, sort_with_order
from ..._util.parallel import for_each, in_blocks
from ..._util.transform import cross, dot
from .welding import welded

_SLACK_DEGREES = 0.05  # an edge at just the crease angle is smooth, however it rounds
_FOLDED_FLAT = -0.98  # the cosine past which two faces lie back to back, and their normals would cancel
# Of two faces whose normals are over 143 degrees apart, one has a cosine below this to any direction.
_AT_A_FOLD = 0.32
_OPPOSED = 0.05  # likewise, for two that are exactly back to back
_CANCELLED = 2e-3  # a sum of normals is nothing but rounding if it is below this fraction of one term
_MANY_FACES = 1 << 18
_MOST_NEIGHBOURS = 4  # faces tried across an edge that more than two share


class Folds(NamedTuple):
    """Where a mesh turns back on itself, as it does wherever faces are doubled."""

    opposed: Array = np.zeros(0, dtype=np.intp)
    """Corners whose face points away from the mean normal at their position.

    Corner c is number c % 3 of face c // 3.
    """
    faces: Array = np.zeros((3, 0), dtype=np.intp)
    """(3, M) welded vertices of the faces that have a fold at every corner."""
    cancel: bool = False
    """Whether the normals at some position sum to nothing."""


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
    folds: Folds


def smooth(vertices: Array, faces: Array, crease_angle: float) -> Smoothing:
    """Return normals that are smooth wherever (F, 3) faces meet at no more than `crease_angle` degrees."""
    face_normals, angles = face_normals_and_angles(vertices, faces)
    has_area: Any = angles.any(axis=0)
    group = _welded_if_drawn(vertices, faces, has_area)
    is_welded = group.sum() < len(group) * (len(group) - 1) // 2  # some vertex has an earlier one's index
    # The welded vertex at each corner. numpy indexes quickest with intp, unless memory holds it up.
    points = np.empty((3, len(faces)), dtype=np.intp if len(faces) < _MANY_FACES else np.int32)

    def find_points(block: slice) -> None:
        points[:, block] = group.take(faces[block].T, mode="wrap") if is_welded else faces[block].T

    in_blocks(find_points, len(faces))
    normals, lengths = _weighted_normals(face_normals, angles, points, len(vertices))

    # If all faces at a position are within half the crease angle of their mean, no two can form a crease.
    # Only the other positions need the slow search, edge by edge.
    least_cosine = max(math.cos(math.radians(min(crease_angle + _SLACK_DEGREES, 180))), _FOLDED_FLAT)
    least_to_mean = math.sqrt((1 + least_cosine) / 2)
    strays, cosines = _strays(normals, face_normals, points, has_area, max(least_to_mean, _AT_A_FOLD))
    folds = _folds(strays, cosines, points, angles, lengths)
    source, indices = None, faces
    if len(creased := strays[cosines < least_to_mean]):
        # A fan is a run of faces round a position that no crease divides. Each becomes a smoothing group.
        chosen = _at_same_points(creased, points, len(vertices)).ravel().nonzero()[0]
        face = chosen % len(faces)
        own_normals = face_normals.take(face, axis=1)
        fan = _fans(chosen, points, own_normals, has_area.take(face), least_cosine)
        fan = ((fan == np.arange(len(fan))).cumsum() - 1).take(fan)
        of_fans, _ = _weighted_normals(own_normals, angles.take(chosen)[None], fan[None], int(fan.max()) + 1)
        normals = np.concatenate([normals, of_fans], axis=1)
        source, indices, group = _split(faces, 3 * face + chosen // len(faces), fan + len(vertices), group)
    elif not is_welded:
        return Smoothing(None, faces, group, normals.T, folds)
    return Smoothing(source, indices, group, normals.take(group, axis=1, mode="wrap").T, folds)


def _strays(
    normals: Array, face_normals: Array, points: Array, has_area: Array, least: float
) -> tuple[Array, Array]:
    """Return the corners whose face has a cosine below `least` to the normal there, and those cosines.

    The corners are flat indices into the (3, F) `points`, which index the (3, V) `normals`.
    """

    def among(block: slice) -> tuple[Array, Array]:
        at, cosines = np.ascontiguousarray(points[:, block], np.intp), None
        for of_points, of_faces in zip(normals, face_normals[:, block], strict=True):
            term = of_points.take(at, mode="wrap")
            term *= of_faces
            cosines = term if cosines is None else np.add(cosines, term, out=cosines)
        assert cosines is not None
        found = ((cosines < least) & has_area[block]).ravel().nonzero()[0]
        corner, face = np.divmod(found, at.shape[1])
        return corner * points.shape[1] + face + block.start, cosines.take(found)

    corners, cosines = zip(*in_blocks(among, points.shape[1]), strict=True)
    return np.concatenate(corners), np.concatenate(cosines)


def _at_same_points(corners: Array, points: Array, point_count: int) -> Array:
    """Return which of the (3, F) `points` are those of some `corners`, given as flat indices."""
    marked, found = np.zeros(point_count, dtype=bool), np.empty(points.size, dtype=bool)
    marked[points.take(corners)] = True
    in_blocks(lambda block: marked.take(points.ravel()[block], out=found[block], mode="wrap"), points.size)
    return found.reshape(points.shape)


def _folds(strays: Array, cosines: Array, points: Array, angles: Array, lengths: Array) -> Folds:
    """Return the folds, given what `_strays` returns and the (V,) `lengths` of the sums of normals."""
    if len(opposed := strays[cosines < _OPPOSED]) == 0:
        return Folds()
    is_folded: Any = _at_same_points(strays[cosines < _AT_A_FOLD], points, len(lengths)).all(axis=0)
    cancel = bool((lengths.take(points.take(opposed)) < _CANCELLED * angles.take(opposed)).any())
    corner, face = np.divmod(opposed, points.shape[1])
    return Folds(3 * face + corner, points.take(is_folded.nonzero()[0], axis=1).astype(np.int64), cancel)


def group_normals(vertices: Array, faces: Array, corner_group: Array, group: Array) -> Array:
    """Return (L, 3) float32 normals for (L,) `group`, given the (F, 3) group of each face's corners."""
    face_normals, angles = face_normals_and_angles(vertices, faces)
    normals, _ = _weighted_normals(face_normals, angles, corner_group.T, int(group.max(initial=0)) + 1)
    return normals.take(group, axis=1).T


@np.errstate(all="ignore")
def face_normals_and_angles(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Return (3, F) unit normals and (3, F) corner angles: zeros for a face with no area or with NaN."""
    all_normals, all_angles = np.empty((2, 3, len(faces)), dtype=np.float32)

    def measure(block: slice) -> None:
        normals, angles = all_normals[:, block], all_angles[:, block]
        points = coordinates_at(vertices, faces[block].T)
        edges = points[:, 1:] - points[:, :1]
        # Scaling each face to about 1 keeps float32 from overflowing or vanishing at any scale of model.
        edges /= np.abs(edges).max(axis=(0, 1))
        first, second = edges.astype(np.float32, copy=False).swapaxes(0, 1)
        normal = cross(first, second)
        sine, cosine = np.sqrt(dot(normal, normal)), dot(first, second)
        for axis in range(3):
            np.divide(normal[axis], sine, out=normals[axis])
        np.arctan2(sine, cosine, out=angles[0])
        np.arctan2(sine, dot(first, first) - cosine, out=angles[1])
        np.maximum(math.pi - angles[0] - angles[1], 0, out=angles[2])
        if len(degenerate := (~(sine > 0)).nonzero()[0]):
            normals[:, degenerate] = angles[:, degenerate] = 0

    in_blocks(measure, len(faces))
    return all_normals, all_angles


def _weighted_normals(
    face_normals: Array, angles: Array, corner_group: Array, count: int
) -> tuple[Array, Array]:
    """Return the (3, count) unit normal of each group, or 0 where its faces cancel, and each sum's length."""
    sums, lengths = np.zeros((3, count), dtype=np.float32), np.empty(count, dtype=np.float32)

    def add_up(axis: int) -> None:
        for block in blocks(angles.shape[1]):
            terms = angles[:, block] * face_normals[axis, block]
            np.add.at(sums[axis], corner_group[:, block].ravel(), terms.ravel())

    def normalize(block: slice) -> None:
        part = sums[:, block]
        length = np.sqrt(dot(part, part), out=lengths[block])
        part /= length + (length == 0)

    for_each(add_up, range(3), angles.size)
    in_blocks(normalize, count)
    return sums, lengths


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


def _fans(chosen: Array, points: Array, normals: Array, has_area: Array, least_cosine: float) -> Array:
    """Return for each of M `chosen` corners the index, among them, of the first corner of its fan.

    `points` (3, F) is the welded vertex at each corner, and `chosen` are flat indices into it. The (3, M)
    `normals` and (M,) `has_area` are those of the chosen corners' faces.
    """
    face_count, point = points.shape[1], points.take(chosen).astype(np.int64)
    following, preceding = (points.take(chosen + step, mode="wrap") for step in (face_count, -face_count))
    point *= max(following.max(), preceding.max()) + 1
    # Two faces are neighbours where the edge that leaves a corner of one arrives at a corner of the other.
    leaving, leaves = sort_with_order(point + following)
    arriving, arrives = sort_with_order(point + preceding)
    match = arriving.searchsorted(leaving)
    arriving = np.concatenate([arriving, [-1]])
    links = [(match[:0], match[:0])]
    for _ in range(_MOST_NEIGHBOURS):
        if len(found := (arriving.take(match) == leaving).nonzero()[0]) == 0:
            break
        leaving, leaves, match = leaving.take(found), leaves.take(found), match.take(found)
        across = arrives.take(match)
        cosine = dot(normals.take(leaves, axis=1), normals.take(across, axis=1))
        joined = (cosine >= least_cosine) & has_area.take(leaves) & has_area.take(across)
        links.append((leaves[joined], across[joined]))
        match += 1
    return components(len(chosen), *np.concatenate(links, axis=1))


def _split(faces: Array, corners: Array, fan_group: Array, group: Array) -> tuple[Array | None, Array, Array]:
    """Copy each vertex once for each extra fan of some corners. Return `Smoothing`'s first three fields."""
    count, vertex = len(group), faces.take(corners)
    group[vertex] = fan_group  # any one of its fans keeps the original
    others = (group.take(vertex) != fan_group).nonzero()[0]
    if len(others) == 0:
        return None, faces, group
    vertex, fan_group = vertex.take(others), fan_group.take(others)
    first = first_with_key((fan_group - count) * count + vertex)
    is_first, indices = first == np.arange(len(first)), copied(faces, np.int32)
    indices.ravel()[corners.take(others)] = (is_first.cumsum() + (count - 1)).take(first)
    source = np.concatenate([np.arange(count), vertex[is_first]])
    return source, indices, np.concatenate([group, fan_group[is_first]])
