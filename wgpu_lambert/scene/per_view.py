"""Snapshots of a scene that differs from view to view."""

from collections import Counter
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from .._util.arrays import Array, Floats, read_only
from ..geometry.shape import Shape
from ..snapshot.hierarchy import inherit, pick
from ..snapshot.motion import Deferred, Rig, Visibility
from ..snapshot.snapshot import Items, Lights, Motion, Reach, Snapshot
from .per_view_request import PerView, Request
from .snapshot_builder import Contents, SnapshotBuilder, reused_items, turned_directions
from .table import NOWHERE, NodeTable

__all__ = ["PerView", "vary"]


def vary(table: NodeTable, builder: SnapshotBuilder, still: Snapshot, per_view: PerView) -> Snapshot:
    """Return `still`, the table's current snapshot, with `per_view` applied."""
    request = Request(table, per_view, builder.contents.shown)
    if request.count == 0:
        return still
    _, world_linear, world_translation = table.world()
    old = builder.latest_per_view
    contents, visibility, lights = builder.contents, None, still.lights
    linear, translation, shapes = still.still_linear, still.still_translation, still.shapes
    if request.visibility is not None:
        contents, visibility = _ever_shown(table, request.visibility, still.items)
        linear, translation = (
            read_only(pick(each, contents.rows)) for each in (world_linear, world_translation)
        )
        shapes = contents.shapes(shapes)
        rows = contents.light_rows
        lights = contents.placed_lights(pick(world_linear, rows), pick(world_translation, rows), lights)
    motion, lights = _moved(table, request, contents, lights) if request.translation else (None, lights)

    drawn, shapes, vertices = _own_shapes(contents, shapes, request)
    if drawn is not still.items:
        drawn = reused_items(drawn, old.items)
    shapes = still.shapes if shapes == still.shapes else old.shapes if shapes == old.shapes else shapes
    # Only what the next call may share is kept, not the arrays for each view.
    builder.latest_per_view = replace(still, items=drawn, shapes=shapes)
    return replace(
        builder.latest_per_view,
        lights=lights,
        still_linear=linear,
        still_translation=translation,
        reach=Reach(shapes, drawn.shape, linear, vertices) if vertices or visibility else still.reach,
        view_count=request.count,
        motion=motion,
        visibility=visibility,
        vertices=vertices,
    )


def _ever_shown(table: NodeTable, of_rows: Visibility, old: Items) -> tuple[Contents, Visibility]:
    """Return all that is shown in some view, and the visibility of its items."""
    switches, switch = of_rows.switches, of_rows.switch
    contents = Contents(table, np.logical_or.reduce(switches)[switch], old)
    if not np.logical_and.reduce(switches)[switch[contents.light_rows]].all():
        raise ValueError("per_view cannot hide a light in some views only: move it out of the hidden node")
    return contents, Visibility(switches, switch[contents.rows])


def _moved(
    table: NodeTable, request: Request, contents: Contents, lights: Lights
) -> tuple[Motion | None, Lights]:
    """Return the motion of the items, if any moves, and the lights with theirs."""
    changed = reduce(np.maximum, (change.column_of_row for change in request.translation)) != NOWHERE
    moves, changes = inherit(table.world()[0].parents, changed), (request.linear, request.translation)
    motion = None
    if len(items := np.flatnonzero(moves[contents.rows])):
        rig = Rig(table, contents.item_rows[items], moves, changes, request.count)
        motion = Motion(items, Deferred(rig.posed, rig.views, rig.step))
    if np.count_nonzero(moves[contents.light_rows]):
        rig = Rig(table, contents.light_rows, moves, changes, request.count)
        placed = partial(_placed_lights, rig, contents.light_directions)
        lights = replace(lights, motion=Deferred(placed, rig.views, rig.step))
    return motion, lights


def _placed_lights(rig: Rig, own_directions: Floats, views: slice) -> tuple[Floats, Floats]:
    linear, translation = rig.posed(views)
    return translation, turned_directions(linear, own_directions)


def _own_shapes(
    contents: Contents, shapes: tuple[Shape, ...], request: Request
) -> tuple[Items, tuple[Shape, ...], dict[int, Array]]:
    """Give the items that have vertices for each view an entry of `shapes` that no other item uses."""
    items, vertices = contents.items, {}
    if not request.vertices:
        return items, shapes, {}
    shape, listed = items.shape.copy(), list(shapes)
    users = np.bincount(shape, minlength=len(shapes)).tolist()
    for rows, values in request.vertices:
        chosen = shape[slice(*contents.item_rows.searchsorted((rows.start, rows.stop)))]
        for index, count in Counter(chosen.tolist()).items():
            if count < users[index]:
                users[index] -= count
                chosen[chosen == index] = len(listed)
                listed.append(listed[index])
                users.append(count)
                index = len(listed) - 1
            vertices[index] = values
    return reused_items(replace(items, shape=shape), items), tuple(listed), vertices
