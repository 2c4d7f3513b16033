"""The sizes and names of the pictures that a camera's views stand for."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._util.arrays import DEFAULT_SIZE, Array, located


class Pictures(NamedTuple):
    """Most cameras have one size and no names, so they carry no arrays and slicing them costs nothing."""

    size: tuple[int, int] | None = None
    mixed_sizes: Array | None = None  # (N, 2), in place of `size` where the views differ
    names: Array | None = None  # (N,) strings, as objects

    @staticmethod
    def concatenated(parts: Sequence[Pictures], counts: Sequence[int]) -> Pictures:
        """Join the pictures of batches of `counts` views. A view without a name is called ""."""
        names = None
        if any(part.names is not None for part in parts):
            each = zip(parts, counts, strict=True)
            names = np.concatenate([np.full(n, "", object) if p.names is None else p.names for p, n in each])
        sizes = {part.size for part in parts} - {None}
        if len(sizes) <= 1 and all(part.mixed_sizes is None for part in parts):
            return Pictures(sizes.pop() if sizes else None, None, names)
        each_size = [size for part, n in zip(parts, counts, strict=True) for size in part.each_size(n)]
        if None in each_size:
            message = "cameras for several sizes of picture must each have a size"
            raise ValueError(located(message, [size is None for size in each_size]))
        return _of_sizes(np.array(each_size), names)

    def selected(self, index: slice | Array) -> Pictures:
        """Return the pictures of the views that a slice, an array of indices or a mask selects."""
        names = None if self.names is None else self.names[index]
        if self.mixed_sizes is not None:
            return _of_sizes(self.mixed_sizes[index], names)
        return self if names is None else Pictures(self.size, None, names)

    def each_size(self, count: int) -> list[tuple[int, int] | None]:
        """Return the size of each of `count` views."""
        if self.mixed_sizes is None:
            return [self.size] * count
        return [(width, height) for width, height in self.mixed_sizes.tolist()]

    def size_array(self, count: int) -> Array:
        """Return the (count, 2) sizes, with the default for views that have none."""
        return (
            np.tile(self.size or DEFAULT_SIZE, (count, 1)) if self.mixed_sizes is None else self.mixed_sizes
        )

    def size_runs(self, count: int) -> list[tuple[int, int, tuple[int, int] | None]]:
        """Return the start, stop and size of each run of one size among `count` views."""
        if self.mixed_sizes is None:
            return [(0, count, self.size)]
        changes = np.flatnonzero(np.diff(self.mixed_sizes, axis=0).any(axis=1)) + 1
        sizes = self.each_size(count)
        return [(start, stop, sizes[start]) for start, stop in pairwise([0, *changes.tolist(), count])]

    def key(self) -> Hashable:
        """Return a value that is equal for equal pictures."""
        sizes = self.size if self.mixed_sizes is None else self.mixed_sizes.tobytes()
        return sizes, None if self.names is None else tuple(self.names)


NO_PICTURES = Pictures()


def _of_sizes(sizes: Array, names: Array | None) -> Pictures:
    """Return the pictures of (N, 2) sizes, which may all be the same."""
    if len(sizes) == 0:
        return Pictures(names=names)
    if (sizes != sizes[0]).any():
        return Pictures(None, sizes, names)
    width, height = sizes[0].tolist()
    return Pictures((width, height), None, names)
