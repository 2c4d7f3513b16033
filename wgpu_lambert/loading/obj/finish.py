"""What an MTL material says beyond colour, emission and alpha: bumps, occlusion, metal and roughness."""

import math
import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from ...shading.texture import Texture
from ..files.textures import TextureLoader
from ..maps.bumps import normals_from_bumps
from ..maps.channels import ALPHA, BLUE, GREEN, RED, Move, packed
from ..maps.pending import FLAT, PendingImage
from .statements import finite_numbers, sampler_of, split_map

_CHANNELS = {"r": RED, "g": GREEN, "b": BLUE, "m": ALPHA}
_BUMP_FACTOR = re.compile(r"(?:^|\s)-bm\s+([-+]?[\d.,]+(?:e[-+]?\d+)?)(?!\S)", re.IGNORECASE)
_NAMED_AS_OCCLUSION = re.compile(r"(?i:(?<![a-z])ao(?![a-z])|occlusion)|[a-z]AO(?![A-Za-z])")


class _Map(NamedTuple):
    """A map statement: its image, `Texture`'s sampler arguments, and the channel that it asks for."""

    image: PendingImage
    sampler: dict[str, Any]
    channel: int | None

    def moved_to(self, target: int) -> Move:
        # A grey map is the same in every channel, and a coloured one is packed as glTF's are.
        return Move(self.image, target if self.channel is None else self.channel, target)


class MtlFinish:
    """The statements of one material, whose library is in `folder`."""

    def __init__(self, loader: TextureLoader, folder: Path, statements: dict[str, str]) -> None:
        self._loader, self._folder, self._statements = loader, folder, statements

    def fields(self) -> dict[str, Any]:
        """Return arguments of `Material`."""
        return self._normals() | self._occlusion() | self._metal_and_roughness()

    def _normals(self) -> dict[str, Any]:
        for keyword in ("norm", "map_kn", "map_bump", "bump"):
            if found := self._map(keyword):
                image, sampler, channel = found
                if keyword.endswith("bump"):
                    wrap = (sampler.get("wrap", "repeat"),) * 2
                    image = self._loader.derived(normals_from_bumps, image, wrap, channel)
                factor = _BUMP_FACTOR.search(self._statements[keyword])  # It often follows the file's name.
                return {
                    "normal_texture": self._loader.map(image, FLAT, **sampler),
                    "normal_scale": finite_numbers(factor[1])[0] if factor else 1,
                }
        return {}

    def _occlusion(self) -> dict[str, Any]:
        found = self._map("map_ao") or (self._map("map_ka") if self._ambient_is_occlusion() else None)
        return {"occlusion_texture": self._texture({RED: found})} if found else {}

    def _ambient_is_occlusion(self) -> bool:
        """`map_Ka` is nearly always a copy of the colours, so it counts only if its name says otherwise."""
        ambient, diffuse = (
            PureWindowsPath(split_map(self._statements.get(keyword, ""))[1]).stem
            for keyword in ("map_ka", "map_kd")
        )
        return bool(_NAMED_AS_OCCLUSION.search(ambient)) and ambient.lower() != diffuse.lower()

    def _metal_and_roughness(self) -> dict[str, Any]:
        if not self._statements.keys() & {"pr", "pm", "map_pr", "map_pm"}:
            return {}
        rough, metal = self._map("map_pr"), self._map("map_pm")
        maps = {target: found for target, found in ((GREEN, rough), (BLUE, metal)) if found}
        # A map takes the place of its number, which exporters leave at whatever it was before.
        return {
            "lighting": "pbr",
            "roughness": 1 if rough else self._roughness(),
            "metallic": 1 if metal else self._number("pm", most=1),
            "metallic_roughness_texture": self._texture(maps) if maps else None,
        }

    def _roughness(self) -> float:
        if "pr" in self._statements:
            return self._number("pr", most=1)
        return 1 - math.sqrt(
            self._number("ns", most=1000) / 1000
        )  # Blender writes Ns = 1000 (1 - roughness)^2.

    def _number(self, keyword: str, most: float) -> float:
        return min(max(finite_numbers(self._statements.get(keyword, "0"))[0], 0), most)

    def _map(self, keyword: str) -> _Map | None:
        if keyword not in self._statements:
            return None
        options, name = split_map(self._statements[keyword])
        image = self._loader.pending(self._loader.file_image(name, self._folder))
        return _Map(image, sampler_of(options), _CHANNELS.get(options.get("imfchan", ""))) if image else None

    def _texture(self, maps: dict[int, _Map]) -> Texture:
        """Return a texture with each of `maps` in the channel that is its key, sampled as the first is."""
        first, moves = next(iter(maps.values())), [found.moved_to(target) for target, found in maps.items()]
        # A lone map of metal or of roughness is repacked too, or it would multiply the other's number.
        is_ready = maps.keys() in ({RED}, {GREEN, BLUE}) and all(
            move.image is first.image and move.channel == move.target for move in moves
        )
        return self._loader.map(
            first.image if is_ready else self._loader.derived(packed, *moves), **first.sampler
        )
