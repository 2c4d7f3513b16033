"""All that reaches beneath wgpu-py, which is why the versions of wgpu and cffi are pinned.

wgpu-py can only wait for all submitted work, through a thread. Waiting for one submission lets the GPU
run ahead of the reader, and saves a handoff between threads on every frame. And its wrappers for the calls
that every frame makes take longer than a GPU does to draw one. It only logs the loss of a device, and
a program may turn its log off, so the device is opened here too.

`libf` raises what a call reports. `lib` is quicker, and serves the calls that report nothing.
"""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from types import TracebackType
from typing import Any, NamedTuple

import wgpu
from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._api import GPUCommandBuffer, GPUCommandEncoder, ffi, lib, libf
from wgpu.backends.wgpu_native._helpers import to_camel_case

from ..._util.arrays import Array

_map_results: dict[int, bool] = {}
_tickets = count(1)
_this_thread = threading.local()


def _parse_among_few_names(source: str) -> Any:
    """cffi parses all of wgpu's typedefs again for each C type that is first used: half of a cold start."""
    declared, parser = ffi._parser._declarations, type(ffi._parser)()
    for word in re.findall(r"\w+", source):
        if (name := f"typedef {word}") in declared:
            parser._declarations[name] = declared[name]
    return parser._parse(source)


ffi._parser._parse = _parse_among_few_names


# Shaders write only their results to mapped memory, which is no "performance footgun".
logging.getLogger("wgpu").addFilter(lambda record: "MAPPABLE_PRIMARY_BUFFERS" not in str(record.msg))


def open_device(
    adapter: wgpu.GPUAdapter, features: list[str], limits: Mapping[str, int], on_loss: Callable[[], None]
) -> wgpu.GPUDevice:
    """Return a device with native `features`, and the adapter's own limits but for `limits`."""
    answers = []

    def answered(_status: int, device: Any, message: Any, *_: Any) -> None:
        answers.append(device or RuntimeError(_api.from_c_string_view(message)))

    def failed(_device: Any, kind: int, message: Any, *_: Any) -> None:
        _api.error_handler.handle_error(
            _api.enum_int2str["ErrorType"][kind], _api.from_c_string_view(message)
        )

    wanted = ffi.new("WGPULimits *")
    libf.wgpuAdapterGetLimits(adapter._internal, wanted)
    for name, limit in limits.items():
        setattr(wanted, to_camel_case(name), limit)
    numbers = ffi.new("WGPUFeatureName[]", [_api.enum_str2int["NativeFeature"][name] for name in features])
    descriptor, answer = ffi.new("WGPUDeviceDescriptor *"), ffi.new("WGPURequestDeviceCallbackInfo *")
    descriptor.requiredLimits = wanted
    descriptor.requiredFeatures, descriptor.requiredFeatureCount = numbers, len(numbers)
    callbacks = []
    for info, function in (
        (descriptor.deviceLostCallbackInfo, lambda *_: on_loss()),
        (descriptor.uncapturedErrorCallbackInfo, failed),
        (answer, answered),
    ):
        callbacks.append(ffi.callback(ffi.typeof(info.callback), function))
        info.callback = callbacks[-1]
    libf.wgpuAdapterRequestDevice(adapter._internal, descriptor, answer[0])  # it answers before it returns
    if isinstance(handle := answers[0], RuntimeError):
        raise handle
    queue = _api.GPUQueue("", libf.wgpuDeviceGetQueue(handle), None)
    has = _api._get_features(handle, device=True), _api._get_limits(handle, device=True)
    device = _api.GPUDevice("", handle, adapter, *has, queue)
    vars(device)["_callbacks"] = callbacks  # C holds them only by address
    return device


def _note_result(status: int, _message: Any, ticket: Any, _unused: Any) -> None:
    _map_results[int(ffi.cast("intptr_t", ticket))] = status == lib.WGPUMapAsyncStatus_Success


def _finish_noting(_kind: type, error: BaseException, traceback: TracebackType) -> None:
    # An exception cannot cross C. A Ctrl-C that lands in the callback would be lost, with the result.
    _note_result(**traceback.tb_frame.f_locals)
    _this_thread.interruption = error


_mapped = ffi.callback(
    "void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)", _note_result, onerror=_finish_noting
)


def _poll(device: wgpu.GPUDevice, submission: int | None) -> None:
    waits = submission is not None
    lib.wgpuDevicePoll(device._internal, waits, [submission] if waits else ffi.NULL)
    if (interruption := vars(_this_thread).pop("interruption", None)) is not None:
        raise interruption


class Dispatch(NamedTuple):
    """A kernel, its bind groups, and its workgroups: three counts, or a buffer that holds them."""

    kernel: wgpu.GPUComputePipeline
    groups: tuple[wgpu.GPUBindGroup, ...]
    workgroups: tuple[int, int, int] | wgpu.GPUBuffer


def begin(device: wgpu.GPUDevice) -> wgpu.GPUCommandEncoder:
    """Return a new command encoder."""
    return GPUCommandEncoder("", libf.wgpuDeviceCreateCommandEncoder(device._internal, ffi.NULL), device)


def compute(encoder: wgpu.GPUCommandEncoder, dispatches: Iterable[Dispatch]) -> None:
    """Record a compute pass. A mistake in it is reported by `finish`."""
    work = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, ffi.NULL)
    bound: dict[int, wgpu.GPUBindGroup] = {}
    try:
        for kernel, groups, workgroups in dispatches:
            lib.wgpuComputePassEncoderSetPipeline(work, kernel._internal)
            for index, group in enumerate(groups):
                if bound.get(index) is not group:
                    lib.wgpuComputePassEncoderSetBindGroup(work, index, group._internal, 0, ffi.NULL)
                    bound[index] = group
            if isinstance(workgroups, tuple):
                lib.wgpuComputePassEncoderDispatchWorkgroups(work, *workgroups)
            else:
                lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(work, workgroups._internal, 0)
        libf.wgpuComputePassEncoderEnd(work)
    finally:
        lib.wgpuComputePassEncoderRelease(work)


def finish(encoder: wgpu.GPUCommandEncoder) -> wgpu.GPUCommandBuffer:
    """Return what an encoder has recorded."""
    return GPUCommandBuffer("", libf.wgpuCommandEncoderFinish(encoder._internal, ffi.NULL), encoder._device)


def write(queue: wgpu.GPUQueue, buffer: wgpu.GPUBuffer, offset: int, data: Array) -> None:
    """Write a contiguous array to a buffer."""
    memory = ffi.from_buffer(data.reshape(-1).view("u1"))
    libf.wgpuQueueWriteBuffer(queue._internal, buffer._internal, offset, memory, data.nbytes)


def submit(queue: wgpu.GPUQueue, commands: list[wgpu.GPUCommandBuffer]) -> int:
    """Submit command buffers, and return the index to wait for."""
    return lib.wgpuQueueSubmitForIndex(queue._internal, len(commands), [each._internal for each in commands])


def wait(device: wgpu.GPUDevice, submission: int) -> None:
    """Block until a submission is done, without waiting for later ones."""
    _poll(device, submission)


def map_for_reading(device: wgpu.GPUDevice, buffer: wgpu.GPUBuffer) -> int | None:
    """Map a buffer whose work is done, and return its address, or None if the device refuses."""
    ticket = next(_tickets)
    callback = (ffi.NULL, lib.WGPUCallbackMode_AllowProcessEvents, _mapped, ffi.cast("void *", ticket))
    libf.wgpuBufferMapAsync(buffer._internal, lib.WGPUMapMode_Read, 0, buffer.size, callback)
    while ticket not in _map_results:
        _poll(device, None)
    if not _map_results.pop(ticket):
        return None
    return int(ffi.cast("intptr_t", lib.wgpuBufferGetMappedRange(buffer._internal, 0, buffer.size)))


def unmap(buffer: wgpu.GPUBuffer) -> None:
    """Undo `map_for_reading`."""
    libf.wgpuBufferUnmap(buffer._internal)
