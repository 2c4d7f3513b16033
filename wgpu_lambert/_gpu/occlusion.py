"""Drawing the occlusion maps and the ground's table, when the scene has changed."""

import wgpu

from .ambient.resident import GROUND_TEXELS, OCCLUSION_TEXELS
from .compute.shadow_maps import ShadowMaps
from .device import native
from .device.gpu import Gpu
from .hardware.bundles import Bundles
from .hardware.shadow_maps import depth_maps
from .resident.scene import ResidentScene
from .shaders.program import compile_together, program


class OcclusionMaps:
    """Where there is a compute rasteriser it draws them, whichever draws the picture: it is many times faster."""

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident
        self._computed: ShadowMaps | None = None

    def start_draw_list(self) -> None:
        """Forget what was made for the scene's previous draw list."""
        if self._computed is not None:
            self._computed.start_draw_list()
        if not len(self._resident.ambient.map_views):
            self._computed = None

    def update(self, bundles: Bundles) -> None:
        """Draw whatever is stale."""
        gpu, ambient = self._gpu, self._resident.ambient
        if ambient.maps_are_stale:
            maps = ambient.resources["occlusion_maps"]
            assert isinstance(maps, wgpu.GPUTextureView)
            source = {
                "buffer": self._drawn(bundles),
                "bytes_per_row": 4 * OCCLUSION_TEXELS,
                "rows_per_image": OCCLUSION_TEXELS,
            }
            encoder = native.begin(gpu.device)
            encoder.copy_buffer_to_texture(source, {"texture": maps.texture}, maps.texture.size)
            gpu.submit(native.finish(encoder))
        if ambient.ground_is_stale:
            self._fill_ground_table()
        ambient.maps_are_stale = ambient.ground_is_stale = False

    def _drawn(self, bundles: Bundles) -> wgpu.GPUBuffer:
        views = self._resident.ambient.map_views
        if not self._gpu.can_compute:
            return depth_maps(self._resident, bundles, views, OCCLUSION_TEXELS)
        self._computed = self._computed or ShadowMaps(self._gpu, self._resident)
        return self._computed.depth_map_pairs(views, OCCLUSION_TEXELS)

    def _fill_ground_table(self) -> None:
        options, resources = self._resident.draw_list.options, self._resident.resources
        of_maps = {name: options.lights[name] for name in ("TWO_SCALES", "PACKED_HEIGHTS")}
        filling = program(self._gpu, "ambient/ground_table.wgsl", {**options.of_bindings, **of_maps})
        kernels, groups = ("cast_shadows", "soften"), (GROUND_TEXELS // 8, GROUND_TEXELS // 8, 1)
        compile_together((filling, name) for name in kernels)
        tables = resources["filtered_ground"], resources["sharp_ground"]
        for kernel, source, written in zip(kernels, tables, reversed(tables), strict=True):
            bound = (
                filling.bind(0, {**resources, "filtered_ground": source}),
                filling.bind(1, {"written": written}),
            )
            self._gpu.defer(native.Dispatch(filling.kernel(kernel), bound, groups))
