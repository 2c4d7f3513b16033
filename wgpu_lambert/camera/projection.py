"""Points to pixels and pixels to rays, for views of every kind.

`records` are (N,) `PARAMETERS`, and `K` is (N, 3, 3) with the first pixel's centre at (0, 0).
"""

import math
from collections.abc import Iterator

import numpy as np

from .._util.arrays import Array, Floats, located
from .._util.transform import normalized
from .distortion import FISHEYE, OPENCV, PANORAMA, distorted, reaches, undistorted, widest_angle

_RAYS_AT_ONCE = 1 << 14  # so that the solver's temporary arrays stay in the cache

# A calibration has few measurements in the very corners, and sound ones, such as one of KITTI's, fold there.
# So folds are looked for this far in, as fractions of the picture's sides. Pixels past a fold are background.
_CORNERS = 0.02 + 0.96 * np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


def pixels_of(records: Array, K: Floats, orthographic: bool, points: Floats) -> Floats:
    """Return the (N, P, 2) pixels of (P, 3) world points, or NaN where a view has no ray toward one."""
    local = (points - records["eye"][:, None]) @ records["rotation"].swapaxes(1, 2)
    plane = local[..., :2].copy()
    if not orthographic:
        for model, views, coefficients in _by_model(records):
            directions = local[views]
            angles = np.arctan2(np.hypot(directions[..., 0], directions[..., 1]), directions[..., 2])
            is_seen = (angles < widest_angle(model, coefficients)[:, None]) | (model == PANORAMA)
            is_seen &= directions.any(axis=-1)
            landed = distorted(model, coefficients[:, None], directions)
            plane[views] = np.where(is_seen[..., None], landed, np.nan)
    return plane @ K[:, :2, :2].swapaxes(1, 2) + K[:, None, :2, 2]


def rays_of(records: Array, K: Floats, orthographic: bool, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return (N, H, W, 3) world origins and unit directions. A pixel that no ray reaches has direction 0."""
    width, height = size
    plane = _on_plane(K, np.indices((height, width))[::-1].reshape(2, -1).T)
    # The true inverse undoes `pixels_of` even if the entries of a rotation were rounded.
    to_world = np.linalg.inv(records["rotation"]).swapaxes(1, 2)
    origins = records["eye"][:, None].repeat(width * height, axis=1)
    directions = np.zeros_like(origins)
    if orthographic:
        origins += plane @ to_world[:, :2]
        directions[..., 2] = 1
    else:
        for model, views, coefficients in _by_model(records):
            step = max(_RAYS_AT_ONCE // len(views), 1)
            for start in range(0, width * height, step):
                block = views, slice(start, start + step)
                directions[block] = np.nan_to_num(undistorted(model, coefficients[:, None], plane[block]))
    shape = (len(records), height, width, 3)
    return origins.reshape(shape), normalized(directions @ to_world).reshape(shape)


def rays_toward(records: Array, K: Floats, orthographic: bool, pixels: Floats) -> tuple[Floats, Floats]:
    """Return (N, P, 3) origins and unit directions, in each view's own axes, for (N, P, 2) pixels.

    A pixel that no ray reaches takes the outermost ray on its way to the principal point.
    """
    plane = _on_plane(K, pixels)
    origins, directions = np.zeros((2, *plane.shape[:2], 3))
    if orthographic:
        origins[..., :2], directions[..., 2] = plane, 1
        return origins, directions
    for model, views, coefficients in _by_model(records):
        lenses, wanted = coefficients[:, None], plane[views]
        share = reaches(model, lenses, wanted).astype(float)[..., None]
        for step in () if share.all() else 0.5 ** np.arange(1, 13):
            share += step * ((share < 1) & reaches(model, lenses, (share + step) * wanted)[..., None])
        directions[views] = undistorted(model, lenses, share * wanted)
    return origins, directions


def check_folds(records: Array, K: Floats, size: tuple[int, int], batched: bool) -> None:
    """Raise if a lens folds back on itself inside a picture of `size`."""
    corners = _on_plane(K, _CORNERS * size - 0.5)
    folds, angles = np.zeros(len(records), bool), np.zeros(len(records))
    for model, views, coefficients in _by_model(records):
        angles[views] = widest_angle(model, coefficients)
        if model in (OPENCV, FISHEYE):
            folds[views] = ~reaches(model, coefficients[:, None], corners[views]).all(axis=1)
    # A fisheye's picture often has dark corners, where its calibration means nothing.
    folds &= angles < math.pi / 2
    if folds.any():
        message = (
            f"the lens folds back on itself inside the picture, {math.degrees(angles[folds.argmax()]):.1f} "
            "degrees from its axis: check the order of the coefficients, and that K is for this size"
        )
        raise ValueError(located(message, folds if batched else folds[0]))


def _on_plane(K: Floats, pixels: Array) -> Floats:
    """Return the (N, P, 2) plane coordinates of (P, 2) or (N, P, 2) pixels."""
    return (pixels - K[:, None, :2, 2]) @ np.linalg.inv(K[:, :2, :2]).swapaxes(1, 2)


def _by_model(records: Array) -> Iterator[tuple[int, Array, Floats]]:
    """Yield each model of lens, the indices of the views that have it, and their coefficients."""
    for model in np.unique(records["model"]).tolist():
        views = np.flatnonzero(records["model"] == model)
        yield model, views, records["coefficients"][views]
