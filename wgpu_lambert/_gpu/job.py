"""A whole render, cut into batches of views and tiles that fit the device, with the GPU working ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice, product

import numpy as np

from ..arrays import Array
from ..camera import Camera
from ..errors import DeviceError
from ..snapshot import Snapshot
from .engine import Batch, Engine, Submitted
from .geometry import VERTEX, vertex_count
from .instances import INSTANCE
from .outputs import KINDS, Layout, Picture
from .readback import copy_into
from .views import Optics, fitted

_BYTES_PER_PIXEL = 48  # at most, of keys or of outputs
_MOST_TILE_PIXELS = 1 << 24
_ALWAYS_FITS = 1 << 29  # bytes


class Job:
    """`count` views of a snapshot. A single camera serves all the views of `per_view`."""

    def __init__(self, engine: Engine, snapshot: Snapshot, camera: Camera, picture: Picture) -> None:
        self._engine, self.snapshot, self.camera, self._picture = engine, snapshot, camera, picture
        self.count = len(camera) if snapshot.view_count is None else snapshot.view_count
        gpu, (width, height) = engine.gpu, picture.size
        # Equal tiles share their render targets.
        width = _even_share(width, gpu.texture_side)
        most_pixels = min(gpu.binding_bytes // _BYTES_PER_PIXEL, _MOST_TILE_PIXELS)
        tile = width, _even_share(height, min(gpu.texture_side, most_pixels // width))
        self._tile = picture if tile == picture.size else picture._replace(size=tile)

    def whole(self) -> dict[str, Array]:
        """Return the (N, H, W, ...) outputs of all the views."""
        if self._tile is self._picture and (self.count == 1 or 0 < self.count <= self._step):
            return self._engine.collect(self._engine.submit(self.batch(0, self.count)))
        return self._assembled(0, self.count)

    def streamed(self) -> Iterator[tuple[int, dict[str, Array]]]:
        """Return an iterator over each batch's first view and outputs. The first batch is begun at once."""
        starts = range(0, self.count, self._step)
        if self._tile is not self._picture:
            _check_memory(self._picture, 1)
            return ((view, self._assembled(view, view + 1)) for view in range(self.count))
        batches = (self.batch(start, min(start + self._step, self.count)) for start in starts)
        return zip(starts, self._ahead(batches, to_keep=True), strict=True)

    def batch(self, start: int, stop: int, corner: tuple[int, int] | None = None) -> Batch:
        """Return the views from `start` to `stop`: whole, or the tile with this top left corner."""
        snapshot, camera = self.snapshot.views(start, stop), self.camera
        if len(camera) != stop - start:
            camera = camera[start:stop] if len(camera) > 1 else Camera.concatenate([camera] * (stop - start))
        intrinsics = camera.intrinsics(self._picture.size)
        if corner is not None:
            intrinsics[:, :2, 2] -= corner
        optics = Optics(
            camera.eyes, camera.rotations, intrinsics, camera.nears, camera.fars, camera.is_orthographic
        )
        if optics.orthographic:
            optics = fitted(optics, snapshot.rough_bounds)
        return Batch(snapshot, optics, self._picture if corner is None else self._tile)

    @cached_property
    def _step(self) -> int:
        """The number of views in a batch. Large batches are fastest, but no submission should take long."""
        gpu, snapshot = self._engine.gpu, self.snapshot
        most_bytes, most_primitives = (16 << 20, 1 << 24) if gpu.is_cpu else (128 << 20, 1 << 28)
        counts = np.array([shape.count for shape in snapshot.shapes], dtype=np.int64)
        padded_bytes = Layout(self._tile, 1, padded=True).bytes
        limits = [
            min(most_bytes, gpu.binding_bytes - 4096) // max(self._tile.bytes, padded_bytes // 2),
            most_primitives // max(int(counts[snapshot.items.shape].sum()), 1),
            4096,
        ]
        if snapshot.view_count is not None:
            if snapshot.lights_vary or any(light.shadows for light in snapshot.lights.lights):
                return 1
            vertices = sum(vertex_count(snapshot.shapes[index]) for index in snapshot.vertices)
            limits.append(
                (32 << 20) // max(INSTANCE.itemsize * len(snapshot.items.ids), VERTEX.itemsize * vertices, 1)
            )
        return max(min(limits), 1)

    def _ahead(self, batches: Iterable[Batch], to_keep: bool) -> Iterator[dict[str, Array]]:
        engine, waiting = self._engine, iter(batches)
        in_flight: deque[Submitted] = deque(map(engine.submit, islice(waiting, 1)))
        depth = 2 if engine.gpu.is_cpu else 3

        def collected() -> Iterator[dict[str, Array]]:
            while in_flight:
                in_flight.extend(map(engine.submit, islice(waiting, depth - len(in_flight))))
                yield engine.collect(in_flight.popleft(), to_keep)

        return collected()

    def _assembled(self, start: int, stop: int) -> dict[str, Array]:
        _check_memory(self._picture, stop - start)
        (width, height), (tile_width, tile_height) = self._picture.size, self._tile.size
        arrays = {
            name: np.empty((stop - start, height, width, *KINDS[name].channels), KINDS[name].dtype)
            for name in self._picture.outputs
        }
        pieces = list(
            product(
                range(start, stop, self._step), range(0, width, tile_width), range(0, height, tile_height)
            )
        )
        batches = (self.batch(first, min(first + self._step, stop), (x, y)) for first, x, y in pieces)
        for (first, x, y), drawn in zip(pieces, self._ahead(batches, to_keep=False), strict=True):
            for name, tile in drawn.items():
                place = arrays[name][
                    first - start : first - start + len(tile), y : y + tile_height, x : x + tile_width
                ]
                copy_into(place, tile[:, : height - y, : width - x])
        return arrays


def _even_share(length: int, most: int) -> int:
    return -(-length // -(-length // most))


def _check_memory(picture: Picture, views: int) -> None:
    if (needed := picture.bytes * views) > _ALWAYS_FITS:
        import psutil

        if needed > (free := psutil.virtual_memory().available):
            advice = "Use `stream` for many views" if views > 1 else "Ask for a smaller size"
            raise DeviceError(
                f"{views:,} x {picture.size[0]:,} x {picture.size[1]:,} pixels need "
                f"{needed / 2**30:,.1f} GiB, and the limit is the {free / 2**30:,.1f} GiB of memory that is "
                f"free. {advice}."
            )
