"""H.264 in MP4, written as the pictures come."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ..._util.arrays import Array
from ..._util.machine import usable_cores
from ..compositing import on_white

if TYPE_CHECKING:
    from av import VideoFrame

_BT709, _SRGB_CURVE, _LIMITED_RANGE = 1, 13, 1  # as FFmpeg numbers them
# On renders this preset takes half the time of "fast", for a file of the same size with 1 dB more noise.
_ENCODER_OPTIONS = {"crf": "18", "preset": "veryfast"}
_CORES_PER_CONVERTER = 2  # Converting a picture takes less than half as long as encoding it.
_MOST_CONVERTERS = 8


def check_installed() -> None:
    """Raise ImportError, with what to install, if MP4 cannot be written."""
    try:
        import av  # noqa: F401
    except ImportError:
        raise ImportError(
            "MP4 needs PyAV: pip install 'wgpu-lambert[video]', or write .webp or .gif"
        ) from None


def write_mp4(file: BinaryIO, colors: Iterable[Array], fps: float) -> None:
    """Write contiguous (H, W, 3|4) uint8 pictures over white.

    Other threads convert and encode them, while this one goes on to fetch the next.
    """
    import av

    converters = min(-(-usable_cores() // _CORES_PER_CONVERTER), _MOST_CONVERTERS)
    # With the index at the start, a video plays as it downloads. FFmpeg moves it there by reading the file
    # again, for which it needs the name.
    with (
        av.open(f"file:{file.name}", "w", "mp4", container_options={"movflags": "faststart"}) as container,
        ThreadPoolExecutor(converters) as pool,
    ):
        stream = container.add_stream("h264", Fraction(fps).limit_denominator(1001), _ENCODER_OPTIONS)
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p"
        codec.thread_type = "FRAME"  # With the default, each call would wait for its picture to be encoded.
        # Players guess at the colours of an untagged video, and guess differently.
        codec.colorspace = codec.color_primaries = _BT709
        codec.color_trc, codec.color_range = _SRGB_CURVE, _LIMITED_RANGE
        for index, frame in enumerate(pool.map(_as_yuv, colors, buffersize=converters + 1)):
            if index == 0:
                codec.width, codec.height = frame.width, frame.height
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _as_yuv(color: Array) -> VideoFrame:
    from av import VideoFrame

    height, width, _ = color.shape
    if height % 2 or width % 2:
        # The only H.264 that all players know shares colour between 2 x 2 pixels, so the edge is repeated.
        color = np.pad(color, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    frame = VideoFrame.from_numpy_buffer(on_white(color), format="rgb24")
    return frame.reformat(format="yuv420p", dst_colorspace="ITU709", threads=1)
