"""The viewer as a Jupyter widget, driven by the kernel's event loop."""

import traceback

import ipywidgets
from IPython.display import display
from rendercanvas.anywidget import RenderCanvas, loop
from rendercanvas.utils.asyncs import sleep

from ..viewer import Viewer
from .canvas_link import CanvasLink

_FRAMES_PER_SECOND = 60


def run(viewer: Viewer) -> None:
    """Display `viewer` under the current cell and return; it runs until it is closed."""
    canvas = RenderCanvas(size=viewer.size, max_fps=_FRAMES_PER_SECOND)
    canvas.set_closable(True)
    link = CanvasLink(canvas, viewer, keys_can_close=False)
    # What is printed after the cell has ended would otherwise land under some other cell, or nowhere.
    output = ipywidgets.Output()
    viewer.report = lambda text: output.append_stdout(text + "\n")

    async def keep_ticking() -> None:
        try:
            while not canvas.get_closed():
                # Idle while off the page, or each rerun of the cell would leave an animation running.
                if canvas._has_visible_views:
                    link.tick()
                    if viewer.stale:
                        canvas.request_draw()
                await sleep(1 / _FRAMES_PER_SECOND)
        except Exception:  # `show` has returned, so there is no caller to raise it to
            output.append_stderr(traceback.format_exc())
            canvas.close()

    display(canvas, output)  # type: ignore[no-untyped-call]
    loop.add_task(keep_ticking)
