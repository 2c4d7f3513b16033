"""Finishing the hardware rasteriser's colour: blended surfaces, and the mean of the samples.

Blended fragments go into a list for each pixel, which is sorted. So the result is right in any order of
nodes and where surfaces intersect, for one pass over the geometry.
"""

import wgpu

from ..errors import DeviceError
from . import native
from .bundles import MULTISAMPLED, Pass, bundle
from .device import Gpu, Growing
from .outputs import KINDS, Picture
from .program import Program, program
from .resident import Drawing
from .source import constant

_HEADS = constant("layers.wgsl", "HEADS")
_LAYER_BYTES = 4 * constant("layers.wgsl", "LAYER_WORDS")
_FIRST_LAYERS_PER_PIXEL = 3


class Layers:
    """The buffer of lists. When a picture's layers do not fit the device, it is drawn in `strips`."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.memory = Growing(gpu)
        self.strips = 1

    def reserve(self, picture: Picture) -> None:
        heads = 4 * (_HEADS + picture.pixels)
        if 2 * heads > self._gpu.binding_bytes + 4096:
            raise DeviceError(
                f"Blending is limited to {self._gpu.binding_bytes // 8:,} pixels on this device"
            )
        wanted = heads + _LAYER_BYTES * _FIRST_LAYERS_PER_PIXEL * picture.pixels
        self.memory.reserve(min(wanted, self._gpu.binding_bytes))

    def make_room(self, needed_words: int, picture: Picture, strips: int) -> None:
        """Prepare to draw again what needed this many words when it was drawn in `strips`."""
        limit = self._gpu.binding_bytes
        self.memory.reserve(min(5 * needed_words, limit))
        if 4 * needed_words > limit:
            if strips >= picture.size[1]:
                raise DeviceError(
                    f"One row has more blended layers than the limit of {limit // _LAYER_BYTES:,}"
                )
            self.strips = max(self.strips, 2 * strips)


class Composer:
    """Records the passes that turn the `color` and `depth` samples of the opaque pass into `result`."""

    def __init__(
        self,
        drawing: Drawing,
        picture: Picture,
        layers: wgpu.GPUBuffer,
        color: wgpu.GPUTextureView,
        depth: wgpu.GPUTextureView,
        result: wgpu.GPUTextureView,
    ) -> None:
        self._picture, self._layers, self._depth, self._result = picture, layers, depth, result
        self._blends = drawing.has_blending
        resources = {"layers": layers, "opaque_color": color, "opaque_nearness": depth}
        samples = MULTISAMPLED if picture.antialias else {}
        blending = {"BLENDED": True, "LINEAR": drawing.options["LINEAR"]} if self._blends else {}
        composing = program(drawing.gpu, "compose.wgsl", {**samples, **blending})
        self._compose = (
            composing.pipeline("cover", "compose", (KINDS["color"].format,)),
            composing.bind(0, resources),
        )
        if self._blends:
            sorting = program(drawing.gpu, "sort_layers.wgsl", samples)
            columns = -(-picture.size[0] // 64), picture.size[1], 1
            self._sort = native.Dispatch(sorting.kernel("sort"), (sorting.bind(0, resources),), columns)

            def second_group(gathering: Program) -> wgpu.GPUBindGroup:
                return gathering.bind(1, resources)

            self._gather = bundle(drawing, Pass("layers", (), picture.antialias), second_group)

    def record(self, encoder: wgpu.GPUCommandEncoder, strips: int) -> None:
        width, height = self._picture.size
        rows = -(-height // strips) if self._blends else height
        for top in range(0, height, rows):
            strip = 0, top, width, min(rows, height - top)
            if self._blends:
                self._record_lists(encoder, strip)
            target = {"view": self._result, "load_op": "load" if top else "clear", "store_op": "store"}
            composed = encoder.begin_render_pass(color_attachments=[target])
            composed.set_scissor_rect(*strip)
            composed.set_pipeline(self._compose[0])
            composed.set_bind_group(0, self._compose[1])
            composed.draw(3)
            composed.end()

    def _record_lists(self, encoder: wgpu.GPUCommandEncoder, strip: tuple[int, int, int, int]) -> None:
        width, height = self._picture.size
        encoder.clear_buffer(self._layers, 4, 4 * (_HEADS - 1 + width * height))
        depth = {"view": self._depth, "depth_read_only": True}
        gathered = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
        gathered.set_scissor_rect(*strip)
        gathered.execute_bundles([self._gather])
        gathered.end()
        native.compute(encoder, [self._sort])
