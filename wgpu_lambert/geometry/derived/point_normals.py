"""Normals for a cloud of points, each from the plane that best fits its neighbours.

Points that are close on a Z-order curve are close in space, so sorting stands in for a search tree.
A large cloud is first gathered into small cells, and the points of a cell share a normal.
"""

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import blocks, evenly_spread
from ..._util.parallel import for_each, in_blocks

_FEWEST_POINTS = 5
# Sizes of clouds, and the most points that share a cell in each. Cells stay about a pixel or two wide.
_CELL_SIZES = (0, 1 << 15, 600_000, 10_000_000), (1, 2, 20, 60)
_WIDER_CELL = 7  # how many centres are gathered to try again at the next larger scale
_FEWEST_TO_WIDEN = 2048  # in a smaller cloud, a larger scale would span the whole shape
_CLEAR_PLANE = 0.12  # see `_thinnest_directions` for the scale
_THICK = 0.025  # a plane with this share of its variance across it is half as clear
_ROUNDING = 1e-3  # float32 gives a line up to about a tenth of this clearness
_FITS_AT_ONCE = 512  # so that their neighbours stay in the cache

_REACH = 6  # neighbours taken on either side along each curve
_STEPS = np.r_[-_REACH:0, 1 : _REACH + 1][:, None]
# Neighbours that one curve tears apart stay together on another, which is turned and shifted against it.
_TURNS = np.array([[[2, -1, 2], [2, 2, -1], [-1, 2, 2]], [[-2, 1, 2], [2, 2, 1], [1, -2, 2]]], np.float32) / 6
_SHIFTS = np.array([[[0.0417], [-0.0833], [0.0589]], [[-0.0731], [0.0313], [-0.0471]]], np.float32)

_BITS = 21  # for each axis, so that a key fills an int64
_SPREAD_BITS = np.sum([(np.arange(1 << 11) >> bit & 1) << 3 * bit for bit in range(11)], axis=0)
_SPREAD_LOW = _SPREAD_BITS << np.array([[2], [1], [0]])
_SPREAD_HIGH = _SPREAD_LOW[:, : 1 << _BITS - 11] << 33


def estimated_normals(points: Array) -> Array:
    """Return (V, 3) float32 unit normals, of either sign, of the surface that (V, 3) `points` sample.

    A row is zero if its point is not finite, or if the points are too few, coincide or lie in line.
    """
    normals = np.zeros((len(points), 3), np.float32)
    if not np.isfinite(points).all():
        finite = np.isfinite(points).all(axis=1)
        normals[finite] = estimated_normals(points[finite])
    elif len(points) >= _FEWEST_POINTS:
        cell_size = int(np.interp(len(points), *_CELL_SIZES))
        centers, cell_of_point = _gathered(_in_unit_box(points), cell_size)
        directions = _plane_directions(centers)
        lengths = np.sqrt(_dot(directions, directions))
        directions *= (lengths > 1e-12) / np.maximum(lengths, 1e-12)
        np.ascontiguousarray(directions.T).take(cell_of_point, axis=0, out=normals, mode="wrap")
    return normals


def _in_unit_box(points: Array) -> Array:
    """Return (V, 3) points as (3, V) float32, moved and scaled into [-1, 1]. Far outliers are pulled in."""
    sample = points[evenly_spread(len(points), 512)].astype(np.float64)
    middle = np.sort(sample, axis=0)[len(sample) // 2][:, None]
    distances = np.sort(np.abs(sample.T - middle).max(axis=0))
    radius = 16 * distances[len(sample) * 49 // 50 - 1] or float(np.abs(points - middle.T).max()) or 1.0
    boxed = np.empty((3, len(points)), np.float32)

    def fill(block: slice) -> None:
        with np.errstate(over="ignore"):
            for axis in range(3):
                boxed[axis, block] = (points[block, axis] - middle[axis]) * (1 / radius)
        boxed[:, block].clip(-1, 1, out=boxed[:, block])

    in_blocks(fill, len(points))
    boxed /= max(float(boxed.max()), -float(boxed.min()), 1e-30)
    return boxed


def _curve_keys(points: Array) -> Array:
    """Return the place on a Z-order curve of (3, V) points in [-1, 1]."""
    keys = np.zeros(points.shape[1], np.int64)

    def fill(block: slice) -> None:
        # The offset keeps the cloud's middle, where a floor often is, off the largest cells' borders.
        cells = ((points[:, block] + np.float32(1.13)) * np.float32(0.46 * 2**_BITS)).astype(np.int32)
        part = keys[block]
        for axis, cell in enumerate(cells):
            part |= _SPREAD_LOW[axis].take(cell & 2047, mode="wrap")
            part |= _SPREAD_HIGH[axis].take(cell >> 11, mode="wrap")

    for_each(fill, list(blocks(len(keys))), len(keys))
    return keys


def _sorting_order(keys: Array) -> Array:
    """Return the order that sorts 63-bit `keys`."""
    # Sorting values is several times faster than `argsort`, so the index takes the place of the lowest bits.
    bits = len(keys).bit_length()
    order, packed = np.arange(len(keys)), keys & -1 << bits
    packed |= order
    packed.sort()
    np.bitwise_and(packed, (1 << bits) - 1, out=order)
    packed >>= bits
    ties = packed[1:] == packed[:-1]
    if ties.any():
        tied = (np.r_[ties, False] | np.r_[False, ties]).nonzero()[0]
        order[tied] = order[tied][keys[order[tied]].argsort()]
    return order


def _gathered(points: Array, most: int) -> tuple[Array, Array]:
    """Halve the space round (3, V) points until no cell holds over `most`, or only points that coincide.

    Returns the cells' (3, M) centres of mass in the curve's order, and each point's cell.
    """
    keys = _curve_keys(points)
    order = _sorting_order(keys)
    keys = keys.take(order)
    is_cut = keys[1:] != keys[:-1]
    if 1 < most < len(keys):
        # Two points in a row are parted if the smallest cell round them also holds some run of `most` + 1.
        runs = np.pad(_cell_levels(keys, most), most - 1, constant_values=255)
        smallest = runs[: len(is_cut)].copy()
        for start in range(1, most):
            np.minimum(smallest, runs[start : start + len(is_cut)], out=smallest)
        is_cut &= _cell_levels(keys, 1) >= smallest
    borders = np.concatenate([[0], is_cut.nonzero()[0] + 1, [len(keys)]])
    counts = borders[1:] - borders[:-1]
    cell_of_point = keys  # whose memory is free now
    cell_of_point[order] = np.arange(len(counts), dtype=np.int32).repeat(counts)
    centers = np.array([np.bincount(cell_of_point, axis) for axis in points]) / counts
    return centers.astype(np.float32), cell_of_point


def _cell_levels(keys: Array, apart: int) -> Array:
    """Return the size, as a uint8 logarithm, of the smallest cell round each key and a later one."""
    # A float's exponent is the place of its highest bit.
    earlier, later = keys[:-apart], keys[apart:]

    def levels(block: slice) -> Array:
        return ((earlier[block] ^ later[block]).astype(np.float32).view(np.int32) >> 23).astype(np.uint8)

    return np.concatenate(in_blocks(levels, len(later)))


def _plane_directions(points: Array) -> Array:
    """Return (3, M) normals of (3, M) points in the curve's order, each as long as its plane is clear."""
    count = points.shape[1]
    if count < _FEWEST_POINTS:
        return np.zeros_like(points)
    directions = _thinnest_directions(_covariances(points))
    clearness = np.sqrt(_dot(directions, directions))
    if count >= _FEWEST_TO_WIDEN and len(unclear := (clearness < _CLEAR_PLANE).nonzero()[0]):
        # Close up, a noisy scan is a fog and a LiDAR's sweep is a line. From further off, both are surfaces.
        centers, cell_of_point = _gathered(points, _WIDER_CELL)
        near, wide = directions[:, unclear], _plane_directions(centers)[:, cell_of_point[unclear]]
        doubt = (1 - clearness[unclear] / _CLEAR_PLANE) / 2
        directions[:, unclear] = near + np.copysign(doubt, _dot(near, wide)) * wide
    return directions


def _covariances(points: Array) -> Array:
    """Return unscaled (3, 3, M) covariances of the neighbours of (3, M) points in the curve's order."""
    count = points.shape[1]
    own_order = np.arange(count)
    turned = np.einsum("cij,jm->cim", _TURNS, points) + _SHIFTS
    orders = np.array([own_order, *(_sorting_order(_curve_keys(each)) for each in turned)])
    # The curves are laid end to end, each with its ends joined, so that one index finds a place on any.
    curves = points.take(orders.take(np.arange(-_REACH, count + _REACH), axis=1, mode="wrap").ravel(), axis=1)
    places = np.empty_like(orders)
    for curve, order in enumerate(orders):
        places[curve, order] = own_order + curve * (count + 2 * _REACH) + _REACH
    covariances = np.empty((3, 3, count), np.float32)

    def fill(block: slice) -> None:
        neighbours = (places[:, None, block] + _STEPS).reshape(len(orders) * len(_STEPS), -1)
        offsets = np.empty((3, *neighbours.shape), np.float32)
        for axis in range(3):
            curves[axis].take(neighbours, out=offsets[axis], mode="wrap")
        offsets -= points[:, None, block]
        squares = _dot(offsets, offsets)
        # The tightest run of neighbours has no jump in it, so it tells how dense the cloud is here.
        width = squares.reshape(2 * len(orders), _REACH, -1).sum(axis=1).min(axis=0) / 2 + 1e-30
        squares += width
        weights = np.divide(width, squares, out=squares)
        weights *= weights
        weights *= weights
        weighted = offsets * weights
        sums = weighted.sum(axis=1)
        for axis in range(3):
            moments = np.einsum("km,jkm->jm", weighted[axis], offsets[axis:])
            covariances[axis, axis:, block] = covariances[axis:, axis, block] = moments
        covariances[..., block] -= sums[:, None] * (sums / (weights.sum(axis=0) + 1))

    for_each(fill, [slice(at, at + _FITS_AT_ONCE) for at in range(0, count, _FITS_AT_ONCE)], 8 * count)
    return covariances


def _thinnest_directions(covariances: Array) -> Array:
    """Return the (3, M) eigenvectors of the least eigenvalues of (3, 3, M) covariances.

    With eigenvalues a <= b <= c that sum to 1, the length is (b - a)(c - a), and less as a grows.
    That is 1/4 for a flat disc, and 0 for a line or a ball.
    """
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = covariances / (np.trace(covariances) + np.float32(1e-35))
    # The trigonometric solution of the characteristic cubic.
    xx, yy, zz = xx - 1 / 3, yy - 1 / 3, zz - 1 / 3
    spread = np.sqrt((xx * xx + yy * yy + zz * zz) / 6 + (xy * xy + xz * xz + yz * yz) / 3) + 1e-10
    determinant = xx * (yy * zz - yz * yz) + xy * (2 * xz * yz - xy * zz) - xz * xz * yy
    angle = np.arccos((determinant / (2 * spread * spread * spread)).clip(-1, 1))
    least = 2 * spread * np.cos((angle + 2 * np.pi) / 3)
    xx, yy, zz = xx - least, yy - least, zz - least
    # The adjugate is now (b - a)(c - a) n n^T, and its largest column gives n most exactly.
    x, y, z = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    xy, xz, yz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    column = np.where(x > np.maximum(y, z), [x, xy, xz], np.where(y > z, [xy, y, yz], [xz, yz, z]))
    clearness = (x + y + z) * (x + y + z > _ROUNDING) / (1 + ((least + 1 / 3) / _THICK) ** 2)
    directions: Array = column * (clearness / (np.sqrt(_dot(column, column)) + 1e-12))
    return directions


def _dot(a: Array, b: Array) -> Array:
    products: Array = np.einsum("i...,i...->...", a, b)
    return products
