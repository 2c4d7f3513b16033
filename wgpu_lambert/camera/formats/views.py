"""What the formats share: a file is a list of calibrated views, and those make one `Camera`."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Floats, finite, image_size
from ...errors import LoadError
from ..camera import Camera, calibrated_camera
from ..lens import NO_DISTORTION, Distortion


class CameraFile(NamedTuple):
    """A file's views, and what a program that renders them must know of the file."""

    camera: Camera
    files: tuple[Path, ...]  # those that were read
    photo_folders: tuple[Path, ...] = ()  # where the images that `camera.names` refers to may be
    normalized: bool = False  # whether the views look at a normalised model

    def photos(self) -> Iterator[Path]:
        """Yield the paths at which the views' images may be, whether or not they are."""
        for folder in filter(Path.is_dir, self.photo_folders):
            for name in self.camera.names or ():
                yield from image_paths(folder, name)


class CalibratedView(NamedTuple):
    """One view, in the terms of `Camera.from_opencv`."""

    name: str | None
    K: Floats
    R: Floats
    t: Floats
    size: tuple[int, int]
    distortion: Distortion = NO_DISTORTION
    near: float = 0.0
    far: float = math.inf


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into a `LoadError` that names it."""
    try:
        yield
    except OSError as error:
        raise LoadError(error.strerror, path) from error
    except LoadError as error:
        raise LoadError(error.reason, path) from error
    except (TypeError, ValueError, OverflowError) as error:
        raise LoadError(error, path) from error


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put a place in the file, such as "view 3", before the message of an error."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None


def encoded(document: dict[str, Any], views_key: str) -> bytes:
    """Return JSON that ends with the list at `views_key`, one view a line."""
    top = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items() if key != views_key)
    lines = ",\n".join(f"    {json.dumps(view)}" for view in document[views_key])
    return f'{{\n{top}  "{views_key}": [\n{lines}\n  ]\n}}\n'.encode()


def check_object(entry: Any, *needed: str) -> None:
    """Raise unless `entry` is a JSON object with the `needed` keys."""
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with {', '.join(needed)}, not {str(entry)[:40]}")
    for key in needed:
        if key not in entry:
            raise ValueError(f"the key {key!r} is missing")


def stored_size(value: Any) -> tuple[int, int]:
    """Return (width, height) from a pair or one number, which files often write as floats."""
    size = finite(value, "size", (), (2,))
    if (size % 1).any():
        raise ValueError(f"size must be whole numbers of pixels, not {value}")
    return image_size([int(side) for side in size.repeat(2 // size.size)])


def image_paths(folder: Path, name: str) -> list[Path]:
    """Return where an image may be whose name may lack its suffix, or have been written on Windows."""
    return [folder / (name.replace("\\", "/") + suffix) for suffix in ("", ".png", ".jpg", ".tif")]


def size_of_first_image(paths: Iterable[Path]) -> tuple[int, int] | None:
    """Return the size of the first of `paths` that is a readable image, from its header alone."""
    from PIL import Image

    from ...shading.image_input import SAFE_FORMATS

    for path in filter(Path.is_file, paths):
        try:
            with Image.open(path, formats=SAFE_FORMATS) as image:
                return image.size
        except OSError, Image.DecompressionBombError:
            continue
    return None


def intrinsic_matrix(fx: float, fy: float, cx: float, cy: float) -> Floats:
    """Return the (3, 3) K of focal lengths and a principal point."""
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], np.float64)


def camera_of(views: Sequence[CalibratedView], pixel_center: float, orthographic: bool = False) -> Camera:
    """Return one batch of the views, in order. An error names the first view that is wrong."""

    def batch_of(indices: list[int]) -> Camera:
        _, K, R, t, sizes, distortions, near, far = zip(*(views[index] for index in indices), strict=True)
        distortion = Distortion(*map(np.array, zip(*distortions, strict=True)))
        return calibrated_camera(K, R, t, sizes[0], pixel_center, near, far, orthographic, distortion)

    by_size = defaultdict(list)
    for index, view in enumerate(views):
        by_size[view.size].append(index)
    try:
        batches = list(map(batch_of, by_size.values()))
    except ValueError:
        for index, (name, K, R, t, size, distortion, near, far) in enumerate(views):
            with within(f"view {name!r}" if name else f"view {index}"):
                calibrated_camera(K, R, t, size, pixel_center, near, far, orthographic, distortion)
        raise
    camera = Camera.concatenate(batches)[np.argsort(np.concatenate(list(by_size.values())))]
    return with_names(camera, [view.name for view in views])


def with_names(camera: Camera, names: Sequence[str | None]) -> Camera:
    """Return the camera with these names, unless no view has one."""
    return camera._named([name or "" for name in names]) if any(names) else camera
