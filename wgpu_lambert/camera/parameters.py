"""Checking a camera's arguments and packing them into one row of numbers for each view.

A lens is (a, b, s, c, d, cx, cy). At any size, with f = H c + min(W, H) d, it gives
K = [[W a + f, W s, W cx], [0, H b + f, H cy]]. So a calibrated camera (a, b, s) keeps its view, and a field
of view (c, or d for the shorter side) keeps square pixels. Any array here may have a leading N.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Floats, finite, located, numeric
from .._util.transform import affine, check_rotations, look_along, normalized

Optional = ArrayLike | None

EYE, ROTATION, LENS, NEAR, FAR = slice(0, 3), slice(3, 12), slice(12, 19), 19, 20

_ACROSS, _DOWN, _, _VERTICAL, _SHORTER_SIDE, _, _ = np.eye(7)
_CENTRED = np.array([0, 0, 0, 0, 0, 0.5, 0.5])
_NO_NEAR, _NO_FAR = np.array(0.0), np.array(math.inf)


def packed(eye: Floats, rotation: Floats, lens: Floats, near: Floats, far: Floats) -> Floats:
    """Return the (21,) row of a single view, or (N, 21) rows if any argument is a batch."""
    batch = _batch(eye.shape[:-1], rotation.shape[:-2], lens.shape[:-1], near.shape, far.shape)
    rows = np.empty((*batch, 21))
    rows[..., EYE], rows[..., ROTATION] = eye, rotation.reshape(*rotation.shape[:-2], 9)
    rows[..., LENS], rows[..., NEAR], rows[..., FAR] = lens, near, far
    return rows


def intrinsics(rows: Floats, size: tuple[int, int]) -> Floats:
    """Return the (N, 3, 3) K of (N, 21) rows, with pixel centres at 0.5."""
    K = rows[:, LENS] @ _intrinsics_from_lens(size)
    K[:, 8] = 1
    return K.reshape(-1, 3, 3)


@lru_cache(maxsize=16)
def _intrinsics_from_lens(size: tuple[int, int]) -> Floats:
    spread = np.zeros((7, 9))
    spread[0, 0] = spread[2, 1] = spread[5, 2] = size[0]
    spread[1, 4] = spread[3, 0] = spread[3, 4] = spread[6, 5] = size[1]
    spread[4, 0] = spread[4, 4] = min(size)
    return spread


def transformed(rows: Floats, matrix: Floats, orthographic: bool) -> Floats:
    """Return (N, 21) rows carried along by a (4, 4) matrix that scales evenly."""
    linear = matrix[:3, :3]
    factor = np.linalg.norm(linear[0])
    check_rotations(linear / (factor or 1), "matrix, apart from an even scale,")
    moved = rows.copy()
    moved[:, EYE] = rows[:, EYE] @ linear.T + matrix[:3, 3]
    moved[:, ROTATION] = (rows[:, ROTATION].reshape(-1, 3, 3) @ (linear.T / factor)).reshape(-1, 9)
    moved[:, [NEAR, FAR]] *= factor
    if orthographic:
        moved[:, LENS][:, :5] /= factor
    return moved


def nonzero(vectors: ArrayLike, name: str) -> Floats:
    """Return (3,) or (N, 3) finite vectors, none of them 0."""
    checked = finite(vectors, name, (3,), ("N", 3))
    if _has_zero(checked):
        raise ValueError(located(f"{name} must not be (0, 0, 0)", ~checked.any(axis=-1)))
    return checked


def aimed(eye: ArrayLike, target: ArrayLike, up: ArrayLike) -> tuple[Floats, Floats]:
    """Return the eye and rotation of a camera that looks at a target."""
    start, end = finite(eye, "eye", (3,), ("N", 3)), finite(target, "target", (3,), ("N", 3))
    above = nonzero(up, "up")
    _batch(start.shape[:-1], end.shape[:-1], above.shape[:-1])
    forward = end - start
    if _has_zero(forward):
        message = "eye and target must differ, or there is no direction to look in"
        raise ValueError(located(message, ~forward.any(axis=-1)))
    return start, look_along(forward, above)


def extrinsic(R: Optional, t: Optional) -> tuple[Floats, Floats]:
    """Return the eye and rotation for x_cam = R x + t."""
    rotation = np.eye(3) if R is None else numeric(R, "R")
    if rotation.shape in ((3,), (3, 1), (1, 3)):
        raise ValueError("R must be a (3, 3) matrix: turn a rotation vector into one with cv2.Rodrigues")
    rotation = finite(rotation, "R", (3, 3), ("N", 3, 3))
    check_rotations(rotation, "R")
    shift = np.zeros(3) if t is None else finite(t, "t", (3,), (3, 1), ("N", 3), ("N", 3, 1))
    column = shift if shift.shape[-1] == 1 else shift[..., None]
    _batch(rotation.shape[:-2], column.shape[:-2])
    # Not the transpose, so that x_cam is exact for an R that was rounded.
    return -(np.linalg.inv(rotation) @ column)[..., 0], rotation


def posed(world_from_camera: ArrayLike) -> tuple[Floats, Floats]:
    """Return the eye and rotation of a pose in OpenGL axes."""
    pose = affine(world_from_camera, "world_from_camera", (4, 4), ("N", 4, 4))
    axes = normalized(pose[..., :3, :3].swapaxes(-1, -2))
    check_rotations(axes, "world_from_camera, apart from its position and scale,")
    return pose[..., :3, 3], axes * [[1], [-1], [-1]]


def perspective(fov: ArrayLike, shorter_side: bool = False) -> Floats:
    """Return the lens with a field of view in degrees, over the picture's height or its shorter side."""
    degrees = finite(fov, "fov", (), ("N",))[()]
    if np.count_nonzero(bad := (degrees <= 0) | (degrees >= 180)):
        raise ValueError(located("fov must be between 0 and 180 degrees", bad, degrees))
    focal = 0.5 / np.tan(degrees * (math.pi / 360))
    return focal[..., None] * (_SHORTER_SIDE if shorter_side else _VERTICAL) + _CENTRED


def parallel(height: ArrayLike) -> Floats:
    """Return the orthographic lens that sees `height` scene units."""
    heights = finite(height, "height", (), ("N",))
    if np.count_nonzero(bad := heights <= 0):
        raise ValueError(located("height must be above 0", bad, heights))
    return _VERTICAL / heights[..., None] + _CENTRED


def calibrated(K: ArrayLike, size: tuple[int, int], pixel_center: float) -> Floats:
    """Return the lens of OpenCV intrinsics for a picture of `size`."""
    matrix = finite(K, "K", (3, 3), ("N", 3, 3))
    last = matrix[..., 2:, 2:]
    if (bad := (last == 0) | (np.abs(np.tril(matrix, -1)) > 1e-6 * np.abs(last))).any():
        message = "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]: it is singular or transposed"
        raise ValueError(located(message, np.any(bad, axis=(-2, -1))))
    fx, skew, cx, _, fy, cy = (matrix / last)[..., :2, :].reshape(*matrix.shape[:-2], 6).T
    if np.count_nonzero(bad := (fx == 0) | (fy == 0)):
        raise ValueError(located("K must have focal lengths fx and fy other than 0: it is singular", bad))
    (width, height), shift = size, 0.5 - pixel_center
    lens = np.stack([fx, fy, skew, 0 * fx, 0 * fx, cx + shift, cy + shift], axis=-1)
    return lens / (width, height, width, 1, 1, width, height)


def weak(scale: ArrayLike, translation: ArrayLike) -> tuple[tuple[Floats, Floats], Floats]:
    """Return the eye and rotation, and the lens, of a weak-perspective camera."""
    scales = finite(scale, "scale", (), ("N",), ("N", 1), ("N", 2))
    if (bad := scales <= 0).any():
        raise ValueError(located("scale must be above 0", bad, scales))
    across, down = (scales[:, 0], scales[:, -1]) if scales.ndim == 2 else (scales, scales)
    lens = (across[..., None] * _ACROSS + down[..., None] * _DOWN) / 2 + _CENTRED
    return (finite(translation, "translation", (2,), ("N", 2)) @ -np.eye(2, 3), np.eye(3)), lens


def planes(near: Optional, far: Optional, orthographic: bool) -> tuple[Floats, Floats]:
    """Return the least and greatest depths that are drawn."""
    if near is None and far is None:
        return _NO_NEAR, _NO_FAR
    least = _NO_NEAR if near is None else numeric(near, "near", (), ("N",))
    most = _NO_FAR if far is None else numeric(far, "far", (), ("N",))
    _batch(least.shape, most.shape)
    if not (good := least >= (-math.inf if orthographic else 0)).all():
        message = "near must be a number, and negative only for an orthographic camera"
        raise ValueError(located(message, ~good, least))
    if not (good := most > least).all():
        near_there = np.broadcast_to(least, good.shape).flat[good.argmin()]
        raise ValueError(located(f"far must be greater than near, which is {near_there}", ~good, most))
    return least, most


def _has_zero(vectors: Floats) -> bool:
    return not (np.count_nonzero(vectors) if vectors.ndim == 1 else vectors.any(axis=1).all())


def _batch(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the leading shape, () or (N,), that arguments with these leading shapes have together."""
    counts = set(shapes) - {(), (1,)}
    if len(counts) > 1:
        found = " and ".join(str(count) for (count,) in sorted(counts))
        raise ValueError(f"a camera's arguments must have the same number of views, not {found}")
    return counts.pop() if counts else max(shapes)
