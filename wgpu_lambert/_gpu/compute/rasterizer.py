"""The compute rasteriser: many views in one dispatch, with each pixel shaded once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...color import RGBA
from ...errors import DeviceError
from ...output.table import OUTPUTS
from ..cameras import MOST_VIEWS
from ..device.gpu import STORAGE, UNIFORM, Commands, Gpu, GrowingBuffer, Usage
from ..device.native import Dispatch, compute
from ..device.readback import Staging
from ..picture import SLOTS, Layout, OutputNames, Picture, array_bytes, in_passes
from ..resident.draw_list import DrawList
from ..resident.scene import ResidentScene
from ..shaders.program import Program, workgroups_for
from ..shaders.source import constant, struct
from .chunks import MOST_IDS, chunks_of
from .tuning import Tuning, keys_per_pixel, tuning_for

_TILE, _MOST_TILES = constant("compute/raster.wgsl", "TILE"), constant("compute/raster.wgsl", "MOST_TILES")
_QUEUED_BYTES = struct("Queued", "compute/raster.wgsl").itemsize
_QUEUE_HEADER_BYTES, _MOST_NEEDED_AT = 32, 8  # in the struct Queue
_FIRST_QUEUE = 1 << 18


class _KernelKey(NamedTuple):
    """What the kernels of a draw list are made for. No chunk has more than `most_triangles`."""

    tuning: Tuning
    outputs: OutputNames
    pass_number: int
    antialias: bool
    most_triangles: int


class _Kernels:
    """The programs that draw one group of outputs, and the draw list's chunks with their bind groups."""

    def __init__(self, draw_list: DrawList, key: _KernelKey) -> None:
        gpu, tuning, self.key = draw_list.gpu, key.tuning, key
        self.chunks = chunks_of(draw_list.runs, key.most_triangles, tuning.thread_triangles)
        self.largest_chunk = max(chunk.triangles for chunk in self.chunks)
        self.has_mask = any(OUTPUTS[name].encoding == "mask" for name in key.outputs)
        shared = {
            "ANTIALIAS": key.antialias,
            "ONE_VIEW": tuning.most_key_bytes == 0,
            "CHECKS_LOOPS": gpu.is_cpu,
            "VERTEX_SHADER_LIGHTS": False,
        }

        def program(file: str, outputs: OutputNames, **own: bool | int) -> Program:
            return draw_list.program(file, draw_list.options.for_pass(outputs, {**shared, **own}))

        self.small = program(
            "compute/raster_small.wgsl",
            (),
            CUTOUT=draw_list.has_cutouts,
            WAVE=tuning.wave,
            THREAD_TRIANGLES=tuning.thread_triangles,
            MOST_THREAD_PIXELS=tuning.most_thread_pixels,
        )
        self.large = program(
            "compute/raster_large.wgsl", (), CUTOUT=draw_list.has_cutouts, BLOCK_ROWS=tuning.block_rows
        )
        self.resolve = program(
            "compute/resolve.wgsl",
            key.outputs,
            PASS_NUMBER=key.pass_number,
            ONE_CHUNK=len(self.chunks) == 1,
            RESOLVE_ROWS=tuning.resolve_rows,
        )
        self.chunk_bind_groups = [
            self.small.bind(
                1, {"chunk_uniform": gpu.upload(chunk.header, UNIFORM), "draws": gpu.upload(chunk.draws)}
            )
            for chunk in self.chunks
        ]


class ComputeRasterizer:
    """Draws opaque and masked triangles, on adapters with 64-bit atomics."""

    name = "compute"
    pads_rows = False

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident
        # Between submissions the keys are all 0 and the queue is empty.
        self._keys, self._queue = GrowingBuffer(gpu), GrowingBuffer(gpu)
        self._large_workgroups = gpu.buffer(0, STORAGE | Usage.INDIRECT)
        self._bound_buffers: tuple[wgpu.GPUBuffer, ...] = ()
        self._bind_groups: list[wgpu.GPUBindGroup] = []  # group 2 of the small, large and resolve programs
        self._offsets = gpu.buffer(0, UNIFORM)
        self._offsets_layout: Layout | None = None
        # Outputs that are not written straight into the host's memory go through this buffer.
        self._output = GrowingBuffer(gpu)
        self._output_staging = Staging(self._output.buffer)
        self.start_draw_list()

    def start_draw_list(self) -> None:
        """Forget what was made for the scene's previous draw list."""
        self._kernels: dict[_KernelKey, _Kernels] = {}
        # Once the largest possible queue has overflowed, chunks are made so small that it holds any of them.
        self._small_chunks = False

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
        gpu, view_uniform = self._gpu, self._resident.views
        tiles = -(-picture.size[0] // _TILE) * -(-picture.size[1] // _TILE)
        most_queued = (gpu.binding_bytes - _QUEUE_HEADER_BYTES) // _QUEUED_BYTES
        if (tuning := tuning_for(self._resident, picture)) is None:
            raise DeviceError(
                'The lights pass the compute rasteriser\'s limit on a CPU: use rasterizer="auto"'
            )
        small_chunks = self._small_chunks
        most_triangles = min(most_queued, _MOST_TILES // tiles) if small_chunks else MOST_IDS
        passes = [
            self._kernels_for(_KernelKey(tuning, outputs, number, picture.antialias, most_triangles))
            for number, outputs in enumerate(in_passes(picture.outputs))
        ]

        # `step` views are drawn together, as many as there is room for the keys of.
        key_bytes = 8 * picture.pixels * keys_per_pixel(picture)
        most_key_bytes = 0 if small_chunks else min(tuning.most_key_bytes, gpu.binding_bytes)
        step = max(min(most_key_bytes // key_bytes, MOST_VIEWS, len(views)), 1)
        at_worst = passes[0].largest_chunk * step
        self._keys.reserve(key_bytes * step)
        queue = self._reserve_queue(at_worst if small_chunks else min(at_worst, _FIRST_QUEUE))
        may_overflow = (
            at_worst * _QUEUED_BYTES + _QUEUE_HEADER_BYTES > queue.size or at_worst * tiles > _MOST_TILES
        )
        output = self._bind(passes[0], layout, staging)
        assert output.bind_group is not None

        view_uniform.load(views, step)
        for start in range(0, len(views), step):
            count = min(step, len(views) - start)
            encoder = commands.for_passes(len(passes))
            view_uniform.select(encoder, start, count)
            for kernels in passes:
                compute(encoder, self._dispatches(kernels, picture, count, output.bind_group))
        encoder = commands.encoder
        if output is not staging:
            encoder.copy_buffer_to_buffer(output.buffer, 0, staging.buffer, 0, layout.bytes)
        if not may_overflow:
            return None
        encoder.copy_buffer_to_buffer(queue, _MOST_NEEDED_AT, staging.buffer, 0, 4)
        encoder.clear_buffer(queue, _MOST_NEEDED_AT, 4)

        def needs_redraw(status: Array) -> bool:
            if (needed := int(status[0])) > most_queued:
                self._small_chunks = True
            else:
                self._reserve_queue(min(needed * 5 // 4, most_queued))
            return needed > 0

        return needs_redraw

    def _kernels_for(self, key: _KernelKey) -> _Kernels:
        if (kernels := self._kernels.get(key)) is None:
            kernels = self._kernels[key] = _Kernels(self._resident.draw_list, key)
        return kernels

    def _reserve_queue(self, triangles: int) -> wgpu.GPUBuffer:
        return self._queue.reserve(_QUEUE_HEADER_BYTES + triangles * _QUEUED_BYTES)

    def _bind(self, kernels: _Kernels, layout: Layout, staging: Staging) -> Staging:
        """Bring the bind groups up to date, and return where the outputs are written."""
        if self._bound_buffers != (self._keys.buffer, self._queue.buffer):
            self._bound_buffers = self._keys.buffer, self._queue.buffer
            resources = {
                "keys": self._keys.buffer,
                "queue": self._queue.buffer,
                "large_workgroups": self._large_workgroups,
            }
            self._bind_groups = [
                each.bind(2, resources) for each in (kernels.small, kernels.large, kernels.resolve)
            ]
        if layout is not self._offsets_layout:
            passes = in_passes(layout.picture.outputs)
            offsets = np.zeros((len(passes), SLOTS), np.uint32)
            for row, outputs in zip(offsets, passes, strict=True):
                row[: len(outputs)] = [layout.regions[name].offset // 4 for name in outputs]
            self._gpu.write(self._offsets, offsets)
            self._offsets_layout = layout
        if not self._writes_directly(layout):
            if self._output.reserve(layout.bytes) is not self._output_staging.buffer:
                self._output_staging = Staging(self._output.buffer)
            staging = self._output_staging
        if staging.bound_offsets is not self._offsets:
            staging.bind_group = kernels.resolve.bind(
                3, {"offsets_uniform": self._offsets, "output_words": staging.buffer}
            )
            staging.bound_offsets = self._offsets
        return staging

    def _writes_directly(self, layout: Layout) -> bool:
        """Return whether shaders should write their outputs straight into the host's memory.

        On a GPU, the transfer then goes on during shading, which is a gain for a batch. But an output of
        several words a pixel is written with gaps, and such writes cross the link ten times as slowly.
        """
        pays = self._gpu.is_cpu or (
            layout.views > 1 and all(array_bytes(name) <= 4 for name in layout.regions)
        )
        return self._gpu.writes_to_host and pays

    def _dispatches(
        self, kernels: _Kernels, picture: Picture, views: int, output: wgpu.GPUBindGroup
    ) -> Iterator[Dispatch]:
        (width, height), (small, large, resolve) = picture.size, self._bind_groups
        for chunk, group in zip(kernels.chunks, kernels.chunk_bind_groups, strict=True):
            inputs = self._resident.draw_list.bind_groups[chunk.page], group
            if chunk.threads:
                threads = *workgroups_for(chunk.threads), views
                yield Dispatch(kernels.small.kernel("small"), (*inputs, small), threads)
                yield Dispatch(kernels.small.kernel("count_tiles"), (*inputs, small), (1, 1, 1))
                yield Dispatch(kernels.large.kernel("large"), (*inputs, large), self._large_workgroups)
            groups = *inputs, resolve, output
            if chunk is kernels.chunks[-1] and kernels.has_mask:
                words = *workgroups_for(picture.pixels // 4 + 2), views
                yield Dispatch(kernels.resolve.kernel("pack_mask"), groups, words)
            columns = -(-width // 64), -(-height // kernels.key.tuning.resolve_rows), views
            yield Dispatch(kernels.resolve.kernel("resolve"), groups, columns)
