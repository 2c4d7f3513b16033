"""glTF materials, reduced to what Lambert lighting uses."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...errors import LoadError
from ...parts.conventions import srgb_colors
from ...shading.material import Material
from ...shading.texture import Texture
from ..files.textures import EncodedImage, TextureLoader
from .document import GltfDocument, Json, extension

IMAGE_EXTENSIONS = ("EXT_texture_webp", "EXT_texture_avif", "MSFT_texture_dds")
_IMAGE_FORMATS = {"KHR_texture_basisu": "KTX2", "EXT_texture_astc": "KTX2"}
_WRAPS = {33071: "clamp", 33648: "mirror", 10497: "repeat"}
_NEAREST = 9728


class MaterialWithUvSets(NamedTuple):
    """A material, and which of a primitive's TEXCOORD sets become the mesh's `uvs` and `uvs2`."""

    material: Material
    uv_sets: tuple[int, ...] = (0, 1)


def unsupported(name: str) -> LoadError:
    """Return the error for a required extension that cannot be honoured."""
    return LoadError(f"it requires the extension {_described(name)}, which is not supported")


def _described(name: str) -> str:
    return f"{name} ({_IMAGE_FORMATS[name]} images)" if name in _IMAGE_FORMATS else name


class GltfMaterials:
    """The materials of a document, each built when it is first used."""

    def __init__(self, document: GltfDocument) -> None:
        self._document = document
        self._texture_loader = TextureLoader(document.source, exact_alpha=True)
        # A primitive with no material is drawn from both sides, as it is in the other formats.
        self._built: dict[int | None, MaterialWithUvSets] = {
            None: MaterialWithUvSets(Material(alpha="opaque"))
        }
        for image in document.json.get("images", []):
            if (uri := image.get("uri")) and not uri.startswith("data:"):
                document.source.note_file(document.file_name(uri))

    def get(self, index: int | None) -> MaterialWithUvSets:
        if index not in self._built:
            self._built[index] = self._build(self._document.item("materials", index))
        return self._built[index]

    def decode_images(self, indices: Iterable[int]) -> None:
        """Decode the images that these materials draw with, together and so sooner than one by one."""
        looks = [_look_of(self._document.item("materials", index)) for index in dict.fromkeys(indices)]
        references = (
            reference for look in looks for reference in (look.base, look.emissive_map) if reference
        )
        self._texture_loader.decode(filter(None, map(self._image, references)))

    def _build(self, material: Json) -> MaterialWithUvSets:
        factor, base, is_lit, emissive, strength, emissive_map = _look_of(material)
        wanted = [_uv_set(reference) for reference in (base, emissive_map) if reference]
        uv_sets = (0, 1) if set(wanted) <= {0, 1} else tuple(wanted)
        texture, emissive_texture = (
            self._texture(reference, uv_sets) if reference else None for reference in (base, emissive_map)
        )
        result = Material(
            color=srgb_colors(factor or (1, 1, 1, 1)),
            texture=texture,
            emissive=srgb_colors((0, 0, 0) if emissive_map and emissive_texture is None else emissive),
            emissive_texture=emissive_texture,
            emissive_strength=max(strength, 0),
            lighting="lambert" if is_lit else "unlit",
            cull="none" if material.get("doubleSided") else "back",
            alpha=material.get("alphaMode", "OPAQUE").lower(),
            alpha_cutoff=material.get("alphaCutoff", 0.5),
        )
        return MaterialWithUvSets(result, uv_sets)

    def _image(self, reference: Json) -> EncodedImage | None:
        document = self._document
        texture = document.item("textures", reference["index"])
        webp, *others = (extension(texture, name) for name in IMAGE_EXTENSIONS)
        choices = (webp, texture, *others)
        index = next((choice["source"] for choice in choices if choice and "source" in choice), None)
        if index is None:
            names = list(texture.get("extensions", ()))
            if required := [name for name in names if name in document.json.get("extensionsRequired", ())]:
                raise unsupported(required[0])
            needs = ", ".join(map(_described, names)) or "an image"
            document.source.warn(f"texture {reference['index']} is left out: it needs {needs}")
            return None
        image = document.item("images", index)
        uri = image.get("uri")
        if uri and not uri.startswith("data:"):
            return self._texture_loader.file_image(document.file_name(uri))
        return EncodedImage(
            index,
            str(image.get("name") or f"image {index}"),
            lambda: document.fetch(uri) if uri else bytes(document.view(image["bufferView"])),
        )

    def _texture(self, reference: Json, uv_sets: tuple[int, ...]) -> Texture | None:
        if (image := self._image(reference)) is None:
            return None
        document = self._document
        texture = document.item("textures", reference["index"])
        sampler = document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
        options: dict[str, Any] = {
            "wrap": tuple(_WRAPS.get(sampler.get(axis, 0), "repeat") for axis in ("wrapS", "wrapT")),
            "filter": "nearest" if sampler.get("magFilter") == _NEAREST else "linear",
            "transform": _transform(extension(reference, "KHR_texture_transform") or {}),
            "uv_set": uv_sets.index(_uv_set(reference)),
        }
        return self._texture_loader.texture(image, **options)


class _Look(NamedTuple):
    """The factors and the references to textures that Lambert lighting takes from a material."""

    factor: Any
    base: Json | None
    is_lit: bool
    emissive: Any
    strength: float
    emissive_map: Json | None


def _look_of(material: Json) -> _Look:
    if (glossy := extension(material, "KHR_materials_pbrSpecularGlossiness")) is not None:
        factor, base = glossy.get("diffuseFactor"), glossy.get("diffuseTexture")
    else:
        metallic = material.get("pbrMetallicRoughness") or {}
        factor, base = metallic.get("baseColorFactor"), metallic.get("baseColorTexture")
    strength = (extension(material, "KHR_materials_emissive_strength") or {}).get("emissiveStrength", 1)
    is_lit = extension(material, "KHR_materials_unlit") is None
    emissive = material.get("emissiveFactor", (0, 0, 0)) if is_lit else (0, 0, 0)
    emissive_map = material.get("emissiveTexture") if strength and any(emissive) else None
    return _Look(factor, base, is_lit, emissive, strength, emissive_map)


def _uv_set(reference: Json) -> int:
    return {**reference, **(extension(reference, "KHR_texture_transform") or {})}.get("texCoord", 0)


def _transform(transform: Json) -> tuple[tuple[float, ...], ...]:
    (left, top), (width, height) = transform.get("offset", (0, 0)), transform.get("scale", (1, 1))
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    return (cos * width, sin * height, left), (-sin * width, cos * height, top)
