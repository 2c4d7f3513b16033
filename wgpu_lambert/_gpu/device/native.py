"""Calls to wgpu-native that bypass wgpu-py. They use its private names, so its version is pinned.

They do what wgpu-py cannot, or does too slowly:

- List adapters without OpenGL's. Listing those releases the GL context that the host program has current.
- Open a device with a callback for its loss. wgpu-py only logs a loss, and a program may turn its log off.
- Wait for one submission, so that the GPU can work ahead. wgpu-py waits for all, through another thread.
- Make the calls that every frame needs. wgpu-py's wrappers take longer than a GPU does to draw the frame.

A call through `libf` raises the errors that wgpu reports. `lib` is quicker, for calls that report none.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from types import TracebackType
from typing import Any, NamedTuple

import wgpu
from wgpu.backends.wgpu_native import _api
from wgpu.backends.wgpu_native._api import GPUCommandBuffer, GPUCommandEncoder, ffi, lib, libf
from wgpu.backends.wgpu_native._helpers import get_wgpu_instance, to_camel_case
from wgpu.backends.wgpu_native._mappings import native_flags
from wgpu.backends.wgpu_native.extras import set_instance_extras

from ..._util.arrays import Array
from . import process
from .c_types import resolve_c_types

resolve_c_types()

_map_succeeded: dict[int, bool] = {}  # by the id of each request to map a buffer that has been answered
_map_request_ids = count(1)
_this_thread = threading.local()


def enumerate_adapters() -> list[wgpu.GPUAdapter]:
    """Return the adapters of Vulkan, Metal and DX12."""
    instance = _shared_instance()
    options = ffi.new("WGPUInstanceEnumerateAdapterOptions *")
    options.backends = native_flags["InstanceBackend.Primary"]
    handles = ffi.new("WGPUAdapter[]", libf.wgpuInstanceEnumerateAdapters(instance, options, ffi.NULL))
    libf.wgpuInstanceEnumerateAdapters(instance, options, handles)
    return [_api.gpu._create_adapter(handle) for handle in handles]


def _shared_instance() -> Any:
    """Return the one instance that wgpu-py keeps for the process, creating it if need be.

    An instance of our own would not do: wgpu-py creates every window's surface in this one, and a device
    can present only to the surfaces of its own instance.
    """
    if process.is_ours:
        with suppress(Exception):  # This only saves time, so go without it if wgpu refuses.
            set_instance_extras(backends=["Primary"], flags=[])  # no OpenGL, and no optional validation
    # Creating an instance starts OpenGL, which changes the GL state of the thread that does it.
    creator = threading.Thread(target=get_wgpu_instance)
    creator.start()
    creator.join()
    return get_wgpu_instance()


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Drop the warnings that wgpu logs on this thread while the block runs."""
    logger, thread = logging.getLogger("wgpu"), threading.get_ident()

    def is_kept(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING or threading.get_ident() != thread

    logger.addFilter(is_kept)
    try:
        yield
    finally:
        logger.removeFilter(is_kept)


def open_device(
    adapter: wgpu.GPUAdapter, features: list[str], limits: Mapping[str, int], on_loss: Callable[[], None]
) -> wgpu.GPUDevice:
    """Return a device with these native `features`. Limits that are not in `limits` are the adapter's."""
    answers = []

    def on_answer(_status: int, device: Any, message: Any, *_: Any) -> None:
        answers.append(device or RuntimeError(_api.from_c_string_view(message)))

    def on_error(_device: Any, kind: int, message: Any, *_: Any) -> None:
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
        (descriptor.uncapturedErrorCallbackInfo, on_error),
        (answer, on_answer),
    ):
        callbacks.append(ffi.callback(ffi.typeof(info.callback), function))
        info.callback = callbacks[-1]
    # On a discrete GPU, wgpu warns that mappable storage buffers are slow. They are slow to work in, but our
    # shaders only write their results to them.
    with _without_warnings():
        libf.wgpuAdapterRequestDevice(adapter._internal, descriptor, answer[0])  # calls `on_answer` at once
    if isinstance(handle := answers[0], RuntimeError):
        raise handle
    queue = _api.GPUQueue("", libf.wgpuDeviceGetQueue(handle), None)
    capabilities = _api._get_features(handle, device=True), _api._get_limits(handle, device=True)
    device = _api.GPUDevice("", handle, adapter, *capabilities, queue)
    vars(device)["_callbacks"] = callbacks  # C has only their addresses, so keep them alive.
    return device


def check_for_loss(device: wgpu.GPUDevice) -> None:
    """Have wgpu call the device's `on_loss` if it is lost.

    Most calls on a lost device only raise a validation error. Creating an encoder does use the callback.
    """
    with suppress(wgpu.GPUError):
        begin(device)


def _on_mapped(status: int, _message: Any, request_id: Any, _unused: Any) -> None:
    _map_succeeded[int(ffi.cast("intptr_t", request_id))] = status == lib.WGPUMapAsyncStatus_Success


def _on_mapped_interrupted(_kind: type, error: BaseException, traceback: TracebackType) -> None:
    # An exception cannot pass through C, so a Ctrl-C during the callback would be lost, and the result with
    # it. Run the callback again with the same arguments, and leave the exception for `_poll` to raise.
    _on_mapped(**traceback.tb_frame.f_locals)
    _this_thread.interruption = error


_map_callback = ffi.callback("WGPUBufferMapCallback", _on_mapped, onerror=_on_mapped_interrupted)


def _poll(device: wgpu.GPUDevice, submission: int | None) -> None:
    """Run the callbacks that are due, after waiting for `submission` if one is given."""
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
    compute_pass = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, ffi.NULL)
    bound: dict[int, wgpu.GPUBindGroup] = {}
    try:
        for kernel, groups, workgroups in dispatches:
            lib.wgpuComputePassEncoderSetPipeline(compute_pass, kernel._internal)
            for index, group in enumerate(groups):
                if bound.get(index) is not group:
                    lib.wgpuComputePassEncoderSetBindGroup(compute_pass, index, group._internal, 0, ffi.NULL)
                    bound[index] = group
            if isinstance(workgroups, tuple):
                lib.wgpuComputePassEncoderDispatchWorkgroups(compute_pass, *workgroups)
            else:
                lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(compute_pass, workgroups._internal, 0)
        libf.wgpuComputePassEncoderEnd(compute_pass)
    finally:
        lib.wgpuComputePassEncoderRelease(compute_pass)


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
    request_id = next(_map_request_ids)
    user_data = ffi.cast("void *", request_id)
    callback = (ffi.NULL, lib.WGPUCallbackMode_AllowProcessEvents, _map_callback, user_data)
    libf.wgpuBufferMapAsync(buffer._internal, lib.WGPUMapMode_Read, 0, buffer.size, callback)
    while request_id not in _map_succeeded:
        _poll(device, None)
    if not _map_succeeded.pop(request_id):
        return None
    return int(ffi.cast("intptr_t", lib.wgpuBufferGetMappedRange(buffer._internal, 0, buffer.size)))


def unmap(buffer: wgpu.GPUBuffer) -> None:
    """Undo `map_for_reading`."""
    libf.wgpuBufferUnmap(buffer._internal)
