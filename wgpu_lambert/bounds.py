"""Where the things in a snapshot lie: their exact box, and an outline to frame them by."""

import math
from collections.abc import Iterator

import numpy as np

from .arrays import Array, Floats, extent
from .grouping import sort_with_order
from .snapshot import Snapshot

_BLOCK = 1 << 18  # points transformed at a time
_OUTLINE_POINTS = 1 << 20
_FINEST_GRID = 128
_SIGNS = np.indices((2, 2, 2)).reshape(3, -1).T


def exact_bounds(snapshot: Snapshot) -> Floats:
    """Return the (2, 3) world box of what a snapshot without `per_view` draws, or zeros."""
    shape, linear, translation = snapshot.items.shape, snapshot.linear[0], snapshot.translation[0]
    low, high = (offset[0] + translation for offset in snapshot.reach.offsets)
    drawn = ~np.isnan(low[:, 0])
    if not drawn.any():
        return np.zeros((2, 3))
    box = np.array([[np.inf] * 3, [-np.inf] * 3])
    # An item's rough box holds it, so it matters only if that passes the box so far. The farthest go first.
    farthest = np.unique([np.nanargmin(low, axis=0), np.nanargmax(high, axis=0)])
    for stage in range(2):
        items = np.flatnonzero(((low < box[0]) | (high > box[1])).any(axis=1)) if stage else farthest
        for index, chosen in _by_shape(shape, np.setdiff1d(items, farthest) if stage else items):
            aligned = np.count_nonzero(linear[chosen], axis=2).max() <= 1
            each = snapshot.shapes[index]
            for points in _placed(
                each.box if aligned else each.drawn_vertices, linear[chosen], translation[chosen]
            ):
                box = np.array(
                    [np.minimum(box[0], points.min(axis=1)), np.maximum(box[1], points.max(axis=1))]
                )
    return box


def outline(snapshot: Snapshot) -> Floats:
    """Return (3, M) world points whose convex hull holds all that is drawn in any view, and little else.

    They are the vertices themselves unless there are over a million.
    """
    placements = list(_placements(snapshot))
    total = sum(len(vertices) * len(linear) for vertices, linear, _ in placements)
    allowance = max(_OUTLINE_POINTS // max(sum(len(linear) for _, linear, _ in placements), 1), 8)
    parts = [np.zeros((3, 0))]
    for vertices, linear, translation in placements:
        if total > _OUTLINE_POINTS and len(vertices) > allowance:
            vertices = thinned(vertices, allowance)
        parts.extend(_placed(vertices, linear, translation))
    return np.concatenate(parts, axis=1)


def thinned(points: Array, allowance: int) -> Floats:
    """Return about `allowance` (M, 3) points, or fewer, whose convex hull holds that of (V, 3) `points`."""
    low, high = extent(points)
    cells = min(math.isqrt(allowance // 4), _FINEST_GRID)
    if cells < 4:
        return np.where(_SIGNS, high, low)
    step = (high - low) / cells
    occupied = np.zeros((cells + 1,) * 3, dtype=bool)
    for start in range(0, len(points), _BLOCK):
        cell = 0
        for column, least, width in zip(points[start : start + _BLOCK].T, low, step, strict=True):
            along = np.subtract(column, least, dtype=np.float64) / (width or 1)
            cell = cell * (cells + 1) + np.minimum(along.astype(np.intp), cells - 1)
        occupied.ravel()[cell] = True
    for axis in range(3):  # from cells to their corners
        occupied |= np.roll(occupied, 1, axis)
    # A corner of the hull is the first or last on each of the three grid lines through it.
    corners = np.argwhere(occupied)
    for axis in range(3):
        first, last = occupied.argmax(axis), cells - np.flip(occupied, axis).argmax(axis)
        line = tuple(np.delete(corners, axis, axis=1).T)
        corners = corners[(corners[:, axis] == first[line]) | (corners[:, axis] == last[line])]
    return low + corners * step


def _placements(snapshot: Snapshot) -> Iterator[tuple[Array, Floats, Floats]]:
    """Yield (V, 3) vertices with the (K, 3, 3) and (K, 3) transforms under which some view draws them."""
    shape, motion = snapshot.items.shape, snapshot.motion
    place = np.full(len(shape), -1)
    if motion is not None:
        place[motion.items] = np.arange(len(motion.items))
    for index, items in _by_shape(shape, np.arange(len(shape))):
        still, moving = items[place[items] < 0], items[place[items] >= 0]
        poses = snapshot.vertices.get(index)
        # Poses are taken one by one only where each has a transform of its own.
        apart = len(poses) if poses is not None and len(moving) else 0
        for views in [slice(view, view + 1) for view in range(apart)] or [slice(None)]:
            linear, translation = snapshot.still_linear[0, still], snapshot.still_translation[0, still]
            if motion is not None and len(moving):
                shown = ... if snapshot.visible is None else snapshot.visible[views, moving]
                linear = np.append(linear, motion.linear[views, place[moving]][shown]).reshape(-1, 3, 3)
                translation = np.append(translation, motion.translation[views, place[moving]][shown])
            each = snapshot.shapes[index]
            vertices = each.drawn_vertices if poses is None else each.layout.topology.drawn(poses[views])
            if len(vertices):
                yield vertices, linear, translation.reshape(-1, 3)


def _by_shape(shape: Array, items: Array) -> Iterator[tuple[int, Array]]:
    """Yield each shape that `items` use, with those of them that do."""
    if len(items):
        ordered, order = sort_with_order(shape[items])
        for group in np.split(items[order], np.flatnonzero(np.diff(ordered)) + 1):
            yield int(shape[group[0]]), group


def _placed(vertices: Array, linear: Floats, translation: Floats) -> Iterator[Floats]:
    """Yield (3, M) blocks of world points, for (V, 3) vertices under each of K transforms."""
    for first in range(0, len(vertices), _BLOCK):
        local = vertices[first : first + _BLOCK].T.astype(np.float64)
        step = max(_BLOCK // local.shape[1], 1)
        for start in range(0, len(linear), step):
            rows = linear[start : start + step].swapaxes(0, 1).reshape(-1, 3)
            points = rows @ local
            points += translation[start : start + step].T.reshape(-1, 1)
            yield points.reshape(3, -1)
