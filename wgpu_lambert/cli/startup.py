"""Get to a first picture sooner: open the device while the model is still being read."""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .._gpu.device import process


@contextmanager
def opening_device() -> Iterator[None]:
    """Run the block while a thread opens the shared renderer. Loading a driver does not hold the GIL."""
    is_fresh_process = process.is_ours and "numpy" not in sys.modules
    if is_fresh_process:
        # OpenBLAS's idle threads spin, which takes cores from a software renderer.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.disable()  # Importing makes many objects and little garbage, so collecting would only waste time.
    from ..renderer import shared_renderer

    if is_fresh_process:
        gc.freeze()
        gc.enable()

    def open_quietly() -> None:
        with suppress(Exception):  # It is raised again where the renderer is first needed.
            shared_renderer()

    thread = threading.Thread(target=open_quietly)
    thread.start()
    try:
        yield
    finally:
        thread.join()
