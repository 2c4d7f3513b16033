"""How a camera projects: its intrinsics, in a form that serves a picture of any size.

The functions here check the user's arguments and return a `Lens` as an array of its fields in order:
(8,) for one view, or (N, 8) for a batch.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, Floats, finite, located
from .distortion import COEFFICIENT_COUNT, FISHEYE, OPENCV, PANORAMA, PINHOLE


class Distortion(NamedTuple):
    """A model of distortion.py and its (12,) coefficients. Either may have a leading N."""

    model: Any
    coefficients: Floats


class Lens(NamedTuple):
    """The entries of the intrinsic matrix K, as fractions of the picture's width W and height H.

        K = [[W focal_x + f,  W skew,         W center_x],
             [0,              H focal_y + f,  H center_y],
             [0,              0,              1         ]]

    where f = W focal_per_width + H focal_per_height + min(W, H) focal_per_shorter_side.

    A calibrated camera sets `focal_x` and `focal_y`, so it sees the same part of the scene in a picture of
    any shape. A field of view sets one of the terms of f instead, so its pixels stay square.
    """

    focal_x: Any = 0.0
    focal_y: Any = 0.0
    skew: Any = 0.0
    focal_per_width: Any = 0.0
    focal_per_height: Any = 0.0
    focal_per_shorter_side: Any = 0.0
    center_x: Any = 0.5
    center_y: Any = 0.5


LENS_LENGTH = len(Lens._fields)

_CENTERED = np.array(Lens())
_UNIT = Lens(*np.eye(LENS_LENGTH))
"""For each field, the array that is 1 in that field's place and 0 elsewhere."""
_IS_CENTER = _CENTERED != 0
_BELOW_DIAGONAL = np.tri(3, k=-1)

NO_DISTORTION = Distortion(PINHOLE, np.zeros(COEFFICIENT_COUNT))
PANORAMA_LENS = np.array(Lens(focal_x=1 / math.tau, focal_y=1 / math.pi))
PANORAMA_DISTORTION = NO_DISTORTION._replace(model=PANORAMA)


def perspective_lens(fov: ArrayLike, shorter_side: bool = False) -> Floats:
    """Return the lens with a field of view in degrees, over the picture's height or its shorter side."""
    degrees = finite(fov, "fov", (), ("N",))[()]
    if np.count_nonzero(bad := (degrees <= 0) | (degrees >= 180)):
        raise ValueError(located("fov must be between 0 and 180 degrees", bad, degrees))
    focal = 0.5 / np.tan(degrees * (math.pi / 360))
    field = _UNIT.focal_per_shorter_side if shorter_side else _UNIT.focal_per_height
    return focal[..., None] * field + _CENTERED


def orthographic_lens(height: ArrayLike, shorter_side: bool = False) -> Floats:
    """Return the orthographic lens that sees `height` scene units, over the height or the shorter side."""
    heights = finite(height, "height", (), ("N",))
    if np.count_nonzero(bad := heights <= 0):
        raise ValueError(located("height must be above 0", bad, heights))
    field = _UNIT.focal_per_shorter_side if shorter_side else _UNIT.focal_per_height
    return field / heights[..., None] + _CENTERED


def calibrated_lens(K: ArrayLike, size: tuple[int, int], pixel_center: float) -> Floats:
    """Return the lens of OpenCV intrinsics for a picture of `size`."""
    matrix = finite(K, "K", (3, 3), ("N", 3, 3))
    last = matrix[..., 2:, 2:]
    if (bad := (last == 0) | (np.abs(matrix * _BELOW_DIAGONAL) > 1e-6 * np.abs(last))).any():
        message = "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]: it is singular or transposed"
        raise ValueError(located(message, np.any(bad, axis=(-2, -1))))
    fx, skew, cx, _, fy, cy = (matrix / last)[..., :2, :].reshape(*matrix.shape[:-2], 6).T
    if np.count_nonzero(bad := (fx == 0) | (fy == 0)):
        raise ValueError(located("K must have focal lengths fx and fy other than 0: it is singular", bad))
    (width, height), shift, zero = size, 0.5 - pixel_center, 0 * fx
    lens = Lens(
        focal_x=fx / width,
        focal_y=fy / height,
        skew=skew / width,
        focal_per_width=zero,
        focal_per_height=zero,
        focal_per_shorter_side=zero,
        center_x=(cx + shift) / width,
        center_y=(cy + shift) / height,
    )
    return np.array(lens).T


def opencv_distortion(distortion: ArrayLike | None, fisheye: bool) -> Distortion:
    """Return the distortion of OpenCV's coefficients, given as a vector, a row, a column or a batch."""
    given = np.zeros(4) if distortion is None else finite(distortion, "distortion")
    shape = given.shape
    if given.ndim in (2, 3) and 1 in shape[-2:]:
        given = given.reshape(*shape[:-2], shape[-2] * shape[-1])
    if given.ndim not in (1, 2) or given.shape[-1] not in ((4,) if fisheye else (4, 5, 8, 12, 14)):
        wanted = "a fisheye's 4" if fisheye else "OpenCV's 4, 5, 8 or 12"
        raise ValueError(f"distortion must hold {wanted} coefficients for each view, not shape {shape}")
    if (tilted := given[..., COEFFICIENT_COUNT:].any(axis=-1)).any():
        message = "distortion must have 0 as its 13th and 14th coefficients: a tilted sensor is not modelled"
        raise ValueError(located(message, tilted))
    coefficients = np.zeros((*given.shape[:-1], COEFFICIENT_COUNT))
    coefficients[..., : given.shape[-1]] = given[..., :COEFFICIENT_COUNT]
    return Distortion(FISHEYE if fisheye else np.where(given.any(axis=-1), OPENCV, PINHOLE), coefficients)


def weak_perspective_lens(scale: ArrayLike) -> Floats:
    """Return the orthographic lens whose picture spans -1..1 in `scale` times x and y."""
    scales = finite(scale, "scale", (), ("N",), ("N", 1), ("N", 2))
    if (bad := scales <= 0).any():
        raise ValueError(located("scale must be above 0", bad, scales))
    x, y = (scales[:, 0], scales[:, -1]) if scales.ndim == 2 else (scales, scales)
    return (x[..., None] * _UNIT.focal_x + y[..., None] * _UNIT.focal_y) / 2 + _CENTERED


def zoomed_out(lenses: Floats, factor: float) -> Floats:
    """Return lenses that see `factor` times as far to each side of the same principal point."""
    return np.where(_IS_CENTER, lenses, lenses / factor)


def intrinsic_matrices(lenses: Floats, size: tuple[int, int]) -> Floats:
    """Return the (N, 3, 3) K of N lenses for a picture of `size`, with pixel centres at 0.5."""
    K = lenses @ _intrinsics_from_lens(size)
    K[:, 8] = 1
    return K.reshape(-1, 3, 3)


@lru_cache(maxsize=16)
def _intrinsics_from_lens(size: tuple[int, int]) -> Floats:
    """Return the (8, 9) matrix that turns a lens into K, whose first two rows are linear in its fields."""
    return intrinsics_at_own_sizes(np.eye(LENS_LENGTH), np.array([size])).reshape(LENS_LENGTH, 9)


def intrinsics_at_own_sizes(lenses: Floats, sizes: Array) -> Floats:
    """Return the (N, 3, 3) K of N lenses, each for a picture of its own among (N, 2) `sizes`."""
    lens, (width, height), zero = Lens(*lenses.T), sizes.T, np.zeros(len(lenses))
    f = (
        width * lens.focal_per_width
        + height * lens.focal_per_height
        + np.minimum(width, height) * lens.focal_per_shorter_side
    )
    K = [
        [width * lens.focal_x + f, width * lens.skew, width * lens.center_x],
        [zero, height * lens.focal_y + f, height * lens.center_y],
        [zero, zero, zero + 1],
    ]
    return np.array(K).transpose(2, 0, 1).copy()
