"""Pictures of linear light: Radiance's .hdr and OpenEXR's .exr."""

import os

from .._util.arrays import Array

RADIANCE_SUFFIXES = (".hdr", ".exr")


def read_radiance(path: str | os.PathLike[str]) -> Array:
    """Return a file's picture as finite (H, W, 3) float32, or raise `LoadError`."""
    raise NotImplementedError
