"""All of a scene's textures, with their mipmaps, in one texture array."""

import math
import warnings
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import wgpu

from ..arrays import Array
from ..color import linear_from_srgb, srgb_from_linear
from ..errors import DeviceError
from .device import Gpu

_LINEAR_STEPS = 65535
_WEIGHT_FLOOR = 1e-4  # as in texture.wgsl


class Wanted(NamedTuple):
    """(H, W, 4) uint8 `pixels`, whether they need mipmaps, and whether alpha weights their colour."""

    pixels: Array
    mipmapped: bool
    weighted: bool

    @property
    def key(self) -> tuple[int, bool, bool]:
        return id(self.pixels), self.mipmapped, self.weighted


class Placed(NamedTuple):
    """An image's (width, height), its count of levels, and the (x, y, layer) of level 0 and of the rest."""

    size: tuple[int, int]
    levels: int
    base: tuple[int, int, int]
    tail: tuple[int, int, int]


class Atlas:
    """Holds the images that were last asked for."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._linear = True
        self._pyramids: dict[tuple[int, bool, bool], tuple[Wanted, list[Array]]] = {}
        self.places: dict[tuple[int, bool, bool], Placed] = {}
        self.view = self._texture(1, 1, 1).create_view(dimension="2d-array")

    def hold(self, images: Sequence[Wanted], linear: bool) -> None:
        """Make sure that `places` has these images, filtered in the scene's colour space."""
        if not images or (linear == self._linear and all(each.key in self.places for each in images)):
            return
        kept = self._pyramids if linear == self._linear else {}
        self._linear = linear
        self._pyramids = {
            key: kept.get(key) or (each, self._pyramid(each))
            for key, each in {each.key: each for each in images}.items()
        }
        blocks = [block for _, levels in self._pyramids.values() for block in (levels[0], _tail(levels))]
        origins, extent = _packed([block.shape[1::-1] for block in blocks], self._gpu.texture_side)
        if extent[2] > self._gpu.texture_layers:
            raise DeviceError(
                f"The textures need {extent[2]} layers, and the limit is {self._gpu.texture_layers}"
            )
        texture = self._texture(*extent)
        for block, origin in zip(blocks, origins, strict=True):
            if block.size:
                height, width, _ = block.shape
                self._gpu.queue.write_texture(
                    {"texture": texture, "origin": origin},
                    np.ascontiguousarray(block),
                    {"bytes_per_row": 4 * width},
                    (width, height, 1),
                )
        self.view = texture.create_view(dimension="2d-array")
        self.places = {
            key: Placed((levels[0].shape[1], levels[0].shape[0]), len(levels), base, tail)
            for (key, (_, levels)), base, tail in zip(
                self._pyramids.items(), origins[::2], origins[1::2], strict=True
            )
        }

    def _texture(self, width: int, height: int, layers: int) -> wgpu.GPUTexture:
        return self._gpu.device.create_texture(
            size=(width, height, layers),
            format="rgba8unorm-srgb" if self._linear else "rgba8unorm",
            usage=wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST,
        )

    def _pyramid(self, image: Wanted) -> list[Array]:
        height, width, _ = image.pixels.shape
        side = self._gpu.texture_side
        sizes = [(min(width, side), min(height, side))]
        while image.mipmapped and max(sizes[-1]) > 1:
            sizes.append((max(sizes[-1][0] // 2, 1), max(sizes[-1][1] // 2, 1)))
        if sizes[0] == (width, height):
            return [image.pixels, *_shrunk(image, sizes[1:], self._linear)]
        warnings.warn(
            f"A {width} x {height} texture is scaled to {sizes[0][0]} x {sizes[0][1]}, to fit the device",
            stacklevel=2,
        )
        if image.mipmapped:
            return _shrunk(image, sizes, self._linear)
        columns, rows = (
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for new, old in zip(sizes[0], (width, height), strict=True)
        )
        return [image.pixels[np.ix_(rows, columns)]]


@cache
def _tables(linear: bool) -> tuple[Array, Array]:
    """Return the value of each byte, and the byte for each of 65,536 values."""
    values, steps = np.arange(256) / 255, np.arange(_LINEAR_STEPS + 1) / _LINEAR_STEPS
    if linear:
        values, steps = linear_from_srgb(values), srgb_from_linear(steps)
    return values.astype(np.float32), np.rint(255 * steps).astype(np.uint8)


def _shrunk(image: Wanted, sizes: Sequence[tuple[int, int]], linear: bool) -> list[Array]:
    """Return the image at each of these ever smaller (width, height), averaged as light if `linear`."""
    if not sizes:
        return []
    levels = [np.full((height, width, 4), 255, dtype=np.uint8) for width, height in sizes]
    alpha = image.pixels[..., 3]
    weight, weights = None, None
    if alpha.min() < 255:
        weight = _tables(False)[0].take(alpha) + np.float32(_WEIGHT_FLOOR)
        weights = _averages(weight, sizes)
        for level, mean in zip(levels, weights, strict=True):
            level[..., 3] = (mean - _WEIGHT_FLOOR) * 255 + 0.5
    values, encoded = _tables(linear)
    for channel in range(3):
        plane = values.take(image.pixels[..., channel])
        if image.weighted and weight is not None and weights is not None:
            means = [
                mean / each for mean, each in zip(_averages(plane * weight, sizes), weights, strict=True)
            ]
        else:
            means = _averages(plane, sizes)
        for level, mean in zip(levels, means, strict=True):
            level[..., channel] = encoded.take((mean * _LINEAR_STEPS + 0.5).astype(np.int32), mode="clip")
    return levels


def _averages(plane: Array, sizes: Sequence[tuple[int, int]]) -> list[Array]:
    from PIL import Image

    picture: Image.Image = Image.fromarray(plane)
    means = []
    for size in sizes:
        halves = picture.size == (2 * size[0], 2 * size[1])
        picture = picture.reduce(2) if halves else picture.resize(size, Image.Resampling.BILINEAR)
        means.append(np.asarray(picture))
    return means


def _tail(levels: list[Array]) -> Array:
    """Return levels 1 and up in a line along the longer side, where texture.wgsl looks for them."""
    height, width, _ = levels[0].shape
    if len(levels) == 1:
        return np.zeros((0, 0, 4), dtype=np.uint8)
    sideways = width > height
    tail = np.zeros((levels[1].shape[0], width, 4) if sideways else (height, levels[1].shape[1], 4), np.uint8)
    for index, level in enumerate(levels[1:]):
        x, y = (width - (width >> index), 0) if sideways else (0, height - (height >> index))
        tail[y : y + level.shape[0], x : x + level.shape[1]] = level
    return tail


def _packed(
    sizes: Sequence[Sequence[int]], side: int
) -> tuple[list[tuple[int, int, int]], tuple[int, int, int]]:
    """Put (width, height) blocks on shelves, tallest first. Return each (x, y, layer) and the whole size."""
    area = sum(width * height for width, height in sizes)
    widest = max(width for width, _ in sizes)
    shelf_width = min(side, max(widest * 3 // 2, math.isqrt(2 * area)))
    origins = [(0, 0, 0)] * len(sizes)
    x = y = layer = shelf_height = used_width = used_height = 0
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index][1]):
        width, height = sizes[index]
        if x + width > shelf_width:
            x, y, shelf_height = 0, y + shelf_height, 0
        if y + height > side:
            x, y, shelf_height, layer = 0, 0, 0, layer + 1
        origins[index] = x, y, layer
        x, shelf_height = x + width, max(shelf_height, height)
        used_width, used_height = max(used_width, x), max(used_height, y + height)
    return origins, (used_width, used_height, layer + 1)
