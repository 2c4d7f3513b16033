"""Finding room for rectangles in the layers of a few textures."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DeviceError
from .atlas_image import Block, Size

_MOST_LAYERS = 256  # as many as every device allows


class Packing(NamedTuple):
    """A page's (width, height, layers), a block for each size that was asked for, and blocks left `free`."""

    extent: tuple[int, int, int]
    blocks: list[Block]
    free: list[Block]


def area_of(sizes: Sequence[Size]) -> int:
    """Return the texels in blocks of these sizes."""
    return sum(width * height for width, height in sizes)


def paged(
    groups: Sequence[Sequence[Size]], side: int, page_texels: int, most_pages: int
) -> list[tuple[list[int], Packing]]:
    """Share groups of blocks among few pages, splitting none. Return each page's groups and packing."""
    order = sorted(range(len(groups)), key=lambda index: -groups[index][0][1])
    ends = np.cumsum([area_of(groups[index]) for index in order])
    for count in range(min(ends[-1] // page_texels + 1, most_pages), most_pages + 1):
        page_of_group = np.minimum((ends - 1) * count // ends[-1], count - 1).tolist()
        pages = [
            [index for index, own in zip(order, page_of_group, strict=True) if own == page]
            for page in sorted(set(page_of_group))
        ]
        packings = [_packed([size for index in page for size in groups[index]], side) for page in pages]
        # If the most pages are still too few, they are made larger, which a large GPU allows.
        if all(math.prod(each.extent) <= page_texels for each in packings):
            break
    if (layers := max(each.extent[2] for each in packings)) > _MOST_LAYERS:
        raise DeviceError(f"The textures need {layers} layers a page, and the limit is {_MOST_LAYERS}")
    return list(zip(pages, packings, strict=True))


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


def _packed(sizes: Sequence[Size], side: int) -> Packing:
    """Return the smallest of several packings."""
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index][1])
    widest, tallest = max(width for width, _ in sizes), sizes[order[0]][1]
    square = math.isqrt(area_of(sizes))
    widths = {
        min(max(each, widest), side)
        for each in (widest, widest * 3 // 2, 2 * widest, square, square * 3 // 2)
    }
    heights = {min(each, side) for each in (tallest, 2 * tallest, side)}
    tried = (_shelved(sizes, order, width, height) for width in sorted(widths) for height in sorted(heights))
    return min(tried, key=lambda each: (each.extent[2] > _MOST_LAYERS, math.prod(each.extent)))


def _shelved(sizes: Sequence[Size], tallest_first: list[int], layer_width: int, layer_height: int) -> Packing:
    blocks: dict[int, Block] = {}
    shelf_ends: dict[tuple[int, int], tuple[int, int]] = {}  # the x and height at each (y, layer)
    x = y = layer = shelf_height = 0
    used_width = used_height = 1
    for index in tallest_first:
        width, height = sizes[index]
        if x + width > layer_width:
            x, y, shelf_height = 0, y + shelf_height, 0
        if y + height > layer_height:
            x, y, shelf_height, layer = 0, 0, 0, layer + 1
        blocks[index] = Block(x, y, layer, width, height)
        x, shelf_height = x + width, max(shelf_height, height)
        shelf_ends[y, layer] = x, shelf_height
        used_width, used_height = max(used_width, x), max(used_height, y + height)
    free = [
        Block(x, *row, used_width - x, height) for row, (x, height) in shelf_ends.items() if x < used_width
    ]
    return Packing((used_width, used_height, layer + 1), [blocks[index] for index in range(len(sizes))], free)
