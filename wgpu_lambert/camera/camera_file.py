"""Saving cameras, and telling which format a file or folder of them is in. See docs/camera-files.md."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .._util.arrays import Size, image_size
from .._util.atomic import replacing
from .camera import Camera
from .formats import bop, colmap, native, nerf
from .formats.native import camera_json as camera_json
from .formats.views import CameraFile, reading

_MOST_BYTES = 256 << 20
_USUAL_NAMES = ("transforms.json", "scene_camera.json", "cameras.json")


def save_cameras(path: str | os.PathLike[str], camera: Camera, size: Size | None = None) -> None:
    """Write a camera or a batch as JSON: each view's (3, 3) K, (3, 3) R, (3,) t, size, lens and name.

    K is for pictures of `size` pixels: by default each view's own, or else 512.
    """
    if not isinstance(camera, Camera):
        raise TypeError(f"camera must be a wl.Camera, not {type(camera).__name__}")
    if len(camera) == 0:
        raise ValueError("camera has no views to save")
    encoded = camera_json(camera, size)
    with replacing(Path(path)) as file:
        file.write(encoded)


def load_cameras(path: str | os.PathLike[str], size: Size | None = None) -> Camera:
    """Read a camera file as one batch, or raise LoadError.

    `path` is a file of `save_cameras`, a COLMAP model's folder, NeRF's or Nerfstudio's transforms.json, or
    BOP's scene_camera.json. `size` is that of the pictures, for a file that neither gives it nor has them.
    """
    return read_camera_file(path, size).camera


@np.errstate(all="ignore")  # A number that overflows is refused by the check that it overflows in.
def read_camera_file(path: str | os.PathLike[str], size: Size | None = None) -> CameraFile:
    """Read a file or folder as `load_cameras` does."""
    path, size = Path(path), None if size is None else image_size(size)
    with reading(path):
        model = colmap.find_model(path)
        if model is None and path.is_dir():
            path = _file_in(path)
    if model is not None:
        return colmap.read(*model)
    with reading(path):
        document = _json_of(path)
        if nerf.recognizes(document):
            return nerf.read(document, path, size)
        if bop.recognizes(document):
            return bop.read(document, path, size)
        return native.read(document, path)


def _file_in(folder: Path) -> Path:
    for name in _USUAL_NAMES:
        if (folder / name).is_file():
            return folder / name
    raise ValueError(
        "the folder holds no COLMAP model (cameras and images, as .bin or .txt, here or in sparse/0) "
        f"and none of {', '.join(_USUAL_NAMES)}"
    )


def _json_of(path: Path) -> Any:
    with open(path, "rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB for a camera file")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} stands twice")
    return result
