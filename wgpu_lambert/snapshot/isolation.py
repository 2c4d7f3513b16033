"""Snapshots that show some of a scene's items alone."""

from dataclasses import replace

import numpy as np

from .._util.arrays import Array
from .motion import Deferred, Visibility
from .snapshot import ItemBounds, Items, Motion, Snapshot

_TRANSFORMS_PER_BLOCK = 1 << 16


def isolated(snapshot: Snapshot, items: Array, views: Array, shown: Array) -> Snapshot:
    """Return a snapshot of only the (J,) sorted `items`, with a view for each of the (M,) `views`.

    Of those items, each view shows the ones that (M, J) `shown` marks. All the shapes stay, so that a
    renderer uploads none of them again.
    """
    given, linear = snapshot.items, snapshot.still_linear[:, items]
    shape = given.shape[items]
    if snapshot.visibility is not None:
        shown = shown & snapshot.visibility.of(items)[views]
    used = set(shape.tolist())
    vertices = {index: poses[views] for index, poses in snapshot.vertices.items() if index in used}
    motion, colors = None, snapshot.colors
    if snapshot.motion is not None:

        def transforms(part: slice) -> tuple[Array, Array]:
            chosen = np.ix_(views[part], items)
            return snapshot.linear[chosen], snapshot.translation[chosen]

        step = max(_TRANSFORMS_PER_BLOCK // len(items), 1)
        motion = Motion(np.arange(len(items)), Deferred(transforms, range(len(views)), step))
    return replace(
        snapshot,
        items=Items(given.ids[items], shape, given.material[items], given.materials),
        lights=snapshot.lights.part(slice(0, 1)),
        still_linear=linear,
        still_translation=snapshot.still_translation[:, items],
        item_bounds=ItemBounds(snapshot.shapes, shape, linear, vertices),
        view_count=len(views),
        motion=motion,
        visibility=Visibility(shown, np.arange(len(items))),
        vertices=vertices,
        colors=colors and replace(colors, values=colors.values[views], column=colors.column[items]),
    )
