"""Laying colour over a photo, or over white.

The values are those of Pillow's `alpha_composite`. It is used only where the photo is see-through, since
numpy mixes over an opaque one faster, and on several threads. Where a pixel is handled as one little-endian
word, its highest byte is its alpha.
"""

import numpy as np
from numpy.typing import NDArray
lazy from PIL import Image

from .._util.arrays import Array
from .._util.threads import in_threads
from ..shading.image_input import Picture, channels_of

_WORD = np.dtype("<u4")
_LEAST_COVERED, _OPAQUE = np.uint32(1 << 24), np.uint32(255 << 24)
_STRIP_PIXELS = 1 << 18  # Few enough to stay in a core's cache, and enough that Python's share is small.
_MOST_THREADS = 4  # More would only wait for the GIL.


def over(color: Array, photo: Picture) -> NDArray[np.uint8]:
    """Return (H, W, 4) or (N, H, W, 4) colour laid over one photo, or over one for each view."""
    if color.ndim == 3:
        return over(color[None], [photo])[0]
    if isinstance(photo, list | tuple) or getattr(photo, "ndim", 0) == 4:
        if len(photo) != len(color):
            raise ValueError(
                f"photo must be one picture or {len(color)}, one for each view, not {len(photo)}"
            )
        photos = [channels_of(each, "photo") for each in photo]
    else:
        photos = [channels_of(photo, "photo")] * len(color)
    count, height, width, _ = color.shape
    for each in photos:
        if (size := each.shape[1::-1]) != (width, height):
            raise ValueError(
                f"photo is {size} pixels, but the frame is {width, height}: render with size={size}"
            )
        if each.shape != photos[0].shape:
            raise ValueError("the photos of a batch must all have alpha, or none of them")
    mixed = np.empty((count, *photos[0].shape), np.uint8)
    rows = max(_STRIP_PIXELS // width, 1)

    def mix_strip(strip: tuple[int, slice]) -> None:
        _copy_pixels(photos[strip[0]][strip[1]], mixed[strip])
        _lay_over(np.ascontiguousarray(color[strip]).view(_WORD)[..., 0], mixed[strip])

    strips = [(view, slice(top, top + rows)) for view in range(count) for top in range(0, height, rows)]
    in_threads(mix_strip, strips, min(_MOST_THREADS, count * height // rows))
    return mixed


def on_white(color: Array) -> NDArray[np.uint8]:
    """Return (H, W, 3|4) colour over white as (H, W, 3), for formats that have no alpha."""
    if color.shape[2] == 3:
        return color
    return over(color, np.full((*color.shape[:2], 3), 255, dtype=np.uint8))


def _copy_pixels(source: Array, target: Array) -> None:
    if source.strides[1:] == target.strides[1:]:
        target[...] = source
        return
    for channel in range(source.shape[2]):  # As for OpenCV's image[..., ::-1], this is several times as fast.
        target[..., channel] = source[..., channel]


def _lay_over(color: Array, photo: Array) -> None:
    """Lay (H, W) words of colour over an (H, W, 3|4) photo, in place."""
    (covered,) = np.nonzero(color.max(axis=0) >= _LEAST_COVERED)
    if len(covered) == 0:
        return
    columns = slice(covered[0], covered[-1] + 1)
    color, photo = np.ascontiguousarray(color[:, columns]), photo[:, columns]
    has_alpha = photo.shape[2] == 4
    if color.min() >= _OPAQUE:
        photo[...] = _rgba(color) if has_alpha else _rgb(color)
    elif has_alpha and photo.view(_WORD).min() < _OPAQUE:
        photo[...] = _over_see_through(color, photo)
    else:
        alphas = color >> 24
        alphas *= 0x01010101
        if has_alpha:
            _mix(_rgba(color | _OPAQUE), _rgba(alphas), photo)
        else:
            _mix(_rgb(color), _rgb(alphas), photo)


def _rgba(words: Array) -> Array:
    return words[..., None].view(np.uint8)


def _rgb(words: Array) -> Array:
    """Return contiguous (H, W) words as (H, W, 3) bytes, without their highest."""
    # numpy copies a word several times as fast as three bytes, so words are written three bytes apart. Each
    # ends with the first byte of the next, so that the order in which they are written does not matter.
    in_order = words.reshape(-1)
    overlapping = in_order & ~_OPAQUE
    overlapping[:-1] |= in_order[1:] << 24
    packed = np.empty(3 * words.size + 1, np.uint8)
    np.ndarray(words.size, _WORD, packed.data, strides=(3,))[...] = overlapping
    return packed[:-1].reshape(*words.shape, 3)


def _mix(color: Array, alpha: Array, photo: Array) -> None:
    """Set each byte of an opaque photo to (color * alpha + photo * (255 - alpha)) / 255, rounded."""
    total = np.multiply(color, alpha, dtype=np.uint16)
    total += np.multiply(photo, ~alpha, dtype=np.uint16)
    total += 127
    total //= 255
    photo[...] = total


def _over_see_through(color: Array, photo: Array) -> Array:
    return np.asarray(Image.alpha_composite(Image.fromarray(photo), Image.fromarray(_rgba(color))))
