"""--orthographic, --edges and --color, and options whose value may be left out."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.model_files import SQUARE, Gltf, only_node, write
from tests.support.model_samples import SAMPLES
from tests.support.small_models import pixels
from wgpu_lambert.cli import main
from wgpu_lambert.cli.parser import parse
from wgpu_lambert.dataset.appearance import Appearance

BOX = np.array([(x, y, z) for x in (-2, 2) for y in (-1, 1) for z in (-3, 3)])
SIDES = "1 2 4 3", "5 7 8 6", "1 5 6 2", "3 4 8 7", "1 3 7 5", "2 6 8 4"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [*(f"v {x} {y} {z} 0 1 0" for x, y, z in BOX), *(f"f {side}" for side in SIDES)]
    write(tmp_path / "models" / "box.obj", "\n".join(lines) + "\n")


def run(line):
    return main(shlex.split(line))


def extent(mask):
    rows, columns = np.nonzero(mask)
    return np.ptp(columns) + 1, np.ptp(rows) + 1


def test_an_orthographic_picture_from_above_has_true_proportions_and_is_saved():
    assert (
        run("render models/box.obj -o a.png --size 100 --view top --orthographic --save-cameras a.json") == 0
    )

    # The 6 units of depth fill 92% of the picture, at the box's top and its bottom alike.
    assert extent(pixels("a.png")[..., 3] > 127) == pytest.approx((92 * 4 / 6, 92), abs=1)
    expected = BOX[:, [0, 2]] * 92 / 6 + 49.5
    np.testing.assert_allclose(wl.load_cameras("a.json")[0].project(BOX), expected, atol=1e-6)


def test_an_orthographic_turntable_keeps_one_scale():
    assert run("turntable models/box.obj -o a.webp --size 100 --frames 4 --elevation 0 --orthographic") == 0

    with Image.open("a.webp") as video:
        for frame, width in enumerate((4, 6)):
            video.seek(frame)
            drawn = np.array(video.convert("RGBA"))[..., 3] > 127
            assert extent(drawn) == pytest.approx((92 * width / 6, 92 * 2 / 6), abs=1)


@pytest.mark.parametrize("layout", ["ring", "random --elevation 10:50"])
def test_a_datasets_orthographic_cameras_put_each_pixel_back_on_the_box(layout, capsys):
    line = f"dataset models -o out --views 3 --size 48x32 --outputs depth --workers 1 --layout {layout}"
    assert run(f"{line} --orthographic") == 0

    saved = json.loads(Path("out/box.obj/cameras.json").read_text())
    assert saved["orthographic"] is True
    for index, view in enumerate(saved["views"]):
        depth = np.load(f"out/box.obj/depth_{index:03d}.npy")
        v, u = np.nonzero(depth)
        x, y, _ = np.linalg.solve(view["K"], [u, v, np.ones(len(u))])
        world = (np.c_[x, y, depth[v, u]] - view["t"]) @ view["R"]
        np.testing.assert_allclose(np.abs(world / (2, 1, 3)).max(axis=1), 1, atol=5e-3)
        assert 0 < u.min() < u.max() < 47 and 0 < v.min() < v.max() < 31 and "fov" not in view
    assert run(line) == 1
    assert "orthographic true, not false" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("render models/box.obj --orthographic --fov 30", "--fov: not allowed with argument --orthographic"),
        (
            "render models/box.obj --orthographic --cameras a.json",
            "--orthographic does not go with --cameras",
        ),
        ("dataset models --orthographic --format nerf", "nerf cannot hold orthographic views"),
        ("dataset models --orthographic --distance 2", "same from any distance"),
        ("dataset models --outputs color,dept", "'dept', which is neither .* Did you mean 'depth'"),
        ("dataset models --edges blak", "edges .*'blak'"),
        ("turntable models/box.obj --edge-width 0", "edge_width"),
    ],
)
def test_what_cannot_work_is_refused_once_and_before_any_work(line, cause, capsys):
    assert run(f"{line} -o out") != 0

    (message,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, message)
    assert not Path("out").exists()


def test_python_refuses_a_field_of_view_for_orthographic_views():
    with pytest.raises(ValueError, match="fov or orthographic"):
        wl.save_turntable("models/box.obj", "a.gif", fov=40, orthographic=True)
    with pytest.raises(ValueError, match="fov or orthographic"):
        wl.render_dataset("models", "out", fov=40, orthographic=True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("render --edges a.STL b.obj", {"edges": "black", "models": [Path("a.STL"), Path("b.obj")]}),
        ("render --edges red a.obj", {"edges": "red", "models": [Path("a.obj")]}),
        ("render a.obj --edges 336699", {"edges": "#336699"}),
        ("dataset --edges models -o out", {"edges": "black", "folder": Path("models")}),
        ("dataset --edges tan models -o out", {"edges": "tan", "folder": Path("models")}),
        ("turntable --animation fox.glb", {"animation": [None], "model": Path("fox.glb")}),
        ("turntable --animation models fox.glb", {"animation": ["models"], "model": Path("fox.glb")}),
    ],
)
def test_a_model_is_not_taken_for_an_options_value(line, expected):
    Path("tan").mkdir()

    assert expected.items() <= vars(parse(line.split())).items()


@pytest.mark.parametrize(
    ("options", "edges", "width"),
    [
        ({"edges": "red"}, (1, 0, 0, 1), 1),
        ({"edges": True}, (0, 0, 0, 1), 1),
        ({"edge_width": 3, "shading": "flat"}, (0, 0, 0, 1), 3),
    ],
)
def test_edges_go_to_the_materials(options, edges, width):
    material = only_node(Appearance(**options).load(Path("models/box.obj")).scene).material

    assert (material.edges, material.edge_width, material.flat) == (edges, width, "shading" in options)


@pytest.mark.parametrize("sample", ["obj", "text ply", "binary stl", "3mf", "xyz"])
def test_a_colour_replaces_textures_and_the_colours_of_vertices_and_faces(sample):
    model, *_ = [write(Path(name), content) for name, content in SAMPLES[sample].items()]

    assert run(f"render {model} -o a.png --size 48 --color 336699 --shading unlit --no-antialias") == 0

    picture = pixels("a.png")
    assert np.unique(picture[picture[..., 3] == 255], axis=0).tolist() == [[51, 102, 153, 255]]


def test_what_had_only_its_colours_to_show_its_shape_is_lit():
    gltf = Gltf()
    unlit = gltf.add("materials", extensions={"KHR_materials_unlit": {}})
    write(Path("scan.glb"), gltf.show(mesh=gltf.mesh(SQUARE[:3], material=unlit)).glb())
    write(Path("floor.xyz"), "".join(f"{x} 0 {z} 255 0 0\n" for x in range(5) for z in range(5)))

    scan, floor = (Appearance(color="tan").load(Path(name)).scene for name in ("scan.glb", "floor.xyz"))

    assert only_node(scan).material.lighting == floor.nodes[0].material.lighting == "lambert"
    np.testing.assert_allclose(np.abs(floor.nodes[0].geometry.normals), [[0, 1, 0]] * 25, atol=1e-5)
