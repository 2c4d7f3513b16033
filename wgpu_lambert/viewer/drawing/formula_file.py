"""A lighting formula or a surface shader that is reloaded when its file changes."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..._gpu.shaders.formulas import COMMENT, FormulaCode
from ..._util.text import decode_text, printable
from ...errors import LoadError
from ...primitives import quad
from ...renderer import Renderer
from ...scene.scene import Scene
from ...shading.formula import Formula, Lighting, Surface
from ...shading.material import Material

_SECONDS_BETWEEN_READS = 0.2
_KINDS = {"lighting": Lighting, "surface": Surface}  # by the field of `Material` that holds them


class LiveFormula(NamedTuple):
    """A file's text at one moment. `seconds` is None unless the text reads `params.time`."""

    field: str
    wgsl: str
    seconds: float | None

    def for_each(self, materials: Sequence[Material]) -> list[Formula]:
        """Return the text as a formula for each material, with the params and textures that it has now."""
        owned = [getattr(material, self.field) for material in materials]
        distinct = dict.fromkeys(each for each in owned if isinstance(each, Formula))
        # The text goes on every mesh, so a material that lacks a name takes it from the first that has it.
        params = {name: value for each in reversed(distinct) for name, value in each.params.items()}
        textures = {name: value for each in reversed(distinct) for name, value in each.textures.items()}
        kind, clock = _KINDS[self.field], {} if self.seconds is None else {"time": self.seconds}
        plain = kind(self.wgsl, params | clock, textures)
        made = {
            each: kind(self.wgsl, {**params, **each.params, **clock}, {**textures, **each.textures})
            for each in distinct
        }
        return [made.get(each, plain) for each in owned]


class FormulaFile:
    """Holds the last text of a .wgsl file that compiled. A file that is bad from the start raises.

    `field` is "lighting" or "surface". Whether a text compiles depends on the params and textures of the
    scene's `materials`, so it is tried again when their names or types change.
    """

    def __init__(
        self, field: str, path: str | os.PathLike[str], renderer: Renderer, materials: Sequence[Material]
    ) -> None:
        self.field, self.path = field, Path(path).absolute()
        self.error: str | None = None
        self._renderer = renderer
        self._materials, self._inputs = materials, self._inputs_of(materials)
        self._next_read = 0.0
        self._text: str | None = None
        self._good_text: str | None = None
        self._reload()
        if self.error is not None:
            raise ValueError(f"{field}: {self.error}")

    @property
    def is_animated(self) -> bool:
        """Whether the formula in use reads `params.time`."""
        return self._good_text is not None and _reads_time(self._good_text)

    def changes(self, seconds: float) -> tuple[tuple[str, LiveFormula], ...]:
        """Return the change to every material at that moment, or none if no text fits the scene."""
        return () if self._good_text is None else ((self.field, self._live(self._good_text, seconds)),)

    def poll(self, materials: Sequence[Material]) -> bool:
        """Follow the scene's materials, and reload now and then. Return whether there is news to show."""
        if materials is not self._materials:
            self._materials, inputs = materials, self._inputs_of(materials)
            if inputs != self._inputs:
                before, self._inputs, self._text = (self._good_text, self.error), inputs, None
                if self._good_text is not None and self._error_in(self._good_text):
                    self._good_text = None
                self._reload()
                return (self._good_text, self.error) != before
        if time.monotonic() < self._next_read:
            return False
        self._next_read = time.monotonic() + _SECONDS_BETWEEN_READS
        return self._reload()

    def _reload(self) -> bool:
        """Read the file; return whether its text or `error` changed."""
        # Comparing the text, not the time stamp, also catches two saves within one tick of the clock.
        try:
            text = "\n".join(printable(decode_text(self.path.read_bytes())).splitlines())
        except (OSError, LoadError) as failure:
            previous, self._text = self.error, None
            self.error = f"cannot read {self.path}: {getattr(failure, 'strerror', failure)}"
            return self.error != previous
        if text == self._text:
            return False
        self._text, self.error = text, self._error_in(text)
        if self.error is None:
            self._good_text = text
        return True

    def _error_in(self, text: str) -> str | None:
        try:
            formulas = self._live(text, 0.0).for_each([Material(), *self._materials])
            trial = Scene()
            for formula in {FormulaCode.of(each): each for each in formulas}.values():
                fields: dict[str, Any] = {self.field: formula}
                trial.add(quad(), material=Material(**fields))
            self._renderer.render(trial, size=1)  # a formula is compiled at its first render
        except ValueError as failure:
            return f"{self.path.name}: {failure}"
        return None

    def _live(self, text: str, seconds: float) -> LiveFormula:
        return LiveFormula(self.field, text, seconds if _reads_time(text) else None)

    def _inputs_of(self, materials: Sequence[Material]) -> set[FormulaCode]:
        owned = (getattr(material, self.field) for material in materials)
        return {FormulaCode.of(each) for each in owned if isinstance(each, Formula)}


def _reads_time(text: str) -> bool:
    return re.search(r"\bparams\s*\.\s*time\b", COMMENT.sub(" ", text)) is not None
