"""`python -m wgpu_lambert` is the `wgpu-lambert` command."""

import sys

from ._gpu.device.process import claim_process
from .cli import main


def run() -> None:
    """Run the command as a program of its own. `cli.main` runs it inside another program."""
    claim_process()
    sys.exit(main())


if __name__ == "__main__":
    run()
