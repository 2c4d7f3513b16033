"""COLMAP's sparse models: OpenCV's axes, with the first pixel's centre at (0.5, 0.5).

The images file holds each image's own pose even where there are rigs, so the rigs and frames are not read.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Floats, finite, image_size
from ..._util.transform import linear_from_parts, quaternion
from ..lens import PANORAMA_DISTORTION, Distortion, opencv_distortion
from . import colmap_records
from .colmap_records import MODEL_PARAMETERS, ImageRecord
from .views import CalibratedView, CameraFile, camera_of, intrinsic_matrix, reading, within

_PLACES = (".", "sparse/0", "sparse", "0")
_SUFFIXES = (".bin", ".txt")
_STEMS = ("cameras", "images", "points3D", "rigs", "frames")


class _Calibration(NamedTuple):
    K: Floats
    size: tuple[int, int]
    distortion: Distortion


def find_model(path: Path) -> tuple[Path, Path] | None:
    """Return the cameras and images files, given a model's folder, its project's, or one of its files."""
    if path.stem in _STEMS and path.suffix in _SUFFIXES and path.with_stem("images").is_file():
        return path.with_stem("cameras"), path.with_stem("images")
    for place in _PLACES:
        for suffix in _SUFFIXES:
            cameras, images = path / place / f"cameras{suffix}", path / place / f"images{suffix}"
            if cameras.is_file() and images.is_file():
                return cameras, images
    return None


def read(cameras: Path, images: Path) -> CameraFile:
    """Return the views of a model's two files, sorted by name."""
    calibrations = {}
    with reading(cameras):
        for camera_id, model, size, parameters in colmap_records.cameras_in(cameras):
            with within(f"camera {camera_id}"):
                calibrations[camera_id] = _calibration(model, image_size(size), parameters)
    with reading(images):
        records = sorted(colmap_records.images_in(images))
        if not records:
            raise ValueError("it holds no images")
        camera = camera_of([_view(record, calibrations) for record in records], pixel_center=0.5)
    return CameraFile(camera, (cameras, images), tuple(up / "images" for up in images.resolve().parents[:3]))


def _calibration(model: str, size: tuple[int, int], parameters: Sequence[float]) -> _Calibration:
    values = dict(zip(MODEL_PARAMETERS[model], finite(parameters, "its parameters").tolist(), strict=True))
    if model == "EQUIRECTANGULAR":
        width, height = values.values()
        K = intrinsic_matrix(width / math.tau, height / math.pi, width / 2, height / 2)
        return _Calibration(K, size, PANORAMA_DISTORTION)
    fx, fy = (values.pop("f"),) * 2 if "f" in values else (values.pop("fx"), values.pop("fy"))
    K = intrinsic_matrix(fx, fy, values.pop("cx"), values.pop("cy"))
    # What is left is the start of OpenCV's coefficients, in their order.
    coefficients = np.pad(list(values.values()), (0, max(4 - len(values), 0)))
    return _Calibration(K, size, opencv_distortion(coefficients, fisheye="FISHEYE" in model))


def _view(image: ImageRecord, calibrations: dict[int, _Calibration]) -> CalibratedView:
    with within(f"image {image.name!r}"):
        if image.camera_id not in calibrations:
            raise ValueError(f"its camera, {image.camera_id}, is not in the cameras file")
        w, x, y, z, *t = image.pose
        R = linear_from_parts(quaternion((x, y, z, w), "its rotation"))
    K, size, distortion = calibrations[image.camera_id]
    return CalibratedView(image.name, K, R, np.array(t), size, distortion)
