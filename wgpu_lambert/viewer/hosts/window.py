"""A desktop window and the loop that drives it.

rendercanvas's own loop caps the frame rate, logs exceptions and carries on, and answers Ctrl-C by destroying
the surface from inside a signal handler, perhaps in mid-draw. So this module runs a loop of its own.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from string import ascii_lowercase
from typing import Any

import glfw
from rendercanvas.base import BaseCanvasGroup
from rendercanvas.glfw import GlfwRenderCanvas

from ...errors import DeviceError
from ...renderer import Renderer
from ..viewer import Viewer
from .canvas_link import CanvasLink

_ASSUMED_REFRESH_RATE = 60  # Hz, where no monitor reports one


class _Window(GlfwRenderCanvas):  # type: ignore[misc]
    _rc_canvas_group = BaseCanvasGroup(None)  # a group with no loop, so that rendercanvas schedules nothing
    needs_redraw = True

    def request_draw(self, draw_function: Callable[[], None] | None = None) -> None:
        super().request_draw(draw_function)
        self.needs_redraw = True

    def _on_key(self, window: Any, key: int, scancode: int, action: int, mods: int) -> None:
        # GLFW names keys by their place on a US keyboard, so A on a French one would arrive as Q and quit.
        # The letter that is printed on the key is passed on instead.
        label = glfw.get_key_name(key, scancode) or ""
        is_letter = len(label) == 1 and label in ascii_lowercase
        if glfw.KEY_KP_0 <= key <= glfw.KEY_KP_9:  # rendercanvas has no names for the keypad's digits
            key += glfw.KEY_0 - glfw.KEY_KP_0
        super()._on_key(window, ord(label.upper()) if is_letter else key, scancode, action, mods)

    def step(self, link: CanvasLink, viewer: Viewer) -> None:
        """Take the pending events, and draw if anything has changed."""
        size = self.get_size_info()
        self._process_events()
        link.tick()
        self.needs_redraw |= size != self.get_size_info()
        if (self.needs_redraw or viewer.stale) and not self._is_minimized:
            self.needs_redraw = False
            self.force_draw()

    def check_adapter(self, renderer: Renderer) -> None:
        """Refuse an adapter that cannot reach this display, on which wgpu would abort the process."""
        # wgpu-py has no public way to ask. When the driver offers nothing, it fills in exactly these values.
        offered = self.get_wgpu_context()._wgpu_context._get_capabilities(renderer.device.adapter)
        if offered["present_modes"] == ["fifo"] and offered["formats"] == ["bgra8unorm-srgb", "bgra8unorm"]:
            raise DeviceError(
                f"{renderer.info.name} ({renderer.info.backend}) cannot draw to this display. Set "
                "WGPU_LAMBERT_ADAPTER to another from `wgpu-lambert adapters`, or use `render` instead."
            )


def run(viewer: Viewer) -> None:
    """Show `viewer` until its window closes."""
    with _deferred_interrupt() as interrupted, closing(_Window(size=viewer.size, title=None)) as window:
        window.check_adapter(viewer.renderer)
        link = CanvasLink(window, viewer)
        # Presenting a frame usually waits for the display's refresh. The sleep below sets the same pace
        # while nothing is drawn, and on displays where presenting does not wait.
        rates = [glfw.get_video_mode(monitor).refresh_rate for monitor in glfw.get_monitors()]
        period = 1 / (max(rates, default=0) or _ASSUMED_REFRESH_RATE)
        due = time.perf_counter()
        while not window.get_closed() and not interrupted:
            window.step(link, viewer)
            now = time.perf_counter()
            due = max(due + period, now)
            time.sleep(due - now)


@contextmanager
def _deferred_interrupt() -> Iterator[list[int]]:
    """Put off the first Ctrl-C until the block ends, since Python drops one that is raised in a finaliser.

    Yields a list that becomes non-empty on Ctrl-C. A second one acts at once, in case a callback hangs.
    """
    received: list[int] = []
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield received
        return

    def note(number: int, _frame: Any) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield received
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if received:
        raise KeyboardInterrupt
