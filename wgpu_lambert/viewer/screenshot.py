"""Saves pictures into the current folder without replacing any file."""

from pathlib import Path

from .._util.arrays import Array
from .._util.atomic import replacing
from ..output import saving


def save(pixels: Array, stem: str) -> Path:
    """Write (H, W, 3) uint8 `pixels` to the first of stem.png, stem-2.png, ... that is free."""
    data = saving.png(pixels)
    path = _claim_name(stem)
    try:
        with replacing(path) as file:
            file.write(data)
    except BaseException:
        path.unlink()
        raise
    return path.absolute()


def _claim_name(stem: str) -> Path:
    path, number = Path(f"{stem}.png"), 1
    while True:
        try:
            path.touch(exist_ok=False)
            return path
        except FileExistsError:
            number += 1
            path = Path(f"{stem}-{number}.png")
