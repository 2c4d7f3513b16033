"""The lights on the GPU, with the table of which reach where, and the plan of their shadow maps."""

import math

import numpy as np

from ..arrays import Array, Floats
from ..errors import DeviceError
from ..light import KEY_LIGHT, DirectionalLight, Light, SpotLight
from ..snapshot import Snapshot
from .device import Gpu, Growing
from .materials import in_color_space
from .shadow_fit import Casters, Frame
from .source import constant, struct
from .views import VIEW, Optics, packed_views

_SLABS = constant("lights.wgsl", "SLABS")
_MOST_TEXELS, _FEWEST_TEXELS = 2048, 96  # along one map's side
_KEY_DIRECTION = np.negative(KEY_LIGHT.direction) * (1, -1, -1)  # toward it, in OpenCV camera axes


class Lights:
    """One view's lights. `scene` has their fields of the struct Scene; `shadow_views` a row for each map."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._held: tuple[object, bool] = None, True
        self._to_main_light: Floats | None = None
        self.main_light: Floats = np.zeros(3)
        self.table, self.slabs = Growing(gpu), Growing(gpu)
        self.options: dict[str, bool] = {}
        self.scene: dict[str, object] = {}
        self.anchor: Floats | None = None
        self.shadow_views = np.zeros(0, VIEW)
        self.shadow_grid = (1, 1, 1)  # columns, rows and texels
        self.listed = 0  # all but the main light
        self.small_items = np.zeros(0, dtype=bool)
        self._wants_shadows = False

    def to_main_light(self, rotations: Floats) -> Floats:
        """Return the (3,) or (N, 3) unit vector toward the main light, for views with these rotations."""
        return _KEY_DIRECTION @ rotations if self._to_main_light is None else self._to_main_light

    def update(self, snapshot: Snapshot, linear: bool, things_moved: bool) -> bool:
        """Hold the snapshot's lights, and return whether anything changed."""
        given = snapshot.lights
        if self._held == (given, linear) and not (things_moved and self._wants_shadows):
            return False
        lights = [KEY_LIGHT] if given.none_given else list(given.lights)
        colors = (
            in_color_space([each.color for each in lights], linear).reshape(-1, 3)
            if lights
            else np.zeros((0, 3))
        )
        colors = colors * np.array([each.intensity for each in lights]).reshape(-1, 1)
        plain = (
            index
            for index, each in enumerate(lights)
            if isinstance(each, DirectionalLight) and not each.shadows
        )
        main = next(plain, None)
        self.scene, self.main_light = {}, np.zeros(3) if main is None else colors[main]
        self._to_main_light = None if main is None or given.none_given else -given.directions[0, main]
        self._wants_shadows = any(each.shadows for each in lights)
        self.anchor, self.shadow_views = None, self.shadow_views[:0]
        if others := [index for index in range(len(lights)) if index != main]:
            listed = [lights[index] for index in others]
            self._list(
                snapshot, listed, given.positions[0, others], given.directions[0, others], colors[others]
            )
        self.listed = len(others)
        self.options = {
            "MAIN_LIGHT": main is not None,
            "LIGHT_LIST": bool(others),
            "SHADOWS": len(self.shadow_views) > 0,
        }
        self._held = given, linear
        return True

    def _list(
        self, snapshot: Snapshot, lights: list[Light], positions: Floats, directions: Floats, colors: Array
    ) -> None:
        rows = np.zeros(len(lights), struct("Light"))
        ranges = np.array([getattr(each, "range", None) or math.inf for each in lights])
        rows["direction"], rows["color"], rows["inverse_range_squared"] = directions, colors, ranges**-2.0
        rows["directional"] = directional = np.array([isinstance(each, DirectionalLight) for each in lights])
        rows["cone_tangent"] = [
            math.tan(math.radians(each.angle) / 2) if isinstance(each, SpotLight) else 0 for each in lights
        ]
        lamps = ~directional
        anchor = _anchor(positions[lamps], ranges[lamps], colors[lamps])
        if self._wants_shadows and not (casters := Casters(snapshot)).is_empty:
            anchor, self.small_items = casters.middle, casters.small_items
            frames = {
                (index, name): frame
                for index, light in enumerate(lights)
                if light.shadows
                for name, frame in zip(
                    ("whole", "focus"),
                    casters.frames(light, positions[index], directions[index]),
                    strict=True,
                )
                if frame is not None
            }
            farthest = max(np.abs(frame.origin - anchor).max() for frame in frames.values())
            self.scene["shadow_slack"] = 4e-6 * (casters.half.max() + farthest)
            self._plan_shadows(rows, frames, anchor)
        rows["position"] = positions - anchor
        self.anchor = anchor
        self.table.fill(rows)
        self._fill_slabs(positions - anchor, ranges)

    def _fill_slabs(self, positions: Floats, ranges: Floats) -> None:
        ranged = np.isfinite(ranges)
        low, high = positions - ranges[:, None], positions + ranges[:, None]
        start, end = (
            (low[ranged].min(axis=0), high[ranged].max(axis=0)) if ranged.any() else (np.zeros(3), np.ones(3))
        )
        # The outermost slabs, which run on for ever, lie beyond every range.
        scale = (_SLABS - 2.2) / (end - start)
        origin = start - 1.1 / scale
        first, last = (((edge - origin) * scale).T[:, None] for edge in (low, high))
        slab = np.arange(_SLABS)[:, None]
        words = -(-len(ranges) // 32)
        reaches = np.zeros((3, _SLABS, 32 * words), dtype=bool)
        reaches[..., : len(ranges)] = (first < slab + 1.01) & (last > slab - 0.01)
        self.slabs.fill(np.packbits(reaches, axis=-1, bitorder="little"))
        self.scene.update(slab_origin=origin, slab_scale=scale, light_words=words)

    def _plan_shadows(self, rows: Array, frames: dict[tuple[int, str], Frame], anchor: Floats) -> None:
        count = sum(len(frame.rotations) for frame in frames.values())
        columns = math.isqrt(count - 1) + 1
        texels = min(_MOST_TEXELS, (4096 if columns <= 4 else 8192) // columns)
        if texels < _FEWEST_TEXELS:
            raise DeviceError(
                f"The lights need {count:,} shadow maps, and the limit is {(8192 // _FEWEST_TEXELS) ** 2:,}"
            )
        views = np.zeros(count, VIEW)
        first = 0
        for (index, name), frame in frames.items():
            maps = len(frame.rotations)
            right, down, forward = frame.rotations[0]
            rows[name][index] = (
                frame.origin - anchor,
                frame.spread,
                right,
                -frame.depth if frame.parallel else frame.depth,
                down,
                first,
                forward,
                maps,
            )
            focal = 0.5 / frame.spread
            planes = (0, frame.depth) if frame.parallel else (frame.depth, math.inf)
            optics = Optics(
                np.tile(frame.origin, (maps, 1)),
                frame.rotations,
                np.tile([[focal, 0, 0.5], [0, focal, 0.5], [0, 0, 1]], (maps, 1, 1)),
                np.full(maps, planes[0]),
                np.full(maps, planes[1]),
                frame.parallel,
            )
            views[first : first + maps] = packed_views(optics, (1, 1))
            # Past the closer map's border, this one would add a smear of the same things.
            views["omits_small"][first : first + maps] = name == "whole" and (index, "focus") in frames
            first += maps
        self.shadow_views, self.shadow_grid = views, (columns, -(-count // columns), texels)
        self.scene.update(shadow_columns=columns, shadow_texels=texels)


def _anchor(positions: Floats, ranges: Floats, colors: Array) -> Floats:
    """Return the median of the lamps, each weighted by how much its light would suffer from being moved."""
    if len(positions) < 2:
        return positions[0] if len(positions) else np.zeros(3)
    reach = np.where(np.isfinite(ranges), ranges, np.sqrt(colors.max(axis=1)))
    weights = np.divide(1, reach, out=np.zeros(len(reach)), where=colors.any(axis=1))
    order = np.argsort(positions, axis=0)
    middle = (weights[order].cumsum(axis=0) >= weights.sum() / 2).argmax(axis=0)
    return positions[order[middle, range(3)], range(3)]
