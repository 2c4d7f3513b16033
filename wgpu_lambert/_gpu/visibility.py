"""Counting the pixels that nodes cover, in the scene and alone, without reading any picture back.

Alone, a node is drawn only in a window round its projected box, and the windows of many nodes and views are
the views of one batch.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .._util.arrays import Array, Floats
from ..camera.camera import Camera
from ..camera.distortion import PANORAMA, PINHOLE
from ..output.coverage import Coverage, NodeVisibility
from ..snapshot.bounds import BOX_CORNERS
from ..snapshot.isolation import isolated
from ..snapshot.snapshot import Snapshot
from .engine import Engine
from .job import Crop, RenderJob
from .picture import Picture, Tally

_MOST_ITEM_VIEWS = 1 << 17  # whose boxes are projected at a time
_MOST_VERTICES = 1 << 22  # per-view vertices that are copied at a time
# Every window passes over the primitives of all the nodes that are drawn with it, if only to skip them.
_NODES_TOGETHER = 32
_WINDOW_STEP = 32  # pixels; sizes are rounded up to it, so that calls share their buffers
_WORTH_A_JOB = 1 << 20  # pixels on a CPU, which a smaller size of window must save
_GPU_SPEEDUP = 64


def node_visibility(
    engine: Engine,
    snapshot: Snapshot,
    runs: Sequence[tuple[int, int, Camera, tuple[int, int]]],
    node_ids: Sequence[int],
    scene: object,
) -> NodeVisibility:
    """Return what nodes cover. Each of the `runs` of views has a start, a stop, cameras and a size."""
    items = snapshot.items
    members = [
        items.ids.searchsorted(np.intersect1d(snapshot.parents.subtree(each), items.ids)) for each in node_ids
    ]
    seen, alone = (Coverage.empty(runs[-1][1], len(node_ids)) for _ in range(2))
    vertices = sum(poses.shape[1] for poses in snapshot.vertices.values()) * min(
        len(members), _NODES_TOGETHER
    )
    step = max(min(_MOST_ITEM_VIEWS // max(len(items.ids), 1), _MOST_VERTICES // max(vertices, 1)), 1)
    for first, last, cameras, size in runs if any(map(len, members)) else ():
        for start in range(first, last, step):
            stop = min(start + step, last)
            views = np.arange(start - first, stop - first) % len(cameras)  # one camera may serve them all
            counter = _Counter(engine, snapshot.views(start, stop), cameras[views], size, scene)
            counter.add_seen(members, seen.part(slice(start, stop)))
            counter.add_alone(members, alone.part(slice(start, stop)))
    # In a window, rounding may give a pixel on an edge to the other side.
    alone = Coverage(
        np.maximum(alone.pixels, seen.pixels),
        np.minimum(alone.low, seen.low),
        np.maximum(alone.high, seen.high),
    )
    return NodeVisibility(alone.pixels, seen.pixels, alone.boxes, seen.boxes)


class _Counter:
    """Counts in some views of one size. `members` are the sorted indices of each node's items."""

    def __init__(
        self, engine: Engine, snapshot: Snapshot, cameras: Camera, size: tuple[int, int], scene: object
    ) -> None:
        self._engine, self._snapshot, self._cameras = engine, snapshot, cameras
        self._size, self._scene = size, scene

    def add_seen(self, members: list[Array], total: Coverage) -> None:
        """Add the pixels in which each node is the nearest thing."""
        # Nodes may hold one another. An item is counted under the smallest that has it, then added to each.
        ids = self._snapshot.items.ids
        labels = np.full(len(ids), -1, np.int32)
        for node in sorted(range(len(members)), key=lambda node: -len(members[node])):
            labels[members[node]] = node
        tally = Tally(ids[labels >= 0], labels[labels >= 0], len(members))
        counted = self._tallied(self._snapshot, self._cameras, self._size, tally)
        within = [np.unique(labels[items]) for items in members]
        nodes = np.repeat(np.arange(len(members)), [len(each) for each in within])
        total.add(np.s_[:, nodes], counted.part(np.s_[:, np.concatenate(within)]))

    def add_alone(self, members: list[Array], total: Coverage) -> None:
        """Add the pixels that each node would cover if nothing else were drawn."""
        least, most = self._canvas
        item_low, item_high = self._item_boxes()
        drawn = [node for node, items in enumerate(members) if len(items)]
        for first in range(0, len(drawn), _NODES_TOGETHER):
            nodes = np.array(drawn[first : first + _NODES_TOGETHER])
            own = [members[node] for node in nodes]
            items = np.unique(np.concatenate(own))
            holds = np.array([np.isin(items, each) for each in own])
            low = np.stack([item_low[:, each].min(axis=1) for each in own], axis=1)
            high = np.stack([item_high[:, each].max(axis=1) for each in own], axis=1)
            views, which = np.nonzero((low < high).all(axis=2))
            tally = Tally(self._snapshot.items.ids[items], np.zeros(len(items), np.int32), 1)
            canvases = (most - least)[views]
            for chosen, size in self._by_size((high - low)[views, which], canvases):
                view, node = views[chosen], which[chosen]
                corners = np.minimum(low[view, node], most[view] - size)
                snapshot = isolated(self._snapshot, items, view, holds[node])
                counted = self._tallied(snapshot, self._cameras[view], size, tally, Crop(self._size, corners))
                pixels, start, end = counted.part(np.s_[:, 0])
                total.add((view, nodes[node]), Coverage.of(pixels, start + corners, end + corners))

    def _tallied(
        self,
        snapshot: Snapshot,
        cameras: Camera,
        size: tuple[int, int],
        tally: Tally,
        crop: Crop | None = None,
    ) -> Coverage:
        picture = Picture(size, (), False, tally=tally)
        return RenderJob(self._engine, snapshot, cameras, picture, self._scene, crop).tallied()

    @property
    def _canvas(self) -> tuple[Array, Array]:
        """The (N, 2) first column and row that count, and those after the last. A panorama has no outside."""
        outside = np.outer(self._cameras._models != PANORAMA, self._size)
        return -outside, outside + self._size

    def _item_boxes(self) -> tuple[Array, Array]:
        """Return (N, I, 2) corners, as `_canvas` has them, between which each item may cover pixels."""
        snapshot, cameras = self._snapshot, self._cameras
        least, most = (edge[:, None] for edge in self._canvas)
        local = snapshot.item_bounds.boxes[:, BOX_CORNERS, range(3)][snapshot.items.shape]
        turn = cameras.rotations[:, None].swapaxes(2, 3)
        origins = (snapshot.translation - cameras.eyes[:, None])[:, :, None]
        points: Floats = local @ (snapshot.linear.swapaxes(2, 3) @ turn) + origins @ turn
        if cameras.is_orthographic:
            points[..., 2] = 1
        with np.errstate(all="ignore"):
            pixels = (points / points[..., 2:]) @ cameras.intrinsics(self._size)[:, None, :2].swapaxes(2, 3)
        margin = 1 + np.array([each.pixel_width for each in snapshot.shapes])[snapshot.items.shape, None]
        # A box that reaches behind the eye, or is seen through a lens, may cover any pixel.
        is_ahead, is_pinhole = points[..., 2:] > 0, (cameras._models == PINHOLE)[:, None, None]
        is_bounded = is_ahead.all(axis=2) & is_pinhole
        low = np.where(is_bounded, np.floor(pixels.min(axis=2) - margin), least).clip(least, most)
        high = np.where(is_bounded, np.ceil(pixels.max(axis=2) + margin), most).clip(least, most)
        is_seen = (is_ahead.any(axis=2) | ~is_pinhole) & (low < high).all(axis=2, keepdims=True)
        if snapshot.visible is not None:
            is_seen &= snapshot.visible[..., None]
        return np.where(is_seen, low, most).astype(np.int64), np.where(is_seen, high, least).astype(np.int64)

    def _by_size(self, sizes: Array, canvases: Array) -> Iterator[tuple[Array, tuple[int, int]]]:
        """Yield the indices of windows of (M, 2) sizes that are drawn at one size, and that size."""
        sizes = np.minimum(-(-sizes // _WINDOW_STEP) * _WINDOW_STEP, canvases)
        worth_a_job = _WORTH_A_JOB * (1 if self._engine.gpu.is_cpu else _GPU_SPEEDUP)
        for canvas in np.unique(canvases, axis=0):
            left = np.flatnonzero((canvases == canvas).all(axis=1))
            left = left[np.argsort(sizes[left].prod(axis=1), kind="stable")]
            while len(left):
                areas = np.maximum.accumulate(sizes[left]).prod(axis=1)
                saved = (areas[-1] - areas) * np.arange(1, len(left) + 1)
                smaller = int(saved.argmax()) + 1 if saved.max() > worth_a_job else 0
                width, height = sizes[left[smaller:]].max(axis=0).tolist()
                yield np.sort(left[smaller:]), (width, height)
                left = left[:smaller]
