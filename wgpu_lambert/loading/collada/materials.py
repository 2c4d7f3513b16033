"""COLLADA materials: the common profile's diffuse, emission and transparency, and exporters' bump maps."""

from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ...parts.conventions import finite_or_zero, flipped_transform, self_lit
from ...shading.material import Material
from ...shading.texture import Texture
from ..files.textures import EncodedImage, TextureLoader
from ..maps.bumps import normals_from_bumps
from ..maps.pending import FLAT
from .document import ColladaDocument, floats, number_at, required

_SHADERS = ("lambert", "phong", "blinn", "constant")
_WRAPS = {"MIRROR": "mirror", "MIRROR_ONCE": "mirror", "CLAMP": "clamp", "BORDER": "clamp"}
_LUMINANCE = (0.212671, 0.715160, 0.072169)


class MaterialWithTexcoord(NamedTuple):
    """A material, and the names by which its texture and its bump map ask for a set of UVs."""

    material: Material | None = None
    texcoord: str | None = None
    bump_texcoord: str | None = None


class ColladaMaterials:
    """The materials of a document, each built when it is first used."""

    def __init__(self, document: ColladaDocument) -> None:
        self._document = document
        self._texture_loader = TextureLoader(document.source)
        self._built: dict[str | None, MaterialWithTexcoord] = {None: MaterialWithTexcoord()}
        # SketchUp writes a face's two sides as two faces in one place, which flicker unless backs are culled.
        self._one_sided = "sketchup" in document.root.findtext("asset/contributor/authoring_tool", "").lower()
        for image in document.root.iter("image"):
            document.source.note_file(_file_name(image))

    def get(self, url: str | None) -> MaterialWithTexcoord:
        if url not in self._built:
            self._built[url] = self._build(url)
        return self._built[url]

    def _build(self, url: str | None) -> MaterialWithTexcoord:
        document = self._document
        link = document.lookup(url, "material")
        link = None if link is None else link.find("instance_effect")
        effect = None if link is None else document.lookup(link.get("url"), "effect")
        shaders = [] if effect is None else effect.findall("profile_COMMON/technique/*")
        shader = next((each for each in shaders if each.tag in _SHADERS), None)
        if effect is None or shader is None:
            document.source.warn(f"the material {url!r} is left out: it has no effect in the common profile")
            return MaterialWithTexcoord()
        base = "emission" if shader.tag == "constant" else "diffuse"
        color, texture = self._slot(effect, shader, base, 1.0)
        opacity = _opacity(shader, _color(effect, shader.find("transparent")))
        if (cut_out := self._slot(effect, shader, "transparent", 1.0)[1]) is not None:
            inverted = required(shader, "transparent").get("opaque", "").endswith("ZERO")
            texture = self._texture_loader.with_opacity(texture, cut_out, invert=inverted)
        two_sided = not self._one_sided or effect.findtext(".//double_sided", "").strip() in ("1", "true")
        material = Material(
            color=(*color[:3], opacity),
            texture=texture,
            lighting="unlit" if shader.tag == "constant" else "lambert",
            cull="none" if two_sided else "back",
            alpha="auto" if cut_out or opacity < 1 else "opaque",
        )
        if shader.tag != "constant":
            emissive, emissive_map = self._slot(effect, shader, "emission", 0.0)
            material = replace(
                material,
                emissive=emissive[:3] if emissive_map is None else (1, 1, 1),
                emissive_texture=emissive_map,
            )
        reference = shader.find(f"{base}/texture")
        # Exporters put a bump map in an <extra> of the effect, of its profile or of its technique.
        is_bumpy = document.source.follows_materials and shader.tag != "constant"
        bump = effect.find(".//bump/texture") if is_bumpy else None
        if bump is not None:
            material = self._with_bumps(material, effect, bump)
            if reference is None and material.texture is None and material.emissive_texture is None:
                reference = bump
        texcoords = (None if each is None else each.get("texcoord") for each in (reference, bump))
        return MaterialWithTexcoord(self_lit(material), *texcoords)

    def _with_bumps(self, material: Material, effect: Element, reference: Element) -> Material:
        loader = self._texture_loader
        image, sampler = self._image(effect, reference)
        if (bumps := loader.pending(image)) is None:
            return material
        # `bumptype` is no guide: 3ds Max calls normal maps HEIGHTFIELD too.
        normals = loader.derived(normals_from_bumps, bumps, sampler["wrap"])
        amount = number_at(reference, ".//amount")
        return replace(
            material,
            normal_texture=loader.map(normals, FLAT, **sampler),
            normal_scale=1 if amount is None or not np.isfinite(amount) else amount,
        )

    def _slot(
        self, effect: Element, shader: Element, name: str, default: float
    ) -> tuple[Array, Texture | None]:
        color, reference = _color(effect, shader.find(name)), shader.find(f"{name}/texture")
        texture = None if reference is None else self._texture(effect, reference)
        return np.full(4, default) if color is None or texture else color, texture

    def _texture(self, effect: Element, reference: Element) -> Texture | None:
        image, sampler = self._image(effect, reference)
        return None if image is None else self._texture_loader.texture(image, **sampler)

    def _image(self, effect: Element, reference: Element) -> tuple[EncodedImage | None, dict[str, Any]]:
        """Follow a texture through its sampler and surface to an image. Exporters skip any of the steps.

        Also return `Texture`'s sampler arguments.
        """
        name = reference.get("texture", "")
        sampler = _parameter(effect, name, "sampler2D")
        wrap = ("repeat", "repeat")
        if sampler is not None:
            wrap = (
                _WRAPS.get(sampler.findtext("wrap_s", "").strip(), "repeat"),
                _WRAPS.get(sampler.findtext("wrap_t", "").strip(), "repeat"),
            )
            instance = sampler.find("instance_image")
            name = sampler.findtext("source", "") if instance is None else instance.get("url", "")
        if (surface := _parameter(effect, name.strip(), "surface")) is not None:
            name = surface.findtext("init_from", "")
        image = self._document.lookup(name, "image")
        if image is None:
            self._document.source.warn(f"the texture {name!r} is left out: the file has no such image")
            return None, {}
        (width, height), (left, bottom) = (
            [
                default if (value := number_at(reference, f".//{kind}{axis}")) is None else value
                for axis in "UV"
            ]
            for kind, default in (("repeat", 1.0), ("offset", 0.0))
        )
        options: dict[str, Any] = {"wrap": wrap, "transform": flipped_transform(width, height, left, bottom)}
        if digits := (image.findtext("data") or image.findtext("init_from/hex", "")).strip():
            return EncodedImage(image, name, lambda: bytes.fromhex(digits)), options
        if not _file_name(image):
            self._document.source.warn(f"the texture {name!r} is left out: its <image> is empty")
            return None, {}
        return self._texture_loader.file_image(_file_name(image)), options


def _file_name(image: Element) -> str:
    return unquote((image.findtext("init_from/ref") or image.findtext("init_from", "")).strip())


def _parameter(effect: Element, sid: str | None, tag: str) -> Element | None:
    return next((each.find(tag) for each in effect.iter("newparam") if each.get("sid") == sid), None)


def _color(effect: Element, slot: Element | None) -> Array | None:
    """Return the RGBA that a slot holds or refers to."""
    if slot is None:
        return None
    link = slot.find("param")
    color = slot.find("color") if link is None else _parameter(effect, link.get("ref"), "float4")
    values = () if color is None else floats(color)
    return finite_or_zero(np.append(values, 1.0)[:4]).clip(0, 1) if len(values) >= 3 else None


def _opacity(shader: Element, transparent: Array | None) -> float:
    slot, factor = shader.find("transparent"), number_at(shader, "transparency/float")
    mode = "A_ONE" if slot is None else slot.get("opaque", "A_ONE")
    if transparent is None and (factor is None or shader.find("transparent/texture") is not None):
        return 1.0
    amount = 1.0 if transparent is None else transparent[:3] @ _LUMINANCE if "RGB" in mode else transparent[3]
    amount *= 1.0 if factor is None else factor
    opacity = min(max(1 - amount if mode.endswith("ZERO") else amount, 0.0), 1.0)
    # Old exporters write the factor the wrong way round, and nobody means to export an invisible material.
    return float(opacity) if opacity > 1e-5 else 1.0
