"""Choosing where a camera stands so that it sees the whole of a snapshot."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._util.arrays import Array, Floats, flag
from .._util.grouping import blocks
from .._util.transform import front_of, normalized
from ..snapshot.bounds import outline, thinned
from ..snapshot.snapshot import Snapshot

# From an orthographic camera to the centre, in radii: about as far as a usual one stands.
PARALLEL_DISTANCE = 3
USUAL_FOV = 40  # of automatic views, in degrees
_FILL = 0.92  # the fraction of the picture's width or height that the model spans
_MARGIN_PIXELS = 1.5  # the least margin between the model and the border, however small the picture
_LEAST_GAP = 0.5  # the least distance from the eye to the model, in radii: it matters for a rod seen end on
_MOST_PRODUCTS = 1 << 22  # views times points that are computed at a time
_MOST_FITTED_VIEWS = 4096  # more views see a model from every side, so its bounding sphere fits as well


def fov_or_usual(fov: Any, orthographic: bool) -> Any:
    """Return the field of view of an automatic camera, or None for an orthographic one."""
    if not flag(orthographic, "orthographic"):
        return USUAL_FOV if fov is None else fov
    if fov is not None:
        raise ValueError("an orthographic view has no field of view: give fov or orthographic, not both")
    return None


def directions_at(azimuth: Array, elevation: Array, up: Floats) -> Floats:
    """Return (..., 3) unit vectors toward a camera.

    `azimuth` is in degrees round `up` from the front, and `elevation` in degrees above the horizon.
    """
    up = normalized(up)
    front = front_of(up)
    turn, tilt = np.radians(azimuth)[..., None], np.radians(elevation)[..., None]
    return np.cos(tilt) * (np.cos(turn) * front + np.sin(turn) * np.cross(up, front)) + np.sin(tilt) * up


def directions_and_ups_at(azimuth: Array, elevation: Array, up: Floats) -> tuple[Floats, Floats]:
    """Return `directions_at`, and the (..., 3) vectors that are up in those cameras' pictures."""
    # The scene's up would fail for a view from straight above. The direction of growing elevation never does.
    return directions_at(azimuth, elevation, up), directions_at(azimuth, elevation + 90, up)


def frustum_slopes(snapshot: Snapshot, size: tuple[int, int], fov: float | Floats) -> Floats:
    """Return the (..., 2) greatest |x| / z and |y| / z at which a vertex leaves a margin in the picture."""
    margin = _MARGIN_PIXELS + max((shape.pixel_width for shape in snapshot.shapes), default=0) / 2
    sides = np.array(size, dtype=np.float64)
    return (
        np.tan(np.asarray(fov)[..., None] * (math.pi / 360))
        * sides
        / size[1]
        * np.clip(1 - 2 * margin / sides, 0.05, _FILL)
    )


def centred_outline(snapshot: Snapshot) -> tuple[Floats, Floats, float]:
    """Return the (3,) centre of what is drawn, its (3, M) outline relative to that, and its radius.

    A single point has no radius, so it is given one large enough to survive rounding at its position.
    """
    points = outline(snapshot)
    if points.shape[1] == 0:
        points = np.zeros((3, 1))
    centre = (points.min(axis=1) + points.max(axis=1)) / 2
    points -= centre[:, None]
    radius = math.sqrt(np.einsum("im,im->m", points, points).max())
    offset = float(np.abs(centre).max())
    return centre, points, radius if radius > 1e-13 * offset else max(offset, 1.0)


def tight_eye(snapshot: Snapshot, rotation: Floats, slopes: Floats) -> Floats:
    """Return the nearest (3,) eye from which a camera with that rotation has everything in view, centred."""
    centre, points, radius = centred_outline(snapshot)
    # Slide each side plane of the frustum in until it touches the points. Each opposite pair then meets at
    # some depth, and the eye goes to the farthest back of those.
    (wide, tall), least = slopes, np.full(5, np.inf)
    planes = np.array([(1, 0, wide), (-1, 0, wide), (0, 1, tall), (0, -1, tall), (0, 0, 1)])
    for block in blocks(points.shape[1]):  # in place, as allocating would cost more than the arithmetic
        points[:, block] = turned = rotation @ points[:, block]
        least = np.minimum(least, (planes @ turned).min(axis=1))
    depth = min(least[4] - _LEAST_GAP * radius, *(least[0:4:2] + least[1:4:2]) / (2 * slopes))
    *across, ahead = points
    ahead -= depth
    scratch = np.empty_like(ahead)
    return (
        centre
        + np.array([*(_centring_offset(values, ahead, scratch) for values in across), depth]) @ rotation
    )


def parallel_view(snapshot: Snapshot, rotation: Floats, size: tuple[int, int]) -> tuple[Floats, float]:
    """Return the (3,) eye and the height of the orthographic camera that has everything in view, centred."""
    centre, points, radius = centred_outline(snapshot)
    turned = rotation[:2] @ points
    low, high = turned.min(axis=1), turned.max(axis=1)
    height = float(((high - low) / parallel_slopes(snapshot, size)).max())
    eye = centre + np.array([*(low + high) / 2, -PARALLEL_DISTANCE * radius]) @ rotation
    return eye, height if height > 1e-6 * radius else radius


def parallel_slopes(snapshot: Snapshot, size: tuple[int, int]) -> Floats:
    """Return the (2,) width and height that vertices may span in an orthographic view of height 1."""
    return frustum_slopes(snapshot, size, 90)


def least_height(points: Floats, radius: float, rotations: Floats, slopes: Floats) -> float:
    """Return the least height at which (N, 3, 3) orthographic cameras that face the origin see the points."""
    if len(rotations) > _MOST_FITTED_VIEWS:
        return 2 * radius / slopes.min()
    reach = 0.0
    for _, axes, some in _in_parts(rotations[:, :2] / slopes[:, None], points):
        spans: Floats = axes.reshape(-1, 3) @ some
        reach = max(reach, float(np.abs(spans).max()))
    return 2 * reach if reach > 1e-6 * radius else radius


def _in_parts(rotations: Floats, points: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield a few of the views at a time, with their rotations and the points to fit them to."""
    if len(rotations) * points.shape[1] > 4 * _MOST_PRODUCTS:
        points = thinned(points.T, 1 << 15).T
    step = max(_MOST_PRODUCTS // (4 * points.shape[1]), 1)
    for start in range(0, len(rotations), step):
        yield slice(start, start + step), rotations[start : start + step], points


def _centring_offset(values: Floats, depths: Floats, scratch: Floats) -> float:
    """Return where along one axis the eye must be for points at these `values` and depths to look centred."""
    offset, pair = 0.0, None
    for _ in range(8):  # it settles as soon as the two outermost points stay the same
        projected = np.divide(np.subtract(values, offset, out=scratch), depths, out=scratch)
        outermost = [projected.argmin(), projected.argmax()]
        if outermost == pair:
            break
        offset, pair = float(np.average(values[outermost], weights=1 / depths[outermost])), outermost
    return offset


def least_distances(points: Floats, radius: float, rotations: Floats, slopes: Floats) -> Floats:
    """Return the (N,) least distances from which (N, 3, 3) cameras that face the origin see (3, M) points.

    `slopes` is (2,) or (N, 2).
    """
    slopes = np.broadcast_to(slopes, (len(rotations), 2))
    if len(rotations) > _MOST_FITTED_VIEWS:
        return radius * np.maximum(np.hypot(1, 1 / slopes.min(axis=1)), 1 + _LEAST_GAP)
    distances = np.empty(len(rotations))
    for views, axes, some in _in_parts(rotations, points):
        right, down, ahead = axes.swapaxes(0, 1)
        across = right / slopes[views, :1], down / slopes[views, 1:]
        sides = np.concatenate([sign * axis - ahead for axis in across for sign in (1, -1)])
        to_fit = (sides @ some).max(axis=1).reshape(4, -1).max(axis=0)
        distances[views] = np.maximum(to_fit, _LEAST_GAP * radius - (ahead @ some).min(axis=1))
    return distances
