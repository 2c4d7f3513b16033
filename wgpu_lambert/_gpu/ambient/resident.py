"""The ambient light's textures on the GPU, and what the shaders must be able to do for it."""

import math
import weakref
from functools import cache, cached_property

import numpy as np
import wgpu

from ..._util.arrays import Array, Floats
from ...camera.framing import directions_at
from ...color import linear_from_srgb, srgb_from_linear
from ...shading.sky import Ground, Sky
from ...snapshot.snapshot import Snapshot
from ..cameras import VIEW, split_precision
from ..device.gpu import Gpu
from ..shaders.program import Resources, compiled
from ..shaders.source import Options, constant
from .axes import AXIS_COUNT, SkyAxes, axes_for
from .fit import MapExtent, map_extent
from .sky_table import sky_table

OCCLUSION_TEXELS = constant("ambient/occlusion.wgsl", "OCCLUSION_TEXELS")
GROUND_TEXELS = constant("ambient/ground_table.wgsl", "GROUND_TEXELS")
_LUMINANCE = 0.2126, 0.7152, 0.0722
_Usage = wgpu.TextureUsage


class _Prepared:
    """What is worked out once for a sky's picture, at any intensity and rotation."""

    def __init__(self, radiance: Array) -> None:
        self.table = sky_table(radiance)

    @cached_property
    def axes(self) -> SkyAxes:
        return axes_for(self.table.directions, self.table.power)


_prepared: dict[int, _Prepared] = {}


def _prepared_for(sky: Sky) -> _Prepared:
    if (key := id(sky.radiance)) not in _prepared:
        _prepared[key] = _Prepared(sky.radiance)
        weakref.finalize(sky.radiance, _prepared.pop, key, None)
    return _prepared[key]


@cache
def _even_sky() -> Sky:
    return Sky(np.ones((1, 1)))


def needs_occlusion_maps(snapshot: Snapshot) -> bool:
    """Return whether anything in a lit picture shows where ambient light is blocked."""
    shows_only_lights = any(light.shadows for light in snapshot.lights.lights)
    return snapshot.occlusion or (snapshot.ground is not None and not shows_only_lights)


class ResidentAmbient:
    """One view's ambient light. `scene_fields` has its members of the struct Scene.

    `map_views` has a View for each occlusion map. The maps, and the ground's table, are for others to draw
    once they are stale.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.binding_options: Options = {}
        self.options: Options = {}
        self.scene_fields: dict[str, object] = {}
        self.map_views = np.zeros(0, VIEW)
        self.maps_are_stale = self.ground_is_stale = False
        self._textures: dict[str, wgpu.GPUTextureView] = {}
        self._uploaded: _Prepared | None = None
        self._mapped: tuple[tuple[object, ...], tuple[object, ...]] = (), ()
        self._extent = MapExtent(np.zeros(3), (1.0,))
        self._ground_fields: tuple[object, ...] = ()

    @property
    def resources(self) -> Resources:
        """What the variables in wgsl/ambient/ are bound to."""
        if not self._textures:
            return {}
        sampler = compiled(
            self._gpu,
            "filtered sampler",
            lambda: self._gpu.device.create_sampler(mag_filter="linear", min_filter="linear"),
        )
        return {**self._textures, "filtered_sampler": sampler}

    def update(
        self, snapshot: Snapshot, ground: Ground | None, has_pbr: bool, holes: object, is_lit: bool
    ) -> None:
        """Hold a snapshot's ambient light. `holes` changes when the materials may block light differently.

        For a picture that is not lit, there only has to be something to bind.
        """
        ambient, has_sky = snapshot.ambient, isinstance(snapshot.ambient, Sky)
        has_table, has_maps = has_sky or has_pbr, needs_occlusion_maps(snapshot)
        self.binding_options = {"HAS_SKY_TABLE": has_table, "HAS_OCCLUSION_MAPS": has_maps}
        if not has_maps and len(self.map_views):
            self._textures.pop("occlusion_maps")
            self.map_views, self._mapped, self.maps_are_stale, self.ground_is_stale = (
                self.map_views[:0],
                ((), ()),
                False,
                False,
            )
        self._bind_something(has_table, has_maps)
        if not is_lit:
            return
        self.scene_fields, self.options = {}, {}
        if not (has_table or has_maps or ground):
            return
        sky = ambient if isinstance(ambient, Sky) else Sky.studio()
        # The rows are the sky's x, y and z.
        sky_axes = directions_at(sky.rotation + np.array([90.0, 0, 0]), np.array([0, 90.0, 0]), snapshot.up)
        if has_table:
            self._hold_table(sky, sky_axes)
        if has_maps:
            self._fit_maps(snapshot, sky if has_sky else _even_sky(), sky_axes, holes)
        elif ground is not None:
            self._extent = map_extent(snapshot)
        self.scene_fields["occlusion_centre"], self.scene_fields["occlusion_centre_low"] = split_precision(
            self._extent.centre
        )
        if ground is not None:
            self._place_ground(snapshot, ground, sky_axes, has_maps)
        self.options = {
            "SKY": has_sky,
            "KEY_REFLECTIONS": has_pbr and not has_sky and snapshot.has_key_light,
            "OCCLUSION": snapshot.occlusion,
            "TWO_SCALES": has_maps and len(self._extent.radii) > 1,
            "PACKED_HEIGHTS": has_maps and self._gpu.can_compute,
            "GROUND": ground is not None,
            "GROUND_OCCLUSION": ground is not None and has_maps,
            "GROUND_LIGHTS": ground is not None and bool(snapshot.lights.lights),
        }

    def _bind_something(self, has_table: bool, has_maps: bool) -> None:
        if has_table and "filtered_sky" not in self._textures:
            self._make("filtered_sky", "rgba16float", (1, 1, 1))
        if has_maps and "occlusion_maps" not in self._textures:
            self._make("occlusion_maps", "r32uint", (1, 1, 1))
            self._make("occlusion_axes", "rgba32uint", (AXIS_COUNT, 1, 1))
            for name in ("filtered_ground", "sharp_ground"):
                self._make(name, "rgba16float", (GROUND_TEXELS, GROUND_TEXELS, 1), _Usage.STORAGE_BINDING)

    def _make(self, name: str, format: str, size: tuple[int, int, int], usage: int = _Usage.COPY_DST) -> None:
        if name not in self._textures or self._textures[name].texture.size != size:
            texture = self._gpu.device.create_texture(
                size=size, format=format, usage=usage | _Usage.TEXTURE_BINDING
            )
            self._textures[name] = texture.create_view(
                dimension="2d-array" if name == "occlusion_maps" else "2d"
            )

    def _write(self, name: str, texels: Array) -> None:
        texture = self._textures[name].texture
        self._gpu.queue.write_texture(
            {"texture": texture}, texels, {"bytes_per_row": texels[0].nbytes}, texture.size
        )

    def _hold_table(self, sky: Sky, sky_axes: Floats) -> None:
        if (prepared := _prepared_for(sky)) is not self._uploaded:
            height, width, _ = prepared.table.texels.shape
            self._make("filtered_sky", "rgba16float", (width, height, 1))
            self._write("filtered_sky", prepared.table.texels)
            self._uploaded = prepared
        self.scene_fields |= dict(zip(("sky_x", "sky_y", "sky_z"), sky_axes, strict=True))
        self.scene_fields["sky_brightness"] = prepared.table.brightness * sky.intensity

    def _fit_maps(self, snapshot: Snapshot, sky: Sky, sky_axes: Floats, holes: object) -> None:
        prepared = _prepared_for(sky)
        # A snapshot's parts stay the same objects for as long as they are unchanged.
        parts = snapshot.shapes, snapshot.items.shape, snapshot.linear, snapshot.translation, snapshot.visible
        same_objects, same_values = (
            (*parts, *snapshot.vertices.values()),
            (prepared, sky_axes.tobytes(), holes),
        )
        if [*map(id, same_objects)] != [*map(id, self._mapped[0])] or same_values != self._mapped[1]:
            self._mapped, self._extent = (same_objects, same_values), map_extent(snapshot)
            words, map_axes = prepared.axes.packed(sky_axes)
            self._write("occlusion_axes", words[None])
            self.map_views = _map_views(self._extent, map_axes)
            self._make("occlusion_maps", "r32uint", (OCCLUSION_TEXELS, OCCLUSION_TEXELS, len(self.map_views)))
            self.maps_are_stale, self._ground_fields = True, ()
        radii = self._extent.radii
        self.scene_fields["occlusion_reach"] = radii[-1]
        self.scene_fields["occlusion_scales"] = [OCCLUSION_TEXELS / (2 * radii[each]) for each in (0, -1)]

    def _place_ground(self, snapshot: Snapshot, ground: Ground, sky_axes: Floats, has_maps: bool) -> None:
        assert ground.height is not None
        depth, ambient = self._extent.centre @ snapshot.up - ground.height, snapshot.ambient
        if isinstance(ambient, Sky):
            light = _prepared_for(ambient).table.from_above * ambient.intensity
        else:
            light = linear_from_srgb(ambient)
        self.scene_fields |= dict(zip(("ground_x", "ground_up", "ground_z"), sky_axes, strict=True))
        self.scene_fields |= {
            "ground_depth": depth,
            "ground_scale": math.hypot(self._extent.radii[0], depth),
            "ground_opacity": ground.opacity,
            "ground_ambient": np.dot(
                light if snapshot.color_space == "linear" else srgb_from_linear(light), _LUMINANCE
            ),
        }
        if has_maps and self._ground_fields != (depth,):
            self._ground_fields, self.ground_is_stale = (depth,), True


def _map_views(extent: MapExtent, map_axes: Floats) -> Array:
    """Return the rows of View from which the maps are drawn, given the (A, 3, 3) axes of each pair."""
    views = np.zeros((len(extent.radii), len(map_axes), 2), VIEW)
    rows = views["clip_from_relative"].swapaxes(-1, -2)
    for of_scale, radius in zip(rows, extent.radii, strict=True):
        for end, sign in enumerate((1, -1)):
            of_scale[:, end, :3, :3] = map_axes * [
                [1 / radius],
                [-1 / radius],
                [sign / (2 * extent.radii[-1])],
            ]
    rows[..., 2:, 3] = 0.5, 1
    views["origin"], views["origin_low"] = split_precision(extent.centre)
    return views.ravel()
