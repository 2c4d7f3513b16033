"""A lighting formula that is reloaded when its file changes."""

import os
import time
from pathlib import Path

from ..._util.text import decode_text, printable
from ...errors import LoadError
from ...primitives import quad
from ...renderer import Renderer
from ...scene.scene import Scene
from ...shading.formula import Lighting
from ...shading.material import Material

_SECONDS_BETWEEN_READS = 0.2


class LightingFile:
    """Holds the last formula in a .wgsl file that compiled. A file that is bad from the start raises."""

    def __init__(self, path: str | os.PathLike[str], renderer: Renderer) -> None:
        self.path = Path(path).absolute()
        self.error: str | None = None
        self._renderer = renderer
        self._next_read = 0.0
        self._text: str | None = None
        self.reload()
        if self.error is not None:
            raise ValueError(f"lighting: {self.error}")

    def poll(self) -> bool:
        """Reload now and then; return whether `lighting` or `error` changed."""
        if time.monotonic() < self._next_read:
            return False
        self._next_read = time.monotonic() + _SECONDS_BETWEEN_READS
        return self.reload()

    def reload(self) -> bool:
        """Read the file; return whether `lighting` or `error` changed."""
        # Comparing the text, not the time stamp, also catches two saves within one tick of the clock.
        try:
            text = "\n".join(printable(decode_text(self.path.read_bytes())).splitlines())
        except (OSError, LoadError) as failure:
            previous, self._text = self.error, None
            self.error = f"cannot read {self.path}: {getattr(failure, 'strerror', failure)}"
            return self.error != previous
        if text == self._text:
            return False
        self._text = text
        try:
            self.lighting, self.error = self._compile(text), None
        except ValueError as failure:
            self.error = f"{self.path.name}: {failure}"
        return True

    def _compile(self, text: str) -> Lighting:
        lighting = Lighting(text)
        trial = Scene()
        trial.add(quad(), material=Material(lighting=lighting))
        self._renderer.render(trial, size=1)  # a formula is compiled at its first render
        return lighting
