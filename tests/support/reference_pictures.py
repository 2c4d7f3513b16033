"""Small stored pictures that a render must go on looking like, and the full-size ones of the gallery.

After a change that is meant to alter the look, renew them on lavapipe, and look at each before committing:

    WGPU_LAMBERT_RENEW_PICTURES=1 python3 scripts/dev.py test tests/test_examples.py
"""

import hashlib
import os
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import ExifTags, Image

FOLDER = Path(__file__).parent.parent / "data" / "reference_pictures"
GALLERY = Path(__file__).parent.parent.parent / "docs" / "gallery"
RENEWING = os.environ.get("WGPU_LAMBERT_RENEW_PICTURES") == "1"

# A stored pixel is the mean of 4 x 4 rendered ones, which keeps the files small and evens out rounding.
SHRINK = 4
# A channel may be off by one step of rounding, and on an edge by this share of the edge's contrast too. That
# is an edge moved by one rendered pixel, as the rasterisers may move one in a texture or between toon bands.
EDGE_SHARE = 1 / SHRINK


def as_on_a_page(image):
    """Return a picture over white, and one that is made for print at a size for the screen."""
    page = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return page.convert("RGB").reduce(max(image.width // 1000, 1))


def shrunk(image):
    return as_on_a_page(image).reduce(SHRINK)


def renew(name, image):
    shrunk(image).save(FOLDER / f"{name}.png", optimize=True)
    # The gallery's picture is lossy, so it names its reference picture in place of being compared with it.
    exif = Image.Exif()
    exif[ExifTags.Base.ImageUniqueID] = digest(name)
    as_on_a_page(image).save(GALLERY / f"{name}.webp", quality=92, method=6, exif=exif)


def digest(name):
    with Image.open(FOLDER / f"{name}.png") as stored:
        return hashlib.sha256(stored.tobytes()).hexdigest()[:32]


def assert_looks_like(name, image, folder_for_difference):
    """Check every pixel of a full-size image against the stored picture of that name."""
    with Image.open(FOLDER / f"{name}.png") as stored:
        expected = np.array(stored).astype(int)
    found = np.array(shrunk(image)).astype(int)
    assert found.shape == expected.shape

    padded = np.pad(expected, ((1, 1), (1, 1), (0, 0)), mode="edge")
    contrast = np.ptp(sliding_window_view(padded, (3, 3), axis=(0, 1)), axis=(-2, -1)).max(-1)
    error = np.abs(found - expected).max(-1)
    wrong = error > 1 + EDGE_SHARE * contrast
    if wrong.any():
        path = folder_for_difference / f"{name}-difference.png"
        marked = np.where(wrong[..., None], (255, 0, 0), np.minimum(8 * error[..., None], 255))
        Image.fromarray(np.vstack([expected, found, marked]).astype(np.uint8)).save(path)
        raise AssertionError(
            f"{name} differs from its reference picture in {wrong.sum()} pixels, by up to "
            f"{error[wrong].max()} of 255. {path} shows the reference, the render and their difference, with "
            f"those pixels in red. If the change is meant, see {__file__} for how to renew the pictures."
        )
