"""A scene's draw calls, recorded once and replayed for every view."""

from collections.abc import Callable
from typing import NamedTuple

import wgpu

from ..picture import KINDS
from ..resident.instances import Style
from ..resident.resident import Drawing
from ..shaders.program import Program
from ..shaders.source import Options

MULTISAMPLED: Options = {
    "ANTIALIAS": True,
    "ColorTarget": "texture_multisampled_2d<f32>",
    "DepthTarget": "texture_depth_multisampled_2d",
}


class Pass(NamedTuple):
    """A kind of render pass.

    `role` is "nearest" (every surface, as if opaque), "opaque", "layers" (blended surfaces), "solids"
    (triangles that are not blended) or "shadow".
    """

    role: str
    outputs: tuple[str, ...] = ()
    antialias: bool = False

    def takes(self, style: Style) -> bool:
        if self.role == "shadow":
            return style.corners == 3
        if self.role == "solids":
            return style.corners == 3 and style.alpha != "blend"
        return self.role == "nearest" or (style.alpha == "blend") == (self.role == "layers")

    def options(self, style: Style, scene: Options, is_cpu: bool) -> Options:
        shades = "color" in self.outputs or self.role == "layers"
        needs_triangle = "face_id" in self.outputs or (
            shades and (scene["WIREFRAME"] or scene["LIGHT_AT_CORNERS"])
        )
        lights_vertices = style.corners == 3 and scene["PER_VERTEX"] and not scene["LIGHT_AT_CORNERS"]
        order = [*self.outputs, *(name for name in KINDS if name not in self.outputs)]
        return {
            **{f"{name.upper()}_AT": location for location, name in enumerate(order)},
            **{name.upper(): True for name in self.outputs},
            **(MULTISAMPLED if self.antialias else {}),
            "COLOR": shades,
            "CORNERS": style.corners,
            "UNINDEXED": style.corners != 3 or bool(needs_triangle),
            "VERTEX_STAGE_LIGHTS": shades and lights_vertices,
            "HANDED_DOWN": shades and is_cpu and not lights_vertices,
            "CUTOUT": style.alpha != "opaque" and self.role != "layers",
            "BLENDED": style.alpha == "blend",
            "CULL_IN_SHADER": style.cull == "shader" and self.role != "shadow",
            "NUDGED": not is_cpu and style.corners == 3 and self.role != "shadow",
            "SHADOW_PASS": self.role == "shadow",
        }

    def fragment(self, options: Options) -> str | None:
        if self.role == "layers":
            return "gather"
        if self.antialias:
            return "multisample_cutout" if options["CUTOUT"] or options["CULL_IN_SHADER"] else "multisample"
        return "single_sample" if self.outputs or options["CUTOUT"] else None


def bundle(
    drawing: Drawing, kind: Pass, second_group: Callable[[Program], wgpu.GPUBindGroup] | None = None
) -> wgpu.GPURenderBundle:
    """Record the draws that a pass takes."""
    formats = tuple(KINDS[name].format for name in kind.outputs)
    samples = 4 if kind.antialias else 1
    gathers, casts = kind.role == "layers", kind.role == "shadow"
    encoder = drawing.gpu.device.create_render_bundle_encoder(
        color_formats=formats,
        depth_stencil_format="depth32float",
        sample_count=samples,
        depth_read_only=gathers,
        stencil_read_only=True,
    )
    groups = drawing.shadow_groups if casts else drawing.groups
    front_face = "cw" if drawing.options["MIRRORED_VIEW"] else "ccw"
    current = None
    for page, style, first_row, rows, first_index, primitives in drawing.runs:
        if not kind.takes(style):
            continue
        if current != (page, style):
            current = page, style
            options = kind.options(style, drawing.options, drawing.gpu.is_cpu)
            if drawing.watches_pixels and options["COLOR"]:
                options = {**options, "WATCHES_LOOPS": True}
            program = drawing.program("gather_layers.wgsl" if gathers else "hardware.wgsl", options)
            cull = "none" if casts or style.cull == "shader" else style.cull
            compare = "always" if gathers else "greater-equal"
            encoder.set_pipeline(
                program.pipeline(
                    "vertex", kind.fragment(options), formats, samples, cull, compare, front_face
                )
            )
            encoder.set_bind_group(0, groups[page])
            if second_group is not None:
                encoder.set_bind_group(1, second_group(program))
            encoder.set_index_buffer(drawing.pages[page], "uint32")
        if options["UNINDEXED"]:
            encoder.draw(primitives * (3 if style.corners == 3 else 6), rows, 0, first_row)
        else:
            encoder.draw_indexed(3 * primitives, rows, first_index, 0, first_row)
    return encoder.finish()


def plain_bundle(drawing: Drawing, kind: Pass) -> wgpu.GPURenderBundle:
    """Return the recording of a pass that binds nothing but the scene."""
    if kind not in drawing.recorded:
        drawing.recorded[kind] = bundle(drawing, kind)
    return drawing.recorded[kind]


def depth_attachment(
    view: wgpu.GPUTextureView, load: str = "clear", store: str = "store"
) -> dict[str, object]:
    """Return a depth attachment. Depth is reversed, so it is cleared to 0."""
    return {"view": view, "depth_clear_value": 0.0, "depth_load_op": load, "depth_store_op": store}
