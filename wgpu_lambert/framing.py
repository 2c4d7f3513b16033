"""Choosing where a camera stands so that it sees the whole of a snapshot."""

import math

import numpy as np

from .arrays import Array, Floats
from .bounds import outline, thinned
from .snapshot import Snapshot
from .transform import front_of, normalized

_FILL = 0.92  # of the picture's width or height
_CLEAR_PIXELS = 1.5  # between the model and the border, however small the picture
_STAND_BACK = 0.5  # the least gap to the nearest point, in radii, for a model that is seen end on
_MOST_PRODUCTS = 1 << 22  # views x points worked out at a time
_MOST_FITTED_VIEWS = 4096  # more than these see a model from every side, so its sphere is as good

# Views in order of preference: (azimuth, elevation) in degrees.
_AZIMUTHS = (35, -35, 145, -145, 65, -65)
_CANDIDATES = np.array([(azimuth, elevation) for elevation in (22, 50, -22, -50) for azimuth in _AZIMUTHS])
_GOOD_ENOUGH = 0.55  # of the best view's score
_BACKS_IN_THE_WHOLE, _BACKS_IN_A_SAMPLE = 1.25, 4  # by area, for each front; a sample needs room for chance
_FROM_BEHIND_WORTH = 0.5
_FROM_BELOW_WORTH = 0.45
_SAMPLED_ITEMS, _SAMPLED_PRIMITIVES = 32, 4096
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def directions_at(azimuth: Array, elevation: Array, up: Floats) -> Floats:
    """Return (..., 3) unit vectors toward a camera, by degrees round `up` from the front, and above level."""
    up = normalized(up)
    front = front_of(up)
    turn, tilt = np.radians(azimuth)[..., None], np.radians(elevation)[..., None]
    return np.cos(tilt) * (np.cos(turn) * front + np.sin(turn) * np.cross(up, front)) + np.sin(tilt) * up


def stance_at(azimuth: Array, elevation: Array, up: Floats) -> tuple[Floats, Floats]:
    """Return `directions_at`, and the (..., 3) vectors that are up in those cameras' pictures."""
    # From straight above the scene's own up is of no use, so take the way in which elevation grows.
    return directions_at(azimuth, elevation, up), directions_at(azimuth, elevation + 90, up)


def telling_direction(snapshot: Snapshot, up: Floats) -> Floats:
    """Return the (3,) direction of an oblique view: the usual one, unless others show much more."""
    directions = directions_at(_CANDIDATES[:, 0], _CANDIDATES[:, 1], up)
    snapshot = snapshot.views(0, 1)
    low, high = snapshot.reach.offsets
    sizes = np.nan_to_num((high - low)[0] @ np.ones(3), nan=-1)
    items = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= 0)]
    if len(items) == 0:
        return directions[0]
    items = items[np.linspace(0, len(items) - 1, min(len(items), _SAMPLED_ITEMS)).astype(int)]
    areas, points, sampled = np.zeros((2, len(directions))), [], len(items) == _SAMPLED_ITEMS
    for item in items.tolist():
        corners, weight = _sample(snapshot, item, _SAMPLED_PRIMITIVES // len(items))
        points.append(corners.reshape(-1, 3) + snapshot.translation[0, item])
        if corners.shape[1] == 3:
            areas += weight * _seen_areas(snapshot, item, corners, directions)
            sampled |= weight > 1
    # A closed surface turns as many backs as fronts to any view. More mean the wrong side of an open one.
    fronts, backs = areas
    from_behind = backs > fronts * (_BACKS_IN_A_SAMPLE if sampled else _BACKS_IN_THE_WHOLE)
    scores = (fronts + backs) * np.where(from_behind, _FROM_BEHIND_WORTH, 1)
    if not scores.any():
        scores = _spread(np.concatenate(points), directions)
    scores *= np.where(_CANDIDATES[:, 1] < 0, _FROM_BELOW_WORTH, 1)
    return directions[np.argmax(scores >= _GOOD_ENOUGH * scores.max())]


def _sample(snapshot: Snapshot, item: int, most: int) -> tuple[Floats, float]:
    """Return some of an item's primitives as (M, 3|2|1, 3) turned corners, and how many each stands for."""
    index = int(snapshot.items.shape[item])
    shape = snapshot.shapes[index]
    vertices = snapshot.vertices[index][0] if index in snapshot.vertices else shape.vertices
    primitives = shape.layout.topology.primitives
    if shape.count > most:  # an even stride could fall in step with a grid
        primitives = primitives[(np.arange(most) * _GOLDEN_RATIO % 1 * shape.count).astype(int)]
    corners = vertices[primitives]
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    turned = corners.reshape(-1, 3) @ snapshot.linear[0, item].T
    return turned.reshape(corners.shape), max(shape.count / most, 1)


def _seen_areas(snapshot: Snapshot, item: int, corners: Floats, directions: Floats) -> Floats:
    """Return the (2, D) areas of (M, 3, 3) triangles that show the meant side and the other, by direction."""
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) @ directions.T
    front, back = np.maximum(areas, 0).sum(axis=0), np.maximum(-areas, 0).sum(axis=0)
    if np.linalg.det(snapshot.linear[0, item]) < 0:
        front, back = back, front
    cull = snapshot.items.materials[snapshot.items.material[item]].cull
    return np.array({"back": (front, 0 * back), "front": (back, 0 * front), "none": (front, back)}[cull])


def _spread(points: Floats, directions: Floats) -> Floats:
    """Return how widely (M, 3) points scatter, seen from each direction: in area, or else in length."""
    if len(points) == 0:
        return np.zeros(len(directions))
    offsets = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    a, b, c = np.maximum(variances, 1e-6 * variances.max())
    return np.sqrt((directions @ axes) ** 2 @ (b * c, a * c, a * b))


def frustum_slopes(snapshot: Snapshot, size: tuple[int, int], fov: float) -> Floats:
    """Return the greatest |x| / z and |y| / z at which a vertex leaves a margin in the picture."""
    margin = _CLEAR_PIXELS + max((shape.size for shape in snapshot.shapes), default=0) / 2
    sides = np.array(size, dtype=np.float64)
    return math.tan(math.radians(fov) / 2) * sides / size[1] * np.clip(1 - 2 * margin / sides, 0.05, _FILL)


def centred_outline(snapshot: Snapshot) -> tuple[Floats, Floats, float]:
    """Return the (3,) centre of what is drawn, its (3, M) outline about that, and its radius.

    A lone point, which looks the same from any distance, is given a radius that its coordinates can resolve.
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
    *across, ahead = rotation @ points
    # Pushing two opposite sides of the frustum against the points fixes the eye along one axis, and in depth.
    depth = ahead.min() - _STAND_BACK * radius
    for values, slope in zip(across, slopes, strict=True):
        depth = min(depth, ((values + slope * ahead).min() - (values - slope * ahead).max()) / (2 * slope))
    ahead -= depth
    return centre + np.array([*(_middle(values, ahead) for values in across), depth]) @ rotation


def _middle(values: Floats, depths: Floats) -> float:
    """Return the offset at which points with these coordinates and depths project evenly about 0."""
    offset, pair = 0.0, None
    for _ in range(8):  # it settles as soon as the two outermost points stay the same
        projected = (values - offset) / depths
        outermost = [projected.argmin(), projected.argmax()]
        if outermost == pair:
            break
        offset, pair = float(np.average(values[outermost], weights=1 / depths[outermost])), outermost
    return offset


def common_distance(points: Floats, radius: float, rotations: Floats, slopes: Floats) -> float:
    """Return the least distance from which (N, 3, 3) cameras, facing the origin, all see (3, M) points."""
    if len(rotations) > _MOST_FITTED_VIEWS:
        return radius * max(math.hypot(1, 1 / slopes.min()), 1 + _STAND_BACK)
    if len(rotations) * points.shape[1] > 4 * _MOST_PRODUCTS:
        points = thinned(points.T, 1 << 15).T
    distance, step = 0.0, max(_MOST_PRODUCTS // (4 * points.shape[1]), 1)
    for start in range(0, len(rotations), step):
        right, down, ahead = rotations[start : start + step].swapaxes(0, 1)
        sides = np.concatenate(
            [sign * axis - ahead for axis in (right / slopes[0], down / slopes[1]) for sign in (1, -1)]
        )
        distance = max(distance, (sides @ points).max(), _STAND_BACK * radius - (ahead @ points).min())
    return float(distance)
