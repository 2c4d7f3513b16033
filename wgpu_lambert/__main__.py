"""`python -m wgpu_lambert` is the `wgpu-lambert` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
