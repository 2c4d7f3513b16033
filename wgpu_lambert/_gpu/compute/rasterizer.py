"""The compute rasteriser: many views in one dispatch, with each pixel shaded once."""

from collections.abc import Callable, Iterator

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...color import RGBA
from ...errors import DeviceError
from ..cameras import MOST_VIEWS
from ..device.gpu import STORAGE, UNIFORM, Commands, Gpu, GrowingBuffer, Usage
from ..device.native import Dispatch, compute
from ..device.readback import Staging
from ..picture import Layout, Picture
from ..resident.resident import Drawing, Resident
from ..shaders.program import workgroups_for
from ..shaders.source import constant, struct
from .chunks import MOST_IDS, chunks_of
from .tuning import Tuning, keys_per_pixel, tuning_for

_TILE, _MOST_TILES = constant("raster.wgsl", "TILE"), constant("raster.wgsl", "MOST_TILES")
_QUEUED_BYTES = struct("Queued", "raster.wgsl").itemsize
_QUEUE_HEADER_BYTES, _MOST_NEEDED_AT = 32, 8  # in the struct Queue
_FIRST_QUEUE = 1 << 18


class _Kernels:
    """The pipelines for a drawing and a picture, and the drawing's chunks with their bind groups."""

    def __init__(self, drawing: Drawing, picture: Picture, tuning: Tuning, most_triangles: int) -> None:
        gpu, self.tuning = drawing.gpu, tuning
        self.chunks = chunks_of(drawing.runs, most_triangles, tuning.thread_triangles)
        self.most_triangles = max(chunk.triangles for chunk in self.chunks)
        shared = {
            "ANTIALIAS": picture.antialias,
            "ONE_VIEW": tuning.step_bytes == 0,
            "WATCHES_LOOPS": gpu.is_cpu,
        }
        raster = {
            **shared,
            "CUTOUT": drawing.has_cutouts,
        }
        self.small = drawing.program(
            "raster_small.wgsl",
            {
                **raster,
                "WAVE": tuning.wave,
                "THREAD_TRIANGLES": tuning.thread_triangles,
                "MOST_THREAD_PIXELS": tuning.most_thread_pixels,
            },
        )
        self.large = drawing.program("raster_large.wgsl", {**raster, "BLOCK_ROWS": tuning.block_rows})
        outputs = {name.upper(): True for name in picture.outputs}
        self.resolve = drawing.program(
            "resolve.wgsl",
            {**shared, **outputs, "ONE_CHUNK": len(self.chunks) == 1, "RESOLVE_ROWS": tuning.resolve_rows},
        )
        self.groups = [
            self.small.bind(
                1, {"chunk_row": gpu.upload(chunk.header, UNIFORM), "draws": gpu.upload(chunk.draws)}
            )
            for chunk in self.chunks
        ]


class ComputeRasterizer:
    """Draws opaque and masked triangles, on adapters with 64-bit atomics."""

    name = "compute"
    pads_rows = False

    def __init__(self, gpu: Gpu, resident: Resident) -> None:
        self._gpu, self._resident = gpu, resident
        # Between submissions the keys are all 0 and the queue is empty.
        self._keys, self._queue, self._output = GrowingBuffer(gpu), GrowingBuffer(gpu), GrowingBuffer(gpu)
        self._large_groups = gpu.buffer(0, STORAGE | Usage.INDIRECT)
        self._offsets = gpu.buffer(0, UNIFORM)
        self._laid_out: Layout | None = None
        self._bound: tuple[object, ...] = ()
        self._work_groups: list[wgpu.GPUBindGroup] = []
        self._output_staging = Staging(self._output.buffer)

    def record(
        self,
        commands: Commands,
        picture: Picture,
        views: Array,
        background: RGBA,
        layout: Layout,
        staging: Staging,
    ) -> Callable[[Array], bool] | None:
        """As `HardwareRasterizer.record`."""
        gpu, drawing, feed = self._gpu, self._resident.drawing, self._resident.views
        tiles = -(-picture.size[0] // _TILE) * -(-picture.size[1] // _TILE)
        most_queued = (gpu.binding_bytes - _QUEUE_HEADER_BYTES) // _QUEUED_BYTES
        # Cautious chunks are so small that the queue holds them even if all their triangles are large.
        cautious = "cautious" in drawing.recorded
        if (tuning := tuning_for(self._resident, picture)) is None:
            raise DeviceError(
                'The lights pass the compute rasteriser\'s limit on a CPU: use rasterizer="auto"'
            )
        key = tuning, picture.outputs, picture.antialias, cautious and tiles
        if key not in drawing.recorded:
            most = min(most_queued, _MOST_TILES // tiles) if cautious else MOST_IDS
            drawing.recorded[key] = _Kernels(drawing, picture, tuning, most)
        kernels: _Kernels = drawing.recorded[key]

        key_bytes = 8 * picture.pixels * keys_per_pixel(picture)
        step_bytes = 0 if cautious else min(tuning.step_bytes, gpu.binding_bytes)
        step = max(min(step_bytes // key_bytes, MOST_VIEWS, len(views)), 1)
        at_worst = kernels.most_triangles * step
        self._keys.reserve(key_bytes * step)
        queue = self._reserve_queue(at_worst if cautious else min(at_worst, _FIRST_QUEUE))
        may_overflow = (
            at_worst * _QUEUED_BYTES + _QUEUE_HEADER_BYTES > queue.size or at_worst * tiles > _MOST_TILES
        )
        output = self._bind(kernels, layout, staging)
        assert output.bind_group is not None

        feed.load(views, step)
        for start in range(0, len(views), step):
            count = min(step, len(views) - start)
            encoder = commands.for_passes(1)
            feed.show(encoder, start, count)
            compute(encoder, self._dispatches(kernels, picture, count, output.bind_group))
        encoder = commands.encoder
        if output is not staging:
            encoder.copy_buffer_to_buffer(output.buffer, 0, staging.buffer, 0, layout.bytes)
        if not may_overflow:
            return None
        encoder.copy_buffer_to_buffer(queue, _MOST_NEEDED_AT, staging.buffer, 0, 4)
        encoder.clear_buffer(queue, _MOST_NEEDED_AT, 4)

        def fell_short(status: Array) -> bool:
            if (needed := int(status[0])) > most_queued:
                drawing.recorded["cautious"] = True
            else:
                self._reserve_queue(min(needed * 5 // 4, most_queued))
            return needed > 0

        return fell_short

    def _reserve_queue(self, triangles: int) -> wgpu.GPUBuffer:
        return self._queue.reserve(_QUEUE_HEADER_BYTES + triangles * _QUEUED_BYTES)

    def _bind(self, kernels: _Kernels, layout: Layout, staging: Staging) -> Staging:
        """Bring the bind groups up to date, and return where the outputs are written."""
        if self._bound != (self._keys.buffer, self._queue.buffer):
            self._bound = self._keys.buffer, self._queue.buffer
            resources = {
                "keys": self._keys.buffer,
                "queue": self._queue.buffer,
                "large_groups": self._large_groups,
            }
            self._work_groups = [
                each.bind(2, resources) for each in (kernels.small, kernels.large, kernels.resolve)
            ]
        if layout is not self._laid_out:
            offsets = np.zeros(1, struct("Offsets"))
            for name, region in layout.regions.items():
                offsets[name] = region.offset // 4
            self._gpu.write(self._offsets, offsets)
            self._laid_out = layout
        if not self._writes_directly(layout):
            if self._output.reserve(layout.bytes) is not self._output_staging.buffer:
                self._output_staging = Staging(self._output.buffer)
            staging = self._output_staging
        if staging.bound_offsets is not self._offsets:
            staging.bind_group = kernels.resolve.bind(
                3, {"offsets_row": self._offsets, "output": staging.buffer}
            )
            staging.bound_offsets = self._offsets
        return staging

    def _writes_directly(self, layout: Layout) -> bool:
        """Over a link, that overlaps shading with the transfer. It pays for batches, written word by word."""
        pays = self._gpu.is_cpu or (layout.views > 1 and "normal" not in layout.regions)
        return self._gpu.writes_to_host and pays

    def _dispatches(
        self, kernels: _Kernels, picture: Picture, views: int, output: wgpu.GPUBindGroup
    ) -> Iterator[Dispatch]:
        (width, height), (small, large, resolve) = picture.size, self._work_groups
        for chunk, group in zip(kernels.chunks, kernels.groups, strict=True):
            inputs = self._resident.drawing.groups[chunk.page], group
            if chunk.threads:
                threads = *workgroups_for(chunk.threads), views
                yield Dispatch(kernels.small.kernel("small"), (*inputs, small), threads)
                yield Dispatch(kernels.small.kernel("count_tiles"), (*inputs, small), (1, 1, 1))
                yield Dispatch(kernels.large.kernel("large"), (*inputs, large), self._large_groups)
            groups = *inputs, resolve, output
            if chunk is kernels.chunks[-1] and "mask" in picture.outputs:
                words = *workgroups_for(picture.pixels // 4 + 2), views
                yield Dispatch(kernels.resolve.kernel("pack_mask"), groups, words)
            columns = -(-width // 64), -(-height // kernels.tuning.resolve_rows), views
            yield Dispatch(kernels.resolve.kernel("resolve"), groups, columns)
