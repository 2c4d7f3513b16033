"""Which rasteriser is faster for a piece of work."""

from .outputs import Picture
from .resident import Drawing


def prefers_compute(drawing: Drawing, picture: Picture, views: int) -> bool:
    """Return whether the compute rasteriser, which can draw this, would be quicker."""
    if not drawing.gpu.is_cpu:
        return True
    return drawing.primitives > picture.pixels // 3
