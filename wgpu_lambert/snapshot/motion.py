"""What differs from view to view, worked out only for the views that are asked for.

A group of many nodes may move through many views. All their transforms together would not fit in memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._util.arrays import Array, read_only
from .hierarchy import Rows


class Deferred:
    """Arrays with a row for each of `views`, computed when first read, in blocks of `views_per_block`.

    `compute` takes a slice of the views and returns their rows. All that `part` returns share the block that
    was computed last, so reading a batch one view at a time does not compute any block twice.
    """

    __slots__ = ("_arrays", "_compute", "_latest_block", "_latest_taken", "_views", "_views_per_block")

    def __init__(
        self, compute: Callable[[slice], Sequence[Array]], views: range, views_per_block: int
    ) -> None:
        self._compute, self._views, self._views_per_block = compute, views, views_per_block
        self._latest_block: dict[int, list[Array]] = {}  # at most one block, by its first view
        self._latest_taken: tuple[bytes, list[Array]] | None = None
        self._arrays: list[Array] | None = None

    def part(self, views: slice) -> Deferred:
        """Return the deferred arrays of some of the views."""
        part = Deferred(self._compute, self._views[views], self._views_per_block)
        part._latest_block = self._latest_block
        return part

    @property
    def arrays(self) -> list[Array]:
        """The arrays, read-only, and the same objects each time."""
        if self._arrays is None:
            start, stop, step = self._views.start, self._views.stop, self._views_per_block
            first, *others = range(start - start % step, stop, step)
            arrays = self._from_block(first)
            if others:
                pieces = zip(arrays, *map(self._from_block, others), strict=True)
                arrays = [read_only(np.concatenate(each)) for each in pieces]
            self._arrays = arrays
        return self._arrays

    def take(self, views: Array) -> list[Array]:
        """Return the rows of views in any order: the same objects, when asked for the same views again."""
        key, latest = views.tobytes(), self._latest_taken
        if latest is None or latest[0] != key:
            rows = views % self._views_per_block
            firsts = views - rows
            arrays: list[Array] = []
            for first in sorted(set(firsts.tolist())) or [0]:
                block, chosen = self._block(first), firsts == first
                arrays = arrays or [np.empty((len(views), *each.shape[1:]), each.dtype) for each in block]
                for array, each in zip(arrays, block, strict=True):
                    array[chosen] = each[rows[chosen]]
            latest = self._latest_taken = key, arrays
        return latest[1]

    def _from_block(self, first: int) -> list[Array]:
        """Return the rows of these views that lie in the block that starts at the view `first`."""
        own = slice(max(self._views.start - first, 0), self._views.stop - first)
        return [array[own] for array in self._block(first)]

    def _block(self, first: int) -> list[Array]:
        if (block := self._latest_block.get(first)) is None:
            self._latest_block.clear()
            computed = self._compute(slice(first, first + self._views_per_block))
            block = self._latest_block[first] = [*map(read_only, computed)]
        return block


@dataclass(frozen=True, eq=False)
class Visibility:
    """Which of n nodes or items are shown in each of N views.

    Those that are always hidden together, such as the members of a group, share one switch.
    """

    switches: Array
    """(N, S) bools: whether each switch is on in each view."""
    switch: Array
    """(n,): the index of the switch that each node or item follows."""

    def of(self, rows: Rows) -> Array:
        """Return (N, M) bools: whether each of M `rows` is shown in each view."""
        return self.switches.take(self.switch[rows], axis=1)

    @cached_property
    def of_all(self) -> Array:
        """(N, n) bools: whether each is shown in each view."""
        return read_only(self.of(slice(None)))


@dataclass(frozen=True, eq=False)
class ItemColors:
    """Colours for each of N views, that some of I items have in place of their materials'."""

    values: Array
    """(N, C, 4) float32 sRGB."""
    column: Array
    """(I,): the index along C of each item's colour, or -1."""
    has_alpha: bool
    """Whether any is less than opaque."""
