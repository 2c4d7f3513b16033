"""A model turning once round, as a looping GIF, WebP or MP4."""

import os
from collections.abc import Iterator
from typing import Any

from .._util.arrays import Array, Size, flag, image_size, whole_number
from .._util.overwriting import protect_inputs
from ..camera.camera import Camera
from ..loading import load_with_files
from ..output.attributes import attribute_outputs
from ..output.table import OUTPUTS
from ..output.video.steady_colors import steady_colors
from ..output.video.writing import DEFAULT_FPS, VideoFile
from ..renderer import as_scene, shared_renderer

_MOST_FRAMES = 100_000


def save_turntable(
    scene: Any,
    path: str | os.PathLike[str],
    frames: int = 75,
    size: Size = 512,
    fps: float = DEFAULT_FPS,
    elevation: float = 20,
    azimuth: float = 0,
    fov: float = 40,
    antialias: bool = True,
    output: str = "color",
) -> None:
    """Write `frames` views round a scene or model file to `path`: ".gif", ".webp" or ".mp4".

    The views are those of `Camera.orbit`; `size` is in pixels, `fps` in frames a second, and angles are
    degrees. Where the scene has no background, WebP is transparent and the others are white. MP4 needs
    `pip install 'wgpu-lambert[video]'`. Another `output` than colour is shown as `Frame.image` shows it,
    across one range for all frames.
    """
    video, size, antialias = VideoFile(path, fps), image_size(size), flag(antialias, "antialias")
    video.check_fits(whole_number(frames, "frames", 1, _MOST_FRAMES), size)
    if isinstance(scene, str | os.PathLike):
        scene, files = load_with_files(scene)
        protect_inputs([video.path], files, called="one of the model's own files,")
    scene = as_scene(scene)
    cameras = Camera.orbit(scene, frames, elevation, azimuth, fov, size=size)
    (row,) = attribute_outputs([str(output)], scene.snapshot()) or [OUTPUTS[output]]

    def views() -> Iterator[Array]:
        for batch in shared_renderer().stream(scene, cameras, outputs=row.name, antialias=antialias):
            yield from batch[row.name]

    video.write(steady_colors(row, views))
