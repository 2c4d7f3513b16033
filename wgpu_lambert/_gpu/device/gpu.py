"""The one device that all renderers on an adapter share."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...errors import DeviceError
from . import mirrors, native
from .adapters import COMPUTE_FEATURES, AdapterInfo, choose_adapter, find_adapters

Usage = wgpu.BufferUsage
STORAGE = Usage.STORAGE | Usage.COPY_DST | Usage.COPY_SRC
UNIFORM = Usage.UNIFORM | Usage.COPY_DST
_MAPPABLE_STORAGE = "mappable-primary-buffers"
_MOST_PASSES = 128  # in one submission

# The WebGPU specification's default limits, which a `core_only` device is held to.
_CORE_LIMITS = {
    "max-bind-groups": 4,
    "max-bindings-per-bind-group": 1000,
    "max-buffer-size": 256 << 20,
    "max-color-attachment-bytes-per-sample": 32,
    "max-color-attachments": 8,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-workgroups-per-dimension": 65535,
    "max-dynamic-storage-buffers-per-pipeline-layout": 4,
    "max-dynamic-uniform-buffers-per-pipeline-layout": 8,
    "max-immediate-size": 0,
    "max-inter-stage-shader-variables": 16,
    "max-sampled-textures-per-shader-stage": 16,
    "max-samplers-per-shader-stage": 16,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-textures-per-shader-stage": 4,
    "max-texture-array-layers": 256,
    "max-texture-dimension-1d": 8192,
    "max-texture-dimension-2d": 8192,
    "max-texture-dimension-3d": 2048,
    "max-uniform-buffer-binding-size": 65536,
    "max-uniform-buffers-per-shader-stage": 12,
    "max-vertex-attributes": 16,
    "max-vertex-buffer-array-stride": 2048,
    "max-vertex-buffers": 8,
    "min-storage-buffer-offset-alignment": 256,
    "min-uniform-buffer-offset-alignment": 256,
}


class Gpu:
    """A device and its compiled programs. All use of it goes through `run`, one thread at a time.

    The device is never destroyed, since arrays that users hold may lie in its memory.
    """

    def __init__(self, info: AdapterInfo, core_only: bool) -> None:
        adapter = find_adapters()[info]
        self.info, self.lost = info, False
        self.is_cpu = info.kind == "cpu"
        self.can_compute = info.compute and not core_only
        # Whether shaders can write their results where numpy reads them.
        self.writes_to_host = self.can_compute and _MAPPABLE_STORAGE in adapter.features
        features = [*COMPUTE_FEATURES * self.can_compute, *[_MAPPABLE_STORAGE] * self.writes_to_host]
        try:
            self.device = native.open_device(
                adapter, features, _CORE_LIMITS if core_only else {}, self._on_loss
            )
        except RuntimeError as error:
            raise DeviceError(f"{info.name} ({info.backend}) cannot be opened: {error}") from error
        # lavapipe frees its working memory after every pass, and numpy after every new mesh. glibc returns it
        # to the kernel, and faulting it in again takes a third of the time or more. Freeing one large array
        # makes glibc raise its threshold for returning memory, as in any program that frees such an array.
        np.empty(31 << 20, np.uint8)
        self.queue = self.device.queue
        limits = self.device.limits
        self.largest_binding: int = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"])
        # The largest one to work in. It is capped, so that sums of offsets fit in 32 bits.
        self.binding_bytes = min(self.largest_binding, mirrors.MOST_BYTES if self.is_cpu else 1 << 30)
        self.texture_side: int = min(limits["max-texture-dimension-2d"], 16384)
        # Programs, bind group layouts and checked formulas, least recently used first.
        self.shader_cache: dict[Hashable, Any] = {}
        # The most triangles and pixels for one submission. A slow GPU of this kind takes about a second for
        # them, and Windows resets a GPU after two.
        self.most_work = 1 << 26 if info.kind in ("integrated", "other") else 1 << 28
        self._core_only = core_only
        self.mirrors = mirrors.Mirrors(self.device)
        self._lock = threading.RLock()
        self._deferred: list[native.Dispatch] = []

    @property
    def reads_mirrors(self) -> bool:
        """Whether shaders read their tables from `mirrors`. A core device stands in for other machines."""
        return self.is_cpu and not self._core_only

    def run[Result](self, work: Callable[[], Result]) -> Result:
        """Call `work` while holding the device's lock. Any error from wgpu becomes a DeviceError."""
        _refuse_if_forked()
        with self._lock:
            self.check()
            try:
                return work()
            except wgpu.GPUError as error:
                native.check_for_loss(self.device)
                self.check()
                # wgpu raises a failed allocation as a validation error, so only the text tells the two apart.
                cause = "is out of memory" if "memory" in str(error).lower() else "reported an error"
                raise DeviceError(f"{self.info.name} {cause}: {error}") from error

    def check(self) -> None:
        """Raise if the device has been lost. Submitting to a lost device would end the process."""
        if self.lost:
            raise DeviceError(f"The device on {self.info.name} was lost. A new Renderer opens another.")

    def _on_loss(self) -> None:
        self.lost = True

    def defer(self, dispatch: native.Dispatch) -> None:
        """Queue a dispatch to run before the commands that are submitted next."""
        self._deferred.append(dispatch)

    def submit(self, commands: wgpu.GPUCommandBuffer) -> int:
        """Submit commands, and return the index to wait for."""
        submission = [commands]
        if self._deferred or self.mirrors.are_stale:
            encoder, dispatches, self._deferred = native.begin(self.device), self._deferred, []
            if dispatches:
                native.compute(encoder, dispatches)
            self.mirrors.update(encoder)
            submission.insert(0, native.finish(encoder))
        self.check()
        return native.submit(self.queue, submission)

    def flush(self) -> None:
        """Finish all pending work, so that wgpu frees its copies of uploads and every dropped resource."""
        native.wait(self.device, self.submit(native.finish(native.begin(self.device))))

    def give_up(self) -> None:
        """After a batch has failed, drop its deferred dispatches and free what it held."""
        self._deferred = []
        self.flush()

    def buffer(self, size: int, usage: int = STORAGE) -> wgpu.GPUBuffer:
        """Return a new buffer of zeros, with room for at least one row of any struct."""
        return self.device.create_buffer(size=max(-(-size // 16) * 16, 1024), usage=usage)

    def upload(self, data: Array, usage: int = STORAGE) -> wgpu.GPUBuffer:
        """Return a new buffer that holds a contiguous array."""
        buffer = self.buffer(data.nbytes, usage)
        self.write(buffer, data)
        return buffer

    def write(self, buffer: wgpu.GPUBuffer, data: Array, offset: int = 0) -> None:
        """Write a contiguous array to a buffer, ahead of the commands that are submitted next."""
        if data.size:
            native.write(self.queue, buffer, offset, data)
            self.mirrors.note_change(buffer, offset, data.nbytes)


class Commands:
    """Commands that are submitted in parts, so that no part is more than a driver can take.

    Metal loses the device once 4,096 command buffers are open, and wgpu opens about three for each pass.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.encoder = native.begin(gpu.device)
        self.passes = 0  # in all the parts
        self._part_passes = self._part_work = 0

    def for_passes(self, passes: int, work: int = 0) -> wgpu.GPUCommandEncoder:
        """Return the encoder for this many passes, first submitting the current part if they would not fit.

        `work` is their triangles and pixels, as `Gpu.most_work` counts them.
        """
        is_full = self._part_passes + passes > _MOST_PASSES or self._part_work + work > self._gpu.most_work
        if is_full and self._part_passes:
            self.submit_part()
        self.passes, self._part_passes = self.passes + passes, self._part_passes + passes
        self._part_work += work
        return self.encoder

    def submit_part(self) -> None:
        """Submit what has been recorded so far, and go on with a new `encoder`."""
        self._gpu.submit(native.finish(self.encoder))
        self.encoder, self._part_passes, self._part_work = native.begin(self._gpu.device), 0, 0

    def finish(self) -> wgpu.GPUCommandBuffer:
        """Return the last part, which is still to be submitted."""
        return native.finish(self.encoder)


class GrowingBuffer:
    """A buffer that is replaced by a larger one when it has to hold more."""

    def __init__(self, gpu: Gpu, usage: int = STORAGE) -> None:
        self._gpu, self._usage = gpu, usage
        self.buffer = gpu.buffer(0, usage)

    def reserve(self, size: int) -> wgpu.GPUBuffer:
        """Return the buffer, with room for `size` bytes. A new one holds zeros."""
        if size > self.buffer.size:
            grown = min(max(size, self.buffer.size * 3 // 2), self._gpu.binding_bytes)
            self.buffer = self._gpu.buffer(max(size, grown), self._usage)
        return self.buffer

    def fill(self, data: Array) -> None:
        """Put a contiguous array at the start of the buffer."""
        self._gpu.write(self.reserve(data.nbytes), data)


_open_lock = threading.Lock()
# For each adapter and value of `core_only`, every device opened so far. Lost ones are kept too, since arrays
# that users hold may lie in their memory.
_opened: dict[tuple[AdapterInfo, bool], list[Gpu]] = {}
_driver_process: int | None = None  # the id of the process that loaded the drivers


def usable_adapters() -> list[AdapterInfo]:
    """Return the adapters, best first."""
    global _driver_process
    _refuse_if_forked()
    with _open_lock:
        _driver_process = os.getpid()
        return list(find_adapters())


def open_gpu(adapter: int | str | AdapterInfo | None, core_only: bool) -> Gpu:
    """Return an adapter's device, which is opened on first use and after it has been lost."""
    usable_adapters()
    with _open_lock:
        info = choose_adapter(adapter)
        gpus = _opened.setdefault((info, core_only), [])
        if not gpus or gpus[-1].lost:
            gpus.append(Gpu(info, core_only))
        return gpus[-1]


def _refuse_if_forked() -> None:
    if _driver_process is not None and _driver_process != os.getpid():
        raise DeviceError(
            "This process was forked after its parent opened a GPU driver, which does not survive a fork. "
            'Start workers with multiprocessing.get_context("spawn"), or fork before the first render.'
        )
