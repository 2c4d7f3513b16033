"""Finding the solids that views see from outside. Their back faces are hidden, and so need not be drawn.

A mesh is examined only if the call in hand is large enough to repay it. What earlier calls have found out
does not count, so the same call always gives the same picture.
"""

import weakref

import numpy as np

from .._util.arrays import Array, Floats
from ..geometry.derived.solid import is_solid
from ..geometry.shape import Topology
from ..snapshot.item_boxes import item_boxes
from ..snapshot.snapshot import Snapshot
from .cameras import CameraBatch

# Culling saves as much time over so many pixels as examining one face takes.
_PIXELS_PER_FACE_ON_CPU, _PIXELS_PER_FACE_ON_GPU = 4, 8192
_FACES_PER_MESH = 3000  # examining any mesh takes as long as this many more faces
_FEWEST_FACES = 200  # a mesh of fewer is often a room or a floor, whose box holds the camera
_known: weakref.WeakKeyDictionary[Topology, bool] = weakref.WeakKeyDictionary()


def solid_items(snapshot: Snapshot, pixels: int, on_cpu: bool) -> Array | None:
    """Return the indices of two-sided items that are solids, for a call that draws so many pixels in all."""
    budget = pixels // (_PIXELS_PER_FACE_ON_CPU if on_cpu else _PIXELS_PER_FACE_ON_GPU)
    if budget < _FACES_PER_MESH:
        return None
    items, shapes = snapshot.items, snapshot.shapes
    two_sided = np.array([each.cull == "none" for each in items.materials], dtype=bool)[items.material]
    are_solid = np.zeros(len(shapes), dtype=bool)
    for index in sorted(np.unique(items.shape[two_sided]).tolist(), key=lambda index: -shapes[index].count):
        shape, topology = shapes[index], shapes[index].layout.topology
        is_at_rest = shape.is_at_rest and index not in snapshot.vertices
        if (
            shape.kind == "triangles"
            and is_at_rest
            and _FEWEST_FACES <= shape.count <= budget - _FACES_PER_MESH
        ):
            budget -= shape.count + _FACES_PER_MESH
            if topology not in _known:
                _known[topology] = is_solid(shape.vertices, topology.primitives)
            are_solid[index] = _known[topology]
    chosen = np.flatnonzero(are_solid[items.shape] & two_sided)
    return chosen if len(chosen) else None


def are_seen_from_outside(items: Array, snapshot: Snapshot, cameras: CameraBatch) -> bool:
    """Return whether no view starts inside the box round some items.

    It is all or none, because each change in what is culled has the draw calls recorded anew.
    """
    # One mirrored instance would have hardware cull in its shader, which is slower than not at all.
    if (np.linalg.det(snapshot.linear[:, items]) < 0).any():
        return False
    low, high = item_boxes(snapshot)
    return bool(_start_outside(cameras, low[items].min(axis=0), high[items].max(axis=0)).all())


def _start_outside(cameras: CameraBatch, low: Floats, high: Floats) -> Array:
    offsets, half, forward = (low + high) / 2 - cameras.eyes, 0.505 * (high - low), cameras.rotations[:, 2]
    is_all_ahead = np.einsum("ni,ni->n", offsets, forward) - np.abs(forward) @ half > cameras.nears
    if cameras.orthographic:
        return is_all_ahead
    return is_all_ahead | ((cameras.nears == 0) & (np.abs(offsets) > half).any(axis=1))
