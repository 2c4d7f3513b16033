"""The table of materials, and what the shaders must be able to do for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.arrays import Array
from ...color import RGB, linear_from_srgb
from ...output.table import Need
from ...shading.material import TEXTURE_SLOTS, Lighting, Material, textures_of
from ..device.gpu import STORAGE, UNIFORM, Gpu, GrowingBuffer
from ..shaders.formulas import has_loop, joined_formulas
from ..shaders.source import TYPES, Options, constant, struct
from .atlas import Atlas, AtlasImage
from .sides import CULL_BACK, CULL_FRONT, CULL_NONE

_MODELS = {
    name: constant(TYPES, f"MODEL_{name.upper()}") for name in ("unlit", "lambert", "half_lambert", "custom")
}
_WRAPS = {name: constant(TYPES, f"WRAP_{name.upper()}") for name in ("repeat", "clamp", "mirror")}
_CULL_FLAGS = {"none": CULL_NONE, "back": CULL_BACK, "front": CULL_FRONT}


def in_color_space(srgb: Any, linear: bool) -> Array:
    """Return (..., 3|4) sRGB colours as the values that a scene is lit in. Alpha stays as it is."""
    colors = np.array(srgb, dtype=np.float32)
    if linear:
        colors[..., :3] = linear_from_srgb(colors[..., :3])
    return colors


class ResidentMaterials:
    """The materials on the GPU, and (M,) arrays of what decides how each is drawn.

    `alpha` holds the modes' names, `has_alpha` whether colour or texture is less than opaque, and
    `cull_flags` the side that is culled. The options are grouped as `SceneOptions` takes them.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._held: tuple[tuple[Material, ...], RGB, bool] | None = None
        self.atlas = Atlas(gpu)
        self.table = GrowingBuffer(gpu, STORAGE | UNIFORM)
        self.general_options: Options = {}
        self.surface_options: Options = {}
        self.lighting_options: Options = {}
        self.formulas = ""
        self.formulas_loop = False
        self.has_flat_per_vertex = False
        self.alpha: Array = np.zeros(0)
        self.has_alpha: Array = np.zeros(0)
        self.cutoff: Array = np.zeros(0)
        self.cull_flags: Array = np.zeros(0)

    def update(
        self, materials: tuple[Material, ...], ambient: RGB, linear: bool, needs: frozenset[Need]
    ) -> bool:
        """Hold these materials, and return whether anything changed."""
        if self._held == (materials, ambient, linear):
            return False
        formulas = list(
            dict.fromkeys(each.lighting for each in materials if isinstance(each.lighting, Lighting))
        )
        self.formulas = joined_formulas(self._gpu, formulas)
        self.formulas_loop = has_loop(self.formulas)
        models: dict[str | Lighting, int] = {
            each: _MODELS["custom"] + index for index, each in enumerate(formulas)
        }
        models.update(_MODELS.items())

        def column(name: str) -> list[Any]:
            return [getattr(each, name) for each in materials]

        rows = np.zeros(len(materials), struct("Material"))
        if materials:
            for name in ("color", "specular", "emissive"):
                rows[name] = in_color_space(column(name), linear)
            rows["emissive"] *= np.array(column("emissive_strength"))[:, None]
            for name in ("ambient_albedo", "gloss", "per_vertex"):
                rows[name] = column(name)
            rows["ambient"] = np.outer(column("ambient"), in_color_space(ambient, linear))
            rows["model"] = [models[each] for each in column("lighting")]
            rows["phong"] = [each == "phong" for each in column("specular_model")]
            rows["flat_shaded"] = column("flat")
            rows["two_sided"] = [each == "none" for each in column("cull")]
            rows["wire_color"] = in_color_space(
                [each or (0, 0, 0, 0) for each in column("wireframe")], linear
            )
            rows["wire_width"] = column("wireframe_width")
        has_alpha = self._place_textures(rows, materials, linear)
        self.table.fill(rows)

        self.alpha = np.array(column("alpha"), dtype=str)
        self.has_alpha = has_alpha | (rows["color"][:, 3] < 1)
        self.cutoff = np.array(column("alpha_cutoff"))
        self.cull_flags = np.array([_CULL_FLAGS[each] for each in column("cull")])
        self.has_flat_per_vertex = bool((rows["flat_shaded"] & rows["per_vertex"]).any())
        self._set_options(rows)
        self._held = materials, ambient, linear
        return True

    def _set_options(self, rows: Array) -> None:
        slots = {f"HAS_{slot.name.upper()}": bool(rows[slot.name]["levels"].any()) for slot in TEXTURE_SLOTS}
        self.general_options = {
            "MANY_MATERIALS": len(rows) != 1,
            "MANY_ATLAS_PAGES": len(self.atlas.pages) > 1,
            "FLAT_SHADING": bool(rows["flat_shaded"].any()),
        }
        self.surface_options = {
            **slots,
            "UVS": any(slots.values()),
            "DATA_TEXTURES": any(rows[slot.name]["is_data"].any() for slot in TEXTURE_SLOTS),
            "ATLAS_PAGES": len(self.atlas.pages),
            "WIREFRAME": bool(rows["wire_color"][:, 3].any()),
        }
        self.lighting_options = {
            "UNLIT_MATERIALS": _MODELS["unlit"] in rows["model"],
            "HALF_LAMBERT": _MODELS["half_lambert"] in rows["model"],
            "SPECULAR": bool(rows["specular"].any()),
            "CUSTOM_LIGHTING": bool(self.formulas),
            "PER_VERTEX": bool(rows["per_vertex"].any()),
        }

    def _place_textures(self, rows: Array, materials: Sequence[Material], linear: bool) -> Array:
        """Put the textures in the atlas and the rows, and return which materials get an alpha from one."""
        has_alpha, uses = np.zeros(len(materials), dtype=bool), []
        for index, material in enumerate(materials):
            for slot, texture in textures_of(material):
                gives_alpha = slot.gives_alpha and texture.has_alpha
                has_alpha[index] |= gives_alpha
                weighted = gives_alpha and material.alpha != "opaque"
                image = AtlasImage(texture.pixels, texture.filter == "linear", weighted, slot.is_data)
                uses.append((rows[slot.name], index, texture, image))
        self.atlas.hold([image for *_, image in uses], linear)
        for column, index, texture, image in uses:
            fields = {
                **self.atlas.places[image.key]._asdict(),
                "u_from_uv": texture.transform[0],
                "v_from_uv": texture.transform[1],
                "uv_set": texture.uv_set,
                "nearest": not image.mipmapped,
                "weighted_by_alpha": image.weighted_by_alpha,
                "is_data": image.is_data,
                "wrap": [_WRAPS[each] for each in texture.wrap],
            }
            for name, value in fields.items():
                column[name][index] = value
        return has_alpha
