"""UVs, colours and emission as other programs store them, converted to this library's conventions."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array
from ..color import srgb_from_linear
from ..shading.material import Material


def flipped_uvs(uvs: NDArray[Any]) -> NDArray[np.float32]:
    """Return (N, 2) UVs that count from an image's bottom left as ones that count from its top left."""
    result = uvs.astype(np.float32)
    result[:, 1] = 1 - uvs[:, 1]
    return result


def flipped_transform(width: float, height: float, left: float, bottom: float) -> tuple[Any, ...]:
    """Return the (2, 3) matrix that does to `flipped_uvs` what a scale and an offset do to the originals."""
    return (width, 0.0, left), (0.0, height, 1 - height - bottom)


def self_lit(material: Material) -> Material:
    """Return `material` with its texture in its emission too, if that is a plain grey.

    OpenGL's fixed pipeline and 3ds Max tint emission by the texture. Adding the grey would wash it out.
    """
    is_grey = min(material.emissive) == max(material.emissive) > 0
    if is_grey and material.emissive_texture is None:
        return replace(material, emissive_texture=material.texture)
    return material


def unit_colors(values: NDArray[Any]) -> NDArray[np.float32]:
    """Return (N, 3 or 4) colours in 0..1, from a file whose full scale may be 1 or 255.

    Alpha is judged apart, since some files have bytes for colour and a float for alpha.
    """
    colors = finite_or_zero(values.astype(np.float32))
    # A largest value between 1 and 2 is a float that overshoots, unless all values are whole numbers.
    counts_to_255 = colors.max(initial=0) > 2 or (colors.max(initial=0) > 1 and not (colors % 1).any())
    if counts_to_255:
        colors[:, : 4 if colors[:, 3:].max(initial=0) > 1 else 3] /= 255
    return colors.clip(0, 1)


def given_normals(normals: NDArray[Any] | None) -> NDArray[Any] | None:
    """Return (N, 3) normals, or None if all are zero or NaN: a field that the exporter never filled in."""
    return normals if normals is not None and finite_or_zero(normals).any() else None


def finite_or_zero(values: NDArray[Any]) -> NDArray[Any]:
    """Return `values` with 0 in place of NaN and infinity."""
    good = np.isfinite(values)
    return values if good.all() else np.where(good, values, 0)


def srgb_colors(linear: Any) -> Array:
    """Return (..., 3 or 4) linear colours as sRGB in 0..1. Alpha stays as it is."""
    colors = finite_or_zero(np.asarray(linear) * 1.0).clip(0, 1)
    colors[..., :3] = srgb_from_linear(colors[..., :3])
    return colors
