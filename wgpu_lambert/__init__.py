"""Fast, correct pictures of meshes: Lambert lighting in WGSL, with no display needed."""

from importlib import import_module
from typing import Any

from .errors import DeviceError, LoadError, LoadWarning  # noqa: F401

_HOMES = {
    "camera": "Camera",
    "frame": "Frame",
    "light": "DirectionalLight PointLight SpotLight",
    "loading": "load",
    "material": "Lighting Material",
    "mesh": "Lines Mesh Points",
    "renderer": "AdapterInfo Renderer adapters render",
    "scene": "Instances Node Scene",
    "texture": "Texture",
    "viewer": "show",
    "dataset": "render_dataset",
}


def __getattr__(name: str) -> Any:
    if name in ("primitives", "unity"):
        return import_module(f".{name}", __name__)
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(name)
