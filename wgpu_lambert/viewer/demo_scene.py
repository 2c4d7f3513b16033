"""The demo: Unity's three diffuse shaders on capsules, under a light that swings."""

import math

import numpy as np

from .. import primitives, unity
from .._util.transform import quaternion_from_axis_angle
from ..camera.camera import Camera
from ..renderer import Renderer
from .content.playlist import playlist_of
from .drawing.styling import UNITY_SHADERS
from .viewer import PROGRAM, Caption, Viewer

_SPACING = 1.5
_CAPTION_HEIGHT = -1.12
# The light swings this far to each side of the camera. Unity's own is 30 degrees to one side.
_SWING_DEGREES, _SWING_SECONDS, _UNITY_AZIMUTH = 70, 9, 30


def demo_viewer(renderer: Renderer, size: tuple[int, int]) -> Viewer:
    """Return the demo, seen from -Z as in Unity's new scene, so that +X is to the left."""
    scene = unity.scene()
    (sun,) = scene.nodes
    capsule, captions = primitives.capsule(), []
    for x, (shader, name) in zip((_SPACING, 0, -_SPACING), UNITY_SHADERS.items(), strict=True):
        scene.add(capsule, material=getattr(unity, shader)(), position=(x, 0, 0), name=name)
        captions.append(Caption(name, np.array([x, _CAPTION_HEIGHT, 0])))

    def swing(seconds: float) -> None:
        azimuth = _SWING_DEGREES * math.cos(math.tau * seconds / _SWING_SECONDS)
        sun.rotation = quaternion_from_axis_angle((0, 1, 0), azimuth - _UNITY_AZIMUTH)

    camera = Camera.look_at((0, 0.5, -6.4), target=(0, -0.08, 0), fov=30, size=(960, 640))
    viewer = Viewer(playlist_of(scene), renderer, camera, size, update=swing, title=f"{PROGRAM} demo")
    viewer.captions = captions
    return viewer
