"""Find the models under a folder, in memory that does not grow with their number."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..loading import SUFFIXES


def find_models(folder: Path, skip: Path) -> Iterator[str]:
    """Yield each model's path under `folder`, with forward slashes.

    Links are followed, unless they lead in a circle. Hidden names (which include the "._a.obj" that
    macOS leaves in archives) and the folder `skip` are left out.
    """
    return _walk(str(folder), "", frozenset({str(skip.resolve())}))


def is_hidden(name: str) -> bool:
    """Tell whether an entry of a folder is the system's or a program's own."""
    return name.startswith(".") or name == "lost+found"


def _walk(directory: str, prefix: str, closed: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(directory)
    if real in closed:
        return
    with os.scandir(directory) as entries:
        for entry in entries:
            if is_hidden(entry.name):
                continue
            # Unlike entry.is_dir(), os.path.isdir does not raise on a link that leads to itself.
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", closed | {real})
            elif os.path.splitext(entry.name)[1].lower() in SUFFIXES:
                yield prefix + entry.name
