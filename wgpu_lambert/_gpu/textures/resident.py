"""Which of the materials' textures are in the atlas, and how a shader finds each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ...geometry.shape import VertexLayout
from ...shading.material import TextureSlot
from ...shading.texture import Texture, decode_together
from ...snapshot.snapshot import Items, Snapshot
from ..device.gpu import Gpu
from ..shaders.source import TYPES, Options, constant, struct
from .atlas import Atlas
from .atlas_image import AtlasImage, ImageKey
from .charts import Charts

_WRAP_FLAGS = {
    "clamp": [0, 0],
    "repeat": [constant(TYPES, f"REPEATS_{axis}") for axis in "UV"],
    "mirror": [constant(TYPES, f"MIRRORS_{axis}") for axis in "UV"],
}
_SECOND_UV_SET = constant(TYPES, "SECOND_UV_SET")
_IDENTITY = [[1, 0, 0], [0, 1, 0]]


class TextureUse(NamedTuple):
    """A texture in a slot of the material with this index. It `has_alpha` if that decides what is drawn."""

    material: int
    slot: TextureSlot
    texture: Texture
    has_alpha: bool


class ResidentTextures:
    """The `atlas`, and the `options` that filtering needs. `unmet` are the needs of the textures left out."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.atlas = Atlas(gpu)
        self.options: Options = {}
        self.unmet: set[str] = set()
        self._charts = Charts()
        # For each image with mipmaps, all the uses of its pixels.
        self._uses: dict[ImageKey, list[TextureUse]] = {}
        self._followed: tuple[Items, list[VertexLayout]] | None = None

    def place(self, uses: Sequence[TextureUse], linear: bool, needs: frozenset[str]) -> Array:
        """Return a row of Texture for each use. Those that no picture has needed are zeros, and not decoded.

        `follow` must be called before they are drawn.
        """
        are_needed = [use.has_alpha or use.slot.need in needs for use in uses]
        decode_together(use.texture for use, is_needed in zip(uses, are_needed, strict=True) if is_needed)
        images, self.unmet = {}, set()
        for index, (_, slot, texture, has_alpha) in enumerate(uses):
            if texture.is_decoded:
                as_light = linear and not (slot.is_data or texture.data)
                image = AtlasImage(texture.pixels, texture.filter == "linear", has_alpha, as_light)
                if are_needed[index] or self.atlas.has(image):
                    images[index] = image
                    continue
            self.unmet.add(slot.need)
        self.atlas.hold(list(images.values()))
        of_pixels: dict[int, list[TextureUse]] = {}
        for use in uses:
            if use.texture.is_decoded:
                of_pixels.setdefault(id(use.texture.pixels), []).append(use)
        self._uses = {each.key: of_pixels[id(each.pixels)] for each in images.values() if each.mipmapped}
        self._followed = None

        rows = np.zeros(len(uses), struct("Texture"))
        for index, image in images.items():
            texture = uses[index].texture
            rows[index] = self.atlas.places[image.key].words(_sampling_flags(texture)), *texture.transform
        general = not self._gpu.is_cpu
        self.options = {
            "ATLAS_PAGES": max(len(self.atlas.pages), 1),
            "DATA_TEXTURES": linear and not all(image.holds_srgb for image in images.values()),
            "ALPHA_WEIGHTS": general or any(use.has_alpha for use in uses),
            "TEXTURE_TRANSFORMS": general
            or any(uses[index].texture.transform.tolist() != _IDENTITY for index in images),
        }
        return rows

    def follow(self, snapshot: Snapshot) -> bool:
        """Make mipmaps of the texels that its meshes use, if they are not made yet. Return whether any were.

        Its materials are those whose textures were last placed.
        """
        # Moving vertices or nodes changes neither of these.
        followed = snapshot.items, [shape.layout for shape in snapshot.shapes] if self._uses else []
        if followed == self._followed:
            return False
        layouts = _layouts_by_material(*followed) if self._uses else {}
        coverages = {}
        for key, uses in self._uses.items():
            is_anywhere = not all(use.slot.name for use in uses)  # a formula samples where it likes
            users = [] if is_anywhere else [(use.texture, layouts.get(use.material, [])) for use in uses]
            coverages[key] = self._charts.coverage(users)
        self._charts.end_round()
        changed = self.atlas.update_mipmaps(coverages)
        self._followed = followed
        return changed


def _layouts_by_material(items: Items, layouts: Sequence[VertexLayout]) -> dict[int, list[VertexLayout]]:
    found: dict[int, list[VertexLayout]] = {}
    for pair in set((items.material.astype(np.int64) * len(layouts) + items.shape).tolist()):
        material, shape = divmod(pair, len(layouts))
        found.setdefault(material, []).append(layouts[shape])
    return found


def _sampling_flags(texture: Texture) -> int:
    along_u, along_v = texture.wrap
    return _WRAP_FLAGS[along_u][0] | _WRAP_FLAGS[along_v][1] | _SECOND_UV_SET * texture.uv_set
