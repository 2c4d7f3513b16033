"""Finishing the hardware rasteriser's colour: blended surfaces, and the mean of the samples.

Blended fragments go into a list for each pixel, which is sorted. So the result is right in any order of
nodes and where surfaces intersect, for one pass over the geometry.
"""

from functools import cached_property
from typing import NamedTuple

import wgpu

from ..._util.arrays import Array
from ...errors import DeviceError
from ..device import native
from ..device.gpu import Commands, Gpu, GrowingBuffer
from ..picture import Picture
from ..shaders.program import Program, program
from ..shaders.source import Options, constant, struct
from .bundles import MULTISAMPLED, Bundles, RenderPass

_HEADS = constant("transparency/layers.wgsl", "HEADS")
_LAYER_BYTES = 4 * constant("transparency/layers.wgsl", "LAYER_WORDS")
_MOST_NEEDED, _UNSORTED, _LAYER_COUNT = (
    constant("transparency/layers.wgsl", name) for name in ("MOST_NEEDED", "UNSORTED", "LAYER_COUNT")
)
REPORT_BYTES = 4 * _LAYER_COUNT  # the words before that say whether the layers fitted and were sorted
_MERGE_BYTES = struct("Merge", "transparency/sort.wgsl").itemsize
_BLENDING_OPTIONS = "LINEAR", "TRANSMISSION", "LIGHTING"
_FIRST_LAYERS_PER_PIXEL = 3
# A list that is too long to walk in one dispatch takes over 20 times as many to sort, so this is ample.
_SORTS_PER_SHORTENING = 8


class BlendEffort(NamedTuple):
    """The `strips` in which a picture is drawn, so that its layers fit, and the dispatches that sort each.

    Short lists need none.
    """

    strips: int = 1
    sorts: int = 0


class LayerBuffer:
    """The buffer of lists, and the `effort` that the last picture took."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.memory = GrowingBuffer(gpu)
        self.effort = BlendEffort()

    def reserve(self, picture: Picture) -> None:
        heads = 4 * (_HEADS + picture.pixels)
        if 2 * heads > self._gpu.binding_bytes + 4096:
            raise DeviceError(
                f"Blending is limited to {self._gpu.binding_bytes // 8:,} pixels on this device"
            )
        wanted = heads + _LAYER_BYTES * _FIRST_LAYERS_PER_PIXEL * picture.pixels
        self.memory.reserve(min(wanted, self._gpu.binding_bytes))

    def needs_redraw(self, picture: Picture, effort: BlendEffort, status: Array) -> bool:
        """Return whether a picture that was drawn with `effort` must be drawn again, and prepare for that."""
        limit, (strips, sorts), needed_words = self._gpu.binding_bytes, effort, int(status[_MOST_NEEDED])
        self.memory.reserve(min(5 * needed_words, limit))
        if 4 * needed_words > limit:
            if strips >= picture.size[1]:
                raise DeviceError(
                    f"One row has more blended layers than the limit of {limit // _LAYER_BYTES:,}"
                )
            strips *= 2
        if status[_UNSORTED]:
            sorts = max(sorts, 1) * _SORTS_PER_SHORTENING
        self.effort = BlendEffort(max(self.effort.strips, strips), max(self.effort.sorts, sorts))
        return bool(needed_words or status[_UNSORTED])


class Composer:
    """The passes that turn the `color` and `depth` samples of an opaque pass into an output's `result`."""

    def __init__(
        self,
        bundles: Bundles,
        output: str,
        picture: Picture,
        layers: wgpu.GPUBuffer,
        color: wgpu.GPUTextureView,
        depth: wgpu.GPUTextureView,
        result: wgpu.GPUTextureView,
    ) -> None:
        draw_list = bundles.draw_list
        self._picture, self._layers, self._depth, self._result = picture, layers, depth, result
        self._blends = draw_list.has_blending
        self._gpu = draw_list.gpu
        self._resources = resources = {"layers": layers, "opaque_color": color, "opaque_depth": depth}
        self._samples = MULTISAMPLED if picture.antialias else {}
        self._blending: Options = {}
        if self._blends:
            of_scene = draw_list.options.for_pass((output,), {})
            self._blending = {"BLENDED": True, **{name: of_scene[name] for name in _BLENDING_OPTIONS}}
        self._composing: dict[bool, tuple[wgpu.GPURenderPipeline, list[wgpu.GPUBindGroup]]] = {}
        if self._blends:

            def second_group(gathering: Program) -> wgpu.GPUBindGroup:
                return gathering.bind(1, resources)

            self._gather = bundles.record(RenderPass("layers", (output,), picture.antialias), second_group)

    def record(self, commands: Commands, effort: BlendEffort) -> None:
        width, height = self._picture.size
        rows = -(-height // effort.strips) if self._blends else height
        pipeline, groups = self._composer(is_deep=self._blends and effort.sorts > 0)
        for top in range(0, height, rows):
            strip = 0, top, width, min(rows, height - top)
            if self._blends:
                self._record_lists(commands.for_passes(2), strip, effort.sorts)
            target = {"view": self._result, "load_op": "load" if top else "clear", "store_op": "store"}
            composed = commands.for_passes(1).begin_render_pass(color_attachments=[target])
            composed.set_scissor_rect(*strip)
            composed.set_pipeline(pipeline)
            for index, group in enumerate(groups):
                composed.set_bind_group(index, group)
            composed.draw(3)
            composed.end()

    def _record_lists(
        self, encoder: wgpu.GPUCommandEncoder, strip: tuple[int, int, int, int], sorts: int
    ) -> None:
        width, height = self._picture.size
        encoder.clear_buffer(self._layers, REPORT_BYTES, 4 * (_HEADS + width * height) - REPORT_BYTES)
        depth = {"view": self._depth, "depth_read_only": True}
        gathered = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
        gathered.set_scissor_rect(*strip)
        gathered.execute_bundles([self._gather])
        gathered.end()
        if not sorts:
            return
        sorting, groups, paused = self._sorter
        encoder.clear_buffer(paused)
        kernels = ["sort"] * sorts + ["shorten"] * (sorts // _SORTS_PER_SHORTENING)
        columns = -(-width // 64), height, 1
        native.compute(encoder, [native.Dispatch(sorting.kernel(name), groups, columns) for name in kernels])

    def _composer(self, is_deep: bool) -> tuple[wgpu.GPURenderPipeline, list[wgpu.GPUBindGroup]]:
        if is_deep not in self._composing:
            options = {**self._samples, **self._blending, "DEEP_LISTS": is_deep}
            composing = program(self._gpu, "transparency/compose.wgsl", options)
            pipeline = composing.pipeline("cover", "compose", (self._result.texture.format,))
            self._composing[is_deep] = pipeline, [composing.bind(group, self._resources) for group in (0, 1)]
        return self._composing[is_deep]

    @cached_property
    def _sorter(self) -> tuple[Program, tuple[wgpu.GPUBindGroup, ...], wgpu.GPUBuffer]:
        """The program that sorts, its bind groups, and the buffer in which sorts pause."""
        sorting = program(self._gpu, "transparency/sort.wgsl", {**self._samples, **self._blending})
        paused = self._gpu.buffer(_MERGE_BYTES * self._picture.pixels)
        resources = {**self._resources, "paused": paused}
        return sorting, (sorting.bind(0, resources), sorting.bind(1, resources)), paused
