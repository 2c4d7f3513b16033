"""A still life in the studio, beside its depth, normals and node ids. Writes still_life.png."""

import numpy as np
from PIL import Image

import wgpu_lambert as wl
from wgpu_lambert.primitives import capsule, cube, cylinder, sphere


def glazed(color):
    return wl.Material(color=color, lighting="pbr", roughness=0.2)


def turned(degrees):
    return (0, np.sin(np.radians(degrees) / 2), 0, np.cos(np.radians(degrees) / 2))


scene = wl.Scene(background="#e9e7e3").studio()

# A stair that winds round the back, with a bead on each step.
for step in np.linspace(0, 1, 9):
    degrees, height = -70 - 160 * step, 0.2 + 1.7 * step
    tread = scene.add(rotation=turned(degrees))
    paint = wl.Material(color=(0.2 + 0.3 * step, 0.82 - 0.27 * step, 0.78 + 0.22 * step))
    tread.add(cube(), material=paint, position=(0, height / 2, 2.3), scale=(0.6, height, 0.6))
    tread.add(sphere(), material=glazed("#fff6e8"), position=(0, height + 0.16, 2.3), scale=0.32)

scene.add(capsule(), material=glazed("#ff6b4a"), position=(-0.3, 1.1, -0.3), scale=1.1)
gold = wl.Material(color="#ffd27a", lighting="pbr", metallic=1, roughness=0.3)
scene.add(sphere(), material=gold, position=(1.7, 0.55, 0.5), scale=1.1)
wired = wl.Material(color="#f4f1ea", wireframe="#3d4763")
scene.add(cylinder(), material=wired, position=(1.7, 0.25, 2.2), scale=(0.7, 0.25, 0.7))
glass = wl.Material(color="#f2a6cf", lighting="pbr", roughness=0.1, transmission=0.45)
scene.add(cube(), material=glass, position=(-0.3, 0.45, 2), rotation=turned(-10), scale=0.9)

camera = wl.Camera.framing(scene, size=(780, 420), direction=(0.5, 0.48, 1), fov=24)
frame = wl.render(scene, camera, size=(780, 420), outputs=("color", "depth", "normal", "node_id", "mask"))

sheet = Image.new("RGB", (1040, 420), "#1d2330")
sheet.paste(frame.image())
drawn = frame.image("mask").convert("L").reduce(3)
for row, output in enumerate(("depth", "normal", "node_id")):
    sheet.paste(frame.image(output).convert("RGB").reduce(3), (780, 140 * row), drawn)
sheet.save("still_life.png")
