"""The records of COLMAP's cameras and images files, from their text or binary form."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..._util.text import decode_text
from .views import within

# In the order of their ids. Those that OpenCV's models cannot express have no parameters here.
_MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "FOV": "",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "THIN_PRISM_FISHEYE": "",
    "RAD_TAN_THIN_PRISM_FISHEYE": "",
    "SIMPLE_DIVISION": "",
    "DIVISION": "",
    "SIMPLE_FISHEYE": "f cx cy",
    "FISHEYE": "fx fy cx cy",
    "EUCM": "",
    "EQUIRECTANGULAR": "w h",
}
MODEL_PARAMETERS = {model: names.split() for model, names in _MODELS.items() if names}

_MODEL_WITH_ID = dict(enumerate(_MODELS))
_POINT_BYTES = struct.calcsize("<ddQ")
_MOST_NAME_BYTES = 4096
_STATED_COUNT = re.compile(r"#\s*Number of (?:cameras|images): (\d+)")
_MOST_FIELDS = 60  # in an image's line, whose name may have spaces


class CameraRecord(NamedTuple):
    camera_id: int
    model: str
    size: tuple[int, int]
    parameters: tuple[float, ...]


class ImageRecord(NamedTuple):
    name: str
    camera_id: int
    pose: tuple[float, ...]  # camera from world: a quaternion (w, x, y, z), then a translation


def cameras_in(path: Path) -> list[CameraRecord]:
    """Return the cameras of cameras.bin or cameras.txt."""
    with open(path, "rb") as file:
        return list(_binary_cameras(file) if path.suffix == ".bin" else _text_cameras(file))


def images_in(path: Path) -> list[ImageRecord]:
    """Return the images of images.bin or images.txt, passing over their 2D points."""
    with open(path, "rb") as file:
        return list(_binary_images(file) if path.suffix == ".bin" else _text_images(file))


def _parameter_count(model: str) -> int:
    if model not in MODEL_PARAMETERS:
        raise ValueError(
            f"the camera model {model} is not one that OpenCV's lenses can express: "
            "`colmap image_undistorter` makes a pinhole model of it"
        )
    return len(MODEL_PARAMETERS[model])


def _binary_cameras(file: BinaryIO) -> Iterator[CameraRecord]:
    for _ in range(*_unpack(file, "<Q")):
        camera_id, model_id, width, height = _unpack(file, "<IiQQ")
        model = _MODEL_WITH_ID.get(model_id, f"number {model_id}")
        yield CameraRecord(camera_id, model, (width, height), _unpack(file, f"<{_parameter_count(model)}d"))


def _binary_images(file: BinaryIO) -> Iterator[ImageRecord]:
    end = os.fstat(file.fileno()).st_size
    for _ in range(*_unpack(file, "<Q")):
        _, *pose, camera_id = _unpack(file, "<I7dI")
        start = file.tell()
        name = file.read(_MOST_NAME_BYTES).partition(b"\0")[0]
        file.seek(start + len(name) + 1)
        (points,) = _unpack(file, "<Q")
        if points * _POINT_BYTES > end - file.tell():
            raise _cut_short()
        file.seek(points * _POINT_BYTES, os.SEEK_CUR)
        yield ImageRecord(decode_text(name), camera_id, tuple(pose))


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    try:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))
    except struct.error:
        raise _cut_short() from None


def _cut_short(sign: str = "it ends before its last record does") -> ValueError:
    return ValueError(f"the file is cut short: {sign}")


def _text_cameras(file: BinaryIO) -> Iterator[CameraRecord]:
    for number, line in _record_lines(file, with_points=False):
        with within(f"line {number}"):
            camera_id, model, width, height, rest = _fields(line, "CAMERA_ID MODEL WIDTH HEIGHT PARAMS")
            parameters = tuple(map(float, rest.split()))
            if len(parameters) != (count := _parameter_count(model)):
                raise ValueError(f"{model} has {count} parameters, not {len(parameters)}")
            yield CameraRecord(int(camera_id), model, (int(width), int(height)), parameters)


def _text_images(file: BinaryIO) -> Iterator[ImageRecord]:
    for number, line in _record_lines(file, with_points=True):
        with within(f"line {number}"):
            _, *pose, camera_id, name = _fields(line, "IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME")
            yield ImageRecord(name, int(camera_id), tuple(map(float, pose)))


def _fields(line: str, names: str) -> list[str]:
    """Split a line into the fields that `names` lists. The last takes the rest, spaces included."""
    fields = line.split(maxsplit=names.count(" "))
    if len(fields) <= names.count(" "):
        raise ValueError(f"expected {names}, not {line[:80]!r}")
    return fields


def _record_lines(file: BinaryIO, with_points: bool) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each record's line. `with_points`, a line of points follows each."""
    stated, found, points_are_next = None, 0, False
    for number, data in enumerate(file, 1):
        # Only a file with COLMAP's own header is sure to have ended with a line break.
        if stated is not None and not data.endswith(b"\n"):
            raise _cut_short(f"line {number} has no line break; add one if the line is whole")
        line = decode_text(data).strip()
        if line.startswith("#"):
            stated = int(match[1]) if (match := _STATED_COUNT.match(line)) else stated
        elif points_are_next:
            if not _is_points(line):
                raise ValueError(
                    f"line {number}: expected the 2D points of the image above, or an empty line"
                )
            points_are_next = False
        elif line:
            yield number, line
            found, points_are_next = found + 1, with_points
    if stated is not None and found < stated:
        raise _cut_short(f"its header counts {stated} records, and it holds {found}")


def _is_points(line: str) -> bool:
    """Tell X Y POINT3D_ID triples from an image's line, without splitting a long line whole."""
    fields = line.split(maxsplit=_MOST_FIELDS)
    if len(fields) > _MOST_FIELDS:
        return True
    return len(fields) % 3 == 0 and all(field.lstrip("-").isdigit() for field in fields[2::3])
