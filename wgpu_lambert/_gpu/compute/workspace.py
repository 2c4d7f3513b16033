"""The buffers that the compute rasteriser works in, which grow when a batch finds them too small."""

import wgpu

from ..._util.arrays import Array
from ...errors import DeviceError
from ..cameras import MOST_VIEWS
from ..device.gpu import Gpu, GrowingBuffer
from ..picture import Picture
from ..shaders.program import Resources
from ..shaders.source import constant, struct
from .chunks import MOST_IDS
from .tuning import Tuning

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
    """Between submissions the keys are all 0, and the queue and the lists of layers are empty."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._keys, self._queue, self._heads, self._layers = (GrowingBuffer(gpu) for _ in range(4))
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
            "atomic_keys": self._keys.buffer,
            "keys": self._keys.buffer,
            "queue": self._queue.buffer,
            "heads": self._heads.buffer,
            "layers": self._layers.buffer,
        }

    def most_triangles(self, picture: Picture) -> int:
        """Return how many triangles a chunk may have."""
        return min(self._most_queued, _MOST_TILES // _tiles(picture)) if self._small_chunks else MOST_IDS

    def reserve(self, picture: Picture, tuning: Tuning, views: int, triangles: int) -> tuple[int, bool]:
        """Make room for chunks of so many triangles in as many of `views` as can be drawn together.

        Return that number, and whether the room may yet prove too little.
        """
        gpu, key_bytes = self._gpu, 8 * picture.pixels * tuning.keys_per_pixel
        most_key_bytes = 0 if self._small_chunks else min(tuning.most_key_bytes, gpu.binding_bytes)
        step = max(min(most_key_bytes // key_bytes, self._most_views, views), 1)
        at_worst = triangles * step
        self._keys.reserve(key_bytes * step)
        self._reserve_queue(at_worst if self._small_chunks else min(at_worst, _FIRST_QUEUE))
        if tuning.blends:
            self._heads.reserve(4 * picture.pixels * step)
            self._layers.reserve(
                _LAYER_BYTES * max(_FIRST_LAYERS_PER_PIXEL * picture.pixels * step, _FEWEST_LAYERS)
            )
        fits_queue = at_worst * _QUEUED_BYTES + _QUEUE_HEADER_BYTES <= self._queue.buffer.size
        return step, tuning.blends or not fits_queue or at_worst * _tiles(picture) > _MOST_TILES

    def free_layers(self, encoder: wgpu.GPUCommandEncoder) -> None:
        """Record that the next pass may use all the layers again."""
        encoder.clear_buffer(self._queue.buffer, 0, _POOLS_BYTES)

    def report(self, encoder: wgpu.GPUCommandEncoder, staging: wgpu.GPUBuffer) -> None:
        """Record a copy of the words that `needs_redraw` reads, and reset them."""
        encoder.copy_buffer_to_buffer(self._queue.buffer, _POOLS_BYTES, staging, 0, _REPORT_BYTES)
        encoder.clear_buffer(self._queue.buffer, _POOLS_BYTES, _REPORT_BYTES)

    def needs_redraw(self, step: int, status: Array) -> bool:
        """Return whether views that were drawn `step` at a time must be drawn again, and prepare for that."""
        queued, layers, has_unsorted_list = status[:3].tolist()
        most_layers = self._gpu.binding_bytes // _LAYER_BYTES
        if has_unsorted_list or (layers > most_layers and step == 1):
            raise TooManyLayersError(
                f"The compute rasteriser's limit is about 400 blended layers in a pixel, and {most_layers:,} "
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


def _tiles(picture: Picture) -> int:
    return -(-picture.size[0] // _TILE) * -(-picture.size[1] // _TILE)
