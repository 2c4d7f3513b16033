"""The viewer in real JupyterLab, in a real browser, judged by the page's pixels and the saved notebook."""

import base64
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from tests.support.viewing import PATIENCE, eventually

BROWSER = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
pytestmark = [
    pytest.mark.window,
    pytest.mark.skipif(BROWSER is None, reason="needs chromium or google-chrome on the PATH"),
    pytest.mark.skipif(
        not (find_spec("jupyterlab") and find_spec("playwright")), reason="needs jupyterlab and playwright"
    ),
]

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
NO_NETWORK = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
)
NO_NEWS = {"@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False}}

# On blue, a square that is a quarter of the picture's height: red in front and green behind.
CELL = """import wgpu_lambert as wl
scene = wl.Scene(background="#0000ff")
for z, color in ((0.1, "#ff0000"), (-0.1, "#00ff00")):
    scene.add(wl.primitives.quad(), material=wl.Material(color=color, lighting="unlit"), position=(0, 0, z))
wl.show(scene, wl.Camera.orthographic((0, 0, 5), height=4), size=(600, 400))"""


def extent(png, color):
    """Return the (width, height) of the box round the pixels of a colour."""
    with Image.open(io.BytesIO(png)) as image:
        rows, columns = np.nonzero((np.array(image.convert("RGB")) == color).all(axis=-1))
    return (np.ptp(columns) + 1, np.ptp(rows) + 1) if len(rows) else (0, 0)


def write_notebook(path, cells, **metadata):
    path.write_text(json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}))


def saved_pictures(path):
    outputs = json.loads(path.read_text())["cells"][0]["outputs"]
    return [base64.b64decode(png) for output in outputs if (png := output.get("data", {}).get("image/png"))]


@pytest.fixture
def lab(tmp_path):
    """Yield a function that gives the address at which a JupyterLab of its own opens a notebook."""
    for name, settings in NO_NEWS.items():
        file = tmp_path / "settings" / f"{name.replace(':', '/')}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "IPYTHONDIR": "ipython",
    }
    token = secrets.token_hex()
    environment = os.environ | {name: str(tmp_path / folder) for name, folder in folders.items()}
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.extension_manager=readonly"
    command = [sys.executable, "-m", "jupyterlab", *options.split(), "--LabApp.news_url=None"]
    with (
        (tmp_path / "lab.log").open("w") as log,
        subprocess.Popen(
            command, cwd=tmp_path, env=environment | {"JUPYTER_TOKEN": token}, stdout=log, stderr=log
        ) as server,
    ):

        def address():
            assert server.poll() is None, (tmp_path / "lab.log").read_text()
            texts = (file.read_text() for file in tmp_path.glob("runtime/jpserver-*.json"))
            return next((json.loads(text)["url"] for text in texts if text), None)

        try:
            url = eventually(address, "the server")
            yield lambda name: f"{url}doc/tree/{name}?token={token}"
        finally:
            server.terminate()


@pytest.fixture
def page(tmp_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", *NO_NETWORK])
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        yield page
        page.screenshot(path=tmp_path / "last.png")  # to look at after a failure
        browser.close()


def test_the_view_turns_outlives_escape_fits_a_narrow_page_and_is_saved(lab, page, tmp_path):
    def sees(color, size):
        eventually(
            lambda: extent(page.screenshot(path=tmp_path / "page.png"), color) == size, f"{color} at {size}"
        )

    def drag_half_a_turn():
        box = page.locator(".renderview-view").bounding_box()
        page.mouse.move(box["x"] + 50, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 500, box["y"] + 50, steps=3)
        page.mouse.up()

    cell = {"cell_type": "code", "source": CELL, "metadata": {}, "outputs": [], "execution_count": None}
    write_notebook(tmp_path / "a.ipynb", [cell], kernelspec={"name": "python3", "display_name": "Python 3"})
    page.goto(lab("a.ipynb"))
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
    page.locator(".renderview-view").wait_for()
    sees(BLUE, (600, 400))  # once, and not again as the saved picture
    sees(RED, (100, 100))

    drag_half_a_turn()
    sees(GREEN, (100, 100))

    page.keyboard.press("q")
    page.keyboard.press("Escape")
    page.locator(".jp-mod-commandMode .jp-Cell:focus").wait_for()
    drag_half_a_turn()
    sees(RED, (100, 100))
    drag_half_a_turn()
    sees(GREEN, (100, 100))

    def saved_green_square():
        page.keyboard.press("Control+s")
        page.wait_for_timeout(1000)
        return [extent(png, GREEN) for png in saved_pictures(tmp_path / "a.ipynb")] == [(100, 100)]

    page.keyboard.press("Escape")
    eventually(saved_green_square, "the turned view in the file")
    write_notebook(tmp_path / "b.ipynb", json.loads((tmp_path / "a.ipynb").read_text())["cells"])

    page.set_viewport_size({"width": 400, "height": 900})

    def whole_picture():
        shot = page.screenshot(path=tmp_path / "narrow.png")
        (width, height), square = extent(shot, BLUE), extent(shot, GREEN)
        is_whole = 250 < width < 400 and abs(width - 1.5 * height) <= 2
        return is_whole and np.allclose(square, height / 4, rtol=0, atol=2)

    eventually(whole_picture, "the whole picture on a narrow page")

    page.set_viewport_size({"width": 1200, "height": 900})
    page.goto(lab("b.ipynb"))
    page.locator(".jp-Dialog select").select_option(label="No Kernel")
    page.locator(".jp-Dialog .jp-mod-accept").click()
    sees(GREEN, (100, 100))
    assert page.locator(".renderview-view").count() == 0
