"""How surfaces are shown: the lighting model, the output, lines over them, and formulas from files."""

from collections.abc import Mapping

from . import styling
from .display_modes import DISPLAY_MODES, DisplayMode
from .formula_file import FormulaFile


class SurfaceLook:
    """The choices that keys make. `files` are by the field of `Material` that each replaces."""

    def __init__(self, files: Mapping[str, FormulaFile]) -> None:
        self.files = files
        self.reset()

    def reset(self) -> None:
        """Go back to how the viewer opened."""
        self.shading_index = self.mode_index = 0
        self.lines: set[str] = set()  # of "wireframe" and "edges"

    @property
    def mode(self) -> DisplayMode:
        """The output that is shown."""
        return DISPLAY_MODES[self.mode_index]

    def shading(self, seconds: float = 0.0) -> styling.Shading:
        """Return the lighting model that is shown, at that moment."""
        return self._shadings(seconds)[self.shading_index]

    def step_shading(self, steps: int) -> None:
        """Go to a later or earlier lighting model, and to the colours that show it."""
        self.shading_index, self.mode_index = (self.shading_index + steps) % len(self._shadings(0.0)), 0

    def step_mode(self, steps: int) -> None:
        """Go to a later or earlier output."""
        self.mode_index = (self.mode_index + steps) % len(DISPLAY_MODES)

    def switch_lines(self, field: str) -> None:
        """Turn "wireframe" or "edges" on or off, and go to the colours that show them."""
        self.lines, self.mode_index = self.lines ^ {field}, 0

    def changes(self, seconds: float, pixel_ratio: float) -> styling.Changes:
        """Return the changes to every material at that moment."""
        changes = self.shading(seconds).changes
        if file := self.files.get("surface"):
            changes += file.changes(seconds)
        for field in sorted(self.lines):
            changes += styling.lines(field, pixel_ratio)
        return changes

    def _shadings(self, seconds: float) -> tuple[styling.Shading, ...]:
        if file := self.files.get("lighting"):
            return styling.Shading(file.path.name, file.changes(seconds)), *styling.SHADINGS
        return styling.SHADINGS
