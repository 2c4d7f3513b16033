"""The last step of the readers of point clouds."""

import numpy as np

from ...errors import LoadError
from ...geometry.base import as_loaded
from ...parts.tree import ModelPart
from ...scene.scene import Scene
from ..assembly.properties import Table, points_of
from ..assembly.scene_builder import build_scene
from ..files.source import Source


def cloud_scene(table: Table, source: Source) -> Scene:
    """Return a scene of the points in a table, but for those with no position: a scanner's missed rays."""
    is_hit = np.logical_and.reduce([np.isfinite(table[axis].values) for axis in "xyz"])
    if not is_hit.any():
        raise LoadError("none of its points has a finite position" if len(is_hit) else "it holds no points")
    rows = None if is_hit.all() else np.flatnonzero(is_hit)
    if rows is not None:
        table = {key: column._replace(values=column.values[rows]) for key, column in table.items()}
    points = points_of(table, source)
    return build_scene([ModelPart(geometry=as_loaded(points, points.shape.attributes, rows))], source)
