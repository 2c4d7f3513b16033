"""Finding faces that are stored twice, back to back, as SketchUp writes them and ShapeNet has them.

Such a pair is one surface with a material for each side. No depth test can tell the two apart, so each must
be drawn with its back culled. The full search, `doubled_faces`, is slow, so `overlapping` first tests a
sample of corners, and most meshes are never searched.
"""

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import (
    components,
    coordinates_at,
    first_equal,
    first_with_key,
    maybe_among,
    sort_with_order,
)
from ..._util.parallel import in_blocks
from ..._util.transform import cross, dot
from .normals import Folds, face_normals_and_angles
from .welding import position_keys, welded

# Two faces lie back to back if the cosine between their normals is below this. It is well above -1 because
# the two sides of a bent quad may be triangulated along different diagonals.
_BACK_TO_BACK = -0.8
_MOST_AT_AN_EDGE = 8  # faces at one edge that are compared with each other
# For each of a face's three corners, a column of the steps to itself, to the next corner and to the last.
_TO_CORNERS = np.array([(0, 0, 0), (1, 1, -2), (2, -1, -1)])
_MOST_PEELED = 4096  # folded faces that are examined one by one; more than that mostly are doubled
_WIDEST_GAP = 1e-6  # the widest gap between two layers that count as one, as a fraction of their size


def may_be_doubled(folds: Folds) -> bool:
    """Return False if a mesh's folds show that `doubled_faces` would find none, as for a crumpled body."""
    faces = folds.faces
    if folds.cancel or faces.shape[1] > _MOST_PEELED:
        return True
    # Unless their normals cancel, doubled faces form a closed surface with a fold at every corner. So peel
    # off the faces that have an edge along which no other runs back, and see whether any are left.
    while faces.size:
        following = faces.take((1, 2, 0), axis=0)
        edges, backward = np.sort(faces << 32 | following, axis=None), following << 32 | faces
        is_enclosed = (edges.take(edges.searchsorted(backward), mode="clip") == backward).all(axis=0)
        if is_enclosed.all():
            return True
        faces = faces[:, is_enclosed]
    return False


@np.errstate(all="ignore")
def overlapping(vertices: Array, faces: Array, keys: Array, tried: Array) -> Array:
    """Return those of the `tried` corners at which another face lies back to back with the corner's own.

    Corner c is number c % 3 of face c // 3. Only faces with a vertex at the same position are compared, and
    those are found by the (V,) `position_keys`.
    """
    corners = faces.ravel()
    wanted, first = np.unique(keys.take(corners.take(tried)), return_index=True)
    tried, is_wanted = tried.take(first), maybe_among(keys, wanted)
    maybe = is_wanted.nonzero()[0]
    is_wanted[maybe] = wanted.take(wanted.searchsorted(keys.take(maybe)), mode="clip") == keys.take(maybe)

    def near_among(block: slice) -> Array:
        return 3 * block.start + np.flatnonzero(is_wanted.take(faces[block], mode="wrap"))

    near: Array = np.concatenate(in_blocks(near_among, len(faces)))
    own = np.searchsorted(wanted, keys.take(corners.take(near)))

    def sides(corner: Array) -> Array:
        """Return (3, 3, M) unit vectors: the two edges that leave each corner, and its face's normal."""
        turned = corner + _TO_CORNERS.take(corner % 3, axis=1)
        points = coordinates_at(vertices, corners.take(turned)).astype(np.float64, copy=False)
        edges = _units(points[:, 1:] - points[:, :1]).swapaxes(0, 1)
        return np.concatenate([edges, _units(np.array(cross(*edges)))[None]])

    # The tried corners are among those that are near, and most meshes have no opposed face at any of them.
    vectors, own_place = sides(near), near.searchsorted(tried).take(own)
    opposed = (dot(vectors[2], vectors[2].take(own_place, axis=1)) < _BACK_TO_BACK).nonzero()[0]
    if len(opposed) == 0:
        return opposed
    left, right, normal = vectors.take(opposed, axis=2)
    # A face covers the corner if the corner's bisector lies between that face's two edges.
    middle = vectors[:2].take(own_place.take(opposed), axis=2).sum(axis=0)
    inside = (dot(cross(left, middle), normal) > -1e-6) & (dot(cross(middle, right), normal) > -1e-6)
    return tried.take(own.take(opposed[inside]))


def _units(vectors: Array) -> Array:
    """Return (3, ...) vectors scaled to length 1. Those of no length stay 0."""
    lengths = np.sqrt(dot(vectors, vectors))
    return vectors / (lengths + (lengths == 0))


def doubled_faces(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Return (F,) bools for the faces whose backs others cover, and the (V,) `welded` vertices."""
    weld = welded(vertices)
    faces = weld.take(faces)
    doubled = _have_reversed_copies(faces)
    rest = np.flatnonzero(~doubled)
    normals, _ = face_normals_and_angles(vertices, faces[rest])
    has_area = normals.any(axis=0)
    # A face with no area is never seen. Counting it as doubled lets the rest count as a wholly doubled mesh.
    doubled[rest[~has_area]] = doubled.any()
    if has_area.any():
        retriangulated = _are_retriangulated(faces[rest], normals, len(vertices)) & has_area
        doubled[rest[retriangulated]] = True
        if len(rest := rest[has_area & ~retriangulated]):
            doubled[rest] = _cancel_out(vertices, faces[rest])
    return doubled, weld


def _have_reversed_copies(faces: Array) -> Array:
    """Return which faces have the corners of another, in the opposite order."""
    a, b, c = faces.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    first = first_equal(np.array([low, a + b + c - low - high, high], dtype=np.uint32).T)
    winding = ((a < b) ^ (b < c) ^ (c < a)).view(np.uint8)
    seen = np.zeros((2, len(faces)), dtype=bool)
    seen[winding, first] = True
    return seen[1 - winding, first]


def _are_retriangulated(faces: Array, normals: Array, vertex_count: int) -> Array:
    """Return which faces belong to a polygon whose two sides are triangulated differently.

    The two sides together form a closed surface, and each of its vertices is on an edge where it folds back.
    """
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    forward = start < end
    edge, order = sort_with_order(np.minimum(start, end) * vertex_count + np.maximum(start, end))
    pairs = []
    for apart in range(1, _MOST_AT_AN_EDGE):
        at = np.flatnonzero(edge[apart:] == edge[:-apart])
        pairs.append(np.array([order[at], order[at + apart]]))
    pair = np.concatenate(pairs, axis=1)
    pair = pair[:, forward[pair[0]] != forward[pair[1]]]
    is_fold = dot(normals[:, pair[0] // 3], normals[:, pair[1] // 3]) < _BACK_TO_BACK
    on_fold, on_rim = np.zeros(len(start), dtype=bool), np.zeros(vertex_count, dtype=bool)
    on_fold[pair[:, is_fold]] = on_rim[start[pair[:, is_fold]]] = True
    piece = components(len(faces), *pair[:, is_fold | ~on_fold[pair].any(axis=0)] // 3)

    # A closed piece runs along each of its edges as often one way as the other.
    along = np.zeros(len(start), dtype=np.int64)
    along[order] = np.where(forward[order], 1, -1)
    crossing = np.empty(len(start), dtype=np.intp)
    crossing[order] = np.cumsum(np.diff(edge, prepend=-1) != 0)
    owner = piece.repeat(3)
    is_open = np.bincount(first_with_key(owner * len(start) + crossing), along, len(start)) != 0
    fails = np.zeros(len(faces), dtype=bool)
    fails[owner[is_open | ~on_rim[start]]] = True
    return ~fails[piece]


def _cancel_out(vertices: Array, faces: Array) -> Array:
    """Return which faces belong to two coincident layers that share only some of their vertices.

    In such a connected piece the faces' area vectors sum to zero, and so do their first moments.
    """
    root = components(len(vertices), faces[:, 0].repeat(2), faces[:, 1:].ravel())[faces[:, 0]]
    roots, piece = np.unique(root, return_inverse=True)
    a, b, c = (vertices[corner].astype(np.float64).T - vertices[root].T for corner in faces.T)
    areas, middles = np.array(cross(b - a, c - a)), (a + b + c) / 3
    area = np.bincount(piece, np.sqrt(dot(areas, areas)))
    cancels = np.ones(len(roots), dtype=bool)
    arms = middles / np.sqrt(area)[piece]
    for term in (*areas, *(areas[:, None] * arms).reshape(9, -1)):
        cancels &= np.abs(np.bincount(piece, term)) <= _WIDEST_GAP * area
    # A single layer whose faces are wound alternately cancels too, so check that faces really overlap.
    overlaps = np.zeros(len(roots), dtype=bool)
    if len(chosen := np.flatnonzero(cancels[piece])):
        corners = overlapping(vertices, faces[chosen], position_keys(vertices), np.arange(3 * len(chosen)))
        overlaps[piece[chosen[corners // 3]]] = True
    return overlaps[piece]
