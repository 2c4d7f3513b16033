"""The interactive viewer, in a window or a notebook."""

import os
from collections.abc import Callable
from typing import Any

from .._util.arrays import Size, image_size
from ..camera.camera import Camera
from ..renderer import shared_renderer
from ..scene.animation.playing import Animations
from ..scene.new_node import checked_type
from . import screenshot
from .content.playlist import playlist_of
from .demo_scene import demo_viewer
from .hosts.canvas_link import check_size
from .hosts.detection import NoDisplayError, find_host
from .viewer import PROGRAM, Viewer

__all__ = ["demo", "show"]

_DEFAULT_SIZE = (960, 640)
_LARGEST_DEFAULT_SIZE = (1280, 800)  # a camera calibrated for photos may be far larger than the screen


def show(
    scene: Any,
    camera: Camera | None = None,
    size: Size | None = None,
    update: Callable[[float], object] | None = None,
    lighting: str | os.PathLike[str] | None = None,
    title: str | None = None,
    surface: str | os.PathLike[str] | None = None,
    animation: Animations = None,
) -> None:
    """Show a scene, a model file or a mesh in a window until it closes, or as a widget in Jupyter.

    scene: or a list of them to step through. A file in it is loaded when it is reached.
    camera: the first view, or a batch to step through. By default the scene is framed.
    size: (width, height) in logical pixels. By default the camera's, or 960 x 640.
    update: called before each frame with the seconds since the start, to edit the scene. What it raises
        closes the window and reaches the caller.
    lighting: a .wgsl file with a formula as `Lighting` takes it, used on every mesh and reloaded when saved.
    surface: likewise, a file with a shader as `Surface` takes it. Both keep the params and textures of the
        formulas that they replace, and may read the seconds as `params.time`.
    animation: one to play at once, as `Scene.animate` takes it. By default a file plays its first, and a
        `Scene` stays as it is posed until Space is pressed.

    The viewer itself never edits the scene. Press H for its keys. With no display it raises DeviceError.
    """
    checked_type(camera, "camera", Camera, "a wl.Camera")
    checked_type(update, "update", Callable, "a function that takes the time in seconds")
    checked_type(lighting, "lighting", str | os.PathLike, "the path of a .wgsl file")
    checked_type(surface, "surface", str | os.PathLike, "the path of a .wgsl file")
    checked_type(title, "title", str, "a string")
    if camera is not None and len(camera) == 0:
        raise ValueError("camera must hold at least one view")
    size, playlist = _window_size(size, camera), playlist_of(scene, animation)
    host, renderer = find_host(), shared_renderer()
    check_size(size, renderer.device)
    host(Viewer(playlist, renderer, camera, size, update, lighting, surface, title))


def demo(size: Size | None = None) -> None:
    """Show Unity's three diffuse shaders side by side under a moving light, at `size` in logical pixels.

    With no display it writes a PNG into the current folder, replacing nothing, and prints the path.
    """
    size, renderer = _window_size(size, None), shared_renderer()
    check_size(size, renderer.device)
    viewer = demo_viewer(renderer, size)
    try:
        host = find_host()
    except NoDisplayError:
        print(
            f"There is no display, so the demo is in {screenshot.save(viewer.picture(), f'{PROGRAM}-demo')}"
        )
    else:
        host(viewer)


def _window_size(size: Size | None, camera: Camera | None) -> tuple[int, int]:
    if size is not None:
        return image_size(size)
    if camera is None or (first := camera[0].size) is None:
        return _DEFAULT_SIZE
    width, height = first
    scale = min(1, _LARGEST_DEFAULT_SIZE[0] / width, _LARGEST_DEFAULT_SIZE[1] / height)
    return max(1, round(width * scale)), max(1, round(height * scale))
