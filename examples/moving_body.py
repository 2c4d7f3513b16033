"""Eight moments of a waving flag, drawn in one call with `per_view`. Writes moving_body.png."""

import numpy as np
from PIL import Image

import wgpu_lambert as wl

COLUMNS, ROWS = 48, 30
row, column = np.mgrid[: ROWS + 1, : COLUMNS + 1].reshape(2, -1)
u, v = column / COLUMNS, row / ROWS
top_left = np.flatnonzero((column < COLUMNS) & (row < ROWS))[:, None]
faces = (top_left + np.array([0, COLUMNS + 1, 1, 1, COLUMNS + 1, COLUMNS + 2])).reshape(-1, 3)

wave = u * np.sin(2 * np.pi * (1.6 * u + 0.4 * v - np.arange(8)[:, None] / 8))
shapes = np.stack(np.broadcast_arrays(1.6 * u, 1 - v + 0.05 * wave, 0.2 * wave), axis=-1)  # (8, V, 3)

bands = np.array([[(0, 150, 160)], [(250, 245, 235)], [(255, 130, 60)]], np.uint8)
scene = wl.Scene(ambient=0.55, background="#1d2330")
cloth = wl.Material(texture=wl.Texture(bands, filter="nearest", wrap="clamp"))
flag = scene.add(wl.Mesh(shapes[0], faces, uvs=np.stack([u, v], axis=-1)), material=cloth)
scene.add(wl.primitives.cylinder(), position=(-0.02, 0, 0), scale=(0.05, 1.08, 0.05))

camera = wl.Camera.look_at((1.8, 1.2, 3), target=(0.8, 0.4, 0), fov=28)
frames = wl.render(scene, camera, size=(240, 200), per_view={flag: {"vertices": shapes}})
sheet = np.vstack([np.hstack(list(four)) for four in np.split(frames.color, 2)])
Image.fromarray(sheet).save("moving_body.png")
