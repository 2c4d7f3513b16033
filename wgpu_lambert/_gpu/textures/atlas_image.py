"""An image for the atlas, the blocks that it takes, and its place there: the host's side of atlas.wgsl."""

import warnings
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ...color import linear_from_srgb, srgb_from_linear
from ..shaders.source import TYPES, constant, float_constant

_FLAGS = [constant(TYPES, name) for name in ("MIPMAPPED", "WEIGHTED_BY_ALPHA", "HOLDS_SRGB")]
PAGE_LAYERS = constant("texture/atlas.wgsl", "PAGE_LAYERS")  # as many as every device allows
_WEIGHT_FLOOR = float_constant("texture/atlas.wgsl", "WEIGHT_FLOOR")

Size = tuple[int, int]
ImageKey = tuple[int, bool, bool, bool]


class AtlasImage(NamedTuple):
    """(H, W, 4) uint8 `pixels`, and how their mipmaps are made, if they need any."""

    pixels: Array
    mipmapped: bool
    weighted_by_alpha: bool
    holds_srgb: bool

    @property
    def key(self) -> ImageKey:
        return id(self.pixels), *self[1:]

    @property
    def flags(self) -> int:
        return sum(flag for flag, is_set in zip(_FLAGS, self[1:], strict=True) if is_set)

    def size_within(self, side: int) -> Size:
        """Return the (width, height) of level 0, on a device whose textures have at most this side."""
        height, width, _ = self.pixels.shape
        return min(width, side), min(height, side)

    def pixels_within(self, side: int) -> Array:
        """Return level 0, contiguous. It is scaled down, with a warning, if it has a longer side."""
        (height, width, _), size = self.pixels.shape, self.size_within(side)
        if size == (width, height):
            return np.ascontiguousarray(self.pixels)
        warnings.warn(
            f"A {width} x {height} texture is scaled to {size[0]} x {size[1]}, to fit the device",
            stacklevel=2,
        )
        return _averaged(self, size) if self.mipmapped else _nearest(self.pixels, size)


class Block(NamedTuple):
    """A rectangle in the atlas."""

    page: int
    x: int
    y: int
    layer: int
    width: int
    height: int


class AtlasPlace(NamedTuple):
    """An image's (width, height) and flags, and the blocks that `block_sizes` asks for."""

    size: Size
    flags: int
    blocks: tuple[Block, ...]

    def words(self, more_flags: int = 0) -> tuple[int, int, int, int]:
        """Return what `unpack_image` in atlas.wgsl takes."""
        base, tail = self.blocks[0], self.blocks[-1]
        base_layer, tail_layer = (each.page * PAGE_LAYERS + each.layer for each in (base, tail))
        return (
            base.x | base.y << 16,
            tail.x | tail.y << 16,
            self.size[0] | self.size[1] << 16,
            self.flags | more_flags | base_layer << 8 | tail_layer << 20,
        )


def level_sizes(size: Size) -> list[Size]:
    """Return the (width, height) of each level, down to one texel."""
    return [(max(size[0] >> level, 1), max(size[1] >> level, 1)) for level in range(max(size).bit_length())]


def block_sizes(size: Size, mipmapped: bool, side: int) -> tuple[Size, ...]:
    """Return the sizes of blocks for level 0 and for any other levels, as `mip_level` lays them out."""
    if not mipmapped:
        return (size,)
    base = min(size[0] + 1, side), min(size[1] + 1, side)
    levels = level_sizes((min(size), max(size)))[1:]
    if not levels:
        return (base,)
    across = sum(short + 1 for short, _ in levels[:2])
    along = levels[0][1] + max(len(levels) - 2, 1)
    return base, (along, across) if size[0] > size[1] else (across, along)


def _nearest(pixels: Array, size: Size) -> Array:
    columns, rows = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(size, pixels.shape[1::-1], strict=True)
    )
    return np.ascontiguousarray(pixels[np.ix_(rows, columns)])


def _averaged(image: AtlasImage, size: Size) -> Array:
    """Scale an image on the host, since the device cannot hold it to do so."""
    from PIL import Image

    def scaled(plane: Array) -> Array:
        return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR))

    steps = np.arange(256, dtype=np.float32) / 255
    values = linear_from_srgb(steps) if image.holds_srgb else steps
    alpha = steps.take(image.pixels[..., 3])
    mean_alpha = scaled(alpha)
    weight, mean_weight = (
        (alpha + _WEIGHT_FLOOR, mean_alpha + _WEIGHT_FLOOR) if image.weighted_by_alpha else (1, 1)
    )
    result = np.empty((*size[::-1], 4), np.uint8)
    result[..., 3] = np.rint(255 * mean_alpha)
    for channel in range(3):
        mean = scaled(values.take(image.pixels[..., channel]) * weight) / mean_weight
        result[..., channel] = np.rint(255 * (srgb_from_linear(mean) if image.holds_srgb else mean))
    return result
