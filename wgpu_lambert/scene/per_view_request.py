"""Checking `per_view`, and copying its arrays, so that later edits to them change no picture."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array, Dimensions, check_finite, numeric, read_only
from .._util.transform import check_last_rows
from ..geometry.mesh import checked_vertices
from ..snapshot.hierarchy import inherit, nearest_marked
from ..snapshot.motion import Change, Visibility
from .node import Instances, Node
from .table import NOWHERE, NodeTable

PerView = Mapping[Node, Mapping[str, Any]]
"""For some nodes, values with a leading N that stand in for their own: see `Scene.snapshot`."""

_BLOCK = 1 << 20  # switches worked out at a time
_NO_MATRIX, _NO_POSITION = np.eye(4), np.zeros(3)


class _Given(NamedTuple):
    """The user's own array for some rows. Of all that is given, it is the `order`th, and later ones win."""

    name: str
    order: int
    rows: range
    values: Array

    @property
    def span(self) -> slice:
        return slice(self.rows.start, self.rows.stop)


class Request:
    """`per_view` for `count` views, by row. `shown` (n,) says which rows show without it.

    What is given for a node in a view that hides it may be anything, such as a tracker's NaN. The copies here
    hold in its place the value from the first view that shows the node, which widens no bounds.
    """

    def __init__(self, table: NodeTable, per_view: PerView, shown: Array) -> None:
        self.count = 0
        self._table, self._shown = table, shown
        given = self._read_all(per_view)
        self.visibility = self._visibility(given["visible"]) if given["visible"] else None
        self.vertices = [(each.span, self._poses(each)) for each in given["vertices"]]
        self.linear: list[Change] = []
        self.translation: list[Change] = []
        if given["matrix"]:
            matrices, columns = self._gathered(given["matrix"], _NO_MATRIX)
            self.linear.append(Change(matrices[..., :3, :3], columns))
            self.translation.append(Change(matrices[..., :3, 3], columns))
        if given["position"]:
            positions, columns = self._gathered(given["position"], _NO_POSITION)
            if given["matrix"]:
                columns[self._last_given(given["matrix"]) > self._last_given(given["position"])] = NOWHERE
            self.translation.append(Change(positions, columns))

    def _read_all(self, per_view: PerView) -> dict[str, list[_Given]]:
        if not isinstance(per_view, Mapping):
            raise TypeError(f"per_view must be a dict from nodes to dicts, not {type(per_view).__name__}")
        given: dict[str, list[_Given]] = {"matrix": [], "position": [], "vertices": [], "visible": []}
        order = 0
        for node, changes in per_view.items():
            if not isinstance(node, Node):
                raise TypeError(f"per_view's keys must be nodes, as scene.add returns, not {node!r}")
            if node._table is not self._table:
                raise ValueError(f"per_view names a node of another scene: {node!r}")
            if not isinstance(changes, Mapping):
                raise TypeError('per_view must give each node a dict, such as {"matrix": matrices}')
            for key, value in changes.items():
                name, order = f"per_view {key} of node {node.id}", order + 1
                kind, rows, values = _read(node, key, value, name)
                if len(values) == 0 or self.count not in (0, len(values)):
                    wanted = f"{self.count} like the others" if self.count else "at least 1"
                    raise ValueError(f"{name} has {len(values)} views, but must have {wanted}")
                self.count = len(values)
                given[kind].append(_Given(name, order, rows, values))
        return given

    def _visibility(self, given: list[_Given]) -> Visibility:
        """Return a switch for each row that is given, then one that is always off and one always on."""
        table, (column, total) = self._table, self._columns(given)
        switches = np.empty((self.count, total + 2), dtype=bool)
        switches[:, total:] = False, True
        for each, place in zip(given, _places(given, switches), strict=True):
            np.not_equal(each.values, 0, out=place)
        parents, is_given = table.world()[0].parents, column != NOWHERE
        # A row follows the nearest switch at or above it, and each switch is off where the one above it is.
        nearest = nearest_marked(parents, is_given)
        switch = np.append(column, total + 1)[nearest]
        off_for_good = inherit(parents, ~(is_given | table.visible[: table.count]))
        switch[off_for_good] = total
        nested = np.flatnonzero(is_given & (parents != NOWHERE))
        above = np.full(total + 2, NOWHERE)
        above[column[nested]] = np.where(switch[parents[nested]] < total, switch[parents[nested]], NOWHERE)
        if above.max() != NOWHERE:
            step = max(_BLOCK // len(above), 1)
            for start in range(0, self.count, step):
                block = switches[start : start + step]
                block[:] = ~inherit(above, np.ascontiguousarray(~block.T)).T
        return Visibility(read_only(switches), switch)

    def _hidden(self, rows: slice) -> Array:
        """Return (1 or N, M) bools."""
        return ~self._shown[None, rows] if self.visibility is None else ~self.visibility.of(rows)

    def _poses(self, given: _Given) -> Array:
        poses, hidden = given.values, np.all(self._hidden(given.span), axis=1)
        if hidden.any():
            stand_in = 0 if hidden.all() else poses[hidden.argmin()]
            poses = np.where(hidden[:, None, None], stand_in, poses)
        return checked_vertices(poses, poses.shape, given.name)

    def _gathered(self, given: list[_Given], blank: Array) -> tuple[Array, Array]:
        """Return the matrices or positions side by side, (N, M, ...), and the (n,) column of each row."""
        column, total = self._columns(given)
        narrow = all(each.values.dtype == np.float32 for each in given)
        values = np.empty((self.count, total, *blank.shape), np.float32 if narrow else np.float64)
        places = _places(given, values)
        for each, place in zip(given, places, strict=True):
            place[...] = each.values
        hidden = np.concatenate([self._hidden(each.span) for each in given], axis=1)
        where = hidden.reshape(*hidden.shape, *[1] * blank.ndim) if np.count_nonzero(hidden) else None
        if where is not None:
            np.copyto(values, blank, where=where)
        for each, place in zip(given, places, strict=True):
            check_finite(place, each.name)
            if blank is _NO_MATRIX:
                check_last_rows(place, each.name)
        if where is not None:
            np.copyto(values, values[hidden.argmin(axis=0), np.arange(total)], where=where)
        return read_only(values), column

    def _columns(self, given: list[_Given]) -> tuple[Array, int]:
        """Return each row's column or NOWHERE, with all that is given side by side, and their number."""
        column, total = np.full(self._table.count, NOWHERE), 0
        for each in given:
            column[each.span] = np.arange(total, total := total + len(each.rows))
        return column, total

    def _last_given(self, given: list[_Given]) -> Array:
        order = np.zeros(self._table.count, dtype=np.intp)
        for each in given:
            order[each.span] = each.order
        return order


def _places(given: list[_Given], side_by_side: Array) -> list[Array]:
    """Return the part of an (N, M, ...) array that is for each of `given`, in the shape of its values."""
    places, start = [], 0
    for each in given:
        in_bulk = each.values.ndim == side_by_side.ndim
        places.append(side_by_side[:, slice(start, start + len(each.rows)) if in_bulk else start])
        start += len(each.rows)
    return places


def _read(node: Node, key: str, value: Any, name: str) -> tuple[str, range, Array]:
    """Return the kind of a change, the rows that it is for, and its values, of which the shape is checked."""
    row = node._current_row()
    own, copies = (
        range(row, row + 1),
        range(row + 1, row + 1 + len(node)) if isinstance(node, Instances) else None,
    )
    if key == "vertices":
        rows = own if copies is None else copies
        return key, rows, numeric(value, name, ("N", _vertex_count(node._table, rows, name), 3))
    bulk = () if copies is None else (("N", len(copies)),)
    shapes: tuple[Dimensions, ...]
    tail: Dimensions
    if key == "visible":
        kind, shapes, tail = key, (("N",), *bulk), ()
    elif key == "matrix" or (key == "matrices" and bulk):
        kind, shapes, tail = "matrix", (("N",), *bulk) if key == "matrix" else bulk, (4, 4)
    elif key == "position" or (key == "positions" and bulk):
        kind, shapes, tail = "position", (("N",),) if key == "position" else bulk, (3,)
    else:
        more = ', "matrices", "positions"' if bulk else ""
        raise ValueError(f'per_view takes "matrix", "position", "vertices", "visible"{more}, not {key!r}')
    values = numeric(value, name, *[(*shape, *tail) for shape in shapes])
    return kind, own if copies is None or values.ndim == 1 + len(tail) else copies, values


def _vertex_count(table: NodeTable, rows: range, name: str) -> int:
    things = set(table.thing[rows.start : rows.stop])
    counts = {len(thing.vertices) if hasattr(thing, "vertices") else None for thing in things}
    if len(counts) != 1 or (count := counts.pop()) is None:
        raise ValueError(f"{name} needs a node that itself holds a mesh, points or lines: see its children")
    return count
