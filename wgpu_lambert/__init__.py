"""Fast, correct pictures of meshes: Lambert lighting in WGSL, with no display needed."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import primitives, unity
    from .camera import Camera
    from .camera_file import load_cameras, save_cameras
    from .dataset import DatasetReport, render_dataset
    from .errors import DeviceError, LoadError, LoadWarning
    from .frame import Frame
    from .light import DirectionalLight, PointLight, SpotLight
    from .loading import load
    from .material import Lighting, Material
    from .mesh import Lines, Mesh, Points
    from .node import Instances, Node
    from .renderer import AdapterInfo, Renderer, adapters, render
    from .scene import Scene
    from .texture import Texture
    from .turntable import save_turntable
    from .viewer import show

# Each name is imported when it is first used: a program that only loads models never opens a driver.
_HOMES = {
    "AdapterInfo": "renderer",
    "Camera": "camera",
    "DatasetReport": "dataset",
    "DeviceError": "errors",
    "DirectionalLight": "light",
    "Frame": "frame",
    "Instances": "node",
    "Lighting": "material",
    "Lines": "mesh",
    "LoadError": "errors",
    "LoadWarning": "errors",
    "Material": "material",
    "Mesh": "mesh",
    "Node": "node",
    "PointLight": "light",
    "Points": "mesh",
    "Renderer": "renderer",
    "Scene": "scene",
    "SpotLight": "light",
    "Texture": "texture",
    "adapters": "renderer",
    "load": "loading",
    "load_cameras": "camera_file",
    "primitives": "primitives",
    "render": "renderer",
    "render_dataset": "dataset",
    "save_cameras": "camera_file",
    "save_turntable": "turntable",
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
