"""A scalar field through a colour map, with a soft shadow on a clear background. Writes paper_figure.png."""

import numpy as np
from PIL import Image

import wgpu_lambert as wl

# A ring, as a grid that is closed both ways, swollen by a wave that winds round it.
ALONG, ACROSS = 480, 160
row, column = np.divmod(np.arange(ALONG * ACROSS), ACROSS)
u, v = 2 * np.pi * row / ALONG, 2 * np.pi * column / ACROSS
field = np.sin(5 * u + 3 * v) * (0.65 + 0.35 * np.sin(u + 0.5))
thickness = 0.38 + 0.085 * field
reach = 1 + thickness * np.cos(v)
vertices = np.c_[reach * np.cos(u), thickness * np.sin(v), reach * np.sin(u)]
a, b, c, d = ((row + i) % ALONG * ACROSS + (column + j) % ACROSS for i, j in ((0, 0), (0, 1), (1, 1), (1, 0)))
faces = np.r_[np.c_[a, b, c], np.c_[a, c, d]]

# As a texture, the colour map is read at each pixel and stays crisp. -1 and 1 are its end texels' centres.
stops = [(28, 62, 138), (84, 160, 208), (246, 240, 226), (240, 146, 84), (178, 32, 48)]
color_map = wl.Texture(np.array([stops], np.uint8), wrap="clamp")
uvs = np.c_[0.5 + field * (0.5 - 0.5 / len(stops)), np.zeros_like(field)]

scene = wl.Scene()
scene.add(wl.Mesh(vertices, faces, uvs=uvs), wl.Material(texture=color_map, lighting="pbr", roughness=0.35))
scene.add(wl.Ground(opacity=0.6))
camera = wl.Camera.look_at(eye=(0, 4, 5.3), target=(0.05, -0.3, 0), fov=25, size=(3000, 2000))
picture = np.array(wl.render(scene.studio(), camera).color)

# A soft shadow has no end, so it is faded out before the border, where a page would show it as a box.
x, y = (np.clip(np.minimum(np.arange(n), np.arange(n)[::-1]) / 400, 0, 1) for n in camera.size)
fade = np.outer(np.sin(y * np.pi / 2), np.sin(x * np.pi / 2)) ** 2
picture[..., 3] = np.where(picture[..., :3].any(axis=2), picture[..., 3], np.round(picture[..., 3] * fade))
Image.fromarray(picture).save("paper_figure.png")
