"""Ambient light that depends on direction, and the ground that catches its shadows."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .._util.arrays import (
    Array,
    Floats,
    HoldsArrays,
    as_array,
    check_finite,
    flag,
    number,
    numeric,
    read_only,
)
from ..color import Color, linear_from_srgb, rgb
from .image_input import channels_of
from .radiance_files import RADIANCE_SUFFIXES, read_radiance

_COMPUTED_ROWS = 128
# Each soft box of the studio: its azimuth and elevation, its half width and height, in degrees; its radiance.
_SOFT_BOXES = (
    (-35, 48, 27, 23, 2.5),  # the key, in front and to the left
    (75, 18, 17, 27, 1.0),  # the fill
    (-165, 33, 30, 14, 1.6),  # the rim
)
_DOME = (-1, -0.12, 0.04, 1), (0.2, 0.13, 0.3, 0.22)  # heights, and the radiance at each


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Sky(HoldsArrays):
    """Immutable ambient light from all round: give it as a scene's `ambient`.

    `image` is equirectangular, with `scene.up` as its top row. It is an .hdr or .exr file or an (H, W) or
    (H, W, 3|4) array of floats, which hold linear radiance; any other picture, which is sRGB; or another
    `Sky`, whose `radiance` is shared. `rotation` turns it about the up axis, counter-clockwise in degrees.
    With `key_light` off, a scene that has no light gets none either.
    """

    radiance: Array
    intensity: float
    rotation: float
    key_light: bool

    def __init__(
        self, image: Any, intensity: float = 1, rotation: float = 0, key_light: bool | None = None
    ) -> None:
        if key_light is None:
            key_light = not isinstance(image, Sky) or image.key_light
        vars(self).update(
            intensity=number(intensity, "intensity", 0),
            rotation=number(rotation, "rotation"),
            key_light=flag(key_light, "key_light"),
            radiance=image.radiance if isinstance(image, Sky) else _radiance_of(image),
        )

    @classmethod
    def gradient(cls, sky: Color, equator: Color, ground: Color) -> Sky:
        """Return light that runs, linearly in height, through three sRGB colours: above, level and below."""
        colors = linear_from_srgb([rgb(ground, "ground"), rgb(equator, "equator"), rgb(sky, "sky")])
        heights = panorama_directions(_COMPUTED_ROWS, 1)[..., 1]
        return cls(np.dstack([np.interp(heights, (-1, 0, 1), channel) for channel in colors.T]))

    @classmethod
    def studio(cls, intensity: float = 1, rotation: float = 0) -> Sky:
        """Return a neutral rig of three soft boxes in a dim dome. It takes the key light's place."""
        return cls(_studio(), intensity, rotation)

    def __repr__(self) -> str:
        height, width, _ = self.radiance.shape
        return f"<Sky: {width} x {height}, intensity={self.intensity:g}, rotation={self.rotation:g}>"


@dataclass(frozen=True)
class Ground:
    """A level floor without edges that shows only the shadows on it, as black with alpha.

    It lies under the lowest point of the scene, or at a `height` above its node along `scene.up`.
    `opacity` is the alpha where all light is blocked.
    """

    height: float | None = None
    opacity: float = 1.0

    def __post_init__(self) -> None:
        vars(self).update(
            height=None if self.height is None else number(self.height, "height"),
            opacity=number(self.opacity, "opacity", 0, 1),
        )


def direction_at(azimuth: Any, elevation: Any) -> Floats:
    """Return (..., 3) unit vectors in a sky's axes, given radians: y is up, and azimuth runs from z to x."""
    level = np.cos(elevation)
    parts = level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def panorama_directions(rows: int, columns: int) -> Floats:
    """Return the (rows, columns, 3) directions of a sky's pixels. The middle is -z, with x to its right."""
    down, across = ((np.arange(count) + 0.5) / count for count in (rows, columns))
    return direction_at(-2 * np.pi * across, np.pi * (0.5 - down[:, None]))


@cache
def _studio() -> Sky:
    directions = panorama_directions(_COMPUTED_ROWS, 2 * _COMPUTED_ROWS)
    radiance = np.interp(directions[..., 1], *_DOME)
    for *degrees, brightness in _SOFT_BOXES:
        azimuth, elevation, *half_sides = np.radians(degrees)
        axes = direction_at(azimuth + np.array([np.pi / 2, 0, 0]), [0, elevation + np.pi / 2, elevation])
        seen = directions @ axes.T
        squares = (np.arctan2(seen[..., :2], seen[..., 2:]) / half_sides) ** 2
        inside = np.clip((1.35 - (squares * squares).sum(axis=2)) / 0.7, 0, 1)  # a rounded rectangle
        radiance += brightness * inside * inside * (3 - 2 * inside)
    return Sky(radiance, key_light=False)


def _radiance_of(image: Any) -> Array:
    """Return a new, read-only (H, W, 3) float32 array of linear radiance."""
    if isinstance(image, str | os.PathLike):
        if os.fspath(image).lower().endswith(RADIANCE_SUFFIXES):
            image = read_radiance(image)
    elif not hasattr(image, "getexif"):  # which a Pillow image has
        image = as_array(image)
    if not (isinstance(image, np.ndarray) and image.dtype.kind == "f"):
        image = linear_from_srgb(np.arange(256) / 255).astype(np.float32)[channels_of(image, "sky image")]
    values = np.atleast_3d(numeric(image, "sky image", ("H", "W"), *(("H", "W", each) for each in (3, 4, 1))))
    if values.size == 0:
        raise ValueError(f"sky image must have at least one pixel, not shape {values.shape}")
    check_finite(values[..., :3], "sky image")
    # Resampled panoramas ring below zero round the sun.
    clipped = np.broadcast_to(values[..., :3], (*values.shape[:2], 3)).clip(0, np.float32(1e30))
    return read_only(clipped.astype(np.float32, copy=False))
