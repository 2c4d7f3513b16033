"""Finds where a viewer can be shown: a notebook or a desktop.

`rendercanvas.auto` is not used, because under SSH it draws in the terminal even where a window would open.
"""

import sys
import threading
import warnings
from collections.abc import Callable
from importlib.util import find_spec

from ...errors import DeviceError
from ..viewer import Viewer


class NoDisplayError(DeviceError):
    """There is nowhere to open a window."""


def find_host() -> Callable[[Viewer], None]:
    """Return the function that shows a viewer here."""
    ipython = sys.modules.get("IPython")
    in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    if in_notebook and find_spec("anywidget") and find_spec("simplejpeg"):
        from . import notebook

        return notebook.run
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        # Trying anyway would abort the process.
        raise DeviceError("macOS opens windows only from the main thread")
    if not _can_open_windows():
        widget = ", or install 'wgpu-lambert[notebook]' for a viewer in the notebook" if in_notebook else ""
        raise NoDisplayError(
            "there is no display to open a window on: save a picture with "
            f'`wgpu-lambert render MODEL -o out.png` or wl.render(scene).save("out.png"){widget}'
        )
    from . import window

    return window.run


def _can_open_windows() -> bool:
    try:
        import glfw
    except ImportError:  # its shared library does not load on some bare servers
        return False
    with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
        return bool(glfw.init())
