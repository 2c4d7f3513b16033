"""The table of materials, and what the shaders must be able to do for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.arrays import Array
from ...color import RGB, linear_from_srgb
from ...shading.material import Lighting, Material
from ...shading.texture import Texture
from ..device.gpu import STORAGE, UNIFORM, Gpu, GrowingBuffer
from ..shaders.formulas import has_loop, joined_formulas
from ..shaders.source import constant, struct
from .atlas import Atlas, Wanted

_MODELS = {
    name: constant("types.wgsl", f"MODEL_{name.upper()}")
    for name in ("unlit", "lambert", "half_lambert", "custom")
}
_WRAPS = {name: constant("types.wgsl", f"WRAP_{name.upper()}") for name in ("repeat", "clamp", "mirror")}
_CULLED = {"none": 0, "back": -1, "front": 1}


def in_color_space(srgb: Any, linear: bool) -> Array:
    """Return (..., 3|4) sRGB colours as the values that a scene is lit in. Alpha stays as it is."""
    colors = np.array(srgb, dtype=np.float32)
    if linear:
        colors[..., :3] = linear_from_srgb(colors[..., :3])
    return colors


class Materials:
    """The materials on the GPU, and (M,) arrays of what decides how each is drawn.

    `alpha` holds the modes' names, `has_alpha` whether colour or texture is less than opaque, and `culled`
    is as in types.wgsl.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._held: tuple[tuple[Material, ...], RGB, bool] | None = None
        self.atlas = Atlas(gpu)
        self.table = GrowingBuffer(gpu, STORAGE | UNIFORM)
        self.options: dict[str, bool | int] = {}
        self.formulas = ""
        self.formulas_loop = False
        self.flat_per_vertex = False
        self.alpha = self.has_alpha = self.cutoff = self.culled = np.zeros(0)

    def update(self, materials: tuple[Material, ...], ambient: RGB, linear: bool) -> bool:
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
            rows["faceted"] = column("flat")
            rows["two_sided"] = [each == "none" for each in column("cull")]
            rows["wire_color"] = in_color_space(
                [each or (0, 0, 0, 0) for each in column("wireframe")], linear
            )
            rows["wire_width"] = column("wireframe_width")
        has_alpha = [bool(each.texture and each.texture.has_alpha) for each in materials]
        weighted = [
            clear and each.alpha != "opaque" for clear, each in zip(has_alpha, materials, strict=True)
        ]
        self._place_textures(rows, materials, weighted, linear)
        self.table.fill(rows)

        self.alpha = np.array(column("alpha"), dtype=str)
        self.has_alpha = np.array(has_alpha, dtype=bool) | (rows["color"][:, 3] < 1)
        self.cutoff = np.array(column("alpha_cutoff"))
        self.culled = np.array([_CULLED[each] for each in column("cull")])
        self.flat_per_vertex = bool((rows["faceted"] & rows["per_vertex"]).any())
        self.options = {
            "UNLIT_MATERIALS": _MODELS["unlit"] in rows["model"],
            "HALF_LAMBERT": _MODELS["half_lambert"] in rows["model"],
            "SPECULAR": bool(rows["specular"].any()),
            "CUSTOM_LIGHTING": bool(formulas),
            "PER_VERTEX": bool(rows["per_vertex"].any()),
            "TEXTURES": bool((rows["base_image"]["levels"] | rows["emissive_image"]["levels"]).any()),
            "EMISSIVE_TEXTURES": bool(rows["emissive_image"]["levels"].any()),
            "FACETED": bool(rows["faceted"].any()),
            "WIREFRAME": bool(rows["wire_color"][:, 3].any()),
            "ATLAS_PAGES": len(self.atlas.pages),
            "MANY_ATLAS_PAGES": len(self.atlas.pages) > 1,
            "MANY_MATERIALS": len(materials) != 1,
        }
        self._held = materials, ambient, linear
        return True

    def _place_textures(
        self, rows: Array, materials: Sequence[Material], weighted: list[bool], linear: bool
    ) -> None:
        uses: list[tuple[Array, int, Texture, Wanted]] = []
        for index, each in enumerate(materials):
            for name, texture, by_alpha in (
                ("base_image", each.texture, weighted[index]),
                ("emissive_image", each.emissive_texture, False),
            ):
                if texture is not None:
                    uses.append(
                        (
                            rows[name],
                            index,
                            texture,
                            Wanted(texture.pixels, texture.filter == "linear", by_alpha),
                        )
                    )
        self.atlas.hold([wanted for *_, wanted in uses], linear)
        for images, index, texture, wanted in uses:
            fields = {
                **self.atlas.places[wanted.key]._asdict(),
                "u_from_uv": texture.transform[0],
                "v_from_uv": texture.transform[1],
                "uv_set": texture.uv_set,
                "nearest": not wanted.mipmapped,
                "weighted": wanted.weighted,
                "wrap": [_WRAPS[each] for each in texture.wrap],
            }
            for name, value in fields.items():
                images[name][index] = value
