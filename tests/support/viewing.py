"""A viewer that is fed events directly and drawn offscreen, and scenes for it."""

import time

import numpy as np

import wgpu_lambert as wl
from wgpu_lambert.viewer.content.playlist import playlist_of
from wgpu_lambert.viewer.controls import Controls
from wgpu_lambert.viewer.viewer import Viewer

PATIENCE = 120  # seconds; a software adapter on a busy machine compiles slowly
SIZE = (96, 64)
MIDDLE = (32, 48)  # row, column
FRONT = wl.Camera.orthographic((0, 0, 5), height=4)  # 16 pixels to a unit


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"never saw {what}"
        time.sleep(0.05)
    return result


def open_viewer(renderer, scene, camera=FRONT, animation=None, size=SIZE, **options):
    viewer = Viewer(playlist_of(scene, animation), renderer, camera, size, **options)
    viewer.handle = Controls(viewer).handle
    viewer.lines = []
    viewer.report = viewer.lines.append
    return viewer


def press(viewer, keys, modifiers=()):
    for key in keys:
        viewer.handle({"event_type": "key_down", "key": key, "modifiers": modifiers})


def drag(viewer, start, end, button=1, modifiers=()):
    held = {"button": button, "buttons": (button,), "modifiers": modifiers}
    for kind, (x, y) in (("down", start), ("move", end), ("up", end)):
        viewer.handle({"event_type": f"pointer_{kind}", "x": x, "y": y, **held})


def click(viewer, at):
    drag(viewer, at, at)


def screen(viewer):
    """Draw a frame as a window would, text and all, and return its (H, W, 3) pixels."""
    device, (width, height) = viewer.renderer.device, viewer.size
    extent = (width, height, 1)
    target = device.create_texture(size=extent, format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
    viewer.draw(target)
    pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 4 * width}, extent)
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3]


def scroll(viewer, at, notches):
    viewer.handle({"event_type": "wheel", "x": at[0], "y": at[1], "dy": -100 * notches})


def printed_camera(viewer):
    press(viewer, "c")
    names = {"wl": wl}
    exec(viewer.lines[-1], names)
    return names["camera"]


def lit_wall(light=None, **options):
    """A wall of albedo 0.5 whose sums can be read off the screen: A = 0.2, and n.l = 0.6 by default."""
    scene = wl.Scene(ambient=(0.2, 0.2, 0.2), color_space="gamma", **options)
    scene.add(wl.primitives.quad(), material=wl.Material(color=(0.5, 0.5, 0.5)), scale=2, name="wall")
    scene.add(light or wl.DirectionalLight((0, -0.8, -0.6)), position=(0, 0, 1))
    return scene


def two_quads():
    scene = wl.Scene(background=(0, 0, 0))
    for name, x, z, color in (("near", -1, 1, "#ff0000"), ("far", 1, -1, "#00ff00")):
        material = wl.Material(color=color, lighting="unlit")
        scene.add(wl.primitives.quad(), material=material, position=(x, 0, z), name=name)
    return scene


def assert_grey(viewer, value):
    np.testing.assert_allclose(viewer.picture()[MIDDLE], [255 * value] * 3, atol=1)
