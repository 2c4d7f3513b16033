"""World transforms of nodes that `per_view` moves, computed for a few views at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ...snapshot.hierarchy import Hierarchy, Rows, as_slice, pick, with_ancestors
from ..table import NOWHERE, NodeTable

_BLOCK = 1 << 15  # transforms computed at a time


class Override(NamedTuple):
    """Values for each view that replace one column of the node table, in some of its rows."""

    values: Array
    """(N, M, ...), for N views and M nodes."""
    column_of_row: Array
    """(n,): the index along M that each row of the table takes, or NOWHERE if it keeps its own value."""


class _Assignment(NamedTuple):
    """An `Override` as the statement `local[:, rows] = values[:, columns]`."""

    rows: Rows
    columns: Rows
    values: Array


class PerViewTransforms:
    """The world transforms of some sorted `rows` of a table, in each of `view_count` views.

    It copies what it needs, so later edits to the table do not change it. `moves` (n,) says which of the
    table's rows have an override, or descend from one that does.
    """

    def __init__(
        self,
        table: NodeTable,
        rows: Array,
        moves: Array,
        linear: Sequence[Override],
        translation: Sequence[Override],
        view_count: int,
    ) -> None:
        hierarchy, world_linear, world_translation = table.world()
        # A node that does not move becomes a root with its world transform, so its ancestors can be left out.
        parents = np.where(moves, hierarchy.parents, NOWHERE)
        needed = with_ancestors(parents, rows)
        new_row = np.full(len(parents) + 1, NOWHERE)  # the extra entry maps NOWHERE, which is -1, to itself
        new_row[needed] = np.arange(len(needed))
        self.views, self.views_per_block = range(view_count), max(_BLOCK // len(needed), 1)
        self._hierarchy, self._wanted = Hierarchy(needed, new_row[parents[needed]]), as_slice(new_row[rows])
        self._linear = np.where(moves[needed, None, None], table.linear[needed], world_linear[0, needed])
        self._translation = np.where(
            moves[needed, None], table.translation[needed], world_translation[0, needed]
        )
        self._linear_assignments = [_assignment(override, needed) for override in linear]
        self._translation_assignments = [_assignment(override, needed) for override in translation]

    def in_views(self, views: slice) -> tuple[Floats, Floats]:
        """Return the rows' (N, M, 3, 3) linear parts and (N, M, 3) translations in some of the views."""
        local_linear = self._overridden(self._linear, self._linear_assignments, views)
        local_translation = self._overridden(self._translation, self._translation_assignments, views)
        linear = self._hierarchy.world_linear(local_linear)
        translation = self._hierarchy.world_translation(local_translation, linear)
        return pick(linear, self._wanted), pick(translation, self._wanted)

    def _overridden(self, own: Floats, assignments: list[_Assignment], views: slice) -> Floats:
        """Return a copy of the nodes' `own` values for each of some views, with the overrides applied."""
        local = own[None].repeat(len(self.views[views]), axis=0)
        for rows, columns, values in assignments:
            local[:, rows] = values[views, columns]
        return local


def _assignment(override: Override, rows: Array) -> _Assignment:
    """Return how to apply an override to an array that holds only these `rows` of the table."""
    columns = override.column_of_row[rows]
    overridden = np.flatnonzero(columns >= 0)
    columns = columns[overridden]
    in_order = (columns[1:] > columns[:-1]).all()
    return _Assignment(as_slice(overridden), as_slice(columns) if in_order else columns, override.values)
