"""Hiding and isolating parts, by leaving them out of snapshots."""

from dataclasses import replace

import numpy as np

from ..._util.arrays import Array
from ...snapshot.isolation import isolated
from ...snapshot.snapshot import Items, Snapshot
from ..remembering import remembering


class PartFilter:
    """Which nodes are left out. `clicked` is the id of the one that `hide` and `isolate` act on."""

    def __init__(self) -> None:
        self.clicked: int | None = None
        self.hidden_count = 0
        self._hidden: tuple[int, ...] = ()
        self._alone: int | None = None
        self._kept, self._filtered = remembering(_kept), remembering(_filtered)

    def hide(self) -> None:
        """Hide the clicked node."""
        if self.clicked is not None:
            self._hidden, self.clicked, self._alone = (*self._hidden, self.clicked), None, None

    def isolate(self) -> None:
        """Show the clicked node alone, or if it already is, the others again."""
        self._alone = None if self._alone == self.clicked else self.clicked

    def show_all(self) -> None:
        """Bring back every node."""
        self._hidden, self._alone = (), None

    def apply(self, snapshot: Snapshot) -> Snapshot:
        """Return `snapshot` with only the nodes that are shown, and set `hidden_count`."""
        if not self._hidden and self._alone is None:
            self.hidden_count = 0
            return snapshot
        indices, items = self._kept(snapshot.items, self._hidden, self._alone)
        self.hidden_count = len(snapshot.items.ids) - len(indices)
        return self._filtered(snapshot, indices, items)


def _kept(items: Items, hidden: tuple[int, ...], alone: int | None) -> tuple[Array, Items]:
    """Return the indices of the items that are shown, and those items."""
    kept = np.flatnonzero(~np.isin(items.ids, hidden) if alone is None else items.ids == alone)
    return kept, Items(items.ids[kept], items.shape[kept], items.material[kept], items.materials)


def _filtered(snapshot: Snapshot, indices: Array, items: Items) -> Snapshot:
    source = snapshot if len(indices) else replace(snapshot, motion=None)
    alone = isolated(source, indices, np.zeros(1, np.intp), np.ones((1, len(indices)), bool))
    # With the same items at every moment and the hidden shapes' poses still there, nothing is uploaded anew.
    return replace(
        alone,
        items=items,
        vertices=snapshot.vertices,
        view_count=snapshot.view_count,
        visibility=snapshot.visibility and alone.visibility,
    )
