"""BOP's scene_camera.json: OpenCV's axes and pixel centres, with lengths in millimetres."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..._util.arrays import finite
from .views import (
    CalibratedView,
    CameraFile,
    camera_of,
    check_object,
    image_paths,
    size_of_first_image,
    stored_size,
    within,
)

_IMAGE_KINDS = ("rgb", "gray", "depth")


def recognizes(document: Any) -> bool:
    """Return whether parsed JSON is in this format, whose keys are the ids of images."""
    return isinstance(document, dict) and len(document) > 0 and all(map(str.isdecimal, document))


def read(document: dict[str, Any], path: Path, size: tuple[int, int] | None) -> CameraFile:
    """Return the views in the order of their ids. `size` serves where nothing near the file gives one."""
    names = {key: f"{int(key):06d}" for key in sorted(document, key=int)}
    # A scene with several sensors has scene_camera_SENSOR.json, and folders named alike.
    sensor = path.stem.removeprefix("scene_camera") if path.stem.startswith("scene_camera_") else ""
    kinds = [f"{kind}{sensor}" for kind in _IMAGE_KINDS] + ([sensor[1:]] if sensor else [])
    folders, first = tuple(path.parent / kind for kind in kinds), next(iter(names.values()))
    images = (image for folder in folders for image in image_paths(folder, first))
    size = size_of_first_image(images) or next(_dataset_sizes(path, sensor), size)
    views = []
    for key, name in names.items():
        with within(f"image {key}"):
            views.append(_view(document[key], name, size))
    return CameraFile(camera_of(views, pixel_center=0.0), (path,), folders)


def _dataset_sizes(path: Path, sensor: str) -> Iterator[tuple[int, int]]:
    """Yield the sizes in each camera.json from the scene's folder up to the dataset's."""
    scene = path.absolute().parent
    _, underscore, split_type = scene.parent.name.partition("_")  # as in test_primesense
    for folder in path.absolute().parents[:3]:
        for ending in (sensor or underscore + split_type, ""):
            with suppress(OSError, ValueError, TypeError, KeyError):
                camera = json.loads((folder / f"camera{ending}.json").read_bytes())
                yield stored_size((camera["width"], camera["height"]))


def _view(entry: Any, name: str, size: tuple[int, int] | None) -> CalibratedView:
    if isinstance(entry, dict) and "cam_model" in entry:
        raise ValueError('its lens is a "cam_model", and only "cam_K" is read')
    check_object(entry, "cam_K")
    K, R, t = finite(entry["cam_K"], "cam_K", (9,), (3, 3)).reshape(3, 3), np.eye(3), np.zeros(3)
    if entry.keys() & {"cam_R_w2c", "cam_t_w2c"}:
        check_object(entry, "cam_R_w2c", "cam_t_w2c")
        R = finite(entry["cam_R_w2c"], "cam_R_w2c", (9,), (3, 3)).reshape(3, 3)
        t = finite(entry["cam_t_w2c"], "cam_t_w2c", (3,), (3, 1)).ravel()
    if size is None:
        raise ValueError(
            "neither its picture nor the dataset's camera.json is there: give the pictures' size"
        )
    return CalibratedView(name, K, R, t, size)
