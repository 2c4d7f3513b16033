"""Images that wait to be decoded or computed. They pickle, so a scene can go to another process first."""

import threading
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import LoadWarning
from ...shading.image_input import with_alpha
from ...shading.texture import DeferredImage
from ..files.images import left_out

Pixels = NDArray[np.uint8]
Size = tuple[int, int]

# What leaves a surface as it would be without the map.
WHITE = (255, 255, 255, 255)
FLAT = (128, 128, 255, 255)


class Once[Result]:
    """A call that is made when its result is first asked for, however many threads ask."""

    def __init__(self, function: Callable[..., Result], *arguments: Any) -> None:
        self._call: Callable[[], Result] | None = partial(function, *arguments)
        self._lock = threading.Lock()

    def __call__(self) -> Result:
        with self._lock:
            if self._call is not None:
                self._result = self._call()
                self._call = None  # frees the arguments, such as a file's bytes
        return self._result

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


class PendingImage(NamedTuple):
    """An image of a known (width, height). `read` gives its (H, W, 4) pixels, or None if it is damaged."""

    size: Size
    read: Callable[[], Pixels | None]

    def pixels(self, neutral: tuple[int, ...] = WHITE, size: Size | None = None) -> Pixels:
        """Return its pixels, stretched to any `size`. If it is damaged, all of them are `neutral`."""
        width, height = size or self.size
        pixels = self.read()
        if pixels is None:
            return np.full((height, width, 4), neutral, np.uint8)
        return pixels if pixels.shape[:2] == (height, width) else _stretched(pixels, (width, height))

    def deferred(self, neutral: tuple[int, ...] = WHITE) -> DeferredImage:
        return DeferredImage(self.size, partial(self.pixels, neutral))


def pixels_or_warning(decode: Callable[[], Pixels | str], name: str, model: Path) -> Pixels | None:
    """Return what `decode` gives as (H, W, 4) pixels. If that is the cause of a failure, warn of it."""
    channels = decode()
    if isinstance(channels, str):
        warnings.warn(LoadWarning(left_out(name, channels), model), stacklevel=1)
        return None
    return channels if channels.shape[2] == 4 and channels.flags.c_contiguous else with_alpha(channels)


def common_size(*images: PendingImage | None) -> Size:
    """Return the size of the image that has the most pixels."""
    return max((image.size for image in images if image), key=lambda size: size[0] * size[1])


def _stretched(pixels: Pixels, size: Size) -> Pixels:
    from PIL import Image

    # One channel at a time, since Pillow would weigh the others by alpha, which is data here.
    bands = [band.resize(size, Image.Resampling.BILINEAR) for band in Image.fromarray(pixels).split()]
    return np.asarray(Image.merge("RGBA", bands))
