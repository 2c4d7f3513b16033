"""Copies the renderer's textures, and panels of text over them, to a surface. Nothing leaves the GPU."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import wgpu
from PIL import Image

from .overlay import Panel

_VALUES, _IDS, _MASK, _DEPTH_KEYS, _DEPTH_RANGE = range(5)  # the bindings in display.wgsl
_COLUMNS_PER_WORKGROUP = 64


class View(NamedTuple):
    """A way to show a frame: its name, its fragment shader, and the binding of each output it reads."""

    name: str
    shader: str
    bindings: dict[str, int]


VIEWS = (
    View("colour", "show_color", {"color": _VALUES}),
    View("depth", "show_depth", {"depth": _VALUES, "mask": _MASK}),
    View("normals", "show_normal", {"normal": _VALUES, "mask": _MASK}),
    View("node ids", "show_id", {"node_id": _IDS}),
    View("face ids", "show_id", {"face_id": _IDS}),
)


class Presenter:
    """The pipelines of display.wgsl on one device."""

    def __init__(self, device: wgpu.GPUDevice) -> None:
        self._device = device
        code = files("wgpu_lambert.wgsl").joinpath("viewer/display.wgsl").read_text(encoding="utf-8")
        self._module = device.create_shader_module(label="display", code=code)
        self._pipelines: dict[tuple[str, str], wgpu.GPURenderPipeline] = {}
        self._range_pipeline: wgpu.GPUComputePipeline | None = None
        self._depth_range = device.create_buffer(size=8, usage="STORAGE|COPY_DST")
        self._panel_textures: dict[int, tuple[Image.Image, wgpu.GPUTexture]] = {}

    def present(
        self,
        target: wgpu.GPUTexture,
        view: View,
        outputs: Mapping[str, wgpu.GPUTexture],
        panels: Sequence[Panel],
    ) -> None:
        """Fill `target`, which must not have an -srgb format, with `view` of `outputs` and the panels."""
        resources: dict[int, Any] = {at: outputs[name].create_view() for name, at in view.bindings.items()}
        encoder = self._device.create_command_encoder()
        if "depth" in view.bindings:
            self._find_depth_range(encoder, resources, outputs["depth"].width)
            resources[_DEPTH_RANGE] = {"buffer": self._depth_range}
        drawing = encoder.begin_render_pass(
            color_attachments=[{"view": target.create_view(), "load_op": "clear", "store_op": "store"}]
        )
        self._cover(drawing, view.shader, target.format, resources)
        panels = [panel for panel in panels if panel.overlaps((target.width, target.height))]
        for panel, texture in zip(panels, self._upload(panels), strict=True):
            drawing.set_viewport(panel.left, panel.top, texture.width, texture.height, 0, 1)
            self._cover(drawing, "show_panel", target.format, {_VALUES: texture.create_view()})
        drawing.end()
        self._device.queue.submit([encoder.finish()])

    def _cover(
        self, drawing: wgpu.GPURenderPassEncoder, shader: str, format: str, resources: Mapping[int, Any]
    ) -> None:
        if (shader, format) not in self._pipelines:
            target: dict[str, Any] = {"format": format}
            if shader == "show_panel":
                target["blend"] = {
                    "color": {"src_factor": "src-alpha", "dst_factor": "one-minus-src-alpha"},
                    "alpha": {"src_factor": "zero", "dst_factor": "one"},
                }
            self._pipelines[shader, format] = self._device.create_render_pipeline(
                layout="auto",
                vertex={"module": self._module, "entry_point": "cover"},
                fragment={"module": self._module, "entry_point": shader, "targets": [target]},
            )
        pipeline = self._pipelines[shader, format]
        drawing.set_pipeline(pipeline)
        drawing.set_bind_group(0, self._bind(pipeline, resources))
        drawing.draw(3)

    def _find_depth_range(
        self, encoder: wgpu.GPUCommandEncoder, resources: Mapping[int, Any], width: int
    ) -> None:
        if self._range_pipeline is None:
            self._range_pipeline = self._device.create_compute_pipeline(
                layout="auto", compute={"module": self._module, "entry_point": "find_depth_range"}
            )
        encoder.clear_buffer(self._depth_range)
        search = encoder.begin_compute_pass()
        search.set_pipeline(self._range_pipeline)
        keys = {_DEPTH_KEYS: {"buffer": self._depth_range}}
        search.set_bind_group(0, self._bind(self._range_pipeline, {**resources, **keys}))
        search.dispatch_workgroups(-(-width // _COLUMNS_PER_WORKGROUP))
        search.end()

    def _bind(self, pipeline: wgpu.GPUPipelineBase, resources: Mapping[int, Any]) -> wgpu.GPUBindGroup:
        return self._device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0),
            entries=[{"binding": at, "resource": resource} for at, resource in resources.items()],
        )

    def _upload(self, panels: Sequence[Panel]) -> list[wgpu.GPUTexture]:
        """Return each panel's texture, keeping those that were already on screen."""
        # Pillow images are not hashable. Each entry holds its image, so that the id stays its own.
        known = self._panel_textures
        self._panel_textures = {
            id(image): known.get(id(image)) or (image, self._texture_of(image)) for image, _, _ in panels
        }
        return [self._panel_textures[id(panel.image)][1] for panel in panels]

    def _texture_of(self, image: Image.Image) -> wgpu.GPUTexture:
        size = (*image.size, 1)
        texture = self._device.create_texture(
            size=size, format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST"
        )
        self._device.queue.write_texture(
            {"texture": texture}, image.tobytes(), {"bytes_per_row": 4 * image.width}, size
        )
        return texture
