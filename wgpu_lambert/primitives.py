"""Unity's built-in meshes, centred on the origin, with normals and UVs."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ._util.arrays import Array
from ._util.transform import normalized
from .geometry.mesh import Mesh

__all__ = ["capsule", "cube", "cylinder", "plane", "quad", "sphere"]

# The outward and upward vectors of a cube's faces.
_FRONT, _TOP = ((0, 0, 1), (0, 1, 0)), ((0, 1, 0), (0, 0, -1))
_CUBE_FACES = (
    _FRONT,
    ((1, 0, 0), (0, 1, 0)),
    ((0, 0, -1), (0, 1, 0)),
    ((-1, 0, 0), (0, 1, 0)),
    _TOP,
    ((0, -1, 0), (0, 0, 1)),
)
_CYLINDER_SIDES = 20


def quad() -> Mesh:
    """Return a 1 x 1 square that faces +Z: 2 triangles."""
    return _mesh(_grid(*_FRONT, cells=1, side=1))


def plane() -> Mesh:
    """Return a 10 x 10 grid that faces +Y, with the top of its texture toward -Z: 200 triangles."""
    return _mesh(_grid(*_TOP, cells=10, side=10))


def cube() -> Mesh:
    """Return a cube of side 1, with the whole texture on each face: 12 triangles."""
    return _mesh(*(_grid(*face, cells=1, side=1, offset=0.5) for face in _CUBE_FACES))


def sphere() -> Mesh:
    """Return a sphere of diameter 1, with longitude and latitude for UVs: 768 triangles."""
    directions, quads = _cube_sphere()
    latitudes = np.arccos(directions[:, 1]) / np.pi
    return _mesh(_wrapped(directions / 2, directions, latitudes, _triangles(quads)))


def capsule() -> Mesh:
    """Return a capsule along Y of diameter 1 and height 2: 832 triangles, laid out as Unity's are."""
    directions, quads = _cube_sphere()
    count = len(directions)
    upper = directions[quads, 1].mean(axis=1) > 0
    # Indices below `count` are the raised half, the rest the lowered half. The equator is in both.
    lift = np.array([0, 0.5, 0])
    points = np.concatenate([directions / 2 + lift, directions / 2 - lift])
    left, right = quads[upper & (np.abs(directions[quads[:, :2], 1]) < 1e-9).all(axis=1), :2].T
    band = np.stack([left + count, right + count, right, left], axis=1)
    quads = np.concatenate([quads[upper], band, quads[~upper] + count])

    a, b, c, d = points[quads.T]
    normals = np.zeros_like(points)
    np.add.at(normals, quads, normalized(np.cross(c - a, d - b))[:, None])
    # v is the distance along the outline from the top.
    outline = np.tile(np.arccos(directions[:, 1]) / 2, 2) + np.repeat([0, 1], count)
    return _mesh(_wrapped(points, normalized(normals), outline / (np.pi / 2 + 1), _triangles(quads)))


def cylinder() -> Mesh:
    """Return a closed cylinder along Y of diameter 1 and height 2, with 20 sides: 80 triangles."""
    sides = _CYLINDER_SIDES
    turns = np.arange(sides) * (2 * np.pi / sides)
    outward = np.stack([np.sin(turns), np.zeros(sides), np.cos(turns)], axis=1)
    here, following = np.arange(sides), (np.arange(sides) + 1) % sides
    wall = _wrapped(
        np.concatenate([outward / 2 - (0, 1, 0), outward / 2 + (0, 1, 0)]),
        np.tile(outward, (2, 1)),
        np.repeat([1.0, 0.0], sides),
        _triangles(np.stack([here, following, following + sides, here + sides], axis=1)),
    )
    disc = np.append(outward / 2, [(0, 0, 0)], axis=0)
    fan = np.stack([here, following, np.full(sides, sides)], axis=1)
    caps = [
        _Part(
            np.add(disc, (0, y, 0)),
            np.tile((0, y, 0), (sides + 1, 1)),
            disc[:, ::2] * (1, y) + 0.5,
            fan[:, ::y],
        )
        for y in (1, -1)
    ]
    return _mesh(wall, *caps)


class _Part(NamedTuple):
    """A piece of a mesh, whose faces index its own vertices."""

    vertices: Array
    normals: Array
    uvs: Array
    faces: Array


def _mesh(*parts: _Part) -> Mesh:
    vertices, normals, uvs, faces = zip(*parts, strict=True)
    starts = np.cumsum([0, *map(len, vertices)])
    joined = np.concatenate([each + start for each, start in zip(faces, starts, strict=False)])
    return Mesh(np.concatenate(vertices), joined, np.concatenate(normals), np.concatenate(uvs))


def _triangles(quads: Array) -> Array:
    """Split quads along the diagonal from their first corner."""
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _grid(outward: tuple[int, ...], up: tuple[int, ...], cells: int, side: float, offset: float = 0) -> _Part:
    """Return a square of `cells` x `cells` quads that faces `outward`, `offset` from the origin."""
    row, column = np.divmod(np.arange((cells + 1) ** 2), cells + 1)
    steps = np.stack([column, row], axis=1)
    axes = np.array([np.cross(up, outward), np.negative(up)])
    vertices = (steps - cells / 2) * (side / cells) @ axes + np.multiply(outward, offset)
    top_left = np.flatnonzero((row < cells) & (column < cells))
    quads = top_left[:, None] + np.array([cells + 1, cells + 2, 1, 0])
    return _Part(vertices, np.tile(outward, (len(vertices), 1)), steps / cells, _triangles(quads))


def _wrapped(points: Array, normals: Array, v: Array, faces: Array) -> _Part:
    """Wrap u once round Y, with the middle of the texture at +Z, splitting the seam and the poles."""
    x, _, z = np.moveaxis(points[faces], -1, 0)
    middle = np.arctan2(x.mean(axis=1), z.mean(axis=1))[:, None]
    turn = middle + (np.arctan2(x, z) - middle + np.pi) % (2 * np.pi) - np.pi
    u = np.where(np.hypot(x, z) < 1e-9, middle, turn) / (2 * np.pi) + 0.5
    corners = np.stack([faces.ravel(), u.ravel().round(9)], axis=1)
    distinct, corner_vertex = np.unique(corners, axis=0, return_inverse=True)
    source = distinct[:, 0].astype(int)
    uvs = np.stack([distinct[:, 1], v[source]], axis=1)
    return _Part(points[source], normals[source], uvs, corner_vertex.reshape(-1, 3))


@cache
def _cube_sphere() -> tuple[Array, Array]:
    """Return the unit vectors and quads of a cube subdivided three times. Side quads start at lower left."""
    corners = np.array(
        [_grid(*face, cells=1, side=2, offset=1).vertices[[2, 3, 1, 0]] for face in _CUBE_FACES]
    )
    # Start the top face at another corner, so that its quads split along the same diagonal as the bottom's.
    corners[4] = np.roll(corners[4], 1, axis=0)
    points, quads = np.unique(corners.reshape(-1, 3).astype(int), axis=0, return_inverse=True)
    quads = quads.reshape(-1, 4)
    for _ in range(3):
        points, quads = _catmull_clark(points, quads)
    return normalized(points), quads


def _catmull_clark(points: Array, quads: Array) -> tuple[Array, Array]:
    """Subdivide a closed mesh of quads. Each child starts at the same corner as its parent."""
    following = np.roll(quads, -1, axis=1)
    ends = np.minimum(quads, following) * len(points) + np.maximum(quads, following)
    edges = np.unique(ends, return_inverse=True)[1].reshape(-1, 4)
    centres = points[quads].mean(axis=1, keepdims=True)

    edge_points = np.zeros((edges.max() + 1, 3))
    np.add.at(edge_points, edges, (points[quads] + centres) / 4)
    around = np.zeros(points.shape)
    np.add.at(around, quads, centres + points[following])
    valence = np.bincount(quads.ravel())[:, None]
    moved = (around / valence + (valence - 2) * points) / valence

    a, b, c, d = quads.T
    ab, bc, cd, da = edges.T + len(points)
    mid = np.arange(len(quads)) + len(points) + len(edge_points)
    children = np.array([[a, ab, mid, da], [ab, b, bc, mid], [mid, bc, c, cd], [da, mid, cd, d]])
    return np.concatenate([moved, edge_points, centres[:, 0]]), children.transpose(2, 0, 1).reshape(-1, 4)
