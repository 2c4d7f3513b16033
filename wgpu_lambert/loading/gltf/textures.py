"""glTF's references to textures: their images, samplers, transforms and UV sets."""

import math
from collections.abc import Iterable
from typing import Any

from ...errors import LoadError
from ..files.textures import EncodedImage, TextureLoader
from ..maps.pending import PendingImage
from .document import GltfDocument, Json, extension

IMAGE_EXTENSIONS = ("EXT_texture_webp", "EXT_texture_avif", "MSFT_texture_dds")
_IMAGE_FORMATS = {"KHR_texture_basisu": "KTX2", "EXT_texture_astc": "KTX2"}
_WRAPS = {33071: "clamp", 33648: "mirror", 10497: "repeat"}
_NEAREST = 9728


def unsupported(name: str) -> LoadError:
    """Return the error for a required extension that cannot be honoured."""
    return LoadError(f"it requires the extension {_described(name)}, which is not supported")


def _described(name: str) -> str:
    return f"{name} ({_IMAGE_FORMATS[name]} images)" if name in _IMAGE_FORMATS else name


class GltfTextures:
    """The textures of a document."""

    def __init__(self, document: GltfDocument) -> None:
        self._document = document
        self.loader = TextureLoader(document.source, exact_alpha=True)
        for image in document.json.get("images", []):
            if (uri := image.get("uri")) and not uri.startswith("data:"):
                document.source.note_file(document.file_name(uri))

    def decode(self, references: Iterable[Json]) -> None:
        """Decode these images together, and so sooner than one by one."""
        self.loader.decode(filter(None, map(self.image, references)))

    def image(self, reference: Json, is_essential: bool = True) -> EncodedImage | None:
        """Find a texture's image. An essential one raises if the file requires a format that is not read."""
        document = self._document
        texture = document.item("textures", reference["index"])
        webp, *others = (extension(texture, name) for name in IMAGE_EXTENSIONS)
        choices = (webp, texture, *others)
        index = next((choice["source"] for choice in choices if choice and "source" in choice), None)
        if index is None:
            names = list(texture.get("extensions", ()))
            required = [name for name in names if name in document.json.get("extensionsRequired", ())]
            if required and is_essential:
                raise unsupported(required[0])
            needs = ", ".join(map(_described, names)) or "an image"
            document.source.warn(f"texture {reference['index']} is left out: it needs {needs}")
            return None
        image = document.item("images", index)
        uri = image.get("uri")
        if uri and not uri.startswith("data:"):
            return self.loader.file_image(document.file_name(uri))
        return EncodedImage(
            index,
            str(image.get("name") or f"image {index}"),
            lambda: document.fetch(uri) if uri else bytes(document.view(image["bufferView"])),
        )

    def pending(self, reference: Json) -> PendingImage | None:
        """Return the image of a map without which the model can still be drawn."""
        try:
            image = self.image(reference, is_essential=False)
        except LoadError as error:
            self._document.source.warn(f"texture {reference['index']} is left out: {error.reason}")
            return None
        return self.loader.pending(image)

    def sampler(self, reference: Json, uv_sets: tuple[int, ...]) -> dict[str, Any]:
        """Return `Texture`'s sampler arguments, for a mesh that has these TEXCOORD sets."""
        document = self._document
        texture = document.item("textures", reference["index"])
        sampler = document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
        return {
            "wrap": tuple(_WRAPS.get(sampler.get(axis, 0), "repeat") for axis in ("wrapS", "wrapT")),
            "filter": "nearest" if sampler.get("magFilter") == _NEAREST else "linear",
            "transform": uv_transform(reference),
            "uv_set": uv_sets.index(uv_set(reference)),
        }


def uv_set(reference: Json) -> int:
    """Return the number of the TEXCOORD set that a reference asks for."""
    return {**reference, **(extension(reference, "KHR_texture_transform") or {})}.get("texCoord", 0)


def uv_transform(reference: Json) -> tuple[tuple[float, ...], ...]:
    """Return a reference's (2, 3) matrix."""
    transform = extension(reference, "KHR_texture_transform") or {}
    (left, top), (width, height) = transform.get("offset", (0, 0)), transform.get("scale", (1, 1))
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    return (cos * width, sin * height, left), (-sin * width, cos * height, top)
