"""Floats as compressed EXR, from a frame and from the command."""

from pathlib import Path

import av
import numpy as np
import OpenEXR
import pytest

import wgpu_lambert as wl
from wgpu_lambert.cli import main
from wgpu_lambert.output.stream_writer import usual_suffix

CAMERA = wl.Camera.look_at((0, 0, 5))
LABELLED = """ply
format ascii 1.0
element vertex 3
property float x
property float y
property float z
property int label
property float heat
element face 1
property list uchar int vertex_indices
end_header
0 0 0 7 0.5
1 0 0 8 1.5
0 1 0 9 2.5
3 0 1 2
"""


def channels(path):
    found = OpenEXR.File(str(path), separate_channels=True).channels()
    return {name: channel.pixels for name, channel in found.items()}


@pytest.mark.parametrize(
    ("shape", "names"),
    [((), "Y"), ((1,), "Y"), ((2,), "RG"), ((3,), "RGB"), ((4,), "RGBA"), ((12,), None), ((1024,), None)],
)
def test_every_bit_comes_back(shape, names, tmp_path):
    bits = np.random.default_rng(0).integers(1 << 32, size=(19, 7, *shape), dtype=np.uint32)
    bits[0].T[..., :5] = 0x7F800000, 0xFF800000, 0x7FC00001, 0x7F800001, 0x80000000  # infinities, NaNs and -0

    wl.Frame({"feature": bits.view(np.float32)}, CAMERA).save(tmp_path / "a.exr", "feature")

    found = channels(tmp_path / "a.exr")
    planes = [found.pop(name).view(np.uint32) for name in names or sorted(found)]
    np.testing.assert_array_equal(np.dstack(planes), np.atleast_3d(bits))
    assert not found


def test_ffmpeg_reads_depth_as_grey_and_the_background_takes_no_room(tmp_path):
    depth = np.zeros((64, 64), np.float32)
    depth[10:20, 5:30] = np.random.default_rng(0).uniform(1, 900, (10, 25))

    wl.Frame({"depth": depth}, CAMERA).save(tmp_path / "a.exr", "depth")

    with av.open(tmp_path / "a.exr") as container:
        np.testing.assert_array_equal(next(container.decode()).to_ndarray(), depth)
    assert (tmp_path / "a.exr").stat().st_size < depth.nbytes / 5


def test_a_batch_takes_a_file_a_view_and_integers_are_refused(tmp_path):
    depth = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    frames = wl.Frame({"depth": depth, "label": depth.astype(np.int32)}, CAMERA)

    frames.save(tmp_path / "{}.exr", "depth")

    np.testing.assert_array_equal(channels(tmp_path / "1.exr")["Y"], depth[1])
    with pytest.raises(ValueError, match="must number the 2 views"):
        frames.save(tmp_path / "a.exr", "depth")
    with pytest.raises(ValueError, match=r"one of \.png, \.npy for label"):
        frames.save(tmp_path / "label_{}.exr", "label")


def test_only_floats_with_no_unit_take_the_format_for_floats():
    names = ("color", "mask", "depth", "normal", "node_id", "heat")

    assert " ".join(usual_suffix(name, None, "exr") for name in names) == ".png .png .exr .exr .npy .exr"
    assert usual_suffix("depth", 0.001, "exr") == ".png"
    assert usual_suffix("label", None, "exr", "int32") == ".npy"
    with pytest.raises(ValueError, match="floats must be 'npy' or 'exr', not 'tiff'"):
        usual_suffix("depth", None, "tiff")


@pytest.mark.parametrize("options", ["-o a.exr", "--floats exr"])
def test_the_command_writes_floats_as_exr_and_integers_as_npy(options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.ply").write_text(LABELLED)

    assert main(f"render a.ply --size 32 --outputs depth,heat,label {options}".split()) == 0

    assert capsys.readouterr().out.split() == ["a.exr", "a_heat.exr", "a_label.npy"]
    frame = wl.render("a.ply", size=32, outputs=("depth", "heat", "label"))
    np.testing.assert_array_equal(channels("a.exr")["Y"], frame.depth)
    np.testing.assert_array_equal(channels("a_heat.exr")["Y"], frame["heat"])
    np.testing.assert_array_equal(np.load("a_label.npy"), frame["label"])


def test_the_command_writes_integers_over_no_file_that_it_was_not_given(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.ply").write_text(LABELLED)
    Path("a.npy").write_text("kept")

    assert main(["render", "a.ply", "--size=32", "--outputs=label", "--floats=exr"]) == 0
    assert main(["render", "a.ply", "--size=32", "--outputs=label", "-o", "a.exr"]) == 1

    assert "label holds integers" in capsys.readouterr().err
    assert Path("a.npy").read_text() == "kept"
