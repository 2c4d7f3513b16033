"""What differs from view to view, worked out only for the views that are asked for.

A group of many nodes may move through many views. All their transforms together would not fit in memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, read_only
from ..scene.table import NOWHERE, NodeTable
from .hierarchy import Hierarchy, Rows, as_slice, pick, with_ancestors

_BLOCK = 1 << 15  # transforms worked out at a time


class Deferred:
    """Arrays with a row for each of `views`, which `work_out` gives for `step` views at a time.

    Its parts share the latest such block, so a small scene is worked out once however finely it is cut.
    """

    __slots__ = ("_arrays", "_latest", "_step", "_views", "_work_out")

    def __init__(self, work_out: Callable[[slice], Sequence[Array]], views: range, step: int) -> None:
        self._work_out, self._views, self._step = work_out, views, step
        self._latest: dict[int, list[Array]] = {}
        self._arrays: list[Array] | None = None

    def part(self, views: slice) -> "Deferred":
        """Return the same for some of the views."""
        part = Deferred(self._work_out, self._views[views], self._step)
        part._latest = self._latest
        return part

    @property
    def arrays(self) -> list[Array]:
        """The arrays, read-only, and the same objects each time."""
        if self._arrays is None:
            start, stop, step = self._views.start, self._views.stop, self._step
            first, *others = range(start - start % step, stop, step)
            arrays = self._from_block(first)
            if others:
                pieces = zip(arrays, *map(self._from_block, others), strict=True)
                arrays = [read_only(np.concatenate(each)) for each in pieces]
            self._arrays = arrays
        return self._arrays

    def _from_block(self, first: int) -> list[Array]:
        if (block := self._latest.get(first)) is None:
            self._latest.clear()
            block = self._latest[first] = [*map(read_only, self._work_out(slice(first, first + self._step)))]
        own = slice(max(self._views.start - first, 0), self._views.stop - first)
        return [array[own] for array in block]


@dataclass(frozen=True, eq=False)
class Visibility:
    """Which of n things show in N views. Those that are hidden together share one of (N, S) `switches`."""

    switches: Array
    switch: Array

    def of(self, things: Rows) -> Array:
        """Return (N, M) bools for some of the things."""
        return self.switches.take(self.switch[things], axis=1)

    @cached_property
    def of_all(self) -> Array:
        """(N, n) bools."""
        return read_only(self.of(slice(None)))


class Change(NamedTuple):
    """(N, M, ...) `values` that stand in for rows' own, and the (n,) column that each row takes, or -1."""

    values: Array
    column_of_row: Array


class Rig:
    """The world transforms of some sorted `rows` of a table as it is now, under `Change`s in `count` views.

    `moves` (n,) says which of the table's rows have a change, or lie below one that does.
    """

    def __init__(
        self,
        table: NodeTable,
        rows: Array,
        moves: Array,
        changes: tuple[Sequence[Change], Sequence[Change]],
        count: int,
    ) -> None:
        hierarchy, world_linear, world_translation = table.world()
        # A row that is still needs nothing above it: it is a root here, with its world transform.
        parents = np.where(moves, hierarchy.parents, NOWHERE)
        needed = with_ancestors(parents, rows)
        place = np.full(len(parents) + 1, NOWHERE)
        place[needed] = np.arange(len(needed))
        self.views, self.step = range(count), max(_BLOCK // len(needed), 1)
        self._hierarchy, self._wanted = Hierarchy(needed, place[parents[needed]]), as_slice(place[rows])
        self._linear = np.where(moves[needed, None, None], table.linear[needed], world_linear[0, needed])
        self._translation = np.where(
            moves[needed, None], table.translation[needed], world_translation[0, needed]
        )
        self._changes = [[_placed(change, needed) for change in each] for each in changes]

    def posed(self, views: slice) -> tuple[Floats, Floats]:
        """Return the rows' (N, M, 3, 3) and (N, M, 3) world transforms in some views."""
        local = [
            own[None].repeat(len(self.views[views]), axis=0) for own in (self._linear, self._translation)
        ]
        for array, changes in zip(local, self._changes, strict=True):
            for rows, columns, values in changes:
                array[:, rows] = values[views, columns]
        linear = self._hierarchy.world_linear(local[0])
        translation = self._hierarchy.world_translation(local[1], linear)
        return pick(linear, self._wanted), pick(translation, self._wanted)


def _placed(change: Change, rows: Array) -> tuple[Rows, Rows, Array]:
    """Return the places among `rows` that a change concerns, their columns, and its values."""
    columns = change.column_of_row[rows]
    places = np.flatnonzero(columns >= 0)
    columns = columns[places]
    in_order = (columns[1:] > columns[:-1]).all()
    return as_slice(places), as_slice(columns) if in_order else columns, change.values
