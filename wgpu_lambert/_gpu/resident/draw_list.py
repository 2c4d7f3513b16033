"""What the rasterisers need to know of the resident scene: its draws, bind groups and shader options."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import wgpu

from ..device.gpu import Gpu
from ..picture import OutputNames, needs_of, output_options
from ..shaders.formulas import JoinedFormulas
from ..shaders.program import Program, program
from ..shaders.source import Options
from .forms import Form
from .instances import DrawRun, PipelineState

_BINDING_OPTIONS = (
    "ON_CPU", "MIRRORS", "MANY_ATLAS_PAGES", "HAS_LENS", "FORMULA_INPUTS",
    "HAS_SKY_TABLE", "HAS_OCCLUSION_MAPS",
)  # fmt: skip


class SceneOptions(NamedTuple):
    """A scene's shader options: those of every pass, and those of passes whose outputs have a certain need.

    A pass is compiled without the options that it does not need, so that many scenes share its shader.
    """

    always: Options
    normals: Options
    materials: Options
    lights: Options

    @property
    def of_bindings(self) -> Options:
        """The only options that a shader needs in order to share the scene's bind group."""
        return {name: self.always[name] for name in _BINDING_OPTIONS}

    def for_pass(self, outputs: OutputNames, own: Options) -> Options:
        """Return all the options of a pass that writes these outputs, and has these of its `own`."""
        needs = needs_of(outputs)
        options = {**self.always, "NORMALS": "normals" in needs, "LIGHTING": "lights" in needs}
        if "normals" in needs:
            options |= self.normals
        if "materials" in needs or own.get("CUTOUT"):
            options |= self.materials
        if "lights" in needs:
            options |= self.lights
        if "uvs" in needs:
            options["UVS"] = True
        if "local_positions" in needs:
            options["LOCAL_POSITIONS"] = True
        return {**options, **output_options(outputs), **own}


@dataclass(eq=False, frozen=True)
class DrawList:
    """All that draw calls depend on. While this stays the same object, commands recorded for it hold.

    Each page of geometry has an index buffer and a bind group. It has another bind group for drawing the
    shadow maps, which leaves them out: a pass cannot read its own target.
    """

    gpu: Gpu
    runs: list[DrawRun]
    index_buffers: list[wgpu.GPUBuffer]
    bind_groups: list[wgpu.GPUBindGroup]
    shadow_pass_bind_groups: list[wgpu.GPUBindGroup]
    options: SceneOptions
    formulas: JoinedFormulas
    formulas_may_overrun: bool  # they have a loop, which may take more turns than a CPU allows a thread

    @cached_property
    def states(self) -> set[PipelineState]:
        return {run.state for run in self.runs}

    @property
    def has_lens(self) -> bool:
        return bool(self.options.always["HAS_LENS"])

    @cached_property
    def has_blending(self) -> bool:
        return any(state.alpha == "blend" for state in self.states)

    @cached_property
    def has_cutouts(self) -> bool:
        return any(state.alpha == "mask" for state in self.states)

    @cached_property
    def forms(self) -> set[Form]:
        return {state.form for state in self.states}

    @cached_property
    def has_beads(self) -> bool:
        return any(form.is_bead for form in self.forms)

    @cached_property
    def colors_samples(self) -> bool:
        """Whether colour shows what the other outputs do not, and so is drawn apart even with one sample."""
        return self.has_blending or any(form.is_edge for form in self.forms)

    @cached_property
    def hides_solids(self) -> bool:
        """Whether there are blended surfaces, squares or lines."""
        return self.has_blending or not all(form.is_solid or form.is_edge for form in self.forms)

    @cached_property
    def primitives(self) -> int:
        return sum(run.rows * run.primitives for run in self.runs)

    def program(self, file: str, options: Options) -> Program:
        """Return a file of wgsl/, compiled with options from `SceneOptions.for_pass`."""
        calls_formulas = options.get("CUSTOM_LIGHTING") or options.get("CUSTOM_SURFACE")
        return program(self.gpu, file, options, self.formulas.wgsl if calls_formulas else "")
