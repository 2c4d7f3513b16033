"""The `view` command."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from ...scene.animation.playing import Animations
from ...scene.scene import Scene
from ...viewer import show
from ...viewer.content.playlist import PlaylistEntry
from .. import animation_option
from ..library_arguments import appearance_of


def run(options: Namespace) -> int:
    """Show models in a window, one at a time, until it is closed."""
    appearance = appearance_of(options)

    def load(path: Path) -> tuple[Scene, Animations]:
        scene = appearance.load(path).scene
        known = scene.animations
        return scene, animation_option.chosen(options.animation, known) or (0 if known else None)

    open_window = partial(show, size=options.size, lighting=options.lighting, surface=options.surface)
    first, *others = options.models
    if others:
        open_window([PlaylistEntry(path.name, partial(load, path)) for path in options.models])
    else:  # A bad file is then named even where there is no display.
        scene, animation = load(first)
        open_window(scene, title=first.name, animation=animation)
    return 0
