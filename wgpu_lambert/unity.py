"""Unity's three diffuse shaders and its new scene, as the built-in pipeline draws them.

A is the ambient colour, C the light's and K the material's. Each shader is opaque and culls back faces.
"""

from dataclasses import replace

from .camera.camera import Camera
from .color import Color
from .scene.scene import Scene
from .shading.light import DirectionalLight
from .shading.material import Material

__all__ = ["basic_diffuse", "camera", "diffuse_pixel_level", "diffuse_vertex_level", "scene"]


def diffuse_pixel_level(color: Color = (1.0, 1.0, 1.0)) -> Material:
    """Return Custom/DiffusePixelLevelMat with sRGB `color` K: A + C K max(0, n.l) at each pixel."""
    return Material(color=color, ambient_albedo=False, cull="back", alpha="opaque")


def diffuse_vertex_level(color: Color = (1.0, 1.0, 1.0)) -> Material:
    """Return Custom/DiffuseVertexLevel with sRGB `color` K: A + C K max(0, n.l) at each vertex."""
    return replace(diffuse_pixel_level(color), per_vertex=True)


def basic_diffuse(color: Color = (1.0, 1.0, 1.0)) -> Material:
    """Return MyShader/04_Diffuse with sRGB `color` K: 0.2 A + C K max(0, n.l) at each vertex."""
    return replace(diffuse_vertex_level(color), ambient=0.2)


def camera() -> Camera:
    """Return the camera of Unity's new scene: at (0, 1, -10), looking along +Z, 60 degrees high."""
    return Camera.look_at((0, 1, -10), target=(0, 1, 0), fov=60)


def scene() -> Scene:
    """Return Unity's new scene in a Gamma project: its light, ambient, background and `.cameras`."""
    result = Scene(ambient=(0.212, 0.227, 0.259), background=(49, 77, 121), color_space="gamma")
    result.add(DirectionalLight((0.3214, -0.7660, 0.5567), color=(255, 244, 214)), name="Directional Light")
    result.cameras.append(camera())
    return result
