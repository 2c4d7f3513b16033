"""What each output is on the GPU and in numpy, and where it lies in a buffer that is read back."""

from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array

STATUS_BYTES = 1024  # at the start of every buffer that is read back: whether the work was all done


class Kind(NamedTuple):
    """An output's numpy `dtype` and `channels`, and its render target with that target's bytes a pixel."""

    dtype: np.dtype[Any]
    channels: tuple[int, ...]
    format: str
    target_bytes: int
    empty: int = 0

    @property
    def pixel_bytes(self) -> int:
        return self.dtype.itemsize * sum(self.channels or (1,))


KINDS = {
    "color": Kind(np.dtype("u1"), (4,), "rgba8unorm", 4),
    "depth": Kind(np.dtype("f4"), (), "r32float", 4),
    "normal": Kind(np.dtype("f4"), (3,), "rgba32float", 16),
    "node_id": Kind(np.dtype("i4"), (), "r32sint", 4, empty=-1),
    "face_id": Kind(np.dtype("i4"), (), "r32sint", 4, empty=-1),
    "mask": Kind(np.dtype("?"), (), "r8uint", 1),
}


class Picture(NamedTuple):
    """What is wanted of each view. `antialias` is only ever set along with colour.

    With `solids_only`, the hardware rasteriser leaves blended surfaces, points and lines out of the outputs.
    """

    size: tuple[int, int]
    outputs: tuple[str, ...]
    antialias: bool
    solids_only: bool = False

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def bytes(self) -> int:
        return self.pixels * sum(KINDS[name].pixel_bytes for name in self.outputs)


class Region(NamedTuple):
    """Where an output starts in a buffer, and its bytes from view to view, row to row and pixel to pixel."""

    offset: int
    strides: tuple[int, int, int]


class Layout:
    """A batch's outputs in one buffer. Copies from render targets are `padded` as WebGPU demands."""

    def __init__(self, picture: Picture, views: int, padded: bool) -> None:
        self.picture, self.views = picture, views
        self.regions: dict[str, Region] = {}
        width, height = picture.size
        end = STATUS_BYTES
        for name in picture.outputs:
            pixel = KINDS[name].target_bytes if padded else KINDS[name].pixel_bytes
            row = _aligned(width * pixel, 256) if padded else width * pixel
            self.regions[name] = Region(end, (height * row, row, pixel))
            end = _aligned(end + views * height * row, 512)  # as DX12 prefers
        self.bytes = end

    def arrays(self, memory: Array) -> dict[str, Array]:
        """Return each output as (N, H, W, ...) in `memory`. Those that are padded are not contiguous."""
        width, height = self.picture.size
        arrays: dict[str, Array] = {}
        for name, (offset, strides) in self.regions.items():
            dtype, channels, *_ = KINDS[name]
            shape = (self.views, height, width, *channels)
            arrays[name] = np.ndarray(shape, dtype, memory, offset, (*strides, dtype.itemsize)[: len(shape)])
        return arrays


def _aligned(size: int, multiple: int) -> int:
    return size + -size % multiple
