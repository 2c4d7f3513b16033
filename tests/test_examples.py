"""Every example runs, writes a picture of something, and on lavapipe keeps its look."""

import logging
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support import reference_pictures

EXAMPLES = Path(__file__).parent.parent / "examples"

each_example = pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def no_arguments(monkeypatch):
    """An example would otherwise take pytest's arguments for its own."""
    monkeypatch.setattr(sys, "argv", ["example"])


@each_example
def test_an_example_writes_the_picture_that_it_names(script, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)

    namespace = runpy.run_path(str(script), run_name="__main__")

    (written,) = tmp_path.iterdir()
    assert written.name == f"{script.stem}.png"
    assert written.name in namespace["__doc__"]
    with Image.open(written) as image:
        pixels = np.array(image.convert("RGBA"))
    if "clear background" in namespace["__doc__"]:
        assert not pixels[[0, -1], :, 3].any() and not pixels[:, [0, -1], 3].any()
    else:
        assert (pixels[..., 3] == 255).all()
    assert (pixels != pixels[0, 0]).any(axis=-1).mean() > 0.1
    assert len(np.unique(pixels.view(np.uint32))) > 100
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


@pytest.fixture
def picture_of(tmp_path, monkeypatch):
    """A function that runs an example on a given renderer, and returns the image that it writes."""

    def run(script, renderer):
        if "llvmpipe" not in renderer.info.name:
            pytest.skip(
                "the reference pictures are lavapipe's, and other adapters filter and round otherwise"
            )
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(wl, "render", renderer.render)
        runpy.run_path(str(script), run_name="__main__")
        with Image.open(f"{script.stem}.png") as image:
            return image.copy()

    return run


@each_example
def test_an_example_looks_like_its_reference_picture(script, renderer, each_rasterizer, picture_of, tmp_path):
    picture = picture_of(script, renderer)

    if reference_pictures.RENEWING and each_rasterizer == "hardware":
        reference_pictures.renew(script.stem, picture)
    reference_pictures.assert_looks_like(script.stem, picture, tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("intensity=0.9,", "intensity=0.87,", id="a light 3% dimmer"),
        pytest.param(
            "direction=(-1.6, -2, -1)", "direction=(-1.57, -2, -1.046)", id="shadows moved 1 degree"
        ),
        pytest.param("texture=pixel_art", "color=tuple(wood.mean(axis=(0, 1)))", id="a texture lost"),
    ],
)
def test_a_small_change_fails_and_leaves_a_picture_of_the_difference(
    old, new, hardware, picture_of, tmp_path
):
    script = tmp_path / "textured_model.py"
    script.write_text((EXAMPLES / script.name).read_text().replace(old, new))
    picture = picture_of(script, hardware)

    with pytest.raises(AssertionError, match=r"textured_model-difference\.png"):
        reference_pictures.assert_looks_like(script.stem, picture, tmp_path)
    assert (tmp_path / "textured_model-difference.png").is_file()
