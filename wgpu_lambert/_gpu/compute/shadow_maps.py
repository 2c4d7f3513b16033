"""Depth maps that the compute rasteriser draws: the lights' on a GPU, and those of occlusion anywhere.

A render pass takes a data-centre GPU 0.7 ms for one map. A dispatch draws the maps of a whole batch.
"""

import numpy as np
import wgpu

from ..._util.arrays import Array
from ..device.gpu import Commands, Gpu
from ..device.native import compute
from ..resident.scene import ResidentScene
from ..shaders.source import float_constant
from .kernels import KernelKey, Kernels
from .tuning import tuning_for_depth_maps
from .workspace import Workspace

_KEY_SCALE = float_constant("shading/shadow.wgsl", "SHADOW_KEY_SCALE")
_REPORT_WORD = 4  # among a batch's status words


class ShadowMaps:
    """The maps, which are the keys of a `workspace` of their own."""

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident
        self.workspace = Workspace(gpu)
        self._kernels: dict[KernelKey, Kernels] = {}

    def start_draw_list(self) -> None:
        """Forget what was made for the scene's previous draw list."""
        self._kernels = {}
        self.workspace.start_draw_list()

    def draw_shadow_maps(self) -> None:
        """Draw the lights' maps for every pose."""
        lights = self._resident.lights
        one_pose = lights.shadow_views
        views = one_pose[np.arange(len(one_pose) * lights.shadow_poses) % len(one_pose)]
        views["shadow_map"] = numbers = np.arange(len(views))
        views["index"], views["depth_key_scale"] = numbers // len(one_pose), _KEY_SCALE
        self._draw(views, lights.shadow_grid[2], both_sides=False)
        self._resident.shadows_are_stale = False

    def depth_map_pairs(self, views: Array, texels: int) -> wgpu.GPUBuffer:
        """Return a buffer of whole maps for orthographic views, which come in opposite pairs."""
        drawn = views[::2].copy()
        drawn["shadow_map"], drawn["depth_key_scale"] = np.arange(0, len(views), 2), 1
        while self._draw(drawn, texels, both_sides=True):
            if not self.workspace.needs_redraw(1, self.workspace.read_report()):
                break
        return self.workspace.keys.buffer

    def _draw(self, views: Array, texels: int, both_sides: bool) -> bool:
        """Draw maps, and return whether they may lack some triangles.

        They take a submission of their own, as the hardware's do.
        """
        gpu, resident, workspace = self._gpu, self._resident, self.workspace
        views["size"] = size = texels, texels
        work = resident.draw_list.primitives + texels**2 // 16
        key = KernelKey(
            tuning_for_depth_maps(resident), workspace.most_triangles(size), both_sides=both_sides
        )
        if key not in self._kernels:
            self._kernels[key] = Kernels(resident.draw_list, key)
        kernels, step = self._kernels[key], workspace.step_for(min(len(views), gpu.most_work // work))
        may_overflow = workspace.reserve_queue(size, kernels.largest_chunk * step)

        commands, map_bytes = Commands(gpu), 4 * len(views) * (1 + both_sides) * texels**2
        commands.encoder.clear_buffer(workspace.keys.reserve(map_bytes), 0, map_bytes)
        workspace.clear_report(commands.encoder)
        resident.views.load(views, step)
        for start in range(0, len(views), step):
            count = min(step, len(views) - start)
            encoder = commands.for_passes(1, count * work)
            resident.views.select(encoder, start, count)
            compute(encoder, kernels.dispatches(size, count, workspace))
        gpu.submit(commands.finish())
        return may_overflow

    def report(self, encoder: wgpu.GPUCommandEncoder, staging: wgpu.GPUBuffer) -> None:
        """Record a copy of what `needs_redraw` reads. Every batch that uses the maps has to check it."""
        self.workspace.report(encoder, staging, _REPORT_WORD)

    def needs_redraw(self, status: Array) -> bool:
        """Return whether the maps that a batch used lacked some triangles, and have them drawn again."""
        if lacked := self.workspace.needs_redraw(1, status[_REPORT_WORD:]):
            self._resident.shadows_are_stale = True
        return lacked
