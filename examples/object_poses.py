"""Object coordinates, boxes and visibility for a set of poses, as BOP has them. Writes object_poses.png."""

import numpy as np
from PIL import Image, ImageDraw

import wgpu_lambert as wl

SIZE, VIEWS = (280, 220), 4
K = np.array([[400, 0, 139.5], [0, 400, 109.5], [0, 0, 1]])
cube, cylinder = wl.primitives.cube(), wl.primitives.cylinder()
carton = wl.Mesh(cube.vertices * (110, 160, 60), cube.faces)  # in millimetres
can = wl.Mesh(cylinder.vertices * (70, 55, 70), cylinder.faces)
brick = wl.Mesh(cube.vertices * (90, 45, 45), cube.faces)

scene = wl.Scene(ambient=0.5, background="#1d2330")
colors = {carton: "#ffc247", can: "#ff6b4a", brick: "#4ac6d0"}
objects = [scene.add(mesh, material=wl.Material(color=color)) for mesh, color in colors.items()]

# The camera stays at the origin, so a pose is BOP's cam_R_m2c and cam_t_m2c in one matrix.
poses = np.tile(np.eye(4), (len(objects), VIEWS, 1, 1))
rotations = np.linalg.qr(np.random.default_rng(4).normal(size=(len(objects), VIEWS, 3, 3))).Q
poses[..., :3, :3] = rotations * np.linalg.det(rotations)[..., None, None]  # a rotation must not mirror
poses[0, :, :3, 3] = (0, 0, 560)
poses[1, :, :3, 3] = np.linspace((-95, 10, 440), (70, -10, 420), VIEWS)
poses[2, :, :3, 3] = np.linspace((100, -50, 690), (-230, 90, 690), VIEWS)
per_view = {node: {"matrix": matrices} for node, matrices in zip(objects, poses, strict=True)}

camera = wl.Camera.from_opencv(K, size=SIZE)
frames = wl.render(scene, camera, outputs=("color", "object_position", "node_id"), per_view=per_view)
seen = wl.visibility(scene, camera, objects, per_view=per_view)

# Pose networks are trained on coordinates that run from 0 to 1 across each object's own box.
coordinates = np.zeros_like(frames.object_position)
for node in objects:
    mask = frames.mask_of(node)
    coordinates[mask] = frames.object_position[mask] / np.ptp(node.mesh.vertices, axis=0) + 0.5

columns = []
for view in range(VIEWS):
    picture = frames[view].image().convert("RGB")
    pen = ImageDraw.Draw(picture)
    for index, color in enumerate(colors.values()):
        x, y, width, height = seen.boxes[view, index]  # these take in the hidden parts too
        pen.rectangle((x, y, x + width - 1, y + height - 1), outline=color)
        pen.text((8 + 90 * index, 4), f"{seen.fraction[view, index]:.0%} visible", color, font_size=13)
    columns.append(np.vstack([picture, np.rint(255 * coordinates[view]).astype(np.uint8)]))
Image.fromarray(np.hstack(columns)).save("object_poses.png")
