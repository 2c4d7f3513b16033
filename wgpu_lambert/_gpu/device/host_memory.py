"""Large results in ordinary memory: finding room for them, and copying into it quickly."""

import math
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from ..._util.arrays import Array
from ..._util.lent_memory import LentMemory
from ..._util.machine import usable_cores

_LEAST_BYTES_FOR_THREADS = 1 << 23
_LEAST_BYTES_TO_REUSE = 1 << 25  # below this, the C library reuses freed memory by itself
_SPARE_SECONDS = 0.5
_MOST_THREADS = 16


class _Block:
    def __init__(self, size: int) -> None:
        self.bytes = np.empty(size, np.uint8)


_spare_blocks: dict[object, _Block] = {}


def new_array(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an array to fill. A large one takes the memory of a like one that has just been dropped.

    The system takes longer to hand out fresh pages than a GPU takes to draw what goes into them.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LEAST_BYTES_TO_REUSE:
        return np.empty(shape, dtype)
    fitting = (
        _spare_blocks.pop(key, None) for key, each in [*_spare_blocks.items()] if each.bytes.size == size
    )
    if (block := next(filter(None, fitting), None)) is None:
        _spare_blocks.clear()
        block = _Block(size)
    memory = LentMemory(block.bytes.ctypes.data, size, block)
    weakref.finalize(memory, _keep_briefly, block).atexit = False
    return np.asarray(memory).view(dtype).reshape(shape)


def _keep_briefly(block: _Block) -> None:
    key = object()
    _spare_blocks[key] = block
    timer = threading.Timer(_SPARE_SECONDS, _spare_blocks.pop, (key, None))
    timer.daemon = True
    timer.start()


def copy_into(destination: Array, source: Array) -> Array:
    """Fill and return `destination`, on several threads if it is large.

    One thread copies at a tenth of the speed at which a GPU can deliver.
    """
    if source.nbytes < _LEAST_BYTES_FOR_THREADS:
        destination[...] = source
        return destination
    threads, parts = _copiers()
    axis = int(len(source) < parts)
    list(
        threads.map(np.copyto, np.array_split(destination, parts, axis), np.array_split(source, parts, axis))
    )
    return destination


@cache
def _copiers() -> tuple[ThreadPoolExecutor, int]:
    """Return threads and their number. They stay, since starting them takes as long as copying a batch."""
    count = min(usable_cores(), _MOST_THREADS)
    return ThreadPoolExecutor(count), count
