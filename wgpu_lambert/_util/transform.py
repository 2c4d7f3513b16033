"""Rotations and affine matrices. Quaternions are (x, y, z, w); matrices act on column vectors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Array, Dimensions, Floats, finite, located

Vector = tuple[float, float, float]

_ROTATION_TOLERANCE = 1e-2  # admits a matrix that was printed with three decimals
_LAST_ROW_TOLERANCE = 1e-5
_IDENTITY = np.eye(3)
_LAST_ROW = np.array([0.0, 0.0, 0.0, 1.0])


def unit_vector(value: Any, name: str) -> Vector:
    """Return the three numbers in `value`, scaled to length 1."""
    x, y, z = finite(value, name, (3,)).tolist()
    length = math.hypot(x, y, z)
    if length == 0:
        raise ValueError(f"{name} must not be (0, 0, 0)")
    return x / length, y / length, z / length


def normalized(vectors: Array) -> Array:
    """Return (..., 3) vectors scaled to length 1. Those of no length become 0."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def cross(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Return a x b for vectors given as three components, each a number or an array."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def dot(a: Any, b: Any) -> Any:
    """Return a . b for vectors given as three components, each a number or an array."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def affine(value: Any, name: str, *shapes: Dimensions) -> Floats:
    """Return `value` as finite (..., 4, 4) matrices whose last row is (0, 0, 0, 1)."""
    matrices = finite(value, name, *shapes)
    check_last_rows(matrices, name)
    return matrices


def check_last_rows(matrices: Array, name: str) -> None:
    """Raise unless the last row of each of finite (..., 4, 4) matrices is (0, 0, 0, 1)."""
    errors = matrices[..., 3, :] - _LAST_ROW
    if np.count_nonzero(errors) and np.abs(errors, out=errors).max() > _LAST_ROW_TOLERANCE:
        wanted = f"{name} must have the last row (0, 0, 0, 1) and its translation in the last column"
        raise ValueError(located(f"{wanted}: it may be transposed", errors.max(-1) > _LAST_ROW_TOLERANCE))


def joined(linear: Array, translation: Array) -> Floats:
    """Return the (..., 4, 4) matrices of (..., 3, 3) linear parts and (..., 3) translations."""
    matrices = np.empty((*linear.shape[:-2], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, :] = linear, translation, _LAST_ROW
    return matrices


def product(matrices: Floats) -> Floats:
    """Return the (4, 4) product of (M, 4, 4) matrices, M > 0, with the first on the left."""
    while len(matrices) > 1:
        pairs = matrices[:-1:2] @ matrices[1::2]
        if len(matrices) % 2:
            pairs[-1] = pairs[-1] @ matrices[-1]
        matrices = pairs
    return matrices[0]


def check_rotations(matrices: Floats, name: str) -> None:
    """Raise unless each of (..., 3, 3) matrices is a rotation."""
    errors = np.abs(matrices @ matrices.swapaxes(-1, -2) - _IDENTITY)
    if np.count_nonzero(too_far := errors > _ROTATION_TOLERANCE):
        message = f"{name} must be a rotation, with axes of length 1 at right angles"
        raise ValueError(located(message, too_far.any(axis=(-2, -1))))
    x, y, z = matrices.tolist() if matrices.ndim == 2 else np.moveaxis(matrices, (-2, -1), (0, 1))
    if np.count_nonzero(mirrors := dot(cross(x, y), z) < 0):
        raise ValueError(
            located(f"{name} must be a rotation, but it mirrors: its determinant is -1", mirrors)
        )


def quaternion(value: Any, name: str) -> list[float]:
    """Return the unit quaternion for a quaternion of any length or a (3, 3) rotation matrix."""
    rotation = finite(value, name, (4,), (3, 3))
    if rotation.ndim == 2:
        check_rotations(rotation, name)
        return quaternion_from_matrix(rotation).tolist()
    parts = rotation.tolist()
    length = math.hypot(*parts)
    if length == 0:
        raise ValueError(f"{name} must not be all zeros: no rotation is (0, 0, 0, 1)")
    return [part / length for part in parts]


def quaternion_from_axis_angle(axis: Any, degrees: float) -> Floats:
    """Return the (4,) quaternion that turns counter-clockwise by `degrees` about the (3,) `axis`."""
    half = math.radians(degrees) / 2
    return np.append(np.multiply(unit_vector(axis, "axis"), math.sin(half)), math.cos(half))


def quaternion_from_matrix(rotation: Floats) -> Floats:
    """Return the (4,) unit quaternion, with w >= 0, of a (3, 3) rotation."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # This is 4 q q^T. Its row with the largest diagonal gives q with the least rounding.
    products = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    row = products[products.diagonal().argmax()]
    return row / (np.linalg.norm(row) * (-1 if row[3] < 0 else 1))


def linear_from_parts(rotation: Sequence[float], scale: Sequence[float] = (1, 1, 1)) -> Floats:
    """Return the (3, 3) matrix that scales along each axis, then turns by a unit quaternion."""
    (x, y, z, w), (sx, sy, sz) = rotation, scale
    return np.array(
        [
            [(1 - 2 * (y * y + z * z)) * sx, 2 * (x * y - z * w) * sy, 2 * (x * z + y * w) * sz],
            [2 * (x * y + z * w) * sx, (1 - 2 * (x * x + z * z)) * sy, 2 * (y * z - x * w) * sz],
            [2 * (x * z - y * w) * sx, 2 * (y * z + x * w) * sy, (1 - 2 * (x * x + y * y)) * sz],
        ]
    )


def rotation_about(axis: Floats, degrees: float) -> Floats:
    """Return the (3, 3) matrix that turns counter-clockwise about a (3,) axis."""
    return linear_from_parts(quaternion_from_axis_angle(axis, degrees).tolist())


def parts_from_linear(linear: Floats) -> tuple[Floats, Floats]:
    """Return the nearest (4,) quaternion and (3,) scale of a (3, 3) matrix. A mirror negates x's scale."""
    scale = np.linalg.norm(linear, axis=0)
    axes = normalized(linear.T).T
    if np.linalg.det(axes) < 0:
        scale[0] *= -1
        axes[:, 0] *= -1
    left, _, right = np.linalg.svd(axes)
    if np.linalg.det(left @ right) < 0:  # a flattened axis can point either way
        left[:, 2] *= -1
    return quaternion_from_matrix(left @ right), scale


def look_along(forward: Floats, up: Floats) -> Floats:
    """Return (..., 3, 3) camera-from-world rotations in OpenCV axes, from nonzero (3,) or (N, 3) vectors."""
    # For a single view, Python floats are several times faster than arrays of three numbers.
    ahead, above = (_unit(vector.tolist() if vector.ndim == 1 else vector.T) for vector in (forward, up))
    right = cross(ahead, above)
    parallel = dot(right, right) < 1e-16
    if np.count_nonzero(parallel):
        # Looking along `up` leaves the roll open. Take that of a camera that tilted there from the front.
        other = np.asarray(dot(ahead, above))[..., None] * front_of(up)
        right = tuple(np.where(parallel, *pair) for pair in zip(cross(ahead, other.T), right, strict=True))
    right = _unit(right)
    components = (*right, *cross(ahead, right), *ahead)
    if forward.ndim == up.ndim == 1:
        return np.array(components).reshape(3, 3)
    return np.stack(np.broadcast_arrays(*components), axis=-1).reshape(-1, 3, 3)


def front_of(up: Floats) -> Floats:
    """Return the (..., 3) unit vectors that models face, given their `up`: +Z, or -Y where Z is up."""
    up = normalized(up)
    front = np.where(np.abs(up[..., 2:]) > 0.9, up[..., 2:] * (0, -1, 0), (0, 0, 1))
    return normalized(front - up * (front * up).sum(-1, keepdims=True))


def _unit(vector: Any) -> tuple[Any, Any, Any]:
    """Return `normalized` for a nonzero vector given as three components, each a number or an array."""
    length = dot(vector, vector) ** 0.5
    return vector[0] / length, vector[1] / length, vector[2] / length
