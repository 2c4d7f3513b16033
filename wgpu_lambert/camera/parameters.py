"""What a camera stores for each of its views: a pose, a lens and the range of depths that it draws.

The views of a batch are the records of one array, so that taking some of them is a single slice.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, Floats, located, numeric
from .._util.transform import check_rotations
from .distortion import COEFFICIENT_COUNT
from .lens import LENS_LENGTH, Distortion, zoomed_out
from .pose import Pose, batch_shape

PARAMETERS = np.dtype(
    [
        ("eye", np.float64, 3),  # with "rotation", a `Pose`
        ("rotation", np.float64, (3, 3)),
        ("lens", np.float64, LENS_LENGTH),  # the fields of a `Lens`
        ("near", np.float64),
        ("far", np.float64),
        ("model", np.int64),  # with "coefficients", a `Distortion`; both are 0 for a pinhole
        ("coefficients", np.float64, COEFFICIENT_COUNT),
    ]
)

_WHOLE_RECORD = np.dtype((np.void, PARAMETERS.itemsize))
_NO_NEAR, _NO_FAR = np.array(0.0), np.array(math.inf)


def packed(
    pose: Pose, lens: Floats, near: Floats, far: Floats, distortion: Distortion | None
) -> tuple[Array, bool]:
    """Return (N,) `PARAMETERS`, and whether any argument is a batch. If none is, N is 1."""
    eye, rotation = pose
    batch = batch_shape(eye.shape[:-1], rotation.shape[:-2], lens.shape[:-1], near.shape, far.shape)
    if distortion is not None:
        batch = batch_shape(batch, distortion.coefficients.shape[:-1])
    records = np.zeros(batch or 1, PARAMETERS)
    records["eye"], records["rotation"], records["lens"] = eye, rotation, lens
    records["near"], records["far"] = near, far
    if distortion is not None:
        records["model"], records["coefficients"] = distortion
    return records, bool(batch)


def selected(records: Array, index: slice | Array) -> Array:
    """Return the records that a slice, an array of indices or a mask selects."""
    if isinstance(index, slice):
        return records[index]
    # Without their fields, numpy copies records whole, which is several times faster.
    return records.view(_WHOLE_RECORD)[index].view(PARAMETERS)


def concatenated(parts: list[Array]) -> Array:
    """Return all the records of `parts` in one read-only array."""
    # np.concatenate would first compare the fields of every part, in Python.
    return np.frombuffer(b"".join([part.tobytes() for part in parts]), PARAMETERS)


def transformed(records: Array, matrix: Floats, orthographic: bool) -> Array:
    """Return (N,) `PARAMETERS` carried along by a (4, 4) matrix that scales evenly."""
    linear = matrix[:3, :3]
    factor = float(np.linalg.norm(linear[0]))
    check_rotations(linear / (factor or 1), "matrix, apart from an even scale,")
    moved = records.copy()
    moved["eye"] = records["eye"] @ linear.T + matrix[:3, 3]
    moved["rotation"] = records["rotation"] @ (linear.T / factor)
    moved["near"] *= factor
    moved["far"] *= factor
    if orthographic:  # its lens is in scene units, where a perspective lens is in angles
        moved["lens"] = zoomed_out(records["lens"], factor)
    return moved


def depth_range(near: ArrayLike | None, far: ArrayLike | None, orthographic: bool) -> tuple[Floats, Floats]:
    """Return the least and greatest depths that are drawn."""
    if near is None and far is None:
        return _NO_NEAR, _NO_FAR
    least = _NO_NEAR if near is None else numeric(near, "near", (), ("N",))
    most = _NO_FAR if far is None else numeric(far, "far", (), ("N",))
    batch_shape(least.shape, most.shape)
    if not (good := least >= (-math.inf if orthographic else 0)).all():
        message = "near must be a number, and negative only for an orthographic camera"
        raise ValueError(located(message, ~good, least))
    if not (good := most > least).all():
        near_there = np.broadcast_to(least, good.shape).flat[good.argmin()]
        raise ValueError(located(f"far must be greater than near, which is {near_there}", ~good, most))
    return least, most
