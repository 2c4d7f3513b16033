"""Cameras as the shaders want them, and the buffer from which shaders read them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import wgpu

from .._util.arrays import Array, Floats
from ..camera.distortion import PINHOLE
from .device.gpu import UNIFORM, Gpu, GrowingBuffer, Usage
from .shaders.source import constant, struct

VIEW = struct("View")
MOST_VIEWS = constant("common/scene.wgsl", "MOST_VIEWS")
# With reversed float depth a near plane this close costs no precision, so none has to be chosen.
NEAREST = 2.0**-60


class CameraBatch(NamedTuple):
    """N views, as `Camera` gives them: (N, 3) eyes, (N, 3, 3) rotations and intrinsics, and (N,) planes.

    They share one `lens_model`, and unless that is a pinhole they have (N, 12) `coefficients`.
    """

    eyes: Floats
    rotations: Floats
    intrinsics: Floats
    nears: Floats
    fars: Floats
    orthographic: bool
    lens_model: int = PINHOLE
    coefficients: Floats = np.zeros((0, 0))

    @property
    def mirrors(self) -> bool:
        """Whether a pinhole has just one negative focal length, which reverses windings. All views agree."""
        return (
            self.lens_model == PINHOLE and self.intrinsics.item(0, 0, 0) * self.intrinsics.item(0, 1, 1) < 0
        )


def packed_views(cameras: CameraBatch, size: tuple[int, int], anchor: Floats | None = None) -> Array:
    """Return (N,) rows of View, all but their light. Orthographic planes must be finite."""
    eyes, rotations, intrinsics, nears, fars, orthographic, lens_model, _ = cameras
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
        rows[:, 2:, 3] = views["depth_key_scale"] = 1
    else:
        nears = np.maximum(nears, NEAREST)
        slope = nears / (nears - fars)  # z = slope * (depth - far), also where far is infinite
        lens[:, 2, 2] = slope
        rows[:, :3, :3], rows[:, 3, :3] = lens @ rotations, forward
        rows[:, 2, 3] = nears - nears * slope
        if lens_model != PINHOLE:
            rows[:, :2, :3] = rotations[:, :2]
            views["key_from_nearness"] = np.column_stack([slope, rows[:, 2, 3]])
        views["depth_key_scale"] = 1 / nears
    views["key_per_pixel"] = (1 / (fars - nears) if orthographic else rows[:, 2, 3]) / np.abs(
        intrinsics[:, 1, 1]
    )
    views["origin"], views["origin_low"] = split_precision(eyes)
    views["size"] = size
    if anchor is not None:
        views["anchored_origin"] = eyes - anchor
    return views


def split_precision(positions: Floats) -> tuple[Array, Floats]:
    """Return float64 values as their nearest float32, and what that leaves over."""
    high = positions.astype(np.float32)
    return high, positions - high


@lru_cache(maxsize=16)
def _clip_from_pixels(size: tuple[int, int]) -> Floats:
    return np.array([[2 / size[0], 0, -1], [0, -2 / size[1], 1], [0, 0, 1]])


def fit_depth_range(cameras: CameraBatch, bounds: Floats | None) -> CameraBatch:
    """Return orthographic views with their near and far planes moved up to a (2, 3) box."""
    low, high = np.zeros((2, 3)) if bounds is None else bounds
    middle = np.einsum("ni,ni->n", (low + high) / 2 - cameras.eyes, cameras.rotations[:, 2])
    radius = np.maximum(0.51 * np.linalg.norm(high - low), 1e-6 * np.abs(middle) + 1e-30)
    nears = np.maximum(cameras.nears, np.minimum(middle - radius, cameras.fars - radius))
    fars = np.minimum(cameras.fars, np.maximum(middle + radius, nears + radius))
    return cameras._replace(nears=nears, fars=fars)


class ViewUniform:
    """The `buffer` of views that shaders read. It is never replaced, so recorded draws serve any view."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.buffer = gpu.buffer(MOST_VIEWS * VIEW.itemsize, UNIFORM)
        self._queued = GrowingBuffer(gpu, Usage.COPY_SRC | Usage.COPY_DST)
        self._all_fit = False

    def load(self, views: Array, step: int) -> None:
        """Take the views of the next submission, which will be selected `step` at a time."""
        self._all_fit = len(views) <= step
        if self._all_fit:
            self._gpu.write(self.buffer, views)
        else:
            self._queued.fill(views)

    def select(self, encoder: wgpu.GPUCommandEncoder, start: int, count: int = 1) -> None:
        """Put `count` of the loaded views in the uniform buffer for the passes that are recorded next."""
        if not self._all_fit:
            size = VIEW.itemsize
            encoder.copy_buffer_to_buffer(self._queued.buffer, start * size, self.buffer, 0, count * size)
