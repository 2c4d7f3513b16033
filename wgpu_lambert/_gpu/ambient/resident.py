"""The ambient light on the GPU, and what the shaders must be able to do for it."""

import math
from functools import cache, lru_cache

import numpy as np

from ..._util.arrays import Floats
from ...camera.framing import directions_at
from ...color import linear_from_srgb, srgb_from_linear
from ...shading.light import KEY_LIGHT, LUMINANCE
from ...shading.sky import Ground, Sky
from ...snapshot.snapshot import Snapshot
from ..cameras import split_precision
from ..device.gpu import Gpu
from ..shaders.program import Resources, compiled
from ..shaders.source import Options
from .fit import MapExtent
from .occlusion import Blockers, ResidentOcclusion
from .sky_table import PreparedSky, prepared
from .textures import NamedTextures


@cache
def _even_sky() -> Sky:
    return Sky(np.ones((1, 1)))


def needs_occlusion_maps(snapshot: Snapshot) -> bool:
    """Return whether anything in a lit picture shows where ambient light is blocked."""
    if snapshot.occlusion or snapshot.ground is None:
        return snapshot.occlusion
    return not any(light.shadows for light in snapshot.lights.lights)  # or the ground would show nothing


class ResidentAmbient:
    """One view's ambient light. `scene_fields` has its members of the struct Scene.

    Others fill the ground's table once that `ground_is_stale`.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._textures = gpu, NamedTextures(gpu)
        self.occlusion = ResidentOcclusion(gpu, self._textures)
        self.binding_options: Options = {}
        self.options: Options = {}
        self.scene_fields: dict[str, object] = {}
        self.ground_is_stale = False
        self._uploaded: PreparedSky | None = None
        self._ground_table_for: tuple[object, float] | None = None

    @property
    def resources(self) -> Resources:
        """What the variables in wgsl/ambient/ are bound to."""
        if not self._textures:
            return {}
        device = self._gpu.device
        sampler = compiled(
            self._gpu, "filtered", lambda: device.create_sampler(mag_filter="linear", min_filter="linear")
        )
        return {**self._textures, "filtered_sampler": sampler}

    def update(
        self, snapshot: Snapshot, ground: Ground | None, has_pbr: bool, blockers: Blockers, is_lit: bool
    ) -> None:
        """Hold a snapshot's ambient light. For a picture that is not lit, only have something to bind."""
        has_sky = isinstance(snapshot.ambient, Sky)
        has_table, has_maps = has_sky or has_pbr, needs_occlusion_maps(snapshot)
        self.binding_options = {"HAS_SKY_TABLE": has_table, "HAS_OCCLUSION_MAPS": has_maps}
        if has_table and "filtered_sky" not in self._textures:
            self._textures.make("filtered_sky", "rgba16float", (1, 1))
        if has_maps:
            self.occlusion.bind_something()
        else:
            self.occlusion.free()
            self.ground_is_stale = False
        if not is_lit:
            return
        self.scene_fields, self.options = {}, {}
        if not (has_table or has_maps or ground):
            return
        sky = snapshot.ambient if isinstance(snapshot.ambient, Sky) else Sky.studio()
        sky_axes = _sky_axes(sky.rotation, *snapshot.up.tolist())
        if has_table:
            self._hold_table(sky, sky_axes)
        if has_maps:
            self.occlusion.update(snapshot, prepared(sky if has_sky else _even_sky()), sky_axes, blockers)
        plan = self.occlusion.plan
        # With no maps, their centre is still where the ground is measured from.
        foot = snapshot.up * (0 if ground is None else ground.height or 0)
        extent = plan.extent if has_maps else MapExtent(foot, (1.0,))
        centre, centre_low = split_precision(extent.centre)
        self.scene_fields |= {
            "occlusion_centre": centre,
            "occlusion_centre_low": centre_low,
            "occlusion_axis_count": plan.axes,
            "occlusion_texels": plan.texels,
            "occlusion_reach": extent.radii[-1],
            "occlusion_scales": [plan.texels / (2 * extent.radii[each]) for each in (0, -1)],
        }
        if ground is not None:
            self._place_ground(snapshot, ground, sky_axes, extent, has_maps)
        # The viewer lists the key light among the lights once it has been dragged.
        has_key_light = snapshot.has_key_light or any(each is KEY_LIGHT for each in snapshot.lights.lights)
        self.options = {
            "SKY": has_sky,
            "KEY_REFLECTIONS": has_pbr and not has_sky and has_key_light,
            "OCCLUSION": snapshot.occlusion,
            "BAKED_OCCLUSION": has_maps and plan.most_nodes > 0,
            "TWO_SCALES": len(extent.radii) > 1,
            "PACKED_HEIGHTS": has_maps and self._gpu.can_compute,
            "GROUND": ground is not None,
            "GROUND_OCCLUSION": ground is not None and has_maps,
            "GROUND_LIGHTS": ground is not None and bool(snapshot.lights.lights),
        }

    def _hold_table(self, sky: Sky, sky_axes: Floats) -> None:
        if (table := prepared(sky)) is not self._uploaded:
            self._textures.fill("filtered_sky", "rgba16float", table.texels)
            self._uploaded = table
        self.scene_fields |= dict(zip(("sky_x", "sky_y", "sky_z"), sky_axes, strict=True))
        self.scene_fields["sky_brightness"] = table.brightness * sky.intensity

    def _place_ground(
        self, snapshot: Snapshot, ground: Ground, sky_axes: Floats, extent: MapExtent, has_maps: bool
    ) -> None:
        assert ground.height is not None
        depth, ambient = float(extent.centre @ snapshot.up) - ground.height, snapshot.ambient
        light = (
            prepared(ambient).from_above * ambient.intensity
            if isinstance(ambient, Sky)
            else linear_from_srgb(ambient)
        )
        self.scene_fields |= dict(zip(("ground_x", "ground_up", "ground_z"), sky_axes, strict=True))
        self.scene_fields |= {
            "ground_depth": depth,
            "ground_scale": math.hypot(extent.radii[0], depth),
            "ground_opacity": ground.opacity,
            "ground_ambient": (light if snapshot.color_space == "linear" else srgb_from_linear(light))
            @ LUMINANCE,
        }
        held = self._ground_table_for
        if has_maps and (held is None or held[0] is not extent or held[1] != depth):
            self._ground_table_for, self.ground_is_stale = (extent, depth), True


@lru_cache(maxsize=4)
def _sky_axes(rotation: float, *up: float) -> Floats:
    """Return a sky's x, y and z, as rows."""
    return directions_at(rotation + np.array([90.0, 0, 0]), np.array([0, 90.0, 0]), np.array(up))
