"""Draws one of the renderer's outputs, and panels of text over it, on screen."""

import struct
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import wgpu
from PIL import Image

from ..._util.arrays import Array
from ...output.false_color import has_own_range
from .display_modes import DisplayMode
from .overlay import Panel

_VALUES, _IDS, _MASK, _RANGE_KEYS, _RANGE, _VECTOR_FORMAT, _GRID = range(7)  # bindings in display.wgsl
_COLUMNS_PER_WORKGROUP = 64

Resources = Mapping[int, Any]  # by binding number


class _UploadedPanel(NamedTuple):
    image: Image.Image
    texture: wgpu.GPUTexture


class Presenter:
    """The pipelines of display.wgsl on one device."""

    def __init__(self, device: wgpu.GPUDevice) -> None:
        self._device = device
        code = files("wgpu_lambert.wgsl").joinpath("viewer/display.wgsl").read_text(encoding="utf-8")
        self._module = device.create_shader_module(label="display", code=code)
        self._pipelines: dict[tuple[str, str], wgpu.GPURenderPipeline] = {}  # by shader and target format
        self._range_pipeline: wgpu.GPUComputePipeline | None = None
        self._range = device.create_buffer(size=32, usage="STORAGE|COPY_DST")
        self._vector_format = device.create_buffer(size=16, usage="UNIFORM|COPY_DST")
        self._grid = device.create_buffer(size=128, usage="UNIFORM|COPY_DST")
        self._uploaded_panels: dict[int, _UploadedPanel] = {}  # by the id() of the image
        self._picture: wgpu.GPUTexture | None = None

    def holding(self, picture: Array) -> wgpu.GPUTexture:
        """Return a texture that has an (H, W, 4) uint8 picture until this is next called."""
        self._picture = self._texture_of(picture, self._picture)
        return self._picture

    def present(
        self,
        target: wgpu.GPUTexture,
        mode: DisplayMode,
        textures: Mapping[str, wgpu.GPUTexture],
        panels: Sequence[Panel],
        grid: bytes | None = None,
    ) -> None:
        """Fill `target`, which must not have an -srgb format, with an output and the panels over it.

        `textures` holds `mode.outputs_to_draw`, as `Renderer.draw` returns them. Colours may be shown over a
        `grid`, as `FloorGrid.uniform` gives it.
        """
        encoder = self._device.create_command_encoder()
        shader, resources = mode.shader, self._prepare(encoder, mode, textures)
        if grid is not None:
            self._device.queue.write_buffer(self._grid, 0, grid)
            shader, resources = "show_color_over_grid", {**resources, _GRID: {"buffer": self._grid}}
        render_pass = encoder.begin_render_pass(
            color_attachments=[{"view": target.create_view(), "load_op": "clear", "store_op": "store"}]
        )
        self._fill_viewport(render_pass, shader, target.format, resources)
        panels = [panel for panel in panels if panel.overlaps((target.width, target.height))]
        for panel, texture in zip(panels, self._upload(panels), strict=True):
            render_pass.set_viewport(panel.left, panel.top, texture.width, texture.height, 0, 1)
            self._fill_viewport(render_pass, "show_panel", target.format, {_VALUES: texture.create_view()})
        render_pass.end()
        self._device.queue.submit([encoder.finish()])

    def _prepare(
        self, encoder: wgpu.GPUCommandEncoder, mode: DisplayMode, textures: Mapping[str, wgpu.GPUTexture]
    ) -> Resources:
        """Return what the mode's shader binds, after filling the buffers among it."""
        output, texture = mode.output, textures[mode.output.name]
        resources: dict[int, Any] = {_IDS if output.encoding == "id" else _VALUES: texture.create_view()}
        if mode.needs_mask:
            resources[_MASK] = textures["mask"].create_view()
        if has_own_range(output):
            self._find_range(encoder, resources, texture.width)
            resources[_RANGE] = {"buffer": self._range}
        elif output.encoding == "vector":
            fields = struct.pack("<ffI", *output.span, output.channels)
            self._device.queue.write_buffer(self._vector_format, 0, fields)
            resources[_VECTOR_FORMAT] = {"buffer": self._vector_format}
        return resources

    def _fill_viewport(
        self, render_pass: wgpu.GPURenderPassEncoder, shader: str, format: str, resources: Resources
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
                vertex={"module": self._module, "entry_point": "fill_viewport"},
                fragment={"module": self._module, "entry_point": shader, "targets": [target]},
            )
        pipeline = self._pipelines[shader, format]
        render_pass.set_pipeline(pipeline)
        render_pass.set_bind_group(0, self._bind_group(pipeline, resources))
        render_pass.draw(3)

    def _find_range(self, encoder: wgpu.GPUCommandEncoder, resources: Resources, width: int) -> None:
        if self._range_pipeline is None:
            self._range_pipeline = self._device.create_compute_pipeline(
                layout="auto", compute={"module": self._module, "entry_point": "find_range"}
            )
        encoder.clear_buffer(self._range)
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_pipeline(self._range_pipeline)
        keys = {_RANGE_KEYS: {"buffer": self._range}}
        compute_pass.set_bind_group(0, self._bind_group(self._range_pipeline, {**resources, **keys}))
        compute_pass.dispatch_workgroups(-(-width // _COLUMNS_PER_WORKGROUP))
        compute_pass.end()

    def _bind_group(self, pipeline: wgpu.GPUPipelineBase, resources: Resources) -> wgpu.GPUBindGroup:
        return self._device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0),
            entries=[{"binding": at, "resource": resource} for at, resource in resources.items()],
        )

    def _upload(self, panels: Sequence[Panel]) -> list[wgpu.GPUTexture]:
        """Return each panel's texture, keeping those that were already on screen."""
        # Pillow images are not hashable, hence id(). An entry keeps its image alive, so the id is not reused.
        known = self._uploaded_panels
        self._uploaded_panels = {
            id(image): known.get(id(image)) or _UploadedPanel(image, self._texture_of(np.asarray(image)))
            for image, _, _ in panels
        }
        return [self._uploaded_panels[id(panel.image)].texture for panel in panels]

    def _texture_of(self, pixels: Array, spare: wgpu.GPUTexture | None = None) -> wgpu.GPUTexture:
        size = (pixels.shape[1], pixels.shape[0], 1)
        if spare is None or spare.size != size:
            spare = self._device.create_texture(
                size=size, format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST"
            )
        rows = np.ascontiguousarray(pixels)
        self._device.queue.write_texture({"texture": spare}, rows, {"bytes_per_row": 4 * size[0]}, size)
        return spare
