"""How a surface answers light."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from .._util.arrays import choice, flag, number, positive
from ..color import Color, rgb, rgba
from .texture import Texture

LIGHTING_MODELS = ("lambert", "half_lambert", "unlit")


class TextureSlot(NamedTuple):
    """A field of `Material` that holds a texture. WGSL's Material has a member of the same name.

    is_data: its values are numbers, such as normals, and are not decoded or filtered as sRGB colours.
    gives_alpha: its alpha is the surface's.
    """

    name: str
    is_data: bool = False
    gives_alpha: bool = False


TEXTURE_SLOTS = (TextureSlot("texture", gives_alpha=True), TextureSlot("emissive_texture"))


@dataclass(frozen=True)
class Lighting:
    """A diffuse formula of your own, in WGSL, that is called for each light in place of `albedo * d`.

    `wgsl` defines `fn lighting(n: vec3f, l: vec3f, v: vec3f, albedo: vec3f) -> vec3f`, or is only that
    function's body. n is the unit normal; l and v are the unit vectors to the light and to the viewer. A
    compile error raises ValueError at the first render, naming the line.
    """

    wgsl: str

    def __post_init__(self) -> None:
        if not isinstance(self.wgsl, str):
            raise TypeError(f"wgsl must be WGSL source text, not {type(self.wgsl).__name__}")
        if not self.wgsl.strip():
            raise ValueError("wgsl is empty: it must return a vec3f, as in 'return albedo * dot(n, l);'")


@dataclass(frozen=True)
class Material:
    """An immutable surface: vary one with `dataclasses.replace`.

    With albedo = color x texture x vertex colour,

        out = ambient * A * (albedo if ambient_albedo else 1)
              + emissive_strength * emissive * emissive_texture
              + the sum over lights of C * falloff * shadow * (albedo * d + specular * s)

    color: sRGB with alpha, kept as four floats in 0..1.
    lighting: "lambert", d = max(0, n.l); "half_lambert", d = 0.5 n.l + 0.5; "unlit", out = albedo; or a
        `Lighting`.
    per_vertex: light the vertices and interpolate the unclamped colour.
    ambient, ambient_albedo: the weight of the scene's ambient A, and whether albedo tints it.
    specular, specular_model, gloss: s = max(0, n.h)^gloss, or max(0, r.v)^gloss for "phong".
    texture, emissive_texture: a path, a Pillow image, an array or a `Texture`, kept as a `Texture`.
    cull: "none" (a back face is lit with its normal turned to the viewer), "back" or "front".
    alpha: "opaque"; "mask", which drops what is below `alpha_cutoff`; "blend"; or "auto", which blends where
        albedo's alpha is below 1.
    flat: shade with each face's own normal.
    wireframe, wireframe_width: the colour of edges drawn over the faces, and their width in pixels.
    """

    color: Color = (1.0, 1.0, 1.0, 1.0)
    lighting: str | Lighting = "lambert"
    per_vertex: bool = False
    ambient: float = 1.0
    ambient_albedo: bool = True
    specular: Color = (0.0, 0.0, 0.0)
    specular_model: str = "blinn_phong"
    gloss: float = 20.0
    emissive: Color = (0.0, 0.0, 0.0)
    texture: Any = None
    cull: str = "none"
    alpha: str = "auto"
    emissive_texture: Any = None
    alpha_cutoff: float = 0.5
    flat: bool = False
    wireframe: Color = None
    wireframe_width: float = 1.0
    emissive_strength: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.lighting, Lighting):
            choice(self.lighting, "lighting, unless it is a wl.Lighting,", LIGHTING_MODELS)
        choice(self.specular_model, "specular_model", ("blinn_phong", "phong"))
        choice(self.cull, "cull", ("none", "back", "front"))
        choice(self.alpha, "alpha", ("auto", "opaque", "mask", "blend"))
        if isinstance(self.wireframe, bool):
            raise TypeError('wireframe must be the colour of the edges, such as "black", or None')
        vars(self).update(
            {slot.name: _texture(getattr(self, slot.name)) for slot in TEXTURE_SLOTS},
            color=rgba(self.color),
            per_vertex=flag(self.per_vertex, "per_vertex"),
            ambient=number(self.ambient, "ambient", 0),
            ambient_albedo=flag(self.ambient_albedo, "ambient_albedo"),
            specular=rgb(self.specular, "specular"),
            gloss=number(self.gloss, "gloss", 0),
            emissive=rgb(self.emissive, "emissive"),
            alpha_cutoff=number(self.alpha_cutoff, "alpha_cutoff", 0),
            flat=flag(self.flat, "flat"),
            wireframe=None if self.wireframe is None else rgba(self.wireframe, "wireframe"),
            wireframe_width=positive(self.wireframe_width, "wireframe_width"),
            emissive_strength=number(self.emissive_strength, "emissive_strength", 0),
        )


def textures_of(material: Material) -> Iterator[tuple[TextureSlot, Texture]]:
    """Yield each texture that a material has, with its slot."""
    for slot in TEXTURE_SLOTS:
        if (texture := getattr(material, slot.name)) is not None:
            yield slot, texture


@cache
def default_material(kind: str, has_colors: bool) -> Material:
    """Return what "triangles", "lines" or "points" are drawn with when they are given no material."""
    if kind == "triangles":
        return Material()
    return Material(color=1.0 if has_colors else 0.5, lighting="unlit")


def _texture(image: Any) -> Texture | None:
    return image if image is None or isinstance(image, Texture) else Texture(image)
