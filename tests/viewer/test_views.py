"""The opening view, the side views, the up axis and the orthographic view."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.viewing import SIZE, click, drag, open_viewer, press, printed_camera, scroll, two_quads
from wgpu_lambert.dataset.appearance import SIDES
from wgpu_lambert.viewer.controls import SIDE_KEYS

ROD_CORNERS = np.array([(x, y, z) for x in (-5, 5) for y in (-0.1, 0.1) for z in (-0.1, 0.1)])
PERSPECTIVE = wl.Camera.look_at((0, 0, 5), fov=2 * np.degrees(np.arctan(0.4)))  # 16 pixels to a unit at z = 0


def rod(**options):
    scene = wl.Scene(**options)
    scene.add(wl.primitives.cube(), scale=(10, 0.2, 0.2))
    return scene


def red_columns(viewer):
    columns = np.flatnonzero((viewer.picture()[..., 0] > 127).any(axis=0))
    return columns[0], columns[-1] + 1


@pytest.mark.parametrize("keys", ["", "o", "3", "5", "u"])
@pytest.mark.parametrize("size", [(96, 64), (64, 96)])
def test_no_turn_crops_a_long_model_which_still_spans_the_shorter_side(automatic, keys, size):
    viewer, spans = open_viewer(automatic, rod(), camera=None, size=size), []
    press(viewer, keys)

    for step in np.random.default_rng(0).uniform(-200, 200, (60, 2)):
        drag(viewer, (0, 0), step)
        corners = printed_camera(viewer).project(ROD_CORNERS) + 0.5
        assert (corners > 0).all() and (corners < size).all()
        spans.append(np.linalg.norm(np.ptp(corners, axis=0)))

    assert max(spans) > 0.8 * min(size)


def test_r_gives_the_opening_view_back_exactly_though_the_scene_has_moved(automatic):
    scene = rod()
    scene.cameras.append(PERSPECTIVE)
    viewer = open_viewer(automatic, scene, camera=None)
    camera, picture = printed_camera(viewer), viewer.picture()
    click(viewer, (48, 32))
    drag(viewer, (0, 0), (80, 30))
    press(viewer, "uo4gtewxlvnr")
    np.testing.assert_array_equal(viewer.picture(), picture)

    scene.nodes[0].position = (3, 0, 0)
    press(viewer, "fr")

    assert printed_camera(viewer) == camera


@pytest.mark.parametrize("projection", ["", "o"])
@pytest.mark.parametrize(
    ("up", "keys", "front", "right", "top"),
    [
        ((0, 1, 0), "", (0, 0, 1), (1, 0, 0), (0, 1, 0)),
        ((0, 0, 1), "", (0, -1, 0), (1, 0, 0), (0, 0, 1)),
        ((0, 1, 0), "u", (0, -1, 0), (1, 0, 0), (0, 0, 1)),
    ],
)
def test_the_digits_look_from_each_side(automatic, projection, up, keys, front, right, top):
    viewer = open_viewer(automatic, rod(up=up), camera=None)
    press(viewer, projection + keys)
    front, right, top = np.array([front, right, top])
    outward_and_upward = [
        (front, top),
        (-front, top),
        (-right, top),
        (right, top),
        (top, -front),
        (-top, front),
    ]

    for key, (outward, upward) in zip("123456", outward_and_upward, strict=True):
        press(viewer, key)
        camera = printed_camera(viewer)
        np.testing.assert_allclose(-camera.rotations[0, 1:], [upward, outward], atol=1e-6)
        assert camera.is_orthographic == bool(projection)


def test_the_sides_have_the_names_that_the_command_gives_them():
    assert {name.lower(): tuple(angles) for name, *angles in SIDE_KEYS.values()} == SIDES


def test_u_goes_round_the_six_axes_and_a_drag_turns_about_each(automatic):
    viewer = open_viewer(automatic, rod(), camera=None)

    for up in [(0, 0, 1), (1, 0, 0), (0, -1, 0), (0, 0, -1), (-1, 0, 0), (0, 1, 0)]:
        press(viewer, "u")
        drag(viewer, (0, 0), (70, 0))
        right, down, _ = printed_camera(viewer).rotations[0]
        assert abs(right @ up) < 1e-6 and down @ up < -0.5


def test_o_keeps_the_size_of_what_lies_at_the_pivot_and_comes_back(automatic):
    viewer = open_viewer(automatic, two_quads(), PERSPECTIVE)
    before = viewer.picture()
    assert red_columns(viewer) == (18, 38)  # 20 pixels to a unit at z = 1

    press(viewer, "o")
    assert red_columns(viewer) == (24, 40)

    press(viewer, "o")
    np.testing.assert_array_equal(viewer.picture(), before)


def test_every_move_works_in_the_orthographic_view_and_c_prints_it(hardware):
    scene = two_quads()
    viewer = open_viewer(hardware, scene, PERSPECTIVE)
    press(viewer, "o")

    scroll(viewer, (40, 32), np.log(2) / np.log(1.2))
    assert red_columns(viewer) == (8, 40)
    drag(viewer, (20, 32), (30, 32), button=2)
    assert red_columns(viewer) == (18, 50)
    click(viewer, (30, 30))
    assert viewer.lines[-1].startswith("'near'")
    viewer.handle({"event_type": "double_click", "x": 34, "y": 32})
    assert red_columns(viewer) == (32, 64)
    press(viewer, "o")  # The pivot is now on the square, which so keeps its size.
    assert red_columns(viewer) == (32, 64)
    press(viewer, "of")

    camera = printed_camera(viewer)
    ends = camera.project([(-1.5, 0, 0), (1.5, 0, 0)])[:, 0] + 0.5
    np.testing.assert_allclose(ends, np.multiply((0.04, 0.96), SIZE[0]), atol=1e-3)
    np.testing.assert_array_equal(viewer.picture(), hardware.render(scene, camera).color[..., :3])


def test_the_orthographic_view_cuts_nothing_off_though_the_eye_came_close(automatic):
    viewer = open_viewer(
        automatic, two_quads(), wl.Camera.look_at((0, 0, 0.5), fov=2 * np.degrees(np.arctan(4)))
    )

    press(viewer, "o")

    assert red_columns(viewer) == (24, 40)  # The square is at z = 1.
