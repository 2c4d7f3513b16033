"""Fast, correct pictures of meshes: Lambert lighting in WGSL, with no display needed."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import primitives, unity
    from .camera.camera import Camera
    from .camera.camera_file import load_cameras, save_cameras
    from .dataset.run import DatasetReport, render_dataset
    from .dataset.turntable import save_turntable
    from .errors import DeviceError, LoadError, LoadWarning
    from .geometry.mesh import Lines, Mesh, Points
    from .loading import load
    from .output.frame import Frame
    from .renderer import AdapterInfo, Renderer, adapters, render
    from .scene.node import Instances, Node
    from .scene.scene import Scene
    from .shading.light import DirectionalLight, PointLight, SpotLight
    from .shading.material import Lighting, Material
    from .shading.texture import Texture
    from .viewer import show

# Each name is imported when it is first used: a program that only loads models never opens a driver.
_HOMES = {
    "AdapterInfo": "renderer",
    "Camera": "camera.camera",
    "DatasetReport": "dataset.run",
    "DeviceError": "errors",
    "DirectionalLight": "shading.light",
    "Frame": "output.frame",
    "Instances": "scene.node",
    "Lighting": "shading.material",
    "Lines": "geometry.mesh",
    "LoadError": "errors",
    "LoadWarning": "errors",
    "Material": "shading.material",
    "Mesh": "geometry.mesh",
    "Node": "scene.node",
    "PointLight": "shading.light",
    "Points": "geometry.mesh",
    "Renderer": "renderer",
    "Scene": "scene.scene",
    "SpotLight": "shading.light",
    "Texture": "shading.texture",
    "adapters": "renderer",
    "load": "loading",
    "load_cameras": "camera.camera_file",
    "primitives": "primitives",
    "render": "renderer",
    "render_dataset": "dataset.run",
    "save_cameras": "camera.camera_file",
    "save_turntable": "dataset.turntable",
    "show": "viewer",
    "unity": "unity",
}

__all__ = [
    "AdapterInfo", "Camera", "DatasetReport", "DeviceError", "DirectionalLight", "Frame", "Instances",
    "Lighting", "Lines", "LoadError", "LoadWarning", "Material", "Mesh", "Node", "PointLight", "Points",
    "Renderer", "Scene", "SpotLight", "Texture", "adapters", "load", "load_cameras", "primitives", "render",
    "render_dataset", "save_cameras", "save_turntable", "show", "unity",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f".{_HOMES[name]}", __name__)
        globals()[name] = module if name == _HOMES[name] else getattr(module, name)
        return globals()[name]

    def __dir__():
        return __all__
