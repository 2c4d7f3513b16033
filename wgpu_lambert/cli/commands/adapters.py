"""The `adapters` command."""

from argparse import Namespace

from ..._gpu.device.adapters import choose_adapter
from ...renderer import adapters
from ..messages import say


def run(_: Namespace) -> int:
    """List the adapters."""
    choose_adapter("")  # It names the driver to install, if there is no adapter or a GPU lacks one.
    for adapter in adapters():
        rasterizers = "hardware and compute rasterisers" if adapter.compute else "hardware rasteriser"
        say(f"{adapter.index}: {adapter.name} ({adapter.backend}, {adapter.kind}; {rasterizers})")
    return 0
