"""Files are replaced whole, and only if they are ordinary ones."""

import os

import pytest

import wgpu_lambert as wl

CAMERA = wl.Camera.look_at((0, 0, 1))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")

    with pytest.raises(OSError, match="not an ordinary file"):
        wl.save_cameras(tmp_path / "pipe", CAMERA)
    assert (tmp_path / "pipe").is_fifo()


def test_a_failure_names_the_file_that_was_asked_for(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Permission denied", str(source), None, str(target))

    monkeypatch.setattr(os, "replace", refuse)

    with pytest.raises(PermissionError) as caught:
        wl.save_cameras(tmp_path / "cameras.json", CAMERA)
    assert (caught.value.filename, caught.value.filename2) == (str(tmp_path / "cameras.json"), None)
    assert not any(tmp_path.iterdir())
