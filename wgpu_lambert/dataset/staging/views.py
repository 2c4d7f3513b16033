"""The automatic views of a model: a layout of directions, and ranges for what varies between them."""

import math
from typing import Any

import numpy as np

from ..._util.arrays import DEFAULT_SIZE
from ...camera.camera import Camera
from ...camera.framing import centred_outline, directions_at
from ...snapshot.snapshot import Snapshot
from ..settings import DatasetSettings
from .chance import Chance

_GOLDEN_ANGLE = 180 * (3 - math.sqrt(5))


def automatic_views(
    settings: DatasetSettings, snapshot: Snapshot, chance: Chance
) -> tuple[Camera, list[dict[str, float]]]:
    """Return cameras that face a snapshot's centre and, if a range was given, what was drawn for each."""
    count = snapshot.view_count or settings.views
    azimuths, elevations = _angles(settings, chance, count)
    fov: Any = chance.within(settings.fov, "fov", count) if isinstance(settings.fov, tuple) else settings.fov
    distance = None
    if settings.distance is not None:
        _, points, radius = centred_outline(snapshot)
        longest_side = float(np.ptp(points, axis=1).max()) or radius
        distance = longest_side * chance.within(settings.distance, "distance", count)
    size = settings.size or DEFAULT_SIZE
    if settings.layout == "ring":
        cameras = Camera.orbit(
            snapshot, count, elevations, 0, fov, distance, size, orthographic=settings.orthographic
        )
    else:
        directions = directions_at(azimuths, elevations, snapshot.up)
        cameras = Camera.around(snapshot, directions, size, None, fov, distance, settings.orthographic)
    if not any(isinstance(each, tuple) for each in (settings.elevation, settings.fov, settings.distance)):
        return cameras, []
    distances = np.linalg.norm(cameras.eyes - centred_outline(snapshot)[0], axis=1)
    drawn = {"azimuth": azimuths % 360, "elevation": elevations, "distance": distances}
    if fov is not None:
        drawn["fov"] = fov
    rows = np.stack(np.broadcast_arrays(*drawn.values()), axis=1).tolist()
    return cameras, [dict(zip(drawn, row, strict=True)) for row in rows]


def _angles(settings: DatasetSettings, chance: Chance, count: int) -> tuple[Any, Any]:
    """Return the (count,) azimuths and elevations of the views, in degrees."""
    steps = np.arange(count)
    if settings.layout == "ring":
        return steps * (360 / count), chance.within(settings.elevation, "elevation", count)
    if settings.layout == "sphere":  # a Fibonacci spiral from top to bottom
        azimuths, levels = steps * _GOLDEN_ANGLE, 1 - (steps + 0.5) / count
    else:
        turns, levels = chance.fractions("", 2 * count).reshape(-1, 2).T
        azimuths = 360 * turns
    # Equal steps of height cut equal areas from a sphere.
    low, high = np.sin(np.radians(settings.elevation if isinstance(settings.elevation, tuple) else (-90, 90)))
    return azimuths, np.degrees(np.arcsin(low + (high - low) * levels))
