"""One renderer's state on the GPU: submitting a batch of views, and collecting it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import wgpu

from ..arrays import Array
from ..errors import DeviceError
from ..snapshot import Snapshot
from . import native
from .choice import prefers_compute
from .compute import ComputeRasterizer
from .device import Gpu
from .hardware import HardwareRasterizer
from .outputs import Layout, Picture
from .readback import Readback, Staging
from .resident import Resident
from .shadows import draw_shadow_maps
from .tuning import Tuning, check_lights, tuning_for
from .views import Optics, packed_views

_MOST_PIXELS_AHEAD = 1 << 21
_layout = lru_cache(maxsize=64)(Layout)


class Batch(NamedTuple):
    """Views to draw in one submission. With `read` off, results stay in textures."""

    snapshot: Snapshot
    optics: Optics
    picture: Picture
    read: bool = True


class _Recording(NamedTuple):
    """A batch's commands, and where its results go. With `make_room`, it may have to be drawn again."""

    commands: wgpu.GPUCommandBuffer
    layout: Layout
    staging: Staging
    make_room: Callable[[int], None] | None


@dataclass
class Submitted:
    """A batch that the GPU has been given."""

    batch: Batch
    index: int
    recording: _Recording


class _State:
    def __init__(self, gpu: Gpu) -> None:
        self.last_work: tuple[object, ...] = ()
        self.recorded_ahead: _Recording | None = None
        self.resident = Resident(gpu)
        self.hardware = HardwareRasterizer(gpu, self.resident)
        self.compute = ComputeRasterizer(gpu, self.resident) if gpu.can_compute else None


class Engine:
    """Safe to use from several threads, and after any exception."""

    def __init__(self, gpu: Gpu, rasterizer: str) -> None:
        self.gpu = gpu
        self.last_rasterizer: str | None = None
        self._wanted = rasterizer
        self._readback: Readback | None = Readback(gpu)
        self._state: _State | None = None

    @property
    def is_usable(self) -> bool:
        """Whether it is open, and its device not lost."""
        return self._readback is not None and not self.gpu.lost

    def close(self) -> None:
        """Drop everything. Work in flight, and arrays that are held, keep what they use."""
        self._readback = self._state = None

    def submit(self, batch: Batch) -> Submitted:
        """Start drawing a batch."""
        return self.gpu.run(partial(self._submit_or_forget, batch))

    def collect(self, submitted: Submitted, to_keep: bool = True) -> dict[str, Array]:
        """Wait for a batch, and return its (N, H, W, ...) outputs. Copy them, unless they are `to_keep`."""
        while True:
            readback = self.gpu.run(self._open_readback)
            _, layout, staging, make_room = submitted.recording
            native.wait(self.gpu.device, submitted.index)
            memory = self.gpu.run(partial(readback.read, staging))
            if make_room is None or not (needed := int(memory[:4].view("u4")[0])):
                arrays = layout.arrays(memory)
                return readback.to_keep(arrays, layout) if to_keep else arrays
            self.gpu.run(partial(self._make_room, make_room, needed))
            submitted = self.submit(submitted.batch)

    def draw(self, batch: Batch) -> dict[str, wgpu.GPUTexture]:
        """Draw one view with the hardware rasteriser, and return its render targets."""

        def drawn() -> dict[str, wgpu.GPUTexture]:
            submitted = self.submit(batch)
            if submitted.recording.make_room is not None:
                self.collect(submitted)
            assert self._state is not None
            targets = self._state.hardware.targets(batch.picture.size)
            return {name: targets.output(name).texture for name in batch.picture.outputs}

        return self.gpu.run(drawn)

    def _make_room(self, make_room: Callable[[int], None], needed: int) -> None:
        if self._state is not None:
            self._state.recorded_ahead = None  # it has the buffers that were too small
        make_room(needed)

    def _open_readback(self) -> Readback:
        if self._readback is None:
            raise DeviceError("The renderer is closed")
        return self._readback

    def _submit_or_forget(self, batch: Batch) -> Submitted:
        # If the work stops halfway, what the state believes of the GPU may be false. So it is dropped.
        self._open_readback()
        state, self._state = self._state or _State(self.gpu), None
        submitted = self._submit(state, batch)
        if self._readback is not None:
            self._state = state
        return submitted

    def _submit(self, state: _State, batch: Batch) -> Submitted:
        gpu, resident = self.gpu, state.resident
        snapshot, optics, picture, read = batch
        resident.update(snapshot)
        check_lights(resident, picture)
        if resident.shadows_are_stale and "color" in picture.outputs:
            draw_shadow_maps(resident)
        tuning = tuning_for(resident, picture)
        rasterizer = self._choose(state, batch, tuning)
        views = packed_views(optics, picture.size, resident.lights.anchor)
        views["main_light"] = resident.lights.main_light
        views["to_main_light"] = resident.lights.to_main_light(optics.rotations)
        views["index"] = np.arange(len(views))

        def record() -> _Recording:
            encoder = native.begin(gpu.device)
            wanted = picture if read else picture._replace(outputs=())
            layout = _layout(wanted, len(views), rasterizer.pads_rows)
            staging = self._open_readback().take(layout.bytes)
            make_room = rasterizer.record(encoder, picture, views, snapshot.background, layout, staging)
            return _Recording(native.finish(encoder), layout, staging, make_room)

        work = rasterizer, resident.drawing, tuning, picture, len(views), snapshot.background, read
        repeats, state.last_work = work == state.last_work, work
        recording, state.recorded_ahead = state.recorded_ahead, None
        if repeats and recording is not None:
            resident.views.load(views, 1)
        else:
            recording = record()
        index = gpu.submit(recording.commands)
        self.last_rasterizer = rasterizer.name
        # Recording one view takes as long as drawing it. So in a loop, the next is recorded meanwhile.
        if repeats and len(views) == 1 and picture.pixels <= _MOST_PIXELS_AHEAD:
            state.recorded_ahead = record()
        return Submitted(batch, index, recording)

    def _choose(
        self, state: _State, batch: Batch, tuning: Tuning | None
    ) -> HardwareRasterizer | ComputeRasterizer:
        drawing = state.resident.drawing
        if state.compute is None or self._wanted == "hardware" or not batch.read:
            return state.hardware
        if self._wanted == "compute":
            if drawing.needs_hardware:
                raise DeviceError(
                    'The compute rasteriser draws no blended surfaces, points or lines: use rasterizer="auto"'
                )
            return state.compute
        if drawing.needs_hardware or tuning is None:
            return state.hardware
        faster = prefers_compute(drawing, batch.picture, batch.snapshot, batch.optics)
        return state.compute if faster else state.hardware
