"""Users' own WGSL, with the values and textures that it reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from .._util.arrays import finite
from ..color import RGBA, rgba
from .texture import as_texture


@dataclass(frozen=True)
class ColorParam:
    """A param that was given as a colour's name or hex code. A scene decodes it as it does any colour."""

    srgb: RGBA


@dataclass(frozen=True)
class Formula:
    """What `Lighting` and `Surface` share. `params` and `textures` are kept as frozen dicts."""

    wgsl: str
    params: Mapping[str, Any] = frozendict()
    textures: Mapping[str, Any] = frozendict()

    def __post_init__(self) -> None:
        if not isinstance(self.wgsl, str):
            raise TypeError(f"wgsl must be WGSL source text, not {type(self.wgsl).__name__}")
        if not self.wgsl.strip():
            raise ValueError("wgsl is empty: give a function, or its body")
        params, textures = _named(self.params, "params"), _named(self.textures, "textures")
        vars(self).update(
            params=frozendict({name: _param(value, f"params[{name!r}]") for name, value in params}),
            textures=frozendict({name: as_texture(image) for name, image in textures}),
        )

    def with_params(self, **values: Any) -> Self:
        """Return the same formula with new values for some of its params. Drawing it compiles nothing."""
        if unknown := values.keys() - self.params.keys():
            raise ValueError(
                f"there is no param {min(unknown)!r}: params has {', '.join(self.params) or 'none'}"
            )
        return replace(self, params={**self.params, **values})


class Lighting(Formula):
    """A diffuse formula of your own, in WGSL, that is called for each light in place of `albedo * d`.

    `wgsl` defines `fn lighting(n: vec3f, l: vec3f, v: vec3f, albedo: vec3f) -> vec3f`, or is only that
    function's body. n is the unit normal; l and v are the unit vectors to the light and to the viewer.
    `params` and `textures` are as for a `Surface`. A compile error raises ValueError at the first render,
    naming the line.
    """


class Surface(Formula):
    """A surface shader of your own, in WGSL, that runs once a pixel before lighting.

    `wgsl` is statements that read `in` and change `out`, or defines
    `fn surface(in: SurfaceInput, given: SurfaceOutput) -> SurfaceOutput`. docs/lighting.md lists the members.
    `params` maps names to a number, to 2, 3 or 4 numbers, or to a colour as text; the code reads
    `params.name`. `textures` maps names to images; the code calls `sample(textures.name, uv)`.
    """


def _named(given: Mapping[str, Any] | None, argument: str) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{argument} must be a dict by name, not {type(given).__name__}")
    for name in given or ():
        if not (isinstance(name, str) and re.fullmatch(r"_?[A-Za-z]\w*", name, re.ASCII)):
            raise ValueError(f"each name in {argument} must be one that WGSL can spell, not {name!r}")
    return sorted((given or {}).items())


def _param(value: Any, name: str) -> float | tuple[float, ...] | ColorParam:
    if isinstance(value, ColorParam):
        return value
    if isinstance(value, str):
        return ColorParam(rgba(value, name))
    numbers = finite(value, name, (), (2,), (3,), (4,))
    return tuple(numbers.tolist()) if numbers.ndim else float(numbers)
