"""The `wgpu-lambert` command. Nothing heavy is imported until a command needs it."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..errors import DeviceError, LoadError
from .messages import complain, describe, show_warning
from .parser import parse

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default that of `sys.argv`, and return its exit status."""
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
    except SystemExit as stop:  # argparse's way to end after help or a mistake
        return int(stop.code or 0)
    if getattr(options, "adapter", None) is not None:
        os.environ["WGPU_LAMBERT_ADAPTER"] = options.adapter  # Worker processes read it too.
    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            return import_module(f".commands.{options.command}", __name__).run(options)
        except (DeviceError, ImportError, LoadError, MemoryError, OSError, ValueError) as error:
            complain(describe(error))
            return 1
        except KeyboardInterrupt:
            return 130
