"""Host-visible buffers, lent to users as arrays and taken back when the last array on them dies.

On a fast GPU the link to the host costs more than drawing, and one more copy costs five times the link.
"""

import weakref
from collections import deque
from typing import Any

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...errors import DeviceError
from . import native
from .gpu import Gpu, Usage

# Mapped memory is pinned, which is scarce. Past this, arrays are copies.
_MOST_LENT_BYTES = 2 << 30
_MOST_IDLE_BYTES, _MOST_IDLE = 640 << 20, 16
_LARGE, _MOST_LARGE_IDLE = 8 << 20, 6  # bytes, and a few more than a stream has in use
_STALE_TAKES = 12  # a buffer that has lain idle while this many were taken is freed
_WORTH_LENDING, _WORTH_THREADS = 1 << 17, 1 << 24  # bytes


class Staging:
    """A buffer to read back. A kernel that writes to it keeps its bind group here."""

    def __init__(self, buffer: wgpu.GPUBuffer) -> None:
        self.buffer = buffer
        self.bind_group: wgpu.GPUBindGroup | None = None
        self.bound_offsets: wgpu.GPUBuffer | None = None  # the buffer of output offsets in `bind_group`
        self.idle_since = 0


class _Loan(weakref.ref["_Mapping"]):
    """What is handed to a pool's queue when the last array on a `staging` buffer dies."""

    staging: Staging


class _Mapping:
    """Mapped memory, as numpy takes it. Every array on it, and every slice, keeps this alive."""

    def __init__(self, staging: Staging, address: int, returned: deque[Any]) -> None:
        self._loan = _Loan(self, returned.append)
        self._loan.staging = staging
        self.__array_interface__ = {
            "shape": (staging.buffer.size,),
            "typestr": "u1",
            "data": (address, False),
            "version": 3,
        }


class Readback:
    """A pool of buffers. Dropping it frees those that are idle, and the others when their arrays die."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._idle: list[Staging] = []
        self._takes = 0
        self._lent: list[tuple[weakref.ref[_Mapping], int]] = []  # with their bytes; some may have died
        self._lent_bytes = 0
        # An array may die on any thread, at any point. So that only queues the buffer: among the small ones,
        # or the large. A full queue frees its oldest, since the user may never render again.
        self._returned: tuple[deque[_Loan], ...] = deque(maxlen=_MOST_IDLE), deque(maxlen=_MOST_LARGE_IDLE)
        # WebGPU does not promise that memory mapped for reading can be written. On Vulkan it can.
        self._lends = gpu.info.backend == "Vulkan"

    def shed(self) -> int:
        """Keep none of a flood of returned buffers, and return the bytes that it had.

        Buffers share large blocks of memory, so a few that were kept would pin much.
        """
        small, large = self._returned
        if len(small) < _MOST_IDLE and len(large) < _MOST_LARGE_IDLE:
            return 0
        before = self._lent_bytes
        self.free_idle()
        return before - self._lent_bytes

    def take(self, size: int) -> Staging:
        """Return an unmapped buffer of `size` bytes or somewhat more."""
        self._takes += 1
        for queue in self._returned:
            while queue:
                staging = queue.popleft().staging
                self._lent_bytes -= staging.buffer.size
                native.unmap(staging.buffer)
                staging.idle_since = self._takes
                self._idle.append(staging)
        while self._idle and self._idle[0].idle_since < self._takes - _STALE_TAKES:
            del self._idle[0]
        for index in reversed(range(len(self._idle))):
            if size <= self._idle[index].buffer.size <= 2 * size:
                return self._idle.pop(index)
        while len(self._idle) > _MOST_IDLE or sum(each.buffer.size for each in self._idle) > _MOST_IDLE_BYTES:
            del self._idle[0]
        usage = Usage.MAP_READ | Usage.COPY_DST | (Usage.STORAGE if self._gpu.writes_to_host else 0)
        return Staging(self._gpu.buffer(size, usage))

    def free_idle(self) -> None:
        """Free the buffers that no array uses."""
        self._idle.clear()
        for queue in self._returned:
            queue.clear()
        self._lent_bytes = sum(size for mapping, size in self._lent if mapping() is not None)

    def read(self, staging: Staging) -> Array:
        """Return the bytes of a buffer whose work is done. It comes back when they are dropped."""
        address = native.map_for_reading(self._gpu.device, staging.buffer)
        if address is None:
            self._gpu.lost = True
            self._gpu.check()
            raise DeviceError("The results could not be read back")
        size = staging.buffer.size
        mapping = _Mapping(staging, address, self._returned[size >= _LARGE])
        self._lent.append((weakref.ref(mapping), size))
        self._lent_bytes += size
        if len(self._lent) % 1024 == 0:
            self._lent = [each for each in self._lent if each[0]() is not None]
        return np.asarray(mapping)

    def to_keep(self, arrays: dict[str, Array], total_bytes: int) -> dict[str, Array]:
        """Return arrays on mapped memory as ones that a user may hold: contiguous, and writable."""
        lend = self._lends and total_bytes >= _WORTH_LENDING and self._lent_bytes <= _MOST_LENT_BYTES
        return {
            name: array
            if lend and array.flags.c_contiguous
            else copy_into(np.empty(array.shape, array.dtype), array)
            for name, array in arrays.items()
        }


def copy_into(destination: Array, source: Array) -> Array:
    """Fill and return `destination`. One thread copies at a tenth of the speed at which a GPU can deliver."""
    if source.nbytes < _WORTH_THREADS:
        destination[...] = source
        return destination
    from concurrent.futures import ThreadPoolExecutor

    axis = int(len(source) < 8)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(np.copyto, np.array_split(destination, 8, axis), np.array_split(source, 8, axis)))
    return destination
