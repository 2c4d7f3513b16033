"""One renderer's state on the GPU: submitting a batch of views, and collecting it."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import wgpu

from .._util.arrays import Array
from ..errors import DeviceError
from ..shading.sky import Ground
from ..snapshot.snapshot import Snapshot
from .baking import OcclusionBaker
from .cameras import CameraBatch, packed_views
from .choice import RasterizerChoice
from .compute.rasterizer import ComputeRasterizer
from .compute.tuning import Tuning, check_lights, tuning_for
from .compute.workspace import TooManyLayersError
from .device import native
from .device.gpu import Commands, Gpu
from .device.loop_watch import REPORT_WORD
from .device.readback import Readback, Staging
from .gathering.gatherer import Gatherer
from .hardware.rasterizer import HardwareRasterizer
from .picture import STATUS_BYTES, Layout, Picture
from .resident.scene import ResidentScene
from .shadows.fit import NO_SHADOWS, ShadowPlan

# Larger work gains little from being recorded ahead, and would hold a large buffer that may never be used.
MOST_PIXELS_AHEAD, MOST_PASSES_AHEAD = 1 << 21, 8
_MOST_BYTES_AHEAD = 96 << 20
_WORTH_UPLOADING_AGAIN = 256 << 20  # bytes of dropped frames
_MOST_SHADOW_BYTES = 512 << 20
_Rasterizer = HardwareRasterizer | ComputeRasterizer
_layout = lru_cache(maxsize=64)(Layout)


class Batch(NamedTuple):
    """Views to draw together, with focal lengths of like sign. With `read` off, results stay in textures.

    `solids` are the indices of items that show only their fronts to these views. `ground` is the scene's,
    with a height.
    """

    snapshot: Snapshot
    cameras: CameraBatch
    picture: Picture
    shadows: ShadowPlan = NO_SHADOWS
    read: bool = True
    needs_hardware: bool = False
    solids: Array | None = None
    ground: Ground | None = None


class _Recording(NamedTuple):
    """A batch's last commands, and where its results go.

    `needs_redraw` is as `HardwareRasterizer.record` returns it. `loops_checked_in` names the rasteriser,
    if its loops may have been cut short.
    """

    commands: wgpu.GPUCommandBuffer
    passes: int
    layout: Layout
    staging: Staging
    needs_redraw: Callable[[Array], bool] | None
    loops_checked_in: str | None

    @property
    def may_be_incomplete(self) -> bool:
        """Whether its status words must be read before its pictures can be trusted."""
        return self.needs_redraw is not None or self.loops_checked_in is not None


@dataclass
class Submitted:
    """A batch that the GPU has been given. `hides_solids` is whether it has glass, points or lines."""

    batch: Batch
    index: int
    recording: _Recording
    hides_solids: bool


class _State:
    def __init__(self, gpu: Gpu) -> None:
        self.last_work: tuple[object, ...] = ()
        self.recorded_ahead: _Recording | None = None
        self.computed_shadows = False  # which rasteriser last drew the maps
        self.resident = ResidentScene(gpu)
        self.hardware = HardwareRasterizer(gpu, self.resident)
        self.compute = ComputeRasterizer(gpu, self.resident) if gpu.can_compute else None
        self.choice = RasterizerChoice(self.resident.draw_list)
        self.gatherer = Gatherer(gpu)
        self.baker = OcclusionBaker(gpu, self.resident)

    def start_draw_list(self) -> None:
        """Drop all that was worked out for the previous draw list, which also frees its buffers."""
        self.choice = RasterizerChoice(self.resident.draw_list)
        self.hardware.start_draw_list()
        if self.compute is not None:
            self.compute.start_draw_list()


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

    @property
    def most_shadow_texels(self) -> int:
        """The room for maps of many views at once. Only the compute rasteriser on a GPU gains by it."""
        return self._computes_on_gpu * min(self.gpu.binding_bytes, _MOST_SHADOW_BYTES) // 4

    @property
    def _computes_on_gpu(self) -> bool:
        return self.gpu.can_compute and not self.gpu.is_cpu and self._wanted != "hardware"

    def can_lend_whole(self, picture: Picture, views: int) -> bool:
        """Return whether so many views, as one batch, would be shaded straight into the user's arrays."""
        if not (self._computes_on_gpu and picture.drawn.has_one_word_a_pixel and self._readback is not None):
            return False
        return self.gpu.run(partial(self._readback.can_lend_whole, _layout(picture, views, False).bytes))

    def close(self) -> None:
        """Drop everything. Work in flight, and arrays that are held, keep what they use."""
        self._readback = self._state = None

    def forget_scene(self) -> None:
        """Free what the last scene takes on the GPU and the host. This may be called from any thread."""
        self._state = None

    def submit(self, batch: Batch) -> Submitted:
        """Start drawing a batch."""
        return self.gpu.run(partial(self._submit_or_forget, batch))

    def collect(self, submitted: Submitted, to_keep: bool = True) -> dict[str, Array]:
        """Wait for a batch, and return its (N, H, W, ...) outputs. Copy them, unless they are `to_keep`."""
        while True:
            readback = self.gpu.run(self._open_readback)
            batch, recording = submitted.batch, submitted.recording
            native.wait(self.gpu.device, submitted.index)
            memory = self.gpu.run(partial(readback.read, recording.staging))
            if recording.may_be_incomplete:
                again = self.gpu.run(
                    partial(self._to_draw_again, batch, recording, memory[:STATUS_BYTES].view("u4"))
                )
                if again is not None:
                    submitted = self.submit(again)
                    continue
            arrays = recording.layout.arrays(memory)
            return readback.to_keep(arrays, recording.layout.bytes) if to_keep else arrays

    def draw(self, batch: Batch) -> dict[str, wgpu.GPUTexture]:
        """Draw one view with the hardware rasteriser, and return its render targets."""

        def drawn() -> dict[str, wgpu.GPUTexture]:
            submitted = self.submit(batch)
            if submitted.recording.may_be_incomplete:
                self.collect(submitted)
            assert self._state is not None
            targets = self._state.hardware.targets(batch.picture.size)
            return {name: targets.output(name).texture for name in batch.picture.outputs}

        return self.gpu.run(drawn)

    def _to_draw_again(self, batch: Batch, recording: _Recording, status: Array) -> Batch | None:
        """Return what to submit in the place of a batch whose status words say that work was left undone."""
        if recording.loops_checked_in is not None and status[REPORT_WORD]:
            self._state = None  # a kernel that was cut short may have left its buffers half used
            if recording.loops_checked_in == "compute" and self._wanted == "auto":
                return batch._replace(needs_hardware=True)  # which shades one point a thread
            raise DeviceError(
                "Lighting one pixel takes more than this CPU's limit of 65,535 turns of loops: shorten the "
                "formula's loops, or use fewer lights"
                + (' or rasterizer="auto"' * (recording.loops_checked_in == "compute"))
            )
        try:
            if recording.needs_redraw is None or not recording.needs_redraw(status):
                return None
        except TooManyLayersError:
            if self._wanted != "auto":
                raise
            return batch._replace(needs_hardware=True)
        if (state := self._state) is not None:
            state.recorded_ahead = None  # it has the buffers that were too small
        return batch

    def _open_readback(self) -> Readback:
        if self._readback is None:
            raise DeviceError("The renderer is closed")
        return self._readback

    def _submit_or_forget(self, batch: Batch) -> Submitted:
        # If the work stops halfway, what the state believes of the GPU may be false. So it is dropped.
        readback = self._open_readback()
        # On a CPU the scene's buffers share large blocks of memory with frames. Once many frames have been
        # dropped, those blocks can be freed only by uploading the scene again.
        if readback.shed() > _WORTH_UPLOADING_AGAIN and self.gpu.is_cpu:
            self._state = None
            self.gpu.flush()
        state, self._state = self._state or _State(self.gpu), None
        try:
            submitted = self._submit(state, batch)
        except BaseException as error:
            # An exception that the user holds would otherwise keep all that memory, just when it has run out.
            del state
            traceback.clear_frames(error.__traceback__)
            readback.free_idle()
            if not self.gpu.lost:
                self.gpu.give_up()
            raise
        if self._readback is not None:
            self._state = state
        return submitted

    def _submit(self, state: _State, batch: Batch) -> Submitted:
        gpu, resident = self.gpu, state.resident
        snapshot, cameras, wanted, shadows, read, _, solids, ground = batch
        picture, is_lit = wanted.drawn, wanted.is_lit
        resident.update(snapshot, shadows if is_lit else None, cameras, picture, solids, ground)
        attributes = state.gatherer.update(snapshot, wanted)
        if resident.draw_list is not state.choice.draw_list:
            state.start_draw_list()
        check_lights(resident, picture)
        tuning = tuning_for(resident, picture)
        rasterizer = self._choose(state, batch, tuning)
        if is_lit and len(resident.lights.shadow_views):
            self._update_shadow_maps(state, rasterizer)
        if is_lit:
            state.baker.update(state.hardware.bundles)
        views = packed_views(cameras, picture.size, resident.lights.anchor if is_lit else None)
        if is_lit:
            views["main_light_color"] = resident.lights.main_light_color
            views["to_main_light"] = resident.lights.to_main_light(cameras)
        views["index"], views["lens"] = np.arange(len(views)), resident.lenses.of_views

        work = (
            rasterizer,
            resident.draw_list,
            tuning,
            wanted,
            attributes,
            len(views),
            snapshot.background,
            read,
        )
        repeats, state.last_work = work == state.last_work, work
        recording, state.recorded_ahead = state.recorded_ahead, None
        if repeats and recording is not None:
            resident.views.load(views, 1)
        else:
            recording = self._record(state, rasterizer, batch, views)
        index = gpu.submit(recording.commands)
        self.last_rasterizer = rasterizer.name
        # In a loop of like calls, the next call's commands are recorded while the GPU draws this one's. They
        # hold no camera, so they serve any. `python -m benchmarks ahead` shows the gain.
        is_small = picture.pixels <= MOST_PIXELS_AHEAD and recording.passes <= MOST_PASSES_AHEAD
        is_small &= recording.layout.bytes <= _MOST_BYTES_AHEAD
        if repeats and len(views) == 1 and is_small:
            state.recorded_ahead = self._record(state, rasterizer, batch, views)
        return Submitted(batch, index, recording, resident.draw_list.hides_solids)

    def _update_shadow_maps(self, state: _State, rasterizer: _Rasterizer) -> None:
        computes = isinstance(rasterizer, ComputeRasterizer) and not self.gpu.is_cpu
        maps = state.compute.shadow_maps if state.compute is not None and computes else None
        if not state.resident.shadows_are_stale and computes == state.computed_shadows:
            return
        state.computed_shadows = computes
        if maps is None:
            state.hardware.draw_shadow_maps()
            return
        buffers = maps.workspace.resources
        maps.draw_shadow_maps()
        if maps.workspace.resources != buffers:
            state.recorded_ahead = None

    def _record(self, state: _State, rasterizer: _Rasterizer, batch: Batch, views: Array) -> _Recording:
        commands, picture, resident = Commands(self.gpu), batch.picture, state.resident
        wanted = picture if batch.read else picture._replace(outputs=())
        layout = _layout(wanted, len(views), rasterizer.pads_rows)
        staging = self._open_readback().take(layout.bytes)
        drawn, background = picture.drawn, batch.snapshot.background
        if drawn is picture:
            needs_redraw = rasterizer.record(commands, picture, views, background, layout, staging)
        else:
            on_canvas = _layout(drawn, len(views), rasterizer.pads_rows)
            canvas = state.gatherer.canvas.reserve(on_canvas.bytes)
            needs_redraw = rasterizer.record(commands, drawn, views, background, on_canvas, canvas)
            state.gatherer.record(commands, on_canvas, layout, staging.buffer)
        loops_checked_in = None
        in_formulas = resident.draw_list.formulas_may_overrun and picture.is_lit
        if in_formulas or (self.gpu.is_cpu and rasterizer.name == "compute"):
            resident.loop_watch.report(commands.encoder, staging.buffer)
            loops_checked_in = rasterizer.name
        return _Recording(commands.finish(), commands.passes, layout, staging, needs_redraw, loops_checked_in)

    def _choose(self, state: _State, batch: Batch, tuning: Tuning | None) -> _Rasterizer:
        if state.compute is None or self._wanted == "hardware" or not batch.read or batch.needs_hardware:
            return state.hardware
        if self._wanted == "compute":
            return state.compute
        if tuning is None:
            return state.hardware
        faster = state.choice.prefers_compute(
            batch.picture.drawn, batch.snapshot, batch.cameras, batch.solids
        )
        return state.compute if faster else state.hardware
