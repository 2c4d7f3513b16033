"""Files are replaced whole, and only if they are ordinary ones."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert.output import saving
from wgpu_lambert.viewer import screenshot

CAMERA = wl.Camera.look_at((0, 0, 1))
NOISE = np.random.default_rng(0).integers(0, 256, (50, 50, 4), dtype=np.uint8)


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


@contextmanager
def files_ending_at(size):
    """Make the system refuse each byte of a file past `size`, after a short write as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def save_by_suffix(path):
    if path.suffix == ".json":
        wl.save_cameras(path, CAMERA)
    elif path.stem == "turn":
        wl.save_turntable(wl.primitives.cube(), path, frames=3, size=48)
    else:
        saving.write(path, "color", NOISE, None)


@pytest.mark.parametrize(
    "name", ["a.npy", "a.png", "a.jpg", "a.webp", "cameras.json", "turn.gif", "turn.webp", "turn.mp4"]
)
def test_a_write_that_fails_anywhere_names_the_file_and_leaves_the_old_one(tmp_path, name):
    path = tmp_path / name
    save_by_suffix(path)
    whole = path.stat().st_size
    path.write_bytes(b"old")

    for size in (whole - 1, whole - 40, whole // 2, 0):
        with pytest.raises(OSError) as caught, files_ending_at(size):
            save_by_suffix(path)

        assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
        assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {name: b"old"}


def test_a_screenshot_that_cannot_be_finished_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = screenshot.save(NOISE[..., :3], "shot")

    with pytest.raises(OSError, match=r"shot-2\.png"), files_ending_at(first.stat().st_size - 1):
        screenshot.save(NOISE[..., :3], "shot")
    assert list(Path().iterdir()) == [Path("shot.png")]


@pytest.mark.parametrize("values", [NOISE, NOISE[::2, :, 1].T, NOISE[..., 0] > 99, NOISE[:0] / 3])
def test_numpy_reads_an_array_as_it_was(tmp_path, values):
    saving.write(tmp_path / "a.npy", "depth", values, None)

    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), values, strict=True)


def test_a_new_file_is_on_the_disk_before_the_old_one_goes(tmp_path, monkeypatch):
    path, seen = tmp_path / "a.npy", []
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", lambda file: seen.append((os.fstat(file).st_size, path.read_bytes())))

    saving.write(path, "color", NOISE[:2], None)

    assert seen == [(128 + 2 * 50 * 4, b"old")]  # The header is padded to a multiple of 64 bytes.
