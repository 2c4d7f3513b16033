"""Keeping a write from destroying another file: finding a free name, and refusing the name of an input."""

import os
from collections.abc import Callable, Iterable
from itertools import chain, count
from pathlib import Path


def free_stem(stem: Path, is_free: Callable[[Path], bool]) -> Path:
    """Return the first of `stem`, `stem`-2, `stem`-3, ... that `is_free` accepts. No later one is tried."""
    numbered = (Path(f"{stem}-{number}") for number in count(2))
    return next(filter(is_free, chain([stem], numbered)))


def protect_inputs(targets: Iterable[Path], inputs: Iterable[Path], called: str = "the input") -> None:
    """Raise ValueError if one of `targets` is one of `inputs`, under any name or through any link."""
    protected = {_file_id(path): path for path in inputs if path.exists()}
    for target in targets:
        if (replaced := replaced_by(target)) and (victim := protected.get(_file_id(replaced))):
            raise ValueError(f"{target} would overwrite {called} {victim}: choose another name")


def replaced_by(target: Path) -> Path | None:
    """Return the file that writing `target` would replace, if there is one.

    The path is resolved first: "new/../a.png" does not exist yet, but is "a.png" once "new" has been made.
    """
    real = Path(os.path.realpath(target))
    return real if real.exists() else None


def _file_id(path: Path) -> tuple[int, int]:
    """Return the device and the inode, which all links to a file share."""
    status = path.stat()
    return status.st_dev, status.st_ino
