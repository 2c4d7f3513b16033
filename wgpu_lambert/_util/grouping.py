"""Sorting rows into groups, quickly enough for millions of them."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from .arrays import Array, read_only
from .parallel import in_blocks

_BLOCK = 1 << 14
_GOLDEN_RATIO = (5**0.5 - 1) / 2
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


def blocks(count: int) -> Iterator[slice]:
    """Yield slices that cover `count` rows, short enough for numpy's temporaries to stay in the cache."""
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def coordinates_at(points: Array, indices: Array) -> Array:
    """Return the (3, ...) coordinates of (V, 3) `points` at `indices` of any shape, all in range."""
    # numpy takes single numbers far faster than rows of three, and fastest if it need not check the indices.
    flat, starts = points.reshape(-1), np.multiply(indices, 3, dtype=np.intp, order="C")
    found = np.empty((3, *indices.shape), points.dtype)
    for axis in range(3):
        flat[axis:].take(starts, out=found[axis], mode="wrap")
    return found


@lru_cache(maxsize=64)
def evenly_spread(count: int, most: int) -> Array:
    """Return up to `most` indices, spread evenly over `count` rows.

    They step by the golden ratio, because a fixed stride could hit the same column of a grid every time.
    """
    if count <= most:
        return read_only(np.arange(count))
    return read_only((np.arange(most) * _GOLDEN_RATIO % 1 * count).astype(np.intp))


def maybe_among(keys: Array, wanted: Array) -> Array:
    """Return which uint32 `keys` may be among a few `wanted`. About 1% of the others pass as well."""
    shift = np.uint32(max(32 - len(wanted).bit_length() - 6, 8))
    table = np.zeros(1 << 32 - int(shift), dtype=bool)
    table[wanted >> shift] = True
    return np.concatenate(in_blocks(lambda block: table.take(keys[block] >> shift), len(keys)))


def sort_with_order(keys: Array) -> tuple[Array, Array]:
    """Return (M,) non-negative integer keys in order, and the stable order that sorts them."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # numpy sorts values several times faster than it sorts indices, so pack the index into the low bits.
    packed, order = np.left_shift(keys, bits, dtype=np.int64), np.arange(len(keys))
    packed |= order
    packed.sort()
    np.bitwise_and(packed, (1 << bits) - 1, out=order)
    packed >>= bits
    return packed, order


def first_with_key(keys: Array) -> Array:
    """Return for each of (M,) non-negative integer keys the index of the first that equals it."""
    ordered, order = sort_with_order(keys)
    first, is_repeat = np.arange(len(keys)), ordered[1:] == ordered[:-1]
    if len(repeats := is_repeat.nonzero()[0]):
        # Each place in `repeats` is followed by an equal key. A run of them starts at the first of its key.
        follows_on = is_repeat.take(repeats - 1) & (repeats > 0)
        first[order.take(repeats + 1)] = order.take(np.maximum.accumulate(repeats * ~follows_on))
    return first


def first_equal(rows: Array) -> Array:
    """Return for each of (M, D) rows of unsigned integers the index of the first that equals it."""
    hashes = np.zeros(len(rows), dtype=np.uint64)

    def hash_rows(block: slice) -> None:
        part = hashes[block]
        for column in rows[block].T:
            part ^= column
            part ^= part >> np.uint64(32)
            part *= HASH_MULTIPLIER
        part >>= np.uint64(len(rows).bit_length() + 1)  # leaves `sort_with_order` room for the index

    def unlike_their_first(block: slice) -> Array:
        later = block.start + (first[block] != np.arange(block.start, block.stop)).nonzero()[0]
        if len(later) == 0:
            return later
        theirs = first.take(later)
        return later[np.logical_or.reduce([column[later] != column[theirs] for column in rows.T])]

    in_blocks(hash_rows, len(rows))
    first = first_with_key(hashes.view(np.int64))
    collided: Array = np.concatenate(in_blocks(unlike_their_first, len(rows)))
    if len(collided):
        # Some rows that differ have the same hash. Group just those again, by their values.
        _, index, inverse = np.unique(rows[collided], axis=0, return_index=True, return_inverse=True)
        first[collided] = collided[index[inverse.ravel()]]
    return first


def components(count: int, a: Array, b: Array) -> Array:
    """Label a graph's connected components, each by its least vertex. Its edges are (a[i], b[i])."""
    label = np.arange(count)
    while len(a):
        hooked = np.maximum(a, b)
        np.minimum.at(label, hooked, np.minimum(a, b))
        while np.count_nonzero((above := label.take(label)) != label):
            label = above
        a, b = label.take(a), label.take(b)
        apart = a != b
        a, b = a[apart], b[apart]
    return label
