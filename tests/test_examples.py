"""Every example runs and writes a picture of something."""

import logging
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.stem)
def test_an_example_writes_the_picture_that_it_names(script, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)

    namespace = runpy.run_path(str(script), run_name="__main__")

    (written,) = tmp_path.iterdir()
    assert written.name == f"{script.stem}.png"
    assert written.name in namespace["__doc__"]
    with Image.open(written) as image:
        pixels = np.array(image.convert("RGBA"))
    assert (pixels[..., 3] == 255).all()
    assert (pixels != pixels[0, 0]).any(axis=-1).mean() > 0.1
    assert len(np.unique(pixels.view(np.uint32))) > 100
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
