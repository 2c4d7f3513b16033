"""What a glTF material says beyond colour, emission and alpha, and which of that cannot be drawn."""

import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...parts.conventions import srgb_colors
from ..maps.glossiness import F0, GlossyFactors
from .document import Json, extension

GLOSSY_MAP = "specular_glossiness"
"""Its key among a `Finish`'s maps. It is no field of `Material`, but is converted into some."""

_LAYERS_LEFT_OUT = {
    "clearcoat": ("clearcoat", "clearcoatFactor"),
    "iridescence": ("iridescence", "iridescenceFactor"),
    "anisotropy": ("anisotropy", "anisotropyStrength"),
    "diffuse transmission": ("diffuse_transmission", "diffuseTransmissionFactor"),
    "subsurface scattering": ("scatter", "scatterStrengthFactor"),
}
_SPECULAR_MAPS = {"specularTexture", "specularColorTexture"}
_FAINT = 0.02  # A layer of this strength is lost in a picture.
_FROSTED = 0.25  # the roughness from which glass plainly blurs what is behind it
_SMALL_MAP_PIXELS = 512 * 512
_THICK = 0.01  # the share of a mesh's size from which a volume plainly shifts what is behind it


class Volume(NamedTuple):
    """What lies under a transmissive surface. `thickness` is in mesh units, `distance` in world units."""

    thickness: float
    color: tuple[float, ...]
    distance: float
    refracts: bool

    @property
    def tints(self) -> bool:
        return self.distance < math.inf and min(self.color) < 1

    def tint(self, scale: float) -> Any:
        """Return the sRGB colour of white light that has crossed it, in a mesh drawn at this scale."""
        return srgb_colors([each ** (self.thickness * scale / self.distance) for each in self.color])

    def visibly_refracts(self, mesh_size: float) -> bool:
        return self.refracts and self.thickness > _THICK * mesh_size


class Finish(NamedTuple):
    """`Material`'s arguments: `values`, and references to textures in `maps`, the most important first."""

    values: dict[str, Any]
    maps: dict[str, Json]
    volume: Volume | None = None
    left_out: tuple[str, ...] = ()


def finish_of(material: Json) -> Finish:
    """Return the finish of a lit material. A map whose factor makes it do nothing is not listed."""
    normal, occlusion = (material.get(name) or {} for name in ("normalTexture", "occlusionTexture"))
    values: dict[str, Any] = {
        "lighting": "pbr",
        "normal_scale": normal.get("scale", 1),
        "occlusion_strength": _share(occlusion.get("strength", 1)),
    }
    maps: dict[str, Any] = {"normal_texture": values["normal_scale"] and normal}
    if (glossy := extension(material, "KHR_materials_pbrSpecularGlossiness")) is not None:
        values |= _from_glossy_factors(glossy)
        maps[GLOSSY_MAP] = glossy.get("specularGlossinessTexture")
    else:
        metal = material.get("pbrMetallicRoughness") or {}
        values |= {name: _share(metal.get(f"{name}Factor", 1)) for name in ("metallic", "roughness")}
        values["reflectance"] = _reflectance(material)
        if values["metallic"] or values["roughness"]:
            maps["metallic_roughness_texture"] = metal.get("metallicRoughnessTexture")
    maps["occlusion_texture"] = values["occlusion_strength"] and occlusion
    transmission, sheen, volume = _layer(material, "transmission"), _layer(material, "sheen"), None
    share, scatter = _share(transmission.get("transmissionFactor", 0)), _layer(material, "scatter")
    if share and (scattered := _share(scatter.get("scatterStrengthFactor", 0))):
        # Light that scatters comes back out, so wax and jade are nearer to paint than to dark glass.
        *base, alpha = (material.get("pbrMetallicRoughness") or {}).get("baseColorFactor", (1, 1, 1, 1))
        tints = (
            1 + scattered * (each - 1) for each in _rgb(scatter.get("multiscatterColorFactor", (1, 1, 1)))
        )
        values["color"] = srgb_colors([*map(operator.mul, base, tints, strict=True), alpha])
        share *= 1 - scattered
    if share:
        values["transmission"], maps["transmission_texture"] = share, transmission.get("transmissionTexture")
        if volume := _volume(material):
            values["cull"] = (
                "back"  # A volume has no inner side, and its tint is that of the whole way through.
            )
            maps["thickness_texture"] = volume.tints and _layer(material, "volume").get("thicknessTexture")
    if any(color := sheen.get("sheenColorFactor", ())):
        values |= {
            "sheen": srgb_colors(color),
            "sheen_roughness": _share(sheen.get("sheenRoughnessFactor", 0)),
        }
        maps["sheen_texture"] = sheen.get("sheenColorTexture")
    maps = {name: reference for name, reference in maps.items() if reference}
    return Finish(values, maps, volume, tuple(_left_out(material, values, maps, volume)))


def is_frosted(material: Json, fields: dict[str, Any]) -> bool:
    """Return whether a material, loaded as these arguments of `Material`, plainly blurs what is behind it."""
    if not _bends_light(material, fields) or fields.get("roughness", 1) <= _FROSTED:
        return False
    if (texture := fields.get("metallic_roughness_texture")) is None:
        return fields.get("metallic", 0) < 1
    # A large map is not decoded for a warning's sake, and with a transmission map some of it is opaque.
    if math.prod(texture.size) > _SMALL_MAP_PIXELS or "transmission_texture" in fields:
        return False
    return fields.get("roughness", 1) * texture.pixels[..., 1].mean() / 255 > _FROSTED


def glossy_factors(glossy: Json) -> GlossyFactors:
    """Return the factors of a specular-glossiness extension, without alpha."""
    diffuse, specular = (_rgb(glossy.get(name, (1, 1, 1))) for name in ("diffuseFactor", "specularFactor"))
    return GlossyFactors(diffuse, specular, _share(glossy.get("glossinessFactor", 1)))


def _from_glossy_factors(glossy: Json) -> dict[str, Any]:
    diffuse, specular, glossiness = glossy_factors(glossy)
    if glossy.get("specularGlossinessTexture"):  # matt, until the map is known to be there
        return {"reflectance": [min(each, F0) for each in specular]}
    if max(specular) > F0 and not any(diffuse) and not glossy.get("diffuseTexture"):
        alpha = glossy.get("diffuseFactor", ())[3:]
        return {"roughness": 1 - glossiness, "metallic": 1, "color": srgb_colors([*specular, *alpha])}
    # A non-metal of any reflectance is the specular-glossiness model exactly.
    return {"roughness": 1 - glossiness, "reflectance": specular}


def _reflectance(material: Json) -> Any:
    ior, specular = _ior(material), _layer(material, "specular")
    head_on = F0 if ior == 1.5 else ((ior - 1) / (ior + 1)) ** 2
    # A factor above 1 is meant for a dark texture, which is left out.
    most = 1 if specular.keys() & _SPECULAR_MAPS else math.inf
    tinted = _rgb([head_on * min(each, most) for each in specular.get("specularColorFactor", (1, 1, 1))])
    return [each * _share(specular.get("specularFactor", 1)) for each in tinted]


def _volume(material: Json) -> Volume | None:
    volume = _layer(material, "volume")
    if not (thickness := volume.get("thicknessFactor", 0)) > 0:
        return None
    color, distance = _rgb(volume.get("attenuationColor", (1, 1, 1))), volume.get("attenuationDistance", 0)
    return Volume(thickness, color, distance if distance > 0 else math.inf, abs(_ior(material) - 1) > _FAINT)


def _left_out(
    material: Json, values: dict[str, Any], maps: dict[str, Json], volume: Volume | None
) -> Iterator[str]:
    is_metal = values.get("metallic") == 1 and "metallic_roughness_texture" not in maps
    for words, (name, factor) in _LAYERS_LEFT_OUT.items():
        if _layer(material, name).get(factor, 0) > _FAINT and not (is_metal and "transmission" in name):
            yield words
    if is_metal:
        return
    specular = _layer(material, "specular")
    if specular.keys() & _SPECULAR_MAPS and any(values.get("reflectance", ())):
        yield "specular textures"
    if (
        volume
        and _bends_light(material, values)
        and _layer(material, "dispersion").get("dispersion", 0) > _FAINT
    ):
        yield "dispersion"


def _bends_light(material: Json, values: dict[str, Any]) -> bool:
    return values.get("transmission", 0) > _FAINT and abs(_ior(material) - 1) > _FAINT


def _layer(material: Json, name: str) -> Json:
    return extension(material, f"KHR_materials_{name}") or {}


def _ior(material: Json) -> float:
    return max(_layer(material, "ior").get("ior", 1.5), 0)


def _share(value: float) -> float:
    return min(max(value, 0), 1)


def _rgb(values: Any) -> tuple[float, ...]:
    red, green, blue = map(_share, values[:3])
    return red, green, blue
