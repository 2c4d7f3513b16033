"""A model turning once round, as a looping GIF, WebP or MP4."""

import io
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._util.arrays import Array, Size, flag, image_size, number, whole_number
from .._util.atomic import replacing
from .._util.overwriting import protect_inputs
from ..camera.camera import Camera
from ..loading import load_with_files
from ..output.attributes import attribute_outputs
from ..output.compositing import on_white
from ..output.false_color import extremes_of, false_colors, has_own_range
from ..output.table import OUTPUTS, Output
from ..renderer import as_scene, shared_renderer
from ..scene.scene import Scene

_LONGEST_SIDE = {".gif": 65535, ".webp": 16383, ".mp4": 16384}
_MOST_HELD_PIXELS = 1 << 29  # Pillow holds every frame of a GIF or WebP until it has the last.
_MOST_FRAMES = 100_000
_MOST_GIF_FPS = 50  # Browsers play shorter frames than 20 ms slowly.
_PALETTE_SAMPLE = 1 << 18  # pixels
_BT709, _SRGB_CURVE = 1, 13  # as ITU-T H.273 numbers them


def save_turntable(
    scene: Any,
    path: str | os.PathLike[str],
    frames: int = 75,
    size: Size = 512,
    fps: float = 25,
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
    target, size = Path(path), image_size(size)
    _check_format(target, frames, size, fps)
    if isinstance(scene, str | os.PathLike):
        scene, files = load_with_files(scene)
        protect_inputs([target], files, called="one of the model's own files,")
    scene = as_scene(scene)
    cameras = Camera.orbit(scene, frames, elevation, azimuth, fov, size=size)
    (row,) = attribute_outputs([str(output)], scene.snapshot()) or [OUTPUTS[output]]
    pictures = _pictures(scene, cameras, row, flag(antialias, "antialias"))
    write = {".gif": _write_gif, ".webp": _write_webp, ".mp4": _write_mp4}[target.suffix.lower()]
    with replacing(target) as file:
        write(file, pictures, float(fps))


def _pictures(scene: Scene, cameras: Camera, output: Output, antialias: bool) -> Iterator[Array]:
    """Yield each view of an output as (H, W, 4) pixels."""
    from PIL import Image

    def batches() -> Iterator[Array]:
        frames = shared_renderer().stream(scene, cameras, outputs=output.name, antialias=antialias)
        return (frame[output.name] for frame in frames)

    extremes = None
    if has_own_range(output):
        # A range for each frame would flicker. Drawing all twice finds the whole without holding them.
        ranges = np.array([extremes_of(output, values) for values in batches()])
        extremes = np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)])
    for values in batches():
        for pixels in false_colors(output, values, extremes):
            yield (
                pixels if output.encoding == "color" else np.asarray(Image.fromarray(pixels).convert("RGBA"))
            )


def _check_format(path: Path, frames: int, size: tuple[int, int], fps: float) -> None:
    """Raise, before any work is done, if the format that `path` names cannot hold this animation."""
    suffix = path.suffix.lower()
    if suffix not in _LONGEST_SIDE:
        raise ValueError(f"a turntable's name must end in .gif, .webp or .mp4, not {path.name!r}")
    frames = whole_number(frames, "frames", 1, _MOST_FRAMES)
    number(fps, f"fps for {suffix}", 0.1, _MOST_GIF_FPS if suffix == ".gif" else 240)
    if max(size) > _LONGEST_SIDE[suffix]:
        raise ValueError(f"size must be at most {_LONGEST_SIDE[suffix]} pixels a side for {suffix}")
    if suffix != ".mp4":
        if frames * size[0] * size[1] > _MOST_HELD_PIXELS:
            raise ValueError(
                f"frames x size passes {_MOST_HELD_PIXELS:,} pixels, the limit for {suffix}: use .mp4"
            )
        return
    if size[0] % 2 or size[1] % 2:
        raise ValueError(f"size must be even each way for .mp4, not {size[0]} x {size[1]}")
    try:
        import av  # noqa: F401
    except ImportError:
        raise ImportError(
            "MP4 needs PyAV: pip install 'wgpu-lambert[video]', or write .webp or .gif"
        ) from None


def _durations(count: int, fps: float, step: int) -> list[int]:
    """Return each frame's milliseconds in multiples of `step`, rounded so that errors do not add up."""
    return (np.diff(np.rint(np.arange(count + 1) * 1000 / (fps * step))).astype(int) * step).tolist()


def _write_gif(file: BinaryIO, colors: Iterator[Array], fps: float) -> None:
    from PIL import Image

    pictures = [on_white(color) for color in colors]
    palette = _palette(pictures)
    # Pillow's own mapping to a palette drops the lowest two bits, which bands smooth shading.
    nearest = np.full(1 << 24, -1, dtype=np.int16)
    indexed = []
    for picture in pictures:
        image = Image.fromarray(_indices(picture, palette, nearest))
        image.putpalette(palette.tobytes())
        indexed.append(image)
    durations = _durations(len(indexed), fps, step=10)
    encoded = io.BytesIO()  # Given a real file, Pillow writes to its descriptor and overlooks a short write.
    indexed[0].save(
        encoded,
        "GIF",
        save_all=True,
        append_images=indexed[1:],
        duration=durations if len(durations) > 1 else durations[0],
        loop=0,
        optimize=False,
    )
    file.write(encoded.getbuffer())


def _palette(pictures: list[Array]) -> Array:
    """Return up to 256 (P, 3) colours for all frames, since a palette for each would flicker."""
    from PIL import Image

    # The background gets an exact entry of its own, so that it matches the page around the picture.
    background = pictures[0][0, 0]  # Framing leaves a margin, so the corner shows the background.
    stride = 1 + len(pictures) * pictures[0].size // (3 * _PALETTE_SAMPLE)
    sample = np.concatenate(
        [picture.reshape(-1, 3)[index % stride :: stride] for index, picture in enumerate(pictures)]
    )
    sample = np.vstack([background, sample[(sample != background).any(axis=1)]])
    quantized = Image.fromarray(sample[None]).quantize(255, Image.Quantize.MEDIANCUT, kmeans=1)
    return np.vstack([background, np.array(quantized.getpalette(), dtype=np.uint8).reshape(-1, 3)])


def _indices(picture: Array, palette: Array, nearest: Array) -> Array:
    """Return each pixel's nearest palette entry as (H, W) uint8. `nearest` caches them by 24-bit colour."""
    codes = picture[..., 0].astype(np.int32) << 16 | picture[..., 1].astype(np.int32) << 8 | picture[..., 2]
    new = np.unique(codes[nearest[codes] < 0])
    entries = palette.astype(np.float32)
    for part in np.array_split(new, 1 + len(new) // 4096):
        channels = (part[:, None] >> (16, 8, 0) & 255).astype(np.float32)
        nearest[part] = ((entries**2).sum(axis=1) - 2 * channels @ entries.T).argmin(axis=1)
    return nearest[codes].astype(np.uint8)


def _write_webp(file: BinaryIO, colors: Iterator[Array], fps: float) -> None:
    from PIL import Image

    first, *rest = (Image.fromarray(color.copy()) for color in colors)
    durations = _durations(1 + len(rest), fps, step=1)
    # Every frame is a key frame: lossy frames laid over earlier ones leave trails, and are slower to make.
    first.save(
        file,
        "WEBP",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
        quality=90,
        method=2,
        kmax=1,
    )


def _write_mp4(file: BinaryIO, colors: Iterator[Array], fps: float) -> None:
    import av

    # With the index at the start, a video plays as it downloads. FFmpeg moves it there by reading the file
    # again, for which it needs the name.
    with av.open(f"file:{file.name}", "w", "mp4", container_options={"movflags": "faststart"}) as container:
        options = {"crf": "18", "preset": "fast"}
        stream = container.add_stream("h264", Fraction(fps).limit_denominator(1001), options)
        codec = stream.codec_context
        # Players guess at the colours of an untagged video, and guess differently.
        codec.pix_fmt, codec.colorspace, codec.color_primaries, codec.color_trc = (
            "yuv420p",
            _BT709,
            _BT709,
            _SRGB_CURVE,
        )
        for index, color in enumerate(colors):
            if index == 0:
                codec.height, codec.width = color.shape[:2]
            frame = av.VideoFrame.from_ndarray(on_white(color), format="rgb24")
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        container.mux(stream.encode())
