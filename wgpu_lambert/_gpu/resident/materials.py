"""The table of materials, and what the shaders must be able to do for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.arrays import Array
from ...color import RGB, linear_from_srgb
from ...output.table import Need
from ...shading.formula import Lighting
from ...shading.material import TEXTURE_SLOTS, Material, textures_of
from ...shading.texture import Texture
from ..device.gpu import STORAGE, UNIFORM, Gpu, GrowingBuffer
from ..shaders.formulas import has_loop, joined_formulas
from ..shaders.source import TYPES, Options, constant, struct
from .atlas import Atlas
from .atlas_image import AtlasImage
from .sides import CULL_BACK, CULL_FRONT, CULL_NONE

_MODELS = {
    name: constant(TYPES, f"MODEL_{name.upper()}")
    for name in ("unlit", "lambert", "half_lambert", "pbr", "custom")
}
_WRAP_FLAGS = {
    "clamp": [0, 0],
    "repeat": [constant(TYPES, f"REPEATS_{axis}") for axis in "UV"],
    "mirror": [constant(TYPES, f"MIRRORS_{axis}") for axis in "UV"],
}
_SECOND_UV_SET = constant(TYPES, "SECOND_UV_SET")
_IDENTITY = [[1, 0, 0], [0, 1, 0]]
_CULL_FLAGS = {"none": CULL_NONE, "back": CULL_BACK, "front": CULL_FRONT}


def in_color_space(srgb: Any, linear: bool) -> Array:
    """Return (..., 3|4) sRGB colours as the values that a scene is lit in. Alpha stays as it is."""
    colors = np.array(srgb, dtype=np.float32)
    if linear:
        colors[..., :3] = linear_from_srgb(colors[..., :3])
    return colors


class ResidentMaterials:
    """The materials on the GPU, and (M,) arrays of what decides how each is drawn.

    `alpha` holds the modes' names, `has_alpha` whether the colour, or a texture whose alpha counts, is less
    than opaque, and `cull_flags` the side that is culled. The options are grouped as `SceneOptions`
    takes them.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._held: tuple[tuple[Material, ...], RGB, bool] | None = None
        self._lacks_textures = False  # some are left out, since no picture has needed them yet
        self._texture_options: Options = {}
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
        shows_textures = "materials" in needs
        atlas_is_stale = (shows_textures and self._lacks_textures) or self.atlas.has_much_to_free
        if self._held == (materials, ambient, linear) and not atlas_is_stale:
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
        has_alpha = self._place_textures(rows, materials, linear, shows_textures)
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
        slots = {f"HAS_{slot.name.upper()}": bool(rows[slot.name]["image"].any()) for slot in TEXTURE_SLOTS}
        self.general_options = {
            "MANY_MATERIALS": len(rows) != 1,
            "MANY_ATLAS_PAGES": len(self.atlas.pages) > 1,
            "FLAT_SHADING": bool(rows["flat_shaded"].any()),
        }
        self.surface_options = {
            **slots,
            "UVS": any(slots.values()),
            **self._texture_options,
            "ATLAS_PAGES": max(len(self.atlas.pages), 1),
            "WIREFRAME": bool(rows["wire_color"][:, 3].any()),
        }
        self.lighting_options = {
            "UNLIT_MATERIALS": _MODELS["unlit"] in rows["model"],
            "HALF_LAMBERT": _MODELS["half_lambert"] in rows["model"],
            "SPECULAR": bool(rows["specular"].any()),
            "CUSTOM_LIGHTING": bool(self.formulas),
            "PER_VERTEX": bool(rows["per_vertex"].any()),
        }

    def _place_textures(
        self, rows: Array, materials: Sequence[Material], linear: bool, shows_textures: bool
    ) -> Array:
        """Put textures in the atlas and the rows, and return which materials get an alpha from one.

        Unless a picture `shows_textures`, only those are uploaded whose alpha decides what is drawn.
        """
        has_alpha, uses = np.zeros(len(materials), dtype=bool), []
        self._lacks_textures = False
        for index, material in enumerate(materials):
            for slot, texture in textures_of(material):
                gives_alpha = slot.gives_alpha and material.alpha != "opaque" and texture.has_alpha
                has_alpha[index] |= gives_alpha
                as_light = linear and not slot.is_data
                image = AtlasImage(texture.pixels, texture.filter == "linear", gives_alpha, as_light)
                if shows_textures or gives_alpha or self.atlas.has(image):
                    uses.append((rows[slot.name], index, texture, image))
                else:
                    self._lacks_textures = True
        self.atlas.hold([image for *_, image in uses])
        for column, index, texture, image in uses:
            words = self.atlas.places[image.key].words(_sampling_flags(texture))
            column[index] = words, *texture.transform
        general = not self._gpu.is_cpu
        self._texture_options = {
            "DATA_TEXTURES": linear and not all(image.holds_srgb for *_, image in uses),
            "ALPHA_WEIGHTS": general or bool(has_alpha.any()),
            "TEXTURE_TRANSFORMS": general
            or any(texture.transform.tolist() != _IDENTITY for _, _, texture, _ in uses),
        }
        return has_alpha


def _sampling_flags(texture: Texture) -> int:
    along_u, along_v = texture.wrap
    return _WRAP_FLAGS[along_u][0] | _WRAP_FLAGS[along_v][1] | _SECOND_UV_SET * texture.uv_set
