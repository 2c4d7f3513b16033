"""Which rasteriser is faster for a piece of work.

On a GPU, behind a lens, or with beads, it is always compute. Otherwise hardware pays more for each triangle
and compute for each pixel that it visits. So the rule is to take compute where it visits fewer than
PIXELS_PER_TRIANGLE pixels for each triangle. `python -m benchmarks auto` times the choice against both.

Nothing is timed here, so the same work always gives the same picture.
"""

import math
import weakref
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats
from ..geometry.shape import Shape
from ..snapshot.snapshot import Snapshot
from .cameras import CameraBatch
from .picture import Picture
from .resident.draw_list import DrawList
from .resident.forms import Form

PIXELS_PER_TRIANGLE = 20
# Hardware shades a block of pixels for even the smallest triangle, so costly shading makes each one dearer.
_WITH_TEXTURES_OR_LIGHTS = 3
_COSTLY_LIGHTING = "LIGHT_LIST", "PBR", "OCCLUSION"
_WITH_EDGES = {Form.EDGE: 2, Form.JOINED_EDGE: 4}  # hardware makes a band of each, whether it shows or not
_WITH_LAYERS = 2  # compute pays this much more for each pixel where surfaces are blended
_TRIANGLES_PER_DRAW_CALL = 50  # which only hardware pays for
_BOX_PIXELS_PER_VISIT = (
    20  # compute tests each pixel in a triangle's box, which is far less work than shading
)


class _SurfaceSizes(NamedTuple):
    """What culling leaves: the number of `triangles`, and each item's `Topology.surface`, as (I, 2)."""

    triangles: float
    sizes: Floats


class RasterizerChoice:
    """The rule, for one draw list."""

    def __init__(self, draw_list: DrawList) -> None:
        self.draw_list = draw_list
        self._surfaces: _SurfaceSizes | None = None
        self._measured: tuple[object, ...] = ()  # a draw list may outlast its meshes

    def prefers_compute(
        self, picture: Picture, snapshot: Snapshot, cameras: CameraBatch, solids: Array | None
    ) -> bool:
        """Return whether the compute rasteriser, which can draw this, would be quicker for the first view."""
        draw_list, options = self.draw_list, self.draw_list.options
        # Measuring so many triangles would take longer than a wrong choice.
        if not draw_list.gpu.is_cpu or draw_list.has_lens or draw_list.primitives > 3 * picture.pixels:
            return True
        if draw_list.has_beads:  # hardware shades each sample of each one, hidden or not
            return True
        is_costly = picture.has_color and (
            options.materials["UVS"] or any(map(options.lights.get, _COSTLY_LIGHTING))
        )
        per_triangle = PIXELS_PER_TRIANGLE * (_WITH_TEXTURES_OR_LIGHTS if is_costly else 1)
        if picture.has_color:
            per_triangle *= max((_WITH_EDGES.get(form, 1) for form in draw_list.forms), default=1)
        for_draw_calls = PIXELS_PER_TRIANGLE * _TRIANGLES_PER_DRAW_CALL * len(draw_list.runs)
        if (
            draw_list.primitives * per_triangle + for_draw_calls < picture.pixels
            or snapshot.rough_bounds is None
        ):
            return False

        meshes = weakref.ref(snapshot.items), *(weakref.ref(each.layout.topology) for each in snapshot.shapes)
        if self._surfaces is None or meshes != self._measured:
            self._surfaces, self._measured = _surface_sizes(snapshot, solids), meshes
        linear, magnification = snapshot.linear[0], _magnification(snapshot.rough_bounds, cameras)
        stretch = np.einsum("nij,nij->n", linear, linear) / 3 * magnification**2
        area, boxes = (stretch @ self._surfaces.sizes).tolist()
        covered = area / 2  # on average, a triangle is seen at half its area
        # Where the triangles would cover the picture more than twice, most of them are outside it.
        in_view = min(2 * picture.pixels / max(covered, 1), 1)
        # Compute visits every pixel, and again those that triangles cover or have in their boxes.
        visits_again = in_view * (covered + boxes / _BOX_PIXELS_PER_VISIT) * (2 if picture.antialias else 1)
        visits = (picture.pixels + visits_again) * (
            _WITH_LAYERS if draw_list.has_blending and picture.has_color else 1
        )
        return visits < self._surfaces.triangles * per_triangle + for_draw_calls


def _surface_sizes(snapshot: Snapshot, solids: Array | None) -> _SurfaceSizes:
    items = snapshot.items
    drawn = np.array([1.0 if each.cull == "none" else 0.5 for each in items.materials])[items.material]
    if solids is not None:
        drawn[solids] = 0.5
    rows = np.array([_measures(each) for each in snapshot.shapes])[items.shape]
    return _SurfaceSizes(drawn @ rows[:, 0], drawn[:, None] * rows[:, 1:])


def _measures(shape: Shape) -> tuple[float, float, float]:
    """Return a shape's triangles and its `Topology.surface`. Hardware draws two for a point or a line."""
    return (
        (shape.count, *shape.layout.topology.surface)
        if shape.kind == "triangles"
        else (2 * shape.count, 0, 0)
    )


def _magnification(bounds: Floats, cameras: CameraBatch) -> float:
    """Return the pixels that a unit of length typically spans in the first view."""
    focal, (low, high) = abs(float(cameras.intrinsics[0, 1, 1])), bounds
    if cameras.orthographic:
        return focal
    return focal / max(math.dist((low + high) / 2, cameras.eyes[0]), math.dist(low, high) / 4, 1e-100)
