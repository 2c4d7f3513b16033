"""Snapshots of a scene that differs from view to view."""

from collections import Counter
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from ..._util.arrays import Array, Floats, read_only
from ...animation.rig import PerViewVertices
from ...geometry.shape import Shape
from ...snapshot.hierarchy import inherit, pick
from ...snapshot.motion import Deferred, Visibility
from ...snapshot.snapshot import ItemBounds, Items, Lights, Motion, Snapshot
from ..snapshot_builder import Contents, SnapshotBuilder, reused_items, turned_directions
from ..table import NOWHERE, NodeTable
from .colors import with_colors, with_glow
from .request import PerView, PerViewRequest
from .transforms import PerViewTransforms

__all__ = ["PerView", "apply_per_view"]


def apply_per_view(
    table: NodeTable, builder: SnapshotBuilder, still: Snapshot, per_view: PerView
) -> Snapshot:
    """Return `still`, the table's current snapshot, with `per_view` applied."""
    request = PerViewRequest(table, per_view, builder.contents.shown)
    if request.view_count == 0:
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
    motion, lights = _motion(table, request, contents, lights) if request.translation else (None, lights)

    drawn, shapes, vertices = _with_per_view_vertices(contents, shapes, request)
    lights, colors = with_glow(lights, contents.light_rows, request), None
    if request.colors is not None:
        drawn, colors = with_colors(table, contents, drawn, request.colors)
    # The renderer compares by identity, so whatever equals its part of an earlier snapshot is that object.
    if drawn is not still.items:
        drawn = reused_items(drawn, old.items)
    shapes = still.shapes if shapes == still.shapes else old.shapes if shapes == old.shapes else shapes
    # The builder keeps only what the next call can reuse, so the large per-view arrays can be freed.
    builder.latest_per_view = replace(still, items=drawn, shapes=shapes)
    return replace(
        builder.latest_per_view,
        lights=lights,
        still_linear=linear,
        still_translation=translation,
        item_bounds=ItemBounds(shapes, drawn.shape, linear, vertices)
        if vertices or visibility
        else still.item_bounds,
        view_count=request.view_count,
        motion=motion,
        visibility=visibility,
        vertices=vertices,
        colors=colors,
    )


def _ever_shown(table: NodeTable, row_visibility: Visibility, old: Items) -> tuple[Contents, Visibility]:
    """Return all that is shown in some view, and the visibility of its items."""
    switches, switch = row_visibility.switches, row_visibility.switch
    contents = Contents(table, np.logical_or.reduce(switches)[switch], old)
    return contents, Visibility(switches, switch[contents.rows])


def _motion(
    table: NodeTable, request: PerViewRequest, contents: Contents, lights: Lights
) -> tuple[Motion | None, Lights]:
    """Return the motion of the items, if any moves, and the lights with theirs."""
    # Whatever is given a matrix is given a translation too, so these are all the nodes with an override.
    overridden = reduce(np.maximum, (each.column_of_row for each in request.translation)) != NOWHERE
    moves = inherit(table.world()[0].parents, overridden)

    def transforms_of(rows: Array) -> PerViewTransforms:
        return PerViewTransforms(table, rows, moves, request.linear, request.translation, request.view_count)

    motion = None
    if len(items := np.flatnonzero(moves[contents.rows])):
        transforms = transforms_of(contents.item_rows[items])
        motion = Motion(items, Deferred(transforms.in_views, transforms.views, transforms.views_per_block))
    if np.count_nonzero(moves[contents.light_rows]):
        transforms = transforms_of(contents.light_rows)
        compute = partial(_light_positions_and_directions, transforms, contents.light_directions)
        lights = replace(lights, motion=Deferred(compute, transforms.views, transforms.views_per_block))
    return motion, lights


def _light_positions_and_directions(
    transforms: PerViewTransforms, local_directions: Floats, views: slice
) -> tuple[Floats, Floats]:
    linear, translation = transforms.in_views(views)
    return translation, turned_directions(linear, local_directions)


def _with_per_view_vertices(
    contents: Contents, shapes: tuple[Shape, ...], request: PerViewRequest
) -> tuple[Items, tuple[Shape, ...], dict[int, PerViewVertices]]:
    """Give the items that have vertices for each view an entry of `shapes` that no other item uses.

    Return the items, the shapes, and the (N, V, 3) vertices by index into those shapes.
    """
    items, vertices = contents.items, {}
    if not request.vertices:
        return items, shapes, {}
    shape, new_shapes = items.shape.copy(), list(shapes)
    user_counts = np.bincount(shape, minlength=len(shapes)).tolist()
    for rows, values in request.vertices:
        # This is a view, so writing to it below changes `shape`.
        chosen = shape[slice(*contents.item_rows.searchsorted((rows.start, rows.stop)))]
        for index, count in Counter(chosen.tolist()).items():
            if count < user_counts[index]:  # other items use this shape too, and must keep it as it is
                user_counts[index] -= count
                chosen[chosen == index] = len(new_shapes)
                new_shapes.append(new_shapes[index])
                user_counts.append(count)
                index = len(new_shapes) - 1
            vertices[index] = values
    return reused_items(replace(items, shape=shape), items), tuple(new_shapes), vertices
