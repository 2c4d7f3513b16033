"""Which rasteriser is faster for a piece of work.

On a GPU it is always compute. On a CPU the hardware rasteriser pays more for each triangle, and the compute
one for each pixel that it tries. Nothing is timed here, so the same work always gives the same picture.
"""

import math
from typing import NamedTuple

import numpy as np

from .._util.arrays import Floats
from ..snapshot.snapshot import Snapshot
from .cameras import Optics
from .picture import Picture
from .resident.resident import Drawing


class _Costs(NamedTuple):
    """Nanoseconds that one rasteriser takes over the other, fitted to 24 scenes on two cores of lavapipe.

    Hardware pays for a `triangle`, and more with textures or listed lights, since it shades a pixel for each
    one nearby. Compute pays for a `pixel` of the picture, for one that is `covered`, and for one in the
    square on a triangle's longest `edge`, since it tries the whole box round a sliver.
    """

    triangle: float
    costly_triangle: float
    pixel: float
    covered: float
    edge: float


_UNSHADED = _Costs(99, 99, 5.7, 5.7, 0.31)
_SHADED = _Costs(170, 420, 7.6, 6.3, 0.29)
_ANTIALIASED = _Costs(313, 950, 17, 41, 1.5)
_DRAW_CALL = 9000  # nanoseconds, for hardware alone
_PLAINLY_COMPUTE = 3  # triangles a pixel, past which measuring them is not worth its time
_MOST_LAYERS = 2  # where more seem to cover the picture, most are outside it


def prefers_compute(drawing: Drawing, picture: Picture, snapshot: Snapshot, optics: Optics) -> bool:
    """Return whether the compute rasteriser, which can draw this, would be quicker for the first view."""
    if not drawing.gpu.is_cpu or drawing.primitives > _PLAINLY_COMPUTE * picture.pixels:
        return True
    costs = _ANTIALIASED if picture.antialias else _SHADED if "color" in picture.outputs else _UNSHADED
    is_costly = drawing.options["TEXTURES"] or drawing.options["LIGHT_LIST"]
    per_triangle = costs.costly_triangle if is_costly else costs.triangle
    fixed = picture.pixels * costs.pixel - len(drawing.runs) * _DRAW_CALL
    if drawing.primitives * per_triangle < fixed or snapshot.rough_bounds is None:
        return False

    if "sizes" not in drawing.recorded:
        drawing.recorded["sizes"] = _sizes(snapshot)
    triangles, sizes = drawing.recorded["sizes"]
    linear = snapshot.linear[0]
    stretch = np.einsum("nij,nij->n", linear, linear) / 3 * _magnification(snapshot.rough_bounds, optics) ** 2
    area, edges = (stretch @ sizes).tolist()
    covered = area / 2  # on average, a triangle is seen at half its area
    in_view = min(_MOST_LAYERS * picture.pixels / max(covered, 1), 1)
    return triangles * per_triangle > fixed + in_view * (covered * costs.covered + edges * costs.edge)


def _sizes(snapshot: Snapshot) -> tuple[float, Floats]:
    """Return what culling leaves: the number of triangles, and each item's (I, 2) `surface`."""
    items = snapshot.items
    drawn = np.array([1 if each.cull == "none" else 0.5 for each in items.materials])[items.material]
    rows = np.array([(each.count, *each.layout.topology.surface) for each in snapshot.shapes])[items.shape]
    return drawn @ rows[:, 0], drawn[:, None] * rows[:, 1:]


def _magnification(bounds: Floats, optics: Optics) -> float:
    """Return the pixels that a unit of length typically spans in the first view."""
    focal, (low, high) = abs(float(optics.intrinsics[0, 1, 1])), bounds
    if optics.orthographic:
        return focal
    return focal / max(math.dist((low + high) / 2, optics.eyes[0]), math.dist(low, high) / 4, 1e-100)
