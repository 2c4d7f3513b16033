"""glTF materials: as the file describes them, or reduced to what Lambert lighting uses."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...parts.conventions import srgb_colors
from ...shading.material import Material
from ...shading.texture import Texture
from ..maps.glossiness import F0, metal_rough_maps, roughness_map
from ..maps.pending import FLAT, WHITE
from .document import GltfDocument, Json, extension
from .finish import GLOSSY_MAP, Finish, Volume, finish_of, glossy_factors, is_frosted
from .textures import GltfTextures, uv_set, uv_transform

_GLOSSY = "KHR_materials_pbrSpecularGlossiness"


class MaterialWithUvSets(NamedTuple):
    """A material, and which of a primitive's TEXCOORD sets become the mesh's `uvs` and `uvs2`.

    The tint of its `volume` is not yet in it, as that depends on the scale of each node.
    """

    material: Material
    uv_sets: tuple[int, ...] = (0, 1)
    volume: Volume | None = None


class GltfMaterials:
    """The materials of a document, each built when it is first used.

    `left_out` names what those ask for that is not drawn.
    """

    def __init__(self, document: GltfDocument) -> None:
        self._document = document
        self._textures = GltfTextures(document)
        self.left_out: set[str] = set()
        # A primitive with no material is drawn from both sides, as it is in the other formats.
        self._default = MaterialWithUvSets(Material(alpha="opaque"))
        self._built: dict[tuple[int, bool], MaterialWithUvSets] = {}

    def get(self, index: int | None, is_surface: bool) -> MaterialWithUvSets:
        """Return a material. Points and lines, which are no surface, show only its colour and emission."""
        if index is None:
            return self._default
        key = index, is_surface and self._document.source.follows_materials
        if key not in self._built:
            self._built[key] = self._build(self._document.item("materials", index), has_finish=key[1])
        return self._built[key]

    def decode_images(self, indices: Iterable[int]) -> None:
        """Decode the images of these materials' colour and emission, together and so sooner."""
        looks = [_look_of(self._document.item("materials", index)) for index in dict.fromkeys(indices)]
        self._textures.decode(each for look in looks for each in (look.base, look.emissive_map) if each)

    def _build(self, material: Json, has_finish: bool) -> MaterialWithUvSets:
        factor, base, is_lit, emissive, strength, emissive_map = _look_of(material)
        finish = finish_of(material) if has_finish and is_lit else Finish({}, {})
        self.left_out.update(finish.left_out)
        uv_sets = _uv_sets([each for each in (base, emissive_map, *finish.maps.values()) if each])
        texture, emissive_texture = (
            self._color_texture(reference, uv_sets) if reference else None
            for reference in (base, emissive_map)
        )
        fields: dict[str, Any] = {
            "color": srgb_colors(factor or (1, 1, 1, 1)),
            "texture": texture,
            "emissive": srgb_colors((0, 0, 0) if emissive_map and emissive_texture is None else emissive),
            "emissive_texture": emissive_texture,
            "emissive_strength": max(strength, 0),
            "lighting": "lambert" if is_lit else "unlit",
            "cull": "none" if material.get("doubleSided") else "back",
            "alpha": material.get("alphaMode", "OPAQUE").lower(),
            "alpha_cutoff": material.get("alphaCutoff", 0.5),
            **finish.values,
        }
        for name, reference in finish.maps.items():
            if uv_set(reference) not in uv_sets:
                self.left_out.add("maps on a third set of UVs")
            elif name == GLOSSY_MAP:
                fields |= self._from_glossy_map(
                    extension(material, _GLOSSY), base if texture else None, uv_sets
                )
            elif image := self._textures.pending(reference):
                neutral = FLAT if name == "normal_texture" else WHITE
                sampler = self._textures.sampler(reference, uv_sets)
                fields[name] = self._textures.loader.map(image, neutral, **sampler)
        if is_frosted(material, fields):
            self.left_out.add("the blur of rough glass")
        return MaterialWithUvSets(Material(**fields), uv_sets, finish.volume)

    def _color_texture(self, reference: Json, uv_sets: tuple[int, ...]) -> Texture | None:
        if (image := self._textures.image(reference)) is None:
            return None
        return self._textures.loader.texture(image, **self._textures.sampler(reference, uv_sets))

    def _from_glossy_map(self, glossy: Json, base: Json | None, uv_sets: tuple[int, ...]) -> dict[str, Any]:
        """Return the arguments of `Material` that stand for a specular-glossiness map."""
        textures, loader = self._textures, self._textures.loader
        reference, factors = glossy["specularGlossinessTexture"], glossy_factors(glossy)
        if (image := textures.pending(reference)) is None:
            return {}
        sampler, may_be_metal = textures.sampler(reference, uv_sets), max(factors.specular) > F0
        if may_be_metal and base and any(read(base) != read(reference) for read in (uv_set, uv_transform)):
            self.left_out.add("specular colours on other UVs than the diffuse ones")
            may_be_metal = False
        if not may_be_metal:
            rough = loader.derived(roughness_map, image, factors.glossiness)
            return {"metallic_roughness_texture": loader.map(rough, **sampler)}
        color, finish = loader.derived(
            metal_rough_maps, textures.pending(base) if base else None, image, factors
        )
        return {
            "color": srgb_colors([1, 1, 1, *glossy.get("diffuseFactor", ())[3:]]),
            "texture": loader.map(color, **textures.sampler(base or reference, uv_sets)),
            "metallic": 1,
            "metallic_roughness_texture": loader.map(finish, **sampler),
            "reflectance": F0,
        }


class _Look(NamedTuple):
    """The factors and the references to textures that Lambert lighting takes from a material."""

    factor: Any
    base: Json | None
    is_lit: bool
    emissive: Any
    strength: float
    emissive_map: Json | None


def _look_of(material: Json) -> _Look:
    if (glossy := extension(material, _GLOSSY)) is not None:
        factor, base = glossy.get("diffuseFactor"), glossy.get("diffuseTexture")
    else:
        metallic = material.get("pbrMetallicRoughness") or {}
        factor, base = metallic.get("baseColorFactor"), metallic.get("baseColorTexture")
    strength = (extension(material, "KHR_materials_emissive_strength") or {}).get("emissiveStrength", 1)
    is_lit = extension(material, "KHR_materials_unlit") is None
    emissive = material.get("emissiveFactor", (0, 0, 0)) if is_lit else (0, 0, 0)
    emissive_map = material.get("emissiveTexture") if strength and any(emissive) else None
    return _Look(factor, base, is_lit, emissive, strength, emissive_map)


def _uv_sets(references: list[Json]) -> tuple[int, ...]:
    """Return the TEXCOORD sets that a mesh keeps. If more than two are asked for, the first count."""
    wanted = [*map(uv_set, references)]
    if set(wanted) <= {0, 1}:
        return 0, 1
    return tuple(wanted if len(wanted) <= 2 else dict.fromkeys(wanted))[:2]
