"""--look, --sky and --materials."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.model_files import only_node
from tests.support.small_models import pixels, write_box
from wgpu_lambert.cli import main
from wgpu_lambert.cli.commands import view
from wgpu_lambert.dataset.appearance import SHADINGS, Appearance

MODELS = Path(__file__).parent.parent / "data" / "dataset-version-1" / "models"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(MODELS, tmp_path / "models"))
    write_box(Path("box.obj"))
    Image.new("RGB", (8, 4), (0, 200, 0)).save("sky.png")


def rendered(arguments):
    assert main(shlex.split(f"render {arguments} -o out.png --size 32")) == 0
    return pixels("out.png")


def test_the_studio_look_is_the_scenes_own_and_stands_on_the_chosen_up_axis():
    scene = wl.load("box.obj")
    scene.up = (0, 0, 1)
    plain = wl.render(scene, size=32).color

    np.testing.assert_array_equal(rendered("box.obj --up z --look plain"), plain)
    studio = rendered("box.obj --up z --look Studio")
    np.testing.assert_array_equal(studio, wl.render(scene.studio(), size=32).color)
    assert (studio != plain).any()


@pytest.mark.parametrize(
    ("options", "materials"),
    [("", "file"), ("--materials lambert", "lambert"), ("--shading lambert", "lambert")],
)
def test_materials_reach_the_loader(options, materials):
    expected = wl.render(wl.load("brass.gltf", materials=materials), size=32).color

    np.testing.assert_array_equal(rendered(f"brass.gltf {options}"), expected)


@pytest.mark.parametrize("shading", SHADINGS)
def test_a_lighting_model_reads_no_maps_unless_they_are_asked_for(shading):
    def reads_the_map(**options):
        scene = Appearance(shading=shading, **options).load(Path("brass.gltf")).scene
        return only_node(scene).material.normal_texture is not None

    assert reads_the_map() == (shading in ("flat", "wireframe"))
    assert reads_the_map(materials="file")
    assert not reads_the_map(materials="lambert")


def test_a_sky_takes_the_studios_place_and_otherwise_joins_the_key_light():
    assert rendered("box.obj --look studio --sky sky.png")[16, 16, :3].astype(bool).tolist() == [0, 1, 0]
    red, green, _, _ = rendered("box.obj --sky sky.png")[16, 16]
    assert 0 < red < green


@pytest.mark.parametrize(
    ("options", "message"), [("--sky sky.png -o sky.png", "sky.png"), ("--sky none.exr", "none.exr: the sky")]
)
def test_a_sky_is_not_overwritten_and_a_missing_one_is_named(capsys, options, message):
    before = Path("sky.png").read_bytes()

    assert main(shlex.split(f"render box.obj {options}")) == 1
    assert message in capsys.readouterr().err
    assert Path("sky.png").read_bytes() == before


def test_a_turntable_takes_the_look():
    assert main(shlex.split("turntable box.obj -o ours.gif --look studio --frames 2 --size 32")) == 0

    wl.save_turntable(wl.load("box.obj").studio(), "expected.gif", frames=2, size=32)
    assert Path("ours.gif").read_bytes() == Path("expected.gif").read_bytes()


def test_the_viewer_gets_the_look_and_the_surface(monkeypatch):
    shown = {}
    monkeypatch.setattr(view, "show", lambda scene, **options: shown.update(options, scene=scene))

    assert main(shlex.split("view box.obj --look studio --surface rim.wgsl")) == 0
    assert shown["scene"].occlusion
    assert shown["surface"] == Path("rim.wgsl")
