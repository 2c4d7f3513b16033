"""Outputs as pictures for people: laid over photos, in false colour, and as contact sheets."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array
from ..shading.image_input import Picture, channels_of, with_alpha

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_ON_A_SHEET = 256
_SHEET_SIDE = 2048


def over(color: Array, photo: Picture) -> NDArray[np.uint8]:
    """Return (H, W, 4) or (N, H, W, 4) colour laid over one photo, or over one for each view."""
    if color.ndim == 3:
        return _over(color, channels_of(photo, "photo"))
    if isinstance(photo, list | tuple) or getattr(photo, "ndim", 0) == 4:
        if len(photo) != len(color):
            raise ValueError(
                f"photo must be one picture or {len(color)}, one for each view, not {len(photo)}"
            )
        return np.stack([over(view, each) for view, each in zip(color, photo, strict=True)])
    channels = channels_of(photo, "photo")
    return np.stack([_over(view, channels) for view in color])


def _over(color: Array, channels: Array) -> NDArray[np.uint8]:
    from PIL import Image

    if channels.shape[:2] != color.shape[:2]:
        size, wanted = channels.shape[1::-1], color.shape[1::-1]
        raise ValueError(f"photo is {size} pixels, but the frame is {wanted}: render with size={size}")
    mixed = Image.alpha_composite(Image.fromarray(with_alpha(channels)), Image.fromarray(color))
    return np.array(mixed if channels.shape[2] == 4 else mixed.convert("RGB"))


def on_white(color: Array) -> NDArray[np.uint8]:
    """Return (H, W, 4) colour over white as (H, W, 3), for formats that have no alpha."""
    return _over(color, np.full((*color.shape[:2], 3), 255, dtype=np.uint8))


def _normal_bytes(normal: Array) -> NDArray[np.uint8]:
    """Return (..., 3) unit normals as the bytes (n + 1) / 2, and black where there is none."""
    scale = (np.einsum("...i,...i", normal, normal) > 0)[..., None]
    return ((normal * np.float32(127.5) + np.float32(128)) * scale).astype(np.uint8)


def to_look_at(output: str, values: Array, batched: bool) -> "Image":
    """Return an output as a picture. A batch becomes a sheet of up to 256 views, evenly chosen."""
    from PIL import Image

    if not batched:
        return Image.fromarray(np.array(as_bytes(output, values)))
    count = min(len(values), _MOST_ON_A_SHEET)
    if count == 0:
        raise ValueError("this batch has no views to show")
    chosen = np.linspace(0, len(values) - 1, count).round().astype(int)
    views = [Image.fromarray(view) for view in as_bytes(output, values[chosen])]
    columns = math.ceil(math.sqrt(count))
    shrink = math.ceil(columns * max(views[0].size) / _SHEET_SIDE) if count > 1 else 1
    views = [view.reduce(shrink) for view in views]
    width, height = views[0].size
    sheet = Image.new(views[0].mode, (columns * width, math.ceil(count / columns) * height))
    for index, view in enumerate(views):
        sheet.paste(view, (index % columns * width, index // columns * height))
    return sheet


def as_bytes(output: str, values: Array) -> NDArray[np.uint8]:
    """Return an output as 8-bit pixels: depth in greys, and ids in colours."""
    if output == "color":
        return values
    if output == "mask":
        return values * np.uint8(255)
    if output == "depth":
        return _depth_greys(values)
    return _normal_bytes(values) if output.endswith("normal") else _id_colors(values)


def _depth_greys(depth: Array) -> NDArray[np.uint8]:
    drawn = depth != 0
    greys = np.zeros(depth.shape, dtype=np.uint8)
    if drawn.any():
        depths = depth[drawn]
        greys[drawn] = np.rint(255 - 200 * ((depths - depths.min()) / (np.ptp(depths) or 1)))
    return greys


def _id_colors(ids: Array) -> NDArray[np.uint8]:
    # Steps of unrelated irrational lengths keep the colours of nearby ids far apart.
    fractions = (ids[..., None] + 1.0) * (0.8191725134, 0.6710436067, 0.2997001779) % 1
    return ((56 + 200 * fractions) * (ids >= 0)[..., None]).astype(np.uint8)
