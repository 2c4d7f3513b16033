"""This library's own camera files: JSON in OpenCV's terms. Version 2 adds lenses and names to version 1."""

import json
import math
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from ..._util.arrays import DEFAULT_SIZE, Size, choice, finite, image_size, number
from ..camera import Camera
from ..distortion import FISHEYE, MODEL_NAMES, OPENCV, PANORAMA, PINHOLE
from ..lens import PANORAMA_DISTORTION, Distortion, opencv_distortion
from .views import CalibratedView, CameraFile, camera_of, check_object, encoded, stored_size, within

_FILE_KEYS = ("version", "pixel_center", "orthographic", "model", "normalized_from_model", "views")
_NEEDED_VIEW_KEYS = ("K", "R", "t", "size")
_VIEW_KEYS = {
    1: (*_NEEDED_VIEW_KEYS, "near", "far"),
    2: (*_NEEDED_VIEW_KEYS, "near", "far", "name", "lens", "distortion"),
}
_OPTIONAL_KEYS = ("pixel_center", "orthographic", "normalized_from_model", "near", "far")
_DISTORTION = re.compile(r"d|[kp]\d|dist|dist_?coef\w*|distortion(_coef\w*|_param\w*)?", re.IGNORECASE)


def camera_json(camera: Camera, size: Size | None = None, normalized_from_model: Any = None) -> bytes:
    """Return the bytes of a camera file."""
    return encoded(camera_document(camera, size, None, normalized_from_model), "views")


def camera_document(
    camera: Camera, size: Size | None, model: str | None, normalized_from_model: Any
) -> dict[str, Any]:
    """Return what a camera file holds. It may name its model, and the (4, 4) matrix that moved it."""
    names = camera.names or [""] * len(camera)
    version = 2 if camera._has_lens or any(names) else 1
    header: dict[str, Any] = {"version": version, "pixel_center": 0.0, "orthographic": camera.is_orthographic}
    if model is not None:
        header["model"] = model
    if normalized_from_model is not None:
        header["normalized_from_model"] = (normalized_from_model + 0.0).tolist()
    sizes = camera.sizes if size is None else [image_size(size)] * len(camera)
    columns = (*camera[:].to_opencv(size), camera.nears, camera.fars)
    views = []
    for index, (K, R, t, near, far) in enumerate(zip(*((c + 0.0).tolist() for c in columns), strict=True)):
        view: dict[str, Any] = {"name": names[index]} if names[index] else {}
        view |= {"K": K, "R": R, "t": t, "size": sizes[index] or DEFAULT_SIZE}
        if near != 0:
            view["near"] = near if math.isfinite(near) else None
        if math.isfinite(far):
            view["far"] = far
        view |= _lens_entries(Distortion(camera._models[index], camera._coefficients[index]))
        views.append(view)
    return header | {"views": views}


def _lens_entries(distortion: Distortion) -> dict[str, Any]:
    model, coefficients = distortion
    entries: dict[str, Any] = {} if model == PINHOLE else {"lens": MODEL_NAMES[model]}
    if model in (OPENCV, FISHEYE):
        count = next(count for count in (4, 5, 8, 12) if not coefficients[count:].any())
        entries["distortion"] = coefficients[:count].tolist()
    return entries


def read(document: Any, path: Path) -> CameraFile:
    """Return the views of a parsed file."""
    stated = document.get("version", 1) if isinstance(document, dict) else 1
    if number(stated, "version") not in _VIEW_KEYS:
        raise ValueError(f"its format version is {stated}, and this release reads versions 1 and 2")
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
    views = []
    for index, entry in enumerate(document["views"]):
        with within(f"view {index}"):
            views.append(_view(entry, _VIEW_KEYS[stated], orthographic))
    camera = camera_of(views, pixel_center, orthographic)
    return CameraFile(camera, (path,), normalized=document.get("normalized_from_model") is not None)


def _view(entry: Any, keys: tuple[str, ...], orthographic: bool) -> CalibratedView:
    _check_keys(entry, _NEEDED_VIEW_KEYS, keys)
    view = {key: entry[key] for key in keys if key in entry}
    if not isinstance(name := view.get("name"), str | None):
        raise ValueError(f"name must be a string, not {name!r}")
    near = view.get("near", 0)
    return CalibratedView(
        name,
        finite(view["K"], "K", (3, 3)),
        finite(view["R"], "R", (3, 3)),
        finite(view["t"], "t", (3,), (3, 1), (1, 3)).ravel(),
        stored_size(view["size"]),
        _distortion(view.get("lens", "opencv"), view.get("distortion")),
        near=(-math.inf if orthographic else 0) if near is None else number(near, "near"),
        far=math.inf if view.get("far") is None else number(view["far"], "far"),
    )


def _distortion(lens: Any, coefficients: Any) -> Distortion:
    model = MODEL_NAMES.index(choice(lens, "lens", MODEL_NAMES))
    distortion = opencv_distortion(coefficients, fisheye=model == FISHEYE)
    if distortion.coefficients.ndim > 1:
        raise ValueError(f"distortion must be one list of coefficients, not shape {np.shape(coefficients)}")
    if model in (PINHOLE, PANORAMA) and distortion.coefficients.any():
        raise ValueError(f"a {lens} has no distortion")
    return PANORAMA_DISTORTION if model == PANORAMA else distortion


def _check_keys(entry: Any, needed: tuple[str, ...], known: tuple[str, ...]) -> None:
    """Check an object's keys. Unknown ones are allowed, unless ignoring them would give a wrong picture."""
    check_object(entry, *needed)
    for key in sorted(entry.keys() - known):
        if _bends_rays(key, entry[key]):
            raise ValueError(
                f'{key!r} is lens distortion, which would be ignored: write "lens" and "distortion" in each '
                'view, and "version": 2 beside "views"'
            )
        if meant := get_close_matches(key.lower(), _OPTIONAL_KEYS, n=1, cutoff=0.85):
            place = "in each view" if meant[0] in _VIEW_KEYS[1] else 'beside "views"'
            raise ValueError(f"the key {key!r} would be ignored: write {meant[0]!r}, {place}")


def _bends_rays(key: str, value: Any) -> bool:
    if _DISTORTION.fullmatch(key):
        # Without a dict's keys, so that the 1 of "k1" is not taken for a coefficient.
        return bool(
            re.search("[1-9]", json.dumps(list(value.values()) if isinstance(value, dict) else value))
        )
    return (key, value) in (("lens", "fisheye"), ("lens", "panorama"), ("fisheye", True))
