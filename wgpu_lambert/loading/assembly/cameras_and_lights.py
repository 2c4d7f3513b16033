"""The cameras and lights of a file, which look along their node's -Z."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...camera.camera import Camera
from ...parts.tree import Attachment
from ...scene.node import Node
from ...scene.scene import Scene
from ...shading.light import DirectionalLight, Light
from ..files.source import Source

FORWARD = (0.0, 0.0, -1.0)


def camera_at_node(
    source: Source,
    fov: float | None,
    height: float | None,
    near: float | None,
    far: float | None,
    unit: float = 1,
) -> Attachment:
    """Return what adds a camera with a vertical `fov` in degrees, or an orthographic one of that `height`.

    Lengths are multiplied by `unit`.
    """

    def attach(scene: Scene, node: Node) -> None:
        _, up, back, eye = node.world_matrix[:3].T
        planes: dict[str, Any] = {"near": near * unit if near else None, "far": far * unit if far else None}
        try:
            target = eye - back / np.linalg.norm(back)
            if height is None:
                camera = Camera.look_at(eye, target, up, fov=fov or 0, **planes)
            else:
                camera = Camera.orthographic(eye, target, up, height=height * unit, **planes)
        except ValueError as error:
            source.warn(f"a camera is left out: {error}")
        else:
            scene.cameras.append(camera)

    return attach


def light_at_node(light: Light) -> Attachment:
    """Return what adds a file's light, which falls off by the inverse square until `range` cuts it off."""

    def attach(scene: Scene, node: Node) -> None:
        if isinstance(light, DirectionalLight) or light.range is None:
            node.add(light)
            return
        # Here a light with a range falls off as Unity's do, by 1 / (1 + 25 (d / range)^2). The intensity is
        # scaled so that this equals the file's 1 / d^2 at the distance of the model.
        low, high = scene.bounds
        away = max(math.dist(node.world_matrix[:3, 3], (low + high) / 2), math.dist(low, high) / 2)
        distance = min(away, light.range / 2) or light.range / 2
        node.add(replace(light, intensity=light.intensity * (1 / distance**2 + 25 / light.range**2)))

    return attach
