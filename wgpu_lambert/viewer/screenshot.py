"""Saves pictures into the current folder without replacing any file."""

from pathlib import Path

from .._util.arrays import Array
from .._util.atomic import replacing
from .._util.overwriting import free_stem
from ..output import saving


def save(pixels: Array, stem: str) -> Path:
    """Write (H, W, 3) uint8 `pixels` to the first of stem.png, stem-2.png, ... that is free."""
    data = saving.png(pixels)
    path = Path(f"{free_stem(Path(stem), _claim)}.png")
    try:
        with replacing(path) as file:
            file.write(data)
    except BaseException:
        path.unlink()
        raise
    return path.absolute()


def _claim(stem: Path) -> bool:
    """Make an empty file if the name is free, so that no other program can take it in the meantime."""
    try:
        Path(f"{stem}.png").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
