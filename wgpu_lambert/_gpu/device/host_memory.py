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


class Spares[Thing]:
    """Large things that have just been dropped. A loop takes them again, or else they are soon freed."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[int, Thing]] = {}

    def keep(self, size: int, thing: Thing) -> None:
        """Keep a thing of so many bytes briefly. This may be called from any thread."""
        self._kept[key := object()] = size, thing
        timer = threading.Timer(_SPARE_SECONDS, self._kept.pop, (key, None))
        timer.daemon = True
        timer.start()

    def take(self, size: int) -> Thing | None:
        """Return a thing of just this size. If there is none, free the others to make room for a new one."""
        for key, (own_size, thing) in [*self._kept.items()]:
            if own_size == size and self._kept.pop(key, None) is not None:
                return thing
        self.clear()
        return None

    def clear(self) -> None:
        """Free them all now."""
        self._kept.clear()


_spare_blocks = Spares[_Block]()


def new_array(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an array to fill. A large one takes the memory of a like one that has just been dropped.

    The system takes longer to hand out fresh pages than a GPU takes to draw what goes into them.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LEAST_BYTES_TO_REUSE:
        return np.empty(shape, dtype)
    block = _spare_blocks.take(size) or _Block(size)
    memory = LentMemory(block.bytes.ctypes.data, size, block)
    weakref.finalize(memory, _spare_blocks.keep, size, block).atexit = False
    return np.asarray(memory).view(dtype).reshape(shape)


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
