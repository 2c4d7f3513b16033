"""Texture images: found, measured against the limits, and decoded once each."""

import math
import os
from collections.abc import Callable, Hashable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._util.threads import in_threads
from ...errors import LoadError
from ...shading.image_input import SAFE_FORMATS, channels_of, open_untrusted
from ...shading.texture import Texture
from . import limits
from .side_files import Unavailable
from .source import Source

_UNSUPPORTED_SIGNATURES = {
    b"\xabKTX 20": "a KTX2",
    b"\xabKTX 11": "a KTX",
    b"v/1\x01": "an OpenEXR",
    b"#?RADIANCE": "a Radiance HDR",
}
_EXIF_ORIENTATION = 0x0112
_MOST_PIXELS_AT_ONCE = 1 << 27  # Decoding holds several copies of an image, so the largest take turns.


class EncodedImage(NamedTuple):
    """An image that is not yet read. `key` tells it from the load's others, and `name` is for messages."""

    key: Hashable
    name: str
    fetch: Callable[[], bytes]


class TextureLoader:
    """The textures of one load. An image that is missing or unreadable gives a warning and `None`.

    An alpha of 0 throughout is taken for a channel that the exporter never filled in, and is dropped. With
    `exact_alpha`, for formats that define alpha, it is kept.
    """

    def __init__(self, source: Source, exact_alpha: bool = False) -> None:
        self._source, self._exact_alpha = source, exact_alpha
        self._decoded: dict[Hashable, Texture | None] = {}  # by file, or by the key of an embedded image
        self._variants: dict[Hashable, Texture] = {}  # decoded images with a sampler or an opacity map

    def from_file(self, name: str, folder: Path | None = None, **sampler: Any) -> Texture | None:
        """Return the image that the model calls `name`, with `Texture`'s sampler arguments."""
        image = self.file_image(name, folder)
        return None if image is None else self.texture(image, **sampler)

    def file_image(self, name: str, folder: Path | None = None) -> EncodedImage | None:
        """Find the image that the model calls `name`."""
        try:
            file = self._find(name, folder)
        except Unavailable as error:
            self._leave_out(name, error)
            return None
        return EncodedImage(file, name, lambda: self._source.read(file))

    def decode(self, images: Iterable[EncodedImage]) -> None:
        """Decode those of `images` that are new, several at a time."""
        opened = []
        for image in images:
            if image.key not in self._decoded:
                self._decoded[image.key] = None
                try:
                    data = image.fetch()
                    opened.append((image, data, self._open_within_limits(data, image.name)))
                except Unavailable as error:
                    self._leave_out(image.name, error)
        if not opened:
            return
        failures: dict[Hashable, Unavailable] = {}

        def decode_one(job: tuple[EncodedImage, bytes, Any]) -> None:
            image, data, picture = job
            try:
                with closing(picture):
                    self._decoded[image.key] = self._pixels_of(picture, data)
            except Unavailable as error:
                failures[image.key] = error

        largest_first = sorted(opened, key=lambda job: -math.prod(job[2].size))
        in_threads(
            decode_one, largest_first, _MOST_PIXELS_AT_ONCE // max(math.prod(largest_first[0][2].size), 1)
        )
        for image, *_ in opened:  # The warnings keep their order, whichever thread was first.
            if image.key in failures:
                self._leave_out(image.name, failures[image.key])

    def texture(self, image: EncodedImage, **sampler: Any) -> Texture | None:
        """Return an image with `Texture`'s sampler arguments, which are hashable."""
        self.decode([image])
        plain = self._decoded[image.key]
        if plain is None or not sampler:
            return plain
        variant = (image.key, *sampler.items())
        if variant not in self._variants:
            self._variants[variant] = Texture(plain, **sampler)
        return self._variants[variant]

    def with_opacity(
        self, color: Texture | None, opacity: Texture | None, channel: str | None = None, invert: bool = False
    ) -> Texture | None:
        """Return `color`, or white, with its alpha from a channel of `opacity`: "R", "G", "B", "A" or "L".

        The default is alpha, or luminance if it has none.
        """
        if opacity is None or (color is not None and color.pixels is opacity.pixels and channel is None):
            return color
        key = (color, opacity, channel, invert)
        if key not in self._variants:
            from PIL import Image

            base, image = color or opacity, Image.fromarray(opacity.pixels)
            self._source.image_budget.spend(base.pixels.nbytes, "an opacity map")
            channel = channel or ("A" if opacity.has_alpha else "L")
            image = image.convert("L") if channel == "L" else image.getchannel(channel)
            alpha = np.asarray(image.resize(base.pixels.shape[1::-1], Image.Resampling.BILINEAR))
            pixels = np.full_like(base.pixels, 255) if color is None else color.pixels.copy()
            pixels[..., 3] = 255 - alpha if invert else alpha
            self._variants[key] = Texture(pixels, wrap=base.wrap, transform=base.transform)
        return self._variants[key]

    def _find(self, name: str, folder: Path | None) -> Path:
        try:
            return self._source.find(name, folder)
        except Unavailable:
            # People convert an artist's TGA or PSD for sharing, and leave the old name in the model.
            for other in (os.path.splitext(name)[0] + suffix for suffix in (".png", ".jpg")):
                if other != name and self._source.note_file(other, folder):
                    return self._source.find(other, folder)
            raise

    def _leave_out(self, name: str, cause: Unavailable) -> None:
        self._source.warn(f"the texture '{name:.200}' is left out: {cause}")

    def _open_within_limits(self, data: bytes, name: str) -> Any:
        image = _open(data)
        width, height = image.size
        if width * height > limits.MAX_IMAGE_PIXELS:
            raise LoadError(
                f"the image '{name:.200}' claims {width} x {height} pixels, past the limit of 16384 x 16384"
            )
        self._source.image_budget.spend(4 * width * height, f"the image '{name:.200}'")
        return image

    def _pixels_of(self, image: Any, data: bytes) -> Texture:
        try:
            image.load()
            image.getexif().pop(_EXIF_ORIENTATION, None)  # UVs refer to the pixels as they are stored
            if image.mode == "RGB" and not image.has_transparency_data:
                image.putalpha(255)  # Pillow keeps four bytes a pixel already, so nothing is repacked.
            channels = channels_of(image, "image")
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise a dozen unrelated types.
            raise _undecodable(data, f"the image is damaged ({error})") from error
        if channels.shape[2] == 4 and not (self._exact_alpha or channels[0, 0, 3] or channels[..., 3].any()):
            channels = channels[..., :3]
        return Texture(channels)


def _open(data: bytes) -> Any:
    """Return a Pillow image with only its header read, or raise `Unavailable` with the cause."""
    from PIL import Image

    for signature, kind in _UNSUPPORTED_SIGNATURES.items():
        if data.startswith(signature):
            raise Unavailable(f"it is {kind} image, which is not supported; convert it to PNG or JPEG")
    try:
        return open_untrusted(data)
    except (NotImplementedError, Image.DecompressionBombError) as error:
        raise Unavailable(f"Pillow does not support this image ({error})") from error
    except Exception as error:  # Pillow's plug-ins raise many unrelated types for a header they cannot read.
        raise _undecodable(data, f"it is damaged, or not one of {', '.join(SAFE_FORMATS)}") from error


def _undecodable(data: bytes, cause: str) -> Unavailable:
    # Some builds of Pillow have no AVIF decoder, so a failure says nothing about the file.
    is_avif = data[4:8] == b"ftyp" and b"avi" in data[8:32]
    return Unavailable("it is an AVIF image that this build of Pillow cannot decode" if is_avif else cause)
