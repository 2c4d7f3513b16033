"""The `turntable` command."""

from argparse import Namespace
from pathlib import Path

from .. import animation_option, output_paths
from ..library_arguments import appearance_of, given
from ..messages import complain, say
from ..startup import opening_device


def run(options: Namespace) -> int:
    """Write one model turning round."""
    with opening_device():
        from ...dataset.turntable import save_turntable
        from ...scene.animation.playing import listed

        if options.output is None or output_paths.is_folder(options.output):
            folder = None if options.output is None else Path(options.output)
            target = output_paths.in_folder(folder, [options.model], {"color": ".gif"})[0].path("color")
        else:
            target = Path(options.output)
        model = appearance_of(options).load(options.model)
        output_paths.check_targets([target], model.files)
        arguments = given(
            options, "frames", "size", "fps", "elevation", "azimuth", "fov", "orthographic", "antialias"
        )
        known = model.scene.animations
        animation = animation_option.chosen(options.animation, known)
        save_turntable(model.scene, target, animation=animation, spin=options.spin, **arguments)
    if known and animation is None:
        complain(f"{options.model} is shown still: --animation [NAME] plays {listed(known)}", "note")
    say(target)
    return 0
