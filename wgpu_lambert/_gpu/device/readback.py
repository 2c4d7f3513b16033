"""Host-visible buffers, lent to users as arrays and taken back when the last array on them dies.

On a fast GPU, the transfer to host memory takes longer than drawing, and copying the result on the host takes
five times as long again. So a frame's arrays are views of the mapped buffer where they can be.
"""

import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import wgpu

from ..._util.arrays import Array
from ..._util.lent_memory import LentMemory
from ..._util.machine import tightest_memory
from ...errors import DeviceError
from . import native
from .gpu import Gpu, GrowingBuffer, Usage
from .host_memory import Spares, copy_into, new_array

# Mapped memory is pinned, and pinned memory is scarce. Once this much is lent, users get copies instead.
_MOST_LENT_BYTES = 2 << 30
_MOST_PINNED_SHARE = 1 / 8  # of the machine's memory, for huge buffers
_MOST_IDLE_BYTES, _MOST_IDLE = 640 << 20, 16
_LARGE_BYTES = 8 << 20
_HUGE_BYTES = 320 << 20  # more than any batch of a stream takes: such a buffer holds a whole `render`
_MOST_LARGE_IDLE = 6  # a few more large buffers than a stream has in use at once
_STALE_TAKES = 12  # A buffer is freed if it stays idle while this many are taken.
_LEAST_BYTES_TO_LEND = 1 << 17


class Staging:
    """A buffer to read back. A kernel that writes to it keeps its bind group here."""

    def __init__(self, buffer: wgpu.GPUBuffer) -> None:
        self.buffer = buffer
        self.bind_group: wgpu.GPUBindGroup | None = None
        self.bound_offsets: wgpu.GPUBuffer | None = None  # the buffer of output offsets in `bind_group`
        self.idle_since = 0  # the pool's count of takes when this came back


class GrowingStaging:
    """A `Staging` on the device itself, which is replaced by a larger one when it has to hold more."""

    def __init__(self, gpu: Gpu) -> None:
        self._memory = GrowingBuffer(gpu)
        self._staging = Staging(self._memory.buffer)

    @property
    def buffer(self) -> wgpu.GPUBuffer:
        return self._staging.buffer

    def reserve(self, size: int) -> Staging:
        """Return it, with room for `size` bytes."""
        if self._memory.reserve(size) is not self.buffer:
            self._staging = Staging(self._memory.buffer)
        return self._staging


class _Loan(weakref.ref["_Mapping"]):
    """A weak reference to a mapping. Its callback queues it, and so `staging`, when the mapping dies."""

    staging: Staging


class _Mapping(LentMemory):
    """A buffer's mapped memory. When it dies, its loan joins those that have `returned`."""

    def __init__(self, staging: Staging, address: int, returned: deque[Any]) -> None:
        super().__init__(address, staging.buffer.size, staging)
        self._loan = _Loan(self, returned.append)
        self._loan.staging = staging


class _Lent(NamedTuple):
    """A mapping that was handed out, and may have died since, and its buffer's bytes."""

    mapping: weakref.ref[_Mapping]
    size: int


class Readback:
    """A pool of buffers. Dropping it frees those that are idle, and the others when their arrays die."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._idle: list[Staging] = []
        self._takes = 0
        self._lent: list[_Lent] = []
        self._lent_bytes = 0
        # An array may die on any thread at any moment, so its death only queues its buffer, to be unmapped by
        # the next `take`. There is a queue for small buffers and one for large. Each is bounded and frees its
        # oldest buffer when full, because the user may never render again.
        self._returned: tuple[deque[_Loan], ...] = deque(maxlen=_MOST_IDLE), deque(maxlen=_MOST_LARGE_IDLE)
        self._huge = Spares[Staging]()
        self._huge_lent = weakref.WeakSet[LentMemory]()
        # WebGPU does not promise that memory mapped for reading can be written. On Vulkan it can.
        self._can_lend = gpu.info.backend == "Vulkan"

    def can_lend_whole(self, size: int) -> bool:
        """Return whether one buffer may hold a result of many batches, and be lent as it is."""
        fits = _HUGE_BYTES <= size <= self._gpu.largest_binding
        return fits and self._can_lend and self._gpu.writes_to_host and self._may_pin(size)

    def _may_pin(self, more: int) -> bool:
        return (
            more + sum(each.size for each in self._huge_lent) <= _MOST_PINNED_SHARE * tightest_memory().total
        )

    def shed(self) -> int:
        """Free all unused buffers if so many came back that a queue is full. Return their bytes.

        Buffers are cut from large blocks of memory, so keeping even a few could keep many blocks allocated.
        """
        small, large = self._returned
        if len(small) < _MOST_IDLE and len(large) < _MOST_LARGE_IDLE:
            return 0
        before = self._lent_bytes
        self.free_idle()
        return before - self._lent_bytes

    def take(self, size: int) -> Staging:
        """Return an unmapped buffer of `size` bytes or somewhat more."""
        if size >= _HUGE_BYTES and (spare := self._huge.take(size)) is not None:
            native.unmap(spare.buffer)
            return spare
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
        self._huge.clear()
        for queue in self._returned:
            queue.clear()
        self._lent_bytes = sum(size for mapping, size in self._lent if mapping() is not None)

    def read(self, staging: Staging) -> Array:
        """Return the bytes of a buffer whose work is done. The pool gets it back when they are dropped."""
        address = native.map_for_reading(self._gpu.device, staging.buffer)
        if address is None:
            self._gpu.lost = True
            self._gpu.check()
            raise DeviceError("The results could not be read back")
        size = staging.buffer.size
        if size >= _HUGE_BYTES:
            self._huge_lent.add(memory := LentMemory(address, size, staging))
            weakref.finalize(memory, self._huge.keep, size, staging).atexit = False
            return np.asarray(memory)
        mapping = _Mapping(staging, address, self._returned[size >= _LARGE_BYTES])
        self._lent.append(_Lent(weakref.ref(mapping), size))
        self._lent_bytes += size
        if len(self._lent) % 1024 == 0:
            self._lent = [each for each in self._lent if each.mapping() is not None]
        return np.asarray(mapping)

    def to_keep(self, arrays: dict[str, Array], total_bytes: int) -> dict[str, Array]:
        """Return contiguous, writable arrays that a user may hold: these views themselves, or copies.

        `total_bytes` is how much of the mapped buffer the batch fills.
        """
        has_room = self._lent_bytes <= _MOST_LENT_BYTES if total_bytes < _HUGE_BYTES else self._may_pin(0)
        lend = self._can_lend and total_bytes >= _LEAST_BYTES_TO_LEND and has_room
        return {
            name: array
            if lend and array.flags.c_contiguous
            else copy_into(new_array(array.shape, array.dtype), array)
            for name, array in arrays.items()
        }
