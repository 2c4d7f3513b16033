"""Pictures and the viewer in a real Jupyter kernel. The tests play the browser's part."""

import base64
import io
import sys
import time

import numpy as np
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from PIL import Image

from tests.support.sliding_square import write_sliding_square

PATIENCE = 90  # seconds
RED, GREEN, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 0)

SCENE = """
import wgpu_lambert as wl
scene = wl.Scene(background=(0, 0, 0))
for z, color in ((0.1, "#ff0000"), (-0.1, "#00ff00")):
    scene.add(wl.primitives.quad(), material=wl.Material(color=color, lighting="unlit"), position=(0, 0, z))
camera = wl.Camera.orthographic((0, 0, 5), height=4)
"""


def picture(data):
    with Image.open(io.BytesIO(data)) as image:
        return np.array(image.convert("RGB"))


class Notebook:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client
        self.canvas = None

    def messages(self):
        deadline = time.monotonic() + PATIENCE
        while True:
            message = self.client.get_iopub_msg(timeout=max(deadline - time.monotonic(), 0))
            assert message["msg_type"] != "error", "\n".join(message["content"]["traceback"])
            yield message

    def run(self, code):
        """Run a cell and return its messages."""
        request, seen = self.client.execute(code), []
        for message in self.messages():
            if message["parent_header"].get("msg_id") == request:
                seen.append(message)
                if message["content"].get("execution_state") == "idle":
                    return seen

    def shown_picture(self, code):
        (result,) = (message for message in self.run(code) if message["msg_type"] == "execute_result")
        return picture(base64.b64decode(result["content"]["data"]["image/png"]))

    def show(self, code):
        """Run a cell that shows a viewer, and put it on a page at 160 x 160 pixels."""
        contents = [message["content"] for message in self.run(code)]
        (self.canvas,) = (
            each["comm_id"] for each in contents if "_esm" in each.get("data", {}).get("state", {})
        )
        views = [each.get("data", {}).get("application/vnd.jupyter.widget-view+json") for each in contents]
        (box,) = (each for each in contents if f"IPY_MODEL_{self.canvas}" in str(each))
        assert [view["model_id"] for view in views if view].count(box["comm_id"]) == 1
        self.event("resize", width=160, height=160, pwidth=160, pheight=160, ratio=1)
        self.send(method="update", state={"_has_visible_views": True})

    def send(self, **data):
        message = self.client.session.msg("comm_msg", {"comm_id": self.canvas, "data": data})
        self.client.shell_channel.send(message)

    def event(self, kind, **fields):
        self.send(method="custom", content={"type": kind, "timestamp": 0, "modifiers": [], **fields})

    def wait_for_square(self, color, left):
        """Take frames until a lossless one has 40 x 40 pixels of `color` at row 60."""
        expected = np.zeros((160, 160), bool)
        expected[60:100, left : left + 40] = True
        for message in self.messages():
            frame = message["content"].get("data", {}).get("content", {})
            if frame.get("type") == "framebufferdata" and message["content"]["comm_id"] == self.canvas:
                feedback = {
                    "index": frame["index"],
                    "timestamp": frame["timestamp"],
                    "localtime": time.time(),
                }
                self.send(method="update", state={"_frame_feedback": feedback})
                if ((picture(message["buffers"][0]) == color).all(-1) == expected).all():
                    return

    def wait_for_text(self, text):
        for message in self.messages():
            outputs = message["content"].get("data", {}).get("state", {}).get("outputs", ())
            if any(text in output["text"] for output in outputs):
                return


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # leaves only this interpreter's own kernel
        connection_file=str(folder / "connection.json"),
        transport="tcp" if sys.platform == "win32" else "ipc",
    )
    manager.start_kernel(cwd=str(folder), extra_arguments=[f"--ipython-dir={folder}"])
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(PATIENCE)
        yield Notebook(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_frame_shows_as_its_picture(notebook):
    shown = notebook.shown_picture(SCENE + "wl.render(scene, camera, size=(48, 32))")

    expected = np.zeros((32, 48, 3))
    expected[12:20, 20:28] = RED
    np.testing.assert_array_equal(shown, expected)


def test_a_batch_shows_as_a_contact_sheet(notebook):
    eyes = [(0, 0, 5), (0, 0, -5), (0, 0, -5), (0, 0, 5)]

    shown = notebook.shown_picture(SCENE + f"wl.render(scene, wl.Camera.orthographic({eyes}, height=4), 32)")

    assert shown.shape == (64, 64, 3)
    np.testing.assert_array_equal(shown[16::32, 16::32], [[RED, GREEN], [GREEN, RED]])


def test_the_viewer_answers_a_drag_a_key_and_a_later_cell(notebook):
    notebook.show(SCENE + "wl.show(scene, camera, size=160)")
    notebook.wait_for_square(RED, left=60)

    for kind, x in (("down", 0), ("move", 450), ("up", 450)):  # half a turn
        notebook.event(f"pointer_{kind}", x=x, y=5, button=1, buttons=[1])
    notebook.wait_for_square(GREEN, left=60)

    for key in ("Escape", "q", "c"):  # Neither of the first two closes it.
        notebook.event("key_down", key=key)
    notebook.wait_for_text("eye=(0.0, 0.0, -5.0)")

    for kind in ("down", "up"):
        notebook.event(f"pointer_{kind}", x=80, y=70, button=1, buttons=[1])
    notebook.wait_for_text("node 1, face")

    notebook.client.execute("scene.nodes[1].position = (1, 0, -0.1)")
    notebook.wait_for_square(GREEN, left=20)
    notebook.event("close")


def test_a_cell_can_be_interrupted_while_a_viewer_is_open(notebook):
    notebook.show(SCENE + "wl.show(scene, camera, size=160)")
    notebook.wait_for_square(RED, left=60)
    notebook.client.execute("""
import time
try:
    print("waiting", flush=True)
    while True:
        time.sleep(0.01)
except KeyboardInterrupt:
    scene.nodes[0].position = (1, 0, 0.1)
""")
    next(message for message in notebook.messages() if message["msg_type"] == "stream")

    notebook.manager.interrupt_kernel()

    notebook.wait_for_square(RED, left=100)
    notebook.event("close")


def test_an_exception_in_update_is_shown_under_the_viewer(notebook):
    notebook.show(SCENE + "divisor = 1\nwl.show(scene, camera, size=160, update=lambda seconds: 1 / divisor)")
    notebook.wait_for_square(RED, left=60)

    notebook.client.execute("divisor = 0")

    notebook.wait_for_text("ZeroDivisionError")


def test_an_animation_is_stepped_and_played_by_keys(notebook, tmp_path):
    path = write_sliding_square(tmp_path / "a.glb", seconds=0.16)  # 20 pixels a frame
    notebook.show(SCENE + f"wl.show(wl.load({str(path)!r}), camera)")
    notebook.wait_for_square(RED, 60)

    for key in (" ", "r", "ArrowRight", "ArrowRight"):
        notebook.event("key_down", key=key)

    notebook.wait_for_square(RED, 80)
