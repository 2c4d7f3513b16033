"""Finding rows by their parent or their name, without a look at every row.

An index is made on first use and is told of each edit. Once its `edits` near the number of rows, making it
anew costs no more than they did, so its owner drops it.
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
        self._known: dict[int, Array] = {}
        self._pending: dict[int, dict[int, bool]] = {}

    def note(self, parent: int, row: int, is_child: bool) -> None:
        """Take note that a row has become a child of `parent`, or has ceased to be one."""
        self._pending.setdefault(parent, {})[row] = is_child
        self.edits += 1

    def children(self, parent: int) -> Array:
        """Return a row's children in order: the same array for as long as they stay the same."""
        rows = self._known.get(parent)
        if rows is None:
            start, stop = self._parents_in_order.searchsorted((parent, parent + 1)).tolist()
            rows = self._known[parent] = self._order[start:stop]
        if pending := self._pending.get(parent):
            members = [row for row in rows.tolist() if row not in pending]
            members += [row for row, is_child in pending.items() if is_child]
            rows = self._known[parent] = np.array(sorted(members), dtype=np.intp)
            del self._pending[parent]
        return rows

    def below(self, row: int, child_counts: Array) -> Iterator[Array]:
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
        # Each list is a heap. A row that has lost the name stays in it until it comes to the top.
        self._rows: dict[str, list[int]] = {}
        for row, name in enumerate(names.tolist()):
            if name is not None:
                self._rows.setdefault(name, []).append(row)

    def note(self, name: str, row: int) -> None:
        """Take note that a row has been given a name."""
        heapq.heappush(self._rows.setdefault(name, []), row)
        self.edits += 1

    def first(self, name: str, names: Array) -> int | None:
        """Return the first row that has this name in the column `names` as it is now."""
        rows = self._rows.get(name, [])
        while rows and names[rows[0]] != name:
            heapq.heappop(rows)
        return rows[0] if rows else None
