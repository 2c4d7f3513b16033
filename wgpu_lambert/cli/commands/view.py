"""The `view` command."""

from argparse import Namespace

from ...viewer import show
from .. import animation_option
from ..library_arguments import appearance_of


def run(options: Namespace) -> int:
    """Show a model in a window until it is closed."""
    scene = appearance_of(options).load(options.model).scene
    known = scene.animations
    animation = animation_option.chosen(options.animation, known) or (0 if known else None)
    show(
        scene,
        size=options.size,
        lighting=options.lighting,
        title=options.model.name,
        surface=options.surface,
        animation=animation,
    )
    return 0
