"""The demo: Unity's three diffuse shaders on coarse meshes, each with a lamp that swings close by.

Lighting at the vertices differs from lighting at each pixel only where the light changes between vertices.
"""

import math

import numpy as np

from .. import primitives, unity
from ..camera.camera import Camera
from ..geometry.mesh import Mesh
from ..renderer import Renderer
from ..shading.light import DirectionalLight, PointLight
from ..shading.material import Material
from .content.playlist import playlist_of
from .drawing.styling import UNITY_SHADERS
from .viewer import PROGRAM, Caption, Viewer

_MEANINGS = {
    "basic_diffuse": "lit at each vertex, dim ambient",
    "diffuse_vertex_level": "lit at each vertex",
    "diffuse_pixel_level": "lit at each pixel",
}
_SPACING, _TILE_SIDE = 2.75, 2.4
_SUN = DirectionalLight((0.8, -0.55, 0.1), intensity=0.25)  # shows the shapes, but does not drown the lamps
_LAMP = PointLight(color=(255, 190, 110), intensity=2.6, range=1.7)
_LAMP_DISTANCE, _LAMP_HEIGHT = 0.88, 0.45
_SWING_DEGREES, _SWING_SECONDS = 75, 9  # to each side of the camera, and there and back


def demo_viewer(renderer: Renderer, size: tuple[int, int]) -> Viewer:
    """Return the demo, seen from -Z as in Unity's new scene, so that +X is to the left."""
    scene = unity.scene()
    (sun,) = scene.nodes
    sun.light = _SUN
    tile, capsule, lamps, captions = _tile(), _coarse_capsule(), [], []
    bulb = Material(color=0.0, ambient=0, emissive=(255, 250, 230))
    for x, (shader, name) in zip((_SPACING, 0, -_SPACING), UNITY_SHADERS.items(), strict=True):
        material, stand = getattr(unity, shader)(), scene.add(position=(x, 0, 0))
        stand.add(tile, material=material, name=f"{name}: floor")
        stand.add(capsule, material=material, position=(0, 1, 0), name=f"{name}: capsule")
        lamps.append(lamp := stand.add(_LAMP))
        lamp.add(primitives.sphere(), material=bulb, scale=0.09, name="lamp")
        captions.append(Caption(f"{name}\n{_MEANINGS[shader]}", np.array([x, -0.15, -_TILE_SIDE / 2])))

    def swing(seconds: float) -> None:
        angle = math.radians(_SWING_DEGREES) * math.sin(math.tau * seconds / _SWING_SECONDS - 0.45)
        for lamp in lamps:
            lamp.position = (
                _LAMP_DISTANCE * math.sin(angle),
                _LAMP_HEIGHT,
                -_LAMP_DISTANCE * math.cos(angle),
            )

    camera = Camera.look_at((0, 10.4, -14.4), target=(0, 0.4, 0), fov=20, size=(960, 640))
    viewer = Viewer(playlist_of(scene), renderer, camera, size, swing, title=f"{PROGRAM} demo")
    viewer.captions = captions
    return viewer


def _tile() -> Mesh:
    """Return a floor of three by three squares."""
    steps = np.linspace(-_TILE_SIDE / 2, _TILE_SIDE / 2, 4)
    return Mesh([(x, 0, z) for z in steps for x in steps], _faces(len(steps), len(steps)))


def _coarse_capsule() -> Mesh:
    """Return a capsule of Unity's size with eight sides, and a smooth one's normals."""
    latitudes, around = np.radians([[-90], [-45], [0], [0], [45], [90]]), np.linspace(0, math.tau, 9)
    parts = np.cos(latitudes) * np.sin(around), np.sin(latitudes), np.cos(latitudes) * -np.cos(around)
    normals = np.stack(np.broadcast_arrays(*parts), axis=-1)
    centres = np.repeat([(0, -0.5, 0), (0, 0.5, 0)], 3, axis=0)[:, None]
    return Mesh((centres + normals / 2).reshape(-1, 3), _faces(*normals.shape[:2]), normals.reshape(-1, 3))


def _faces(rows: int, columns: int) -> list[tuple[int, int, int]]:
    """Return two triangles for each square of a sheet of vertices that are numbered row by row."""
    corners = (row * columns + column for row in range(rows - 1) for column in range(columns - 1))
    return [
        face
        for at in corners
        for face in ((at, at + columns, at + 1), (at + 1, at + columns, at + columns + 1))
    ]
