"""Snapshots of a scene that differs from view to view."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Array, Floats, finite, numeric, read_only
from .capture import Capture, Contents, kept_items
from .hierarchy import Hierarchy, inherit, pick, with_descendants
from .mesh import checked_vertices
from .node import Instances, Node
from .shape import Shape
from .snapshot import Items, Motion, Reach, Snapshot
from .table import NOWHERE, NodeTable
from .transform import affine

PerView = Mapping[Node, Mapping[str, Any]]
"""For some nodes, values with a leading N that stand in for their own: see `Scene.snapshot`."""

_Changes = list[tuple[Array, Array]]
"""(M,) rows, each time with their values."""


class _Request:
    """`per_view`, checked, by row. Values are (N, M, ...), but vertices, which rows share, are (N, V, 3)."""

    def __init__(self, table: NodeTable, per_view: PerView) -> None:
        self.count = 0
        self.linear: _Changes = []
        self.translation: _Changes = []
        self.visible: _Changes = []
        self.vertices: _Changes = []
        for node, changes in per_view.items():
            if not isinstance(node, Node):
                raise TypeError(f"per_view's keys must be nodes, as scene.add returns, not {node!r}")
            if node._table is not table:
                raise ValueError(f"per_view names a node of another scene: {node!r}")
            if not isinstance(changes, Mapping):
                raise TypeError('per_view must give each node a dict, such as {"matrix": matrices}')
            for key, value in changes.items():
                name = f"per_view {key} of node {node.id}"
                count = len(self._read(node, key, value, name))
                if count == 0 or self.count not in (0, count):
                    wanted = f"{self.count} like the others" if self.count else "at least 1"
                    raise ValueError(f"{name} has {count} views, but must have {wanted}")
                self.count = count

    def _read(self, node: Node, key: str, value: Any, name: str) -> Array:
        own = np.array([node._place()])
        copies = np.arange(len(node)) + (own + 1) if isinstance(node, Instances) else None
        if key == "vertices":
            rows = own if copies is None else copies
            self.vertices.append((rows, _vertices(node._table.thing[rows], value, name)))
            return self.vertices[-1][1]
        each = () if copies is None else (("N", len(copies)),)
        if key == "visible":
            values = numeric(value, name, ("N",), *each) != 0
            self.visible.append(
                (own, values[:, None]) if copies is None or values.ndim == 1 else (copies, values)
            )
        elif key == "matrix" or (key == "matrices" and each):
            shapes = [(*shape, 4, 4) for shape in ((("N",), *each) if key == "matrix" else each)]
            values = affine(value, name, *shapes)
            rows, values = (own, values[:, None]) if copies is None or values.ndim == 3 else (copies, values)
            self.linear.append((rows, values[..., :3, :3]))
            self.translation.append((rows, values[..., :3, 3]))
        elif key == "position":
            values = finite(value, name, ("N", 3))
            self.translation.append((own, values[:, None]))
        elif key == "positions" and copies is not None:
            values = finite(value, name, ("N", len(copies), 3))
            self.translation.append((copies, values))
        else:
            bulk = ', "matrices", "positions"' if each else ""
            raise ValueError(f'per_view takes "matrix", "position", "vertices", "visible"{bulk}, not {key!r}')
        return values


def _vertices(things: Array, value: Any, name: str) -> Array:
    counts = {len(thing.vertices) if hasattr(thing, "vertices") else None for thing in set(things)}
    if len(counts) != 1 or (count := counts.pop()) is None:
        raise ValueError(f"{name} needs a node that itself holds a mesh, points or lines: see its children")
    return checked_vertices(value, ("N", count, 3), name)


def vary(table: NodeTable, capture: Capture, still: Snapshot, per_view: PerView) -> Snapshot:
    """Return `still`, the table's current snapshot, with `per_view` applied."""
    if not isinstance(per_view, Mapping):
        raise TypeError(f"per_view must be a dict from nodes to dicts, not {type(per_view).__name__}")
    request = _Request(table, per_view)
    if request.count == 0:
        return still
    hierarchy, world_linear, world_translation = table.world()
    old = capture.latest_per_view
    contents, visible, lights = capture.contents, None, still.lights
    linear, translation, shapes = still.still_linear, still.still_translation, still.shapes
    if request.visible:
        contents, visible = _visibility(table, hierarchy, request, still.items)
        linear, translation = (
            read_only(pick(each, contents.rows)) for each in (world_linear, world_translation)
        )
        shapes = contents.shapes(shapes)

    moving, moving_linear, moving_translation = _move(table, request)
    _, items, among = np.intersect1d(contents.item_rows, moving, assume_unique=True, return_indices=True)
    motion = (
        Motion(items, pick(moving_linear, among), pick(moving_translation, among)) if len(items) else None
    )
    _, moved, among = np.intersect1d(contents.light_rows, moving, assume_unique=True, return_indices=True)
    if len(moved) or request.visible:
        placed = [pick(each, contents.light_rows) for each in (world_linear, world_translation)]
        if len(moved):
            placed = [each.repeat(request.count, axis=0) for each in placed]
            placed[0][:, moved], placed[1][:, moved] = moving_linear[:, among], moving_translation[:, among]
        lights = contents.placed_lights(placed[0], placed[1], lights)

    drawn, shapes, vertices = _own_shapes(contents, shapes, request)
    if drawn is not still.items:
        drawn = kept_items(drawn, old.items)
    shapes = still.shapes if shapes == still.shapes else old.shapes if shapes == old.shapes else shapes
    # Only what the next call may share is kept, not the arrays for each view.
    capture.latest_per_view = replace(still, items=drawn, shapes=shapes)
    return replace(
        capture.latest_per_view,
        lights=lights,
        still_linear=linear,
        still_translation=translation,
        reach=Reach(shapes, drawn.shape, linear, vertices) if vertices or request.visible else still.reach,
        view_count=request.count,
        motion=motion,
        visible=visible,
        vertices=vertices,
    )


def _visibility(
    table: NodeTable, hierarchy: Hierarchy, request: _Request, old: Items
) -> tuple[Contents, Array]:
    """Return all that is shown in some view, and the (N, I) visibility of its items."""
    hidden = (~table.visible[: table.count, None]).repeat(request.count, axis=1)
    for rows, values in request.visible:
        hidden[rows] = ~values.T
    shown = ~inherit(hierarchy.parents, hidden)
    contents = Contents(table, np.any(shown, axis=1), old)
    if not shown[contents.light_rows].all():
        raise ValueError("per_view cannot hide a light in some views only: move it out of the hidden node")
    return contents, read_only(np.ascontiguousarray(shown[contents.rows].T))


def _move(table: NodeTable, request: _Request) -> tuple[Array, Floats, Floats]:
    """Return the M rows that move, with their (N, M, 3, 3) and (N, M, 3) world transforms."""
    if not request.translation:
        return np.zeros(0, dtype=np.intp), np.zeros((1, 0, 3, 3)), np.zeros((1, 0, 3))
    hierarchy, world_linear, world_translation = table.world()
    moving = with_descendants(hierarchy.parents, np.concatenate([rows for rows, _ in request.translation]))
    # The still parents of moving rows join in as roots, with their world transforms.
    anchors = np.setdiff1d(hierarchy.parents[moving], np.append(moving, NOWHERE))
    place = np.full(table.count + 1, NOWHERE)
    place[np.append(moving, anchors)] = np.arange(len(moving) + len(anchors))
    parents = np.append(place[hierarchy.parents[moving]], np.full(len(anchors), NOWHERE))
    local = []
    for column, world, changes in (
        (table.linear, world_linear, request.linear),
        (table.translation, world_translation, request.translation),
    ):
        local.append(np.concatenate([column[moving], world[0, anchors]])[None].repeat(request.count, axis=0))
        for rows, values in changes:
            local[-1][:, place[rows]] = values
    part = Hierarchy(np.arange(len(parents)), parents)
    linear = part.world_linear(local[0])
    return moving, linear, part.world_translation(local[1], linear)


def _own_shapes(
    contents: Contents, shapes: tuple[Shape, ...], request: _Request
) -> tuple[Items, tuple[Shape, ...], dict[int, Array]]:
    """Give the items that have vertices for each view an entry of `shapes` that no other item uses."""
    items, vertices = contents.items, {}
    if not request.vertices:
        return items, shapes, {}
    shape = items.shape.copy()
    for rows, values in request.vertices:
        chosen = np.isin(contents.item_rows, rows)
        for index in np.unique(shape[chosen]).tolist():
            using = shape == index
            if (using & ~chosen).any():
                shapes, index = (*shapes, shapes[index]), len(shapes)
                shape[using & chosen] = index
            vertices[index] = values
    return kept_items(replace(items, shape=shape), items), shapes, vertices
