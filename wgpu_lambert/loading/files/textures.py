"""Texture images: found, measured against the limits, and decoded once each."""

import math
import os
from collections.abc import Callable, Hashable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import LoadError
from ...shading.texture import Texture, decode_in_threads
from ..maps.pending import WHITE, Once, PendingImage, Pixels, Size, pixels_or_warning
from . import limits
from .images import channels_or_cause, left_out, open_image
from .side_files import Unavailable
from .source import Source


class _OpenedImage(NamedTuple):
    """An image that is within the limits. `decode` gives its channels, or the cause of its failure."""

    size: Size
    decode: Callable[[], Pixels | str]


class EncodedImage(NamedTuple):
    """An image that is not yet read. `key` tells it from the load's others, and `name` is for messages."""

    key: Hashable
    name: str
    fetch: Callable[[], bytes]


class TextureLoader:
    """The textures of one load. An image that is missing or unreadable gives a warning and `None`.

    An alpha of 0 throughout is taken for a channel that the exporter never filled in, and is dropped. With
    `exact_alpha`, for formats that define alpha, it is kept.

    Colours are decoded at once. A map that only lighting reads is `pending` until a picture needs it.
    """

    def __init__(self, source: Source, exact_alpha: bool = False) -> None:
        self._source, self._exact_alpha = source, exact_alpha
        self._decoded: dict[Hashable, Texture | None] = {}  # by file, or by the key of an embedded image
        self._variants: dict[Hashable, Texture] = {}  # decoded images with a sampler or an opacity map
        self._pending: dict[Hashable, PendingImage | None] = {}  # by the same keys as `_decoded`
        self._undecoded: dict[Hashable, _OpenedImage] = {}  # what those read, should a colour want it too
        self._derived: dict[Hashable, Any] = {}
        self._maps: dict[Hashable, Texture] = {}  # pending images, with the default sampler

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
        jobs = []
        for image in images:
            if image.key not in self._decoded:
                self._decoded[image.key] = None
                if opened := self._undecoded.get(image.key) or self._open(image):
                    jobs.append((image, opened))
        if not jobs:
            return
        failures: dict[Hashable, str] = {}

        def decode_one(job: tuple[EncodedImage, _OpenedImage]) -> None:
            key, channels = job[0].key, job[1].decode()
            if isinstance(channels, str):
                failures[key] = channels
            else:
                self._decoded[key] = self._with_meant_alpha(channels)

        decode_in_threads(decode_one, jobs, lambda job: job[1].size)
        for image, _ in jobs:  # The warnings keep their order, whichever thread was first.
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

    def pending(self, image: EncodedImage | None) -> PendingImage | None:
        """Read an image's bytes and check its header, and leave the decoding for later."""
        if image is None:
            return None
        if image.key not in self._pending:
            pending = None
            if image.key in self._decoded:
                if plain := self._decoded[image.key]:
                    pending = PendingImage(plain.size, partial(getattr, plain, "pixels"))
                    self._maps[pending, WHITE] = plain
            elif opened := self._open(image):
                size, decode = self._undecoded[image.key] = _OpenedImage(opened.size, Once(opened.decode))
                pending = PendingImage(size, Once(pixels_or_warning, decode, image.name, self._source.path))
            self._pending[image.key] = pending
        return self._pending[image.key]

    def derived[Images](self, convert: Callable[..., Images], *arguments: Hashable) -> Images:
        """Return the pending image or images that `convert` makes, once for equal arguments."""
        key = (convert, *arguments)
        if key not in self._derived:
            made: Any = convert(*arguments)
            for image in [made] if isinstance(made, PendingImage) else made:
                self._source.image_budget.spend(4 * math.prod(image.size), "a converted map")
            self._derived[key] = made
        return self._derived[key]

    def map(self, image: PendingImage, neutral: tuple[int, ...] = WHITE, **sampler: Any) -> Texture:
        """Return a texture that is decoded when it is first drawn, and is `neutral` if that fails."""
        if (image, neutral) not in self._maps:
            self._maps[image, neutral] = Texture(image.deferred(neutral))
        variant = (image, neutral, *sampler.items())
        if variant not in self._variants:
            self._variants[variant] = Texture(self._maps[image, neutral], **sampler)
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

    def _leave_out(self, name: str, cause: object) -> None:
        self._source.warn(left_out(name, cause))

    def _open(self, image: EncodedImage) -> _OpenedImage | None:
        try:
            data = image.fetch()
            with closing(open_image(data)) as header:
                width, height = header.size
        except Unavailable as error:
            self._leave_out(image.name, error)
            return None
        what = f"the image '{image.name:.200}'"
        if width * height > limits.MAX_IMAGE_PIXELS:
            raise LoadError(f"{what} claims {width} x {height} pixels, past the limit of 16384 x 16384")
        self._source.image_budget.spend(4 * width * height, what)
        return _OpenedImage((width, height), partial(channels_or_cause, data))

    def _with_meant_alpha(self, channels: Pixels) -> Texture:
        if channels.shape[2] == 4 and not (self._exact_alpha or channels[0, 0, 3] or channels[..., 3].any()):
            channels = channels[..., :3]
        return Texture(channels)
