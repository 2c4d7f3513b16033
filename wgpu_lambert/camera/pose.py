"""Where a camera stands and which way it faces, from each of the ways in which users give that."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Floats, finite, located, numeric
from .._util.transform import affine, check_rotations, look_along, normalized


class Pose(NamedTuple):
    """A camera's (3,) position in the world and its (3, 3) camera-from-world rotation, in OpenCV axes.

    Either may have a leading N.
    """

    eye: Floats
    rotation: Floats


def nonzero_vectors(vectors: ArrayLike, name: str) -> Floats:
    """Return (3,) or (N, 3) finite vectors, none of them 0."""
    checked = finite(vectors, name, (3,), ("N", 3))
    if _has_zero(checked):
        raise ValueError(located(f"{name} must not be (0, 0, 0)", ~checked.any(axis=-1)))
    return checked


def look_at_pose(eye: ArrayLike, target: ArrayLike, up: ArrayLike) -> Pose:
    """Return the pose of a camera that looks at a target."""
    start, end = finite(eye, "eye", (3,), ("N", 3)), finite(target, "target", (3,), ("N", 3))
    above = nonzero_vectors(up, "up")
    batch_shape(start.shape[:-1], end.shape[:-1], above.shape[:-1])
    forward = end - start
    if _has_zero(forward):
        message = "eye and target must differ, or there is no direction to look in"
        raise ValueError(located(message, ~forward.any(axis=-1)))
    return Pose(start, look_along(forward, above))


def opencv_pose(R: ArrayLike | None, t: ArrayLike | None) -> Pose:
    """Return the pose for OpenCV's extrinsics, x_cam = R x + t."""
    rotation = np.eye(3) if R is None else numeric(R, "R")
    if rotation.shape in ((3,), (3, 1), (1, 3)):
        raise ValueError("R must be a (3, 3) matrix: turn a rotation vector into one with cv2.Rodrigues")
    rotation = finite(rotation, "R", (3, 3), ("N", 3, 3))
    check_rotations(rotation, "R")
    shift = np.zeros(3) if t is None else finite(t, "t", (3,), (3, 1), ("N", 3), ("N", 3, 1))
    column = shift if shift.shape[-1] == 1 else shift[..., None]
    batch_shape(rotation.shape[:-2], column.shape[:-2])
    # The true inverse, not the transpose, keeps x_cam exact even if the entries of R were rounded.
    return Pose(-(np.linalg.inv(rotation) @ column)[..., 0], rotation)


def opengl_pose(world_from_camera: ArrayLike, name: str = "world_from_camera") -> Pose:
    """Return the pose of a (4, 4) matrix in OpenGL axes."""
    pose = affine(world_from_camera, name, (4, 4), ("N", 4, 4))
    axes = normalized(pose[..., :3, :3].swapaxes(-1, -2))
    check_rotations(axes, f"{name}, apart from its position and scale,")
    return Pose(pose[..., :3, 3], axes * [[1], [-1], [-1]])  # OpenCV's Y and Z are opposite to OpenGL's


def weak_perspective_pose(translation: ArrayLike) -> Pose:
    """Return the pose that looks along +Z and sees the world moved by a (2,) `translation` in x and y."""
    return Pose(finite(translation, "translation", (2,), ("N", 2)) @ -np.eye(2, 3), np.eye(3))


def _has_zero(vectors: Floats) -> bool:
    return not (np.count_nonzero(vectors) if vectors.ndim == 1 else vectors.any(axis=1).all())


def batch_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the leading shape, () or (N,), that arguments with these leading shapes have together."""
    counts = set(shapes) - {(), (1,)}
    if len(counts) > 1:
        found = " and ".join(str(count) for (count,) in sorted(counts))
        raise ValueError(f"a camera's arguments must have the same number of views, not {found}")
    return counts.pop() if counts else max(shapes)
