"""What each format can hold, and writing pictures in one, whole or not at all."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..._util.arrays import Array, number
from ..._util.atomic import replacing
from ...shading.image_input import Picture, channels_of
from . import looping, mp4

DEFAULT_FPS = 25
_LEAST_FPS = 0.1
_MOST_HELD_PIXELS, _MOST_HELD_FRAMES = 1 << 29, 100_000


class _VideoFormat(NamedTuple):
    write: Callable[[BinaryIO, Iterable[Array], float], None]
    longest_side: int
    most_fps: float
    holds_all_frames: bool


_FORMATS = {
    ".gif": _VideoFormat(looping.write_gif, 65535, 50, True),  # Browsers play frames under 20 ms slowly.
    ".webp": _VideoFormat(looping.write_webp, 16383, 240, True),
    ".mp4": _VideoFormat(mp4.write_mp4, 16384, 240, False),
}
VIDEO_SUFFIXES = tuple(_FORMATS)


class _SourceError(Exception):
    """Carries an OSError of the pictures' source past `replacing`, which would blame it on the video."""


class VideoFile:
    """A video to be written. Its name and rate are checked here, before any work is done."""

    def __init__(self, path: str | os.PathLike[str], fps: float) -> None:
        self.path = Path(path)
        self._suffix = self.path.suffix.lower()
        if self._suffix not in _FORMATS:
            raise ValueError(f"a video's name must end in .gif, .webp or .mp4, not {self.path.name!r}")
        self._format = _FORMATS[self._suffix]
        self.fps = number(fps, f"fps for {self._suffix}", _LEAST_FPS, self._format.most_fps)
        if self._suffix == ".mp4":
            mp4.check_installed()

    def most_frames(self, size: tuple[int, int]) -> float:
        """Return how many frames of this (width, height) the file can hold."""
        if not self._format.holds_all_frames:
            return math.inf
        return min(_MOST_HELD_PIXELS // math.prod(size), _MOST_HELD_FRAMES)

    def check_fits(self, count: int, size: tuple[int, int]) -> None:
        """Raise ValueError if the file cannot hold `count` frames of this (width, height)."""
        if max(size) > (side := self._format.longest_side):
            raise ValueError(f"size must be at most {side} pixels a side for {self._suffix}")
        if count > (most := self.most_frames(size)):
            raise ValueError(
                f"the limit for {self._suffix}, which is built in memory, is {most:,} frames of "
                f"{size[0]} x {size[1]}: use .mp4"
            )

    def write(self, pictures: Iterable[Picture]) -> None:
        """Write pictures of one size. Each is copied before the next is asked for."""
        colors = self._checked(pictures)
        try:
            if not (first := list(islice(colors, 1))):
                raise ValueError("frames is empty, but a video needs at least one. A stream can be used once")
            with replacing(self.path) as file:
                self._format.write(file, chain(first, colors), self.fps)
            return
        except _SourceError as carrier:
            (error,) = carrier.args
        raise error

    def _checked(self, pictures: Iterable[Picture]) -> Iterator[Array]:
        first_size = None
        try:
            for index, picture in enumerate(pictures):
                color = np.array(channels_of(picture, f"frame {index}"), order="C")
                height, width, _ = color.shape
                first_size = first_size or (width, height)
                if (width, height) != first_size:
                    raise ValueError(
                        f"a video's frames must have one size, but frame {index} is {width} x {height} and "
                        f"those before it are {first_size[0]} x {first_size[1]}"
                    )
                self.check_fits(index + 1, first_size)
                yield color
        except OSError as error:
            raise _SourceError(error) from None
