"""Laying colour over a photo, or over white."""

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array
from ..shading.image_input import Picture, channels_of, with_alpha


def over(color: Array, photo: Picture) -> NDArray[np.uint8]:
    """Return (H, W, 4) or (N, H, W, 4) colour laid over one photo, or over one for each view."""
    if color.ndim == 3:
        return _view_over(color, channels_of(photo, "photo"))
    if isinstance(photo, list | tuple) or getattr(photo, "ndim", 0) == 4:
        if len(photo) != len(color):
            raise ValueError(
                f"photo must be one picture or {len(color)}, one for each view, not {len(photo)}"
            )
        return np.stack([over(view, each) for view, each in zip(color, photo, strict=True)])
    pixels = channels_of(photo, "photo")
    return np.stack([_view_over(view, pixels) for view in color])


def _view_over(color: Array, photo: Array) -> NDArray[np.uint8]:
    from PIL import Image

    if photo.shape[:2] != color.shape[:2]:
        size, wanted = photo.shape[1::-1], color.shape[1::-1]
        raise ValueError(f"photo is {size} pixels, but the frame is {wanted}: render with size={size}")
    mixed = Image.alpha_composite(Image.fromarray(with_alpha(photo)), Image.fromarray(color))
    return np.array(mixed if photo.shape[2] == 4 else mixed.convert("RGB"))


def on_white(color: Array) -> NDArray[np.uint8]:
    """Return (H, W, 4) colour over white as (H, W, 3), for formats that have no alpha."""
    return _view_over(color, np.full((*color.shape[:2], 3), 255, dtype=np.uint8))
