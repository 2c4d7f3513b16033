"""Joins a viewer to a rendercanvas canvas of any kind."""

from collections.abc import Callable
from typing import Any

import wgpu
from rendercanvas import BaseRenderCanvas

from ..._util.text import printable
from ...errors import DeviceError
from ..controls import Controls
from ..navigation.gestures import Event
from ..viewer import Viewer

_EVENTS = ("pointer_down", "pointer_move", "pointer_up", "double_click", "wheel", "key_down")


class CanvasLink:
    """Passes a canvas's events and draw requests to a viewer.

    rendercanvas only logs an exception in a callback, so those are caught here and raised by `tick`.
    """

    def __init__(self, canvas: BaseRenderCanvas, viewer: Viewer, keys_can_close: bool = True) -> None:
        self._canvas = canvas
        self._viewer, self._controls = viewer, Controls(viewer, keys_can_close)
        self._title: str | None = None
        self._failure: Exception | None = None
        self._context = canvas.get_wgpu_context()
        self._follow_title()
        if not viewer.load_error:
            viewer.flash("H shows the keys")
        canvas.add_event_handler(self._on_event, *_EVENTS)
        canvas.request_draw(lambda: self._keeping_errors(self._draw))

    def tick(self) -> None:
        """Let the viewer catch up, and raise whatever went wrong since the last tick."""
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure
        if self._viewer.closed:
            self._canvas.close()
        elif not self._canvas.get_closed():
            self._viewer.tick()
            self._follow_title()

    def _follow_title(self) -> None:
        if (title := self._viewer.title) != self._title:
            self._title = title
            self._canvas._rc_set_title(printable(title))  # set_title would expand "$fps" in a file's name

    def _on_event(self, event: Event) -> None:
        if all(size := self._canvas.get_physical_size()):  # the event may come before the draw after a resize
            self._viewer.resize(size, self._canvas.get_pixel_ratio())
        self._keeping_errors(self._controls.handle, event)

    def _draw(self) -> None:
        device = self._viewer.renderer.device
        check_size(self._canvas.get_physical_size(), device)
        if self._context.get_configuration() is None:
            # The frame is already sRGB, and an -srgb surface would encode it again. A surface that offers
            # an -srgb format offers the plain one too.
            format = self._context.get_preferred_format(device.adapter).removesuffix("-srgb")
            self._context.configure(device=device, format=format)
        target: Any = self._context.get_current_texture()
        self._viewer.resize((target.width, target.height), self._canvas.get_pixel_ratio())
        self._viewer.draw(target)

    def _keeping_errors(self, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except wgpu.DrawCancelled:  # the window is covered or in mid-resize: try again later
            self._viewer.stale = True
            raise
        except Exception as failure:
            self._failure = self._failure or failure


def check_size(size: tuple[int, int], device: wgpu.GPUDevice) -> None:
    """Refuse a surface larger than the device's textures, on which wgpu would abort the process."""
    limit = device.limits["max-texture-dimension-2d"]
    if max(size) > limit:
        raise DeviceError(
            f"size {size[0]} x {size[1]} is too large for a window: the limit is {limit} a side"
        )
