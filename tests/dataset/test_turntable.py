"""Turntables, decoded again and compared with the orbit that they show."""

import sys

import av
import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.small_models import write_box, write_textured_square
from tests.support.videos import decoded
from wgpu_lambert.cli import main
from wgpu_lambert.dataset.turntable import save_turntable

SIZE = (96, 64)


@pytest.fixture
def scene():
    scene = wl.Scene()
    scene.add(wl.primitives.sphere(), material=wl.Material(color=(0.9, 0.5, 0.2)), position=(0.5, 0, 0))
    scene.add(wl.primitives.cube(), material=wl.Material(color=(0.2, 0.4, 0.9)), position=(-0.5, 0, 0))
    return scene


def orbit(scene, count):
    return wl.render(scene, wl.Camera.orbit(scene, count, size=SIZE))


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".mp4"])
def test_each_format_shows_the_orbit_at_the_rate_asked(scene, tmp_path, suffix):
    scene.background = "#336699"
    save_turntable(scene, tmp_path / f"turn{suffix}", frames=6, size=SIZE, fps=30)

    frames, seconds = decoded(tmp_path / f"turn{suffix}")

    assert seconds == pytest.approx(0.2, abs=1e-3)  # though a GIF cannot hold one frame's 33.3 ms
    errors = np.abs(frames.astype(int) - orbit(scene, 6).color)
    assert errors.mean(axis=(1, 2, 3)).max() < 3  # The encoders are lossy; a neighbouring view is over 10.
    assert errors[:, 0, 0].max() <= 3


def test_a_gif_is_exactly_white_round_the_model_and_shades_without_bands(scene, tmp_path):
    save_turntable(scene, tmp_path / "turn.gif", frames=4, size=SIZE)

    frames, _ = decoded(tmp_path / "turn.gif")

    expected = orbit(scene, 4)
    assert (frames[expected.color[..., 3] == 0] == 255).all()
    assert (
        np.abs(frames[..., :3].astype(int) - expected.color[..., :3])[expected.color[..., 3] == 255].mean()
        < 1
    )


def test_webp_keeps_transparency(scene, tmp_path):
    save_turntable(scene, tmp_path / "turn.webp", frames=4, size=SIZE)

    np.testing.assert_array_equal(decoded(tmp_path / "turn.webp")[0][..., 3], orbit(scene, 4).color[..., 3])


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".mp4"])
def test_one_frame_of_an_empty_scene_is_a_valid_file(tmp_path, suffix):
    save_turntable(wl.Scene(background="white"), tmp_path / f"blank{suffix}", frames=1, size=16)

    with av.open(tmp_path / f"blank{suffix}") as file:
        assert next(file.decode(video=0)).to_ndarray(format="rgb24").min() >= 253


def test_the_command_passes_its_options_on(tmp_path):
    box = write_box(tmp_path / "box.obj", high=(3, 1, 1))
    options = ["--frames", "5", "--fps", "10", "--size", "40x30", "--background", "red", "--elevation", "-10"]

    assert main(["turntable", str(box), "-o", str(tmp_path / "box.gif"), *options]) == 0

    frames, seconds = decoded(tmp_path / "box.gif")
    assert (frames.shape, seconds) == ((5, 30, 40, 4), 0.5)
    assert frames[0, 0, 0].tolist() == [255, 0, 0, 255]


def test_mp4_without_its_extra_says_what_to_install(scene, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)

    with pytest.raises(ImportError, match=r"wgpu-lambert\[video\]"):
        save_turntable(scene, tmp_path / "turn.mp4")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("a.png", {}, r"\.gif, \.webp or \.mp4"),
        ("a.gif", {"fps": 60}, "fps"),
        ("a.gif", {"frames": 10_000, "size": 2048}, "limit"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(scene, tmp_path, name, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        save_turntable(scene, tmp_path / name, **arguments)


def test_a_models_texture_is_not_overwritten(tmp_path):
    model = write_textured_square(tmp_path / "square.obj", "square.gif")

    with pytest.raises(ValueError, match="model's own files"):
        save_turntable(model, tmp_path / "square.gif")


def test_an_mp4_has_its_index_before_its_pictures(scene, tmp_path):
    save_turntable(scene, tmp_path / "tür {n} %d.mp4", frames=3, size=SIZE)

    data, boxes = (tmp_path / "tür {n} %d.mp4").read_bytes(), []
    while data:  # Each box starts with its length and its name.
        boxes.append(data[4:8])
        data = data[int.from_bytes(data[:4], "big") :]
    assert boxes.index(b"moov") < boxes.index(b"mdat")
