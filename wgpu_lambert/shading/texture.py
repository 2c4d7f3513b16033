"""An image with the way that it is sampled."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._util.arrays import Floats, HoldsArrays, choice, finite, flag, read_only
from .._util.threads import in_threads
from .image_input import Picture, channels_of, with_alpha

WRAPS = ("repeat", "clamp", "mirror")
_MOST_PIXELS_AT_ONCE = 1 << 27  # Decoding holds several copies of an image, so the largest take turns.


class DeferredImage(HoldsArrays):
    """An image that is decoded when its pixels are first read.

    `decode` returns them as a new (H, W, 4) uint8 array, and must pickle. `size` is their (width, height).
    """

    def __init__(self, size: tuple[int, int], decode: Callable[[], NDArray[np.uint8]]) -> None:
        self.size, self._decode = size, decode

    @property
    def is_decoded(self) -> bool:
        return "_pixels" in vars(self)

    @property
    def pixels(self) -> NDArray[np.uint8]:
        if not self.is_decoded:
            vars(self).setdefault("_pixels", read_only(self._decode()))  # of two threads, the first counts
        return vars(self)["_pixels"]


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Texture(HoldsArrays):
    """An immutable image and its sampler. UV (0, 0) is the image's top left.

    `image` is a path, a Pillow image in any mode (turned upright by its EXIF tag), an (H, W) or
    (H, W, 1..4) array, or another `Texture`, whose pixels are shared. An array is read as colours are:
    floats in 0..1, integers in 0..255, or uint16 in 0..65535 if it holds a value above 255.
    `wrap` is "repeat", "clamp" or "mirror", or a pair of them for u and v. `filter` is "linear" or
    "nearest". `transform` is a (2, 3) or (3, 3) matrix T with uv' = T @ (u, v, 1). `uv_set` is 0 for a
    mesh's `uvs` and 1 for its `uvs2`. The image is sRGB, unless it is `data` or a material's field
    takes numbers, as `normal_texture` does.
    """

    _image: NDArray[np.uint8] | DeferredImage
    wrap: tuple[str, str]
    filter: str
    transform: Floats
    uv_set: int
    data: bool

    def __init__(
        self,
        image: Picture,
        wrap: str | tuple[str, str] = "repeat",
        filter: str = "linear",
        transform: ArrayLike | None = None,
        uv_set: int = 0,
        data: bool = False,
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
            data=flag(data, "data"),
            _image=_image_of(image),
        )

    @property
    def pixels(self) -> NDArray[np.uint8]:
        """The image as (H, W, 4) uint8 with straight alpha."""
        return self._image.pixels if isinstance(self._image, DeferredImage) else self._image

    @property
    def size(self) -> tuple[int, int]:
        """Its (width, height)."""
        return self._image.size if isinstance(self._image, DeferredImage) else self._image.shape[1::-1]

    @property
    def is_decoded(self) -> bool:
        """Whether `pixels` is at hand. A loaded file's maps wait until a picture needs them."""
        return not isinstance(self._image, DeferredImage) or self._image.is_decoded

    @cached_property
    def has_alpha(self) -> bool:
        """Whether any pixel is less than opaque."""
        # Alpha is the top byte of a pixel's word, and numpy scans words far faster than every fourth byte.
        return bool(self.pixels.view("<u4").min() < 0xFF000000)

    def __repr__(self) -> str:
        width, height = self.size
        return f"<Texture: {width} x {height}, wrap={self.wrap}, filter={self.filter!r}>"


def as_texture(image: Picture) -> Texture:
    """Return a texture as it is, and any other picture with the default sampler."""
    return image if isinstance(image, Texture) else Texture(image)


def decode_together(textures: Iterable[Texture]) -> None:
    """Decode those of `textures` that wait for it, several at a time."""
    waiting = {id(each._image): each for each in textures if not each.is_decoded}
    decode_in_threads(lambda each: each.pixels, waiting.values(), lambda each: each.size)


def decode_in_threads[Job](
    decode: Callable[[Job], object], jobs: Iterable[Job], size_of: Callable[[Job], tuple[int, int]]
) -> None:
    """Call `decode` for each image, the largest first, on as many threads as their sizes allow."""
    if largest_first := sorted(jobs, key=lambda job: -math.prod(size_of(job))):
        in_threads(
            decode, largest_first, _MOST_PIXELS_AT_ONCE // max(math.prod(size_of(largest_first[0])), 1)
        )


def _image_of(image: Picture) -> NDArray[np.uint8] | DeferredImage:
    if isinstance(image, Texture):
        return image._image
    if isinstance(image, DeferredImage):
        return image
    return read_only(with_alpha(channels_of(image, "texture image")))
