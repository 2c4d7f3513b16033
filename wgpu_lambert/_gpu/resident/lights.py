"""The lights on the GPU, with the table of which reach where, and the plan of their shadow maps."""

import math

import numpy as np

from ..._util.arrays import Array, Floats
from ...shading.light import KEY_LIGHT, DirectionalLight, Light, SpotLight
from ...snapshot.snapshot import Lights, Snapshot
from ..cameras import VIEW, CameraBatch, split_precision
from ..device.gpu import Gpu, GrowingBuffer
from ..shaders.source import constant, struct
from ..shadows.fit import NO_SHADOWS, ShadowFrustum, ShadowPlan, grid_columns
from .materials import in_color_space

LIGHT = struct("Light")
_SLABS = constant("shading/lights.wgsl", "SLABS")
_KEY_DIRECTION = np.negative(KEY_LIGHT.direction) * (1, -1, -1)  # toward it, in OpenCV camera axes


class ResidentLights:
    """The lights of one batch. Its arrays have a first axis of N views, or of 1 that they all share.

    `scene_fields` has their members of the struct Scene, and `shadow_views` a View for each shadow map.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._held: tuple[object, ...] = ()
        self._to_main_light: Floats | None = None
        self.main_light_color: Floats = np.zeros(3)
        self.table, self.slabs = GrowingBuffer(gpu), GrowingBuffer(gpu)
        self.options = {"MAIN_LIGHT": False, "LIGHT_LIST": False, "SHADOWS": False}
        self.scene_fields: dict[str, object] = {}
        self.anchor: Floats | None = None
        self.shadow_views = np.zeros(0, VIEW)
        self.shadow_grid = (1, 1, 1)  # columns, rows and texels
        self.shadow_poses = 1  # views that each have those maps to themselves
        self.listed = 0  # all but the main light

    def to_main_light(self, cameras: CameraBatch) -> Floats:
        """Return the (3,) or (N, 3) unit vector toward the main light, in the views of one batch."""
        if self._to_main_light is not None:
            return self._to_main_light
        # The key light is at the picture's upper left, which a negative focal length turns round.
        (fx, fy), rotations = cameras.intrinsics[0].diagonal()[:2].tolist(), cameras.rotations
        return _KEY_DIRECTION * (math.copysign(1, fx), math.copysign(1, fy), 1) @ rotations

    def update(self, snapshot: Snapshot, linear: bool, shadows: ShadowPlan) -> bool:
        """Hold the snapshot's lights, and return whether anything changed."""
        given = snapshot.lights
        if self._held == (given, snapshot.has_key_light, linear, shadows):
            return False
        lights: list[Light] = [KEY_LIGHT] if snapshot.has_key_light else list(given.lights)
        colors = _colors(lights, given, linear)
        plain = (
            index
            for index, each in enumerate(lights)
            if isinstance(each, DirectionalLight) and not each.shadows
        )
        main = next(plain, None)
        self.scene_fields, self.main_light_color = {}, np.zeros(3) if main is None else colors[:, main]
        self._to_main_light = None if main is None or given.uses_key_light else -given.directions[:, main]
        self.anchor, self.shadow_views, self.shadow_poses = None, self.shadow_views[:0], 1
        if others := [index for index in range(len(lights)) if index != main]:
            listed = [lights[index] for index in others]
            rows = self._list(
                listed, given.positions[:, others], given.directions[:, others], colors[:, others]
            )
            if shadows is not NO_SHADOWS:
                rows = self._with_shadows(rows, [shadows.frusta[index] for index in others], shadows.texels)
                self.shadow_poses = shadows.poses
                self.scene_fields["shadow_maps_per_view"] = shadows.maps * (shadows.poses > 1)
            self.scene_fields["lights_per_view"] = rows.shape[1] * (len(rows) > 1)
            self.table.fill(rows)
        self.listed = len(others)
        self.options = {
            "MAIN_LIGHT": main is not None,
            "LIGHT_LIST": bool(others),
            "SHADOWS": len(self.shadow_views) > 0,
        }
        self._held = given, snapshot.has_key_light, linear, shadows
        return True

    def _list(self, lights: list[Light], positions: Floats, directions: Floats, colors: Array) -> Array:
        rows = np.zeros((max(len(positions), len(colors)), len(lights)), LIGHT)
        ranges = np.array([getattr(each, "range", None) or math.inf for each in lights])
        rows["direction"], rows["color"], rows["inverse_range_squared"] = directions, colors, ranges**-2.0
        rows["directional"] = directional = np.array([isinstance(each, DirectionalLight) for each in lights])
        rows["cone_tangent"] = [
            math.tan(math.radians(each.angle) / 2) if isinstance(each, SpotLight) else 0 for each in lights
        ]
        lamps = ~directional
        self.anchor = _anchors(positions[:, lamps], ranges[lamps], colors[:, lamps].max(axis=0))
        rows["position"] = anchored = positions - self.anchor[:, None]
        self._fill_slabs(anchored, ranges)
        return rows

    def _fill_slabs(self, positions: Floats, ranges: Floats) -> None:
        ranged = np.isfinite(ranges)
        low, high = positions.min(axis=0) - ranges[:, None], positions.max(axis=0) + ranges[:, None]
        start, end = (
            (low[ranged].min(axis=0), high[ranged].max(axis=0)) if ranged.any() else (np.zeros(3), np.ones(3))
        )
        # The outermost slabs stand for all space beyond them, so no light with a range may reach into them.
        scale = (_SLABS - 2.2) / (end - start)
        origin = start - 1.1 / scale
        first, last = (((edge - origin) * scale).T[:, None] for edge in (low, high))
        slab = np.arange(_SLABS)[:, None]
        words = -(-len(ranges) // 32)
        reaches = np.zeros((3, _SLABS, 32 * words), dtype=bool)
        reaches[..., : len(ranges)] = (first < slab + 1.01) & (last > slab - 0.01)
        self.slabs.fill(np.packbits(reaches, axis=-1, bitorder="little"))
        self.scene_fields.update(slab_origin=origin, slab_scale=scale, slab_words=words)

    def _with_shadows(self, rows: Array, frusta: list[list[ShadowFrustum]], texels: int) -> Array:
        """Return the lights' rows with their finest frusta, and a row after them for each further frustum."""
        table = np.zeros((len(rows), len(frusta) + sum(len(own[1:]) for own in frusta)), LIGHT)
        table[:, : len(frusta)] = rows
        views = np.zeros(sum(len(frustum.rotations) for own in frusta for frustum in own), VIEW)
        first_map, spare_row = 0, len(frusta)
        for row, own in enumerate(frusta):
            for frustum in own:
                coarser, maps = 0 if frustum is own[-1] else spare_row, len(frustum.rotations)
                (origin, origin_low), (right, down, forward) = (
                    split_precision(frustum.origin),
                    frustum.rotations[0],
                )
                table["shadow"][:, row] = (
                    *(origin, frustum.half_width, origin_low, frustum.slack),
                    *(right, first_map, down, maps, forward, coarser, frustum.key_from_z, frustum.w_from_z),
                )
                _fill_views(views[first_map : first_map + maps], frustum)
                row, spare_row, first_map = coarser, spare_row + bool(coarser), first_map + maps
        # The number of closer maps changes as the camera moves, and a new grid takes a new texture.
        columns, grid_rows, old_texels = self.shadow_grid
        fits = texels == old_texels and len(views) <= columns * grid_rows <= 2 * len(views)
        if not fits or table.shape == rows.shape:
            columns = grid_columns(len(views))
            self.shadow_grid = columns, -(-len(views) // columns), texels
        self.shadow_views = views
        self.scene_fields.update(shadow_columns=columns, shadow_texels=texels)
        return table


def _fill_views(views: Array, frustum: ShadowFrustum) -> None:
    """Write the rows of View from which a frustum's maps are drawn."""
    rows, terms = views["clip_from_relative"].swapaxes(1, 2), np.array([frustum.key_from_z, frustum.w_from_z])
    rows[:, :2, :3] = frustum.rotations[:, :2] * [[1 / frustum.half_width], [-1 / frustum.half_width]]
    rows[:, 2:, :3], rows[:, 2:, 3] = frustum.rotations[:, 2:] * terms[:, 1:], terms[:, 0]
    views["origin"], views["origin_low"] = split_precision(frustum.origin)


def _colors(lights: list[Light], given: Lights, linear: bool) -> Array:
    """Return the (1 or N, K, 3) colours of lights, times their intensities."""
    if given.glow is not None:
        srgb, intensities = given.glow.arrays
    else:
        srgb = np.array([each.color for each in lights]).reshape(1, -1, 3)
        intensities = np.array([[each.intensity for each in lights]])
    return in_color_space(srgb, linear) * intensities[..., None]


def _anchors(positions: Floats, ranges: Floats, colors: Array) -> Floats:
    """Return the (N, 3) origins of anchored space: in each view, the median of (N, K, 3) lamps.

    A lamp that reaches less far weighs more, since rounding its position would change its light more.
    """
    if len(ranges) < 2:
        return positions.sum(axis=1)
    reach = np.where(np.isfinite(ranges), ranges, np.sqrt(colors.max(axis=1)))
    weights = np.divide(1, reach, out=np.zeros(len(reach)), where=colors.any(axis=1))
    order = np.argsort(positions, axis=1)
    middle = (weights[order].cumsum(axis=1) >= weights.sum() / 2).argmax(axis=1, keepdims=True)
    return np.take_along_axis(positions, np.take_along_axis(order, middle, axis=1), axis=1)[:, 0]
