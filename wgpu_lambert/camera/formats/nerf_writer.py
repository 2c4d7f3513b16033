"""Writing cameras for Nerfstudio and for NeRF's Blender loader, in the terms that nerf.py reads.

No one file serves both. Nerfstudio opens transforms.json and takes `file_path` as it is. NeRF's loader opens
a file for each split, adds ".png" to `file_path`, and knows one `camera_angle_x`.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.arrays import DEFAULT_SIZE, Floats, Size, image_size
from ..camera import Camera
from ..distortion import FISHEYE, OPENCV, PANORAMA, PINHOLE
from .views import encoded, within

_SPLITS = ("train", "val", "test")
FILE_NAMES = ("transforms.json", *(f"transforms_{split}.json" for split in _SPLITS))
_HELD_OUT_EVERY = 8  # as NeRF holds out views of real scenes
_CAMERA_MODELS = {PINHOLE: "OPENCV", OPENCV: "OPENCV", FISHEYE: "OPENCV_FISHEYE", PANORAMA: "EQUIRECTANGULAR"}


def transforms_files(camera: Camera, size: Size | None, paths: Sequence[dict[str, str]]) -> dict[str, bytes]:
    """Return files by name, or raise ValueError if the format has no such lens.

    `paths` holds each view's "file_path", which ends in ".png", and any other paths for Nerfstudio.
    """
    if camera.is_orthographic:
        raise ValueError("transforms.json cannot hold an orthographic camera")
    if len(models := {_CAMERA_MODELS[model] for model in camera._models.tolist()}) > 1:
        raise ValueError(f"transforms.json holds one camera model, not {' and '.join(sorted(models))}")
    sizes = camera.sizes if size is None else [image_size(size)] * len(camera)
    lenses = []
    for index, K in enumerate(camera.intrinsics(size)):
        with within(f"view {index}"):
            model, coefficients = camera._models[index], camera._coefficients[index]
            lenses.append(_lens_entries(K, sizes[index] or DEFAULT_SIZE, model, coefficients))
    # Nerfstudio lets a key beside "frames" override the frames' own, so a lens goes wholly in one place.
    shared = lenses[0] if all(lens == lenses[0] for lens in lenses) else {}
    poses = (camera[:].pose + 0.0).tolist()
    frames = [
        own_paths | ({} if shared else lens) | {"transform_matrix": pose}
        for own_paths, lens, pose in zip(paths, lenses, poses, strict=True)
    ]
    documents = [{"camera_model": models.pop(), **shared, "frames": frames}]
    if shared and not camera._has_lens and _is_one_angle(shared):
        documents += _splits(shared["camera_angle_x"], frames)
    return {name: encoded(each, "frames") for name, each in zip(FILE_NAMES, documents, strict=False)}


def _lens_entries(K: Floats, size: tuple[int, int], model: int, coefficients: Floats) -> dict[str, Any]:
    (fx, skew, cx), (_, fy, cy), _ = K.tolist()
    if skew or fx < 0 or fy < 0:
        raise ValueError("transforms.json cannot hold a skewed or flipped picture")
    if coefficients[5:].any():
        raise ValueError("transforms.json cannot hold more than five coefficients of distortion")
    entries = {"w": size[0], "h": size[1], "fl_x": fx, "fl_y": fy, "cx": cx, "cy": cy}
    if model == PANORAMA:  # Nerfstudio's focal length spans half a turn.
        return entries | {"fl_x": fx * math.pi, "fl_y": fy * math.pi}
    if model == FISHEYE:
        return entries | dict(zip(("k1", "k2", "k3", "k4"), coefficients[:4].tolist(), strict=True))
    if model == OPENCV:
        entries |= zip(("k1", "k2", "p1", "p2", "k3"), coefficients[:5].tolist(), strict=True)
    return {"camera_angle_x": 2 * math.atan(size[0] / 2 / fx)} | entries


def _is_one_angle(lens: dict[str, Any]) -> bool:
    """Tell whether a pinhole is centred and has square pixels."""
    expected = lens["fl_x"], lens["w"] / 2, lens["h"] / 2
    return bool(np.allclose((lens["fl_y"], lens["cx"], lens["cy"]), expected, rtol=1e-9, atol=0))


def _splits(angle: float, frames: list[dict[str, Any]]) -> list[dict[str, Any]]:
    plain = [
        {"file_path": frame["file_path"].removesuffix(".png"), "transform_matrix": frame["transform_matrix"]}
        for frame in frames
    ]
    held_out = plain[::_HELD_OUT_EVERY]
    training = [frame for index, frame in enumerate(plain) if index % _HELD_OUT_EVERY] or plain
    return [{"camera_angle_x": angle, "frames": split} for split in (training, held_out, held_out)]
