"""Normals that have nothing to do with their faces, as some exporters write them."""

from collections.abc import Sequence

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import components, evenly_spread
from ..._util.transform import cross, dot, normalized
from ...geometry.mesh import Mesh
from ...parts.indexing import starts_of, unique_rows

_SAMPLED_FACES = 24
_MOST_FACES_OF_A_LEAF = 128


def meshes_with_stray_normals(meshes: Sequence[Mesh]) -> list[Mesh]:
    """Return those meshes whose own normals are mostly unrelated to their faces, and not by design.

    A few faces of every mesh are tried at once, and only a suspect is looked at in full.
    """
    meshes = [mesh for mesh in meshes if mesh.normals is not None and len(mesh.faces)]
    if not meshes:
        return []
    samples = [mesh.faces.take(evenly_spread(len(mesh.faces), _SAMPLED_FACES), axis=0) for mesh in meshes]
    alignment, one_sidedness = _agreement(meshes, samples)
    suspects = [meshes[index] for index in np.flatnonzero((alignment < 0.8) & (one_sidedness < 0.95))]
    return [mesh for mesh in suspects if _are_unrelated(mesh) and not _are_foliage(mesh)]


def _are_unrelated(mesh: Mesh) -> bool:
    # Random normals score 0.5 on both measures. Both must be low, because a sound mesh can fail either
    # alone: a smoothed box has a low alignment, and faces of mixed winding a low one-sidedness.
    alignment, one_sidedness = _agreement([mesh], [mesh.faces])
    return bool(alignment[0] < 0.65 and one_sidedness[0] < 0.75)


def _agreement(meshes: Sequence[Mesh], faces: Sequence[Array]) -> tuple[Array, Array]:
    """Measure each mesh's normals against its (F, 3) `faces`, by area. NaN if there is nothing to measure.

    Returns the alignment, which is the mean |cosine| between a normal and its face's, and the one-sidedness,
    which is the share of normals that clearly point to the same side of their face as most do.
    """
    pairs = list(zip(meshes, faces, strict=True))
    corners = np.concatenate([mesh.vertices.take(rows, axis=0) for mesh, rows in pairs])
    normals = np.concatenate([np.asarray(mesh.normals).take(rows, axis=0) for mesh, rows in pairs]).T
    vectors = _area_vectors(corners)
    areas = np.sqrt(dot(vectors, vectors))
    cosines = np.nan_to_num(dot(normals, vectors / areas))
    weights = areas * (dot(normals, normals) > 0)
    starts = starts_of(np.array([len(rows) for rows in faces]))
    total, aligned, front, back = (
        np.add.reduceat((weights * values).sum(axis=0), starts)
        for values in (1, np.abs(cosines), cosines > 0.1, cosines < -0.1)
    )
    return aligned / total, np.maximum(front, back) / total


def _area_vectors(corners: Array) -> Array:
    """Return (3, F) normals, twice as long as the area, of (F, 3, 3) corners. Zero where not finite."""
    first, second, third = corners.transpose(1, 2, 0).astype(np.float64, order="C")
    return np.nan_to_num(cross(second - first, third - first), posinf=0, neginf=0)


def _are_foliage(mesh: Mesh) -> bool:
    """Artists light a plant as one body, by pointing its normals up or away from its middle."""
    corners, normals = mesh.vertices[mesh.faces], np.asarray(mesh.normals)[mesh.faces]
    # Normals that were bent on purpose agree within a face. If they do not, they are noise.
    if (normals * np.roll(normals, 1, axis=1)).sum(axis=2).mean() < 0.3:
        return False
    outwards = normalized(corners - corners.mean(axis=(0, 1)))
    return bool((normals * outwards).sum(axis=2).mean() > 0.6) or _is_loose_leaves(mesh)


def _is_loose_leaves(mesh: Mesh) -> bool:
    """Return whether most of the area lies in small, open and roughly flat pieces."""
    faces = unique_rows(mesh.vertices + 0)[1].take(mesh.faces)
    # Faces on the same three points count once, or a leaf's back would cancel its front in the sums below.
    fronts = unique_rows(np.sort(faces, axis=1))[0]
    faces = faces[fronts]
    pieces = components(len(mesh.vertices), faces[:, :2].ravel(), faces[:, 1:].ravel()).take(faces[:, 0])
    vectors = _area_vectors(mesh.vertices[mesh.faces[fronts]])
    areas = np.bincount(pieces, np.sqrt(dot(vectors, vectors)))
    outlines = np.linalg.norm([np.bincount(pieces, axis) for axis in vectors], axis=0)
    leaves = (outlines > areas / 2) & (np.bincount(pieces) <= _MOST_FACES_OF_A_LEAF)
    return bool(areas[leaves].sum() > areas.sum() / 2)
