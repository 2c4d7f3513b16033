"""The JSON types that glTF's schema gives to the properties that are read."""

from collections.abc import Iterator
from typing import Any

_NUMBER = (int, float)
_NAMES_BY_TYPE: list[tuple[Any, str]] = [
    (int, "buffer bufferView byteLength byteOffset byteStride camera componentType count index"),
    (int, "inverseBindMatrices light magFilter material mesh sampler scene skin source texCoord wrapS wrapT"),
    (_NUMBER, "alphaCutoff emissiveStrength intensity outerConeAngle range yfov ymag zfar znear"),
    (_NUMBER, "anisotropyStrength attenuationDistance clearcoatFactor diffuseTransmissionFactor dispersion"),
    (_NUMBER, "glossinessFactor ior iridescenceFactor metallicFactor roughnessFactor sheenRoughnessFactor"),
    (_NUMBER, "strength thicknessFactor transmissionFactor"),
    (str, "alphaMode filter type uri"),
    (dict, "asset baseColorTexture diffuseTexture emissiveTexture orthographic pbrMetallicRoughness"),
    (dict, "perspective sparse spot values"),
    (dict, "metallicRoughnessTexture normalTexture occlusionTexture sheenColorTexture"),
    (dict, "specularGlossinessTexture thicknessTexture transmissionTexture"),
    ([_NUMBER], "attenuationColor multiscatterColorFactor sheenColorFactor specularColorFactor"),
    ([int], "children joints"),
    ([_NUMBER], "baseColorFactor color diffuseFactor emissiveFactor matrix offset scale translation weights"),
    ([str], "extensionsRequired"),
    ([dict], "accessors buffers bufferViews cameras images lights materials meshes nodes primitives"),
    ([dict], "samplers scenes skins textures"),
    ({str: int}, "attributes"),
    ({str: dict}, "extensions"),
    ([{str: int}], "targets"),
]
_TYPES: dict[Any, Any] = {name: kind for kind, names in _NAMES_BY_TYPE for name in names.split()}
# The type of these depends on the object that holds them, which is then part of the key.
_TYPES |= {("scenes", "nodes"): [int], ("nodes", "rotation"): [_NUMBER], "rotation": _NUMBER}
_TYPES |= {("primitives", "indices"): int, ("sparse", "indices"): dict}
_TYPES |= {("primitives", "mode"): int, "mode": str}
_TYPES |= {("normalTexture", "scale"): _NUMBER, ("KHR_materials_specular", "specularFactor"): _NUMBER}
_TYPES |= {("KHR_materials_pbrSpecularGlossiness", "specularFactor"): [_NUMBER]}
_WORDS = {int: "a whole number", _NUMBER: "a number", str: "text", dict: "an object", list: "a list"}


def json_number(text: str) -> int | float:
    """Read a number that has a point or an exponent, which glTF allows even for its integers."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def wrong_types(item: dict[str, Any], path: str = "", owner: str = "") -> Iterator[str]:
    """Describe each value in a document that is of the wrong type."""
    for name, value in item.items():
        kind = _TYPES.get((owner, name)) or _TYPES.get(name)
        if kind is not None:
            yield from _mismatches(value, kind, f"{path}/{name}", name)


def _mismatches(value: Any, kind: Any, path: str, name: str) -> Iterator[str]:
    outer: Any = type(kind) if isinstance(kind, list | dict) else kind
    if not isinstance(value, outer) or isinstance(value, bool):
        yield f"{path} should be {_WORDS[outer]}, not {value!r:.40}"
    elif isinstance(value, int) and abs(value) >= 2**63:
        yield f"{path} is too large"
    elif kind is dict:
        yield from wrong_types(value, path, name)
    elif isinstance(kind, list):
        for index, each in enumerate(value):
            yield from _mismatches(each, kind[0], f"{path}/{index}", name)
    elif isinstance(kind, dict):
        for key, each in value.items():
            yield from _mismatches(each, kind[str], f"{path}/{key}", key)
