"""Cameras and lights that are drawn from ranges."""

import json
import math

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.small_models import contents, pixels, write_box
from wgpu_lambert.cli import main
from wgpu_lambert.color import linear_from_srgb, srgb_from_linear
from wgpu_lambert.dataset.appearance import Appearance
from wgpu_lambert.dataset.settings import DatasetSettings
from wgpu_lambert.dataset.staging.chance import Chance
from wgpu_lambert.dataset.staging.lights import add_random_lights
from wgpu_lambert.dataset.staging.views import automatic_views


def views_of_a_cube(layout, elevation, fov, distance):
    scene = wl.Scene()
    scene.add(wl.primitives.cube(), scale=4, position=(10, 0, 0))
    settings = DatasetSettings(
        "", 400, 200, "color", layout, elevation, 0, fov, None, True, Appearance(), distance
    )
    return automatic_views(settings, scene.snapshot(), Chance(0, "a.obj"))


@pytest.mark.parametrize("layout", ["ring", "sphere", "random"])
def test_views_fill_their_ranges_and_the_record_says_what_they_are(layout):
    cameras, record = views_of_a_cube(layout, (-10, 40), (30, 60), (1.5, 2.2))

    x, y, z = (cameras.eyes - (10, 0, 0)).T
    found = {
        "distance": (np.sqrt(x * x + y * y + z * z), 4 * 1.5, 4 * 2.2),
        "elevation": (np.degrees(np.arctan2(y, np.hypot(x, z))), -10, 40),
        "azimuth": (np.degrees(np.arctan2(x, z)) % 360, 0, 360),
        "fov": (np.degrees(2 * np.arctan(100 / cameras.intrinsics()[:, 1, 1])), 30, 60),
    }
    for name, (values, least, most) in found.items():
        np.testing.assert_allclose([view[name] for view in record], values, atol=1e-9)
        counts = np.histogram(values, 4, (least, most))[0]
        assert counts.sum() == 400 and counts.min() > 65  # 100 are expected, give or take 9.
    assert abs(np.corrcoef(found["distance"][0], found["fov"][0])[0, 1]) < 0.2


def test_with_no_distance_the_model_fills_each_field_of_view():
    cameras, _ = views_of_a_cube("random", 20, (10, 70), None)

    corners = 4 * wl.primitives.cube().vertices + (10, 0, 0)
    reach = np.abs(cameras.project(corners) - 99.5).max(axis=(1, 2))
    np.testing.assert_allclose(reach, 92)  # Automatic views leave 8% of the picture as a margin.


def test_random_lights_shed_the_drawn_intensity_on_the_best_lit_surface():
    normals = np.random.default_rng(0).normal(size=(20_000, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    counts = set()
    for model in map(str, range(40)):
        scene = wl.Scene(up=(0, 0, 1))
        add_random_lights(scene, Chance(0, model), (1, 5), 0.6)

        toward = np.array([np.multiply(node.light.direction, -node.light.intensity) for node in scene.nodes])
        assert np.maximum(normals @ toward.T, 0).sum(axis=1).max() == pytest.approx(0.6, abs=1e-3)
        assert (toward[:, 2] >= 0).all()
        counts.add(len(toward))
    assert counts == {1, 2, 3, 4, 5}


def test_the_command_draws_as_the_library_does_and_records_the_lights_that_it_used(tmp_path, monkeypatch):
    monkeypatch.chdir(write_box(tmp_path / "models" / "box.obj").parents[1])
    ranges = "--elevation -5:5 --fov 30:60 --distance 2:3 --random-lights 4:6 --light-intensity 0.7"
    same = {"elevation": [-5, 5], "fov": [30, 60], "distance": [2, 3], "random_lights": [4, 6]}

    assert main(f"dataset models -o out --views 1 --size 16 {ranges}".split()) == 0
    wl.render_dataset("models", "again", 1, 16, light_intensity=0.7, progress=False, **same)

    assert contents(tmp_path / "out") == contents(tmp_path / "again")
    assert same.items() <= json.loads((tmp_path / "out/dataset.json").read_text()).items()
    record = json.loads((tmp_path / "out/box.obj/cameras.json").read_text())
    # The middle of the picture is on the white face whose normal is +Z.
    light = linear_from_srgb(record["ambient"]) + sum(
        linear_from_srgb(each["color"]) * each["intensity"] * max(-each["direction"][2], 0)
        for each in record["lights"]
    )
    seen = pixels(tmp_path / "out/box.obj/color_000.png")[8, 8, :3]
    np.testing.assert_allclose(seen, 255 * srgb_from_linear(light), atol=1)
    assert len(wl.load_cameras(tmp_path / "out/box.obj")) == 1
    with pytest.raises(ValueError, match=r"other settings \(distance "):
        wl.render_dataset("models", "out", 1, 16, light_intensity=0.7, **same | {"distance": (2, 4)})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fov": (60, 30)}, "start with its least"),
        ({"fov": (30, 180)}, "between 0 and 180"),
        ({"fov": (1, 2, 3)}, "a number or a range"),
        ({"elevation": (0, 91)}, "from -90 to 90"),
        ({"distance": (0, 1)}, "above 0"),
        ({"distance": math.nan}, "finite"),
        ({"random_lights": 1.5}, "whole number"),
        ({"light_intensity": 1}, "no number of random lights"),
        ({"format": "tar"}, "webdataset"),
        ({"format": "nerf", "outputs": "depth"}, "needs color"),
        ({"shard_size": 10}, "not webdataset"),
        ({"floats": "tiff"}, "exr"),
    ],
    ids=str,
)
def test_a_bad_option_is_named_before_anything_is_written(tmp_path, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        wl.render_dataset(write_box(tmp_path / "models" / "box.obj").parent, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
