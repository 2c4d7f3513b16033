"""Wavefront MTL: the materials of an OBJ file."""

import re
from pathlib import Path

import numpy as np

from ..._util.text import decode_text
from ...errors import LoadError
from ...parts.conventions import self_lit
from ...shading.material import Material
from ...shading.texture import Texture
from ..files.source import Source
from ..files.text import plain_lines
from ..files.textures import TextureLoader
from .finish import MtlFinish
from .statements import finite_numbers, sampler_of, split_map

_CHANNELS = {"r": "R", "g": "G", "b": "B", "m": "A", "l": "L"}


class MaterialLibrary:
    """The materials that an OBJ file's `mtllib` lines bring in. A texture is read when it is used."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texture_loader = TextureLoader(source)
        self._requested: set[str] = set()
        # For each material: the folder of its library, and the argument of each of its keywords.
        self._statements: dict[str, tuple[Path, dict[str, str]]] = {}
        self._materials: dict[str, Material | None] = {"": None}

    def read(self, argument: str) -> None:
        """Follow a `mtllib` line, which holds one name with spaces or several names."""
        if not argument or argument in self._requested:
            return
        self._requested.add(argument)
        for name in re.split(r"(?i)(?<=\.mtl)\s+(?=.*\.mtl)|(?<=\.mtl)\s+#.*", argument[:4096]):
            if name:
                self._read_file(name.strip('"'))

    def get(self, name: str) -> Material | None:
        """Return the material that `usemtl name` selects, or None if there is none."""
        if name not in self._materials:
            self._materials[name] = self._build(name)
        return self._materials[name]

    def lone_name(self) -> str:
        """Return the name of the only material, or "" if there are more or none."""
        return next(iter(self._statements)) if len(self._statements) == 1 else ""

    def _read_file(self, name: str) -> None:
        # Renaming both files, as people do, leaves the old name in the `mtllib` line.
        namesake = self._source.path.with_suffix(".mtl").name
        if not self._source.note_file(name) and self._source.note_file(namesake):
            name = namesake
        try:
            file = self._source.find(name)
            text = decode_text(plain_lines(self._source.read(file)))
        except LoadError as error:
            self._source.warn(f"the materials in '{name}' are left out: {error}")
            return
        statements: dict[str, str] = {}
        for line in text.split("\n"):
            keyword, *rest = line.split(maxsplit=1) or [""]
            keyword, argument = keyword.lower(), "".join(rest).strip()
            if keyword == "newmtl":
                statements = {}
                self._statements.setdefault(argument, (file.parent, statements))
            elif argument:
                statements[keyword] = argument
                if keyword.startswith("map_") or keyword in ("bump", "decal", "disp", "norm", "refl"):
                    self._source.note_file(split_map(argument)[1], file.parent)

    def _build(self, name: str) -> Material | None:
        found = self._statements.get(name) or self._statements.get(name.partition(" #")[0].strip())
        if found is None:
            if self._statements and name.lower() not in ("(null)", "none", "default"):
                self._source.warn(f"the material {name!r} is not defined, so its faces have none")
            return None
        folder, statements = found
        try:
            return self._material(folder, statements)
        except LoadError as error:
            raise LoadError(f"material {name!r}: {error}") from None

    def _material(self, folder: Path, statements: dict[str, str]) -> Material:
        texture = self._texture(folder, statements.get("map_kd"))
        color = _color(statements.get("kd"), default=1.0)
        if "map_kd" in statements and not any(color):  # Maya writes black beside a texture
            color = (1.0, 1.0, 1.0)
        if "map_d" in statements:
            channel = _CHANNELS.get(split_map(statements["map_d"])[0].get("imfchan", ""))
            texture = self._texture_loader.with_opacity(
                texture, self._texture(folder, statements["map_d"]), channel
            )
        emissive_texture = self._texture(folder, statements.get("map_ke"))
        emissive = _color(statements.get("ke"), default=0.0)
        if "map_ke" in statements:
            emissive = (
                (0.0, 0.0, 0.0)
                if emissive_texture is None
                else emissive
                if any(emissive)
                else (1.0, 1.0, 1.0)
            )
        color = (*color, _opacity(statements))
        finish = (
            MtlFinish(self._texture_loader, folder, statements).fields()
            if self._source.follows_materials
            else {}
        )
        return self_lit(
            Material(
                color=color, texture=texture, emissive=emissive, emissive_texture=emissive_texture, **finish
            )
        )

    def _texture(self, folder: Path, argument: str | None) -> Texture | None:
        if argument is None:
            return None
        options, name = split_map(argument)
        return self._texture_loader.from_file(name, folder, **sampler_of(options))


def _color(text: str | None, default: float) -> tuple[float, ...]:
    if text is None or text.startswith(("spectral", "xyz")):
        return (default,) * 3
    values = finite_numbers(text)
    return tuple(np.clip(values[:3] if len(values) >= 3 else values[:1] * 3, 0, 1).tolist())


def _opacity(statements: dict[str, str]) -> float:
    opacity = 1.0
    if "d" in statements:
        opacity = finite_numbers(statements["d"].removeprefix("-halo"))[0]
    elif "tr" in statements:
        # Some exporters mean opacity by `Tr`, and nobody means to export an invisible material.
        opacity = 1 - finite_numbers(statements["tr"])[0] or 1.0
    return min(max(opacity, 0.0), 1.0)
