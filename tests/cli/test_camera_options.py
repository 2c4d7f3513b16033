"""`render --cameras` with other programs' files, and the names of what it writes."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.support.small_models import contents, write_box
from wgpu_lambert.cli import main
from wgpu_lambert.cli.parser import parse

RENDER = "render box.obj --cameras project"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A box, and a COLMAP project whose views are 7 and 4 from its near side."""
    monkeypatch.chdir(tmp_path)
    write_box(tmp_path / "box.obj")
    (model := Path("project/sparse/0")).mkdir(parents=True)
    (model / "cameras.txt").write_text("1 PINHOLE 64 48 70 70 32 24\n2 SIMPLE_PINHOLE 30 40 20 15 20\n")
    (model / "images.txt").write_text("1 1 0 0 0 0 0 5 2 side/b 1.JPG\n\n2 1 0 0 0 0 0 8 1 a.png\n\n")
    return tmp_path


def run(line):
    return main(shlex.split(line))


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def write_transforms(*names):
    frames = [{"file_path": name, "transform_matrix": np.eye(4).tolist()} for name in names]
    Path("transforms.json").write_text(json.dumps({"camera_angle_x": 1, "w": 4, "h": 4, "frames": frames}))


def test_each_view_of_a_colmap_project_is_drawn_at_its_size_and_named_after_its_image():
    assert run(f"{RENDER} -o out --image-names --outputs color,depth") == 0

    assert files_in("out") == ["a.png", "a_depth.npy", "side/b 1.png", "side/b 1_depth.npy"]
    depths = [np.load(f"out/{name}_depth.npy") for name in ("a", "side/b 1")]
    assert [depth.shape for depth in depths] == [(48, 64), (40, 30)]
    np.testing.assert_allclose([depth.max() for depth in depths], [7, 4], atol=1e-5)


def test_a_files_lens_is_drawn():
    Path("project/sparse/0/cameras.txt").write_text("1 PINHOLE 8 8 9 9 4 4\n2 FISHEYE 30 40 50 50 15 20\n")

    assert run(f"{RENDER} -o out --outputs distance") == 0

    # Pixel (24, 20) is 9.5 and 0.5 from the principal point, and the box's side is 4 along the axis.
    distances = np.load("out/box_001.npy")
    np.testing.assert_allclose(distances[20, 24], 4 / np.cos(np.hypot(9.5, 0.5) / 50), rtol=1e-4)


def test_several_models_get_a_folder_each():
    write_box(Path("crate.obj"))

    assert run("render box.obj crate.obj --cameras project -o out --image-names") == 0

    assert files_in("out") == ["box/a.png", "box/side/b 1.png", "crate/a.png", "crate/side/b 1.png"]


def test_names_stay_within_the_output_folder(folder):
    write_transforms("../images/a.jpg", "C:\\photos\\b.png", "/c.001", "..", "nul.png", "./{}/ ../d")
    before = files_in(folder)

    assert run("render box.obj --cameras transforms.json -o out --image-names") == 0

    names = ["003.png", "C_/photos/b.png", "_nul.png", "c.001.png", "images/a.png", "{}/d.png"]
    assert files_in(folder) == sorted(before + [f"out/{name}" for name in names])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{RENDER} -o project/images --image-names", "would overwrite the input"),
        (f"{RENDER} -o out.png --image-names", "needs -o with a folder"),
        ("render box.obj -o out --image-names", "needs --cameras"),
        ("render box.obj --cameras transforms.json -o out --image-names", "are one file"),
        ("render box.obj --cameras project/images", "no COLMAP model"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(line, cause, folder, capsys):
    Path("project/images").mkdir()
    Path("project/images/a.png").write_text("a photo")
    write_transforms("a.jpg", "a.png")
    before = contents(folder)

    assert run(line) == 1

    assert cause in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["render box.obj", "dataset models -o out"])
def test_an_attributes_name_stays_as_typed(command):
    options = parse(shlex.split(f"{command} --outputs Colour,_FEATURE-ID,Face-Id"))

    assert options.outputs == ["color", "_FEATURE-ID", "face_id"]
