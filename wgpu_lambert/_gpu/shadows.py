"""Drawing the shadow maps, which both rasterisers read."""

import wgpu

from .bundles import Pass, depth_attachment, plain_bundle
from .resident import Resident


def draw_shadow_maps(encoder: wgpu.GPUCommandEncoder, resident: Resident) -> None:
    """Record a pass for each map. The feed of views is in use until this has been submitted."""
    views, (columns, _, texels) = resident.lights.shadow_views, resident.lights.shadow_grid
    casters = plain_bundle(resident.drawing, Pass("shadow"))
    resident.views.load(views, 1)
    for index in range(len(views)):
        resident.views.show(encoder, index)
        depth = depth_attachment(resident.shadow_maps, "load" if index else "clear")
        drawn = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
        drawn.set_viewport(index % columns * texels, index // columns * texels, texels, texels, 0, 1)
        drawn.execute_bundles([casters])
        drawn.end()
    resident.shadows_are_stale = False
