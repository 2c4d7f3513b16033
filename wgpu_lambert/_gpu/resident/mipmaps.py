"""Mipmaps, made on the device where they lie in the atlas: one dispatch a level, for many images at once."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import wgpu

from ..._util.arrays import Array
from ..device import native
from ..device.gpu import Gpu
from ..shaders.program import program
from ..shaders.source import constant, struct
from .atlas_image import AtlasPlace, Size, level_sizes

_FILE = "surface/mipmaps.wgsl"
_TILE_WIDTH, _TILE_HEIGHT = (constant(_FILE, name) for name in ("TILE_WIDTH", "TILE_HEIGHT"))
_MOST_TILES = 65535  # workgroups along one dimension; the largest image has 46,000


def make_mipmaps(gpu: Gpu, pages: Sequence[wgpu.GPUTextureView], places: Sequence[AtlasPlace]) -> None:
    """Have the next submission start by making the levels of images whose level 0 has been uploaded."""
    by_pages: dict[tuple[int, int], list[AtlasPlace]] = {}
    for place in places:
        by_pages.setdefault((place.blocks[0].page, place.blocks[-1].page), []).append(place)
    for (base, tail), group in by_pages.items():
        _make_in(gpu, pages[base], pages[tail], group)


def _make_in(
    gpu: Gpu, page: wgpu.GPUTextureView, tail_page: wgpu.GPUTextureView, places: Sequence[AtlasPlace]
) -> None:
    counts = [len(_tiles(place.size)) for place in places]
    if sum(counts) > _MOST_TILES:
        _make_in(gpu, page, tail_page, places[: len(places) // 2])
        _make_in(gpu, page, tail_page, places[len(places) // 2 :])
        return
    corners_and_levels = np.concatenate([_tiles(place.size) for place in places])
    order = np.argsort(-corners_and_levels[:, 2], kind="stable")
    tiles = np.zeros(len(order), struct("Tile", _FILE))
    tiles["image"] = np.repeat([place.words() for place in places], counts, axis=0)[order]
    tiles["corner"], tiles["level"] = corners_and_levels[order, :2], corners_and_levels[order, 2]

    shrinking = program(gpu, _FILE, {"DATA_TEXTURES": True, "MANY_ATLAS_PAGES": tail_page is not page})
    group = shrinking.bind(0, {"page": page, "tail_page": tail_page, "tiles": gpu.upload(tiles)})
    for count in np.cumsum(np.bincount(tiles["level"])[::-1])[::-1].tolist():
        gpu.defer(native.Dispatch(shrinking.kernel("shrink"), (group,), (count, 1, 1)))


@lru_cache(maxsize=256)
def _tiles(size: Size) -> Array:
    """Return the (x, y, level) of each tile to write: the gutter of level 0, and all of the other levels."""
    width, height = size
    tiles = [(width, y, 0) for y in range(0, height + 1, _TILE_HEIGHT)]
    tiles += [(x, height, 0) for x in range(0, width, _TILE_WIDTH)]
    for level, (width, height) in enumerate(level_sizes(size)[1:], 1):
        columns = range(0, width + 1, _TILE_WIDTH)
        tiles += [(x, y, level) for y in range(0, height + 1, _TILE_HEIGHT) for x in columns]
    return np.array(tiles, dtype=np.int32)
