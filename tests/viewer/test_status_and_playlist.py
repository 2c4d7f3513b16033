"""The status line, the help, and stepping through several models."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.sliding_square import write_sliding_square
from tests.support.viewing import drag, open_viewer, press, printed_camera, screen, two_quads

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def step(viewer, *keys):
    press(viewer, keys)
    screen(viewer)
    viewer.tick()


def test_the_status_counts_each_instance_and_names_the_lighting(automatic):
    scene = wl.Scene()
    scene.add_instances(
        wl.primitives.cube(), positions=np.zeros((100, 3)), material=wl.Material(lighting="pbr")
    )
    scene.add(wl.Lines([(0, 0, 0), (1, 0, 0)], [(0, 1)]))
    points = scene.add(wl.Points(np.eye(3), "red"))
    viewer = open_viewer(automatic, scene, camera=None, title="mine")
    assert viewer.status() == ["mine", "1,200 triangles, 1 line, 3 points", "own lighting: PBR, unlit"]

    points.visible = False
    viewer.tick()
    press(viewer, "lo")

    assert viewer.status()[1:] == ["1,200 triangles, 1 line", "lighting: Unity basic diffuse", "orthographic"]


def test_the_status_line_is_on_screen_and_not_in_the_picture(automatic):
    viewer = open_viewer(automatic, two_quads(), size=(400, 300))

    rows, _ = np.nonzero((screen(viewer) != viewer.picture()).any(axis=-1))

    assert 275 < rows.min() < rows.max() == 299
    assert not viewer.picture()[275:].any()


@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize("size", [(960, 640), (400, 267), (320, 240), (240, 480)])
def test_the_help_fits_above_the_status_line(automatic, size, ratio):
    viewer = open_viewer(automatic, two_quads())
    viewer.resize((size[0] * ratio, size[1] * ratio), ratio)
    before = screen(viewer)

    press(viewer, "h")

    rows, columns = np.nonzero((screen(viewer) != before).any(axis=-1))
    assert 100 * ratio < rows.max() < (size[1] - 23) * ratio
    assert 100 * ratio < columns.max() < (size[0] - 5) * ratio


def test_a_file_is_loaded_when_it_is_reached_and_a_bad_one_stops_no_other(automatic, tmp_path):
    first, bad, late = (tmp_path / name for name in ("a.obj", "b\x1b.glb", "c.obj"))
    first.write_text(TRIANGLE)
    viewer = open_viewer(automatic, [first, bad, late, two_quads()], camera=None)
    late.write_text(TRIANGLE + "v 1 1 0\nv 2 0 0\nf 2 4 3\nf 2 5 4\n")
    seen = []

    for key in ("ArrowDown", "PageDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        step(viewer, key)
        seen.append((viewer.title, viewer.status()[1]))

    assert seen == [
        ("b\x1b.glb (2 of 4)", "not loaded"),
        ("c.obj (3 of 4)", "3 triangles"),
        ("scene (4 of 4)", "4 triangles"),
        ("a.obj (1 of 4)", "1 triangle"),
        ("scene (4 of 4)", "4 triangles"),
    ]
    (error,) = viewer.lines
    assert "b\\x1b.glb: " in error


def test_a_bad_first_file_shows_its_error_but_a_lone_one_raises(automatic, tmp_path):
    viewer = open_viewer(automatic, [tmp_path / "a.obj", two_quads()], size=(400, 300))
    assert (screen(viewer)[240:270, 10:100] > 200).any()
    step(viewer, "ArrowDown")
    assert not screen(viewer)[240:270].any()

    with pytest.raises(wl.LoadError, match=r"a\.obj"):
        open_viewer(automatic, [tmp_path / "a.obj"])


def test_the_next_model_is_framed_anew_and_shown_in_the_same_way(automatic, tmp_path):
    path = write_sliding_square(tmp_path / "a.glb")
    alone, viewer = (open_viewer(automatic, each, camera=None) for each in (path, [two_quads(), path]))
    for each in (alone, viewer):
        press(each, "uogwl")
    drag(viewer, (0, 0), (50, 20))

    step(viewer, "ArrowDown")

    assert viewer.playback.has_begun
    assert printed_camera(viewer) == printed_camera(alone)
    np.testing.assert_array_equal(viewer.picture(), alone.picture())


@pytest.mark.parametrize("models", [[], [wl.Scene(), 3]], ids=["empty", "a number"])
def test_a_bad_list_is_refused_at_once(models):
    with pytest.raises((TypeError, ValueError), match="scene"):
        wl.show(models)
