"""Where the occlusion maps and the ground lie."""

import math
import weakref
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats, all_finite, extent
from ...shading.sky import Ground
from ...snapshot.bounds import exact_bounds, outline
from ...snapshot.item_boxes import item_boxes
from ...snapshot.snapshot import Snapshot

_WORTH_FINER_MAPS = 2  # the backdrop is this many times as wide as the rest
_FLAT = 0.03  # an item's thickness over its width
_MARGIN = 1.02

_lowest_points: weakref.WeakKeyDictionary[Snapshot, float] = weakref.WeakKeyDictionary()


class MapExtent(NamedTuple):
    """Spheres round a `centre`: the last of `radii` holds every triangle, and any other the finer things."""

    centre: Floats
    radii: tuple[float, ...]


def placed_ground(snapshot: Snapshot) -> Ground | None:
    """Return a snapshot's ground with a height. If it had none, it lies under all that any view shows."""
    ground = snapshot.ground
    if ground is None or ground.height is not None:
        return ground
    if snapshot not in _lowest_points:
        is_boxed = snapshot.view_count is None and np.count_nonzero(snapshot.up) == 1
        heights = exact_bounds(snapshot) @ snapshot.up if is_boxed else snapshot.up @ outline(snapshot)
        _lowest_points[snapshot] = float(heights.min()) if len(heights) else 0.0
    return replace(ground, height=_lowest_points[snapshot])


def map_extent(snapshot: Snapshot) -> MapExtent:
    """Return the extent of maps for one view's triangles. A wide floor or backdrop does not coarsen them."""
    counts = np.array([each.count * each.is_solid for each in snapshot.shapes], dtype=np.int64)
    counts, (low, high) = counts[snapshot.items.shape], item_boxes(snapshot)
    blocks = (counts > 0) & ~np.isnan(low[:, 0])
    if snapshot.visible is not None:
        blocks &= snapshot.visible[0]
    if not blocks.any():
        return MapExtent(np.zeros(3), (1.0,))
    items = np.flatnonzero(blocks)
    items = items[np.argsort(np.linalg.norm(high[items] - low[items], axis=1), kind="stable")]
    low, high, counts = low[items], high[items], counts[items]
    whole = extent(np.concatenate([low, high]))
    core = _without_backdrops(snapshot, items, low, high, counts)
    if core is None and (crowded := _crowded_part(snapshot, int(items[-1]))) is not None:
        core = extent(np.concatenate([low[:-1], high[:-1], crowded]))
    if core is None or not 0 < _WORTH_FINER_MAPS * math.dist(*core) < math.dist(*whole):
        return MapExtent(whole.mean(axis=0), (_MARGIN * math.dist(*whole) / 2 or 1.0,))
    centre = core.mean(axis=0)
    reach = float(np.linalg.norm(np.abs(whole - centre).max(axis=0)))
    return MapExtent(centre, (1.1 * math.dist(*core) / 2, _MARGIN * reach))


def _without_backdrops(
    snapshot: Snapshot, items: Array, low: Floats, high: Floats, counts: Array
) -> Floats | None:
    """Return the box of items, smallest first, less the last few if much wider, and flat or plain."""
    lows, highs = np.minimum.accumulate(low), np.maximum.accumulate(high)
    stands_out = (
        np.linalg.norm(high - low, axis=1)[1:] > _WORTH_FINER_MAPS * np.linalg.norm(highs - lows, axis=1)[:-1]
    )
    for last in np.flatnonzero(stands_out)[::-1].tolist():
        wide = items[last + 1 :]
        sides = np.diff(snapshot.item_bounds.boxes[snapshot.items.shape[wide]], axis=1)[:, 0]
        sides = sides * np.linalg.norm(snapshot.linear[0, wide], axis=1)
        is_flat = sides.min(axis=1) <= _FLAT * sides.max(axis=1)
        if counts[last + 1 :][~is_flat].sum() <= counts[: last + 1].sum():
            return np.array([lows[last], highs[last]])
    return None


def _crowded_part(snapshot: Snapshot, item: int) -> Floats | None:
    """Return a world box round most of an item's vertices: what stands on a floor in the same mesh."""
    index = int(snapshot.items.shape[item])
    shape = snapshot.shapes[index]
    vertices = snapshot.vertices[index][0] if index in snapshot.vertices else shape.vertices
    points = vertices[shape.layout.topology.sampled_vertices] @ snapshot.linear[0, item].T
    if not all_finite(points):
        return None
    low, high = np.quantile(points, (0.1, 0.9), axis=0)
    return np.array([low - (high - low) / 2, high + (high - low) / 2]) + snapshot.translation[0, item]
