"""The `demo` command."""

from argparse import Namespace

from ...viewer import demo


def run(options: Namespace) -> int:
    """Show the demo, or with no display write it as a picture."""
    demo(options.size)
    return 0
