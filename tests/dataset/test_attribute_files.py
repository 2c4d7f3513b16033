"""Positions and named attributes through the command line, turntables and datasets."""

import numpy as np
import pytest
from PIL import Image, ImageSequence

import wgpu_lambert as wl
from tests.support.model_files import CUBE_CORNERS, CUBE_QUADS, ply, write
from tests.support.small_models import contents, pixels, write_box
from wgpu_lambert.cli import main

LOW, SIDE = np.array([10, 20, 30]), 4


@pytest.fixture
def model(tmp_path):
    """A cube whose `heat` is x + 2 y, and whose faces' `label` is 100 plus their number."""
    corners = (LOW + SIDE * CUBE_CORNERS).tolist()
    vertices = ["float x", "float y", "float z", "float heat"], [[x, y, z, x + 2 * y] for x, y, z in corners]
    rows = [[quad, 100 + number] for number, quad in enumerate(CUBE_QUADS.tolist())]
    faces = ["list uchar int vertex_indices", "uchar label"], rows
    return write(tmp_path / "models" / "cube.ply", ply("ascii", {"vertex": vertices, "face": faces}))


def assert_describe_the_cube(points, heat, label):
    drawn = label >= 0
    assert (heat.dtype, label.dtype, heat.shape) == (np.float32, np.int32, label.shape)
    assert 0 < drawn.sum() < drawn.size
    assert not points[~drawn].any()
    assert not heat[~drawn].any()
    # Face 2 a + b lies at the low or the high end of axis a. The tolerances are a few float32 roundings.
    axis, end = np.divmod(label[drawn] - 100, 2)
    np.testing.assert_allclose(np.choose(axis, points[drawn].T), LOW[axis] + SIDE * end, rtol=2e-6)
    np.testing.assert_allclose(heat[drawn], points[drawn] @ (1, 2, 0), rtol=2e-6)


def test_the_command_writes_attributes_beside_other_outputs(model, tmp_path):
    out = tmp_path / "out"
    outputs = "position,label,heat,Distance,barycentric"
    line = ["render", model, "-o", out / "a.npy", "--size", 24, "--outputs", outputs, "--depth-unit", 0.01]

    assert main(list(map(str, line))) == 0

    points, label, heat, weights = (
        np.load(out / f"a{name}.npy") for name in ("", "_label", "_heat", "_barycentric")
    )
    assert_describe_the_cube(points, heat, label)
    np.testing.assert_array_equal(pixels(out / "a_distance.png") > 0, label >= 0)
    np.testing.assert_allclose(weights.sum(axis=2), label >= 0, atol=1e-6)


def test_a_dataset_fails_only_the_model_without_an_attribute_and_resumes(model, tmp_path):
    write_box(model.with_name("box.obj"))
    out, outputs = tmp_path / "out", ("label", "heat", "position", "object_position")
    options = {"normalize": True, "workers": 1, "progress": False}

    report = wl.render_dataset(model.parent, out, 3, 24, outputs, **options)

    assert (report.rendered, list(report.failed)) == (1, ["box.obj"])
    assert "'heat', which is neither built in nor an attribute" in report.failed["box.obj"]
    label, heat, world, own = (np.load(out / "cube.ply" / f"{name}_001.npy") for name in outputs)
    assert_describe_the_cube(own, heat, label)
    np.testing.assert_allclose(world[label >= 0], (own[label >= 0] - LOW) / SIDE - 0.5, atol=1e-5)

    before = contents(out / "cube.ply")
    report = wl.render_dataset(model.parent, out, 3, 24, outputs[::-1], **options)
    assert (report.rendered, report.skipped, contents(out / "cube.ply")) == (0, 1, before)
    with pytest.raises(ValueError, match="other settings"):
        wl.render_dataset(model.parent, out, 3, 24, outputs[1:], **options)


@pytest.mark.parametrize("outputs", ["../up", "a\\b", "c:d", ".hidden", "x" * 200, "heat,Heat"], ids=range(6))
def test_a_name_that_is_unfit_for_a_file_is_refused_before_any_work(model, tmp_path, outputs, capsys):
    for command, source in (("render", model), ("dataset", model.parent)):
        assert main([command, str(source), "-o", str(tmp_path / "out"), "--outputs", outputs]) == 1
        assert "file" in capsys.readouterr().err

    assert [path.name for path in tmp_path.rglob("*")] == ["models", "cube.ply"]


def test_a_turntable_shows_an_attribute_across_one_range(tmp_path):
    cube = wl.primitives.cube()
    # Level views from +Z, +X, -Z and -X each see one side, whose values are 5, 3, 1 and 3.
    cube.attributes = {"side": 3 + 2 * cube.normals[:, 2]}

    wl.save_turntable(cube, tmp_path / "a.gif", frames=4, size=32, elevation=0, output="side")

    with Image.open(tmp_path / "a.gif") as image:
        greys = [frame.convert("L").getpixel((16, 16)) for frame in ImageSequence.Iterator(image)]
    assert greys == [255, 155, 55, 155]
