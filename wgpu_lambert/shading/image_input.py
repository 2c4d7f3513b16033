"""Pictures as users have them (files, Pillow images, arrays), turned into 8-bit channels."""

import os
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array, numeric
from ..color import full_scale
from ..errors import LoadError

if TYPE_CHECKING:
    from PIL.Image import Image

Picture = Any
"""A path, a Pillow image, or an (H, W) or (H, W, 1..4) array of colours."""

SAFE_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "DDS", "PSD", "AVIF", "TGA")
"""What an image that comes with a model may be. Pillow has others, such as EPS, for which it runs a program.

Those that `Image.preinit` loads come first. TGA has no signature, so it comes last.
"""


def channels_of(picture: Picture, name: str) -> NDArray[np.uint8]:
    """Return a picture, upright, as (H, W, 4) uint8 if it has alpha or else (H, W, 3). It may be a view."""
    if isinstance(picture, str | os.PathLike):
        picture = _from_file(picture)
    elif not isinstance(picture, np.ndarray):
        from PIL.Image import Image

        if isinstance(picture, Image):
            picture = _from_pillow(picture)
    array = numeric(picture, name, ("H", "W"), *(("H", "W", count) for count in (3, 4, 1, 2)))
    if array.size == 0:
        raise ValueError(f"{name} must have at least one pixel, not shape {array.shape}")
    array = _as_uint8(np.atleast_3d(array), name)
    count = array.shape[2]
    return array if count > 2 else array[..., [0, 0, 0, 1][: count + 2]]


def with_alpha(channels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return a new (..., 4) uint8 array of (..., 3|4) channels, opaque where they have no alpha."""
    if channels.shape[-1] == 4:
        return np.array(channels, order="C")
    pixels = np.full((*channels.shape[:-1], 4), 255, dtype=np.uint8)
    for channel in range(3):  # numpy copies a whole channel faster than three bytes for each pixel
        pixels[..., channel] = channels[..., channel]
    return pixels


def open_untrusted(data: bytes) -> Image:
    """Return an image in one of the `SAFE_FORMATS` with only its header read. Check its size before use.

    This is `Image.open(..., formats=SAFE_FORMATS)` without that function's limit on pixels, which is below
    the 16384 x 16384 textures of scans and can only be raised for the whole process.
    """
    from PIL import Image

    Image.preinit()
    for name in SAFE_FORMATS:
        if name not in Image.OPEN:
            Image.init()
        open_image, has_signature = Image.OPEN[name]
        # A plug-in that was built without its decoder answers with a message in place of True.
        if has_signature is None or has_signature(data[:16]) is True:
            break
    return open_image(BytesIO(data), "")


def _as_uint8(array: Array, name: str) -> NDArray[np.uint8]:
    scale = full_scale(array, name)
    if scale == 65535:
        return ((array.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if scale == 255:
        return array.astype(np.uint8, copy=False)
    return np.rint(array.astype(np.float32) * 255).astype(np.uint8)


def _from_file(path: str | os.PathLike[str]) -> Array:
    from PIL import Image

    try:
        with Image.open(path) as image:
            return _from_pillow(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise LoadError(f"{os.fspath(path)}: cannot be read as an image: {error}") from error


def _from_pillow(image: Image) -> Array:
    from PIL import ExifTags, ImageOps

    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I") or image.mode == "F":
        return _from_wide_grey(image)
    if image.mode == "La":
        image = image.convert("LA")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _from_wide_grey(image: Image) -> Array:
    """Scale 16-bit, 32-bit and float greys, which Pillow's own conversion would clip at 255."""
    values = np.nan_to_num(np.asarray(image))
    most = values.max(initial=0)
    if image.mode.startswith("I;16") or most > 255:
        white = 65535
    else:
        white = 1 if image.mode == "F" and most <= 1 else 255
    grey = np.clip(values / white, 0, 1)
    if "transparency" in image.info:
        return np.dstack([grey, values != image.info["transparency"]])
    return grey
