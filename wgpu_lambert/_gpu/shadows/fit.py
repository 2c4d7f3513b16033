"""Where each light's shadow maps are seen from.

A light has one frustum that holds the whole scene, and most views need no other. Where that one is too coarse
for what the views see, closer frusta are fitted round the points that they see.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ..._util.grouping import evenly_spread
from ..._util.transform import look_along
from ...errors import DeviceError
from ...shading.light import DirectionalLight, Light, SpotLight
from ...snapshot.item_boxes import item_boxes
from ...snapshot.snapshot import Snapshot
from ..cameras import NEAREST, CameraBatch
from ..shaders.source import float_constant

_MARGIN = 1.08  # room for the filter, down to maps of about 100 texels
_WIDEST_HALF_WIDTH = math.tan(math.radians(60))  # past this a cube is sharper than one map
_WIDEST_RADIUS = 0.5  # of a lamp's close frustum, between unit vectors
_ROUNDING = float_constant("shading/shadow.wgsl", "ROUNDING")
_UP = np.array([0.0, 1.0, 0.0])
# As shadow.wgsl picks them: +X, -X, +Y and so on.
_CUBE = np.array(
    [np.roll(np.eye(3), -axis - 1, axis=0) * [[1], [1], [sign]] for axis in range(3) for sign in (1, -1)]
)

_MOST_TEXELS, _FEWEST_TEXELS, _GRID_TEXELS = 2048, 96, 8192  # along a side, of one map and of all
_MOST_CLOSE_FRUSTA, _FEWEST_CLOSE_FRUSTA = 6, 3  # that a light has room for
_COARSE = 2  # pixels to a texel, past which a shadow's edge looks blurred
_SHARPEST_PICTURE = 1024  # pixels along a side; a larger picture has the shadows of one this size
_STRAYS = 0.002  # the share of a view's points that is not worth a map
_SEEDS, _SCORED = 16, 256  # points that are tried as a frustum's middle, and points that score each try


class ShadowFrustum(NamedTuple):
    """As the struct in types.wgsl, with (1 or 6, 3, 3) `rotations` in OpenCV axes."""

    origin: Floats
    rotations: Floats
    half_width: float
    key_from_z: tuple[float, float]
    w_from_z: tuple[float, float]
    slack: float

    def blur_at(self, points: Floats, texels: int) -> Floats:
        """Return the distance over which it blurs shadows at (3, M) points: infinity where it misses them."""
        rays = points - self.origin[:, None]
        reach = np.abs(rays).max(axis=0)
        if len(self.rotations) == 6:
            width, inside = self.half_width * reach, True
        else:
            x, y, z = self.rotations[0] @ rays
            width = self.half_width * (self.w_from_z[0] + self.w_from_z[1] * z)
            inside = np.maximum(np.abs(x), np.abs(y)) < width
        return np.where(inside, np.maximum(2 * width / texels, self.slack + _ROUNDING * reach), np.inf)


class ShadowPlan:
    """For each of a snapshot's lights its `frusta`, finest first, and the `texels` along a side of a map.

    If things move from view to view, each of so many `poses` has maps of its own, drawn in the same frusta.
    """

    def __init__(self, frusta: list[list[ShadowFrustum]], texels: int, poses: int = 1) -> None:
        self.frusta, self.texels, self.poses = frusta, texels, poses
        self.maps = sum(len(frustum.rotations) for own in frusta for frustum in own)  # for each pose
        self._values = (
            [
                [(*each.origin.tolist(), each.rotations.tobytes(), *each[2:]) for each in own]
                for own in frusta
            ],
            texels,
            poses,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ShadowPlan) and self._values == other._values


NO_SHADOWS = ShadowPlan([], 1)


class SeenPoints(NamedTuple):
    """(3, M) world `points` that views see, and for each its `view`, its `item` and the size of a `pixel`.

    Neighbouring points are `spacing` pixels apart, and the views are in order.
    """

    points: Floats
    view: Array
    item: Array
    pixel: Floats
    spacing: float

    def of_views(self, start: int, stop: int) -> SeenPoints:
        """Return the points of some of the views."""
        run = slice(*np.searchsorted(self.view, (start, stop)))
        return SeenPoints(self.points[:, run], self.view[run], self.item[run], self.pixel[run], self.spacing)


def pixel_sizes(cameras: CameraBatch, size: tuple[int, int]) -> Floats:
    """Return the (N,) sizes of the pixels that shadows are made for: at a depth of 1, unless orthographic."""
    focal = np.abs(cameras.intrinsics[:, :2, :2]).max(axis=(1, 2))
    return max(max(size) / _SHARPEST_PICTURE, 1) / focal


class ShadowCasters:
    """Boxes round the meshes in all of a snapshot's views, and the `whole` plan, which holds them all.

    `blur` is the most distance over which that plan blurs a shadow among them.
    A ground that is flat, or a plain slab, shadows only its own far side. So the plan leaves it out, and
    stays sharp however large it is.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        shape, (low, high) = snapshot.items.shape, item_boxes(snapshot)
        is_solid = np.array([each.is_solid for each in snapshot.shapes], dtype=bool)
        casts = is_solid[shape] & np.isfinite(low[:, 0])
        if snapshot.visible is not None:
            casts &= snapshot.visible.any(axis=0)
        self._slacks = np.where(casts, _ROUNDING * (high - low).max(axis=1) / 2, 0)
        self.whole, self.blur = NO_SHADOWS, 0.0
        if not self._slacks.any():
            return
        centres, halves = (low + high) / 2, (high - low) / 2
        self._with_ground = self._without_ground = centres[casts], halves[casts]
        self._boxes = [_box(*self._with_ground)]
        largest = int(self._slacks.argmax())
        casts[largest] = False
        if self._slacks[casts].any() and _is_ground(
            snapshot, largest, centres[casts] - centres[largest], halves[largest]
        ):
            self._without_ground = centres[casts], halves[casts]
            self._boxes = [_box(*self._without_ground), (centres[largest], halves[largest])]
        given = snapshot.lights
        self._lights = list(zip(given.lights, given.positions[0], given.directions[0], strict=True))
        frusta = [[self._whole_frustum(*each)] if each[0].shadows else [] for each in self._lights]
        self._maps = sum(len(frustum.rotations) for own in frusta for frustum in own)
        self.whole = ShadowPlan(frusta, _texels(self._maps), snapshot.view_count or 1)
        middle, half = self._boxes[0]
        self.blur = max(
            _worst_blur(frustum, middle, half, self.whole.texels) for own in frusta for frustum in own
        )

    def surely_suffices(self, cameras: CameraBatch, size: tuple[int, int]) -> bool:
        """Return whether the whole plan is sharp enough for these views, judging by their distance alone."""
        if self.whole is NO_SHADOWS:
            return True
        pixel = pixel_sizes(cameras, size)
        if not cameras.orthographic:
            distances = []
            for middle, half in self._boxes:
                offsets = np.abs(cameras.eyes - middle)
                gap = np.linalg.norm(np.maximum(offsets - half, 0), axis=1)
                # The corners of a box are mostly empty, so what is seen lies some way in.
                distances.append(np.clip(np.linalg.norm(offsets, axis=1) / 2, gap, 4 * gap))
            pixel = pixel * np.min(distances, axis=0)
        return bool(self.blur <= _COARSE * pixel.min())

    def plan_for(self, seen_points: SeenPoints) -> tuple[ShadowPlan, bool]:
        """Return a plan with closer frusta where they are needed, and whether there was room for enough."""
        casting = sum(map(bool, self.whole.frusta))
        room = grid_columns(self._maps + _FEWEST_CLOSE_FRUSTA * casting)
        texels = min(self.whole.texels, max(_GRID_TEXELS // room, _FEWEST_TEXELS))
        most = min(((_GRID_TEXELS // texels) ** 2 - self._maps) // casting, _MOST_CLOSE_FRUSTA)
        frusta, enough = [], True
        for light, whole in zip(self._lights, self.whole.frusta, strict=True):
            close, fits = (
                self._close_frusta(light, whole[0], seen_points, texels, most) if whole else ([], True)
            )
            frusta.append(close + whole)
            enough &= fits
        return ShadowPlan(frusta, texels) if sum(map(len, frusta)) > casting else self.whole, enough

    def _whole_frustum(self, light: Light, position: Floats, direction: Floats) -> ShadowFrustum:
        slack = self._slacks.max()
        if isinstance(light, DirectionalLight):
            rotation = look_along(direction, _UP)
            middle, half = _box(*self._without_ground, rotation)
            half_width = _MARGIN * max(half[0], half[1], 1e-3 * half[2])
            middle[2] += half[2] + 0.05 * half.max()
            return self._parallel_frustum(rotation, middle, half_width, slack)
        middle, half = self._boxes[0]
        radius, distance = math.hypot(*half), math.dist(middle, position)
        half_width = radius / math.sqrt(distance**2 - radius**2) if distance > radius else math.inf
        aim = middle - position
        if isinstance(light, SpotLight) and (cone := math.tan(math.radians(light.angle) / 2)) < half_width:
            half_width, aim = cone, direction
        rotations = _CUBE if half_width > _WIDEST_HALF_WIDTH else look_along(aim, _UP)[None]
        half_width = _MARGIN * (1 if half_width > _WIDEST_HALF_WIDTH else half_width)
        return _lamp_frustum(
            position, rotations, half_width, (distance - radius, distance + 1.1 * radius), slack
        )

    def _parallel_frustum(
        self, rotation: Floats, back: Floats, half_width: float, slack: float
    ) -> ShadowFrustum:
        """Return the frustum whose far side has its middle at `back`, in the axes of `rotation`."""
        middle, half = _box(*self._with_ground, rotation)
        depth = 2 * max(back[2] - middle[2] + half[2], half_width)
        return ShadowFrustum(back @ rotation, rotation[None], half_width, (0, -1 / depth), (1, 0), slack)

    def _close_frusta(
        self,
        placed: tuple[Light, Floats, Floats],
        whole: ShadowFrustum,
        seen_points: SeenPoints,
        texels: int,
        most: int,
    ) -> tuple[list[ShadowFrustum], bool]:
        """Cover the points that `whole` blurs, each time with the frustum that serves the most of them."""
        light, position, _ = placed
        blur = whole.blur_at(seen_points.points, texels)
        in_reach = blur < np.inf
        if reach := getattr(light, "range", None):
            in_reach &= np.square(seen_points.points - position[:, None]).sum(axis=0) < reach**2
        strays = _STRAYS * np.bincount(seen_points.view).max(initial=0)

        def are_many(points: Array) -> bool:
            return bool(np.bincount(seen_points.view[points]).max(initial=0) > strays)

        if not are_many(in_reach & (blur > _COARSE * seen_points.pixel)):
            return [], True
        blurred = np.flatnonzero(in_reach & (blur > seen_points.pixel))
        points, pixel = seen_points.points.take(blurred, axis=1), seen_points.pixel[blurred]
        # How far from a frustum's middle each point may be, for the frustum to be much sharper than `whole`.
        radii = np.minimum(pixel, blur[blurred] / 2) * texels / 3
        if isinstance(light, DirectionalLight):
            # Distance along the light counts too, since float32 blurs a frustum that is very deep.
            places = whole.rotations[0] @ points * [[1], [1], [_ROUNDING * texels]]
        else:
            rays = points - position[:, None]
            distances = np.maximum(np.linalg.norm(rays, axis=0), NEAREST)
            places, radii = rays / distances, np.minimum(radii / distances, _WIDEST_RADIUS)
        margins, blur = 1.5 * seen_points.spacing * pixel, blur[blurred]
        frusta: list[tuple[float, ShadowFrustum]] = []
        waiting = np.ones(len(blurred), dtype=bool)
        while len(frusta) < most and are_many(blurred[waiting]):
            served = _most_served(places, radii, np.flatnonzero(waiting))
            slack = self._slacks[seen_points.item[blurred[served]]].max()
            frusta.append(
                self._frustum_round(placed, whole, points.take(served, axis=1), margins[served], slack)
            )
            blur = np.minimum(blur, frusta[-1][1].blur_at(points, texels))
            waiting[served] = False
            waiting &= blur > pixel
        is_enough = not are_many(blurred[waiting & (blur > _COARSE * pixel)])
        return [frustum for _, frustum in sorted(frusta, key=lambda each: each[0])], is_enough

    def _frustum_round(
        self,
        placed: tuple[Light, Floats, Floats],
        whole: ShadowFrustum,
        points: Floats,
        margins: Floats,
        slack: float,
    ) -> tuple[float, ShadowFrustum]:
        """Return a width to sort by, and a frustum round (3, M) points.

        Its place and size are rounded, so that it stays the same while the camera moves a little.
        """
        light, position, _ = placed
        if isinstance(light, DirectionalLight):
            seen = whole.rotations[0] @ points
            low, high = (seen - margins).min(axis=1), (seen + margins).max(axis=1)
            step = _rounded_up((high - low)[:2].max() / 16)
            back = (
                np.append(np.round((low + high)[:2] / (2 * step)), np.ceil(high[2] / (8 * step)) * 8) * step
            )
            return step, self._parallel_frustum(whole.rotations[0], back, 9 * step, slack)
        rays = points - position[:, None]
        distances = np.linalg.norm(rays, axis=0)
        aims, margins = rays / distances, np.minimum(margins / distances, 0.1)
        low, high = (aims - margins).min(axis=1), (aims + margins).max(axis=1)
        step = _rounded_up((high - low).max() / 32)
        rotation = look_along(np.round((low + high) / (2 * step)), _UP)
        x, y, z = rotation @ aims
        half_width = _rounded_up(_MARGIN * ((np.maximum(np.abs(x), np.abs(y)) + margins) / z).max())
        step = _rounded_up(half_width * distances.max())
        depths = math.floor((z * distances).min() / step) * step, math.ceil(distances.max() / step + 1) * step
        return half_width, _lamp_frustum(position, rotation[None], half_width, depths, slack)


def _is_ground(snapshot: Snapshot, item: int, others: Floats, half: Floats) -> bool:
    """Return whether an item is flat, or a thin box of this `half` size with none of the `others` inside."""
    index = int(snapshot.items.shape[item])
    shape, box = snapshot.shapes[index], snapshot.item_bounds.boxes[index]
    if (box[0] == box[1]).any():
        return True
    is_box = (
        shape.count == 12
        and index not in snapshot.vertices
        and (shape.vertices == box[:, None]).any(axis=0).all()
    )
    return bool(is_box and half.min() < half.max() / 10 and (np.abs(others) > half).any(axis=1).all())


def _most_served(places: Floats, radii: Floats, waiting: Array) -> Array:
    """Return the most `waiting` points that one frustum, centred on one of them, is found to serve."""

    def served(seeds: Array, points: Array) -> Array:
        radius = 0.7 * radii[seeds, None]
        apart = np.abs(places.take(points, axis=1)[:, None] - places.take(seeds, axis=1)[..., None]).max(
            axis=0
        )
        return (apart <= radius) & (radii[points] >= radius)

    seeds, scored = (waiting[evenly_spread(len(waiting), most)] for most in (_SEEDS, _SCORED))
    best = served(seeds, scored).sum(axis=1).argmax()
    return waiting[served(seeds[best, None], waiting)[0]]


def _lamp_frustum(
    position: Floats, rotations: Floats, half_width: float, depths: tuple[float, float], slack: float
) -> ShadowFrustum:
    """Return a lamp's frustum for receivers between two `depths`."""
    nearest, farthest = depths
    if nearest < farthest / 2 or len(rotations) == 6:
        return ShadowFrustum(
            position, rotations, half_width, (max(1e-15 * farthest, NEAREST), 0), (0, 1), slack
        )
    # Measured from the far side, float32 tells depths apart however distant the lamp is.
    key_from_z, w_from_z = (0, -1e-6 / farthest), (1, 1 / farthest)
    return ShadowFrustum(
        position + farthest * rotations[0, 2], rotations, half_width * farthest, key_from_z, w_from_z, slack
    )


def _worst_blur(frustum: ShadowFrustum, middle: Floats, half: Floats, texels: int) -> float:
    """Return a bound on `ShadowFrustum.blur_at` in a box, leaving out the frustum's slack."""
    reach = math.dist(middle, frustum.origin) + math.hypot(*half)
    width = frustum.half_width * (frustum.w_from_z[0] or reach)
    return max(2 * width / texels, _ROUNDING * reach)


def _box(centres: Floats, halves: Floats, rotation: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the middle and half size of a box round (M, 3) boxes, along the rows of any `rotation`."""
    centres, halves = (
        (centres.T, halves.T) if rotation is None else (rotation @ centres.T, np.abs(rotation) @ halves.T)
    )
    low, high = (centres - halves).min(axis=1), (centres + halves).max(axis=1)
    return (low + high) / 2, (high - low) / 2


def _rounded_up(length: float) -> float:
    """Return the next power of the square root of 2."""
    return 2 ** (math.ceil(2 * math.log2(length)) / 2)


def grid_columns(maps: int) -> int:
    """Return the side of the smallest square grid that holds so many maps."""
    return math.isqrt(maps - 1) + 1


def _texels(maps: int) -> int:
    columns = grid_columns(maps)
    texels = min(_MOST_TEXELS, (_GRID_TEXELS // 2 if columns <= 4 else _GRID_TEXELS) // columns)
    if texels < _FEWEST_TEXELS:
        most = (_GRID_TEXELS // _FEWEST_TEXELS) ** 2
        raise DeviceError(f"The lights need {maps:,} shadow maps, and the limit is {most:,}")
    return texels
