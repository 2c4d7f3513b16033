"""An image with the way that it is sampled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._util.arrays import Floats, HoldsArrays, choice, finite, read_only
from .image_input import Picture, channels_of, with_alpha

WRAPS = ("repeat", "clamp", "mirror")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Texture(HoldsArrays):
    """An immutable sRGB image and its sampler. UV (0, 0) is the image's top left.

    `image` is a path, a Pillow image in any mode (turned upright by its EXIF tag), an (H, W) or
    (H, W, 1..4) array, or another `Texture`, whose pixels are shared. An array is read as colours are:
    floats in 0..1, integers in 0..255, or uint16 in 0..65535 if it holds a value above 255.
    `wrap` is "repeat", "clamp" or "mirror", or a pair of them for u and v. `filter` is "linear" or
    "nearest". `transform` is a (2, 3) or (3, 3) matrix T with uv' = T @ (u, v, 1). `uv_set` is 0 for a
    mesh's `uvs` and 1 for its `uvs2`. `pixels` holds the image as (H, W, 4) uint8 with straight alpha.
    """

    pixels: NDArray[np.uint8]
    wrap: tuple[str, str]
    filter: str
    transform: Floats
    uv_set: int

    def __init__(
        self,
        image: Picture,
        wrap: str | tuple[str, str] = "repeat",
        filter: str = "linear",
        transform: ArrayLike | None = None,
        uv_set: int = 0,
    ) -> None:
        wraps = wrap if isinstance(wrap, tuple | list) and len(wrap) == 2 else (wrap, wrap)
        matrix = np.eye(3) if transform is None else finite(transform, "transform", (2, 3), (3, 3))
        if len(matrix) == 3 and not np.allclose(matrix[2], (0, 0, 1)):
            raise ValueError("transform must have the last row (0, 0, 1): it may be transposed")
        vars(self).update(
            wrap=tuple(choice(each, "wrap", WRAPS) for each in wraps),
            filter=choice(filter, "filter", ("linear", "nearest")),
            transform=read_only(matrix[:2].copy()),
            uv_set=choice(uv_set, "uv_set", (0, 1)),
            pixels=image.pixels
            if isinstance(image, Texture)
            else read_only(with_alpha(channels_of(image, "texture image"))),
        )

    @cached_property
    def has_alpha(self) -> bool:
        """Whether any pixel is less than opaque."""
        # Alpha is the top byte of a pixel's word, and numpy scans words far faster than every fourth byte.
        return bool(self.pixels.view("<u4").min() < 0xFF000000)

    def __repr__(self) -> str:
        height, width, _ = self.pixels.shape
        return f"<Texture: {width} x {height}, wrap={self.wrap}, filter={self.filter!r}>"
