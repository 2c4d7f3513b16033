"""Drawing depth maps of all that casts shadows. On a CPU the compute rasteriser reads the lights' too."""

from collections.abc import Callable

import wgpu

from ..._util.arrays import Array
from ..device.gpu import Commands
from ..resident.scene import ResidentScene
from .bundles import Bundles, RenderPass, depth_attachment


def draw_shadow_maps(resident: ResidentScene, bundles: Bundles, pose: int = 0) -> None:
    """Draw one pose's maps into the scene's texture of them."""
    views, (columns, _, texels) = resident.lights.shadow_views, resident.lights.shadow_grid
    views["index"] = pose
    _draw(resident, bundles, views, resident.shadow_maps, texels, columns)


def depth_maps(resident: ResidentScene, bundles: Bundles, views: Array, texels: int) -> wgpu.GPUBuffer:
    """Return a new buffer with a map of depth keys for each view."""
    gpu, usage = resident.draw_list.gpu, wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.COPY_SRC
    texture = gpu.device.create_texture(size=(texels, texels, 1), format="depth32float", usage=usage)
    buffer = gpu.buffer(4 * len(views) * texels**2)

    def keep(encoder: wgpu.GPUCommandEncoder, index: int) -> None:
        target = {"buffer": buffer, "offset": 4 * index * texels**2, "bytes_per_row": 4 * texels}
        encoder.copy_texture_to_buffer({"texture": texture}, target, texture.size)

    _draw(resident, bundles, views, texture.create_view(), texels, 1, keep)
    return buffer


def _draw(
    resident: ResidentScene,
    bundles: Bundles,
    views: Array,
    target: wgpu.GPUTextureView,
    texels: int,
    columns: int,
    keep: Callable[[wgpu.GPUCommandEncoder, int], None] | None = None,
) -> None:
    """Draw maps as cells of a grid, or each in the first cell if there is a function to `keep` it.

    They take a submission of their own, since they fill the one buffer of views.
    """
    gpu = resident.draw_list.gpu
    commands, casters = Commands(gpu), bundles.for_pass(RenderPass("shadow"))
    views["size"] = texels
    resident.views.load(views, 1)
    for index in range(len(views)):
        encoder = commands.for_passes(1, resident.draw_list.primitives + texels**2 // 16)
        resident.views.select(encoder, index)
        cell = 0 if keep else index
        depth = depth_attachment(target, "load" if cell else "clear")
        drawn = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
        drawn.set_viewport(cell % columns * texels, cell // columns * texels, texels, texels, 0, 1)
        drawn.execute_bundles([casters])
        drawn.end()
        if keep:
            keep(encoder, index)
    gpu.submit(commands.finish())
