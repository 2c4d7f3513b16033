"""Index arithmetic that the readers share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import LoadError

Indices = NDArray[np.integer[Any]]


def starts_of(counts: Indices) -> Indices:
    """Return where each run begins, when runs of these lengths lie end to end."""
    return np.cumsum(counts) - counts


def ranges(starts: Indices, counts: Indices) -> Indices:
    """Return `start, start + 1, ...` for each run, end to end."""
    return np.repeat(starts - starts_of(counts), counts) + np.arange(counts.sum())


def checked(indices: NDArray[Any], size: int, what: str) -> Indices:
    """Return `indices` as integers, if each is one of the `size` things called `what`."""
    if indices.size and not (indices.min() >= 0 and indices.max() < size):
        wrong = indices[~((indices >= 0) & (indices < size))][0]
        raise LoadError(f"{what} index {wrong:.0f} is out of range: there are {size}")
    if indices.dtype.kind in "iu":
        return indices
    whole = indices.astype(np.intp)
    if (whole != indices).any():
        raise LoadError(f"{what} index {indices[whole != indices][0]} is not a whole number")
    return whole


def unique_rows(columns: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Return one row for each distinct row of these columns, in rising order, and each row's place there.

    A hash table takes a tenth of the time of `np.unique`, which sorts. Rows that lose their slot to
    another row try again with another hash.
    """
    count = len(columns[0])
    twin = rows = np.arange(count, dtype=np.int32 if count < 2**31 else np.int64)
    multiplier = 0x9E3779B97F4A7C15
    while len(rows):
        bits = len(rows).bit_length()
        hashes = np.zeros(len(rows), np.uint64)
        for column in columns:
            np.add(hashes, column, out=hashes, dtype=np.uint64, casting="unsafe")
            hashes *= np.uint64(multiplier)
        hashes >>= np.uint64(64 - bits)
        slots = hashes.view(np.int64)
        table = np.empty(1 << bits, rows.dtype)
        table[slots[::-1]] = np.arange(len(rows) - 1, -1, -1, dtype=rows.dtype)
        winners = table.take(slots).astype(np.intp)
        lost = np.zeros(len(rows), bool)
        for column in columns:
            lost |= column.take(winners) != column
        if len(rows) == count:
            twin = winners
        else:
            twin[rows] = rows[winners]
        losers = np.flatnonzero(lost)
        rows, columns = rows[losers], [column[losers] for column in columns]
        multiplier = (multiplier * 0xD1342543DE82EF95 + 2) % 2**64
    kept = np.flatnonzero(twin == np.arange(count))
    places = np.empty(count, rows.dtype)
    places[kept] = np.arange(len(kept))
    return kept, places.take(twin)
