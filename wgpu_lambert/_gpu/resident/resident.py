"""A snapshot on the GPU, brought up to date by uploading only what has changed."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
import wgpu

from ...snapshot.snapshot import Snapshot
from ..cameras import ViewFeed
from ..device.gpu import UNIFORM, Gpu
from ..device.loop_watch import LoopWatch
from ..shaders.program import Bindings, Program, bind_group, bindings_in, compiled, program
from ..shaders.source import Options, program_source, struct
from ..shadows.fit import ShadowPlan
from .geometry import Geometry
from .instances import Instances, Run, Style
from .lights import Lights
from .materials import Materials
from .sides import Sides

ATTACHMENT = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.TEXTURE_BINDING
_BINDING_OPTIONS = "ON_CPU", "MANY_ATLAS_PAGES"  # those that add variables to the scene's bind group


@dataclass(eq=False)
class Drawing:
    """What draw calls depend on. While it stays the same object, whatever was `recorded` for it holds.

    There is a bind group for each page of geometry: `shadow_groups` leave out the shadow maps.
    """

    gpu: Gpu
    runs: list[Run]
    pages: list[wgpu.GPUBuffer]
    groups: list[wgpu.GPUBindGroup]
    shadow_groups: list[wgpu.GPUBindGroup]
    options: Options
    formulas: str
    watches_pixels: bool  # whether a formula may loop for longer than a CPU's thread can
    recorded: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def styles(self) -> set[Style]:
        return {run.style for run in self.runs}

    @cached_property
    def has_blending(self) -> bool:
        return any(style.alpha == "blend" for style in self.styles)

    @cached_property
    def has_cutouts(self) -> bool:
        return any(style.alpha == "mask" for style in self.styles)

    @cached_property
    def needs_hardware(self) -> bool:
        """Whether there are blended surfaces, points or lines."""
        return self.has_blending or any(style.corners != 3 for style in self.styles)

    @cached_property
    def primitives(self) -> int:
        return sum(run.rows * run.primitives for run in self.runs)

    def program(self, name: str, options: Options) -> Program:
        """Return a file of wgsl/ compiled for this scene. Without COLOR, lighting is left out."""
        if options.get("COLOR"):
            return program(self.gpu, name, {**self.options, **options}, self.formulas)
        needed = [
            "MANY_INSTANCES",
            "MANY_MATERIALS",
            "FACETED",
            "MIRRORED_VIEW",
            *_BINDING_OPTIONS,
            *["TURNED_NORMALS"] * bool(options.get("NORMAL")),
            *["TEXTURES", "ATLAS_PAGES", "VERTEX_COLORS"] * bool(options.get("CUTOUT")),
        ]
        return program(self.gpu, name, {**{name: self.options[name] for name in needed}, **options})


@cache
def _scene_bindings(*values: bool | int | str) -> Bindings:
    return bindings_in(program_source("surface.wgsl", dict(zip(_BINDING_OPTIONS, values, strict=True))))[0]


class Resident:
    """The buffers and textures of the snapshot that was last given."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._geometry, self._materials, self._instances = Geometry(gpu), Materials(gpu), Instances(gpu)
        self._sides = Sides()
        self.lights, self.views, self.loop_watch = Lights(gpu), ViewFeed(gpu), LoopWatch(gpu)
        self._scene = gpu.buffer(0, UNIFORM)
        self._scene_fields: tuple[object, ...] = ()
        self._no_shadows = self._depth_texture(1, 1)
        self._sampler = compiled(gpu, "shadow sampler", self._comparing_sampler)
        self.shadow_maps = self._no_shadows
        self.shadows_are_stale = False
        self._held: tuple[object, ...] = ()
        self._bound: list[object] = []
        self.drawing = Drawing(gpu, [], [], [], [], {}, "", False)

    def update(self, snapshot: Snapshot, shadows: ShadowPlan | None, mirrored: bool) -> None:
        """Hold a snapshot whose views all have the same lights and `shadows`, and are all `mirrored` or not.

        A picture with no colour has no plan of shadows, and leaves the lights as they are.
        """
        if self._held == (snapshot, shadows, mirrored):
            return
        linear, sides = snapshot.color_space == "linear", self._sides
        changed = self._materials.update(snapshot.items.materials, snapshot.ambient, linear)
        sides.update(snapshot, self._materials.culled)
        changed |= self._geometry.update(sides.shapes, sides.vertices, linear)
        changed |= self._instances.update(snapshot, sides.draws, self._geometry, self._materials)
        if relit := shadows is not None and self.lights.update(snapshot, linear, shadows):
            self._make_room_for_shadows()
        if relit or changed:
            self.shadows_are_stale = len(self.lights.shadow_views) > 0
        if relit or self._scene_fields != (snapshot.background, self._instances.per_view):
            self._scene_fields = snapshot.background, self._instances.per_view
            row = np.zeros(1, struct("Scene"))
            row["background"], row["instances_per_view"] = self._scene_fields
            row["three"] = 3
            for name, value in self.lights.scene.items():
                row[name] = value
            self._gpu.write(self._scene, row)
        self._update_drawing(linear, mirrored)
        self._held = snapshot, shadows, mirrored

    def _make_room_for_shadows(self) -> None:
        columns, rows, texels = self.lights.shadow_grid
        if not len(self.lights.shadow_views):
            self.shadow_maps = self._no_shadows
        elif self.shadow_maps.size[:2] != (columns * texels, rows * texels):
            self.shadow_maps = self._depth_texture(columns * texels, rows * texels)

    def _update_drawing(self, linear: bool, mirrored: bool) -> None:
        instances, materials, lights, pages = (
            self._instances,
            self._materials,
            self.lights,
            self._geometry.pages,
        )
        runs = instances.runs
        options = {
            **materials.options,
            **lights.options,
            "ON_CPU": self._gpu.is_cpu,
            "LINEAR": linear,
            "VERTEX_COLORS": instances.has_colors,
            "TURNED_NORMALS": instances.has_opposed_normals,
            "MIRRORED_VIEW": mirrored,
        }
        # A vertex shader could not report a loop that was cut short.
        watches = self._gpu.is_cpu and materials.formulas_loop
        options["LIGHT_AT_CORNERS"] = options["PER_VERTEX"] and (
            options["SHADOWS"] or materials.flat_per_vertex or watches
        )
        options["MANY_INSTANCES"] = len(runs) != 1 or runs[0].rows > 1 or instances.per_view > 0
        shared = {
            "views": self.views.uniform,
            "scene_row": self._scene,
            "instances": instances.table.buffer,
            "first_instance": instances.table.buffer,
            "materials": materials.table.buffer,
            "first_material": materials.table.buffer,
            "lights": lights.table.buffer,
            "slab_lights": lights.slabs.buffer,
            "nearer_or_level": self._sampler,
            "loops_were_cut": self.loop_watch.flag,
            **materials.atlas.bound,
            "shadow_maps": self.shadow_maps,
        }
        bound = [*shared.values(), *pages, *(page.paint for page in pages)]
        old = self.drawing
        if (
            bound == self._bound
            and runs is old.runs
            and options == old.options
            and materials.formulas == old.formulas
        ):
            return

        def groups(shadow_maps: wgpu.GPUTextureView) -> list[wgpu.GPUBindGroup]:
            resources: list[Any] = [{**shared, **vars(page), "shadow_maps": shadow_maps} for page in pages]
            bindings = _scene_bindings(*(options[name] for name in _BINDING_OPTIONS))
            return [bind_group(self._gpu, bindings, each) for each in resources]

        lit, unshadowed = old.groups, old.shadow_groups
        if bound != self._bound:
            lit = unshadowed = groups(self.shadow_maps)
            if self.shadow_maps is not self._no_shadows:
                unshadowed = groups(self._no_shadows)
        indices = [page.indices for page in pages]
        self.drawing = Drawing(
            self._gpu, runs, indices, lit, unshadowed, options, materials.formulas, watches
        )
        self._bound = bound

    def _depth_texture(self, width: int, height: int) -> wgpu.GPUTextureView:
        texture = self._gpu.device.create_texture(
            size=(width, height, 1), format="depth32float", usage=ATTACHMENT
        )
        return texture.create_view()

    def _comparing_sampler(self) -> wgpu.GPUSampler:
        return self._gpu.device.create_sampler(
            mag_filter="linear", min_filter="linear", compare="greater-equal"
        )
