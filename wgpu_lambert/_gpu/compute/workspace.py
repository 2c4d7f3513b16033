"""The buffers that the compute rasteriser works in, which grow when a batch finds them too small."""

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...errors import DeviceError
from ..cameras import MOST_VIEWS
from ..device.gpu import STORAGE, Gpu, GrowingBuffer, Usage
from ..shaders.program import Program, Resources
from ..shaders.source import constant, struct
from .chunks import MOST_IDS

_TILE, _MOST_TILES = constant("compute/raster.wgsl", "TILE"), constant("compute/count.wgsl", "MOST_TILES")
_QUEUED_BYTES = struct("Queued", "compute/visibility.wgsl").itemsize
_LAYER_BYTES = 4 * constant("transparency/layers.wgsl", "LAYER_WORDS")
# The struct Queue starts with its pools, and then has three words for Python to read.
_POOLS_BYTES = constant("compute/visibility.wgsl", "POOLS") * constant(
    "compute/visibility.wgsl", "POOL_BYTES"
)
_QUEUE_HEADER_BYTES, _REPORT_BYTES = _POOLS_BYTES + 32, 12
_FIRST_QUEUE = 1 << 18
_LONGEST_QUEUE_ON_CPU = 1 << 22  # for the threads that count its tiles, whose loops must be short
_FIRST_LAYERS_PER_PIXEL, _FEWEST_LAYERS = 2, 1 << 16


class TooManyLayersError(DeviceError):
    """One view has more blended layers than the compute rasteriser can hold or sort."""


class Workspace:
    """The `keys` and all else that drawing needs. Between submissions the queue and the lists are empty.

    Shading reads the keys of the `shadow_maps`' workspace, which itself has none to read.
    """

    def __init__(self, gpu: Gpu, shadow_maps: Workspace | None = None) -> None:
        self._gpu = gpu
        self.keys: GrowingBuffer = GrowingBuffer(gpu)
        self._queue, self._heads, self._layers = (GrowingBuffer(gpu) for _ in range(3))
        self._shadow_keys = GrowingBuffer(gpu) if shadow_maps is None else shadow_maps.keys
        self.workgroups = gpu.buffer(0, STORAGE | Usage.INDIRECT)  # of a dispatch that a kernel sizes
        self._bound: Resources = {}
        self._bind_groups: tuple[wgpu.GPUBindGroup, ...] = ()
        self._most_queued = (gpu.binding_bytes - _QUEUE_HEADER_BYTES) // _QUEUED_BYTES
        if gpu.is_cpu:
            self._most_queued = min(self._most_queued, _LONGEST_QUEUE_ON_CPU)
        self.start_draw_list()

    def start_draw_list(self) -> None:
        """Forget what the previous draw list overflowed."""
        # Once the largest possible queue has overflowed, chunks are made so small that it holds any of them.
        self._small_chunks = False
        self._most_views = MOST_VIEWS

    @property
    def resources(self) -> Resources:
        """The buffers, by their names in compute/visibility.wgsl."""
        return {
            "atomic_keys": self.keys.buffer,
            "keys": self.keys.buffer,
            "queue": self._queue.buffer,
            "heads": self._heads.buffer,
            "layers": self._layers.buffer,
            "shadow_keys": self._shadow_keys.buffer,
        }

    def bind_groups(self, counting: Program) -> tuple[wgpu.GPUBindGroup, ...]:
        """Return the group that all kernels bind, and the one in which `counting` writes `workgroups`."""
        if (resources := self.resources) != self._bound:
            self._bind_groups = counting.bind(1, resources), counting.bind(3, {"workgroups": self.workgroups})
            self._bound = resources
        return self._bind_groups

    def most_triangles(self, size: tuple[int, int]) -> int:
        """Return how many triangles a chunk may have."""
        return min(self._most_queued, _MOST_TILES // _tiles(size)) if self._small_chunks else MOST_IDS

    def step_for(self, views: int) -> int:
        """Return how many of so many views the queue and the lists allow to be drawn together."""
        return 1 if self._small_chunks else max(min(views, self._most_views), 1)

    def reserve_queue(self, size: tuple[int, int], triangles: int) -> bool:
        """Make room for the large ones among so many triangles, and return whether it may be too little."""
        self._reserve_queue(triangles if self._small_chunks else min(triangles, _FIRST_QUEUE))
        fits_queue = triangles * _QUEUED_BYTES + _QUEUE_HEADER_BYTES <= self._queue.buffer.size
        return not fits_queue or triangles * _tiles(size) > _MOST_TILES

    def reserve_layers(self, pixels: int) -> None:
        """Make room for a list at each of so many pixels, and for as many layers as most scenes have."""
        self._heads.reserve(4 * pixels)
        self._layers.reserve(_LAYER_BYTES * max(_FIRST_LAYERS_PER_PIXEL * pixels, _FEWEST_LAYERS))

    def free_layers(self, encoder: wgpu.GPUCommandEncoder) -> None:
        """Record that the next pass may use all the layers again."""
        encoder.clear_buffer(self._queue.buffer, 0, _POOLS_BYTES)

    def report(self, encoder: wgpu.GPUCommandEncoder, staging: wgpu.GPUBuffer, word: int = 0) -> None:
        """Record a copy of the words that `needs_redraw` reads, to those of `staging` from `word` on."""
        encoder.copy_buffer_to_buffer(self._queue.buffer, _POOLS_BYTES, staging, 4 * word, _REPORT_BYTES)

    def read_report(self) -> Array:
        """Wait for all work, and return those words."""
        return np.frombuffer(
            self._gpu.queue.read_buffer(self._queue.buffer, _POOLS_BYTES, _REPORT_BYTES), "u4"
        )

    def clear_report(self, encoder: wgpu.GPUCommandEncoder) -> None:
        """Record that nothing has been left undone so far."""
        encoder.clear_buffer(self._queue.buffer, _POOLS_BYTES, _REPORT_BYTES)

    def needs_redraw(self, step: int, status: Array) -> bool:
        """Return whether views that were drawn `step` at a time must be drawn again, and prepare for that."""
        queued, layers, has_unsorted_list = status[:3].tolist()
        most_layers = self._gpu.binding_bytes // _LAYER_BYTES
        if has_unsorted_list or (layers > most_layers and step == 1):
            raise TooManyLayersError(
                f"The compute rasteriser's limit is 250 blended layers in a pixel, and {most_layers:,} "
                'in a view: use rasterizer="auto"'
            )
        if layers > most_layers:
            self._most_views = min(self._most_views, max(step * most_layers // (layers * 5 // 4), 1))
        self._layers.reserve(_LAYER_BYTES * min(layers * 5 // 4, most_layers))
        if queued > self._most_queued:
            self._small_chunks = True
        else:
            self._reserve_queue(min(queued * 5 // 4, self._most_queued))
        return bool(queued or layers)

    def _reserve_queue(self, primitives: int) -> None:
        self._queue.reserve(_QUEUE_HEADER_BYTES + primitives * _QUEUED_BYTES)


def _tiles(size: tuple[int, int]) -> int:
    return -(-size[0] // _TILE) * -(-size[1] // _TILE)
