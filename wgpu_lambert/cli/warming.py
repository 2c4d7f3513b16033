"""Open the device while the model is still being read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def opening_device() -> Iterator[None]:
    """Run the block while a thread opens the shared renderer. Loading a driver does not hold the GIL."""
    from ..renderer import shared_renderer

    def open_quietly() -> None:
        with suppress(Exception):  # It is raised again where the renderer is first needed.
            shared_renderer()

    thread = threading.Thread(target=open_quietly)
    thread.start()
    try:
        yield
    finally:
        thread.join()
