"""A room's labels through a fisheye, and image features lifted onto its vertices. Writes fisheye_room.png."""

import numpy as np
import trimesh
from PIL import Image

import wgpu_lambert as wl

# A stand-in for a scan: one fine mesh with a label at each vertex. Each box is two corners and a colour.
BOXES = {
    "walls": ((-2.5, -0.1, -2), (2.5, 2.6, 2), (235, 228, 214)),
    "floor": ((-2.5, -0.05, -2), (2.5, 0, 2), (170, 125, 85)),
    "bed": ((-2.4, 0, -1.9), (-0.9, 0.55, 0.1), (70, 130, 200)),
    "wardrobe": ((1.2, 0, -1.9), (2.4, 2.1, -1.3), (60, 160, 130)),
    "chest": ((0, 0, -0.7), (0.8, 0.5, -0.2), (250, 190, 60)),
    "painting": ((-1.4, 1.2, -1.99), (0.3, 2.1, -1.9), (230, 90, 80)),
}
parts = [trimesh.creation.box(bounds=box[:2]).subdivide_to_size(0.15) for box in BOXES.values()]
scan = trimesh.util.concatenate(parts)
labels = np.repeat(np.arange(len(parts)), [len(part.vertices) for part in parts])
paint = np.array([box[2] for box in BOXES.values()], np.uint8)
room = wl.Mesh(scan.vertices, scan.faces, colors=paint[labels], attributes={"label": labels})
scene = wl.Scene(ambient=0.45, background="black")
scene.add(room)
scene.add(wl.PointLight(intensity=2, range=9), position=(0.3, 2, 0.6))

# As cv2.fisheye.calibrate gives them. This lens sees 180 degrees from side to side.
K, distortion = np.array([[100, 0, 149.5], [0, 100, 149.5], [0, 0, 1]]), (-0.02, 0.001, 0, 0)
R, eye = np.diag([1, -1, -1]), np.array([0, 1.2, 0.3])
fisheye = wl.Camera.from_opencv(K, R, -R @ eye, size=300, distortion=distortion, fisheye=True)
photo = wl.render(scene, fisheye, outputs=("color", "label", "face_id", "barycentric", "mask"))

# A stand-in for a network such as DINO: 384 numbers for each pixel, made from its colour.
weights = np.random.default_rng(0).normal(scale=0.01, size=(3, 384)).astype(np.float32)
pixel_features = np.sin(photo.color[photo.mask, :3] @ weights)

# Each pixel shares its features among its triangle's corners. A vertex that no pixel saw keeps zeros.
corners, shares = room.faces[photo.face_id[photo.mask]], photo.barycentric[photo.mask]
sums = np.zeros((len(labels), 384), np.float32)
for corner in range(3):
    np.add.at(sums, corners[:, corner], shares[:, corner, None] * pixel_features)
totals = np.bincount(corners.ravel(), shares.ravel(), minlength=len(labels))[:, None]
features = np.divide(sums, totals, out=sums, where=totals > 0)
room.attributes = {"label": labels, "features": features, "unseen": 1.0 * (totals[:, 0] == 0)}

# From elsewhere, what the fisheye could not see is painted grey, such as the floor behind the chest.
elsewhere = wl.Camera.look_at((1.6, 2.1, 1.8), target=(-0.3, 0.9, -1.5), fov=62)
lifted = wl.render(scene, elsewhere, size=(400, 300), outputs=("features", "unseen"))
panels = [photo.image(), photo.image("label"), lifted.image("features")]
panels[2].paste("#3a4152", mask=Image.fromarray(lifted["unseen"] > 0.4))
Image.fromarray(np.hstack([panel.convert("RGB") for panel in panels])).save("fisheye_room.png")
