"""Drawing the shadow maps, which both rasterisers read."""

from ..device.gpu import Commands
from ..resident.resident import Resident
from .bundles import Pass, depth_attachment, plain_bundle


def draw_shadow_maps(resident: Resident) -> None:
    """Draw each map, in submissions of their own, since they use the feed of views."""
    gpu = resident.drawing.gpu
    commands = Commands(gpu)
    views, (columns, _, texels) = resident.lights.shadow_views, resident.lights.shadow_grid
    casters = plain_bundle(resident.drawing, Pass("shadow"))
    resident.views.load(views, 1)
    for index in range(len(views)):
        encoder = commands.for_passes(1, resident.drawing.primitives + texels**2 // 16)
        resident.views.show(encoder, index)
        depth = depth_attachment(resident.shadow_maps, "load" if index else "clear")
        drawn = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
        drawn.set_viewport(index % columns * texels, index // columns * texels, texels, texels, 0, 1)
        drawn.execute_bundles([casters])
        drawn.end()
    gpu.submit(commands.finish())
    resident.shadows_are_stale = False
