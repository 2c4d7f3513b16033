"""Bump maps as normal maps. OBJ and COLLADA mean heights by them, yet most exporters put normals there."""

import numpy as np

from ..._util.arrays import Array
from .pending import Once, PendingImage, Pixels

# No format says how high white is. This is a share of the image's longer side, so resolution does not matter.
_RELIEF = 0.01
_STEEPEST_RMS_SLOPE = 0.3  # A photograph that serves as a bump map would otherwise be all cliffs.
_LUMA = (0.299, 0.587, 0.114)
_SAMPLES_A_SIDE = 128


def normals_from_bumps(
    bumps: PendingImage, wrap: tuple[str, str], channel: int | None = None
) -> PendingImage:
    """Return `bumps` if it holds normals, and else the normals of its brightness or of one `channel`."""
    return PendingImage(bumps.size, Once(_normals, bumps, wrap, channel))


def _normals(bumps: PendingImage, wrap: tuple[str, str], channel: int | None) -> Pixels | None:
    pixels = bumps.read()
    if pixels is None or _holds_normals(pixels):
        return pixels
    weights = dict(enumerate(_LUMA)) if channel is None else {channel: 1.0}
    heights = np.zeros(pixels.shape[:2], np.float32)
    for index, weight in weights.items():
        heights += pixels[..., index] * np.float32(weight * _RELIEF * max(bumps.size) / 255)
    return _normals_of_heights(heights, wrap)


def _holds_normals(pixels: Pixels) -> bool:
    rows, columns = (
        max(side // _SAMPLES_A_SIDE, 1) | 1 for side in pixels.shape[:2]
    )  # odd, for tiled patterns
    colors = pixels[::rows, ::columns, :3].reshape(-1, 3)
    # Greys say nothing: they are heights, or the background round an atlas's islands.
    vectors = colors[np.ptp(colors, axis=1) > 16] / 127.5 - 1
    if len(vectors) < 0.02 * len(colors):
        return False
    is_unit = (abs(np.linalg.norm(vectors, axis=1) - 1) < 0.15) & (vectors[:, 2] > 0)
    # Some tools leave the vectors longer or shorter, but these still point outwards on the whole.
    x, y, z = vectors.mean(axis=0)
    return bool(is_unit.mean() > 0.8 or (max(abs(x), abs(y)) < 0.1 and z > 0.5))


def _normals_of_heights(heights: Array, wrap: tuple[str, str]) -> Pixels:
    """Return the normal map of (H, W) heights that are measured in texels."""
    # n = (-dh/dx, -dh/dy, 1), where y runs up the image and so against its rows.
    x, y = -_slopes(heights, 1, wrap[0]), _slopes(heights, 0, wrap[1])
    squares = x * x + y * y
    gain = _STEEPEST_RMS_SLOPE / max(float(squares.mean()) ** 0.5, _STEEPEST_RMS_SLOPE)
    z = 127.5 / np.sqrt(1 + gain * gain * squares)
    normals = np.full((*heights.shape, 4), 255, np.uint8)
    for index, factor in enumerate((gain * x, gain * y, 1)):
        normals[..., index] = factor * z + 128
    return normals


def _slopes(heights: Array, axis: int, wrap: str) -> Array:
    places = np.arange(heights.shape[axis])
    after, before = (
        heights.take(places + step, axis, mode="wrap" if wrap == "repeat" else "clip") for step in (1, -1)
    )
    return (after - before) / 2
