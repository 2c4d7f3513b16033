"""Fast, correct pictures of meshes: Lambert lighting in WGSL, with no display needed."""

# Each name is imported when it is first used: a program that only loads models never opens a driver.
lazy from . import primitives, unity
lazy from .camera.camera import Camera
lazy from .camera.camera_file import load_cameras, save_cameras
lazy from .dataset.run import DatasetReport, render_dataset
lazy from .dataset.turntable import save_turntable
lazy from .errors import DeviceError, LoadError, LoadWarning
lazy from .geometry.mesh import Mesh
lazy from .geometry.points_and_lines import Lines, Points
lazy from .loading import load
lazy from .output.coverage import NodeVisibility
lazy from .output.frame import Frame
lazy from .output.video.sources import save_video
lazy from .renderer import AdapterInfo, Renderer, adapters, render, visibility
lazy from .scene.node import Instances, Node
lazy from .scene.scene import Scene
lazy from .shading.formula import Lighting, Surface
lazy from .shading.light import DirectionalLight, PointLight, SpotLight
lazy from .shading.material import Material
lazy from .shading.sky import Ground, Sky
lazy from .shading.texture import Texture
lazy from .viewer import show

__all__ = [
    "AdapterInfo", "Camera", "DatasetReport", "DeviceError", "DirectionalLight", "Frame", "Ground",
    "Instances", "Lighting", "Lines", "LoadError", "LoadWarning", "Material", "Mesh", "Node",
    "NodeVisibility", "PointLight", "Points", "Renderer", "Scene", "Sky", "SpotLight", "Surface", "Texture",
    "adapters", "load", "load_cameras", "primitives", "render", "render_dataset", "save_cameras",
    "save_turntable", "save_video", "show", "unity", "visibility",
]  # fmt: skip
