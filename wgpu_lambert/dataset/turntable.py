"""A model turning once round, as a looping GIF, WebP or MP4."""

import os
from collections.abc import Iterator
from typing import Any

from .._util.arrays import Array, Floats, Size, flag, image_size, whole_number
from .._util.overwriting import protect_inputs
from ..camera.camera import Camera
from ..loading import load_with_files
from ..output.attributes import attribute_outputs
from ..output.table import OUTPUTS
from ..output.video.steady_colors import steady_colors
from ..output.video.timing import chosen_animations, looped_times, whole_cycles
from ..output.video.writing import DEFAULT_FPS, VideoFile
from ..renderer import as_scene, shared_renderer
from ..scene.animation.playing import Animations

_USUAL_FRAMES, _MOST_FRAMES = 75, 100_000


def save_turntable(
    scene: Any,
    path: str | os.PathLike[str],
    frames: int | None = None,
    size: Size = 512,
    fps: float = DEFAULT_FPS,
    elevation: float = 20,
    azimuth: float = 0,
    fov: float | None = None,
    antialias: bool = True,
    output: str = "color",
    animation: Animations = None,
    spin: bool = True,
    orthographic: bool = False,
) -> None:
    """Write `frames` views round a scene or model file to `path`: ".gif", ".webp" or ".mp4".

    The views are those of `Camera.orbit`, which also takes `fov` and `orthographic`. `size` is in pixels,
    `fps` in frames a second, and angles are degrees. Where the scene has no background, WebP is transparent
    and the others are white. MP4 needs `pip install 'wgpu-lambert[video]'`. Another `output` than colour is
    shown as `Frame.image` shows it, across one range for all frames.

    `animation` is one to play at its true speed, as `Scene.animate` takes it: 0 is the first. Without `spin`
    the camera stays still. By default there are 75 frames, or as near as holds whole cycles of the animation,
    or one cycle without `spin`.
    """
    video, size, antialias = VideoFile(path, fps), image_size(size), flag(antialias, "antialias")
    if not flag(spin, "spin") and animation is None:
        raise ValueError("nothing would move: a turntable that does not spin needs an animation")
    if frames is not None:
        frames = whole_number(frames, "frames", 1, _MOST_FRAMES)
    video.check_fits(frames or (_USUAL_FRAMES if animation is None else 1), size)
    if isinstance(scene, str | os.PathLike):
        scene, files = load_with_files(scene)
        protect_inputs([video.path], files, called="one of the model's own files,")
    scene, per_view = as_scene(scene), None
    if animation is not None:
        seconds = max(chosen_animations(scene, animation).values(), default=0.0)
        times = _times(seconds, frames, spin, video, size)
        frames, per_view = len(times), scene.animate(times, animation)
    snapshot, count = scene.snapshot(per_view), (frames or _USUAL_FRAMES) if spin else 1
    cameras = Camera.orbit(snapshot, count, elevation, azimuth, fov, size=size, orthographic=orthographic)
    (row,) = attribute_outputs([str(output)], snapshot) or [OUTPUTS[output]]

    def views() -> Iterator[Array]:
        for batch in shared_renderer().stream(scene, cameras, size, row.name, antialias, per_view):
            yield from batch[row.name]

    video.write(steady_colors(row, views))


def _times(seconds: float, frames: int | None, spin: bool, video: VideoFile, size: tuple[int, int]) -> Floats:
    """Return each frame's time within an animation of `seconds`."""
    if frames is not None:
        return looped_times(seconds, frames, 1 / (seconds * video.fps) if seconds else 0)
    frames, cycles_per_frame = whole_cycles(seconds, video.fps, _USUAL_FRAMES if spin else 1)
    if frames > (most := min(video.most_frames(size), _MOST_FRAMES)):
        raise ValueError(
            f"the animation of {seconds:g} s takes {frames:,} frames, but the limit here is {most:,}: give "
            "fewer frames to show its beginning, or a lower fps" + ", or use .mp4" * (frames <= _MOST_FRAMES)
        )
    return looped_times(seconds, frames, cycles_per_frame)
