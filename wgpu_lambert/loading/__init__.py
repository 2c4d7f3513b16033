"""Model files as scenes. A format's reader is imported when a file needs it."""

import os
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import LoadError, LoadWarning

if TYPE_CHECKING:
    from ..scene.scene import Scene

__all__ = ["AXES_RULES", "MATERIAL_RULES", "SUFFIXES", "load", "load_with_files", "may_have_attribute"]

_READERS = {
    ".3mf": "threemf.reader",
    ".dae": "collada.reader",
    ".glb": "gltf.reader",
    ".gltf": "gltf.reader",
    ".obj": "obj.reader",
    ".off": "off",
    ".pcd": "clouds.pcd",
    ".ply": "ply.reader",
    ".pts": "clouds.xyz",
    ".stl": "stl",
    ".xyz": "clouds.xyz",
    ".xyzn": "clouds.xyz",
    ".xyzrgb": "clouds.xyz",
}
SUFFIXES = tuple(_READERS)
"""The file suffixes that `load` reads, in lower case and with their dot."""

# The readers that give attributes, with how the names of those begin.
_ATTRIBUTE_PREFIXES = {"clouds.pcd": "", "clouds.xyz": "", "gltf.reader": "_", "ply.reader": ""}

AXES_RULES = ("y_up", "file")
MATERIAL_RULES = ("file", "lambert")

# What an odd number or a missing entry raises where a reader has no check for it. A bug can raise these too.
_UNEXPECTED_VALUES = (ArithmeticError, LookupError, RecursionError, ValueError)

PathLike = str | os.PathLike[str]


def load(
    path: PathLike,
    root: PathLike | None = None,
    lights: bool = False,
    axes: str = "y_up",
    materials: str = "file",
) -> Scene:
    """Read a glTF, GLB, OBJ, PLY, STL, OFF, 3MF, COLLADA, PCD or XYZ file as a `Scene`.

    The scene keeps the file's units and axes; COLLADA alone is put into metres and, unless
    `axes="file"`, turned Y up. `scene.up` says which way is up.
    Textures and other side files are read only from the model's folder or package, and from `root` if
    that is given. The file's lights are added only with `lights=True`; its cameras are in `scene.cameras`.
    Materials follow the file. With `materials="lambert"` they are a colour, a texture, emission and alpha
    under Lambert lighting, and no other map is read.

    Raises `LoadError`, naming the file and the cause. Warns with `LoadWarning` of each part that is
    left out or replaced, such as a missing texture.
    """
    return _load(path, [] if root is None else [root], lights, axes, materials)[0]


def load_with_files(
    path: PathLike,
    roots: Sequence[PathLike] = (),
    lights: bool = False,
    axes: str = "y_up",
    materials: str = "file",
) -> tuple[Scene, frozenset[Path]]:
    """Like `load` with any number of `roots`. Also return the resolved paths of the files that it read."""
    return _load(path, roots, lights, axes, materials)


def may_have_attribute(path: PathLike, name: str) -> bool:
    """Tell whether a file's format can hold an attribute of this name, without reading the file."""
    prefix = _ATTRIBUTE_PREFIXES.get(_READERS.get(Path(path).suffix.lower(), ""))
    return prefix is not None and name.startswith(prefix)


def _load(
    path: PathLike, roots: Sequence[PathLike], lights: bool, axes: str, materials: str
) -> tuple[Scene, frozenset[Path]]:
    import numpy as np

    from .._util.arrays import choice, flag
    from .files.source import Source

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
    for root in roots:
        if not Path(root).is_dir():
            raise ValueError(f"root must be a folder, and {os.fspath(root)!r} is not one")
    file, lights = Path(path), flag(lights, "lights")
    keeps_axes = choice(axes, "axes", AXES_RULES) == "file"
    follows_materials = choice(materials, "materials", MATERIAL_RULES) == "file"
    try:
        source = Source(file, [*map(Path, roots)], lights, keeps_axes, follows_materials)
        reader = _READERS.get(file.suffix.lower())
        if reader is None:
            raise LoadError(f"the name does not end in a known suffix ({', '.join(SUFFIXES)})")
        with np.errstate(all="ignore"):
            scene = import_module(f".{reader}", __name__).read(source.read_model(), source)
    except LoadError as error:
        raise LoadError(error.reason, file) from None
    except OSError as error:
        raise LoadError(error.strerror or str(error), file) from error
    except MemoryError:
        raise LoadError("there is not enough memory to load it", file) from None
    except _UNEXPECTED_VALUES as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise LoadError(
            f"the reader stopped ({type(error).__name__}: {cause}). "
            "If other programs open this file, that is a bug in wgpu-lambert",
            file,
        ) from error
    except LoadWarning:  # from a map that had to be decoded already, where warnings are errors
        raise
    except Exception as error:
        error.add_note(f"This is a bug in wgpu-lambert, met while loading {file}")
        raise
    for message in source.warnings:
        warnings.warn(LoadWarning(message, file), stacklevel=3)
    return scene, frozenset(source.files)
