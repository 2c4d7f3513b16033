"""A snapshot on the GPU, brought up to date by uploading only what has changed."""

from functools import cache, partial
from itertools import accumulate

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...camera.distortion import PINHOLE
from ...output.table import Need
from ...shading.material import alpha_sources
from ...shading.sky import Ground, Sky
from ...snapshot.snapshot import Snapshot
from ..ambient.occlusion import Blockers
from ..ambient.resident import ResidentAmbient
from ..cameras import CameraBatch, ViewUniform
from ..device.gpu import UNIFORM, Gpu
from ..device.loop_watch import LoopWatch
from ..picture import Picture, needs_of
from ..shaders.formulas import NO_FORMULAS
from ..shaders.program import Bindings, Resources, bind_group, bindings_in, compiled
from ..shaders.source import Options, program_source, struct
from ..shadows.fit import ShadowPlan
from .draw_list import DrawList, SceneOptions
from .forms import FormedShapes
from .geometry import ResidentGeometry
from .instances import ResidentInstances
from .lenses import ResidentLenses
from .lights import ResidentLights
from .materials import ResidentMaterials
from .sides import CULL_BACK, CULL_NONE, Draws, Sides

ATTACHMENT = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.TEXTURE_BINDING
_WORTH_PUTTING_OFF = 1 << 15  # primitives; the normals of fewer cost less than uploading them twice


@cache
def _scene_bindings(options: frozenset[tuple[str, bool | int | str]]) -> Bindings:
    """Return what group 0 binds, given `SceneOptions.of_bindings`."""
    return bindings_in(program_source("compute/visibility.wgsl", dict(options)))[0]


class ResidentScene:
    """The buffers and textures of the snapshot that was last given, and its `draw_list`."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._geometry, self._materials = ResidentGeometry(gpu), ResidentMaterials(gpu)
        self._instances, self._sides = ResidentInstances(gpu), Sides()
        self._formed = FormedShapes()
        self.lights, self.views, self.loop_watch = ResidentLights(gpu), ViewUniform(gpu), LoopWatch(gpu)
        self.lenses, self.ambient = ResidentLenses(gpu), ResidentAmbient(gpu)
        self._scene_uniform = gpu.buffer(0, UNIFORM)
        self._no_shadows = self._depth_texture(1, 1)
        self._sampler = compiled(gpu, "shadow sampler", self._comparing_sampler)
        self.shadow_maps = self._no_shadows
        self.shadows_are_stale = False
        self.draw_list = DrawList(gpu, [], [], [], [], SceneOptions({}, {}, {}, {}), NO_FORMULAS, False)
        # What the last update was given, and what it put in the uniform and in the bind groups.
        self._last_update: tuple[object, ...] = ()
        self._uniform = b""
        self._bound: list[object] = []
        self._culled_draws: Draws | None = None

    def update(
        self,
        snapshot: Snapshot,
        shadows: ShadowPlan | None,
        cameras: CameraBatch,
        picture: Picture,
        solids: Array | None,
        ground: Ground | None,
    ) -> None:
        """Hold what a picture needs of a snapshot whose views all have the same `shadows`.

        A picture that is not lit has no plan of shadows, and leaves the lights as they are. `solids` are
        items whose backs the views cannot see, unless through them. `ground` is the snapshot's, placed.
        """
        mirrored, needs, lenses = cameras.mirrors, needs_of(picture.outputs), self.lenses
        lenses.update(cameras, picture.size)
        culled = solids is not None and solids.tobytes()
        given = snapshot, shadows, mirrored, needs, culled, lenses.model, lenses.resources, ground
        if given == self._last_update and not self._materials.atlas.has_much_to_free:
            return
        linear, sides = snapshot.color_space == "linear", self._sides
        ambient = (1.0, 1.0, 1.0) if isinstance(snapshot.ambient, Sky) else snapshot.ambient
        changed = self._materials.update(snapshot.items.materials, ambient, linear, needs)
        changed |= self._materials.follow_meshes(snapshot)
        bare = self._positions_suffice(snapshot, needs)
        sides.update(snapshot, self._materials.cull_flags, not bare or "primitive_index" in needs)
        self._formed.update(sides.shapes, sides.vertices, sides.draws, self._materials, needs)
        draws = self._formed.with_edges(self._draws(snapshot, solids))
        changed |= self._geometry.update(self._formed.shapes, self._formed.vertices, linear, bare)
        changed |= self._instances.update(
            snapshot, self._formed.shapes, draws, self._geometry, self._materials
        )
        if relit := shadows is not None and self.lights.update(snapshot, linear, shadows):
            self._make_room_for_shadows()
        if relit or changed:
            self.shadows_are_stale = len(self.lights.shadow_views) > 0
        has_pbr = bool(self._materials.lighting_options["PBR"])
        pages, slots = self._geometry.pages, self._geometry.slots
        drawn = partial(self._instances.drawn_triangles, self._geometry)
        blockers = Blockers(drawn, len(pages) == 1, slots, self._holes(snapshot))
        self.ambient.update(snapshot, ground, has_pbr, blockers, picture.is_lit)
        row = np.zeros(1, struct("Scene"))
        row["background"], row["instances_per_view"] = snapshot.background, self._instances.per_view
        row["loop_check_turns"] = 3
        for name, value in (self.lights.scene_fields | self.ambient.scene_fields).items():
            row[name] = value
        if row.tobytes() != self._uniform:
            self._gpu.write(self._scene_uniform, row)
            self._uniform = row.tobytes()
        self._update_draw_list(self._options(linear, mirrored))
        self._last_update = given

    def _holes(self, snapshot: Snapshot) -> object:
        """Return what decides where the materials let light through, if there are maps of occlusion."""
        materials, items = self._materials, snapshot.items
        if not (snapshot.occlusion or snapshot.ground):
            return None
        indices = np.flatnonzero((materials.has_alpha | materials.transmits)[: len(items.materials)]).tolist()
        with_alpha = indices and (
            items.material.tobytes(),
            [(each, alpha_sources(items.materials[each])) for each in indices],
        )
        # Any material's mode and cutoff say what becomes of the alpha of vertex colours.
        modes = np.where(materials.alpha == "mask", materials.cutoff, -1.0 - (materials.alpha == "opaque"))
        return with_alpha, modes[items.material].tobytes()

    def _draws(self, snapshot: Snapshot, solids: Array | None) -> Draws:
        """Return the draws, with the backs of opaque solids culled. They are the same object while equal."""
        draws, items = self._sides.draws, snapshot.items
        if solids is None:
            return draws
        has_alpha = np.array([each.layout.translucent for each in snapshot.shapes])[items.shape[solids]]
        has_alpha |= self._materials.has_alpha[items.material[solids]]
        has_alpha &= self._materials.alpha[items.material[solids]] != "opaque"
        has_alpha |= self._materials.transmits[items.material[solids]]
        opaque, flags = solids[~has_alpha], draws.cull_flags.copy()
        flags[opaque[flags[opaque] == CULL_NONE]] = CULL_BACK
        last = self._culled_draws
        if last is None or last.item is not draws.item or not np.array_equal(last.cull_flags, flags):
            last = self._culled_draws = draws._replace(cull_flags=flags)
        return last

    def _positions_suffice(self, snapshot: Snapshot, needs: frozenset[Need]) -> bool:
        """Return whether to leave normals and attributes until a picture needs them."""
        if needs - {"primitive_index", "local_positions"} or self._materials.has_alpha.any():
            return False
        totals = accumulate(shape.count for shape in snapshot.shapes)
        return any(total > _WORTH_PUTTING_OFF for total in totals)

    def _make_room_for_shadows(self) -> None:
        columns, rows, texels = self.lights.shadow_grid
        if not len(self.lights.shadow_views):
            self.shadow_maps = self._no_shadows
        elif self.shadow_maps.size[:2] != (columns * texels, rows * texels):
            self.shadow_maps = self._depth_texture(columns * texels, rows * texels)

    def _options(self, linear: bool, mirrored: bool) -> SceneOptions:
        instances, materials, runs = self._instances, self._materials, self._instances.runs
        of_materials = {**materials.surface_options, "LINEAR": linear, "VERTEX_COLORS": instances.has_colors}
        has_surfaces = materials.formulas.has_surfaces
        bends_normals = has_surfaces or bool(of_materials["HAS_NORMAL_TEXTURE"])
        of_normals: Options = {
            "OPPOSED_NORMALS": instances.has_opposed_normals,
            "TANGENTS": bends_normals and instances.has_tangents,
        }
        if has_surfaces:  # they may read anything, and change any output
            of_materials |= {**of_normals, "NORMALS": True, "LOCAL_POSITIONS": True}
        # A vertex shader knows no pixel's shadow and no face's normal, and cannot report a loop that overran.
        needs_pixel = self.lights.options["SHADOWS"] or materials.has_flat_per_vertex or self._may_overrun
        needs_pixel |= bool(of_normals["TANGENTS"])  # nor has it varyings for both
        return SceneOptions(
            always={
                **materials.general_options,
                **self.ambient.binding_options,
                "ON_CPU": self._gpu.is_cpu,
                "MIRRORS": self._gpu.reads_mirrors,
                "MIRRORED_VIEW": mirrored,
                "HAS_LENS": self.lenses.model != PINHOLE,
                "LENS_MODEL": self.lenses.model,
                "MANY_INSTANCES": len(runs) != 1 or runs[0].rows > 1 or instances.per_view > 0,
                "COLORS_PER_VIEW": instances.has_colors_per_view,
            },
            normals={**of_normals, **of_materials} if bends_normals else of_normals,
            materials=of_materials,
            lights={
                **materials.lighting_options,
                **self.lights.options,
                **self.ambient.options,
                "LIT_SQUARES": self._formed.has_lit_squares,
                "VERTEX_SHADER_LIGHTS": materials.lighting_options["PER_VERTEX"] and not needs_pixel,
            },
        )

    @property
    def _may_overrun(self) -> bool:
        return self._gpu.is_cpu and self._materials.formulas.has_loop

    @property
    def resources(self) -> Resources:
        """What group 0 binds, with the first page of geometry."""
        return {**self._shared_resources(), **self._geometry.pages[0].resources}

    def _shared_resources(self) -> Resources:
        return {
            "views": self.views.buffer,
            "scene_uniform": self._scene_uniform,
            "instances": self._instances.table.buffer,
            "first_instance": self._instances.table.buffer,
            "lights": self.lights.table.buffer,
            "slab_lights": self.lights.slabs.buffer,
            "shadow_sampler": self._sampler,
            "shadow_maps": self.shadow_maps,
            "loops_were_cut": self.loop_watch.flag,
            **self._materials.resources,
            **self.lenses.resources,
            **self.ambient.resources,
        }

    def _update_draw_list(self, options: SceneOptions) -> None:
        """Make a new draw list, if anything in it has changed."""
        materials, runs, pages = self._materials, self._instances.runs, self._geometry.pages
        shared = self._shared_resources()
        bound = [options.of_bindings, *shared.values(), *pages, *(page.vertex_attributes for page in pages)]
        old = self.draw_list
        same_shaders = options == old.options and materials.formulas == old.formulas
        if same_shaders and runs is old.runs and bound == self._bound:
            return

        def bind_groups(shadow_maps: wgpu.GPUTextureView) -> list[wgpu.GPUBindGroup]:
            bindings = _scene_bindings(frozenset(options.of_bindings.items()))
            return [
                bind_group(self._gpu, bindings, {**shared, **page.resources, "shadow_maps": shadow_maps})
                for page in pages
            ]

        groups, shadow_pass_groups = old.bind_groups, old.shadow_pass_bind_groups
        if bound != self._bound:
            groups = shadow_pass_groups = bind_groups(self.shadow_maps)
            if self.shadow_maps is not self._no_shadows:
                shadow_pass_groups = bind_groups(self._no_shadows)
        indices = [page.indices for page in pages]
        self.draw_list = DrawList(
            self._gpu,
            runs,
            indices,
            groups,
            shadow_pass_groups,
            options,
            materials.formulas,
            self._may_overrun,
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
