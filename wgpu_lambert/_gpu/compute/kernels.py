"""The compute rasteriser's programs for one draw list, and the order in which they run."""

from collections.abc import Iterator
from typing import NamedTuple

import wgpu

from ...output.table import OUTPUTS
from ..device.gpu import UNIFORM
from ..device.native import Dispatch
from ..picture import OutputNames, has_color
from ..resident.draw_list import DrawList
from ..resident.forms import Form
from ..shaders.program import Program, compile_together, program, workgroups_for
from ..shaders.source import Options
from .chunks import Chunk, Kind, chunks_of
from .tuning import Tuning
from .workspace import Workspace

_SHADOW_OPTIONS: Options = {"SHADOW_PASS": True, "Key": "u32", "MIRRORED_VIEW": False}


class KernelKey(NamedTuple):
    """What the kernels of a draw list are made for. No chunk has more than `most_triangles`.

    With no `outputs`, they draw shadow maps, and with `both_sides` the view from behind as well.
    """

    tuning: Tuning
    most_triangles: int
    outputs: OutputNames = ()
    pass_number: int = 0
    antialias: bool = False
    both_sides: bool = False

    def draws(self, form: Form) -> bool:
        return form.is_solid or (has_color(self.outputs) if form.is_edge else bool(self.outputs))


class _Programs(NamedTuple):
    """What draws one kind of primitive, named as the entry points are. Only a blended kind has layers."""

    small: Program
    large: Program
    shade_layers: Program | None


class Kernels:
    """The programs that draw one group of outputs, and the draw list's chunks with their bind groups."""

    def __init__(self, draw_list: DrawList, key: KernelKey) -> None:
        gpu, tuning, self._key, self._draw_list = draw_list.gpu, key.tuning, key, draw_list
        runs = [run for run in draw_list.runs if key.draws(run.state.form)]
        blends = tuning.blends or not key.outputs  # glass casts shadows by a rule of its own
        self._chunks = chunks_of(runs, key.most_triangles, tuning, blends)
        self.largest_chunk = max(chunk.triangles for chunk in self._chunks)
        self._has_mask = any(OUTPUTS[name].encoding == "mask" for name in key.outputs)
        kinds = {stage.kind for chunk in self._chunks for stage in chunk.stages}
        self._programs = {kind: self._programs_for(kind, blends) for kind in kinds}
        bindings = {**draw_list.options.of_bindings, "SHADOWS_IN_BUFFER": not gpu.is_cpu}
        self._count = program(gpu, "compute/count.wgsl", bindings)
        self.resolve = self._resolving(kinds) if key.outputs else None
        self._stage_groups = [self._bind_stages(chunk) for chunk in self._chunks]
        compile_together(self._entry_points())

    def _program(self, file: str, outputs: OutputNames, **own: bool | int) -> Program:
        draw_list, key = self._draw_list, self._key
        options = {
            "ANTIALIAS": key.antialias,
            "KEYS_PER_PIXEL": key.tuning.keys_per_pixel,
            "ONE_VIEW": key.tuning.most_key_bytes == 0,
            "CHECKS_LOOPS": draw_list.gpu.is_cpu,
            "SHADOWS_IN_BUFFER": not draw_list.gpu.is_cpu,
            "VERTEX_SHADER_LIGHTS": False,
            **({} if key.outputs else {**_SHADOW_OPTIONS, "BOTH_SIDES": key.both_sides}),
            **own,
        }
        if not (outputs or own.get("CUTOUT")):  # so that scenes of any materials share it
            options |= {"MANY_MATERIALS": True, "FLAT_SHADING": False}
        return draw_list.program(file, draw_list.options.for_pass(outputs, options))

    def _programs_for(self, kind: Kind, blends: bool) -> _Programs:
        tuning, outputs = self._key.tuning.for_form(kind.form), self._key.outputs
        alphas = {state.alpha for state in self._draw_list.states if state.form is kind.form}
        of_kind = {"FORMS": 1 << kind.form, "BLENDED": kind.blended}
        # In all outputs but colour, a blended surface is opaque, with holes where it is wholly clear.
        if kind.blended:
            holes = dict.fromkeys(("CUTOUT", "DRAWS_CENTRES"), len(outputs) != 1)
        else:
            holes = {"CUTOUT": "mask" in alphas or ("blend" in alphas and not blends)}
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
        if not (kind.blended and outputs):
            return _Programs(small, large, None)
        return _Programs(small, large, self._program("compute/shade_layers.wgsl", outputs[:1], **of_kind))

    def _resolving(self, kinds: set[Kind]) -> Program:
        return self._program(
            "compute/resolve.wgsl",
            self._key.outputs,
            FORMS=sum({1 << kind.form for kind in kinds}),
            LAYERS=self._key.tuning.blends,
            PASS_NUMBER=self._key.pass_number,
            ONE_CHUNK=len(self._chunks) == 1,
            RESOLVE_ROWS=self._key.tuning.resolve_rows,
        )

    def _bind_stages(self, chunk: Chunk) -> list[wgpu.GPUBindGroup]:
        gpu = self._draw_list.gpu
        draws = gpu.upload(chunk.draws)
        return [
            self._count.bind(2, {"chunk_uniform": gpu.upload(stage.header, UNIFORM), "draws": draws})
            for stage in chunk.stages
        ]

    def _entry_points(self) -> Iterator[tuple[Program, str]]:
        if self.resolve is not None:
            yield from ((self.resolve, name) for name in ("resolve", "pack_mask")[: 1 + self._has_mask])
        for programs in self._programs.values():
            yield from ((each, name) for name, each in programs._asdict().items() if each is not None)
        yield self._count, "count_tiles"

    def dispatches(
        self, size: tuple[int, int], views: int, workspace: Workspace, output: wgpu.GPUBindGroup | None = None
    ) -> Iterator[Dispatch]:
        """Yield all that draws so many views. Any outputs go into the buffer of the group `output`."""
        (width, height), (work, counts) = size, workspace.bind_groups(self._count)
        for chunk, stage_groups in zip(self._chunks, self._stage_groups, strict=True):
            for stage, group in zip(chunk.stages, stage_groups, strict=True):
                inputs = self._draw_list.bind_groups[chunk.page], work, group
                small, large, layers = self._programs[stage.kind]
                if not stage.threads:
                    continue
                yield Dispatch(small.kernel("small"), inputs, (*workgroups_for(stage.threads), views))
                yield Dispatch(self._count.kernel("count_tiles"), (*inputs, counts), (1, 1, 1))
                yield Dispatch(large.kernel("large"), inputs, workspace.workgroups)
                if layers is not None:
                    yield Dispatch(self._count.kernel("count_layers"), (*inputs, counts), (1, 1, 1))
                    yield Dispatch(layers.kernel("shade_layers"), inputs, workspace.workgroups)
            if self.resolve is None or output is None:
                continue
            if chunk is self._chunks[-1] and self._has_mask:
                words = *workgroups_for(width * height // 4 + 2), views
                yield Dispatch(self.resolve.kernel("pack_mask"), (*inputs, output), words)
            columns = -(-width // 64), -(-height // self._key.tuning.resolve_rows), views
            yield Dispatch(self.resolve.kernel("resolve"), (*inputs, output), columns)
