"""Which of the materials' textures are in the atlas, and how a shader finds each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ...shading.material import TextureSlot
from ...shading.texture import Texture, decode_together
from ..device.gpu import Gpu
from ..shaders.source import TYPES, Options, constant, struct
from .atlas import Atlas
from .atlas_image import AtlasImage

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

    def place(self, uses: Sequence[TextureUse], linear: bool, needs: frozenset[str]) -> Array:
        """Return a row of Texture for each use. Those that no picture has needed are zeros, and not decoded."""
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


def _sampling_flags(texture: Texture) -> int:
    along_u, along_v = texture.wrap
    return _WRAP_FLAGS[along_u][0] | _WRAP_FLAGS[along_v][1] | _SECOND_UV_SET * texture.uv_set
