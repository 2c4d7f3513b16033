"""Cameras as the shaders want them, and the buffer through which they are fed a few at a time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import wgpu

from .._util.arrays import Array, Floats
from .device.gpu import UNIFORM, Gpu, GrowingBuffer, Usage
from .resident.instances import split
from .shaders.source import constant, struct

VIEW = struct("View")
MOST_VIEWS = constant("scene.wgsl", "MOST_VIEWS")
# With reversed float depth a near plane this close costs no precision, so none has to be chosen.
NEAREST = 2.0**-60


class Optics(NamedTuple):
    """N views, as `Camera` gives them: (N, 3) eyes, (N, 3, 3) rotations and intrinsics, and (N,) planes."""

    eyes: Floats
    rotations: Floats
    intrinsics: Floats
    nears: Floats
    fars: Floats
    orthographic: bool

    @property
    def mirrors(self) -> bool:
        """Whether just one focal length is negative, which reverses every winding. A batch's views agree."""
        return self.intrinsics.item(0, 0, 0) * self.intrinsics.item(0, 1, 1) < 0


def packed_views(optics: Optics, size: tuple[int, int], anchor: Floats | None = None) -> Array:
    """Return (N,) rows of View, all but their light. Orthographic planes must be finite."""
    eyes, rotations, intrinsics, nears, fars, orthographic = optics
    views = np.zeros(len(eyes), VIEW)
    forward = rotations[:, 2]
    lens = _clip_from_pixels(size) @ intrinsics
    rows, depth = views["clip_from_relative"].swapaxes(1, 2), views["depth_from_relative"]
    depth[:, :3] = forward
    if orthographic:
        # The origin moves up to the near plane, so an eye that is far away costs no precision.
        views["eye"] = to_eye = -nears[:, None] * forward
        eyes = eyes - to_eye
        depth[:, 3] = nears
        rows[:, :2, :3] = lens[:, :2, :2] @ rotations[:, :2]
        rows[:, 2, :3] = forward / (nears - fars)[:, None]
        rows[:, :2, 3] = lens[:, :2, 2]
        rows[:, 2:, 3] = views["key_scale"] = 1
    else:
        nears = np.maximum(nears, NEAREST)
        falling = nears / (nears - fars)  # z = falling * (depth - far), also where far is infinite
        lens[:, 2, 2] = falling
        rows[:, :3, :3], rows[:, 3, :3] = lens @ rotations, forward
        rows[:, 2, 3] = nears - nears * falling
        views["key_scale"] = 1 / nears
    views["origin"], views["origin_low"] = split(eyes)
    views["size"] = size
    if anchor is not None:
        views["anchored_origin"] = eyes - anchor
    return views


@lru_cache(maxsize=16)
def _clip_from_pixels(size: tuple[int, int]) -> Floats:
    return np.array([[2 / size[0], 0, -1], [0, -2 / size[1], 1], [0, 0, 1]])


def fitted(optics: Optics, bounds: Floats | None) -> Optics:
    """Return orthographic views with their planes drawn in round a (2, 3) box, which clips no more."""
    low, high = np.zeros((2, 3)) if bounds is None else bounds
    middle = np.einsum("ni,ni->n", (low + high) / 2 - optics.eyes, optics.rotations[:, 2])
    radius = np.maximum(0.51 * np.linalg.norm(high - low), 1e-6 * np.abs(middle) + 1e-30)
    nears = np.maximum(optics.nears, np.minimum(middle - radius, optics.fars - radius))
    fars = np.minimum(optics.fars, np.maximum(middle + radius, nears + radius))
    return optics._replace(nears=nears, fars=fars)


class ViewFeed:
    """`uniform` is what shaders read. It stays one buffer, so that recorded draws serve every view."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.uniform = gpu.buffer(MOST_VIEWS * VIEW.itemsize, UNIFORM)
        self._waiting = GrowingBuffer(gpu, Usage.COPY_SRC | Usage.COPY_DST)
        self._direct = False

    def load(self, views: Array, step: int) -> None:
        """Take the views of the next submission, which will be shown `step` at a time."""
        self._direct = len(views) <= step
        if self._direct:
            self._gpu.write(self.uniform, views)
        else:
            self._waiting.fill(views)

    def show(self, encoder: wgpu.GPUCommandEncoder, start: int, count: int = 1) -> None:
        """Put `count` of the loaded views in the uniform buffer for the passes that are recorded next."""
        if not self._direct:
            size = VIEW.itemsize
            encoder.copy_buffer_to_buffer(self._waiting.buffer, start * size, self.uniform, 0, count * size)
