"""The few calls that go straight to wgpu-native, which is why the wgpu version is pinned.

wgpu-py can only wait for all submitted work, through a thread. Waiting for one submission lets the GPU
run ahead of the reader, and saves a handoff between threads on every frame.
"""

import _thread
import logging
from itertools import count
from typing import Any

import wgpu
from wgpu.backends.wgpu_native._api import ffi, lib, libf

_map_results: dict[int, bool] = {}
_tickets = count(1)


class _Losses(logging.Filter):
    """Counts the reports of a lost device, which wgpu-py logs rather than raises."""

    count = 0

    def filter(self, record: logging.LogRecord) -> bool:
        self.count += record.msg == "DEVICE LOST!"
        return True


losses = _Losses()
logging.getLogger("wgpu").addFilter(losses)


def _interrupt_again(kind: type[BaseException], *_: Any) -> None:
    # An exception cannot cross C, so a Ctrl-C that lands in the callback would be dropped.
    if kind is KeyboardInterrupt:
        _thread.interrupt_main()


@ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)", onerror=_interrupt_again)  # type: ignore[untyped-decorator]
def _mapped(status: int, _message: Any, ticket: Any, _unused: Any) -> None:
    _map_results[int(ffi.cast("intptr_t", ticket))] = status == lib.WGPUMapAsyncStatus_Success


def submit(queue: wgpu.GPUQueue, commands: wgpu.GPUCommandBuffer) -> int:
    """Submit a command buffer, and return the index to wait for."""
    return int(libf.wgpuQueueSubmitForIndex(queue._internal, 1, [commands._internal]))


def wait(device: wgpu.GPUDevice, submission: int) -> None:
    """Block until a submission is done, without waiting for later ones."""
    libf.wgpuDevicePoll(device._internal, True, [submission])


def map_for_reading(device: wgpu.GPUDevice, buffer: wgpu.GPUBuffer) -> int | None:
    """Map a buffer whose work is done, and return its address, or None if the device refuses."""
    ticket = next(_tickets)
    callback = (ffi.NULL, lib.WGPUCallbackMode_AllowProcessEvents, _mapped, ffi.cast("void *", ticket))
    libf.wgpuBufferMapAsync(buffer._internal, lib.WGPUMapMode_Read, 0, buffer.size, callback)
    while ticket not in _map_results:
        libf.wgpuDevicePoll(device._internal, False, ffi.NULL)
    if not _map_results.pop(ticket):
        return None
    return int(ffi.cast("intptr_t", libf.wgpuBufferGetMappedRange(buffer._internal, 0, buffer.size)))


def unmap(buffer: wgpu.GPUBuffer) -> None:
    """Undo `map_for_reading`."""
    libf.wgpuBufferUnmap(buffer._internal)
