"""Mipmaps, made on the device where they lie in the atlas: one dispatch a level, for many images at once."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import wgpu

from ..._util.arrays import Array
from ..device import native
from ..device.gpu import Gpu
from ..shaders.program import compile_together, compiled, program
from ..shaders.source import Options, constant, struct
from .atlas_image import AtlasPlace, Size, level_sizes

_FILE = "texture/mipmaps.wgsl"
_MASKED_FILE = "texture/masked_mipmaps.wgsl"
_TILE_WIDTH, _TILE_HEIGHT = (constant(_FILE, name) for name in ("TILE_WIDTH", "TILE_HEIGHT"))
_MOST_TILES = 65535  # workgroups along one dimension; the largest image has 46,000


def make_mipmaps(gpu: Gpu, pages: Sequence[wgpu.GPUTextureView], places: Sequence[AtlasPlace]) -> None:
    """Have the next submission start by making the levels of images whose level 0 has been uploaded."""
    by_pages: dict[tuple[int, int], list[AtlasPlace]] = {}
    for place in places:
        by_pages.setdefault((place.blocks[0].page, place.blocks[-1].page), []).append(place)
    for (base, tail), group in by_pages.items():
        _make_in(gpu, pages[base], pages[tail], group)


def make_masked_mipmaps(
    gpu: Gpu,
    pages: Sequence[wgpu.GPUTextureView],
    places: Sequence[AtlasPlace],
    masks: Sequence[wgpu.GPUTextureView],
) -> None:
    """Do as `make_mipmaps` does, from only the texels that each image's mask marks."""
    tails = [place.blocks[-1] for place in places]
    # The images take turns in one texture.
    shares = gpu.device.create_texture(
        size=(max(each.width for each in tails), max(each.height for each in tails), 1),
        format="r32float",
        usage=wgpu.TextureUsage.STORAGE_BINDING,
    )
    sampler = compiled(gpu, "mask sampler", gpu.device.create_sampler)
    shared = {"shares": shares.create_view(), "mask_sampler": sampler}
    for place, mask in zip(places, masks, strict=True):
        page, tail_page = pages[place.blocks[0].page], pages[place.blocks[-1].page]
        kernels = program(gpu, _MASKED_FILE, _options(page, tail_page))
        tiles, counts = _tile_table([place])
        own = {"page": page, "tail_page": tail_page, "tiles": gpu.upload(tiles), "mask": mask}
        group = kernels.bind(0, shared | own)
        steps = list(zip(_shrinking_kernels(place.size), counts, strict=True))
        # Filling leaves out the last level, whose one texel is used, and level 0.
        steps += [("fill_unused", count) for count in counts[-2:0:-1]]
        compile_together((kernels, name) for name, _ in steps)
        for name, count in steps:
            gpu.defer(native.Dispatch(kernels.kernel(name), (group,), (count, 1, 1)))


def _shrinking_kernels(size: Size) -> list[str]:
    """Return the entry point of masked_mipmaps.wgsl that makes each level."""
    names = ["shrink"]  # the gutter of level 0 is copied, used or not
    for source, (width, height) in pairwise(level_sizes(size)):
        halving = "halve_base" if source == size else "halve_tail"
        names.append(halving if source == (2 * width, 2 * height) else "shrink_used")
    return names


def _make_in(
    gpu: Gpu, page: wgpu.GPUTextureView, tail_page: wgpu.GPUTextureView, places: Sequence[AtlasPlace]
) -> None:
    if sum(len(_tiles(place.size)) for place in places) > _MOST_TILES:
        _make_in(gpu, page, tail_page, places[: len(places) // 2])
        _make_in(gpu, page, tail_page, places[len(places) // 2 :])
        return
    shrinking = program(gpu, _FILE, _options(page, tail_page))
    tiles, counts = _tile_table(places)
    group = shrinking.bind(0, {"page": page, "tail_page": tail_page, "tiles": gpu.upload(tiles)})
    for count in counts:
        gpu.defer(native.Dispatch(shrinking.kernel("shrink"), (group,), (count, 1, 1)))


def _options(page: wgpu.GPUTextureView, tail_page: wgpu.GPUTextureView) -> Options:
    return {"DATA_TEXTURES": True, "MANY_ATLAS_PAGES": tail_page is not page}


def _tile_table(places: Sequence[AtlasPlace]) -> tuple[Array, list[int]]:
    """Return rows of Tile, and for each level from 0 on, how many workgroups make it due."""
    counts = [len(_tiles(place.size)) for place in places]
    corners_and_levels = np.concatenate([_tiles(place.size) for place in places])
    order = np.argsort(-corners_and_levels[:, 2], kind="stable")
    tiles = np.zeros(len(order), struct("Tile", _FILE))
    tiles["image"] = np.repeat([place.words() for place in places], counts, axis=0)[order]
    tiles["corner"], tiles["level"] = corners_and_levels[order, :2], corners_and_levels[order, 2]
    return tiles, np.cumsum(np.bincount(tiles["level"])[::-1])[::-1].tolist()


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
