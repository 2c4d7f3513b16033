"""Telling whether a mesh bounds a solid, so that from outside only the fronts of its faces can be seen."""

import math

import numpy as np

from ..._util.arrays import Array, Floats, all_finite
from ..._util.grouping import HASH_MULTIPLIER, components
from ..._util.transform import cross, dot
from .welding import welded

_FEWEST_RAYS, _MOST_RAYS = 32, 128  # along a side of the grid
_MOST_TESTS = 16  # of a ray against a face, for each ray and face; long thin faces would take more
# Slanted, so that no ray runs along an edge of a mesh that is built on the axes.
_RAY_AXES = np.array([[0.8412, 0.3127, -0.4411], [-0.1769, 0.9301, 0.3219], [0.5109, -0.1927, 0.8377]])


def is_solid(vertices: Array, faces: Array) -> bool:
    """Return whether a mesh is closed, and no part of it is inside out.

    Each connected piece is checked. A piece that passes through itself and comes out inverted is found by a
    grid of rays, which misses only a pocket that is narrower than the grid.
    """
    if not all_finite(vertices):
        return False
    corners = welded(vertices).take(faces.T)
    if not _is_closed(corners, len(vertices)):
        return False
    points = _RAY_AXES @ (vertices.T.astype(np.float64, order="C") - vertices[faces[0, 0], :, None])
    with np.errstate(all="ignore"):
        points /= np.abs(points).max()
        return all_finite(points) and _pieces_face_out(points, corners) and _rays_enter_first(points, corners)


def _is_closed(corners: Array, vertex_count: int) -> bool:
    """Return whether each edge is run as often one way as the other, in which case their hashes cancel."""
    keys = np.arange(1, vertex_count + 1, dtype=np.uint64) * HASH_MULTIPLIER
    first = (keys ^ keys >> np.uint64(29)) * HASH_MULTIPLIER
    second = (first ^ first >> np.uint64(32)) * HASH_MULTIPLIER
    onward = second.take(corners[[1, 2, 0]]) - second.take(corners[[2, 0, 1]])
    return bool((first.take(corners) * onward).sum() == 0)


def _pieces_face_out(points: Floats, corners: Array) -> bool:
    """Return whether no connected piece of (3, F) corners among (3, V) points has a negative volume."""
    root = components(points.shape[1], np.tile(corners[0], 2), corners[1:].ravel()).take(corners[0])
    origins = points.take(root, axis=1)
    a, b, c = (points.take(corner, axis=1) - origins for corner in corners)
    return bool(np.bincount(root, dot(a, cross(b, c))).min() >= 0)


def _rays_enter_first(points: Floats, corners: Array) -> bool:
    """Return whether no ray along the last axis leaves the mesh more often than it has entered."""
    side = min(max(math.isqrt(corners.shape[1]) // 2, _FEWEST_RAYS), _MOST_RAYS)
    low, high = points[:2].min(axis=1, keepdims=True), points[:2].max(axis=1, keepdims=True)
    x, y = ((points[:2] - low) * (side / (high - low)) - 0.5).take(corners, axis=1)
    left, top = np.ceil(x.min(axis=0)), np.ceil(y.min(axis=0))
    columns = (np.floor(x.max(axis=0)) - left + 1).astype(np.intp)
    counts = columns * (np.floor(y.max(axis=0)) - top + 1).astype(np.intp)
    if not 0 < counts.sum() <= _MOST_TESTS * (side**2 + len(counts)):
        return False
    face = np.repeat(np.arange(len(counts)), counts)
    row, column = np.divmod(np.arange(len(face)) - (np.cumsum(counts) - counts)[face], columns[face])
    ray_x, ray_y = left[face] + column, top[face] + row
    areas = np.array(cross(x.take(face, axis=1) - ray_x, y.take(face, axis=1) - ray_y))
    hit = np.flatnonzero((areas.min(axis=0) > 0) | (areas.max(axis=0) < 0))
    areas = areas.take(hit, axis=1)
    whole = areas.sum(axis=0)
    depths = dot(areas, points[2].take(corners.take(face[hit], axis=1))) / whole
    # Depths lie within 1 of 0. Each ray ends outside, so one running sum serves them all.
    order = np.argsort(4 * (ray_y[hit] * side + ray_x[hit]) + depths)
    return bool(np.cumsum(-np.sign(whole[order])).min(initial=0) == 0)
