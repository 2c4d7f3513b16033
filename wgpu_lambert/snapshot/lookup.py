"""Indices that find rows by their parent or by their name, without scanning every row.

An index is built on first use, and each later edit is recorded in it. `edits` counts those, so that its owner
can drop it when building a new one would cost no more than the edits have.
"""

import heapq
from collections.abc import Iterator

import numpy as np

from .._util.arrays import Array, HoldsArrays


class ChildIndex(HoldsArrays):
    """The children of each row, given (n,) `parents`. The roots are the children of -1."""

    def __init__(self, parents: Array) -> None:
        self.edits = 0
        self._order = np.argsort(parents, kind="stable")
        self._parents_in_order = parents[self._order]
        self._children_of: dict[int, Array] = {}  # by parent, as `children` last returned them
        self._edits_of: dict[int, dict[int, bool]] = {}  # by parent: whether each edited row is its child now

    def record(self, parent: int, row: int, is_child: bool) -> None:
        """Record that a row has become a child of `parent`, or has ceased to be one."""
        self._edits_of.setdefault(parent, {})[row] = is_child
        self.edits += 1

    def children(self, parent: int) -> Array:
        """Return a row's children in order: the same array for as long as they stay the same."""
        rows = self._children_of.get(parent)
        if rows is None:
            start, stop = self._parents_in_order.searchsorted((parent, parent + 1)).tolist()
            rows = self._children_of[parent] = self._order[start:stop]
        if edits := self._edits_of.get(parent):
            members = [row for row in rows.tolist() if row not in edits]
            members += [row for row, is_child in edits.items() if is_child]
            rows = self._children_of[parent] = np.array(sorted(members), dtype=np.intp)
            del self._edits_of[parent]
        return rows

    def walk_below(self, row: int, child_counts: Array) -> Iterator[Array]:
        """Yield the children of a row, and then those of each of its descendants that has any."""
        waiting = [row]
        while waiting:
            children = self.children(waiting.pop())
            yield children
            waiting += children[child_counts[children] > 0].tolist()


class NameIndex:
    """The rows that have each of (n,) `names`."""

    def __init__(self, names: Array) -> None:
        self.edits = 0
        # Each list is a heap. A row that was renamed or removed is deleted only when `first` comes upon it.
        self._rows: dict[str, list[int]] = {}
        for row, name in enumerate(names.tolist()):
            if name is not None:
                self._rows.setdefault(name, []).append(row)

    def record(self, name: str, row: int) -> None:
        """Record that a row has been given a name."""
        heapq.heappush(self._rows.setdefault(name, []), row)
        self.edits += 1

    def first(self, name: str, names: Array) -> int | None:
        """Return the first row that has this name in the column `names` as it is now."""
        rows = self._rows.get(name, [])
        while rows and names[rows[0]] != name:
            heapq.heappop(rows)
        return rows[0] if rows else None
