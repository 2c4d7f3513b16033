"""How much of a picture each node covers, and how much of that can be seen."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array

_BEYOND = 1 << 30  # any column or row


class Coverage(NamedTuple):
    """Numbers of pixels (...), with the (..., 2) least and greatest column and row among them."""

    pixels: Array
    low: Array
    high: Array

    @staticmethod
    def empty(*shape: int) -> Coverage:
        """Return one of no pixels, to `add` to."""
        return Coverage(
            np.zeros(shape, np.int64), np.full((*shape, 2), _BEYOND), np.full((*shape, 2), -_BEYOND)
        )

    @staticmethod
    def of(pixels: Array, low: Array, high: Array) -> Coverage:
        """Return one whose corners, where there are no pixels, widen no box."""
        has_any = pixels[..., None] > 0
        return Coverage(pixels, np.where(has_any, low, _BEYOND), np.where(has_any, high, -_BEYOND))

    def part(self, index: Any) -> Coverage:
        """Return what `index` picks of the leading axes."""
        return Coverage(self.pixels[index], self.low[index], self.high[index])

    def add(self, index: Any, other: Coverage) -> None:
        """Add other pixels at the places that `index` picks. It may pick one several times."""
        for combine, own, more in zip((np.add, np.minimum, np.maximum), self, other, strict=True):
            combine.at(own, index, more)

    @property
    def boxes(self) -> Array:
        """(..., 4): x, y, width and height, or -1."""
        return np.where(
            self.pixels[..., None] > 0, np.concatenate([self.low, self.high - self.low + 1], -1), -1
        )


@dataclass(frozen=True, eq=False)
class NodeVisibility:
    """For each of N views and n nodes, what the node covers with its descendants. N is 1 for a single view.

    A box is (x, y, width, height) in pixels, counting both end pixels, or four -1s if there is nothing in it.
    """

    pixels: NDArray[np.int64]
    """(N, n): those it would cover alone, up to one picture's width and height outside the picture."""
    visible_pixels: NDArray[np.int64]
    """(N, n): those of the picture in which it is the nearest thing."""
    boxes: NDArray[np.int64]
    """(N, n, 4) round `pixels`."""
    visible_boxes: NDArray[np.int64]
    """(N, n, 4) round `visible_pixels`."""

    @property
    def fraction(self) -> NDArray[np.float64]:
        """(N, n): `visible_pixels` over `pixels`, and 0 where there are none."""
        return self.visible_pixels / np.maximum(self.pixels, 1)
