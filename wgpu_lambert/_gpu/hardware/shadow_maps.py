"""Drawing the shadow maps into a texture. On a CPU the compute rasteriser reads these too."""

from ..device.gpu import Commands
from ..resident.scene import ResidentScene
from .bundles import Bundles, RenderPass, depth_attachment


def draw_shadow_maps(resident: ResidentScene, bundles: Bundles, pose: int = 0) -> None:
    """Draw one pose's maps. They take a submission of their own, since they fill the one buffer of views."""
    gpu = resident.draw_list.gpu
    commands = Commands(gpu)
    views, (columns, _, texels) = resident.lights.shadow_views, resident.lights.shadow_grid
    casters = bundles.for_pass(RenderPass("shadow"))
    views["index"] = pose
    resident.views.load(views, 1)
    for index in range(len(views)):
        encoder = commands.for_passes(1, resident.draw_list.primitives + texels**2 // 16)
        resident.views.select(encoder, index)
        depth = depth_attachment(resident.shadow_maps, "load" if index else "clear")
        drawn = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
        drawn.set_viewport(index % columns * texels, index // columns * texels, texels, texels, 0, 1)
        drawn.execute_bundles([casters])
        drawn.end()
    gpu.submit(commands.finish())
