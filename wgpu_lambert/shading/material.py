"""How a surface answers light."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from .._util.arrays import choice, finite, flag, number, positive
from ..color import Color, rgb, rgba
from .formula import Formula, Lighting, Surface
from .texture import Texture, as_texture

LIGHTING_MODELS = ("lambert", "half_lambert", "unlit", "pbr")
_SHARES = "occlusion_strength", "metallic", "roughness", "transmission", "sheen_roughness"


class TextureSlot(NamedTuple):
    """A field of `Material` that holds a texture. WGSL's Material has a member of the same name.

    need: what an output must need, as the table of outputs says, for the texture to count.
    is_data: its values are numbers, such as normals, and are not decoded or filtered as sRGB colours.
    gives_alpha: its alpha is the surface's.
    only_pbr: no other lighting reads it.
    """

    name: str
    need: str = "materials"
    is_data: bool = False
    gives_alpha: bool = False
    only_pbr: bool = False


TEXTURE_SLOTS = (
    TextureSlot("texture", gives_alpha=True),
    TextureSlot("emissive_texture"),
    TextureSlot("normal_texture", "normals", is_data=True),
    TextureSlot("occlusion_texture", "lights", is_data=True),
    TextureSlot("metallic_roughness_texture", "lights", is_data=True, only_pbr=True),
    TextureSlot("transmission_texture", "lights", is_data=True, only_pbr=True),
    TextureSlot("thickness_texture", "lights", is_data=True, only_pbr=True),
    TextureSlot("sheen_texture", "lights", only_pbr=True),
)


@dataclass(frozen=True)
class Material:
    """An immutable surface: vary one with `dataclasses.replace`.

    With albedo = color x texture x vertex colour,

        out = ambient * A * (albedo if ambient_albedo else 1)
              + emissive_strength * emissive * emissive_texture
              + the sum over lights of C * falloff * shadow * (albedo * d + specular * s)

    color: sRGB with alpha, kept as four floats in 0..1.
    lighting: "lambert", d = max(0, n.l); "half_lambert", d = 0.5 n.l + 0.5; "unlit", out = albedo; a
        `Lighting`; or "pbr", which is glTF's model in place of all but the emission.
    per_vertex: light the vertices and interpolate the unclamped colour.
    ambient, ambient_albedo: the weight of the scene's ambient A, and whether albedo tints it.
    specular, specular_model, gloss: s = max(0, n.h)^gloss, or max(0, r.v)^gloss for "phong".
    texture, emissive_texture: a path, a Pillow image, an array or a `Texture`, kept as a `Texture`.
    cull: "none" (a back face is lit with its normal turned to the viewer), "back" or "front".
    alpha: "opaque"; "mask", which drops what is below `alpha_cutoff`; "blend"; or "auto", which blends where
        albedo's alpha is below 1.
    flat: shade with each face's own normal.
    wireframe, wireframe_width: the colour of edges drawn over the faces, and their width in pixels.
    edges, edge_width: the colour of lines on creases, borders and silhouettes, and their width in pixels.
    normal_texture, normal_scale: normals in tangent space, with green up, and a factor for their tilt.
    occlusion_texture, occlusion_strength: the share of ambient light, in red, and how much of it applies.
    surface: a `Surface`, which may change albedo, normal, emission and alpha before lighting.

    Only "pbr" reads the rest. Each texture multiplies the values beside it.

    metallic, roughness, metallic_roughness_texture: in 0..1, and in the texture's blue and green.
    reflectance: the linear share of light that a non-metal mirrors head-on, as one number or three.
    transmission, transmission_texture: the share, in red, of diffuse light that passes through instead.
    transmission_color, thickness_texture: a further tint of that light, to the power of the texture's green.
    sheen, sheen_texture, sheen_roughness: the colour of cloth's fuzz, and its roughness.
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
    normal_texture: Any = None
    normal_scale: float = 1.0
    occlusion_texture: Any = None
    occlusion_strength: float = 1.0
    surface: Surface | None = None
    metallic: float = 0.0
    roughness: float = 1.0
    metallic_roughness_texture: Any = None
    reflectance: Any = 0.04
    transmission: float = 0.0
    transmission_texture: Any = None
    transmission_color: Color = (1.0, 1.0, 1.0)
    thickness_texture: Any = None
    sheen: Color = (0.0, 0.0, 0.0)
    sheen_texture: Any = None
    sheen_roughness: float = 0.5
    edges: Color = None
    edge_width: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.lighting, Lighting):
            choice(self.lighting, "lighting, unless it is a wl.Lighting,", LIGHTING_MODELS)
        choice(self.specular_model, "specular_model", ("blinn_phong", "phong"))
        choice(self.cull, "cull", ("none", "back", "front"))
        choice(self.alpha, "alpha", ("auto", "opaque", "mask", "blend"))
        for name in "wireframe", "edges":
            if isinstance(getattr(self, name), bool):
                raise TypeError(f'{name} must be the colour of the lines, such as "black", or None')
        if not isinstance(self.surface, Surface | None):
            raise TypeError(f"surface must be a wl.Surface or None, not {type(self.surface).__name__}")
        given = vars(self)
        given.update(
            {
                slot.name: as_texture(image)
                for slot in TEXTURE_SLOTS
                if (image := given[slot.name]) is not None
            },
            **{name: number(given[name], name, 0, 1) for name in _SHARES},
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
            edges=None if self.edges is None else rgba(self.edges, "edges"),
            edge_width=positive(self.edge_width, "edge_width"),
            emissive_strength=number(self.emissive_strength, "emissive_strength", 0),
            normal_scale=number(self.normal_scale, "normal_scale"),
            reflectance=_reflectance(self.reflectance),
            transmission_color=rgb(self.transmission_color, "transmission_color"),
            sheen=rgb(self.sheen, "sheen"),
        )


def formulas_of(material: Material) -> list[Formula]:
    """Return those of its lighting and its surface that are the user's own."""
    return [each for each in (material.lighting, material.surface) if isinstance(each, Formula)]


def alpha_sources(material: Material) -> tuple[object, ...]:
    """Return all that decides how much light passes through a material."""
    of_glass = (
        material.transmission,
        material.transmission_texture,
        material.metallic,
        material.metallic_roughness_texture,
    )
    return material.color[3], material.texture, material.surface, material.lighting == "pbr" and of_glass


def textures_of(material: Material) -> Iterator[tuple[TextureSlot, Texture]]:
    """Yield each texture in a material's slots that its lighting reads, with the slot."""
    for slot in TEXTURE_SLOTS:
        texture = getattr(material, slot.name)
        if texture is not None and (material.lighting == "pbr" or not slot.only_pbr):
            yield slot, texture


@cache
def default_material(style: str) -> Material:
    """Return what geometry of a `Shape.style` is drawn with when it is given no material."""
    if style in ("colored", "lines"):
        return Material(color=1.0 if style == "colored" else 0.5, lighting="unlit")
    # A cloud has no outline to set it off from a white page, so it is darker than a mesh.
    return Material(color=1.0 if style == "solid" else 0.85)


def drawn_material(given: Material | None, style: str) -> Material:
    """Return what such geometry is drawn with. A colour given to lines or squares shows exactly."""
    if given is None:
        return default_material(style)
    is_exact = style not in ("solid", "oriented") and given.lighting != "unlit"
    return replace(given, lighting="unlit") if is_exact else given


def _reflectance(given: Any) -> tuple[float, ...]:
    shares = [given] if isinstance(given, float) else finite(given, "reflectance", (), (3,)).ravel().tolist()
    return tuple(number(each, "reflectance", 0, 1) for each in shares) * (3 // len(shares))
