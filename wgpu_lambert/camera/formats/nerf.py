"""The transforms.json of NeRF, instant-ngp and Nerfstudio.

Poses are world from camera in OpenGL's axes, and the first pixel's centre is at (0.5, 0.5). A frame's own
intrinsics take the place of those beside "frames".
"""

import math
from collections import ChainMap
from pathlib import Path
from typing import Any

import numpy as np

from ..._util.arrays import Floats, choice, finite, flag, number, positive
from ..camera import Camera, sizeless_camera
from ..distortion import PANORAMA, PINHOLE
from ..lens import PANORAMA_DISTORTION, Distortion, Lens, opencv_distortion
from ..pose import Pose, opengl_pose
from .views import (
    CalibratedView,
    CameraFile,
    camera_of,
    check_object,
    image_paths,
    intrinsic_matrix,
    size_of_first_image,
    stored_size,
    with_names,
    within,
)

_Settings = ChainMap[str, Any]

_MODELS = (
    "SIMPLE_PINHOLE",
    "PINHOLE",
    "SIMPLE_RADIAL",
    "RADIAL",
    "OPENCV",
    "OPENCV_FISHEYE",
    "EQUIRECTANGULAR",
)
_COEFFICIENTS = ("k1", "k2", "k3", "k4", "p1", "p2")  # in the order of Nerfstudio's "distortion_params"
_OTHER_LENSES = ("ftheta_p1", "equirectangular", "orthographic", "k5", "k6")
_IN_PIXELS = ("fl_x", "fl_y", "cx", "cy")


def recognizes(document: Any) -> bool:
    """Return whether parsed JSON is in this format."""
    return isinstance(document, dict) and "frames" in document and not document.keys() & {"views", "K"}


def read(document: dict[str, Any], path: Path, size: tuple[int, int] | None) -> CameraFile:
    """Return the frames in the file's order. `size` serves where neither they nor an image give one."""
    if not isinstance(document["frames"], list) or not document["frames"]:
        raise ValueError('"frames" must be a list of one or more frames')
    frames, names, poses = [], [], []
    for index, frame in enumerate(document["frames"]):
        with within(f"frame {index}"):
            check_object(frame, "transform_matrix")
            frames.append(ChainMap(frame, document))
            names.append(str(frame.get("file_path") or ""))
            poses.append(_pose(frame["transform_matrix"]))
    if not all(map(_has_size, frames)):
        size = size_of_first_image(image_paths(path.parent, names[0])) or size
    if size is None and not any(map(_has_size, frames)):
        return CameraFile(with_names(_sizeless(frames, poses), names), (path,), (path.parent,))
    views = []
    for index, (frame, name, pose) in enumerate(zip(frames, names, poses, strict=True)):
        with within(f"frame {index}"):
            views.append(_view(frame, name, pose, size))
    return CameraFile(camera_of(views, pixel_center=0.5), (path,), (path.parent,))


def _pose(value: Any) -> Pose:
    matrix = finite(value, "transform_matrix", (4, 4), (3, 4))
    return opengl_pose(np.vstack([matrix, np.eye(4)[len(matrix) :]]), "transform_matrix")


def _has_size(frame: _Settings) -> bool:
    return "w" in frame and "h" in frame


def _no_size() -> ValueError:
    return ValueError(
        'there is no "w" and "h", and the first image is not there: give the size of the pictures'
    )


def _view(frame: _Settings, name: str, pose: Pose, size: tuple[int, int] | None) -> CalibratedView:
    if _has_size(frame):
        size = stored_size((frame["w"], frame["h"]))
    if size is None:
        raise _no_size()
    (width, height), distortion = size, _distortion(frame)
    if distortion.model == PANORAMA:
        # Nerfstudio's focal length spans half a turn. That of instant-ngp's "latlong" means nothing.
        stated = {} if frame.get("latlong") else frame
        fx = positive(stated.get("fl_x", width / 2), "fl_x") / math.pi
        fy = positive(stated.get("fl_y", height), "fl_y") / math.pi
    else:
        along_x, along_y = _focal_lengths(frame, width, height)
        fx, fy = along_x or along_y, along_y or along_x
    K = intrinsic_matrix(
        fx, fy, number(frame.get("cx", width / 2), "cx"), number(frame.get("cy", height / 2), "cy")
    )
    return CalibratedView(name, K, pose.rotation, -pose.rotation @ pose.eye, size, distortion)


def _sizeless(frames: list[_Settings], poses: list[Pose]) -> Camera:
    """Return views that keep their fields of view at any size, as NeRF's own files describe them."""
    lenses = []
    for index, frame in enumerate(frames):
        with within(f"frame {index}"):
            if any(key in frame for key in _IN_PIXELS) or _distortion(frame).model != PINHOLE:
                raise _no_size()
            x, y = _focal_lengths(frame, 1, 1)
            lenses.append(
                Lens(focal_x=x, focal_y=y) if x and y else Lens(focal_per_width=x, focal_per_height=y)
            )
    return sizeless_camera(Pose(*map(np.array, zip(*poses, strict=True))), np.array(lenses))


def _focal_lengths(frame: _Settings, width: int, height: int) -> tuple[float, float]:
    """Return fx and fy in pixels, with 0 for one that is not given."""
    lengths = _focal_length(frame, "x", width), _focal_length(frame, "y", height)
    if not any(lengths):
        raise ValueError('there is no focal length: expected "fl_x" or "camera_angle_x"')
    return lengths


def _focal_length(frame: _Settings, axis: str, side: int) -> float:
    for settings in frame.maps:
        if (key := f"fl_{axis}") in settings:
            return positive(settings[key], key)
        for key, half_turn in ((f"camera_angle_{axis}", math.pi), (f"{axis}_fov", 180)):
            if key in settings:
                if not 0 < (angle := number(settings[key], key)) < half_turn:
                    raise ValueError(f"{key} must be between 0 and {half_turn:g}, not {angle:g}")
                return side / 2 / math.tan(angle / half_turn * math.pi / 2)
    return 0.0


def _distortion(frame: _Settings) -> Distortion:
    model = choice(frame.get("camera_model", "OPENCV"), "camera_model", _MODELS)
    if key := next(filter(frame.get, _OTHER_LENSES), None):
        raise ValueError(f"{key!r} belongs to a kind of lens that is not read from this format")
    if model == "EQUIRECTANGULAR" or frame.get("latlong"):
        return PANORAMA_DISTORTION
    k1, k2, k3, k4, p1, p2 = _coefficients(frame)
    if model == "OPENCV_FISHEYE" or flag(frame.get("is_fisheye", False), "is_fisheye"):
        if p1 or p2:
            raise ValueError("p1 and p2 must be 0 for a fisheye, since OpenCV's has no such terms")
        return opencv_distortion((k1, k2, k3, k4), fisheye=True)
    if k4:
        raise ValueError("k4 must be 0 unless the lens is a fisheye, since OpenCV's has no term in r^8")
    return opencv_distortion((k1, k2, p1, p2, k3), fisheye=False)


def _coefficients(frame: _Settings) -> Floats:
    if "distortion_params" in frame:
        return finite(frame["distortion_params"], "distortion_params", (len(_COEFFICIENTS),))
    return np.array([number(frame.get(key, 0), key) for key in _COEFFICIENTS])
