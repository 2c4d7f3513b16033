"""Finding faces that are stored twice, back to back, as SketchUp writes them and ShapeNet has them.

Such a pair is one surface with a material for each side. No depth test can tell the two apart, so each is
drawn from its front alone. A sample says whether a mesh has any, so that most never pay for the search.
"""

import numpy as np

from .._util.arrays import Array
from .._util.grouping import blocks, components, first_equal, first_with_key, sort_with_order
from .._util.transform import cross, dot, normalized
from .normals import face_normals_and_angles, welded

# The cosine below which two faces at an edge lie folded on one another. The two ways of cutting a quad
# that is not flat differ by this much.
_FOLDED = -0.8
_MOST_AT_AN_EDGE = 8  # faces that are compared with each other
_THICKEST = 1e-6  # of a surface's width, for two layers to count as one
_MIXER = 0x9E3779B97F4A7C15


@np.errstate(all="ignore")
def position_keys(vertices: Array) -> Array:
    """Return (V,) uint32 that are equal for equal (V, 3) positions, and seldom otherwise."""
    keys = np.empty(len(vertices), np.uint32)
    for block in blocks(len(vertices)):
        x, y, z = vertices[block].astype(np.float64).T
        mixed = (x + 0.7548776662466927 * y + 0.5698402909980532 * z + 0.0).view(np.uint64)
        keys[block] = (mixed * np.uint64(_MIXER)) >> np.uint64(32)
    return keys


def maybe_among(keys: Array, wanted: Array) -> Array:
    """Return which of many uint32 `keys` are one of a few that are `wanted`, and about 1% of the others."""
    shift = np.uint32(max(32 - len(wanted).bit_length() - 6, 8))
    table = np.zeros(1 << 32 - int(shift), dtype=bool)
    table[wanted >> shift] = True
    return table.take(keys >> shift)


@np.errstate(all="ignore")
def overlapping(vertices: Array, faces: Array, keys: Array, tried: Array) -> Array:
    """Return those `tried` corners, numbered along (F, 3) faces, on which another face lies the other way up.

    Only faces that have a vertex with the same one of the (V,) `keys` are seen.
    """
    corners = faces.ravel()
    wanted, first = np.unique(keys.take(corners.take(tried)), return_index=True)
    tried, is_wanted = tried.take(first), maybe_among(keys, wanted)
    is_wanted[is_wanted] = (
        wanted.take(np.searchsorted(wanted, keys[is_wanted]), mode="clip") == keys[is_wanted]
    )
    near = np.concatenate(
        [block.start + np.flatnonzero(is_wanted.take(corners[block])) for block in blocks(len(corners))]
    )
    own = np.searchsorted(wanted, keys.take(corners.take(near)))

    def sides(corner: Array) -> tuple[Array, Array, Array]:
        apex, start = vertices.take(corners.take(corner), axis=0), corner - corner % 3
        left, right = (
            normalized(vertices.take(corners.take(start + (corner + turn) % 3), axis=0) - apex.astype(float))
            for turn in (1, 2)
        )
        return left.T, right.T, normalized(np.array(cross(left.T, right.T)).T).T

    left, right, normal = sides(near)
    own_left, own_right, own_normal = (each.take(own, axis=1) for each in sides(tried))
    middle = own_left + own_right
    inside = (dot(cross(left, middle), normal) > -1e-6) & (dot(cross(middle, right), normal) > -1e-6)
    return tried.take(own[inside & (dot(normal, own_normal) < _FOLDED)])


def doubled_faces(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Return which (F, 3) faces have their backs covered by others, and the first vertex at each position."""
    weld = welded(vertices)
    faces = weld.take(faces)
    doubled = _have_twins(faces)
    rest = np.flatnonzero(~doubled)
    normals, _ = face_normals_and_angles(vertices, faces[rest])
    has_area = normals.any(axis=0)
    # A face of no area is never seen, and may as well go with the others.
    doubled[rest[~has_area]] = doubled.any()
    if has_area.any():
        recut = _are_recut(faces[rest], normals, len(vertices)) & has_area
        doubled[rest[recut]] = True
        if len(rest := rest[has_area & ~recut]):
            doubled[rest] = _cancel_out(vertices, faces[rest])
    return doubled, weld


def _have_twins(faces: Array) -> Array:
    """Return which faces have the corners of another, in the opposite order."""
    a, b, c = faces.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    first = first_equal(np.array([low, a + b + c - low - high, high], dtype=np.uint32).T)
    winding = ((a < b) ^ (b < c) ^ (c < a)).view(np.uint8)
    seen = np.zeros((2, len(faces)), dtype=bool)
    seen[winding, first] = True
    return seen[1 - winding, first]


def _are_recut(faces: Array, normals: Array, vertex_count: int) -> Array:
    """Return which faces belong to two different cuts of one polygon, flat or not.

    Together those make a closed surface with every vertex on its folded rim.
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
    is_fold = dot(normals[:, pair[0] // 3], normals[:, pair[1] // 3]) < _FOLDED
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
    spoilt = np.zeros(len(faces), dtype=bool)
    spoilt[owner[is_open | ~on_rim[start]]] = True
    return ~spoilt[piece]


def _cancel_out(vertices: Array, faces: Array) -> Array:
    """Return which faces belong to two layers that meet at some corners but each have vertices of their own.

    Their areas, taken with their directions, add up to nothing, and so do the moments of those areas.
    """
    root = components(len(vertices), faces[:, 0].repeat(2), faces[:, 1:].ravel())[faces[:, 0]]
    roots, piece = np.unique(root, return_inverse=True)
    a, b, c = (vertices[corner].astype(np.float64).T - vertices[root].T for corner in faces.T)
    areas, middles = np.array(cross(b - a, c - a)), (a + b + c) / 3
    area = np.bincount(piece, np.sqrt(dot(areas, areas)))
    cancels = np.ones(len(roots), dtype=bool)
    arms = middles / np.sqrt(area)[piece]
    for term in (*areas, *(areas[:, None] * arms).reshape(9, -1)):
        cancels &= np.abs(np.bincount(piece, term)) <= _THICKEST * area
    # A single layer that is wound both ways, like a chessboard, cancels too.
    overlaps = np.zeros(len(roots), dtype=bool)
    if len(chosen := np.flatnonzero(cancels[piece])):
        corners = overlapping(vertices, faces[chosen], position_keys(vertices), np.arange(3 * len(chosen)))
        overlaps[piece[chosen[corners // 3]]] = True
    return overlaps[piece]
