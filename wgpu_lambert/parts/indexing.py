"""Index arithmetic that the readers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._util.grouping import first_equal
from ..errors import LoadError

Indices = NDArray[np.integer[Any]]


def starts_of(counts: Indices) -> Indices:
    """Return where each run begins, when runs of these lengths lie end to end."""
    return np.cumsum(counts) - counts


def ranges(starts: Indices, counts: Indices) -> Indices:
    """Return `start, start + 1, ...` for each run, end to end."""
    return np.repeat(starts - starts_of(counts), counts) + np.arange(counts.sum())


def checked_indices(indices: NDArray[Any], size: int, what: str) -> Indices:
    """Return `indices` as integers, if each is in 0..size - 1. The error calls them `what` indices."""
    if indices.size and not (indices.min() >= 0 and indices.max() < size):
        wrong = indices[~((indices >= 0) & (indices < size))][0]
        raise LoadError(f"{what} index {wrong:.0f} is out of range: there are {size}")
    if indices.dtype.kind in "iu":
        return indices
    whole = indices.astype(np.intp)
    if (whole != indices).any():
        raise LoadError(f"{what} index {indices[whole != indices][0]} is not a whole number")
    return whole


def unique_rows(rows: NDArray[Any]) -> tuple[Indices, Indices]:
    """Return the index of the first of each distinct row of (M, D), and each row's place in that list."""
    return numbered(first_equal(np.ascontiguousarray(rows).view(f"u{rows.itemsize}")))


def numbered(first: Indices) -> tuple[Indices, Indices]:
    """Like `unique_rows`, given for each row the first that equals it."""
    kept = np.flatnonzero(first == np.arange(len(first)))
    places = np.empty(len(first), np.int32)
    places[kept] = np.arange(len(kept))
    return kept, places.take(first)


def compacted(indices: Indices, size: int) -> tuple[Indices | slice, Indices]:
    """Return which rows to keep of a table of `size`, and `indices` into those.

    Some exporters give all parts one long table, of which each part should copy only what it uses.
    """
    if 2 * len(indices) >= size:
        return slice(None), indices
    kept, places = unique_rows(indices[:, None])
    return indices[kept], places


def rows_by_group(groups: Indices) -> list[Indices]:
    """Return, for each distinct value of `groups` in rising order, the rows that have it."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []
