"""Stand a mesh on a photo of a calibration board, with OpenCV's K, R and t. Writes photo_overlay.png."""

import numpy as np
from PIL import Image, ImageDraw

import wgpu_lambert as wl

# As cv2.calibrateCamera and cv2.solvePnP give them. The board lies in z = 0, in metres, with +Z up.
SIZE, SQUARE = (640, 480), 0.03
K = np.array([[820, 0, 322.5], [0, 820, 236.0], [0, 0, 1]])
R = np.array([[0.8, 0.6, 0], [0.36, -0.48, -0.8], [-0.48, 0.64, -0.6]])
t = np.array([0, 0, 0.46])

# A stand-in for the photo, drawn by OpenCV's own projection at four times the size.
photo = Image.new("RGB", (4 * SIZE[0], 4 * SIZE[1]), "#b08d66")
for column, row in np.ndindex(8, 6):
    corners = SQUARE * np.add([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], (column - 4, row - 3, 0))
    projected = (corners @ R.T + t) @ K.T
    outline = 4 * (projected[:, :2] / projected[:, 2:] + 0.5)
    ImageDraw.Draw(photo).polygon(outline.ravel().tolist(), "#2a2a2e" if (column + row) % 2 else "#eeeae0")
photo = photo.reduce(4)

# A cube that covers four squares exactly, and a ball of tinted glass.
scene = wl.Scene(ambient=0.55)
orange = wl.Material(color="#ff8a3d")
glass = wl.Material(color=(0.2, 0.7, 1.0, 0.7), specular="white", gloss=120, cull="back")
scene.add(wl.primitives.cube(), material=orange, position=(-SQUARE, 0, SQUARE), scale=2 * SQUARE)
scene.add(wl.primitives.sphere(), material=glass, position=(2 * SQUARE, SQUARE, SQUARE), scale=2 * SQUARE)

frame = wl.render(scene, wl.Camera.from_opencv(K, R, t, size=SIZE))
Image.fromarray(frame.over(photo)).save("photo_overlay.png")
