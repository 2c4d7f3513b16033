"""The viewer as a Jupyter widget, driven by the kernel's event loop."""

import base64
import math
import time
import traceback

import ipywidgets
from IPython.display import DisplayHandle, display
from rendercanvas.anywidget import CSS, JS, RenderCanvas, loop
from rendercanvas.utils.asyncs import sleep

from ...output import saving
from ..viewer import Viewer
from .canvas_link import CanvasLink

_FRAMES_PER_SECOND = 60
_SETTLING_SECONDS = 1.0  # for which the view must stay the same before the notebook's picture is renewed
_ROOM = "(100cqw - 4px)"  # the width of the cell's output, less the view's border

_STYLE = """
.wgpu-lambert-view { container-type: inline-size; width: 100%; }
/* The picture that is saved with the notebook is the next output. It shows once the view has gone. */
.jp-OutputArea-child:has(.wgpu-lambert-view .renderview-view) + .jp-OutputArea-child { display: none; }
"""

# The view takes the keyboard through a hidden input, far from its cell, which keeps every key to itself.
_LEAVE_ON_ESCAPE = """
document.addEventListener('keydown', (event) => {
  const view = document.querySelector('.wgpu-lambert-view .has-focus')
  if (view && event.key === 'Escape') {
    event.target.blur()
    view.closest('[tabindex]')?.focus({ preventScroll: true })
  }
}, true)
"""


class _CellCanvas(RenderCanvas):  # type: ignore[misc]
    _esm, _css = JS + _LEAVE_ON_ESCAPE, CSS + _STYLE

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__(size=size, max_fps=_FRAMES_PER_SECOND)
        width, height = size
        self.add_class("wgpu-lambert-view")
        self.set_css_width(f"min({width}px, {_ROOM})")
        self.set_css_height(f"min({height}px, {_ROOM} * {height / width})")


class _SavedPicture:
    """An ordinary output with a PNG of the view, since a widget shows nothing without its kernel."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._handle = viewer, DisplayHandle()  # type: ignore[no-untyped-call]
        self._png, self._due = saving.png(viewer.picture()), math.inf

    def display(self, update: bool = False) -> None:
        """Put it under the current cell, or `update` it where it is."""
        data = {"image/png": base64.b64encode(self._png).decode(), "text/plain": f"<{self._viewer.title}>"}
        metadata = {"image/png": {"width": round(self._viewer.size[0] / self._viewer.pixel_ratio)}}
        self._handle.display(data, metadata=metadata, raw=True, update=update)  # type: ignore[no-untyped-call]

    def follow(self, has_changed: bool) -> None:
        """Renew it once the view has come to rest."""
        if has_changed:
            self._due = time.monotonic() + _SETTLING_SECONDS
        elif time.monotonic() > self._due:
            old, self._png, self._due = self._png, saving.png(self._viewer.picture()), math.inf
            if self._png != old:
                self.display(update=True)


def run(viewer: Viewer) -> None:
    """Display `viewer` under the current cell and return; it runs until it is closed."""
    saved, canvas = _SavedPicture(viewer), _CellCanvas(viewer.size)
    link = CanvasLink(canvas, viewer, keys_can_close=False)
    # What is printed after the cell has ended would otherwise land under some other cell, or nowhere.
    output = ipywidgets.Output()
    viewer.report = lambda text: output.append_stdout(text + "\n")

    async def keep_ticking() -> None:
        try:
            while not canvas.get_closed():
                # Idle while off the page, or each rerun of the cell would leave an animation running.
                if is_visible := canvas._has_visible_views:
                    canvas.set_closable(True)  # The page heeds this only once the view is on it.
                    link.tick()
                    if viewer.stale:
                        canvas.request_draw()
                saved.follow(is_visible and viewer.stale)
                await sleep(1 / _FRAMES_PER_SECOND)
        except Exception:  # `show` has returned, so there is no caller to raise it to
            output.append_stderr(traceback.format_exc())
            canvas.close()

    widget = ipywidgets.VBox([canvas, output])._repr_mimebundle_()
    display(widget | {"text/plain": "Run the cell for a view that you can turn."}, raw=True)  # type: ignore[no-untyped-call]
    saved.display()
    loop.add_task(keep_ticking)
