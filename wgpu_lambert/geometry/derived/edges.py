"""Which faces meet at each edge of a mesh, and which lines meet at each joint."""

import math

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import coordinates_at, first_equal, sort_with_order
from ..._util.parallel import in_blocks
from ..._util.transform import cross, dot
from .welding import welded

_LEAST_CREASE = 1.0  # degrees; rounding bends a flat face's diagonal by less


def mesh_edges(vertices: Array, faces: Array, crease_angle: float) -> Array:
    """Return (E, 4) int32 vertices: each edge's ends, and then the far corners of the two faces at it.

    An edge runs from its lesser vertex if it is smooth, and toward it if it is a crease or a border, or has
    more than two faces. Vertices that coincide count as one, and so do faces, however they are wound.
    """
    a, b, c = welded(vertices).astype(np.int32).take(faces.T)
    least, most = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    corners = np.column_stack([least, a ^ b ^ c ^ least ^ most, most])  # far quicker than sorting short rows
    is_distinct = first_equal(corners.view(np.uint32)) == np.arange(len(corners))
    corners = corners[is_distinct & (corners[:, 0] < corners[:, 1]) & (corners[:, 1] < corners[:, 2])]
    low, high, far = (
        corners.T.take(columns, axis=0).ravel() for columns in ((0, 0, 1), (1, 2, 2), (2, 1, 0))
    )
    keys, order = sort_with_order(low.astype(np.int64) * len(vertices) + high)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    face_counts = np.diff(starts, append=len(keys))
    first, last = order[starts], order[starts + face_counts - 1]
    edges = np.column_stack([low[first], high[first], far[first], far[last]])
    least_cosine = math.cos(math.radians(max(crease_angle, _LEAST_CREASE)))

    def turn_sharp_ones(block: slice) -> None:
        is_sharp = (face_counts[block] != 2) | (_fold_cosines(vertices, edges[block]) < least_cosine)
        edges[block][is_sharp, :2] = edges[block][is_sharp, 1::-1]

    in_blocks(turn_sharp_ones, len(edges))
    return edges


@np.errstate(all="ignore")
def _fold_cosines(vertices: Array, edges: Array) -> Array:
    """Return the cosine of the angle between the faces at each edge: NaN if one has no area."""
    start, *others = coordinates_at(vertices, edges.T).astype(np.float64).swapaxes(0, 1)
    along, first, second = (each - start for each in others)
    a, b = np.array(cross(along, first)), np.array(cross(second, along))
    return dot(a, b) / (np.sqrt(dot(a, a)) * np.sqrt(dot(b, b)))


def joined_segments(vertices: Array, segments: Array) -> Array:
    """Return (S, 4) int32 vertices: each segment's ends, and then those before and after it.

    Ends that coincide are joined in pairs, since filling the gap between any two fills that between all. An
    end with no partner has itself as its neighbour.
    """
    ends = segments.ravel()
    places = welded(vertices).take(segments)
    usable = np.flatnonzero((places[:, 0] != places[:, 1]).repeat(2))
    keys, order = sort_with_order(places.ravel()[usable])
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    starts = starts[np.diff(starts, append=len(keys)) > 1]
    one, other = usable[order[starts]], usable[order[starts + 1]]
    neighbours = ends.copy()
    neighbours[one], neighbours[other] = ends[other ^ 1], ends[one ^ 1]
    return np.hstack([segments, neighbours.reshape(-1, 2)])
