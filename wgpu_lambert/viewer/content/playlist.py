"""The models that the viewer steps through. Only the one that is shown is kept in memory."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...renderer import as_scene
from ...scene.animation.playing import Animations
from ...scene.scene import Scene


class PlaylistEntry(NamedTuple):
    """A model's name, which may be empty, and what loads its scene and says which animation plays at once."""

    name: str
    load: Callable[[], tuple[Scene, Animations]]


def playlist_of(given: Any, animation: Animations = None) -> list[PlaylistEntry]:
    """Return an entry for a scene, a path or a mesh, or for each of several."""
    things = list(given) if isinstance(given, list | tuple | Iterator) else [given]
    if not things:
        raise ValueError("scene is an empty list: give at least one model")
    return [_entry(thing, animation) for thing in things]


def _entry(thing: Any, animation: Animations) -> PlaylistEntry:
    if isinstance(thing, PlaylistEntry):
        return thing
    if isinstance(thing, str | os.PathLike):
        # A notebook may change its folder before the file is reached.
        return PlaylistEntry(Path(thing).name, partial(_load, Path(thing).absolute(), animation))
    scene = as_scene(thing)
    return PlaylistEntry("", lambda: (scene, animation))


def _load(path: Path, animation: Animations) -> tuple[Scene, Animations]:
    scene = as_scene(path)
    return scene, 0 if animation is None and scene.animations else animation
