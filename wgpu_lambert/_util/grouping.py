"""Sorting rows into groups, quickly enough for millions of them."""

from collections.abc import Iterator

import numpy as np

from .arrays import Array

_BLOCK = 1 << 14
_GOLDEN_RATIO = (5**0.5 - 1) / 2
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


def blocks(count: int) -> Iterator[slice]:
    """Yield slices that cover `count` rows, short enough for numpy's temporaries to stay in the cache."""
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def evenly_spread(count: int, most: int) -> Array:
    """Return up to `most` indices, spread evenly over `count` rows.

    They step by the golden ratio, because a fixed stride could hit the same column of a grid every time.
    """
    if count <= most:
        return np.arange(count)
    return (np.arange(most) * _GOLDEN_RATIO % 1 * count).astype(np.intp)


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
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) >= len(keys) - 1:
        return np.arange(len(keys))
    starts = np.append(0, starts)
    first = ordered.astype(np.intp, copy=False)  # its memory is free for reuse
    first[order] = np.repeat(order[starts], np.diff(starts, append=len(keys)))
    return first


def first_equal(rows: Array) -> Array:
    """Return for each of (M, D) rows of unsigned integers the index of the first that equals it."""
    hashes = np.zeros(len(rows), dtype=np.uint64)
    for block in blocks(len(rows)):
        part = hashes[block]
        for column in rows[block].T:
            part ^= column
            part ^= part >> np.uint64(32)
            part *= HASH_MULTIPLIER
        part >>= np.uint64(len(rows).bit_length() + 1)  # leaves `sort_with_order` room for the index
    first = first_with_key(hashes.view(np.int64))
    if any(np.count_nonzero(rows.take(first[block], axis=0) != rows[block]) for block in blocks(len(rows))):
        # Some rows that differ have the same hash. Group just those again, by their values.
        collided = np.unique(np.flatnonzero(rows.take(first, axis=0) != rows) // rows.shape[1])
        _, index, inverse = np.unique(rows[collided], axis=0, return_index=True, return_inverse=True)
        first[collided] = collided[index[inverse.ravel()]]
    return first


def components(count: int, a: Array, b: Array) -> Array:
    """Label a graph's connected components, each by its least vertex. Its edges are (a[i], b[i])."""
    label = np.arange(count)
    while len(a):
        hooked = np.maximum(a, b)
        np.minimum.at(label, hooked, np.minimum(a, b))
        while not np.array_equal(above := label.take(label), label):
            label = above
        a, b = label.take(a), label.take(b)
        apart = a != b
        a, b = a[apart], b[apart]
    return label
