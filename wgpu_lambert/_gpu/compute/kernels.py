"""The compute rasteriser's programs for one draw list, and the order in which they run."""

from collections.abc import Iterator
from typing import NamedTuple

import wgpu

from ...output.table import OUTPUTS
from ..device.gpu import UNIFORM
from ..device.native import Dispatch
from ..picture import OutputNames
from ..resident.draw_list import DrawList
from ..shaders.program import Program, program, workgroups_for
from .chunks import Kind, Stage, chunks_of
from .tuning import Tuning


class KernelKey(NamedTuple):
    """What the kernels of a draw list are made for. No chunk has more than `most_triangles`."""

    tuning: Tuning
    outputs: OutputNames
    pass_number: int
    antialias: bool
    most_triangles: int


class Bindings(NamedTuple):
    """The bind groups of the `work` buffers, the `output`, and the `counts` of a dispatch's `workgroups`."""

    work: wgpu.GPUBindGroup
    output: wgpu.GPUBindGroup
    counts: wgpu.GPUBindGroup
    workgroups: wgpu.GPUBuffer


class _Programs(NamedTuple):
    """What draws one kind of primitive. Only a blended kind has layers to shade."""

    small: Program
    large: Program
    shade_layers: Program | None


class Kernels:
    """The programs that draw one group of outputs, and the draw list's chunks with their bind groups."""

    def __init__(self, draw_list: DrawList, key: KernelKey) -> None:
        gpu, tuning, self._key, self._draw_list = draw_list.gpu, key.tuning, key, draw_list
        self._chunks = chunks_of(draw_list.runs, key.most_triangles, tuning.thread_triangles, tuning.blends)
        self.largest_chunk = max(chunk.triangles for chunk in self._chunks)
        self._has_mask = any(OUTPUTS[name].encoding == "mask" for name in key.outputs)
        kinds = {stage.kind for chunk in self._chunks for stage in chunk.stages}
        self._programs = {kind: self._programs_for(kind) for kind in kinds}
        most, *others = sorted({kind.primitive_vertices for kind in kinds}, reverse=True)
        self.count = program(gpu, "compute/count.wgsl", draw_list.options.of_bindings)
        self.resolve = self._program(
            "compute/resolve.wgsl",
            key.outputs,
            PRIMITIVE_VERTICES=most,
            ALSO_LINES=2 in others,
            ALSO_POINTS=1 in others,
            LAYERS=tuning.blends,
            PASS_NUMBER=key.pass_number,
            ONE_CHUNK=len(self._chunks) == 1,
            RESOLVE_ROWS=tuning.resolve_rows,
        )
        self._stage_groups = []
        for chunk in self._chunks:
            draws = gpu.upload(chunk.draws)
            self._stage_groups.append(
                [
                    self.resolve.bind(2, {"chunk_uniform": gpu.upload(stage.header, UNIFORM), "draws": draws})
                    for stage in chunk.stages
                ]
            )

    def _program(self, file: str, outputs: OutputNames, **own: bool | int) -> Program:
        draw_list, tuning = self._draw_list, self._key.tuning
        shared = {
            "ANTIALIAS": self._key.antialias,
            "KEYS_PER_PIXEL": tuning.keys_per_pixel,
            "ONE_VIEW": tuning.most_key_bytes == 0,
            "CHECKS_LOOPS": draw_list.gpu.is_cpu,
            "VERTEX_SHADER_LIGHTS": False,
        }
        return draw_list.program(file, draw_list.options.for_pass(outputs, {**shared, **own}))

    def _programs_for(self, kind: Kind) -> _Programs:
        tuning, outputs = self._key.tuning, self._key.outputs
        alphas = {state.alpha for state in self._draw_list.states if state[0] == kind.primitive_vertices}
        of_kind = {"PRIMITIVE_VERTICES": kind.primitive_vertices, "BLENDED": kind.blended}
        # In all outputs but colour, a blended surface is opaque, with holes where it is wholly clear.
        if kind.blended:
            holes = {"CUTOUT": len(outputs) > 1, "DRAWS_CENTRES": len(outputs) > 1}
        else:
            holes = {"CUTOUT": "mask" in alphas or ("blend" in alphas and not tuning.blends)}
        small = self._program(
            "compute/raster_small.wgsl",
            (),
            WAVE=tuning.wave,
            THREAD_TRIANGLES=tuning.thread_triangles,
            MOST_THREAD_PIXELS=tuning.most_thread_pixels,
            MOST_SHARED_PIXELS=tuning.most_shared_pixels,
            SHARING_LANES=tuning.sharing_lanes,
            **of_kind,
            **holes,
        )
        large = self._program(
            "compute/raster_large.wgsl", (), BLOCK_ROWS=tuning.block_rows, **of_kind, **holes
        )
        layers = self._program("compute/shade_layers.wgsl", outputs[:1], **of_kind) if kind.blended else None
        return _Programs(small, large, layers)

    def dispatches(self, size: tuple[int, int], views: int, bindings: Bindings) -> Iterator[Dispatch]:
        """Yield all that draws so many views."""
        width, height = size
        for chunk, stage_groups in zip(self._chunks, self._stage_groups, strict=True):
            for stage, group in zip(chunk.stages, stage_groups, strict=True):
                inputs = self._draw_list.bind_groups[chunk.page], bindings.work, group
                if stage.threads:
                    yield from self._drawing(stage, views, inputs, bindings)
            groups = *inputs, bindings.output
            if chunk is self._chunks[-1] and self._has_mask:
                words = *workgroups_for(width * height // 4 + 2), views
                yield Dispatch(self.resolve.kernel("pack_mask"), groups, words)
            columns = -(-width // 64), -(-height // self._key.tuning.resolve_rows), views
            yield Dispatch(self.resolve.kernel("resolve"), groups, columns)

    def _drawing(
        self, stage: Stage, views: int, inputs: tuple[wgpu.GPUBindGroup, ...], bindings: Bindings
    ) -> Iterator[Dispatch]:
        small, large, layers = self._programs[stage.kind]
        yield Dispatch(small.kernel("small"), inputs, (*workgroups_for(stage.threads), views))
        yield Dispatch(self.count.kernel("count_tiles"), (*inputs, bindings.counts), (1, 1, 1))
        yield Dispatch(large.kernel("large"), inputs, bindings.workgroups)
        if layers is not None:
            yield Dispatch(self.count.kernel("count_layers"), (*inputs, bindings.counts), (1, 1, 1))
            yield Dispatch(layers.kernel("shade_layers"), inputs, bindings.workgroups)
