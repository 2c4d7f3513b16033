"""Where each light's shadow maps are seen from, fitted to the scene."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..light import DirectionalLight, Light, SpotLight
from ..snapshot import Snapshot
from ..transform import look_along
from .views import NEAREST

_MARGIN = 1.08  # room for the filter, down to maps of about 100 texels
_WIDEST_SPREAD = math.tan(math.radians(60))  # past this a cube is sharper than one map
_SMALL = 0.25  # of the largest thing's diagonal
_DISTANT = 500  # scene radii, past which parallel rays err less than float32 does from the light
_UP = np.array([0.0, 1.0, 0.0])
# As shadow.wgsl picks them: +X, -X, +Y and so on.
_CUBE = np.array(
    [np.roll(np.eye(3), -axis - 1, axis=0) * [[1], [1], [sign]] for axis in range(3) for sign in (1, -1)]
)


class Frame(NamedTuple):
    """As ShadowFrame in types.wgsl, in world space, with (1 or 6, 3, 3) `rotations` in OpenCV axes."""

    origin: Floats
    rotations: Floats
    spread: float
    depth: float
    parallel: bool


class Casters:
    """The (M, 3) centres and half sizes of boxes round the meshes of a snapshot's first view.

    `small_items` says which of all its items are small ones.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        shape = snapshot.items.shape
        offsets = (
            snapshot.reach.offsets
            if snapshot.motion is None
            else snapshot.reach.turned(shape, snapshot.linear)
        )
        low, high = (offset[0] + snapshot.translation[0] for offset in offsets)
        is_mesh = np.array([each.kind == "triangles" for each in snapshot.shapes], dtype=bool)
        casts = is_mesh[shape] & np.isfinite(low[:, 0])
        if snapshot.visible is not None:
            casts &= snapshot.visible[0]
        self.centres, self.halves = (low + high)[casts] / 2, (high - low)[casts] / 2
        diagonals = np.linalg.norm(self.halves, axis=1)
        self.small = diagonals < _SMALL * diagonals.max(initial=0)
        self.small_items = np.zeros(len(casts), dtype=bool)
        self.small_items[casts] = self.small
        self.is_empty = not diagonals.any()
        self.middle, self.half = np.zeros((2, 3)) if self.is_empty else self.box(np.eye(3))

    def box(self, rotation: Floats, only_small: bool = False) -> tuple[Floats, Floats]:
        """Return the middle and half size of a box round them, along the rows of `rotation`."""
        chosen = self.small if only_small else slice(None)
        centres, halves = rotation @ self.centres[chosen].T, np.abs(rotation) @ self.halves[chosen].T
        low, high = (centres - halves).min(axis=1), (centres + halves).max(axis=1)
        return (low + high) / 2, (high - low) / 2

    def frames(self, light: Light, position: Floats, direction: Floats) -> tuple[Frame, Frame | None]:
        """Return a frame that sees them all, and one for the small ones if it is much sharper."""
        if isinstance(light, DirectionalLight):
            frame = partial(self._parallel_frame, direction)
        elif math.dist(self.middle, position) > _DISTANT * math.hypot(*self.half):
            frame = partial(self._parallel_frame, self.middle - position)
        else:
            frame = partial(self._lamp_frame, light, position, direction)
        whole = frame(only_small=False)
        if self.small.any():
            focus = frame(only_small=True)
            if 0 < focus.spread < 0.6 * whole.spread:
                return whole, focus
        return whole, None

    def _parallel_frame(self, direction: Floats, only_small: bool) -> Frame:
        rotation = look_along(direction, _UP)
        middle, half = self.box(rotation)
        reach = half[2] + 0.05 * half.max()
        front = middle[2] - reach
        middle, half = self.box(rotation, only_small)
        spread = _MARGIN * max(half[0], half[1], 1e-3 * half[2])
        return Frame(np.append(middle[:2], front) @ rotation, rotation[None], spread, 2 * reach, True)

    def _lamp_frame(self, light: Light, position: Floats, direction: Floats, only_small: bool) -> Frame:
        middle, half = self.box(np.eye(3), only_small) if only_small else (self.middle, self.half)
        radius, distance = float(np.linalg.norm(half)), float(np.linalg.norm(middle - position))
        spread = radius / math.sqrt(distance**2 - radius**2) if distance > radius else math.inf
        aim = middle - position
        if isinstance(light, SpotLight) and (cone := math.tan(math.radians(light.angle) / 2)) < spread:
            spread, aim = cone, direction
        near = max(1e-7 * (radius + distance), NEAREST)
        if spread > _WIDEST_SPREAD:
            return Frame(position, _CUBE, _MARGIN, near, False)
        return Frame(position, look_along(aim, _UP)[None], _MARGIN * spread, near, False)
