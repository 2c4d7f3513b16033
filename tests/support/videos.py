"""Reading videos back."""

import av
import numpy as np
from PIL import Image, ImageSequence


def decoded(path):
    """Return a file's (N, H, W, 4) frames and its length in seconds."""
    if path.suffix == ".mp4":
        with av.open(path) as video:
            return np.stack(
                [f.to_ndarray(format="rgba") for f in video.decode(video=0)]
            ), video.duration / 1e6
    with Image.open(path) as image:
        assert image.info["loop"] == 0
        frames = [(np.array(f.convert("RGBA")), f.info["duration"]) for f in ImageSequence.Iterator(image)]
    return np.stack([picture for picture, _ in frames]), sum(duration for _, duration in frames) / 1000
