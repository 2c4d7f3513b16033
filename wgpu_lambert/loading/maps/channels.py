"""Maps of one quantity each, moved into the channels where a `Material` looks for them."""

from typing import NamedTuple

import numpy as np

from .pending import Once, PendingImage, Pixels, Size, common_size

RED, GREEN, BLUE, ALPHA = range(4)


class Move(NamedTuple):
    """The `channel` of an image, and the `target` channel that it is to become."""

    image: PendingImage
    channel: int
    target: int


def packed(*moves: Move) -> PendingImage:
    """Return an image of these channels. The others are white."""
    size = common_size(*(move.image for move in moves))
    return PendingImage(size, Once(_pack, moves, size))


def _pack(moves: tuple[Move, ...], size: Size) -> Pixels:
    pixels = np.full((size[1], size[0], 4), 255, np.uint8)
    for image, channel, target in moves:
        pixels[..., target] = image.pixels(size=size)[..., channel]
    return pixels
