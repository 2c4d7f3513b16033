"""The compute rasteriser: many views in one dispatch, with each pixel shaded once."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._util.arrays import Array
from ...color import RGBA
from ...errors import DeviceError
from ..device.gpu import UNIFORM, Commands, Gpu, Usage
from ..device.native import compute
from ..device.readback import GrowingStaging, Staging
from ..picture import SLOTS, Layout, Picture, in_passes
from ..resident.scene import ResidentScene
from .kernels import KernelKey, Kernels
from .shadow_maps import ShadowMaps
from .tuning import tuning_for
from .workspace import Workspace


class ComputeRasterizer:
    """Draws on adapters with a 64-bit atomic maximum."""

    name = "compute"
    pads_rows = False

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident
        self.shadow_maps = ShadowMaps(gpu, resident)
        self._workspace = Workspace(gpu, self.shadow_maps.workspace)
        self._offsets = gpu.buffer(0, UNIFORM)
        self._offsets_layout: Layout | None = None
        # Outputs that are not written straight into the host's memory go through this buffer.
        self._output = GrowingStaging(gpu)
        self._kernels: dict[KernelKey, Kernels] = {}

    def start_draw_list(self) -> None:
        """Forget what was made for the scene's previous draw list."""
        self._kernels = {}
        self._workspace.start_draw_list()
        self.shadow_maps.start_draw_list()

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
        gpu, workspace, view_uniform = self._gpu, self._workspace, self._resident.views
        if (tuning := tuning_for(self._resident, picture)) is None:
            raise DeviceError(
                'The lights pass the compute rasteriser\'s limit on a CPU: use rasterizer="auto"'
            )
        most_triangles = workspace.most_triangles(picture.size)
        passes = [
            self._kernels_for(KernelKey(tuning, most_triangles, outputs, number, picture.antialias))
            for number, outputs in enumerate(in_passes(picture.outputs))
        ]
        # `step` views are drawn together, as many as there is room for the keys of.
        key_bytes = 8 * picture.pixels * tuning.keys_per_pixel
        step = workspace.step_for(min(min(tuning.most_key_bytes, gpu.binding_bytes) // key_bytes, len(views)))
        workspace.keys.reserve(key_bytes * step)
        may_overflow = workspace.reserve_queue(picture.size, passes[0].largest_chunk * step) or tuning.blends
        if tuning.blends:
            workspace.reserve_layers(picture.pixels * step)
        output = self._bind(passes[0], layout, staging)

        view_uniform.load(views, step)
        for start in range(0, len(views), step):
            count = min(step, len(views) - start)
            encoder = commands.for_passes(len(passes))
            view_uniform.select(encoder, start, count)
            for kernels in passes:
                if tuning.blends:
                    workspace.free_layers(encoder)
                compute(encoder, kernels.dispatches(picture.size, count, workspace, output.bind_group))
        encoder, checks = commands.encoder, list[Callable[[Array], bool]]()
        if output is not staging:
            encoder.copy_buffer_to_buffer(output.buffer, 0, staging.buffer, 0, layout.bytes)
        if may_overflow:
            workspace.report(encoder, staging.buffer)
            workspace.clear_report(encoder)
            checks.append(partial(workspace.needs_redraw, step))
        if picture.is_lit and not gpu.is_cpu and len(self._resident.lights.shadow_views):
            self.shadow_maps.report(encoder, staging.buffer)
            checks.append(self.shadow_maps.needs_redraw)
        return (lambda status: sum(check(status) for check in checks) > 0) if checks else None

    def _kernels_for(self, key: KernelKey) -> Kernels:
        if (kernels := self._kernels.get(key)) is None:
            kernels = self._kernels[key] = Kernels(self._resident.draw_list, key)
        return kernels

    def _bind(self, kernels: Kernels, layout: Layout, staging: Staging) -> Staging:
        """Bring the bind groups up to date, and return where the outputs are written."""
        if layout is not self._offsets_layout:
            passes = in_passes(layout.picture.outputs)
            offsets = np.zeros((len(passes), SLOTS), np.uint32)
            for row, outputs in zip(offsets, passes, strict=True):
                row[: len(outputs)] = [layout.regions[name].offset // 4 for name in outputs]
            self._gpu.write(self._offsets, offsets)
            self._offsets_layout = layout
        if staging.buffer.usage & Usage.MAP_READ and not self._writes_directly(layout):
            staging = self._output.reserve(layout.bytes)
        if staging.bound_offsets is not self._offsets:
            assert kernels.resolve is not None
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
        pays = self._gpu.is_cpu or (layout.views > 1 and layout.picture.has_one_word_a_pixel)
        return self._gpu.writes_to_host and pays
