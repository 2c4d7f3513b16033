"""Operations on a tree of nodes that is stored as an array of each row's parent row, with -1 for a root.

They work on whole arrays and never recurse, so a tree may be very wide or very deep.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, HoldsArrays
from .lookup import ChildIndex

Rows = slice | Array

_MANY_SIBLINGS = 256  # so many children of one parent are transformed in a single matrix product
_ROWS_PER_VISIT = 256  # rows that numpy scans in the time that Python takes to visit one parent
_IDENTITY = np.eye(3)


def inherit(parents: Array, values: Array) -> Array:
    """Return each row's (n, ...) value plus those of all its ancestors. For booleans, plus is "or"."""
    total, above = values.copy(), parents.copy()
    rows = np.flatnonzero(above >= 0)
    while len(rows):  # each round doubles the generations counted
        ancestors = above[rows]
        total[rows] += total[ancestors]
        above[rows] = above[ancestors]
        rows = rows[above[rows] >= 0]
    return total


def with_descendants(parents: Array, rows: int | Array) -> Array:
    """Return the sorted rows that are among `rows` or descend from them."""
    marks = np.zeros(len(parents), dtype=bool)
    marks[rows] = True
    return np.flatnonzero(inherit(parents, marks))


def with_ancestors(parents: Array, rows: Array) -> Array:
    """Return the sorted rows that are among `rows` or lie above them."""
    # The last entry stands for "no parent", which -1 indexes.
    marks, above = np.zeros(len(parents) + 1, dtype=bool), np.append(parents, -1)
    marks[rows] = True
    while (ancestors := above[marks]).max(initial=-1) >= 0:  # each round doubles the generations marked
        marks[ancestors] = True
        above = above[above]
    return np.flatnonzero(marks[:-1])


def nearest_marked(parents: Array, marks: Array) -> Array:
    """Return for each row the nearest of itself and its ancestors that (n,) `marks` has set, or else -1."""
    nearest = np.append(np.where(marks, np.arange(len(parents)), parents), -1)
    while np.count_nonzero((further := nearest[nearest]) != nearest):
        nearest = further
    return nearest[:-1]


def subtree_rows(row: int, parents: Array, child_counts: Array, index: ChildIndex) -> Array:
    """Return the rows of a node and its descendants, in time that is in proportion to their number."""
    parts = [np.array([row])]
    for children in index.walk_below(row, child_counts):
        parts.append(children)
        if (len(parts) - 2) * _ROWS_PER_VISIT > len(parents):  # scanning all rows is now the quicker way
            return with_descendants(parents, row)
    return np.concatenate(parts)


def as_slice(rows: Array) -> Rows:
    """Return sorted `rows` as a slice if they are consecutive, which indexes without a copy."""
    consecutive = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1
    return slice(int(rows[0]), int(rows[-1]) + 1) if consecutive else rows


def row_of_id(node_id: int, ids: Array) -> int:
    """Return where an id is in sorted (n,) int32 `ids`, or -1."""
    if not (len(ids) and 0 <= node_id <= ids.item(-1)):
        return -1
    # Given a Python int, numpy would first convert all the ids to int64.
    row = int(ids.searchsorted(np.int32(node_id)))
    return row if ids[row] == node_id else -1


def pick(values: Array, rows: Rows) -> Array:
    """Return `values[:, rows]`. For an array of rows, `take` is faster than indexing."""
    return values[:, rows] if isinstance(rows, slice) else values.take(rows, axis=1)


class _Step(NamedTuple):
    """Rows of one depth that are transformed together."""

    rows: Rows
    parents: int | Array
    """The row of the one parent that they share, or the parent row of each."""


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(HoldsArrays):
    """A scene's tree of nodes at one moment."""

    ids: Array
    """(n,) int32 node ids, sorted."""
    parents: Array
    """(n,): the row of each node's parent, or -1."""
    scene_token: int = 0
    """A random number that identifies the scene, since ids alone are the same in every scene."""

    def subtree(self, node_id: int) -> Array:
        """Return the ids of a node and its descendants: none if it is not here."""
        if (row := row_of_id(node_id, self.ids)) < 0:
            return self.ids[:0]
        return self.ids[subtree_rows(row, self.parents, self._child_counts, self._child_index)]

    def labels(self, listed: Array) -> Array:
        """Return for each row the index in (k,) `listed` ids of its nearest listed ancestor or itself, or -1.

        An id that is listed twice has its first index.
        """
        ids, firsts = np.unique(listed, return_index=True)
        is_listed = np.isin(self.ids, ids)
        own = np.full(len(self.ids) + 1, -1, dtype=np.int32)  # The last entry is what -1 indexes.
        own[:-1][is_listed] = firsts[ids.searchsorted(self.ids[is_listed])]
        return own[nearest_marked(self.parents, is_listed)]

    def world_linear(self, local: Floats) -> Floats:
        """Return (N, n, 3, 3) linear parts in world space for N views, given those relative to parents."""
        world = local.copy()
        for rows, parents in self._steps:
            if not isinstance(parents, int):
                world[:, rows] = pick(world, parents) @ pick(world, rows)
            elif np.count_nonzero(world[:, parents] != _IDENTITY):
                # One large product on flattened matrices is ten times as fast as many small ones.
                flat_parent = np.einsum("pik,jl->pkjil", world[:, parents], _IDENTITY).reshape(-1, 9, 9)
                children = pick(world, rows)
                world[:, rows] = (children.reshape(len(world), -1, 9) @ flat_parent).reshape(children.shape)
        return world

    def world_translation(self, local: Floats, world_linear: Floats) -> Floats:
        """Return (N, n, 3) translations in world space for N views, given those relative to parents."""
        world = local.copy()
        for rows, parents in self._steps:
            if not isinstance(parents, int):
                turned = np.einsum("pnij,pnj->pni", pick(world_linear, parents), pick(world, rows))
                world[:, rows] = turned + pick(world, parents)
                continue
            if np.count_nonzero(world_linear[:, parents] != _IDENTITY):
                world[:, rows] = pick(world, rows) @ world_linear[:, parents].swapaxes(1, 2)
            if np.count_nonzero(world[:, parents]):
                for axis in range(3):
                    world[:, rows, axis] += world[:, parents, axis, None]
        return world

    def to_world(self, matrices: Floats) -> None:
        """Make local (n, 3, 4, N) matrices those in the world. For few nodes in many views it is quickest."""
        for rows, parents in self._steps:
            above = matrices.take(np.atleast_1d(parents), axis=0)
            below = np.einsum("nijv,njkv->nikv", above[:, :, :3], matrices[rows])
            below[:, :, 3] += above[:, :, 3]
            matrices[rows] = below

    @cached_property
    def _child_counts(self) -> Array:
        return np.bincount(self.parents + 1, minlength=len(self.parents) + 1)[1:]

    @cached_property
    def _child_index(self) -> ChildIndex:
        return ChildIndex(self.parents)

    @cached_property
    def _steps(self) -> list[_Step]:
        """All rows but the roots, in groups ordered by depth, so that parents come before their children."""
        parents = self.parents
        children = np.flatnonzero(parents >= 0)
        if len(children) == 0:
            return []
        depth = inherit(parents, (parents >= 0).astype(np.intp))[children]
        above = parents[children]
        shared_parent = np.where(np.bincount(above)[above] >= _MANY_SIBLINGS, above + 1, 0)
        keys = depth * (len(parents) + 1) + shared_parent
        order = np.argsort(keys, kind="stable")
        children, above, shared_parent = children[order], above[order], shared_parent[order]
        cuts = [0, *(np.flatnonzero(np.diff(keys[order])) + 1).tolist(), len(children)]
        return [
            _Step(
                as_slice(children[start:stop]),
                int(above[start]) if shared_parent[start] else above[start:stop],
            )
            for start, stop in pairwise(cuts)
        ]
