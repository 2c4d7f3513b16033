"""Finding room for rectangles in the layers of a few textures."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DeviceError
from .atlas_image import PAGE_LAYERS, Block, Size


class PackedPage(NamedTuple):
    """A page's (width, height, layers), its blocks by the index of their size, and blocks left `free`."""

    extent: tuple[int, int, int]
    blocks: dict[int, Block]
    free: list[Block]


def area_of(sizes: Iterable[Size]) -> int:
    """Return the texels in blocks of these sizes."""
    return sum(width * height for width, height in sizes)


def paged(sizes: Sequence[Size], side: int, page_texels: int, most_pages: int) -> list[PackedPage]:
    """Share blocks of these sizes among few pages."""
    order = np.array(sorted(range(len(sizes)), key=lambda index: -sizes[index][1]))
    ends = np.cumsum([math.prod(sizes[index]) for index in order.tolist()])
    for count in range(min(ends[-1] // page_texels + 1, most_pages), most_pages + 1):
        share = np.minimum((ends - 1) * count // ends[-1], count - 1)
        pages = [
            _packed({index: sizes[index] for index in order[share == each].tolist()}, page, side)
            for page, each in enumerate(sorted(set(share.tolist())))
        ]
        # If the most pages are still too few, they are made larger, which a large GPU allows.
        if all(math.prod(each.extent) <= page_texels for each in pages):
            break
    if (layers := max(each.extent[2] for each in pages)) > PAGE_LAYERS:
        raise DeviceError(f"The textures need {layers} layers a page, and the limit is {PAGE_LAYERS}")
    return pages


def cut_from(free: Sequence[Block], sizes: Sequence[Size]) -> tuple[tuple[Block, ...], list[Block]] | None:
    """Return blocks of these sizes, each cut from the smallest free one that fits, and what stays free."""
    taken, left = [], list(free)
    for width, height in sizes:
        fitting = [each for each in left if each.width >= width and each.height >= height]
        if not fitting:
            return None
        chosen = min(fitting, key=lambda each: each.width * each.height)
        left.remove(chosen)
        taken.append(chosen._replace(width=width, height=height))
        beside = chosen._replace(x=chosen.x + width, width=chosen.width - width, height=height)
        below = chosen._replace(y=chosen.y + height, height=chosen.height - height)
        left += [each for each in (beside, below) if each.width and each.height]
    return tuple(taken), left


def _packed(sizes: dict[int, Size], page: int, side: int) -> PackedPage:
    """Return the smallest of several packings of blocks, which are given tallest first."""
    widest, tallest = map(max, zip(*sizes.values(), strict=True))
    square = math.isqrt(area_of(sizes.values()))
    widths = {
        min(max(each, widest), side)
        for each in (widest, widest * 3 // 2, 2 * widest, square, square * 3 // 2)
    }
    heights = {min(each, side) for each in (tallest, 2 * tallest, side)}
    tried = (_shelved(sizes, page, width, height) for width in sorted(widths) for height in sorted(heights))
    return min(tried, key=lambda each: (each.extent[2] > PAGE_LAYERS, math.prod(each.extent)))


def _shelved(sizes: dict[int, Size], page: int, layer_width: int, layer_height: int) -> PackedPage:
    blocks: dict[int, Block] = {}
    shelf_ends: dict[tuple[int, int], tuple[int, int]] = {}  # the x and height at each (y, layer)
    x = y = layer = shelf_height = 0
    used_width = used_height = 1
    for index, (width, height) in sizes.items():
        if x + width > layer_width:
            x, y, shelf_height = 0, y + shelf_height, 0
        if y + height > layer_height:
            x, y, shelf_height, layer = 0, 0, 0, layer + 1
        blocks[index] = Block(page, x, y, layer, width, height)
        x, shelf_height = x + width, max(shelf_height, height)
        shelf_ends[y, layer] = x, shelf_height
        used_width, used_height = max(used_width, x), max(used_height, y + height)
    free = [
        Block(page, x, *row, used_width - x, height)
        for row, (x, height) in shelf_ends.items()
        if x < used_width
    ]
    return PackedPage((used_width, used_height, layer + 1), blocks, free)
