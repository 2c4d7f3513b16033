"""Cameras as JSON, in OpenCV's terms. docs/command-line.md describes the format."""

import json
import math
import os
import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path
from typing import Any

from .._util.arrays import DEFAULT_SIZE, Size, finite, image_size, number
from .._util.atomic import replacing
from ..errors import LoadError
from .camera import Camera

VERSION = 1
_MOST_BYTES = 256 << 20

_FILE_KEYS = ("version", "pixel_center", "orthographic", "model", "normalized_from_model", "views")
_NEEDED_VIEW_KEYS = ("K", "R", "t", "size")
_VIEW_KEYS = (*_NEEDED_VIEW_KEYS, "near", "far")
_OPTIONAL_KEYS = ("pixel_center", "orthographic", "normalized_from_model", "near", "far")
_DISTORTION = re.compile(r"d|[kp]\d|dist|dist_?coef\w*|distortion(_coef\w*|_param\w*)?", re.IGNORECASE)


@dataclass(frozen=True)
class CameraFile:
    """A file's views in order, as batches of one size each, and whether they look at a normalised model."""

    batches: tuple[Camera, ...]
    normalized: bool


def save_cameras(path: str | os.PathLike[str], camera: Camera, size: Size | None = None) -> None:
    """Write a camera or a batch as JSON: (3, 3) K, (3, 3) R, (3,) t and (width, height) for each view.

    K is for pictures of `size` pixels: by default the camera's own, or else 512.
    """
    if not isinstance(camera, Camera):
        raise TypeError(f"camera must be a wl.Camera, not {type(camera).__name__}")
    if len(camera) == 0:
        raise ValueError("camera has no views to save")
    encoded = camera_json(camera, size)
    with replacing(Path(path)) as file:
        file.write(encoded)


def load_cameras(path: str | os.PathLike[str]) -> Camera:
    """Read the views of `save_cameras` or of a dataset's cameras.json as one batch, or raise LoadError."""
    first, *others = read_camera_file(path).batches
    if others:
        raise LoadError(
            f"{os.fspath(path)}: one Camera has one size, but there are {first.size} and {others[0].size}"
        )
    return first


def camera_json(
    camera: Camera, size: Size | None = None, model: str | None = None, normalized_from_model: Any = None
) -> bytes:
    """Return a camera file, one view a line. It may name its model, and the (4, 4) matrix that moved it."""
    size = (camera.size or DEFAULT_SIZE) if size is None else image_size(size)
    header: dict[str, Any] = {"version": VERSION, "pixel_center": 0.0, "orthographic": camera.is_orthographic}
    if model is not None:
        header["model"] = model
    if normalized_from_model is not None:
        header["normalized_from_model"] = (normalized_from_model + 0.0).tolist()
    columns = (*camera[:].to_opencv(size), camera.nears, camera.fars)
    lines = []
    for K, R, t, near, far in zip(*((column + 0.0).tolist() for column in columns), strict=True):
        view = {"K": K, "R": R, "t": t, "size": size}
        if near != 0:
            view["near"] = near if math.isfinite(near) else None
        if math.isfinite(far):
            view["far"] = far
        lines.append(f"    {json.dumps(view)}")
    top = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in header.items())
    return ("{\n" + top + '  "views": [\n' + ",\n".join(lines) + "\n  ]\n}\n").encode()


def read_camera_file(path: str | os.PathLike[str]) -> CameraFile:
    """Read a camera file whose views may differ in size, or raise LoadError."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise ValueError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB for a camera file")
        return _parse(json.loads(data, object_pairs_hook=_without_repeats))
    except OSError as error:
        raise LoadError(f"{name}: {error.strerror}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise LoadError(f"{name}: it is not valid JSON: {error}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise LoadError(f"{name}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} stands twice")
    return result


def _parse(document: Any) -> CameraFile:
    version = document.get("version", VERSION) if isinstance(document, dict) else VERSION
    if number(version, "version") != VERSION:
        raise ValueError(f"its format version is {version}, and this release reads version {VERSION}")
    if isinstance(document, list):
        document = {"views": document}
    elif isinstance(document, dict) and "K" in document:
        document = {key: document.pop(key) for key in _FILE_KEYS if key in document} | {"views": [document]}
    _check_keys(document, ("views",), _FILE_KEYS)
    if not isinstance(document["views"], list) or not document["views"]:
        raise ValueError('"views" must be a list of one or more views')
    pixel_center = number(document.get("pixel_center", 0.0), "pixel_center")
    orthographic = document.get("orthographic", False)
    if not isinstance(orthographic, bool):
        raise ValueError(f'"orthographic" must be true or false, not {orthographic!r}')
    cameras = []
    for index, view in enumerate(document["views"]):
        try:
            cameras.append(_camera(view, pixel_center, orthographic))
        except (TypeError, ValueError) as error:
            raise ValueError(f"view {index}: {error}") from None
    batches = tuple(Camera.concatenate(run) for _, run in groupby(cameras, lambda camera: camera.size))
    return CameraFile(batches, document.get("normalized_from_model") is not None)


def _camera(view: Any, pixel_center: float, orthographic: bool) -> Camera:
    _check_keys(view, _NEEDED_VIEW_KEYS, _VIEW_KEYS)
    size = finite(view["size"], "size", (), (2,))
    if (size % 1).any():
        raise ValueError(f"size must be whole numbers of pixels, not {view['size']}")
    near = view.get("near", 0)
    return Camera.from_opencv(
        finite(view["K"], "K", (3, 3)),
        finite(view["R"], "R", (3, 3)),
        finite(view["t"], "t", (3,), (3, 1), (1, 3)).ravel(),
        size=image_size([int(side) for side in size.repeat(2 // size.size)]),
        pixel_center=pixel_center,
        near=(-math.inf if orthographic else 0) if near is None else number(near, "near"),
        far=None if view.get("far") is None else number(view["far"], "far"),
        orthographic=orthographic,
    )


def _check_keys(entry: Any, needed: tuple[str, ...], known: tuple[str, ...]) -> None:
    """Check an object's keys. Unknown ones are allowed, unless ignoring them would give a wrong picture."""
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with {', '.join(needed)}, not {str(entry)[:40]}")
    for key in needed:
        if key not in entry:
            raise ValueError(f"the key {key!r} is missing")
    for key in sorted(entry.keys() - known):
        if _DISTORTION.fullmatch(key) and re.search("[1-9]", _values_only(entry[key])):
            raise ValueError(
                f"{key!r} is lens distortion, which is not drawn: undistort the photos and remove it"
            )
        if meant := get_close_matches(key.lower(), _OPTIONAL_KEYS, n=1, cutoff=0.85):
            place = "in each view" if meant[0] in _VIEW_KEYS else 'beside "views"'
            raise ValueError(f"the key {key!r} would be ignored: write {meant[0]!r}, {place}")


def _values_only(value: Any) -> str:
    """Return a value as JSON without its keys, so that the 1 of "k1" is not taken for a coefficient."""
    return json.dumps(list(value.values()) if isinstance(value, dict) else value)
