"""All of a scene's textures, with their mipmaps, in one texture array, or in several if they are many."""

import math
import warnings
import weakref
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...color import linear_from_srgb, srgb_from_linear
from ...errors import DeviceError
from ..device.gpu import Gpu
from ..shaders.source import constant, float_constant

_PAGE_LAYERS = constant("surface/texture.wgsl", "PAGE_LAYERS")  # as many as every device allows
_MOST_PAGES = 8  # as texture.wgsl declares
_PAGE_TEXELS = 500 << 20  # lavapipe and Direct3D allocate less than 2 GiB at a time
_WAITING_BYTES = 64 << 20  # of copies that wgpu holds until the next submission
_LINEAR_STEPS = 65535
_WEIGHT_FLOOR = float_constant("surface/texture.wgsl", "WEIGHT_FLOOR")
_ImageKey = tuple[int, bool, bool, bool]


class AtlasImage(NamedTuple):
    """(H, W, 4) uint8 `pixels`, and how their mipmaps are made, if they need any."""

    pixels: Array
    mipmapped: bool
    weighted_by_alpha: bool
    is_data: bool

    @property
    def key(self) -> _ImageKey:
        return id(self.pixels), self.mipmapped, self.weighted_by_alpha, self.is_data


class AtlasPlace(NamedTuple):
    """An image's (width, height), its count of levels, and the (x, y, layer) of level 0 and of the rest."""

    size: tuple[int, int]
    levels: int
    base: tuple[int, int, int]
    mip_tail: tuple[int, int, int]


Place = tuple[int, int, int]


class _Pyramid(NamedTuple):
    """The mipmaps of some `pixels`: level 0 as `base`, if it had to be scaled, and the others as a `tail`."""

    pixels: "weakref.ref[Array]"
    base: Array | None
    tail: Array
    levels: int


class Atlas:
    """Holds the images that were last asked for, in its `pages`."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._linear = True
        self._pyramids: dict[_ImageKey, _Pyramid] = {}
        self.places: dict[_ImageKey, AtlasPlace] = {}
        self.pages = self._no_pages = [self._texture(1, 1, 1).create_view(dimension="2d-array")]

    @property
    def resources(self) -> dict[str, wgpu.GPUTextureView]:
        """A page for each variable in texture.wgsl."""
        count = len(self.pages)
        return {
            f"atlas{index}": self.pages[index % count] for index in range(_MOST_PAGES if count > 1 else 1)
        }

    def hold(self, images: Sequence[AtlasImage], linear: bool) -> None:
        """Make sure that `places` has these images, filtered in the scene's colour space."""
        wanted = {each.key: each for each in images}
        # Images that are no longer wanted stay in case they come back, unless the user has dropped them.
        dropped = any(pyramid.pixels() is None for pyramid in self._pyramids.values())
        if not dropped and (not wanted or (linear == self._linear and wanted.keys() <= self.places.keys())):
            return
        kept = {
            key: each
            for key, each in self._pyramids.items()
            if each.pixels() is not None and linear == self._linear
        }
        self._linear, self.pages, self.places = linear, self._no_pages, {}
        self._pyramids = {key: kept.get(key) or self._pyramid(each) for key, each in wanted.items()}
        blocks = [
            block
            for key, each in self._pyramids.items()
            for block in (wanted[key].pixels if each.base is None else each.base, each.tail)
        ]
        origins = self._store(blocks) if blocks else []
        self.places = {
            key: AtlasPlace(image.shape[1::-1], each.levels, base, tail)
            for (key, each), image, base, tail in zip(
                self._pyramids.items(), blocks[::2], origins[::2], origins[1::2], strict=True
            )
        }

    def _store(self, blocks: list[Array]) -> list[Place]:
        """Make pages that hold these (H, W, 4) blocks, and return where each is."""
        gpu, waiting = self._gpu, 0
        pages: list[wgpu.GPUTextureView] = []
        places: list[Place] = [(0, 0, 0)] * len(blocks)
        for chosen, origins, extent in _paged([block.shape[1::-1] for block in blocks], gpu.texture_side):
            texture = self._texture(*extent)
            for index, (x, y, layer) in zip(chosen, origins, strict=True):
                height, width, _ = blocks[index].shape
                places[index] = x, y, len(pages) * _PAGE_LAYERS + layer
                if height:
                    destination = {"texture": texture, "origin": (x, y, layer)}
                    gpu.queue.write_texture(
                        destination,
                        np.ascontiguousarray(blocks[index]),
                        {"bytes_per_row": 4 * width},
                        (width, height, 1),
                    )
                if (waiting := waiting + blocks[index].nbytes) > _WAITING_BYTES:
                    gpu.flush()
                    waiting = 0
            pages.append(texture.create_view(dimension="2d-array"))
        self.pages = pages
        return places

    def _texture(self, width: int, height: int, layers: int) -> wgpu.GPUTexture:
        return self._gpu.device.create_texture(
            size=(width, height, layers),
            format="rgba8unorm-srgb" if self._linear else "rgba8unorm",
            usage=wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST,
        )

    def _pyramid(self, image: AtlasImage) -> _Pyramid:
        levels = self._levels(image)
        base = None if levels[0] is image.pixels else levels[0]
        return _Pyramid(weakref.ref(image.pixels), base, _tail(levels), len(levels))

    def _levels(self, image: AtlasImage) -> list[Array]:
        height, width, _ = image.pixels.shape
        side, as_light = self._gpu.texture_side, self._linear and not image.is_data
        sizes = [(min(width, side), min(height, side))]
        while image.mipmapped and max(sizes[-1]) > 1:
            sizes.append((max(sizes[-1][0] // 2, 1), max(sizes[-1][1] // 2, 1)))
        if sizes[0] == (width, height):
            return [image.pixels, *_shrunk(image, sizes[1:], as_light)]
        warnings.warn(
            f"A {width} x {height} texture is scaled to {sizes[0][0]} x {sizes[0][1]}, to fit the device",
            stacklevel=2,
        )
        if image.mipmapped:
            return _shrunk(image, sizes, as_light)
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


def _shrunk(image: AtlasImage, sizes: Sequence[tuple[int, int]], linear: bool) -> list[Array]:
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
        if image.weighted_by_alpha and weight is not None and weights is not None:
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
    """Return level 1 with the rest beside it in a line along the longer side, where texture.wgsl looks."""
    if len(levels) < 3:
        return levels[1] if len(levels) == 2 else np.zeros((0, 0, 4), dtype=np.uint8)
    if levels[0].shape[1] > levels[0].shape[0]:
        return _tall_tail([level.swapaxes(0, 1) for level in levels]).swapaxes(0, 1)
    return _tall_tail(levels)


def _tall_tail(levels: list[Array]) -> Array:
    height, width, _ = levels[1].shape
    tail = np.zeros((height, width + levels[2].shape[1], 4), np.uint8)
    tail[:, :width] = levels[1]
    for index, level in enumerate(levels[2:]):
        y = height - (height >> index)
        tail[y : y + level.shape[0], width : width + level.shape[1]] = level
    return tail


def _paged(sizes: Sequence[Sequence[int]], side: int) -> Iterator[tuple[list[int], list[Place], Place]]:
    """Share (width, height) blocks among few pages. Yield each page's blocks, their places and its size."""
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index][1])
    ends = np.cumsum([math.prod(sizes[index]) for index in order])
    for count in range(min(ends[-1] // _PAGE_TEXELS + 1, _MOST_PAGES), _MOST_PAGES + 1):
        page_of_block = np.minimum((ends - 1) * count // ends[-1], count - 1)
        pages = [
            [index for index, own in zip(order, page_of_block, strict=True) if own == page]
            for page in np.unique(page_of_block)
        ]
        packed = [_packed([sizes[index] for index in page], side) for page in pages]
        # If the most pages are still too few, they are made larger, which a large GPU allows.
        if count == _MOST_PAGES or all(math.prod(extent) <= _PAGE_TEXELS for _, extent in packed):
            break
    if (layers := max(extent[2] for _, extent in packed)) > _PAGE_LAYERS:
        raise DeviceError(f"The textures need {layers} layers a page, and the limit is {_PAGE_LAYERS}")
    return ((page, *each) for page, each in zip(pages, packed, strict=True))


def _packed(sizes: Sequence[Sequence[int]], side: int) -> tuple[list[Place], Place]:
    """Return the (x, y, layer) of (width, height) blocks, given tallest first, and the whole size."""
    widest, tallest = max(width for width, _ in sizes), sizes[0][1]
    square = math.isqrt(sum(width * height for width, height in sizes))
    widths = {
        min(max(each, widest), side)
        for each in (widest, widest * 3 // 2, 2 * widest, square, square * 3 // 2)
    }
    heights = {min(each, side) for each in (tallest, 2 * tallest, side)}
    tried = (_shelved(sizes, width, height) for width in sorted(widths) for height in sorted(heights))
    return min(tried, key=lambda each: (each[1][2] > _PAGE_LAYERS, math.prod(each[1])))


def _shelved(
    sizes: Sequence[Sequence[int]], layer_width: int, layer_height: int
) -> tuple[list[Place], Place]:
    origins = []
    x = y = layer = shelf_height = 0
    used_width = used_height = 1
    for width, height in sizes:
        if x + width > layer_width:
            x, y, shelf_height = 0, y + shelf_height, 0
        if y + height > layer_height:
            x, y, shelf_height, layer = 0, 0, 0, layer + 1
        origins.append((x, y, layer))
        x, shelf_height = x + width, max(shelf_height, height)
        used_width, used_height = max(used_width, x), max(used_height, y + height)
    return origins, (used_width, used_height, layer + 1)
