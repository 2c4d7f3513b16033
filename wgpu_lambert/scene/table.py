"""The columns that hold a scene's nodes, one row each, in the order of their ids."""

import os
import threading
import weakref
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, read_only, unless_equal
from .._util.transform import joined, linear_from_parts, parts_from_linear, product
from ..geometry.base import Geometry
from ..snapshot.hierarchy import Hierarchy, row_of_id, subtree_rows
from ..snapshot.lookup import ChildIndex, NameIndex
from .animation.cast import Cast

# Bits that say what has changed. CONTENT is what nodes hold or show, and STRUCTURE is the tree itself.
TRANSLATION, LINEAR, CONTENT, STRUCTURE = 1, 2, 4, 8
EVERYTHING = TRANSLATION | LINEAR | CONTENT | STRUCTURE

NOWHERE = -1
"""The parent of a root, and the row of a node that was removed."""

_BLANK_ROW: dict[str, Any] = {
    "ids": np.int32(0),
    "alive": np.True_,
    "parent": np.intp(NOWHERE),
    "child_count": np.int32(0),
    "instance_count": np.int32(-1),
    "linear": np.eye(3),
    "translation": np.zeros(3),
    "rotation": np.array([0.0, 0.0, 0.0, 1.0]),
    "scale": np.ones(3),
    "visible": np.True_,
    "thing": np.array(None),
    "material": np.array(None),
    "name": np.array(None),
}
_FIRST_COLUMNS = {name: np.asarray(blank)[None].repeat(8, axis=0) for name, blank in _BLANK_ROW.items()}
_SHORT_WALK = 32  # ancestors that a Python loop visits in about the time of a few calls to numpy


class CopiedNodes(NamedTuple):
    """The `columns` of a table's living rows, and the `casts` of its animations."""

    columns: dict[str, Array]
    casts: tuple[Cast, ...]


class NodeTable:
    """A scene's nodes as columns, of which the first `count` rows are in use. Hold `lock` to use it.

    Code that writes to a column must also set the matching bit of `changed`. Only this class writes to
    `parent` and `name`, because it keeps an index of each. A removed node leaves an empty row, and those are
    deleted all at once when they outnumber the others.
    """

    ids: Array
    alive: Array  # False once the node is removed
    parent: Array
    child_count: Array
    instance_count: Array  # how many instances are in the rows right after this one; -1 for a plain node
    linear: Array  # with `translation`, the transform relative to the parent
    translation: Array
    rotation: Array  # a quaternion; with `scale`, it decomposes `linear`. NaN until that is first needed
    scale: Array
    visible: Array
    thing: Array  # geometry, a light or None
    material: Array
    name: Array

    def __init__(self, node_class: type, instances_class: type) -> None:
        self._handle_classes = node_class, instances_class
        self.lock = threading.RLock()
        self._handles: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        # It tells which scene a frame shows, even after both have been pickled.
        self.scene_token = int.from_bytes(os.urandom(8))
        self.count = self.next_id = self._removed_count = 0
        self.changed = EVERYTHING
        self.casts: tuple[Cast, ...] = ()
        self._hierarchy = Hierarchy(np.zeros(0, np.int32), np.zeros(0, np.intp), self.scene_token)
        self._world = np.zeros((1, 0, 3, 3)), np.zeros((1, 0, 3))
        self._ancestors_visited = 0  # by `world_matrix`, since `world` last ran
        self._child_index: ChildIndex | None = None
        self._name_index: NameIndex | None = None
        self.changed_since_snapshot = 0  # `world` moves the bits of `changed` here
        vars(self).update({name: column.copy() for name, column in _FIRST_COLUMNS.items()})

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            columns = self._columns(np.arange(self.count))
            counts = self.count, self.next_id, self._removed_count, self.scene_token
            return {
                "classes": self._handle_classes,
                "columns": columns,
                "counts": counts,
                "casts": self.casts,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        NodeTable.__init__(self, *state["classes"])
        self.count, self.next_id, self._removed_count, self.scene_token = state["counts"]
        self._store(state["columns"], self.count)
        self.casts = state["casts"]

    @property
    def living_count(self) -> int:
        """The number of rows that have not been removed."""
        return self.count - self._removed_count

    def append(self, count: int, parent: int) -> int:
        """Add `count` blank children of the row `parent`, and return the first one's row."""
        start = self._grow(count)
        if parent != NOWHERE:
            self.parent[start : self.count] = parent
            self.child_count[parent] += count
        self._index_from(start)
        return start

    def _living_columns(self) -> dict[str, Array]:
        """Return a copy of the columns without the removed rows."""
        alive = self.alive[: self.count]
        columns = self._columns(np.flatnonzero(alive))
        columns["parent"] = np.append(np.cumsum(alive) - 1, NOWHERE)[columns["parent"]]
        return columns

    def living_casts(self) -> tuple[Cast, ...]:
        """Return `casts`, having dropped those whose nodes have all been removed."""
        self.casts = tuple(cast for cast in self.casts if self.rows_of(cast.ids)[1].any())
        return self.casts

    def unshare_rigged(self, rows: slice) -> None:
        """Give rows copies of the geometry that animations move, so that posing them poses no other scene."""
        things = self.thing[rows].tolist() if self.casts else []
        rigged = {each for each in things if isinstance(each, Geometry) and each.shape.rig is not None}
        copies = {id(each): copy(each) for each in rigged}
        if copies:
            self.thing[rows] = [copies.get(id(each), each) for each in things]

    def copied(self) -> CopiedNodes:
        """Return what another table can `append_copied`."""
        return CopiedNodes(self._living_columns(), self.living_casts())

    def append_copied(self, copied: CopiedNodes, parent: int) -> slice:
        """Add another table's nodes under the row `parent`, with new ids. Return their rows."""
        columns = copied.columns
        above = columns["parent"]
        start = self._grow(len(above))
        rows = slice(start, self.count)
        for name, column in columns.items():
            if name != "ids":
                getattr(self, name)[rows] = column
        self.parent[rows] = np.where(above == NOWHERE, parent, above + start)
        if parent != NOWHERE:
            self.child_count[parent] += np.count_nonzero(above == NOWHERE)
        self._index_from(start)
        if copied.casts:
            self.casts += tuple(cast.renumbered(columns["ids"], self.ids[rows]) for cast in copied.casts)
            self.unshare_rigged(rows)
        return rows

    def reparent(self, row: int, parent: int) -> None:
        """Move a row under the row `parent`."""
        self._record_child(self.parent.item(row), row, False)
        self._record_child(parent, row, True)
        self.parent[row] = parent

    def remove(self, row: int) -> None:
        """Remove a row and its descendants. Other rows may move."""
        rows = self.subtree(row)
        self._record_child(self.parent.item(row), row, False)
        self.alive[rows], self.parent[rows] = False, NOWHERE
        self.thing[rows] = self.material[rows] = self.name[rows] = None
        for node_id in self.ids[rows].tolist():
            if (handle := self._handles.pop(node_id, None)) is not None:
                handle._row = NOWHERE
        self._removed_count += len(rows)
        if 2 * self._removed_count > self.count:
            self._compact()

    def subtree(self, row: int) -> Array:
        """Return the rows of a node and its descendants."""
        if not self.child_count[row]:
            return np.array([row])
        return subtree_rows(row, self.parent[: self.count], self.child_count, self._indexed_children())

    def children(self, row: int) -> Array:
        """Return the rows directly below a row or NOWHERE: the same array object until they change."""
        return self._indexed_children().children(row)

    def is_within(self, row: int, ancestor: int) -> bool:
        """Return whether a row, or NOWHERE, is `ancestor` or lies below it."""
        # A path up to `ancestor` cannot be longer than the number of parents in its subtree. Counting those
        # while climbing lets the search stop early: it costs the lesser of the depth and the subtree's size.
        groups = None
        while True:
            for _ in range(_SHORT_WALK):
                if row in (ancestor, NOWHERE):
                    return row == ancestor
                row = self.parent.item(row)
            groups = groups or self._indexed_children().walk_below(ancestor, self.child_count)
            if next(groups, None) is None:
                return False

    def node(self, row: int) -> Any:
        """Return the `Node` for a row: the same object while it is held, even if its row moves."""
        node_id = int(self.ids[row])
        handle: Any = self._handles.get(node_id)
        if handle is None:
            kind: Any = self._handle_classes[bool(self.instance_count[row] >= 0)]
            handle = kind.__new__(kind)
            handle._table, handle._id, handle._row = self, node_id, row
            self._handles[node_id] = handle
        return handle

    def row_of(self, node_id: int) -> int:
        """Return the row of an id, or NOWHERE."""
        row = row_of_id(node_id, self.ids[: self.count])
        return row if row != NOWHERE and self.alive[row] else NOWHERE

    def rows_of(self, ids: Array) -> tuple[Array, Array]:
        """Return the rows of (m,) int32 ids, and which of them are still in the table."""
        rows = self.ids[: self.count].searchsorted(ids)
        found = rows < self.count
        found[found] = (self.ids[rows[found]] == ids[found]) & self.alive[rows[found]]
        return rows, found

    def row_named(self, name: str) -> int:
        """Return the first row with a name, or NOWHERE."""
        if self._name_index is None:
            self._name_index = NameIndex(self.name[: self.count])
        row = self._name_index.first(name, self.name)
        return NOWHERE if row is None else row

    def rename(self, row: int, name: str | None) -> None:
        """Give a row a name, or none."""
        self.name[row] = name
        if name is not None and self._name_index is not None:
            self._name_index.record(name, row)
            self._drop_stale_indices(0)

    def is_instance(self, row: int) -> bool:
        """Return whether a row is one of its parent's instances."""
        parent = self.parent[row]
        return bool(parent != NOWHERE and 0 < row - parent <= self.instance_count[parent])

    def set_linear(self, rows: int | slice | Array, linear: Floats) -> None:
        """Give rows their (..., 3, 3) linear parts."""
        self.linear[rows], self.rotation[rows, 0] = linear, np.nan
        self.changed |= LINEAR

    def set_parts(self, row: int, rotation: list[float], scale: list[float]) -> None:
        """Give a row a unit quaternion and a scale, kept so that they read back as they were set."""
        self.rotation[row], self.scale[row] = rotation, scale
        self.linear[row] = linear_from_parts(rotation, scale)
        self.changed |= LINEAR

    def parts(self, row: int) -> tuple[Floats, Floats]:
        """Return a row's (4,) quaternion and (3,) scale, as views of their columns."""
        if self.rotation[row, 0] != self.rotation[row, 0]:  # NaN
            self.rotation[row], self.scale[row] = parts_from_linear(self.linear[row])
        return self.rotation[row], self.scale[row]

    def world(self) -> tuple[Hierarchy, Floats, Floats]:
        """Return the hierarchy and every row's (1, n, 3, 3) and (1, n, 3) world transform, all immutable."""
        changed, count = self.changed, self.count
        if changed & STRUCTURE:
            old = self._hierarchy
            ids = unless_equal(self.ids[:count].copy(), old.ids)
            parents = unless_equal(self.parent[:count].copy(), old.parents)
            if ids is not old.ids or parents is not old.parents:
                self._hierarchy = Hierarchy(ids, parents, self.scene_token)
        linear, translation = self._world
        if changed & LINEAR:
            linear = read_only(self._hierarchy.world_linear(self.linear[None, :count]))
        if changed & (LINEAR | TRANSLATION):
            translation = read_only(self._hierarchy.world_translation(self.translation[None, :count], linear))
        self._world = linear, translation
        self.changed_since_snapshot |= changed
        self.changed = self._ancestors_visited = 0
        return self._hierarchy, linear, translation

    def world_matrix(self, row: int) -> Floats:
        """Return one row's (4, 4) world matrix."""
        # After an edit, multiplying up one node's ancestors is cheaper than updating every node. Once such
        # climbs add up to more than an update would cost, update.
        if not self.changed or self._ancestors_visited > _SHORT_WALK * self.count:
            _, linear, translation = self.world()
            return joined(linear[0, row], translation[0, row])
        path = [row]
        while (row := self.parent.item(row)) != NOWHERE:
            path.append(row)
        self._ancestors_visited += len(path)
        return product(joined(self.linear.take(path[::-1], 0), self.translation.take(path[::-1], 0)))

    def _grow(self, count: int) -> int:
        """Add `count` blank rows with new ids, and return the first."""
        start, stop = self.count, self.count + count
        if self.next_id + count > np.iinfo(np.int32).max:
            raise ValueError("this scene has used all 2**31 node ids: add it to a new Scene")
        if stop > len(self.ids):
            self._store(self._columns(slice(0, start)), max(stop, 2 * start))
        self.ids[start:stop] = np.arange(self.next_id, self.next_id + count)
        self.count, self.next_id = stop, self.next_id + count
        self.changed = EVERYTHING
        return start

    def _record_child(self, parent: int, row: int, is_child: bool) -> None:
        """Record in the counts and the index that a row becomes a child of `parent`, or stops being one."""
        if parent != NOWHERE:
            self.child_count[parent] += 1 if is_child else -1
        if self._child_index is not None:
            self._child_index.record(parent, row, is_child)
            self._drop_stale_indices(0)
        self.changed = EVERYTHING

    def _indexed_children(self) -> ChildIndex:
        if self._child_index is None:
            # Removed rows get a parent that cannot exist, so that they are not listed as roots.
            parents = np.where(self.alive[: self.count], self.parent[: self.count], NOWHERE - 1)
            self._child_index = ChildIndex(parents)
        return self._child_index

    def _index_from(self, start: int) -> None:
        """Add the new rows, from `start` on, to the indices of children and of names."""
        self._drop_stale_indices(self.count - start)
        if self._child_index is not None:
            for row in range(start, self.count):
                self._child_index.record(self.parent.item(row), row, True)
        if self._name_index is not None:
            for row in range(start, self.count):
                self.rename(row, self.name[row])

    def _drop_stale_indices(self, coming_edits: int) -> None:
        """Drop an index once it has had so many edits that building a new one is no dearer."""
        most_edits = self.count // 2 - coming_edits
        if self._child_index is not None and self._child_index.edits > most_edits:
            self._child_index = None
        if self._name_index is not None and self._name_index.edits > most_edits:
            self._name_index = None

    def _compact(self) -> None:
        """Delete the rows of removed nodes, and tell each `Node` its new row."""
        new_rows = (np.cumsum(self.alive[: self.count]) - 1).tolist()
        columns = self._living_columns()
        self.count, self._removed_count = len(columns["ids"]), 0
        self._store(columns, 2 * self.count)
        self._child_index = self._name_index = None
        self.living_casts()
        for handle in list(self._handles.values()):
            handle._row = new_rows[handle._row]

    def _columns(self, rows: slice | Array) -> dict[str, Array]:
        return {name: getattr(self, name)[rows] for name in _BLANK_ROW}

    def _store(self, columns: dict[str, Array], capacity: int) -> None:
        """Replace every column by a copy from `columns` that has room for `capacity` rows."""
        stored = {}
        for name, blank in _BLANK_ROW.items():
            stored[name] = column = np.empty((capacity, *blank.shape), dtype=blank.dtype)
            column[: self.count], column[self.count :] = columns[name], blank
        for name, column in stored.items():  # only now, so that running out of memory changes nothing
            setattr(self, name, column)
