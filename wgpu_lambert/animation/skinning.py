"""Linear blend skinning, in one pose."""

import numpy as np

from .._util.arrays import Array


def blended(joints: Array, vertices: Array, numbers: Array, weights: Array, size: int) -> Array:
    """Return the (size, 3, 4) matrix of each vertex: the identity if no joint pulls it.

    Influence i gives `weights[i]` of the (3|4, 4) matrix `joints[numbers[i]]` to `vertices[i]`.
    """
    totals = np.bincount(vertices, weights, size)[:, None, None]
    entries = joints[:, :3].reshape(-1, 12).T
    sums = np.stack([np.bincount(vertices, entry[numbers] * weights, size) for entry in entries], axis=1)
    return np.where(totals > 0, sums.reshape(-1, 3, 4) / totals, np.eye(3, 4))


def moved_points(matrices: Array, points: Array) -> Array:
    """Return (N, 3) points, each moved by its own (3, 4) matrix."""
    return np.einsum("nij,nj->ni", matrices[..., :3], points) + matrices[..., 3]


def moved_normals(matrices: Array, normals: Array) -> Array:
    """Return (N, 3) normals, not of unit length, each turned by its own matrix's inverse transpose."""
    axes = matrices[..., :3].swapaxes(1, 2)
    cofactors = np.cross(axes[:, [1, 2, 0]], axes[:, [2, 0, 1]])
    determinants = np.einsum("ni,ni->n", axes[:, 0], cofactors[:, 0])
    return np.einsum("nij,ni->nj", cofactors, normals) * np.where(determinants < 0, -1, 1)[:, None]


def moved_tangents(matrices: Array, tangents: Array) -> Array:
    """Return (N, 4) tangents, not of unit length, each turned by its own matrix. A mirror flips the sign."""
    linears = matrices[..., :3]
    signs = tangents[:, 3] * np.where(np.linalg.det(linears) < 0, -1, 1)
    return np.column_stack([np.einsum("nij,nj->ni", linears, tangents[:, :3]), signs])


def mirrors(matrices: Array) -> bool:
    """Return whether most of these (N, 3, 4) matrices turn faces inside out."""
    return bool(np.sign(np.linalg.det(matrices[:: len(matrices) // 64 + 1, :, :3])).sum() < 0)
