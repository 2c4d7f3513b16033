"""A scene's draw calls, recorded once as render bundles and replayed for every view."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import wgpu

from ...output.table import OUTPUTS
from ..picture import OutputNames, has_color, needs_of
from ..resident.draw_list import DrawList, SceneOptions
from ..resident.forms import Form
from ..resident.instances import PipelineState
from ..shaders.program import Program
from ..shaders.source import Options

MULTISAMPLED: Options = {
    "ANTIALIAS": True,
    "ColorTexture": "texture_multisampled_2d<f32>",
    "DepthTexture": "texture_depth_multisampled_2d",
}
_VERTEX_SHADERS = {Form.FACE: "triangle_vertex", Form.SQUARE: "point_vertex"}


class RenderPass(NamedTuple):
    """A kind of render pass. Its `role` says what it draws:

    "nearest": everything but edges, as if it were opaque.
    "opaque": what is not blended.
    "layers": what is blended, into the pixels' lists of layers and not into render targets.
    "solids": the triangles and beads that are not blended.
    "shadow": all triangles and beads, from both sides, into a shadow map.
    """

    role: Literal["nearest", "opaque", "layers", "solids", "shadow"]
    outputs: OutputNames = ()
    antialias: bool = False

    def draws(self, state: PipelineState) -> bool:
        if self.role == "shadow":
            return state.form.is_solid
        if self.role == "solids":
            return state.form.is_solid and state.alpha != "blend"
        if self.role == "nearest":
            return not state.form.is_edge
        return (state.alpha == "blend") == (self.role == "layers")

    def options(self, state: PipelineState, scene: SceneOptions, formulas_may_overrun: bool) -> Options:
        needs, on_cpu, casts = needs_of(self.outputs), scene.always["ON_CPU"], self.role == "shadow"
        is_triangle, is_lit = state.form is Form.FACE, "lights" in needs
        per_vertex = is_triangle and is_lit and scene.lights["PER_VERTEX"]
        # The fragment shader finds a bead in a box, and behind a lens anything else but a square.
        bends = bool(scene.always["HAS_LENS"]) and not casts
        in_box = state.form.is_bead or (bends and state.form is not Form.SQUARE)
        vertex_shader_lights = per_vertex and scene.lights["VERTEX_SHADER_LIGHTS"] and not in_box
        needs_its_triangle = (
            "primitive_index" in needs
            or (has_color(self.outputs) and scene.materials["WIREFRAME"])
            or (per_vertex and not vertex_shader_lights)
            or (is_lit and scene.lights.get("BAKED_OCCLUSION", False))
        )
        own = {
            **(MULTISAMPLED if self.antialias else {}),
            "FORMS": 1 << state.form,
            "UNINDEXED": needs_its_triangle or not is_triangle or in_box,
            "VERTEX_SHADER_LIGHTS": vertex_shader_lights,
            # With the vertices' light as well, these would pass WebGPU's limit of 16 varyings.
            "UNIFORMS_AS_VARYINGS": on_cpu
            and has_color(self.outputs)
            and not (vertex_shader_lights or in_box),
            "CUTOUT": state.alpha != "opaque" and self.role != "layers",
            "BLENDED": state.alpha == "blend",
            "CULL_IN_SHADER": state.cull == "shader" and not casts,
            "AVOIDS_PIXEL_CENTRES": is_triangle and not on_cpu and not casts,
            "SHADOW_PASS": casts,
            "WRITES_DEPTH": in_box,
            "CHECKS_LOOPS": is_lit and formulas_may_overrun,
        }
        return scene.for_pass(self.outputs, own)

    def shaders(self, form: Form, options: Options) -> tuple[str, str, str | None]:
        """Return the file, and its vertex shader and fragment shader."""
        gathers, vertex = self.role == "layers", _VERTEX_SHADERS.get(form, "line_vertex")
        fragment = "gather" if gathers else "multisample" if self.antialias else "single_sample"
        if options["WRITES_DEPTH"]:
            file = "transparency/gather_boxes.wgsl" if gathers else "hardware/boxes.wgsl"
            return file, "box_vertex", f"{fragment}_in_box"
        if gathers:
            return "transparency/gather.wgsl", vertex, fragment
        if self.antialias and (options["CUTOUT"] or options["CULL_IN_SHADER"]):
            fragment = "multisample_cutout"
        file = "hardware/forward.wgsl" if form is Form.FACE else "hardware/points_and_lines.wgsl"
        return file, vertex, fragment if self.outputs or options["CUTOUT"] else None


class Bundles:
    """The render bundles of one draw list."""

    def __init__(self, draw_list: DrawList) -> None:
        self.draw_list = draw_list
        self._recorded: dict[RenderPass, wgpu.GPURenderBundle] = {}

    def for_pass(self, kind: RenderPass) -> wgpu.GPURenderBundle:
        """Return the bundle of a pass that binds nothing but the scene."""
        if kind not in self._recorded:
            self._recorded[kind] = self.record(kind)
        return self._recorded[kind]

    def record(
        self, kind: RenderPass, second_group: Callable[[Program], wgpu.GPUBindGroup] | None = None
    ) -> wgpu.GPURenderBundle:
        """Return a new bundle of a pass's draws. `second_group` makes its bind group 1, if it has one."""
        draw_list = self.draw_list
        gathers, casts = kind.role == "layers", kind.role == "shadow"
        formats = () if gathers else tuple(OUTPUTS[name].texture_format for name in kind.outputs)
        samples = 4 if kind.antialias else 1
        encoder = draw_list.gpu.device.create_render_bundle_encoder(
            color_formats=formats,
            depth_stencil_format="depth32float",
            sample_count=samples,
            depth_read_only=gathers,
            stencil_read_only=True,
        )
        bind_groups = draw_list.shadow_pass_bind_groups if casts else draw_list.bind_groups
        current = None
        for page, state, first_row, rows, first_index, primitives in draw_list.runs:
            if not kind.draws(state):
                continue
            if current != (page, state):
                current = page, state
                options = kind.options(state, draw_list.options, draw_list.formulas_may_overrun)
                file, vertex_shader, fragment_shader = kind.shaders(state.form, options)
                program, in_box = draw_list.program(file, options), options["WRITES_DEPTH"]
                pipeline = program.pipeline(
                    vertex_shader,
                    fragment_shader,
                    formats,
                    samples,
                    cull="none" if casts or in_box or state.cull == "shader" else state.cull,
                    depth_compare="always" if gathers else "greater-equal",
                    front_face="cw" if options["MIRRORED_VIEW"] else "ccw",
                )
                encoder.set_pipeline(pipeline)
                encoder.set_bind_group(0, bind_groups[page])
                if second_group is not None:
                    encoder.set_bind_group(1, second_group(program))
                encoder.set_index_buffer(draw_list.index_buffers[page], "uint32")
            if options["UNINDEXED"]:
                triangles = 2 if in_box or state.form is Form.SQUARE else state.form.triangles
                encoder.draw(3 * triangles * primitives, rows, 0, first_row)
            else:
                encoder.draw_indexed(3 * primitives, rows, first_index, 0, first_row)
        if not gathers and "lights" in needs_of(kind.outputs) and draw_list.options.lights.get("GROUND"):
            ground = draw_list.program(
                "hardware/ground.wgsl", draw_list.options.for_pass(kind.outputs[:1], {})
            )
            encoder.set_pipeline(
                ground.pipeline(
                    "cover", "ground", formats, samples, depth_compare="greater-equal", writes_all=False
                )
            )
            encoder.set_bind_group(0, bind_groups[0])
            encoder.draw(3)
        return encoder.finish()


def depth_attachment(
    view: wgpu.GPUTextureView, load: str = "clear", store: str = "store"
) -> dict[str, object]:
    """Return a depth attachment. Depth is reversed, so it is cleared to 0."""
    return {"view": view, "depth_clear_value": 0.0, "depth_load_op": load, "depth_store_op": store}
