"""Have pycolmap write the model in this folder, from made-up numbers, with its own projections of points.

pycolmap has no build for this project's Python, so run this in an older one: `python write.py`.
The files here are from pycolmap 4.2.1.
"""

import json
from pathlib import Path

import numpy as np
import pycolmap

HERE = Path(__file__).parent
CAMERAS = {
    "SIMPLE_PINHOLE": (64, 48, [60, 32, 24]),
    "PINHOLE": (64, 48, [60, 62, 31, 25]),
    "SIMPLE_RADIAL": (48, 64, [60, 24, 32, -0.08]),
    "RADIAL": (64, 48, [60, 32, 24, -0.1, 0.03]),
    "OPENCV": (80, 60, [70, 71, 41, 29, -0.2, 0.06, 0.003, -0.002]),
    "OPENCV_FISHEYE": (64, 64, [25, 26, 31, 33, 0.03, -0.01, 0.002, -0.0003]),
    "FULL_OPENCV": (64, 48, [60, 61, 32, 23, 0.4, -0.2, 0.002, 0.001, 0.05, 0.6, -0.1, 0.02]),
    "SIMPLE_RADIAL_FISHEYE": (64, 48, [30, 32, 24, 0.04]),
    "RADIAL_FISHEYE": (64, 48, [30, 32, 24, 0.04, -0.005]),
    "SIMPLE_FISHEYE": (64, 48, [30, 32, 24]),
    "FISHEYE": (64, 48, [30, 31, 33, 24]),
    "EQUIRECTANGULAR": (96, 48, [96, 48]),
}
rng = np.random.default_rng(0)


def pose(distance):
    rotation = pycolmap.Rotation3d(rng.uniform(-0.3, 0.3, 3))
    return pycolmap.Rigid3d(rotation, rng.uniform(-0.3, 0.3, 3) + np.array([0, 0, distance]))


def image(image_id, name, camera_id):
    keypoints = rng.integers(0, 48, (image_id % 3, 2)).astype(float)
    return pycolmap.Image(name=name, keypoints=keypoints, camera_id=camera_id, image_id=image_id)


model = pycolmap.Reconstruction()
for number, (kind, (width, height, params)) in enumerate(CAMERAS.items(), 1):
    camera = pycolmap.Camera(camera_id=number, model=kind, width=width, height=height, params=params)
    model.add_camera_with_trivial_rig(camera)
    model.add_image_with_trivial_frame(image(number, f"{kind.lower()}.jpg", number), pose(4))

# A stereo rig, whose second image has the frame's pose combined with its sensor's.
rig, frame = pycolmap.Rig(rig_id=20), pycolmap.Frame(frame_id=20, rig_id=20)
pair = [image(20, "left/día 1.png", 20), image(21, "right/día 1.png", 21)]
for each in pair:
    camera = pycolmap.Camera(camera_id=each.camera_id, model="PINHOLE", width=64, height=48, params=[50] * 4)
    model.add_camera(camera)
    each.frame_id = 20
    frame.add_data_id(each.data_id)
rig.add_ref_sensor(model.camera(20).sensor_id)
rig.add_sensor(model.camera(21).sensor_id, pose(0))
frame.rig_from_world = pose(4)
model.add_rig(rig)
model.add_frame(frame)
for each in pair:
    model.add_image(each)

for form, write in (("text", model.write_text), ("binary", model.write_binary)):
    (HERE / form).mkdir(exist_ok=True)
    write(HERE / form)

points = rng.uniform(-1.5, 1.5, (4, 3)).round(2)
views = {
    each.name: {
        "size": [each.camera.width, each.camera.height],
        "pixels": [each.project_point(point).tolist() for point in points],
    }
    for each in model.images.values()
}
(HERE / "projections.json").write_text(json.dumps({"points": points.tolist(), "views": views}) + "\n")
