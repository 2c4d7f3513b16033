"""Where the things in a snapshot lie: their exact box, and an outline to frame them by."""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, extent
from .._util.grouping import sort_with_order
from .._util.parallel import in_blocks
from ..animation.rig import MOST_POSES, PerViewVertices, Poses
from .snapshot import Snapshot, drawn_in_poses

_BLOCK = 1 << 18  # points transformed at a time
_OUTLINE_POINTS = 1 << 20  # above this many vertices, an outline is simplified
_FINEST_GRID = 128  # cells along each axis of the grid on which it is simplified
BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T  # (8, 3): 0 for the low side and 1 for the high


def exact_bounds(snapshot: Snapshot) -> Floats:
    """Return the (2, 3) world box of what a snapshot without `per_view` draws, or zeros."""
    shape, linear, translation = snapshot.items.shape, snapshot.linear[0], snapshot.translation[0]
    low, high = (offset[0] + translation for offset in snapshot.item_bounds.offsets)
    drawn = ~np.isnan(low[:, 0])
    if not drawn.any():
        return np.zeros((2, 3))
    box = np.array([[np.inf] * 3, [-np.inf] * 3])
    # Only an item whose rough box sticks out of the box so far can enlarge it. Starting with the outermost
    # items makes that box nearly final, so the vertices of most others are never read.
    outermost = np.unique([np.nanargmin(low, axis=0), np.nanargmax(high, axis=0)])
    for stage in range(2):
        items = np.flatnonzero(((low < box[0]) | (high > box[1])).any(axis=1)) if stage else outermost
        for index, chosen in _by_shape(shape, np.setdiff1d(items, outermost) if stage else items):
            # A transform that maps axes to axes maps a shape's box to its exact world box.
            aligned = np.count_nonzero(linear[chosen], axis=2).max() <= 1
            each = snapshot.shapes[index]
            for points in _world_points(
                each.box if aligned else each.drawn_vertices, linear[chosen], translation[chosen]
            ):
                box = np.array(
                    [np.minimum(box[0], points.min(axis=1)), np.maximum(box[1], points.max(axis=1))]
                )
    return box


def outline(snapshot: Snapshot) -> Floats:
    """Return (3, M) world points whose convex hull holds all that is drawn in any view, and little else.

    They are the vertices themselves unless there are over a million, and never many more than that.
    """
    parts, count, blocks = [np.zeros((3, 0))], 0, _outline_blocks(snapshot)
    for points in blocks:
        parts.append(points)
        if (count := count + points.shape[1]) > 2 * _OUTLINE_POINTS and snapshot.rough_bounds is not None:
            return _grid_hull(chain(parts, blocks), snapshot.rough_bounds, _FINEST_GRID).T.copy()
    return np.concatenate(parts, axis=1)


def thinned(points: Array, most_points: int) -> Floats:
    """Return about `most_points` (M, 3) points, or fewer, whose convex hull holds that of (V, 3) `points`."""
    box, cells = extent(points), min(math.isqrt(most_points // 4), _FINEST_GRID)
    if cells < 4:
        return np.where(BOX_CORNERS, box[1], box[0])
    return _grid_hull([points.T], box, cells)


def _grid_hull(blocks: Iterable[Array], box: Floats, cells: int) -> Floats:
    """Return (M, 3) corners of a grid over a (2, 3) box, whose hull holds (3, V) blocks of points in it."""
    low, step = box[0], (box[1] - box[0]) / cells
    occupied = np.zeros((cells + 1,) * 3, dtype=bool)

    def occupy(points: Array, part: slice) -> None:
        cell = np.zeros(part.stop - part.start, dtype=np.int32)
        for column, least, width in zip(points[:, part], low, step, strict=True):
            along = np.subtract(column, least, dtype=np.float64)
            along /= width or 1
            cell *= cells + 1
            cell += along.astype(np.int32).clip(0, cells - 1)  # rounding may leave a point just outside
        occupied.ravel()[cell.astype(np.intp)] = True

    for points in blocks:
        in_blocks(partial(occupy, points), points.shape[1])
    for axis in range(3):  # from cells to their corners
        occupied |= np.roll(occupied, 1, axis)
    # A corner of the hull is the first or last on each of the three grid lines through it.
    corners = np.argwhere(occupied)
    for axis in range(3):
        first, last = occupied.argmax(axis), cells - np.flip(occupied, axis).argmax(axis)
        line = tuple(np.delete(corners, axis, axis=1).T)
        corners = corners[(corners[:, axis] == first[line]) | (corners[:, axis] == last[line])]
    return low + corners * step


def _outline_blocks(snapshot: Snapshot) -> Iterator[Floats]:
    """Yield (3, M) world points round all that is drawn in any view, a few views at a time."""
    shapes, shape, motion = snapshot.shapes, snapshot.items.shape, snapshot.motion
    moving = np.zeros(0, dtype=np.intp) if motion is None else motion.items
    copies = np.bincount(shape, minlength=len(shapes))
    copies += np.bincount(shape[moving], minlength=len(shapes)) * ((snapshot.view_count or 1) - 1)
    total = sum(
        count
        * (snapshot.vertices[index].size // 3 if index in snapshot.vertices else len(each.drawn_vertices))
        for index, (count, each) in enumerate(zip(copies.tolist(), shapes, strict=True))
    )
    most_points = max(_OUTLINE_POINTS // max(int(copies.sum()), 1), 8)

    def simplified(vertices: Array) -> Array:
        too_many = total > _OUTLINE_POINTS and len(vertices) > most_points
        return thinned(vertices, most_points) if too_many else vertices

    simplified_shape = cache(lambda index: simplified(shapes[index].drawn_vertices))

    for index, poses, linear, translation in _placements(snapshot):
        if poses is None:
            yield from _world_points(simplified_shape(index), linear, translation)
            continue
        for vertices, _ in drawn_in_poses(shapes[index], poses):
            # Simplifying a pose costs more than transforming it once, so it pays only for several instances.
            points = simplified(vertices) if len(linear) > 1 else vertices
            yield from _world_points(points, linear, translation)


class _Placement(NamedTuple):
    """A shape, and K of the world transforms with which it is drawn."""

    shape: int
    poses: PerViewVertices | None
    """(P, V, 3) vertices that replace the shape's own, or None."""
    linear: Floats
    translation: Floats


def _placements(snapshot: Snapshot) -> Iterator[_Placement]:
    """Yield every placement of every shape: first of the items that stay still, then of those that move."""
    shape, motion = snapshot.items.shape, snapshot.motion
    moving = np.zeros(0, dtype=np.intp) if motion is None else motion.items
    rigged = []
    for index, items in _by_shape(shape, np.delete(np.arange(len(shape)), moving)):
        linear, translation = snapshot.still_linear[0, items], snapshot.still_translation[0, items]
        placement = _Placement(index, snapshot.vertices.get(index), linear, translation)
        if isinstance(placement.poses, Poses):
            rigged.append(placement)
        else:
            yield placement
    for part in snapshot.parts(MOST_POSES) if rigged else ():
        yield from (each._replace(poses=part.vertices[each.shape]) for each in rigged)
    groups = list(_by_shape(shape[moving], np.arange(len(moving))))
    most_views = min(_BLOCK // max(len(moving), 1), MOST_POSES if snapshot.vertices else _BLOCK)
    for part in snapshot.parts(most_views) if groups else ():
        assert part.motion is not None
        linear, translation = part.motion.transforms.arrays
        for index, members in groups:
            shown = np.ones((len(linear), len(members)), bool)
            if part.visibility is not None:
                shown = part.visibility.of(moving[members])
            if (poses := part.vertices.get(index)) is None:
                views, columns = np.nonzero(shown)
                chosen = members[columns]
                yield _Placement(index, None, linear[views, chosen], translation[views, chosen])
                continue
            for view, chosen in enumerate(members[row] for row in shown):  # each pose has its own transforms
                yield _Placement(
                    index, poses[view : view + 1], linear[view, chosen], translation[view, chosen]
                )


def _by_shape(shape: Array, items: Array) -> Iterator[tuple[int, Array]]:
    """Group `items` by shape: yield each shape's index with the items that use it."""
    if len(items):
        ordered, order = sort_with_order(shape[items])
        for group in np.split(items[order], np.flatnonzero(np.diff(ordered)) + 1):
            yield int(shape[group[0]]), group


def _world_points(vertices: Array, linear: Floats, translation: Floats) -> Iterator[Floats]:
    """Yield (3, M) blocks of world points, for (V, 3) vertices under each of K transforms."""
    for first in range(0, len(vertices), _BLOCK):
        local = vertices[first : first + _BLOCK].T.astype(np.float64)
        step = max(_BLOCK // local.shape[1], 1)
        for start in range(0, len(linear), step):
            rows = linear[start : start + step].swapaxes(0, 1).reshape(-1, 3)
            points = rows @ local
            points += translation[start : start + step].T.reshape(-1, 1)
            yield points.reshape(3, -1)
