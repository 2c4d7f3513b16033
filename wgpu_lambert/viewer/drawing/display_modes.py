"""The outputs that the viewer can show, and the shader that shows each."""

from typing import NamedTuple

from ...output.table import OUTPUTS, Output


class DisplayMode(NamedTuple):
    """A way to show a frame: one output, in the colours that `Frame.image` gives it."""

    output: Output

    @property
    def label(self) -> str:
        """What the viewer calls it."""
        return self.output.label or self.output.name

    @property
    def shader(self) -> str:
        """Its fragment shader in display.wgsl, which has one for each of `SHOWN_ENCODINGS`."""
        return f"show_{self.output.encoding}"

    @property
    def needs_mask(self) -> bool:
        """Whether only the mask tells where anything is drawn, since a surface may have the empty value."""
        return self.output.encoding in ("distance", "vector", "quantity")

    @property
    def outputs_to_draw(self) -> tuple[str, ...]:
        """The names of the outputs that its shader reads."""
        return (self.output.name, "mask") if self.needs_mask else (self.output.name,)


SHOWN_ENCODINGS = ("color", "distance", "vector", "quantity", "id")
"""Those that display.wgsl has a shader for."""
DISPLAY_MODES = tuple(DisplayMode(row) for row in OUTPUTS.values() if row.encoding in SHOWN_ENCODINGS)
