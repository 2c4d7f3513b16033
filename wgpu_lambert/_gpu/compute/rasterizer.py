"""The compute rasteriser: many views in one dispatch, with each pixel shaded once."""

from collections.abc import Callable
from functools import partial

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...color import RGBA
from ...errors import DeviceError
from ..device.gpu import STORAGE, UNIFORM, Commands, Gpu, GrowingBuffer, Usage
from ..device.native import compute
from ..device.readback import Staging
from ..picture import SLOTS, Layout, Picture, array_bytes, in_passes
from ..resident.scene import ResidentScene
from ..shaders.program import Resources
from .kernels import Bindings, KernelKey, Kernels
from .tuning import tuning_for
from .workspace import Workspace


class ComputeRasterizer:
    """Draws on adapters with a 64-bit atomic maximum."""

    name = "compute"
    pads_rows = False

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident
        self._workspace = Workspace(gpu)
        self._workgroups = gpu.buffer(0, STORAGE | Usage.INDIRECT)
        self._bound: Resources = {}
        self._bind_groups: tuple[wgpu.GPUBindGroup, ...] = ()  # of the workspace, and of `_workgroups`
        self._offsets = gpu.buffer(0, UNIFORM)
        self._offsets_layout: Layout | None = None
        # Outputs that are not written straight into the host's memory go through this buffer.
        self._output = GrowingBuffer(gpu)
        self._output_staging = Staging(self._output.buffer)
        self._kernels: dict[KernelKey, Kernels] = {}

    def start_draw_list(self) -> None:
        """Forget what was made for the scene's previous draw list."""
        self._kernels = {}
        self._workspace.start_draw_list()

    def record(
        self,
        commands: Commands,
        picture: Picture,
        views: Array,
        background: RGBA,
        layout: Layout,
        staging: Staging,
    ) -> Callable[[Array], bool] | None:
        """As `HardwareRasterizer.record`."""
        workspace, view_uniform = self._workspace, self._resident.views
        if (tuning := tuning_for(self._resident, picture)) is None:
            raise DeviceError(
                'The lights pass the compute rasteriser\'s limit on a CPU: use rasterizer="auto"'
            )
        most_triangles = workspace.most_triangles(picture)
        passes = [
            self._kernels_for(KernelKey(tuning, outputs, number, picture.antialias, most_triangles))
            for number, outputs in enumerate(in_passes(picture.outputs))
        ]
        step, may_overflow = workspace.reserve(picture, tuning, len(views), passes[0].largest_chunk)
        output = self._bind(passes[0], layout, staging)
        assert output.bind_group is not None
        bindings = Bindings(self._bind_groups[0], output.bind_group, self._bind_groups[1], self._workgroups)

        view_uniform.load(views, step)
        for start in range(0, len(views), step):
            count = min(step, len(views) - start)
            encoder = commands.for_passes(len(passes))
            view_uniform.select(encoder, start, count)
            for kernels in passes:
                if tuning.blends:
                    workspace.free_layers(encoder)
                compute(encoder, kernels.dispatches(picture.size, count, bindings))
        if output is not staging:
            commands.encoder.copy_buffer_to_buffer(output.buffer, 0, staging.buffer, 0, layout.bytes)
        if not may_overflow:
            return None
        workspace.report(commands.encoder, staging.buffer)
        return partial(workspace.needs_redraw, step)

    def _kernels_for(self, key: KernelKey) -> Kernels:
        if (kernels := self._kernels.get(key)) is None:
            kernels = self._kernels[key] = Kernels(self._resident.draw_list, key)
        return kernels

    def _bind(self, kernels: Kernels, layout: Layout, staging: Staging) -> Staging:
        """Bring the bind groups up to date, and return where the outputs are written."""
        if (resources := self._workspace.resources) != self._bound:
            counts = kernels.count.bind(3, {"workgroups": self._workgroups})
            self._bound, self._bind_groups = resources, (kernels.resolve.bind(1, resources), counts)
        if layout is not self._offsets_layout:
            passes = in_passes(layout.picture.outputs)
            offsets = np.zeros((len(passes), SLOTS), np.uint32)
            for row, outputs in zip(offsets, passes, strict=True):
                row[: len(outputs)] = [layout.regions[name].offset // 4 for name in outputs]
            self._gpu.write(self._offsets, offsets)
            self._offsets_layout = layout
        if not self._writes_directly(layout):
            if self._output.reserve(layout.bytes) is not self._output_staging.buffer:
                self._output_staging = Staging(self._output.buffer)
            staging = self._output_staging
        if staging.bound_offsets is not self._offsets:
            staging.bind_group = kernels.resolve.bind(
                3, {"offsets_uniform": self._offsets, "output_words": staging.buffer}
            )
            staging.bound_offsets = self._offsets
        return staging

    def _writes_directly(self, layout: Layout) -> bool:
        """Return whether shaders should write their outputs straight into the host's memory.

        On a GPU, the transfer then goes on during shading, which is a gain for a batch. But an output of
        several words a pixel is written with gaps, and such writes cross the link ten times as slowly.
        """
        pays = self._gpu.is_cpu or (
            layout.views > 1 and all(array_bytes(name) <= 4 for name in layout.regions)
        )
        return self._gpu.writes_to_host and pays
