"""Checking `per_view`, and copying its arrays, so that later edits to them change no picture."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Array, Dimensions, check_finite, located, numeric, read_only
from ..._util.transform import check_last_rows
from ...animation.played import PlayedMatrices
from ...animation.rig import PerViewVertices, Poses
from ...color import rgba, rgba_rows
from ...geometry.base import Geometry, checked_vertices
from ...snapshot.hierarchy import inherit, nearest_marked, with_ancestors
from ...snapshot.motion import Visibility
from ..node import Instances, Node
from ..table import NOWHERE, NodeTable
from .transforms import Override

PerView = Mapping[Node, Mapping[str, Any]]
"""For some nodes, values with a leading N that stand in for their own: see `Scene.snapshot`."""

_BLOCK = 1 << 20  # visibility switches computed at a time
_IDENTITY, _ORIGIN, _DARK = np.eye(4), np.zeros(3), np.zeros(())
_KINDS = ("matrix", "position", "vertices", "visible", "color", "intensity")
_PLURALS = {"matrices": "matrix", "positions": "position", "colors": "color"}  # for instances
_VALUE_SHAPES: dict[str, tuple[Dimensions, ...]] = {
    "matrix": ((4, 4),),
    "position": ((3,),),
    "visible": ((),),
    "color": ((3,), (4,)),
    "intensity": ((),),
}


class _Given(NamedTuple):
    """One array of `per_view`, as the user gave it, and the rows of the table that it is for."""

    name: str
    """What error messages call it."""
    order: int
    """Its position among all the arrays given. Where two set the same thing, the later one wins."""
    rows: range
    values: Any
    """An array, or for vertices perhaps `Poses`."""

    @property
    def span(self) -> slice:
        return slice(self.rows.start, self.rows.stop)


class PerViewRequest:
    """A checked copy of `per_view`, by row of the table. `shown` (n,) says which rows are shown without it.

    In a view that hides a node, its values may be anything, such as the NaN of a tracker that has lost it.
    The copy replaces them with those of the first view that shows the node, so that bounds do not grow.
    """

    def __init__(self, table: NodeTable, per_view: PerView, shown: Array) -> None:
        self.view_count = 0
        self._table, self._shown = table, shown
        given = self._read_all(per_view)
        self.visibility = self._visibility(given["visible"]) if given["visible"] else None
        self.vertices = [(each.span, self._poses(each)) for each in given["vertices"]]
        self.colors = self._colors(given["color"]) if given["color"] else None
        self.intensities = self._gathered(given["intensity"], _DARK) if given["intensity"] else None
        self.linear: list[Override] = []
        self.translation: list[Override] = []
        if given["matrix"]:
            matrices, columns = self._gathered(given["matrix"], _IDENTITY)
            self.linear.append(Override(matrices[..., :3, :3], columns))
            self.translation.append(Override(matrices[..., :3, 3], columns))
        if given["position"]:
            positions, columns = self._gathered(given["position"], _ORIGIN)
            if given["matrix"]:  # a matrix that is given after a position replaces it
                columns[self._last_given(given["matrix"]) > self._last_given(given["position"])] = NOWHERE
            self.translation.append(Override(positions, columns))

    def _read_all(self, per_view: PerView) -> dict[str, list[_Given]]:
        if not isinstance(per_view, Mapping):
            raise TypeError(f"per_view must be a dict from nodes to dicts, not {type(per_view).__name__}")
        given: dict[str, list[_Given]] = {kind: [] for kind in _KINDS}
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
                kind, rows, values = _read_entry(node, key, value, name)
                if len(values) == 0 or self.view_count not in (0, len(values)):
                    wanted = f"{self.view_count} like the others" if self.view_count else "at least 1"
                    raise ValueError(f"{name} has {len(values)} views, but must have {wanted}")
                self.view_count = len(values)
                if isinstance(values, PlayedMatrices):
                    if not self._carries_something[rows.start]:
                        continue
                    values = np.asarray(values)
                given[kind].append(_Given(name, order, rows, values))
        return given

    @cached_property
    def _carries_something(self) -> Array:
        """(n,) bools: whether each row, or any below it, holds geometry or a light."""
        table = self._table
        holders = np.flatnonzero(table.thing[: table.count] != None)  # noqa: E711
        carries = np.zeros(table.count, dtype=bool)
        carries[with_ancestors(table.world()[0].parents, holders)] = True
        return carries

    def _visibility(self, given: list[_Given]) -> Visibility:
        """Return the visibility of each row of the table.

        There is a switch for each row that is given "visible", then one that is always off and one always on.
        """
        table, (column, total) = self._table, self._columns(given)
        switches = np.empty((self.view_count, total + 2), dtype=bool)
        always_off, always_on = total, total + 1
        switches[:, total:] = False, True
        for each, target in zip(given, _column_views(given, switches), strict=True):
            np.not_equal(each.values, 0, out=target)
        parents, is_given = table.world()[0].parents, column != NOWHERE
        # A row follows its own switch, or else that of its nearest ancestor that has one.
        nearest = nearest_marked(parents, is_given)
        switch = np.append(column, always_on)[nearest]
        always_hidden = inherit(parents, ~(is_given | table.visible[: table.count]))
        switch[always_hidden] = always_off
        # Switches form a hierarchy of their own: each is off wherever one above it is off.
        nested = np.flatnonzero(is_given & (parents != NOWHERE))
        above = np.full(total + 2, NOWHERE)
        above[column[nested]] = np.where(switch[parents[nested]] < total, switch[parents[nested]], NOWHERE)
        if above.max() != NOWHERE:
            step = max(_BLOCK // len(above), 1)
            for start in range(0, self.view_count, step):
                block = switches[start : start + step]
                block[:] = ~inherit(above, np.ascontiguousarray(~block.T)).T
        return Visibility(read_only(switches), switch)

    def _hidden(self, rows: slice) -> Array:
        """Return (1 or N, M) bools: whether each of M rows is hidden in each view."""
        return ~self._shown[None, rows] if self.visibility is None else ~self.visibility.of(rows)

    def _colors(self, given: list[_Given]) -> Override:
        """Return all the colours, as (N, C, 4) sRGB floats."""
        column, total = self._columns(given)
        values = np.empty((self.view_count, total, 4), np.float32)
        for each, target in zip(given, _column_views(given, values), strict=True):
            hidden = np.broadcast_to(self._hidden(each.span), (self.view_count, len(each.rows)))
            shown = ~hidden.reshape(target.shape[:-1])
            target[~shown] = 1
            if shown.any():
                # A value that is shown stands in for the hidden ones, so that errors give the user's indices.
                channels = np.where(shown[..., None], each.values, each.values[shown][0])
                rows = rgba_rows(channels.reshape(-1, channels.shape[-1]), each.name, shown.size)
                target[...] = rows.reshape(target.shape)
        return Override(read_only(values), column)

    def _poses(self, given: _Given) -> PerViewVertices:
        """Return a checked copy of (N, V, 3) vertices."""
        if isinstance(given.values, Poses):  # which cannot be edited
            return given.values
        poses, hidden = given.values, np.all(self._hidden(given.span), axis=1)
        if hidden.any():
            stand_in = 0 if hidden.all() else poses[hidden.argmin()]
            poses = np.where(hidden[:, None, None], stand_in, poses)
        return checked_vertices(poses, poses.shape, given.name)

    def _gathered(self, given: list[_Given], blank: Array) -> Override:
        """Return a checked copy of all the matrices, positions or intensities. `blank` is a valid one."""
        column, total = self._columns(given)
        all_float32 = all(each.values.dtype == np.float32 for each in given)
        values = np.empty((self.view_count, total, *blank.shape), np.float32 if all_float32 else np.float64)
        targets = _column_views(given, values)
        for each, target in zip(given, targets, strict=True):
            target[...] = each.values
        hidden = np.concatenate([self._hidden(each.span) for each in given], axis=1)
        where = hidden.reshape(*hidden.shape, *[1] * blank.ndim) if np.count_nonzero(hidden) else None
        if where is not None:  # hidden values must pass the checks, whatever they were
            np.copyto(values, blank, where=where)
        for each, target in zip(given, targets, strict=True):
            check_finite(target, each.name)
            if blank is _IDENTITY:
                check_last_rows(target, each.name)
            if blank is _DARK and target.min() < 0:
                raise ValueError(located(f"{each.name} must be at least 0", target < 0, target))
        if where is not None:
            np.copyto(values, values[hidden.argmin(axis=0), np.arange(total)], where=where)
        return Override(read_only(values), column)

    def _columns(self, given: list[_Given]) -> tuple[Array, int]:
        """Number the rows in `given` in turn. Return each table row's number or NOWHERE, and the total."""
        column, total = np.full(self._table.count, NOWHERE), 0
        for each in given:
            column[each.span] = np.arange(total, total := total + len(each.rows))
        return column, total

    def _last_given(self, given: list[_Given]) -> Array:
        """Return for each row of the table the `order` of the last of `given` that sets it, or 0."""
        order = np.zeros(self._table.count, dtype=np.intp)
        for each in given:
            order[each.span] = each.order
        return order


def _column_views(given: list[_Given], side_by_side: Array) -> list[Array]:
    """Return the part of an (N, M, ...) array that is for each of `given`, in the shape of its values."""
    targets, start = [], 0
    for each in given:
        per_instance = each.values.ndim == side_by_side.ndim
        targets.append(side_by_side[:, slice(start, start + len(each.rows)) if per_instance else start])
        start += len(each.rows)
    return targets


def _read_entry(node: Node, key: str, value: Any, name: str) -> tuple[str, range, Any]:
    """Check the shape of one entry of `per_view`. Return its key in the singular, its rows and its array.

    On a node with instances, an array may be for the node as a whole or have an axis for the instances.
    """
    row = node._current_row()
    own = range(row, row + 1)
    instances = range(row + 1, row + 1 + len(node)) if isinstance(node, Instances) else None
    if key == "vertices":
        rows = own if instances is None else instances
        if isinstance(value, Poses) and all(
            isinstance(each, Geometry) and each.shape.rig is value.rig
            for each in set(node._table.thing[rows.start : rows.stop])
        ):
            return key, rows, value
        return key, rows, numeric(value, name, ("N", _vertex_count(node._table, rows, name), 3))
    if key == "matrix" and isinstance(value, PlayedMatrices):
        return key, own, value
    per_instance = () if instances is None else (("N", len(instances)),)
    if key == "intensity" and node.light is None:
        raise ValueError(f"{name} needs a node that itself holds a light")
    kind = _PLURALS.get(key, key) if per_instance else key
    if kind not in _VALUE_SHAPES:
        known = ", ".join(f'"{each}"' for each in (*_KINDS, *(_PLURALS if per_instance else ())))
        raise ValueError(f"per_view takes {known}, not {key!r}")
    if kind == "color" and node.light is None and not _has_geometry(node._table, row):
        raise ValueError(f"{name} needs a node that holds a light, or has geometry in or below it")
    if kind == "color" and isinstance(value, list | tuple) and any(isinstance(each, str) for each in value):
        value = [rgba(each, f"{name} at index {view}") for view, each in enumerate(value)]
    leading: tuple[Dimensions, ...] = per_instance
    if key == kind:
        leading = (("N",),) if kind in ("position", "intensity") else (("N",), *per_instance)
    values = numeric(value, name, *[(*axes, *shape) for axes in leading for shape in _VALUE_SHAPES[kind]])
    is_for_all = values.ndim == 1 + len(_VALUE_SHAPES[kind][0])
    return kind, own if instances is None or is_for_all else instances, values


def _has_geometry(table: NodeTable, row: int) -> bool:
    return any(isinstance(each, Geometry) for each in table.thing[table.subtree(row)])


def _vertex_count(table: NodeTable, rows: range, name: str) -> int:
    """Return the number of vertices that the geometry in each of `rows` has."""
    things = set(table.thing[rows.start : rows.stop])
    counts = {thing._vertex_count if isinstance(thing, Geometry) else None for thing in things}
    if len(counts) != 1 or (count := counts.pop()) is None:
        raise ValueError(f"{name} needs a node that itself holds a mesh, points or lines: see its children")
    return count
