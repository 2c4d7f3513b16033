"""Cameras drawn as lines: the outline of each view's picture, rays to its corners, and a mark for up."""

import math
from typing import Any

import numpy as np

from .._util.arrays import Array, Floats, positive
from .._util.grouping import evenly_spread
from .._util.transform import normalized
from ..camera.camera import Camera
from ..camera.distortion import FISHEYE, PANORAMA, PINHOLE
from ..camera.projection import rays_toward
from ..geometry.base import Geometry
from ..geometry.points_and_lines import Lines
from ..shading.material import Material
from .table import NOWHERE, NodeTable

FRUSTA_MATERIAL = Material(color=(232 / 255, 89 / 255, 12 / 255), lighting="unlit")
"""An orange that stands out from white and from black."""

_STEPS_ALONG_A_CURVED_SIDE = 8
_WIDEST = math.radians(100)  # from the axis: further round, a fisheye's outline would close up behind it
_MARK = 0.2  # its height and half its width, as a share of the picture's shorter side
_MOST_SAMPLED = 64  # nodes, and vertices of each


class Frusta(Lines):
    """Lines that stand for cameras, and so do not count when the size of further ones is chosen."""

    __slots__ = ()


def frusta_of(camera: Camera, length: Any, table: NodeTable, parent: int) -> Frusta:
    """Return the lines of all views. With no `length` they suit the scene, as seen from the row `parent`."""
    if len(camera) == 0:
        raise ValueError("camera has no views to draw")
    length = _suitable_length(camera.eyes, table, parent) if length is None else positive(length, "length")
    vertices, segments, count = [], [], 0
    for model in np.unique(camera._models).tolist():
        views = camera[camera._models == model]
        local, pairs = _globes(len(views), length) if model == PANORAMA else _pictures(views, model, length)
        # The true inverse undoes `project` even if the entries of a rotation were rounded.
        world = local @ np.linalg.inv(views.rotations).swapaxes(1, 2) + views.eyes[:, None]
        starts = count + local.shape[1] * np.arange(len(views))
        vertices.append(world.reshape(-1, 3))
        segments.append((starts[:, None, None] + pairs).reshape(-1, 2))
        count += len(vertices[-1])
    return Frusta(np.concatenate(vertices), np.concatenate(segments))


def _pictures(views: Camera, model: int, length: float) -> tuple[Floats, Array]:
    """Return (N, P, 3) points in the views' own axes, and the (S, 2) segments that each view has.

    The first points go clockwise round the picture's border, from its top left corner.
    """
    steps = 1 if model == PINHOLE else _STEPS_ALONG_A_CURVED_SIDE
    places = np.arange(4 * steps) / steps
    border = np.stack(
        [np.interp(places, range(5), each) for each in ([0, 1, 1, 0, 0], [0, 0, 1, 1, 0])], axis=1
    )
    # After the border come the middles of the top and the bottom, and the two feet of the mark.
    sizes = views._pictures.size_array(len(views))[:, None]
    pixels = np.vstack([border, [(0.5, 0), (0.5, 1), (0.5, 0), (0.5, 0)]]) * sizes
    pixels[:, -2:, 0] += _MARK * sizes.min(axis=2) * (-1, 1)
    origins, directions = rays_toward(views._parameters, views.intrinsics(), views.is_orthographic, pixels)
    if model == FISHEYE:  # Its rays may point sideways, so they end on a sphere and not on a plane.
        is_behind = directions[..., 2] < math.cos(_WIDEST)
        directions[is_behind, :2] = normalized(directions[is_behind] * (1, 1, 0))[:, :2] * math.sin(_WIDEST)
        directions[is_behind, 2] = math.cos(_WIDEST)
    else:
        directions = directions / directions[..., 2:]
    ends = origins + directions * (length / np.linalg.norm(directions, axis=2).max(axis=1))[:, None, None]
    top, bottom, left, right = ends[:, -4:].swapaxes(0, 1)
    tip = top + normalized(top - bottom) * np.linalg.norm(right - left, axis=1, keepdims=True) / 2
    corners, mark = steps * np.arange(4), len(border)
    near = origins[:, corners] if views.is_orthographic else origins[:, :1]
    pairs = [
        _loop(0, mark),
        [(mark, mark + 1), (mark + 1, mark + 2)],
        np.c_[corners, mark + 3 + np.arange(4) % near.shape[1]],
        *([_loop(mark + 3, 4)] if views.is_orthographic else []),
    ]
    return np.hstack([ends[:, :mark], np.stack([left, tip, right], axis=1), near]), np.vstack(pairs)


def _globes(count: int, length: float) -> tuple[Floats, Array]:
    """Return the like for panoramas: the horizon and two meridians, and a ray to the picture's middle."""
    steps = 4 * _STEPS_ALONG_A_CURVED_SIDE
    angles = np.arange(steps) * (math.tau / steps)
    sin, cos, zero = np.sin(angles), np.cos(angles), np.zeros(steps)
    rings = [np.c_[sin, zero, cos], np.c_[zero, sin, cos], np.c_[sin, cos, zero]]
    foot = math.sqrt(1 - 0.3**2)
    points = np.vstack([*rings, [(-0.3, -foot, 0), (0, -1.35, 0), (0.3, -foot, 0), (0, 0, 0)]])
    mark = 3 * steps
    pairs = [*(_loop(ring * steps, steps) for ring in range(3)), [(mark, mark + 1), (mark + 1, mark + 2)]]
    return np.broadcast_to(length * points, (count, *points.shape)), np.vstack([*pairs, [(0, mark + 3)]])


def _loop(first: int, count: int) -> Array:
    return first + np.c_[np.arange(count), np.arange(1, count + 1) % count]


def _suitable_length(eyes: Floats, table: NodeTable, parent: int) -> float:
    """Return a share of the cameras' spread or of their distance to the scene, and less for more of them."""
    # Medians and percentiles, because reconstructions have stray points and cameras far from the rest.
    middle = np.median(eyes, axis=0)
    spread = 2 * float(np.percentile(np.linalg.norm(eyes - middle, axis=1), 75))
    points = _sample_of_scene(table, parent)
    distance = float(np.median(np.linalg.norm(points - middle, axis=1))) if len(points) else 0.0
    extent, from_origin = max(spread, distance), float(np.linalg.norm(middle))
    if extent <= 1e-9 * from_origin:
        extent = from_origin or 1.0
    return extent * min(max(0.5 / math.sqrt(len(eyes)), 0.015), 0.2)


def _sample_of_scene(table: NodeTable, parent: int) -> Floats:
    """Return some (M, 3) vertices of the scene, in the space of the row `parent`."""
    things = table.thing[: table.count].tolist()
    rows = [row for row, each in enumerate(things) if isinstance(each, Geometry) and type(each) is not Frusta]
    above = np.eye(4) if parent == NOWHERE else table.world_matrix(parent)
    from_world = np.linalg.pinv(above[:3, :3])  # a scale may be 0
    samples = [np.zeros((0, 3))]
    for row in (rows[index] for index in evenly_spread(len(rows), _MOST_SAMPLED)):
        vertices, matrix = things[row].vertices, table.world_matrix(row)
        sample = vertices[evenly_spread(len(vertices), _MOST_SAMPLED)]
        samples.append(sample[np.isfinite(sample).all(axis=1)] @ matrix[:3, :3].T + matrix[:3, 3])
    return (np.concatenate(samples) - above[:3, 3]) @ from_world.T
