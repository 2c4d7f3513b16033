"""`save_video`, and all that it takes for frames."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ..._util.arrays import Array, as_array
from ...shading.image_input import Picture
from ..frame import Frame
from ..table import output_named
from .steady_colors import steady_colors_of_stream
from .writing import DEFAULT_FPS, VideoFile


def save_video(
    path: str | os.PathLike[str],
    frames: Frame | Iterable[Any],
    fps: float = DEFAULT_FPS,
    output: str | None = None,
) -> None:
    """Write a ".gif", ".webp" or ".mp4", whole or not at all, at `fps` frames a second.

    frames: a batched `Frame`, a stream of them, an (N, H, W) or (N, H, W, C) array, or any iterable of
        pictures or of (N, H, W, C) batches. A picture is a Pillow image, a path, or a grey, RGB or RGBA array
        of bools, floats in 0..1, uint16 in 0..65535, or other integers in 0..255.
    output: what to show of `Frame`s, as `Frame.image` does but across one range for the whole video. By
        default it is colour, or else their first output.

    WebP keeps alpha, and the others are laid over white. MP4 takes bounded memory, repeats the last row or
    column of an odd size, and needs `pip install 'wgpu-lambert[video]'`.
    """
    video = VideoFile(path, fps)
    if isinstance(frames, Frame):
        frames._save_video(video, _chosen(frames, output))
        return
    items = _items(frames, video)
    first = list(islice(items, 1))
    if first and isinstance(first[0], Frame):
        video.write(_pictures_of_frames(first[0], items, _chosen(first[0], output), video.path))
    elif first and output is not None:
        raise ValueError(f"output={output!r} chooses among a Frame's outputs, but frames holds pictures")
    else:
        video.write(chain.from_iterable(map(_pictures_in, chain(first, items))))


def _chosen(frame: Frame, output: str | None) -> str:
    if output is not None:
        return output
    return "color" if "color" in frame.outputs else frame.outputs[0]


def _items(frames: Any, video: VideoFile) -> Iterator[Any]:
    if isinstance(frames, str | bytes | dict) or not (
        isinstance(frames, Iterable) or hasattr(frames, "__getitem__")
    ):
        raise TypeError(
            f"frames must be a Frame, or an iterable of frames or pictures, not {type(frames).__name__}"
        )
    if hasattr(frames, "ndim") and getattr(frames, "dtype", None) != "O":
        shape = tuple(frames.shape)
        # An (H, W, 3|4) array is far more likely one picture than a grey video of that width.
        if len(shape) < 3 or (len(shape) == 3 and shape[2] in (3, 4)):
            raise ValueError(
                f"frames must have shape (N, H, W) or (N, H, W, C), not {shape}. Put one picture in a list"
            )
        video.check_fits(shape[0], (shape[2] or 1, shape[1] or 1))
    return iter(frames)


def _pictures_of_frames(first: Frame, others: Iterator[Any], output: str, video: Path) -> Iterator[Array]:
    def views_of(frame: Any) -> Array:
        if not isinstance(frame, Frame):
            raise TypeError(f"frames begins with a Frame, so it must hold no {type(frame).__name__}")
        return frame[output] if frame.batched else frame[output][None]

    values = views_of(first)
    row = output_named(output, values.dtype.name, values.shape[3:])
    return steady_colors_of_stream(row, chain(values, chain.from_iterable(map(views_of, others))), video)


def _pictures_in(item: Any) -> Iterable[Picture]:
    if isinstance(item, Frame):
        raise TypeError("frames begins with a picture, so it must hold no Frame")
    if not hasattr(item, "ndim"):
        return [item]
    array = as_array(item)
    return map(_scaled_by_type, array if array.ndim == 4 else [array])


def _scaled_by_type(picture: Array) -> Array:
    """Return wide integers as bytes. A scale that was guessed for each picture would light up a dark one."""
    if picture.dtype.kind == "u" and picture.itemsize == 2:
        return (picture >> 8).astype(np.uint8)
    if picture.dtype.kind in "iu" and picture.dtype != np.uint8:
        narrow = picture.astype(np.uint8)
        return narrow if np.array_equal(narrow, picture) else picture  # which is then refused
    return picture
