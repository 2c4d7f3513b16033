"""The room that points take when they are spheres or discs."""

import math
from itertools import product

import numpy as np

from ..._util.arrays import Array, Floats, extent, outermost

_TANGENT = math.sqrt(2) - 1
# The corners of a rhombicuboctahedron round a unit sphere, which are 16% farther out than its surface.
_HULL = np.array(
    [np.roll(each, turn) for each in product((-1, 1), *[(-_TANGENT, _TANGENT)] * 2) for turn in range(3)]
)
_MOST_WITH_HULLS = 1 << 14


def bead_bounds(centres: Array, radii: Array, normals: Array | None) -> tuple[Array, Floats]:
    """Return (M, 3) points to frame some beads by, and their exact (2, 3) box: NaN if none is drawn.

    `centres` are (V, 3), `radii` (V,), and the (V, 3) `normals` make them discs.
    """
    is_drawn = np.isfinite(centres).all(axis=1) & (radii > 0)
    if not is_drawn.all():
        centres, radii = centres[is_drawn], radii[is_drawn]
        normals = None if normals is None else normals[is_drawn]
    if not len(centres):
        return centres, np.full((2, 3), np.nan)
    reach = radii[:, None] if normals is None else radii[:, None] * np.sqrt(np.maximum(1 - normals**2, 0))
    box = np.array([extent(centres - reach)[0], extent(centres + reach)[1]])
    # Among many, one point pushed outward will do for all but the outermost.
    is_many = len(centres) > _MOST_WITH_HULLS
    pushed = centres + np.copysign(reach, centres - box.mean(axis=0)) if is_many else centres[:0]
    chosen = outermost(pushed) if is_many else slice(None)
    offsets = np.broadcast_to(_HULL, (len(radii[chosen]), *_HULL.shape))
    if normals is not None:
        offsets = offsets - (normals[chosen] @ _HULL.T)[..., None] * normals[chosen, None]
    hulls = offsets * radii[chosen, None, None]
    return np.concatenate([pushed, (centres[chosen, None] + hulls).reshape(-1, 3)]), box
