"""A whole render, cut into batches of views and tiles that fit the device, with the GPU working ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, pairwise, product
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats
from .._util.machine import free_memory
from ..animation.rig import Poses
from ..camera.camera import Camera
from ..errors import DeviceError
from ..output.coverage import Coverage
from ..output.table import OUTPUTS
from ..snapshot.snapshot import Snapshot
from .ambient.fit import placed_ground
from .ambient.resident import needs_occlusion_maps
from .cameras import CameraBatch, fit_depth_range
from .device.host_memory import copy_into, new_array
from .engine import Batch, Engine
from .picture import TALLY, Layout, Picture, pixel_bytes
from .resident.instances import INSTANCE
from .resident.lenses import most_lenses
from .resident.lights import LIGHT
from .resident.pages import VERTEX_POSE, vertex_count
from .shadows.fit import ShadowPlan
from .shadows.planning import most_poses, plan_for_poses, shadow_plans
from .solids import are_seen_from_outside, solid_items

_KEY_BYTES_PER_PIXEL = 48  # at most
_MOST_TILE_PIXELS = 1 << 24
_LIGHTS_PER_PIXEL = 16  # lighting a pixel with this many is as much work as all the rest of it
_ALWAYS_FITS = 1 << 29  # bytes


class Crop(NamedTuple):
    """Pictures that are windows on one of `size`, or beside it, with these (N, 2) top left `corners`."""

    size: tuple[int, int]
    corners: Array


class RenderJob:
    """`count` views of a snapshot. A single camera serves all the views of `per_view`.

    It keeps the snapshot's `scene` alive, since the engine frees its copy of a scene that has been dropped.
    """

    def __init__(
        self,
        engine: Engine,
        snapshot: Snapshot,
        camera: Camera,
        picture: Picture,
        scene: object,
        crop: Crop | None = None,
    ) -> None:
        self._scene, self._crop = scene, crop
        self._engine, self.snapshot, self.camera, self._picture = engine, snapshot, camera, picture
        self.count = len(camera) if snapshot.view_count is None else snapshot.view_count
        gpu, (width, height) = engine.gpu, picture.size
        # Equal tiles share their render targets.
        side = gpu.texture_side - camera._has_lens  # the table of a lens's rays has a border
        width = _even_share(width, side)
        most_pixels = min(
            gpu.binding_bytes // max(_KEY_BYTES_PER_PIXEL, pixel_bytes(picture)), _MOST_TILE_PIXELS
        )
        lights = snapshot.lights.lights if picture.is_lit else ()
        self._ground = placed_ground(snapshot) if picture.is_lit else None
        self._has_occlusion = picture.is_lit and needs_occlusion_maps(snapshot)
        self._has_shadows = any(light.shadows for light in lights)
        self._lighting_work = 1 + len(lights) // _LIGHTS_PER_PIXEL + self._has_occlusion
        if not gpu.is_cpu:
            most_pixels = max(min(most_pixels, gpu.most_work // self._lighting_work), width)
        tile = width, _even_share(height, min(side, most_pixels // width))
        self._tile = picture if tile == picture.size else picture._replace(size=tile)
        self._solids = solid_items(snapshot, picture.pixels * self.count, gpu.is_cpu)

    def whole(self) -> dict[str, Array]:
        """Return the (N, H, W, ...) outputs of all the views."""
        if self._tile is self._picture and self.count == 1:
            return self._engine.collect(self._engine.submit(self.only_view()))
        _check_memory(self._picture, self.count)
        runs = self._batches(self.count if self._is_best_as_one_batch() else None)
        first = list(islice(runs, 1))
        if self._tile is self._picture and first and len(first[0][1].cameras.eyes) == self.count:
            return self._engine.collect(self._engine.submit(first[0][1]))
        return self._assembled(chain(first, runs), 0, self.count)

    def _is_best_as_one_batch(self) -> bool:
        """Return whether one submission may take all the views, which spares a copy on the host."""
        is_plain = self._tile is self._picture and self.snapshot.view_count is None
        return (
            is_plain
            and self.count <= self._views_by_work
            and self._engine.can_lend_whole(self._picture, self.count)
        )

    def streamed(self) -> Iterator[tuple[int, dict[str, Array]]]:
        """Return an iterator over each batch's first view and outputs. The first batch is begun at once."""
        if self._tile is self._picture:
            return self._pipelined(self._batches(), to_keep=True)
        _check_memory(self._picture, 1)
        return (
            (view, self._assembled([(view, batch)], view, view + 1)) for view, batch in self._batches(step=1)
        )

    def only_view(self) -> Batch:
        """Return the whole picture of a job of one view."""
        batch = self._batch(0, 1)
        return batch._replace(shadows=next(self._shadow_plans(batch))[1]) if self._has_shadows else batch

    def _batches(self, step: int | None = None) -> Iterator[tuple[int, Batch]]:
        """Yield whole pictures in batches, each with its first view."""
        step = step or self._views_per_batch
        if self._lenses_vary:
            step = min(step, most_lenses(self._tile.size))
        edges = [*range(0, self.count, step), self.count]
        if len(self.camera) > 1:
            edges = sorted({*edges, *self._changes_of_kind()})
        for start, stop in pairwise(edges):
            batch = self._batch(start, stop)
            yield from self._with_shadows(start, batch) if self._has_shadows else [(start, batch)]

    def _with_shadows(self, start: int, batch: Batch) -> Iterator[tuple[int, Batch]]:
        """Yield the parts of a batch that each share a plan of shadows."""
        views = len(batch.cameras.eyes)
        if views == 1 or self.snapshot.view_count is None:
            for count, shadows in self._shadow_plans(batch):
                part = batch if count == views else self._batch(start, start + count)
                yield start, part._replace(shadows=shadows)
                start += count
        elif (plan := plan_for_poses(batch.snapshot, batch.cameras, batch.picture.size)) is not None:
            yield start, batch._replace(shadows=plan)
        else:
            for first, stop in pairwise((start, start + views // 2, start + views)):
                yield from self._with_shadows(first, self._batch(first, stop))

    def _shadow_plans(self, batch: Batch) -> Iterator[tuple[int, ShadowPlan]]:
        engine = self._engine

        def look(cameras: CameraBatch, picture: Picture) -> list[dict[str, Array]]:
            submitted = engine.submit(batch._replace(cameras=cameras, picture=picture))
            looks = [engine.collect(submitted, to_keep=False)]
            if submitted.hides_solids:
                solids = submitted.batch._replace(
                    picture=picture._replace(solids_only=True), needs_hardware=True
                )
                looks.append(engine.collect(engine.submit(solids), to_keep=False))
            return looks

        return shadow_plans(batch.snapshot, batch.cameras, batch.picture.size, look)

    @property
    def _lenses_vary(self) -> bool:
        """Whether the views are behind lenses, and not all behind the same one."""
        camera = self.camera
        if not camera._has_lens:
            return False
        intrinsics = self._intrinsics(camera, 0)
        return bool(np.ptp(intrinsics, axis=0).any() or np.ptp(camera._coefficients, axis=0).any())

    def _changes_of_kind(self) -> list[int]:
        """Return the views whose model of lens, or sign of a focal length, is not that of the one before."""
        kinds = self.camera.intrinsics(self._picture.size).diagonal(0, 1, 2) < 0
        if self.camera._has_lens:
            kinds = np.column_stack([kinds, self.camera._models])
        return (np.flatnonzero(np.diff(kinds, axis=0).any(axis=1)) + 1).tolist() if kinds.any() else []

    def _intrinsics(self, camera: Camera, start: int) -> Floats:
        """Return those of some consecutive views, from `start` on."""
        if self._crop is None:
            return camera.intrinsics(self._picture.size)
        intrinsics = camera.intrinsics(self._crop.size)
        intrinsics[:, :2, 2] -= self._crop.corners[start : start + len(camera)]
        return intrinsics

    def _batch(self, start: int, stop: int) -> Batch:
        snapshot, camera = self.snapshot.views(start, stop), self.camera
        if len(camera) != stop - start:
            camera = camera[start:stop] if len(camera) > 1 else Camera.concatenate([camera] * (stop - start))
        intrinsics = self._intrinsics(camera, start)
        cameras = CameraBatch(
            camera.eyes, camera.rotations, intrinsics, camera.nears, camera.fars, camera.is_orthographic
        )
        if camera._has_lens:
            cameras = cameras._replace(lens_model=int(camera._models[0]), coefficients=camera._coefficients)
        if cameras.orthographic:
            cameras = fit_depth_range(cameras, snapshot.rough_bounds)
        is_outside = self._solids is not None and are_seen_from_outside(self._solids, snapshot, cameras)
        return Batch(
            snapshot, cameras, self._picture, solids=self._solids if is_outside else None, ground=self._ground
        )

    def _tile_of(self, batch: Batch, corner: tuple[int, int]) -> Batch:
        intrinsics = batch.cameras.intrinsics.copy()
        intrinsics[:, :2, 2] -= corner
        tile = self._tile
        if tile.tally is not None:  # it would count what lies past the picture's edge
            width, height = np.minimum(tile.size, np.subtract(self._picture.size, corner)).tolist()
            tile = tile._replace(size=(width, height))
        return batch._replace(cameras=batch.cameras._replace(intrinsics=intrinsics), picture=tile)

    @cached_property
    def _views_by_work(self) -> int:
        """The most views that one submission can draw without taking long."""
        gpu, snapshot = self._engine.gpu, self.snapshot
        counts = np.array([shape.count for shape in snapshot.shapes], dtype=np.int64)
        primitives = max(int(counts[snapshot.items.shape].sum()), 1)
        if gpu.is_cpu:
            return (1 << 24) // primitives
        return gpu.most_work // ((primitives + self._tile.pixels) * self._lighting_work)

    @cached_property
    def _views_per_batch(self) -> int:
        """The number of views in a batch. Large batches are fastest, but take memory."""
        gpu, snapshot = self._engine.gpu, self.snapshot
        most_bytes = 16 << 20 if gpu.is_cpu else 128 << 20
        padded_bytes = Layout(self._tile, 1, padded=True).bytes
        limits = [
            min(most_bytes, gpu.binding_bytes - 4096) // max(self._tile.bytes, padded_bytes // 2),
            self._views_by_work,
            4096,
        ]
        if (drawn := self._tile.drawn) is not self._tile:
            room = min(2 * most_bytes, gpu.binding_bytes - 4096)
            limits.append(room // max(Layout(drawn, 1, padded=True).bytes, padded_bytes))
        if snapshot.view_count is not None:
            shadows_move = self._has_shadows and snapshot.lights.motion is not None
            if shadows_move or (self._has_occlusion and snapshot.items_vary):
                return 1
            if self._has_shadows:
                limits.append(most_poses(snapshot, self._engine.most_shadow_texels))
            room = min((32 if gpu.is_cpu else 128) << 20, gpu.binding_bytes // 2)
            limits.append(room // _largest_table_for_a_view(snapshot))
        return max(min(limits), 1)

    def _pipelined[Label](
        self, batches: Iterable[tuple[Label, Batch]], to_keep: bool
    ) -> Iterator[tuple[Label, dict[str, Array]]]:
        """Return an iterator over each batch's label and outputs, with later batches already submitted."""
        engine = self._engine
        submitted = ((label, engine.submit(batch)) for label, batch in batches)
        in_flight = deque(islice(submitted, 1))
        depth = 2 if engine.gpu.is_cpu else 3

        def collected() -> Iterator[tuple[Label, dict[str, Array]]]:
            while in_flight:
                in_flight.extend(islice(submitted, depth - len(in_flight)))
                yield in_flight[0][0], engine.collect(in_flight.popleft()[1], to_keep)

        return collected()

    def _assembled(self, runs: Iterable[tuple[int, Batch]], start: int, stop: int) -> dict[str, Array]:
        """Return views `start` to `stop`, put together from the tiles of their batches."""
        (width, height), (tile_width, tile_height) = self._picture.size, self._tile.size
        outputs = *map(OUTPUTS.__getitem__, self._picture.outputs), *self._picture.attributes
        arrays = {
            each.name: new_array((stop - start, height, width, *each.pixel_shape), each.dtype)
            for each in outputs
        }
        for (view, x, y), drawn in self._tiles(runs):
            for name, tile in drawn.items():
                place = arrays[name][view - start :][: len(tile), y : y + tile_height, x : x + tile_width]
                copy_into(place, tile[:, : height - y, : width - x])
        return arrays

    def tallied(self) -> Coverage:
        """Return the (N, labels) coverage that the picture's tally asks for."""
        assert self._picture.tally is not None
        total = Coverage.empty(self.count, self._picture.tally.count)
        for (view, *corner), gathered in self._tiles(self._batches()):
            words = gathered[TALLY]
            part = Coverage.of(words[..., 0], ~words[..., 1:3] + corner, words[..., 3:] + corner)
            total.add(slice(view, view + len(words)), part)
        return total

    def _tiles(
        self, runs: Iterable[tuple[int, Batch]]
    ) -> Iterator[tuple[tuple[int, int, int], dict[str, Array]]]:
        """Return an iterator over each tile of each batch: its first view and its corner, and its outputs."""
        (width, height), (tile_width, tile_height) = self._picture.size, self._tile.size
        corners = list(product(range(0, width, tile_width), range(0, height, tile_height)))
        tiles = (
            ((view, *corner), self._tile_of(batch, corner)) for view, batch in runs for corner in corners
        )
        return self._pipelined(tiles, to_keep=False)


def _largest_table_for_a_view(snapshot: Snapshot) -> int:
    """Return the most bytes that one view of `per_view` adds to any buffer."""
    rows = len(snapshot.items.ids) + (snapshot.colors.values.shape[1] if snapshot.colors else 0)
    vertices = sum(vertex_count(snapshot.shapes[index]) for index in snapshot.vertices)
    rigged = (each[:1] for each in snapshot.vertices.values() if isinstance(each, Poses))
    return max(
        INSTANCE.itemsize * rows,
        LIGHT.itemsize * len(snapshot.lights.lights),
        VERTEX_POSE.itemsize * vertices,
        *(each.joints.nbytes + each.weights.nbytes for each in rigged),
        1,
    )


def _even_share(length: int, most: int) -> int:
    return -(-length // -(-length // most))


def _check_memory(picture: Picture, views: int) -> None:
    if (needed := picture.bytes * views) > _ALWAYS_FITS and needed > (free := free_memory()):
        advice = "Use `stream` for many views" if views > 1 else "Ask for a smaller size"
        raise DeviceError(
            f"{views:,} x {picture.size[0]:,} x {picture.size[1]:,} pixels need {needed / 2**30:,.1f} GiB, "
            f"and the limit is the {free / 2**30:,.1f} GiB of memory that is free. {advice}."
        )
