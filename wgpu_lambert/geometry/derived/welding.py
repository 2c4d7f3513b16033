"""Finding the vertices that are at the same position."""

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import HASH_MULTIPLIER, first_equal, maybe_among
from ..._util.parallel import in_blocks

# The heights of two positions that round alike differ by less than this fraction of the greatest coordinate.
_ROUNDING = 1e-11


@np.errstate(all="ignore")
def welded(vertices: Array) -> Array:
    """Return for each of (V, 3) vertices the index of the first at the same position."""
    # In most meshes few vertices meet another, and one sort of plain numbers clears all the rest.
    heights = np.empty(len(vertices))

    def measure(block: slice) -> float:
        heights[block] = _heights(vertices[block])
        return float(np.abs(vertices[block]).max(initial=0))

    least_gap = _ROUNDING * np.max(in_blocks(measure, len(vertices)))
    heights.sort()

    def close_among(block: slice) -> Array:
        run = heights[block.start : block.stop + 1]
        close = (run[1:] - run[:-1] <= least_gap).nonzero()[0]
        return np.concatenate([run.take(close), run.take(close + 1)])

    close: Array = np.concatenate(in_blocks(close_among, len(heights)))
    if not least_gap < 1e290 or len(close) > len(vertices) // 2:  # NaN and overflow have no order
        return first_equal(_rounded_positions(vertices))
    first = np.arange(len(vertices))
    if len(close):
        chosen = maybe_among(position_keys(vertices), _hashes(close)).nonzero()[0]
        first[chosen] = chosen.take(first_equal(_rounded_positions(vertices.take(chosen, axis=0))))
    return first


def groups_of_normals(vertices: Array, normals: Array) -> Array:
    """Return (V,) groups of the vertices that are equal in (V, 3) position and (V, 3) unit normal."""
    return first_equal(np.hstack([_rounded_positions(vertices), (normals.round(4) + 0).view(np.uint32)]))


@np.errstate(all="ignore")
def position_keys(vertices: Array) -> Array:
    """Return (V,) uint32 hashes of (V, 3) positions."""
    keys = np.empty(len(vertices), np.uint32)
    in_blocks(lambda block: np.copyto(keys[block], _hashes(_heights(vertices[block]))), len(vertices))
    return keys


def _heights(vertices: Array) -> Array:
    """Return how far (V, 3) positions lie along one slanted direction."""
    x, y, z = vertices.T.astype(np.float64, order="C")
    # Irrational weights keep the points of a grid apart, and adding 0 turns -0.0 into 0.0.
    return x + 0.7548776662466927 * y + 0.5698402909980532 * z + 0.0


def _hashes(heights: Array) -> Array:
    return (heights.view(np.uint64) * HASH_MULTIPLIER >> np.uint64(32)).astype(np.uint32)


@np.errstate(all="ignore")
def _rounded_positions(vertices: Array) -> Array:
    """Return (V, 3) unsigned integers that are equal for positions that differ only by rounding.

    This closes the seam of a parametric surface, where one side has sin(0) and the other sin(2 pi).
    """
    keys = np.empty((3, len(vertices)), dtype=f"u{vertices.itemsize}")

    def round_off(block: slice) -> None:
        part = keys[:, block]
        part[:] = vertices[block].view(keys.dtype).T
        sizes = np.abs(part.view(vertices.dtype))
        part[sizes <= 1e-12 * sizes.max(axis=0)] = 0
        if vertices.itemsize == 8:  # round away the last 12 bits of a float64
            part += np.uint64(1 << 11)
            part >>= np.uint64(12)

    in_blocks(round_off, len(vertices))
    return keys.T
