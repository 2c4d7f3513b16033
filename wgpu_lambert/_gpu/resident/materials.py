"""The table of materials, and what the shaders must be able to do for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.arrays import Array, unless_equal
from ...color import RGB, linear_from_srgb
from ...errors import DeviceError
from ...output.table import Need
from ...shading.formula import ColorParam, Formula, Lighting, Surface
from ...shading.material import (
    LIGHTING_MODELS,
    TEXTURE_SLOTS,
    Material,
    TextureSlot,
    formulas_of,
    textures_of,
)
from ..device.gpu import STORAGE, UNIFORM, Gpu, GrowingBuffer
from ..shaders.formulas import NO_FORMULAS, joined_formulas, sets_alpha
from ..shaders.program import Resources
from ..shaders.source import TYPES, Options, constant, struct
from ..textures.resident import ResidentTextures, TextureUse
from .sides import CULL_BACK, CULL_FRONT, CULL_NONE

_MODELS = {name: constant(TYPES, f"MODEL_{name.upper()}") for name in (*LIGHTING_MODELS, "custom")}
_CULL_FLAGS = {"none": CULL_NONE, "back": CULL_BACK, "front": CULL_FRONT}
_MOST_INPUTS = constant("shading/formula_inputs.wgsl", "MOST_INPUTS")
_OF_LIGHTING, _OF_SURFACE = TextureSlot("", "lights"), TextureSlot("", "materials")
_SURFACE_NEEDS = frozenset({"materials", "normals"})


def in_color_space(srgb: Any, linear: bool) -> Array:
    """Return (..., 3|4) sRGB colours as the values that a scene is lit in. Alpha stays as it is."""
    colors = np.array(srgb, dtype=np.float32)
    if linear:
        colors[..., :3] = linear_from_srgb(colors[..., :3])
    return colors


class ResidentMaterials:
    """The materials on the GPU, and (M,) arrays of what decides how each is drawn.

    `alpha` holds the modes' names, `has_alpha` whether any of it may be less than opaque, `transmits` whether
    it is glass, and `cull_flags` the side that is culled. The options are grouped as `SceneOptions`
    takes them.

    After the scene's materials comes an unlit one for each colour of edges. For each of the scene's,
    `edge_material` is the index of that, and `edge_widths` is 0 if it has no edges.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._held: tuple[tuple[Material, ...], RGB, bool] | None = None
        self._textures = ResidentTextures(gpu)
        self.follow_meshes = self._textures.follow
        self._inputs = GrowingBuffer(gpu, UNIFORM)
        self.atlas = self._textures.atlas
        self.table = GrowingBuffer(gpu, STORAGE | UNIFORM)
        self.general_options: Options = {}
        self.surface_options: Options = {}
        self.lighting_options: Options = {}
        self.formulas = NO_FORMULAS
        self.has_flat_per_vertex = False
        self.alpha: Array = np.zeros(0)
        self.has_alpha: Array = np.zeros(0)
        self.transmits: Array = np.zeros(0)
        self.cutoff: Array = np.zeros(0)
        self.cull_flags: Array = np.zeros(0)
        self.is_lit: Array = np.zeros(0)
        self.edge_material: Array = np.zeros(0)
        self.edge_widths: Array = np.zeros(0)

    @property
    def resources(self) -> Resources:
        """What the shaders' variables are bound to."""
        tables = dict.fromkeys(("materials", "stored_materials", "first_material"), self.table.buffer)
        return {**tables, "formula_inputs": self._inputs.buffer, **self.atlas.resources}

    def update(
        self, materials: tuple[Material, ...], ambient: RGB, linear: bool, needs: frozenset[Need]
    ) -> bool:
        """Hold these materials, and return whether anything changed."""
        has_textures = self._textures.unmet.isdisjoint(self._with_surfaces(needs))
        if self._held == (materials, ambient, linear) and has_textures and not self.atlas.has_much_to_free:
            return False
        held, materials = (materials, ambient, linear), self._with_edges(materials)
        formulas = {formula: index for index, each in enumerate(materials) for formula in formulas_of(each)}
        self.formulas, numbers = joined_formulas(self._gpu, formulas)
        rows = _rows_of(materials, ambient, linear)
        self.alpha = np.array([each.alpha for each in materials], dtype=str)
        self.has_alpha = rows["color"][:, 3] < 1
        self.transmits = rows["finish"]["transmission"] > 0
        uses = []
        for index, material in enumerate(materials):
            for slot, texture in textures_of(material):
                gives_alpha = slot.gives_alpha and material.alpha != "opaque" and texture.has_alpha
                self.has_alpha[index] |= gives_alpha
                uses.append(TextureUse(index, slot, texture, gives_alpha))
            if material.surface is not None and material.alpha != "opaque" and sets_alpha(material.surface):
                self.has_alpha[index] = True
                needs |= {"materials"}
        in_slots = len(uses)
        for formula, index in formulas.items():
            slot = _OF_SURFACE if isinstance(formula, Surface) else _OF_LIGHTING
            uses += [TextureUse(index, slot, texture, False) for texture in formula.textures.values()]
        placed = self._textures.place(uses, linear, self._with_surfaces(needs))
        for use, texture_row in zip(uses[:in_slots], placed, strict=False):
            rows[use.slot.name][use.material] = texture_row
        if formulas:
            self._call_formulas(rows, materials, numbers, placed[in_slots:], linear)
        self.table.fill(rows)

        self.cutoff = np.array([each.alpha_cutoff for each in materials])
        self.cull_flags = np.array([_CULL_FLAGS[each.cull] for each in materials], dtype=np.intp)
        self.has_flat_per_vertex = bool((rows["flat_shaded"] & rows["per_vertex"]).any())
        self._set_options(rows, has_inputs=any(each.params or each.textures for each in formulas))
        self.is_lit = unless_equal(rows["model"] != _MODELS["unlit"], self.is_lit)
        self._held = held
        return True

    def _with_edges(self, materials: tuple[Material, ...]) -> tuple[Material, ...]:
        colors: dict[object, int] = {}
        numbers = [colors.setdefault(each.edges, len(colors)) if each.edges else 0 for each in materials]
        widths = [each.edge_width if each.edges else 0.0 for each in materials]
        self.edge_material = unless_equal(
            len(materials) + np.array(numbers, dtype=np.intp), self.edge_material
        )
        self.edge_widths = unless_equal(np.array(widths), self.edge_widths)
        return *materials, *(Material(color=color, lighting="unlit") for color in colors)

    def _with_surfaces(self, needs: frozenset[Need]) -> frozenset[str]:
        """Return a picture's needs, given that a surface shader may make a normal of a colour."""
        return needs | _SURFACE_NEEDS if self.formulas.has_surfaces and needs & _SURFACE_NEEDS else needs

    def _call_formulas(
        self,
        rows: Array,
        materials: Sequence[Material],
        numbers: dict[Formula, int],
        textures: Array,
        linear: bool,
    ) -> None:
        """Upload the params and the rows of `textures` of all formulas, and point the materials at them."""
        vectors, firsts, each_texture = list[Array](), {}, iter(textures.view(np.float32).reshape(-1, 3, 4))
        for formula in numbers:
            firsts[formula] = len(vectors)
            for value in formula.params.values():
                is_color = isinstance(value, ColorParam)
                vectors.append(
                    np.resize(in_color_space(value.srgb if is_color else value, linear and is_color), 4)
                )
            for _ in formula.textures:
                vectors.extend(next(each_texture))
        if len(vectors) > _MOST_INPUTS:
            raise DeviceError(
                f"The scene's formulas have {len(vectors):,} params, counting three for a texture, "
                f"and the limit is {_MOST_INPUTS:,}"
            )
        if vectors:
            self._gpu.write(self._inputs.reserve(16 * _MOST_INPUTS), np.array(vectors))
        for row, material in zip(rows, materials, strict=True):
            for formula in formulas_of(material):
                call = row["lighting_call" if isinstance(formula, Lighting) else "surface_call"]
                call["formula"], call["first_input"] = numbers[formula], firsts[formula]

    def _set_options(self, rows: Array, has_inputs: bool) -> None:
        slots = {f"HAS_{slot.name.upper()}": bool(rows[slot.name]["image"].any()) for slot in TEXTURE_SLOTS}
        self.general_options = {
            "MANY_MATERIALS": len(rows) != 1,
            "MANY_ATLAS_PAGES": len(self.atlas.pages) > 1,
            "FLAT_SHADING": bool(rows["flat_shaded"].any()),
            "FORMULA_INPUTS": has_inputs,
        }
        self.surface_options = {
            **slots,
            "UVS": any(slots.values()) or self.formulas.has_surfaces,
            **self._textures.options,
            "WIREFRAME": bool(rows["wire_color"][:, 3].any()),
            "CUSTOM_SURFACE": self.formulas.has_surfaces,
            "TRANSMISSION": bool(self.transmits.any()),
        }
        self.lighting_options = {
            "UNLIT_MATERIALS": _MODELS["unlit"] in rows["model"],
            "HALF_LAMBERT": _MODELS["half_lambert"] in rows["model"],
            "PBR": _MODELS["pbr"] in rows["model"],
            "SHEEN": bool(rows["finish"]["sheen"].any()),
            "SPECULAR": bool(rows["specular"].any()),
            "CUSTOM_LIGHTING": _MODELS["custom"] in rows["model"],
            "PER_VERTEX": bool(rows["per_vertex"].any()),
        }


def _rows_of(materials: Sequence[Material], ambient: RGB, linear: bool) -> Array:
    """Return rows of Material, all but their textures and formulas."""

    def column(name: str, of: Sequence[Material] = materials) -> list[Any]:
        return [getattr(each, name) for each in of]

    rows = np.zeros(len(materials), struct("Material"))
    if not materials:
        return rows
    for name in ("color", "specular", "emissive"):
        rows[name] = in_color_space(column(name), linear)
    rows["emissive"] *= np.array(column("emissive_strength"))[:, None]
    for name in ("ambient_albedo", "gloss", "normal_scale", "occlusion_strength"):
        rows[name] = column(name)
    rows["ambient"] = np.outer(column("ambient"), in_color_space(ambient, linear))
    rows["model"] = [_MODELS[each if isinstance(each, str) else "custom"] for each in column("lighting")]
    rows["per_vertex"] = [each.per_vertex and not _needs_pixels(each) for each in materials]
    rows["phong"] = [each == "phong" for each in column("specular_model")]
    rows["blends_alpha"] = [each in ("auto", "blend") for each in column("alpha")]
    rows["flat_shaded"] = column("flat")
    rows["two_sided"] = [each == "none" for each in column("cull")]
    rows["wire_color"] = in_color_space([each or (0, 0, 0, 0) for each in column("wireframe")], linear)
    rows["wire_width"] = column("wireframe_width")
    if physical := [each for each in materials if each.lighting == "pbr"]:
        finish, is_pbr = rows["finish"], rows["model"] == _MODELS["pbr"]
        for name in ("metallic", "roughness", "reflectance", "transmission", "sheen_roughness"):
            finish[name][is_pbr] = column(name, physical)
        for name in ("transmission_color", "sheen"):
            finish[name][is_pbr] = in_color_space(column(name, physical), linear)
    return rows


def _needs_pixels(material: Material) -> bool:
    """Return whether lighting it at the vertices would lose what it has at each pixel."""
    return material.lighting == "pbr" or material.normal_texture is not None or material.surface is not None
