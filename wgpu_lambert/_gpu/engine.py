"""One renderer's state on the GPU: submitting a batch of views, and collecting it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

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
from .views import Optics, packed_views

_Result = TypeVar("_Result")
_layout = lru_cache(maxsize=64)(Layout)


class Batch(NamedTuple):
    """Views to draw in one submission. With `read` off, results stay in textures."""

    snapshot: Snapshot
    optics: Optics
    picture: Picture
    read: bool = True


@dataclass
class Submitted:
    """A batch that the GPU has been given. If it has `make_room`, it may have to be drawn again."""

    batch: Batch
    index: int
    layout: Layout
    staging: Staging
    make_room: Callable[[int], None] | None


class _State:
    def __init__(self, gpu: Gpu) -> None:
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
        return self.gpu.run(partial(self._with_state, self._submit, batch))

    def collect(self, submitted: Submitted, to_keep: bool = True) -> dict[str, Array]:
        """Wait for a batch, and return its (N, H, W, ...) outputs. Copy them, unless they are `to_keep`."""
        while True:
            readback = self.gpu.run(self._open_readback)
            native.wait(self.gpu.device, submitted.index)
            memory = self.gpu.run(partial(readback.read, submitted.staging))
            if submitted.make_room is None or not (needed := int(memory[:4].view("u4")[0])):
                arrays = submitted.layout.arrays(memory)
                return readback.to_keep(arrays, submitted.layout) if to_keep else arrays
            self.gpu.run(partial(submitted.make_room, needed))
            submitted = self.submit(submitted.batch)

    def draw(self, batch: Batch) -> dict[str, wgpu.GPUTexture]:
        """Draw one view with the hardware rasteriser, and return its render targets."""

        def drawn() -> dict[str, wgpu.GPUTexture]:
            submitted = self.submit(batch)
            if submitted.make_room is not None:
                self.collect(submitted)
            assert self._state is not None
            targets = self._state.hardware.targets(batch.picture.size)
            return {name: targets.output(name).texture for name in batch.picture.outputs}

        return self.gpu.run(drawn)

    def _open_readback(self) -> Readback:
        if self._readback is None:
            raise DeviceError("The renderer is closed")
        return self._readback

    def _with_state(self, work: Callable[[_State, Batch], _Result], batch: Batch) -> _Result:
        # If the work stops halfway, what the state believes of the GPU may be false. So it is dropped.
        self._open_readback()
        state, self._state = self._state or _State(self.gpu), None
        result = work(state, batch)
        if self._readback is not None:
            self._state = state
        return result

    def _submit(self, state: _State, batch: Batch) -> Submitted:
        gpu, resident = self.gpu, state.resident
        snapshot, optics, picture, read = batch
        encoder = gpu.device.create_command_encoder()
        resident.update(encoder, snapshot)
        if resident.shadows_are_stale and "color" in picture.outputs:
            draw_shadow_maps(encoder, resident)
            gpu.submit(encoder)
            encoder = gpu.device.create_command_encoder()
        rasterizer = self._choose(state, batch)
        views = packed_views(optics, picture.size, resident.lights.anchor)
        views["main_light"] = resident.lights.main_light
        views["to_main_light"] = resident.lights.to_main_light(optics.rotations)
        views["index"] = np.arange(len(views))
        layout = _layout(picture if read else picture._replace(outputs=()), len(views), rasterizer.pads_rows)
        staging = self._open_readback().take(layout.bytes)
        make_room = rasterizer.record(encoder, picture, views, snapshot.background, layout, staging)
        self.last_rasterizer = rasterizer.name
        return Submitted(batch, gpu.submit(encoder), layout, staging, make_room)

    def _choose(self, state: _State, batch: Batch) -> HardwareRasterizer | ComputeRasterizer:
        drawing = state.resident.drawing
        if state.compute is None or self._wanted == "hardware" or not batch.read:
            return state.hardware
        if self._wanted == "compute":
            if drawing.needs_hardware:
                raise DeviceError(
                    'The compute rasteriser draws no blended surfaces, points or lines: use rasterizer="auto"'
                )
            return state.compute
        if drawing.needs_hardware:
            return state.hardware
        faster = prefers_compute(drawing, batch.picture, batch.snapshot, batch.optics.eyes[0])
        return state.compute if faster else state.hardware
