"""Random lights that leave no side of a model black, and none burnt out."""

import math
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from ..._util.arrays import Floats
from ...camera.framing import directions_at
from ...color import srgb_from_linear
from ...scene.scene import Scene
from ...shading.light import DirectionalLight
from ...shading.sky import Sky
from .chance import Chance, Ranged, ends

MOST_LIGHTS = 64
USUAL_INTENSITY = (0.5, 0.75)
_AMBIENT = 0.25  # linear. With the most of `USUAL_INTENSITY`, a white surface just reaches white.
_SKY_SHARE = 0.5  # A sky exposes a model well by itself, so it has to make room.
_ELEVATIONS = (0.0, 60.0)
_WARMEST, _COOLEST = (1.0, 0.9, 0.78), (0.82, 0.9, 1.0)
_LEAST_WEIGHT = 0.4  # of a light, beside the strongest that there can be


def add_random_lights(
    scene: Scene, chance: Chance, counts: Ranged[int], intensities: Ranged[float]
) -> dict[str, Any]:
    """Add directional lights, set the ambient light to go with them, and return a record of both."""
    least, most = ends(counts)
    count = least + math.floor(chance.fractions("light count", 1)[0] * (most - least + 1))
    # Each light has a sector of its own, so that they do not crowd on one side.
    turns = chance.fractions("light turn", 1) + (np.arange(count) + chance.fractions("lights", count)) / count
    toward = directions_at(360 * turns, chance.within(_ELEVATIONS, "light elevation", count), scene.up)
    weights = chance.within((_LEAST_WEIGHT, 1.0), "light weight", count)
    scale = chance.within(intensities, "light intensity", 1)[0] / _brightest(toward * weights[:, None])
    lights = [
        DirectionalLight(-direction, _tint(coolness), scale * weight)
        for direction, coolness, weight in zip(toward, chance.fractions("tint", count), weights, strict=True)
    ]
    for number, light in enumerate(lights):
        scene.add(light, name=f"random light {number}")
    record: dict[str, Any] = {"lights": list(map(asdict, lights))}
    if isinstance(sky := scene.ambient, Sky):
        scene.ambient = Sky(sky, sky.intensity * _SKY_SHARE, sky.rotation)
        return record | {"sky_intensity": sky.intensity * _SKY_SHARE}
    scene.ambient = float(srgb_from_linear(_AMBIENT))
    return record | {"ambient": scene.ambient}


def _tint(coolness: float) -> tuple[float, ...]:
    """Return an sRGB colour from warm through white to cool, whose greatest channel is 1."""
    steps = zip(_WARMEST, (1, 1, 1), _COOLEST, strict=True)
    return tuple(float(np.interp(coolness, (0, 0.5, 1), channel)) for channel in steps)


def _brightest(lights: Floats) -> float:
    """Return the most light that (K, 3) directions times intensities shed on a surface of any normal."""
    normals = np.array(list(product((-1, -0.4, 0, 0.4, 1), repeat=3)))
    for _ in range(8):  # The best normal is the sum of the lights that it faces, and each step climbs to it.
        normals = (normals @ lights.T > 0) @ lights
    return float(np.linalg.norm(normals, axis=1).max())
