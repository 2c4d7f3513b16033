"""Finding surfaces that would not show at all. Each check returns early for one that does."""

import numpy as np

from ..._util.arrays import Array
from ...geometry.mesh import Mesh
from ...shading.material import Material
from ...shading.texture import Texture

_FAINTEST_ALPHA = 0.005  # Above 1 / 255: an exporter that writes the byte 1 meant an alpha of 1.0.


def is_transparent(mesh: Mesh, material: Material | None) -> bool:
    """Return whether alpha hides all of a mesh."""
    material = material or Material()
    if material.alpha == "opaque":
        return False
    alpha = material.color[3]
    if (colors := mesh.colors if mesh.face_colors is None else mesh.face_colors) is not None:
        alpha *= float(colors[0, 3] == 1 or colors[:, 3].max())
    if (texture := material.texture) is not None and texture.has_alpha:
        alpha *= _highest_alpha(texture, np.asarray((mesh.uvs, mesh.uvs2)[texture.uv_set]))
    return alpha < (material.alpha_cutoff if material.alpha == "mask" else _FAINTEST_ALPHA)


def has_area(mesh: Mesh, matrices: Array) -> bool:
    """Return whether a face has some area under one of the (..., 4, 4) `matrices`."""
    linears = matrices[..., :3, :3].reshape(-1, 3, 3)
    for faces in (mesh.faces[:64], mesh.faces):
        corners = mesh.vertices[faces].astype(np.float64)
        edges = corners[:, 1:] - corners[:, :1]
        if any((np.abs(np.cross(*(edges @ linear.T).swapaxes(0, 1))) > 0).any() for linear in linears):
            return True
    return False


def _highest_alpha(texture: Texture, uvs: Array) -> float:
    """Return the highest alpha in the part of a texture that (V, 2) `uvs` span."""
    alpha = texture.pixels[..., 3]
    spots = (texture.transform[:, :2] @ uvs.T + texture.transform[:, 2:])[::-1]
    low, high = spots.min(axis=1), spots.max(axis=1)
    if low.min() >= 0 and high.max() <= 1:
        (top, left), (bottom, right) = (np.array([low, high]) * alpha.shape + [[-0.5], [1.5]]).astype(int)
        alpha = alpha[top:bottom, left:right]
    return int(alpha.max()) / 255
