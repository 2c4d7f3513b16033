"""Polygons, strips, fans and polylines as triangles and segments.

Each function takes runs of corners that lie end to end, `counts` long, and returns indices of corners.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._util.grouping import blocks
from ..errors import LoadError
from .indexing import Indices, ranges, rows_by_group, starts_of

MAX_CONCAVE_CORNERS = 10_000  # Ear clipping can take quadratic time. docs/files.md states this limit.


def fans(counts: Indices) -> Indices:
    """Return the (T, 3) triangles of fans."""
    starts, sizes = starts_of(counts), np.maximum(counts - 2, 0)
    second = ranges(starts + 1, sizes)
    return np.stack([np.repeat(starts, sizes), second, second + 1], axis=1)


def strips(counts: Indices) -> Indices:
    """Return the (T, 3) triangles of strips, all wound as a strip's first one is."""
    starts, sizes = starts_of(counts), np.maximum(counts - 2, 0)
    first = ranges(starts, sizes)
    odd = (first - np.repeat(starts, sizes)) & 1
    return np.stack([first, first + 1 + odd, first + 2 - odd], axis=1)


def polylines(counts: Indices) -> Indices:
    """Return the (S, 2) segments of open polylines."""
    first = ranges(starts_of(counts), np.maximum(counts - 1, 0))
    return np.stack([first, first + 1], axis=1)


def triangulate(positions: NDArray[Any], corners: Indices, counts: Indices) -> Indices:
    """Return (T, 3) triangles, n - 2 for a polygon of n corners, that cover even concave ones exactly.

    `corners` holds each corner's row of `positions`.
    """
    triangles = fans(counts)
    starts, first_triangles = starts_of(counts), starts_of(np.maximum(counts - 2, 0))
    larger = np.flatnonzero(counts > 3)
    for alike in rows_by_group(counts[larger]):
        for block in blocks(len(alike)):
            polygons = larger[alike[block]]
            size = counts[polygons[0]]
            outlines = positions[corners[starts[polygons, None] + np.arange(size)]].astype(np.float64)
            folded = _fan_folds_over(outlines)
            polygons, outlines = polygons[folded], outlines[folded]
            cuts = [[1, 2, 3], [1, 3, 0]] if size == 4 else [clip_ears([outline]) for outline in outlines]
            if len(polygons):
                rows = first_triangles[polygons, None] + np.arange(size - 2)
                triangles[rows] = starts[polygons, None, None] + np.array(cuts)
    return triangles


def clip_ears(rings: Sequence[NDArray[np.float64]]) -> Indices:
    """Return (T, 3) triangles over the points of an outline and of its holes, each (n, 3)."""
    import mapbox_earcut

    points = np.concatenate(rings) - rings[0][0]
    if len(points) > MAX_CONCAVE_CORNERS:
        raise LoadError(
            f"a concave face has {len(points):,} corners, past the limit of {MAX_CONCAVE_CORNERS:,}"
        )
    # Ear clipping skips corners that lie on a line. Triangles of no area keep the count predictable.
    triangles = np.zeros((len(points) + 2 * len(rings) - 4, 3), np.intp)
    normal = _fan_normals(rings[0][None]).sum(axis=1)[0]
    if np.isfinite(points).all():
        axis = int(np.abs(normal).argmax())
        flat = np.ascontiguousarray(points[:, [(axis + 1) % 3, (axis + 2) % 3]])
        ends = np.cumsum([len(ring) for ring in rings]).astype(np.uint32)
        ears = mapbox_earcut.triangulate_float64(flat, ends).reshape(-1, 3)[: len(triangles)]
        backwards = _fan_normals(points[ears]).sum(axis=(0, 1)) @ normal < 0
        triangles[: len(ears)] = ears[:, ::-1] if backwards else ears
    return triangles


def _fan_normals(outlines: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (P, n - 2, 3) normals, twice as long as the area, of the fans of (P, n, 3) outlines."""
    spokes = outlines[:, 1:] - outlines[:, :1]
    return np.cross(spokes[:, :-1], spokes[:, 1:])


def _fan_folds_over(outlines: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return (P,): whether a triangle of the fan faces backwards, as it can if the polygon is concave."""
    normals = _fan_normals(outlines)
    agreement = np.einsum("ptk,pk->pt", normals, np.einsum("ptk->pk", normals))
    return (agreement < -1e-9 * agreement.sum(axis=1, keepdims=True)).any(axis=1)
