"""Passing things down a forest that is given as each row's parent row, -1 for a root. No recursion."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from .._util.arrays import Array, Floats, HoldsArrays
from .lookup import ChildIndex

Rows = slice | Array

_MANY_SIBLINGS = 256  # enough to be worth a step of their own, with one matrix product for them all
_ROWS_PER_VISIT = 256  # numpy passes over about so many rows while Python visits one group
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


def family(row: int, parents: Array, child_counts: Array, index: ChildIndex) -> Array:
    """Return the rows of a node and its descendants, in time that is in proportion to their number."""
    parts = [np.array([row])]
    for children in index.below(row, child_counts):
        parts.append(children)
        if (len(parts) - 2) * _ROWS_PER_VISIT > len(parents):
            return with_descendants(parents, row)
    return np.concatenate(parts)


def as_slice(rows: Array) -> Rows:
    """Return sorted `rows` as a slice if they are consecutive, which indexes without a copy."""
    consecutive = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1
    return slice(int(rows[0]), int(rows[-1]) + 1) if consecutive else rows


def place_of(node_id: int, ids: Array) -> int:
    """Return where an id is in sorted (n,) int32 `ids`, or -1."""
    if not (len(ids) and 0 <= node_id <= ids.item(-1)):
        return -1
    # With a wider key, numpy would first convert all the ids.
    place = int(ids.searchsorted(np.int32(node_id)))
    return place if ids[place] == node_id else -1


def pick(values: Array, rows: Rows) -> Array:
    """Return `values[:, rows]`, by the quickest way."""
    return values[:, rows] if isinstance(rows, slice) else values.take(rows, axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(HoldsArrays):
    """Who descends from whom: sorted (n,) `ids`, (n,) `parents` as rows, and a mark of their scene."""

    ids: Array
    parents: Array
    scene_mark: int = 0

    def family(self, node_id: int) -> Array:
        """Return the ids of a node and its descendants: none if it is not here."""
        if (row := place_of(node_id, self.ids)) < 0:
            return self.ids[:0]
        return self.ids[family(row, self.parents, *self._children)]

    def world_linear(self, local: Floats) -> Floats:
        """Return new (P, n, 3, 3) linear parts in world space, from each row's in its parent's space."""
        world = local.copy()
        for rows, parents in self._steps:
            if not isinstance(parents, int):
                world[:, rows] = pick(world, parents) @ pick(world, rows)
            elif np.count_nonzero(world[:, parents] != _IDENTITY):
                # One large product on flattened matrices is ten times as fast as many small ones.
                spread = np.einsum("pik,jl->pkjil", world[:, parents], _IDENTITY).reshape(-1, 9, 9)
                children = pick(world, rows)
                world[:, rows] = (children.reshape(len(world), -1, 9) @ spread).reshape(children.shape)
        return world

    def world_translation(self, local: Floats, world_linear: Floats) -> Floats:
        """Return new (P, n, 3) translations in world space, from each row's in its parent's space."""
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

    @cached_property
    def _children(self) -> tuple[Array, ChildIndex]:
        return np.bincount(self.parents + 1, minlength=len(self.parents) + 1)[1:], ChildIndex(self.parents)

    @cached_property
    def _steps(self) -> list[tuple[Rows, int | Array]]:
        """The rows below the roots, a level at a time, each with its parent or with the one they share."""
        parents = self.parents
        children = np.flatnonzero(parents >= 0)
        if len(children) == 0:
            return []
        depth = inherit(parents, (parents >= 0).astype(np.intp))[children]
        above = parents[children]
        shared = np.where(np.bincount(above)[above] >= _MANY_SIBLINGS, above + 1, 0)
        keys = depth * (len(parents) + 1) + shared
        order = np.argsort(keys, kind="stable")
        children, above, shared = children[order], above[order], shared[order]
        cuts = [0, *(np.flatnonzero(np.diff(keys[order])) + 1).tolist(), len(children)]
        return [
            (as_slice(children[start:stop]), int(above[start]) if shared[start] else above[start:stop])
            for start, stop in pairwise(cuts)
        ]
