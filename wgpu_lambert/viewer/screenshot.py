"""Saves pictures into the current folder without replacing any file."""

from pathlib import Path

from .. import saving
from ..arrays import Array


def save(pixels: Array, stem: str) -> Path:
    """Write (H, W, 3) uint8 `pixels` to the first of stem.png, stem-2.png, ... that is free."""
    data = saving.png(pixels)
    path, number = Path(f"{stem}.png"), 1
    while True:
        try:
            with path.open("xb") as file:
                file.write(data)
            return path.absolute()
        except FileExistsError:
            number += 1
            path = Path(f"{stem}-{number}.png")
