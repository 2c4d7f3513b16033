"""Sorting rows into groups, quickly enough for millions of them."""

import numpy as np

from .arrays import Array

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def sort_with_order(keys: Array) -> tuple[Array, Array]:
    """Return (M,) non-negative integer keys in order, and the stable order that sorts them."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # numpy sorts values several times faster than it sorts indices, so the index rides in the low bits.
    packed = keys.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(keys))
    packed.sort()
    order = packed & ((1 << bits) - 1)
    packed >>= bits
    return packed, order


def first_with_key(keys: Array) -> Array:
    """Return for each of (M,) non-negative integer keys the index of the first that equals it."""
    ordered, order = sort_with_order(keys)
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) >= len(keys) - 1:
        return np.arange(len(keys))
    starts = np.append(0, starts)
    first = np.empty(len(keys), dtype=np.intp)
    first[order] = np.repeat(order[starts], np.diff(starts, append=len(keys)))
    return first


def first_equal(columns: Array) -> Array:
    """Return for each of M points, given as (D, M) floats, the index of the first that equals it."""
    count = columns.shape[1]
    hashes = np.zeros(count, dtype=np.uint64)
    for column in columns:
        hashes ^= (column + 0).view(f"u{column.itemsize}")  # adding 0 turns -0 into 0
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
    hashes >>= np.uint64(count.bit_length() + 1)
    first = first_with_key(hashes)
    collided = np.zeros(count, dtype=bool)
    for column in columns:
        collided |= column.take(first) != column
    if collided.any():
        rest = np.flatnonzero(collided)
        _, index, inverse = np.unique(columns[:, rest], axis=1, return_index=True, return_inverse=True)
        first[rest] = rest[index[inverse.ravel()]]
    return first


def components(count: int, a: Array, b: Array) -> Array:
    """Return for each of `count` things the least index that links (a[i], b[i]) connect it with."""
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
