"""A camera file of any format that is cut or corrupted gives cameras or a LoadError, and nothing else."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.damage import damaged, with_an_odd_value

ROUNDS = 300
POSE = [[0, 0, 1, 4], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
K, R = [[50, 0, 30.5], [0, 52, 24.5], [0, 0, 1]], np.eye(3).tolist()
FRAME = {"file_path": "./train/r_0", "transform_matrix": POSE}
LENS = {"w": 64, "h": 48, "fl_x": 50, "fl_y": 52, "cx": 31, "cy": 25, "k1": 0.1, "p1": 0.01}
POSED = {"cam_K": np.ravel(K).tolist(), "cam_R_w2c": np.ravel(R).tolist(), "cam_t_w2c": [0, 0, 500]}
VIEW = {
    "K": K,
    "R": R,
    "t": [0, 0, 4],
    "size": [64, 48],
    "name": "a",
    "near": 1,
    "distortion": [0.1, 0, 0, 0],
}
DOCUMENTS = {
    "nerf": {"camera_angle_x": 0.7, "frames": [FRAME, FRAME]},
    "nerfstudio": {
        "camera_model": "OPENCV",
        **LENS,
        "applied_transform": POSE[:3],
        "frames": [FRAME, FRAME | {"fl_x": 60}],
    },
    "bop": {"0": POSED, "1": POSED | {"depth_scale": 0.1}},
    "own": {"version": 2, "pixel_center": 0.5, "orthographic": False, "views": [VIEW, VIEW]},
}


def loads(path):
    try:
        cameras = wl.load_cameras(path, size=(64, 48))
    except wl.LoadError as error:
        assert path.name in str(error)
        return False
    assert len(cameras) and np.isfinite(cameras.pose).all() and np.isfinite(cameras.intrinsics()).all()
    return True


@pytest.mark.parametrize(
    "name", ["binary/cameras.bin", "binary/images.bin", "text/cameras.txt", "text/images.txt"]
)
def test_a_damaged_colmap_model(tmp_path, name):
    sound, chance, outcomes = Path(__file__).parent / "colmap_model" / name, random.Random(name), set()
    folder = shutil.copytree(sound.parent, tmp_path / "model")
    for _ in range(ROUNDS):
        (folder / sound.name).write_bytes(damaged(sound.read_bytes(), chance))
        outcomes.add(loads(folder))
    assert outcomes == {True, False}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_damaged_json_file(tmp_path, kind):
    path, sound, chance, outcomes = tmp_path / "a.json", DOCUMENTS[kind], random.Random(kind), set()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(json.dumps(sound).encode(), chance))
        outcomes.add(loads(path))
        path.write_text(json.dumps(with_an_odd_value(sound, chance)))
        outcomes.add(loads(path))
    assert outcomes == {True, False}
