"""Surface shaders from files, and the params, textures and time that a file's formula reads."""

import time

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.viewing import MIDDLE, assert_grey, lit_wall, open_viewer, press


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.wgsl"


def save(viewer, path, text):
    path.write_text(text)
    time.sleep(0.25)
    viewer.tick()
    return viewer.lines[-1]


def redraws(viewer):
    viewer.flash("", 60)
    viewer.stale = False
    time.sleep(0.02)
    viewer.tick()
    return viewer.stale


def test_a_surface_file_reloads_and_stays_under_every_lighting_model(automatic, path):
    path.write_text("out.albedo = vec3f(1.0);")
    scene = lit_wall()
    untouched = scene.snapshot()
    viewer = open_viewer(automatic, scene, surface=path)
    assert_grey(viewer, 0.2 + 0.6)

    assert "wgsl:2:" in save(viewer, path, "let a = 1.0;\nout.albedo = vec3f(b);")
    assert_grey(viewer, 0.2 + 0.6)
    whole = """fn surface(in: SurfaceInput, given: SurfaceOutput) -> SurfaceOutput {
        var out = given; out.albedo *= 0.5; return out;
    }"""
    assert save(viewer, path, whole) == "Reloaded mine.wgsl"
    assert_grey(viewer, 0.25 * (0.2 + 0.6))
    press(viewer, "L", ("Shift",))  # unlit
    assert_grey(viewer, 0.25)
    assert not redraws(viewer)
    assert scene.snapshot() is untouched


def test_a_surface_file_that_is_bad_from_the_start_is_named(automatic, path):
    path.write_text("out.albedo = params.missing;")

    with pytest.raises(ValueError, match=r"surface: mine\.wgsl"):
        open_viewer(automatic, lit_wall(), surface=path)


@pytest.mark.parametrize("field", ["surface", "lighting"])
def test_each_material_keeps_its_params_and_textures_and_one_without_borrows_them(automatic, path, field):
    kind, statement = (wl.Surface, "out.albedo =") if field == "surface" else (wl.Lighting, "return")
    path.write_text(f"{statement} params.level * sample(textures.tint, vec2f(0.5)).rgb;")
    scene = wl.Scene(ambient=0.0, color_space="gamma")
    scene.add(wl.DirectionalLight((0, 0, -1)))
    for x, level, tint in [(-2, 0.2, (255, 0, 0)), (0, 0.6, (0, 255, 0))]:
        own = kind(f"{statement} vec3f(0.0);", {"level": level}, {"tint": np.uint8([[tint]])})
        scene.add(wl.primitives.quad(), material=wl.Material(**{field: own}), position=(x, 0, 0))
    scene.add(wl.primitives.quad(), position=(2, 0, 0))

    left, middle, right = open_viewer(automatic, scene, **{field: path}).picture()[32, [16, 48, 80]].tolist()

    assert (left, middle) == ([51, 0, 0], [0, 153, 0])
    assert right in (left, middle)


def test_a_file_is_tried_again_when_the_scenes_params_change(automatic, path):
    path.write_text("out.albedo = vec3f(params.level);")
    scene = lit_wall()
    viewer = None

    for params, albedo in [({"level": 1}, 1), ({"level": 0.25}, 0.25), ({}, 0.5), ({"level": 0.75}, 0.75)]:
        surface = wl.Surface("out.albedo = vec3f(0.5);", params)
        scene.nodes[0].material = wl.Material(surface=surface)
        viewer = viewer or open_viewer(automatic, scene, surface=path)
        viewer.tick()
        assert_grey(viewer, albedo * (0.2 + 0.6))

    assert [line.split()[0] for line in viewer.lines] == ["mine.wgsl:", "Reloaded"]


def test_a_file_that_reads_the_time_is_animated_until_it_is_paused(automatic, path):
    path.write_text("out.albedo = vec3f(step(0.01, params.time));")
    viewer = open_viewer(automatic, lit_wall(), surface=path)
    viewer.tick()
    assert viewer.picture()[MIDDLE].tolist() == [0, 0, 0]

    assert redraws(viewer)
    assert_grey(viewer, 0.2 + 0.6)
    press(viewer, " ")
    assert not redraws(viewer)
    press(viewer, " ")
    assert redraws(viewer)
    save(viewer, path, "out.albedo = vec3f(1.0); // not params.time")
    assert not redraws(viewer)


def test_every_key_draws_with_both_files_on_meshes_points_and_lines(hardware, path):
    path.write_text("out.albedo = vec3f(in.uv, 1.0);")
    (lighting := path.with_name("toon.wgsl")).write_text("return albedo * params.time;")
    scene = lit_wall()
    scene.add(wl.Points([(2, 0, 0)]))
    scene.add(wl.Lines([(-2, 0, 0), (-2, 1, 0)], [(0, 1)]))
    viewer = open_viewer(hardware, scene, lighting=lighting, surface=path)
    first = viewer.picture()

    for key in "lllwv":  # The third lighting model lights vertices.
        press(viewer, key)
        assert (viewer.picture() != first).any()
    press(viewer, "r")
    np.testing.assert_array_equal(viewer.picture(), first)
