"""Choosing the direction from which the automatic view looks.

A fixed list of directions is scored on a sample of the triangles: by the area seen, by whether that is the
front of the surface, and by how well it is lit. Each test narrows the list, and the first one left is taken.
A flat model, or "sheet", has thresholds of its own, since it vanishes when seen edge on.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, extent, read_only
from .._util.grouping import evenly_spread
from .._util.transform import Vector, cross, dot, normalized
from ..shading.light import DirectionalLight, Light
from ..snapshot.bounds import outline
from ..snapshot.snapshot import Lights, Snapshot
from .framing import directions_at

# The views to choose from, in order of preference: (azimuth, elevation) in degrees.
_AZIMUTHS = (35, -35, 145, -145, 65, -65)
_VIEWS = np.array([(azimuth, elevation) for elevation in (22, 50, -22, -50) for azimuth in _AZIMUTHS])
# Indices into _VIEWS: those at the first elevation, those at the first two, and all.
_A_LITTLE_ABOVE, _ABOVE, _ANYWHERE = np.arange(6), np.arange(12), np.arange(24)

_FLAT = 0.02  # a model is a sheet if its thickness is at most this fraction of its width

# These are fractions of the best view's score. The preferred view is kept if it reaches the _LEAST_ ones,
# and otherwise gives way to the first view that reaches _GOOD.
_GOOD = 0.75
_LEAST_OF_A_SHEET, _LEAST_OF_A_SOLID, _LEAST_LIGHT = 0.55, 0.25, 0.5
# If no view at the preferred elevations reaches these, more elevations are tried.
_NOTHING_OF_A_SHEET, _NOTHING_OF_A_SOLID = 0.4, 0.03

# A view is from behind if back faces exceed front faces by this fraction of the area seen. The threshold is
# higher where only a sample of the triangles is counted, to allow for sampling error.
_BACKS_IN_THE_WHOLE, _BACKS_IN_A_SAMPLE = 0.13, 0.6
_SAMPLED_ITEMS, _SAMPLED_PRIMITIVES = 32, 4096


class _Sample(NamedTuple):
    """Some of the primitives that a snapshot draws, in world space."""

    points: Floats
    """(M, 3): their corners."""
    normals: Floats
    """(3, T) normals of the triangles' front sides, with lengths proportional to the area each represents."""
    two_sided: Array
    """(T,) bools: whether the back is drawn too."""
    is_whole: bool
    """Whether no triangle was left out."""


def best_direction(snapshot: Snapshot, up: Floats) -> Floats:
    """Return the (3,) direction of a view from a little above and a lit side, by preference the front right.

    What is flat may be seen from higher up. Only what shows nothing from above is seen from below.
    """
    directions, horizontal = _directions(tuple(up.tolist()))
    snapshot = snapshot.views(0, 1)
    points, normals, two_sided, is_whole = _sample(snapshot)
    if len(points) == 0:
        return directions[0]
    box = extent(points)
    offsets = points - (centre := box.mean(axis=0))
    offsets -= np.ones(len(offsets)) @ offsets / len(offsets)  # their mean, faster as a product
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    thickness, width, _ = np.ptp(axes.T @ offsets.T, axis=1)
    # A sample may miss a few coarse parts, such as the legs under a table's finely tessellated top.
    flat = thickness <= _FLAT * width and (is_whole or _is_thinner(snapshot, axes[:, 0], _FLAT * width))

    # With a = n . d, a face shows |a| if it is two-sided, and (|a| + a) / 2 if it is not.
    halves = np.where(two_sided, 0, 0.5)
    area_seen = np.abs(directions @ normals) @ (1 - halves) + directions @ (normals @ halves)
    has_area = bool(normals.any())
    if not has_area:
        area_seen = _apparent_area(variances, directions @ axes)
    elevation_sets = (_ABOVE, _ANYWHERE) if flat else (_A_LITTLE_ABOVE, _ABOVE, _ANYWHERE)
    least_area = area_seen.max() * (_NOTHING_OF_A_SHEET if flat else _NOTHING_OF_A_SOLID)
    views = next((each for each in elevation_sets if area_seen[each].max() >= least_area), _ANYWHERE)
    views = _good_enough(views, area_seen, _LEAST_OF_A_SHEET if flat else _LEAST_OF_A_SOLID)

    # From any direction a closed surface has as much back as front. More back means that an open surface,
    # such as a room's walls, is seen from the wrong side. Only the horizontal part of the direction counts,
    # because a missing roof or floor says nothing about which side is the right one.
    excess_of_backs = -horizontal @ (normals @ two_sided)
    from_the_front = excess_of_backs <= area_seen * (_BACKS_IN_THE_WHOLE if is_whole else _BACKS_IN_A_SAMPLE)
    if not flat:  # a room's outside hides its inside, however well it is lit
        views = _good_enough(views, from_the_front, 1)
    if has_area and snapshot.lights.lights:
        toward, strengths = _light_at(centre, math.dist(centre, box[0]), snapshot.lights)
        lit = _lit_sheet(directions, toward, axes[:, 0]) if flat else _lit_ball(directions, toward)
        views = _good_enough(views, lit @ strengths, _LEAST_LIGHT)
    return directions[views[from_the_front[views].argmax()]]


@lru_cache(maxsize=8)
def _directions(up: Vector) -> tuple[Floats, Floats]:
    """Return the (D, 3) unit directions of _VIEWS, and their horizontal components."""
    above = normalized(np.array(up))
    directions = directions_at(_VIEWS[:, 0], _VIEWS[:, 1], above)
    return read_only(directions), read_only(directions - np.outer(directions @ above, above))


def _good_enough(views: Array, scores: Array, least: float) -> Array:
    """Return the `views` whose score is high enough, in the same order.

    That is `least` times the best score if the first view reaches it, and _GOOD times the best otherwise.
    """
    own = scores[views]
    best = max(own.max(), 0)
    return views[own >= best * (least if own[0] >= best * least else _GOOD)] if best else views


def _sample(snapshot: Snapshot) -> _Sample:
    """Return primitives from items of every size, from the largest to the smallest."""
    low, high = snapshot.item_bounds.offsets
    sizes = np.nan_to_num((high - low)[0] @ np.ones(3), nan=-1)
    drawn = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= 0)]
    items = drawn[np.linspace(0, len(drawn) - 1, min(len(drawn), _SAMPLED_ITEMS)).astype(int)]
    points, normals, two_sided = [np.zeros((0, 3))], [np.zeros((3, 0))], [np.zeros(0, dtype=bool)]
    is_whole = len(items) == len(drawn)
    for rank, item in enumerate(items.tolist()):
        corners, weight = _corners(snapshot, item, _SAMPLED_PRIMITIVES // len(items))
        points.append(corners.reshape(-1, 3) + snapshot.translation[0, item])
        if corners.shape[1] < 3:
            continue
        is_whole &= weight == 1
        if rank:  # the largest item is always taken, so it represents only itself
            weight *= (len(drawn) - 1) / (len(items) - 1)
        cull = snapshot.items.materials[snapshot.items.material[item]].cull
        x, y, z = snapshot.linear[0, item].tolist()
        if (dot(cross(x, y), z) < 0) != (cull == "front"):  # a mirror or front culling swaps the sides
            weight = -weight
        first, second, third = corners.transpose(1, 2, 0)
        normals.append(np.multiply(cross(second - first, third - first), weight))
        two_sided.append(np.full(len(corners), cull == "none"))
    return _Sample(np.concatenate(points), np.hstack(normals), np.concatenate(two_sided), is_whole)


def _corners(snapshot: Snapshot, item: int, most: int) -> tuple[Floats, float]:
    """Return the (M, 3|2|1, 3) corners of some of an item's primitives, and how many each represents.

    The corners are in world axes, relative to the item's translation.
    """
    index = int(snapshot.items.shape[item])
    shape, (low, high) = snapshot.shapes[index], snapshot.item_bounds.boxes[index]
    vertices = snapshot.vertices[index][0] if index in snapshot.vertices else shape.vertices
    primitives = shape.layout.topology.primitives
    primitives = primitives.take(evenly_spread(shape.count, most), axis=0)
    corners = vertices.take(primitives, axis=0)
    # The box is round what is drawn, so this leaves out NaN, and collapsed faces that lie far away.
    least, greatest = extent(corners.reshape(-1, 3))
    if not ((least >= low) & (greatest <= high)).all():
        corners = corners[((corners >= low) & (corners <= high)).all(axis=(1, 2))]
    turned = corners.reshape(-1, 3) @ snapshot.linear[0, item].T
    return turned.reshape(corners.shape), max(shape.count / most, 1)


def _is_thinner(snapshot: Snapshot, axis: Floats, limit: float) -> bool:
    """Return whether all that is drawn spans at most `limit` along a unit axis."""
    if (box := snapshot.rough_bounds) is None or np.abs(axis) @ (box[1] - box[0]) <= limit:
        return True
    return bool(np.ptp(axis @ outline(snapshot)) <= limit)


def _apparent_area(variances: Floats, directions: Floats) -> Floats:
    """Return the apparent area of a cloud of points from (D, 3) directions, given in its principal axes.

    The variances along those axes are kept above 0, so that points on a line are scored by apparent length.
    """
    a, b, c = np.maximum(variances, 1e-6 * variances.max())
    return np.sqrt(directions**2 @ (b * c, a * c, a * b))


def _light_at(centre: Floats, radius: float, lights: Lights) -> tuple[Floats, Floats]:
    """Return (K, 3) directions from a sphere to the lights, and the lights' (K,) strengths there.

    The directions are unit vectors, but shorter for a light inside the sphere, which favours one side less.
    """
    offsets = lights.positions[0] - centre
    distances = np.maximum(np.linalg.norm(offsets, axis=1), radius)
    is_parallel = np.array([isinstance(light, DirectionalLight) for light in lights.lights])
    toward = np.where(is_parallel[:, None], -lights.directions[0], offsets / distances[:, None])
    return toward, np.array([*map(_strength, lights.lights, distances.tolist(), strict=True)])


def _strength(light: Light, distance: float) -> float:
    """Return roughly how bright a light is at a distance."""
    strength = light.intensity * sum(light.color)
    if isinstance(light, DirectionalLight):
        return strength
    if light.range is None:
        return strength / distance / distance
    return strength / (1 + 25 * (distance / light.range) ** 2) if distance < light.range else 0.0


def _lit_ball(directions: Floats, toward: Floats) -> Floats:
    """Return (D, K): a matt ball's brightness, (sin a + (pi - a) cos a) / pi at the angle a to a light."""
    cosines = (directions @ toward.T).clip(-1, 1)
    return (np.sqrt(1 - cosines**2) + np.arccos(-cosines) * cosines) / math.pi


def _lit_sheet(directions: Floats, toward: Floats, normal: Floats) -> Floats:
    """Return (D, K): the cosine at which each light falls on the side of a sheet that is seen."""
    return np.maximum(np.outer(np.sign(directions @ normal), toward @ normal), 0)
