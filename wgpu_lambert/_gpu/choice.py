"""Which rasteriser is faster for a piece of work.

A GPU is always faster with compute. On a CPU the hardware rasteriser pays more for a triangle and less for a
pixel, so it wins up to some number of triangles a pixel. Those numbers were measured with lavapipe on two
cores. Nothing is timed here, so the same work always gives the same picture.
"""

from ..arrays import Floats
from ..snapshot import Snapshot
from .outputs import Picture
from .resident import Drawing

_UNSHADED, _SHADED, _ANTIALIASED = 0.25, 0.11, 0.2
_COSTLY_SHADING = 0.22  # hardware shades a pixel once for each triangle near it
_BOTH_SIDES = 0.5
_FROM_INSIDE = 2.3  # every pixel is covered, most of them several times


def prefers_compute(drawing: Drawing, picture: Picture, snapshot: Snapshot, eye: Floats) -> bool:
    """Return whether the compute rasteriser, which can draw this, would be quicker from the (3,) `eye`."""
    if not drawing.gpu.is_cpu:
        return True
    level = _UNSHADED
    if "color" in picture.outputs:
        level = _ANTIALIASED if picture.antialias else _SHADED
        if drawing.options["TEXTURES"] or drawing.options["LIGHT_LIST"]:
            level *= _COSTLY_SHADING
    if any(style.cull in ("none", "shader") for style in drawing.styles):
        level *= _BOTH_SIDES
    lead = drawing.primitives / (level * picture.pixels)
    if 1 < lead < _FROM_INSIDE and (bounds := snapshot.rough_bounds) is not None:
        return not ((bounds[0] < eye) & (eye < bounds[1])).all()
    return lead > 1
