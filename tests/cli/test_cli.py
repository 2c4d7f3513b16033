"""The command line, but for `dataset`, which test_dataset.py covers."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.small_models import contents, pixels, write_box, write_textured_square
from wgpu_lambert.cli import main
from wgpu_lambert.cli.commands.render import _plan_paths
from wgpu_lambert.cli.parser import parse
from wgpu_lambert.dataset.appearance import SHADINGS
from wgpu_lambert.output.table import OUTPUTS

# At z = -8 and looking along +Z, so 7 from the near side of the box, which spans 2 / 7 x 70 = 20 pixels.
VIEW = {
    "K": [[70, 0, 31.5], [0, 70, 23.5], [0, 0, 1]],
    "R": np.eye(3).tolist(),
    "t": [0, 0, 8],
    "size": [64, 48],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_box(tmp_path / "box.obj")
    Path("cameras.json").write_text(json.dumps({"version": 1, "views": [VIEW]}))
    return tmp_path


def run(line):
    return main(shlex.split(line))


def in_new_process(line, *python_options, **environment):
    kept = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, *python_options, "-m", "wgpu_lambert", *shlex.split(line)]
    return subprocess.run(command, env=kept | environment, capture_output=True, text=True)


def test_a_cold_render_writes_the_librarys_picture_and_imports_nothing_heavy():
    result = in_new_process("render box.obj -o box.png", "-X", "importtime")

    assert (result.returncode, result.stdout) == (0, "box.png\n")
    np.testing.assert_array_equal(pixels("box.png"), wl.render("box.obj").color)
    imported = set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))
    assert "numpy" in imported
    assert not imported & {
        "trimesh",
        "scipy",
        "rendercanvas",
        "glfw",
        "multiprocessing",
        "tqdm",
        "distributed",
        "av",
    }


def test_help_does_not_wait_for_numpy():
    result = in_new_process("render --help", "-X", "importtime")

    assert "examples:" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.parametrize("command", ["", "render", "turntable", "dataset", "view", "demo", "adapters"])
def test_every_help_has_examples_that_parse(command, capsys):
    assert run(f"{command} --help") == 0

    examples = capsys.readouterr().out.split("examples:\n")[1].splitlines()
    assert examples
    for example in examples:
        assert parse(shlex.split(example)[1:]).command == example.split()[1]


def test_a_new_row_in_the_table_of_outputs_gets_help_and_file_names(monkeypatch, capsys):
    for name, like in (("glow", "color"), ("flow", "normal"), ("reach", "depth")):
        monkeypatch.setitem(OUTPUTS, name, OUTPUTS[like]._replace(name=name))

    options = parse(shlex.split("render box.obj -o out.png --outputs color glow flow reach --depth-unit 0.1"))
    (paths,) = _plan_paths(options, options.models, views=1)

    assert list(map(str, paths)) == ["out.png", "out_glow.png", "out_flow.npy", "out_reach.png"]
    for command in ("render", "dataset"):
        assert run(f"{command} --help") == 0
        assert "glow" in capsys.readouterr().out


def test_adapters_lists_the_one_that_renders(capsys, automatic):
    assert run("adapters") == 0
    assert f"{automatic.info.index}: {automatic.info.name}" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a process cannot be cut off from the display")
def test_with_no_display_demo_writes_a_picture_and_view_suggests_render():
    demo, view = in_new_process("demo"), in_new_process("view box.obj")

    assert demo.returncode == 0
    assert next(Path().glob("*.png")).name in demo.stdout
    assert view.returncode == 1
    assert "render" in view.stderr and view.stderr.count("\n") == 1


def test_an_unknown_adapter_is_one_line():
    result = in_new_process("render box.obj --adapter no-such-card")

    assert result.returncode == 1
    assert "no-such-card" in result.stderr and result.stderr.count("\n") == 1


def test_cameras_from_a_file_give_exact_outputs_beside_the_first():
    assert run("render box.obj -o out.png --cameras cameras.json --outputs color,depth mask normal") == 0

    covered = np.zeros((48, 64), bool)
    covered[14:34, 22:42] = True
    np.testing.assert_array_equal(pixels("out.png")[..., 3], covered * 255)
    np.testing.assert_array_equal(pixels("out_mask.png"), covered * 255)
    np.testing.assert_allclose(np.load("out_depth.npy"), covered * 7.0, atol=1e-5)
    np.testing.assert_allclose(np.load("out_normal.npy")[24, 32], (0, 0, -1), atol=1e-5)


def test_depth_as_png_is_in_the_stated_unit_or_an_error(capsys):
    command = "render box.obj --cameras cameras.json --outputs depth --depth-unit"

    assert run(f"{command} 0.001 -o mm.png") == 0
    assert run(f"{command} 0.0001 -o fine.png") == 1

    assert np.unique(pixels("mm.png")).tolist() == [0, 7000]
    assert re.search("box.obj: .* 16-bit .* --depth-unit", capsys.readouterr().err)
    assert not Path("fine.png").exists()


def test_views_of_different_sizes_are_numbered_in_order():
    Path("rig.json").write_text(json.dumps([VIEW, VIEW | {"size": [40, 30], "t": [0, 0, 5]}, VIEW]))

    assert run("render box.obj -o views/ --cameras rig.json --outputs depth") == 0

    depths = [np.load(f"views/box_{index:03d}.npy") for index in range(3)]
    assert [depth.shape for depth in depths] == [(48, 64), (30, 40), (48, 64)]
    np.testing.assert_allclose([depth.max() for depth in depths], [7, 4, 7], atol=1e-5)


def test_a_saved_camera_of_a_normalised_model_gives_the_same_depth_again():
    write_box(Path("far.obj"), (100, 0, 0), (140, 20, 10))

    assert run("render far.obj -o a.npy --outputs depth --size 40x30 --normalize --save-cameras c.json") == 0
    assert run("render far.obj -o b.npy --outputs depth --cameras c.json") == 0

    assert 0 < np.load("a.npy").max() < 3
    np.testing.assert_allclose(np.load("b.npy"), np.load("a.npy"), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "toward_camera", "picture_up"),
    [
        ("--view front", (0, 0, 1), (0, 1, 0)),
        ("--view left", (-1, 0, 0), (0, 1, 0)),
        ("--view top", (0, 1, 0), (0, 0, -1)),
        ("--view bottom", (0, -1, 0), (0, 0, 1)),
        ("--view -90,0", (-1, 0, 0), (0, 1, 0)),
        ("--view -1,0,0 --up -Y", (-1, 0, 0), (0, -1, 0)),
        ("--view front --up z", (0, -1, 0), (0, 0, 1)),
        ("--view top --up +z", (0, 0, 1), (0, 1, 0)),
    ],
)
def test_view_and_up_place_the_camera(options, toward_camera, picture_up):
    assert run(f"render box.obj -o n.npy --outputs normal --size 32 --save-cameras c.json {options}") == 0

    np.testing.assert_allclose(np.load("n.npy")[16, 16], toward_camera, atol=1e-5)
    picture_down = json.loads(Path("c.json").read_text())["views"][0]["R"][1]
    np.testing.assert_allclose(picture_down, np.negative(picture_up), atol=1e-9)


@pytest.mark.parametrize("background", ["'#336699'", "336699", "51,102,153", "0.2,0.4,0.6"])
def test_size_background_and_shading(background):
    write_textured_square(Path("square.obj"), "skin.png")

    assert run(f"render square.obj -o out.png --size 40x30 --shading unlit --background {background}") == 0

    picture = pixels("out.png")
    assert picture.shape == (30, 40, 4)
    assert picture[0, 0].tolist() == [51, 102, 153, 255]
    assert picture[15, 20].tolist() == [255, 51, 0, 255]


@pytest.mark.parametrize("shading", SHADINGS)
def test_every_shading_keeps_the_texture(shading):
    write_textured_square(Path("square.obj"), "skin.png", color=(255, 0, 0))

    assert run(f"render square.obj -o out.png --size 64 --view front --shading {shading}") == 0

    red, green, blue, _ = pixels("out.png")[32, 16].tolist()
    assert green == blue < red


def test_several_models_never_share_a_thumbnail():
    names = ["a/part.obj", "b/part.obj", "tall.obj", "wide.obj", "Wide.OBJ"]
    for index, name in enumerate(names):
        write_box(Path(name), high=(1, 1, 1 + index))
    Path("tall.off").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n")

    assert run(f"render box.obj {' '.join(names)} tall.off ./box.obj -o thumbs --size 32") == 0

    thumbnails = {name: data for name, data in contents(Path("thumbs")).items() if data}
    assert {"box.png", "a/part.obj.png", "b/part.obj.png", "tall.obj.png", "tall.off.png"} < thumbnails.keys()
    assert len({name.lower() for name in thumbnails}) == len(thumbnails)
    assert len(thumbnails) == (6 if Path("wide.obj").samefile("Wide.OBJ") else 7)  # A disk may ignore case.


def test_one_models_depth_does_not_take_anothers_name():
    write_box(Path("box_depth.obj"))

    assert run("render --outputs color,depth box*.obj -o out --size 16 --depth-unit 0.001") == 0
    assert len(contents(Path("out"))) == 4


def test_a_broken_model_is_named_and_the_rest_are_rendered(capsys):
    Path("broken.glb").write_bytes(b"glTF")

    assert run("render broken.glb box.obj -o out/ --size 16") == 1

    assert "broken.glb" in capsys.readouterr().err
    assert list(contents(Path("out"))) == ["box.png"]


def test_with_no_output_named_no_file_is_replaced():
    Path("box.png").write_text("a photo of the real box")

    assert run("render box.obj --size 16") == 0

    assert Path("box.png").read_text() == "a photo of the real box"
    assert pixels("box-2.png").shape == (16, 16, 4)


@pytest.mark.parametrize("line", ["render square{}.obj", "render square{}.obj -o square{}.png"])
def test_braces_in_a_name_are_part_of_it(line, folder, capsys):
    write_textured_square(Path("square{}.obj"), "square0.png")
    before = contents(folder)

    assert run(f"{line} --size 16") == 0

    assert capsys.readouterr().out == "square{}.png\n"
    assert pixels("square{}.png").shape == (16, 16, 4)
    assert before.items() <= contents(folder).items()


@pytest.mark.filterwarnings("default::wgpu_lambert.LoadWarning")
def test_a_missing_texture_is_a_one_line_warning(capsys):
    write_textured_square(Path("square.obj"), "skin.png")
    Path("skin.png").unlink()

    assert run("render square.obj -o out.png --size 16") == 0
    assert re.fullmatch(r"wgpu-lambert: warning: .*skin\.png.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    "line",
    [
        "render square.obj -o box.png",
        "render box.obj square.obj -o .",
        "render box.obj -o symbolic.png",
        "render box.obj -o hard.png",
        "render square.obj -o new/../box.png",
        "render box.obj -o out.png --save-cameras box.obj",
        "render box.obj --cameras cameras.json -o cameras.png",
        "turntable moving.obj -o skin.gif",
    ],
)
def test_no_command_overwrites_an_input(line, folder, capsys):
    write_textured_square(Path("square.obj"), "box.png")
    write_textured_square(Path("moving.obj"), "skin.gif")
    Path("symbolic.png").symlink_to("box.obj")
    Path("cameras.png").symlink_to("cameras.json")
    Path("hard.png").hardlink_to("box.obj")
    before = contents(folder)

    assert run(line) == 1

    assert "would overwrite the input" in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("paint box.obj", "invalid choice"),
        ("render", "MODEL"),
        ("render missing.obj", "missing.obj"),
        ("render 'two\nlines\x1b.obj'", "lines\\x1b.obj"),
        ("render empty.obj", "empty.obj"),
        ("render . -o out.png", "wgpu-lambert dataset"),
        ("render box.obj -o box.obj", ".png"),
        ("render box.obj -o box.obj/out.png", "box.obj"),
        ("render box.obj empty.obj -o out.png", "folder"),
        ("render box.obj -o ''", "empty"),
        ("turntable box.obj -o ''", "empty"),
        ("dataset missing -o ''", "empty"),
        ("render box.obj --size 0", "640x480"),
        ("render box.obj --size 1000000", "limit"),
        ("render box.obj --view sideways", "front"),
        ("render box.obj --fov 200", "fov"),
        ("render box.obj --background blurple", "blurple"),
        ("render box.obj --outputs flavour", "flavour"),
        ("render box.obj --outputs depth -o d.png", "--depth-unit"),
        ("render box.obj --depth-unit 0.001", "depth is not among"),
        ("render box.obj --cameras box.obj", "not valid JSON"),
        ("render box.obj --cameras cameras.json --fov 30", "--fov"),
        ("render box.obj -o out.png --save-cameras out.png", "one file"),
        ("turntable box.obj -o out.avi", ".mp4"),
        ("turntable box.obj -o out.gif --frames 0", "frames"),
        ("dataset missing -o out", "missing"),
        ("dataset . -o .", "must not be"),
        ("dataset . -o box.obj", "not a folder"),
        ("dataset . -o out --views 0", "views"),
        ("dataset . -o out --layout grid", "sphere"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(line, cause, folder, capsys):
    Path("empty.obj").write_text("# nothing\n")
    before = contents(folder)

    assert run(line) in (1, 2)

    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("wgpu-lambert: error: ") and cause in message
    assert contents(folder) == before


def test_albedo_is_written_beside_the_colour():
    write_textured_square(Path("square.obj"), "skin.png")

    assert run("render square.obj -o out.png --size 32 --outputs color,albedo") == 0
    assert run("render square.obj -o unlit.png --size 32 --shading unlit") == 0
    np.testing.assert_array_equal(pixels("out_albedo.png"), pixels("unlit.png"))
    assert (pixels("out_albedo.png") != pixels("out.png")).any()


def test_uv_is_written_as_an_array_or_as_red_and_green():
    write_textured_square(Path("square.obj"), "skin.png")
    # From 1 away, a focal length of 2 pixels shows the square at exactly 4 x 4.
    wl.save_cameras("near.json", wl.Camera.look_at((0, 0, 1), fov=90, size=4))

    assert run("render square.obj -o out.png --cameras near.json --outputs color,uv") == 0
    assert run("render square.obj -o uv.png --cameras near.json --outputs uv") == 0
    expected = np.dstack(np.meshgrid(*[np.arange(0.5, 4) / 4] * 2))
    np.testing.assert_allclose(np.load("out_uv.npy"), expected, atol=1e-5)
    np.testing.assert_allclose(pixels("uv.png"), 255 * np.insert(expected, 2, 0, axis=-1), atol=0.51)
