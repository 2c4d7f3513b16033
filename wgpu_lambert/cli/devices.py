"""The commands that write no files of the user's: `view`, `demo` and `adapters`."""

from argparse import Namespace

from .messages import say
from .options import appearance_of


def view(options: Namespace) -> int:
    """Show a model in a window until it is closed."""
    from .. import viewer

    scene = appearance_of(options).load(options.model).scene
    viewer.show(scene, size=options.size, lighting=options.lighting, title=options.model.name)
    return 0


def demo(options: Namespace) -> int:
    """Show the demo, or with no display write it as a picture."""
    from .. import viewer

    viewer.demo(options.size)
    return 0


def adapters(_: Namespace) -> int:
    """List the adapters."""
    from .. import renderer
    from .._gpu.device.adapters import choose_adapter

    choose_adapter("")  # It names the driver to install, if there is no adapter or a GPU lacks one.
    for adapter in renderer.adapters():
        rasterizers = "hardware and compute rasterisers" if adapter.compute else "hardware rasteriser"
        say(f"{adapter.index}: {adapter.name} ({adapter.backend}, {adapter.kind}; {rasterizers})")
    return 0
