"""GIF and WebP, which loop for ever. Pillow holds all their frames until it has the last."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
lazy from PIL import Image

from ..._util.arrays import Array
from ..compositing import on_white

_PALETTE_SAMPLE = 1 << 18  # pixels


def _durations(count: int, fps: float, step: int) -> list[int]:
    """Return each frame's milliseconds in multiples of `step`, rounded so that errors do not add up."""
    return (np.diff(np.rint(np.arange(count + 1) * 1000 / (fps * step))).astype(int) * step).tolist()


def write_gif(file: BinaryIO, colors: Iterable[Array], fps: float) -> None:
    """Write (H, W, 3|4) uint8 pictures, over white, with one palette."""
    pictures = [on_white(color) for color in colors]
    palette = _palette(pictures)
    # Pillow's own mapping to a palette drops the lowest two bits, which bands smooth shading.
    nearest = np.full(1 << 24, -1, dtype=np.int16)
    indexed = []
    for picture in pictures:
        image = Image.fromarray(_indices(picture, palette, nearest))
        image.putpalette(palette.tobytes())
        indexed.append(image)
    durations = _durations(len(indexed), fps, step=10)
    encoded = io.BytesIO()  # Given a real file, Pillow writes to its descriptor and overlooks a short write.
    indexed[0].save(
        encoded,
        "GIF",
        save_all=True,
        append_images=indexed[1:],
        duration=durations if len(durations) > 1 else durations[0],
        loop=0,
        optimize=False,
    )
    file.write(encoded.getbuffer())


def _palette(pictures: list[Array]) -> Array:
    """Return up to 256 (P, 3) colours for all frames, since a palette for each would flicker."""
    # The background gets an exact entry of its own, so that it matches the page around the picture.
    background = pictures[0][0, 0]  # Framing leaves a margin, so the corner shows the background.
    stride = 1 + len(pictures) * pictures[0].size // (3 * _PALETTE_SAMPLE)
    sample = np.concatenate(
        [picture.reshape(-1, 3)[index % stride :: stride] for index, picture in enumerate(pictures)]
    )
    sample = np.vstack([background, sample[(sample != background).any(axis=1)]])
    quantized = Image.fromarray(sample[None]).quantize(255, Image.Quantize.MEDIANCUT, kmeans=1)
    return np.vstack([background, np.array(quantized.getpalette(), dtype=np.uint8).reshape(-1, 3)])


def _indices(picture: Array, palette: Array, nearest: Array) -> Array:
    """Return each pixel's nearest palette entry as (H, W) uint8. `nearest` caches them by 24-bit colour."""
    codes = picture[..., 0].astype(np.int32) << 16 | picture[..., 1].astype(np.int32) << 8 | picture[..., 2]
    new = np.unique(codes[nearest[codes] < 0])
    entries = palette.astype(np.float32)
    for part in np.array_split(new, 1 + len(new) // 4096):
        channels = (part[:, None] >> (16, 8, 0) & 255).astype(np.float32)
        nearest[part] = ((entries**2).sum(axis=1) - 2 * channels @ entries.T).argmin(axis=1)
    return nearest[codes].astype(np.uint8)


def write_webp(file: BinaryIO, colors: Iterable[Array], fps: float) -> None:
    """Write (H, W, 3|4) uint8 pictures, with lossy colour and exact alpha."""
    first, *rest = map(Image.fromarray, colors)
    durations = _durations(1 + len(rest), fps, step=1)
    # Every frame is a key frame: lossy frames laid over earlier ones leave trails, and are slower to make.
    first.save(
        file,
        "WEBP",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
        quality=90,
        method=2,
        kmax=1,
    )
