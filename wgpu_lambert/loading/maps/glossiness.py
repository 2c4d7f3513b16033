"""Specular-glossiness maps as base colour, metal and roughness.

A texel's diffuse light c = diffuse * (1 - max(specular)) and its specular colour s are to equal

    c = base * (1 - metallic) * (1 - F0)
    s = base * metallic + F0 * (1 - metallic)

Their brightness gives a quadratic in `metallic`, and then their sum gives `base`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ...color import linear_from_srgb, srgb_from_linear
from ...shading.light import LUMINANCE
from .pending import Once, PendingImage, Pixels, Size, common_size

F0 = 0.04
"""The share of light that a non-metal mirrors head-on, unless its material says otherwise."""

_LUMINANCE = np.array(LUMINANCE, np.float32)
_MATT = (0, 0, 0, 0)  # in place of a damaged map, where white would make a mirror
_LEVELS = 1 << 14  # of linear light in the table that encodes it: five to sRGB's finest step
_PIXELS_AT_ONCE = 1 << 15  # The floats of so many stay in the processor's cache.


class GlossyFactors(NamedTuple):
    """What multiplies the maps. The colours are linear RGB."""

    diffuse: tuple[float, ...]
    specular: tuple[float, ...]
    glossiness: float


def metal_rough_maps(
    diffuse: PendingImage | None, glossy: PendingImage, factors: GlossyFactors
) -> tuple[PendingImage, PendingImage]:
    """Return the base colour and the metallic-roughness map, factors included. One pass makes both."""
    size = common_size(diffuse, glossy)
    both = Once(_convert, diffuse, glossy, factors, size)
    return PendingImage(size, Once(_pick, both, 0)), PendingImage(size, Once(_pick, both, 1))


def roughness_map(glossy: PendingImage, glossiness: float) -> PendingImage:
    """Return a metallic-roughness map that holds the roughness alone."""
    return PendingImage(glossy.size, Once(_roughness_alone, glossy, glossiness))


def _pick(both: Callable[[], tuple[Pixels, Pixels]], index: int) -> Pixels:
    return both()[index]


def _roughness_alone(glossy: PendingImage, glossiness: float) -> Pixels:
    return _roughness(glossy.pixels(_MATT), glossiness)


def _roughness(glossy: Pixels, glossiness: float) -> Pixels:
    pixels = np.full(glossy.shape, 255, np.uint8)
    pixels[..., 1] = np.rint(255 - glossiness * np.arange(256)).astype(np.uint8)[glossy[..., 3]]
    return pixels


def _convert(
    diffuse: PendingImage | None, glossy: PendingImage, factors: GlossyFactors, size: Size
) -> tuple[Pixels, Pixels]:
    glossy_pixels = glossy.pixels(_MATT, size)
    finish = _roughness(glossy_pixels, factors.glossiness)
    base = np.full_like(finish, 255) if diffuse is None else diffuse.pixels(size=size).copy()
    linear = linear_from_srgb(np.arange(256) / 255).astype(np.float32)
    encoded = np.rint(255 * srgb_from_linear(np.arange(_LEVELS + 1) / _LEVELS)).astype(np.uint8)
    scales = [np.array(each, np.float32)[:, None] for each in (factors.diffuse, factors.specular)]
    colors, speculars, finishes = (each.reshape(-1, 4) for each in (base, glossy_pixels, finish))
    for start in range(0, len(colors), _PIXELS_AT_ONCE):
        rows = slice(start, start + _PIXELS_AT_ONCE)
        color, metallic = _base_and_metallic(
            linear.take(colors[rows, :3].T) * scales[0], linear.take(speculars[rows, :3].T) * scales[1]
        )
        for channel, values in enumerate(color):
            colors[rows, channel] = encoded.take((values * _LEVELS + 0.5).astype(np.int32), mode="clip")
        finishes[rows, 2] = metallic * 255 + 0.5
    return base, finish


def _base_and_metallic(diffuse: Array, specular: Array) -> tuple[Array, Array]:
    """Return (3, N) base colours and (N,) shares of metal for (3, N) linear colours."""
    scattered = diffuse * ((1 - specular.max(axis=0)) / (1 - F0))
    shine = np.einsum("c,cn->n", _LUMINANCE, specular)
    b = np.einsum("c,cn->n", _LUMINANCE, scattered) + shine - 2 * F0
    root = (np.sqrt(np.maximum(b * b + 4 * F0 * (shine - F0), 0)) - b) / (2 * F0)
    metallic = np.where(shine > F0, root.clip(0, 1), 0)
    return scattered + np.maximum(specular - F0 * (1 - metallic), 0), metallic
