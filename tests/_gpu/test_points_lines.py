"""Points, lines and wireframes, whose sizes are in pixels."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.staging import (
    BLUE,
    GREEN,
    OUTPUTS,
    RED,
    WHITE,
    block,
    pixel_camera,
    rectangle,
    scene_of,
    shoot,
    unlit,
)

pytestmark = pytest.mark.also_as_on_a_gpu

AHEAD = {"eye": (0, 0, 0), "target": (0, 0, -1), "fov": 90}


def in_pixels(renderer, scene, **options):
    return shoot(renderer, scene, pixel_camera(32, 16), size=(32, 16), **options)


@pytest.mark.parametrize(("size", "first_row", "first_column"), [(1, 7, 10), (4, 6, 8), (9, 3, 6)])
def test_a_point_is_a_square_of_its_size(renderer, size, first_row, first_column):
    frame = in_pixels(renderer, scene_of(wl.Points([(10.3, -7.7, 1)], colors=[RED], size=size)))

    square = block((16, 32), (first_row, first_row + size - 1), (first_column, first_column + size - 1))
    np.testing.assert_array_equal(frame.mask, square)
    np.testing.assert_array_equal(frame.color, square[..., None] * (255, 0, 0, 255))
    np.testing.assert_allclose(frame.depth, 4 * square, atol=1e-5)


def test_points_keep_their_size_at_any_distance_and_none_shows_from_behind(renderer):
    points = wl.Points([(-0.5, 0, -1), (0, 0.5, 3), (50, 0, -100)], size=4)
    frame = shoot(renderer, scene_of(points), wl.Camera.look_at(**AHEAD))

    near, far = block((16, 16), (6, 9), (2, 5)), block((16, 16), (6, 9), (10, 13))
    np.testing.assert_allclose(frame.depth, near + 100 * far, rtol=1e-5)
    np.testing.assert_array_equal(frame.face_id, near + 3 * far - 1)


def test_a_point_whose_centre_is_outside_the_picture_still_shows_its_edge(renderer):
    frame = in_pixels(renderer, scene_of(wl.Points([(-1, -8, 0)], size=6)))

    np.testing.assert_array_equal(frame.mask, block((16, 32), (5, 10), (0, 1)))


def test_points_and_lines_are_unlit_and_grey_unless_coloured(renderer):
    scene = scene_of(wl.Points([(4, -4, 0)]), None, wl.DirectionalLight(direction=(0, 0, 1)))
    scene.add(wl.Lines([(0, -8.5, 0), (32, -8.5, 0)], [(0, 1)]))
    scene.add(wl.Points([(20, -4, 0)]), material=wl.Material(color="#e08020"))
    color = in_pixels(renderer, scene).color

    assert_rgb(color[4, 4], 128, tolerance=30)
    assert_rgb(color[8], color[4, 4, 0], tolerance=0)
    assert_rgb(color[4, 20], (224, 128, 32), tolerance=0)


def test_points_lines_and_triangles_hide_each_other_by_depth(renderer):
    scene = wl.Scene()
    wall = scene.add(rectangle(0, 32, -16, 0), material=unlit(BLUE))
    points = scene.add(wl.Points([(4.5, -4.5, 1), (8.5, -4.5, -1)], colors=[RED, RED], size=1))
    line = scene.add(wl.Lines([(0, -9.5, -1), (32, -9.5, 1)], [(0, 1)], colors=[GREEN, GREEN], width=1))
    frame = in_pixels(renderer, scene)

    expected = np.full((16, 32), wall.id)
    expected[4, 4], expected[9, 16:] = points.id, line.id
    np.testing.assert_array_equal(frame.node_id, expected)
    assert_rgb(frame.color[9, 16:], (0, 255, 0), tolerance=0)


@pytest.mark.parametrize("width", [1, 3, 5])
def test_a_line_is_as_wide_across_as_down(renderer, width):
    ends = [(-5, -7.5, 0), (12, -7.5, 0), (24.5, 9, 0), (24.5, -30, 0)]
    frame = in_pixels(renderer, scene_of(wl.Lines(ends, [(0, 1), (2, 3)], width=width)))

    reach = width // 2
    np.testing.assert_array_equal(frame.mask[:, :11], block((16, 11), (7 - reach, 7 + reach), (0, 10)))
    np.testing.assert_array_equal(frame.mask[:, 16:], block((16, 16), (0, 15), (8 - reach, 8 + reach)))
    assert (frame.face_id[7, 5], frame.face_id[3, 24]) == (0, 1)


def test_a_slanted_lines_width_is_measured_square_to_it(renderer):
    frame = in_pixels(renderer, scene_of(wl.Lines([(0, 8, 0), (32, -24, 0)], [(0, 1)], width=5)))

    row, column = np.mgrid[:16, :32]
    np.testing.assert_array_equal(frame.mask, abs(column - row - 8) / 2**0.5 < 2.5)


def test_colour_runs_along_a_line(renderer):
    line = wl.Lines([(0, -8.5, 0), (32, -8.5, 0)], [(0, 1)], colors=[RED, BLUE], width=1)
    color = in_pixels(renderer, scene_of(line, color_space="gamma")).color

    along = (np.arange(32)[:, None] + 0.5) / 32
    assert_rgb(color[8], 255 * ((1 - along) * RED + along * BLUE), tolerance=4)


def test_a_line_that_runs_behind_the_camera_is_clipped(renderer):
    line = wl.Lines([(0, -1, 5), (0, -1, -1000)], [(0, 1)], width=2)
    frame = shoot(renderer, scene_of(line), wl.Camera.look_at(**AHEAD))

    assert not frame.mask[:7].any()
    np.testing.assert_array_equal(frame.mask[8:], block((8, 16), (0, 7), (7, 8)))
    np.testing.assert_allclose(frame.depth[11:, 8], 8 / (np.arange(3, 8) + 0.5), rtol=0.02)


def test_points_and_lines_are_antialiased_to_their_area(renderer):
    scene = scene_of(wl.Points([(5.25, -4.5, 0)], size=3))
    scene.add(wl.Lines([(-5, -12, 0), (40, -12, 0)], [(0, 1)], width=1.5))
    alpha = in_pixels(renderer, scene, antialias=True).color[..., 3] / 255

    assert alpha[:8].sum() == pytest.approx(9, abs=0.05)
    np.testing.assert_allclose(alpha[11:13], 0.75, atol=0.01)


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("distance", [1, 50])
def test_a_wireframe_has_its_width_in_pixels_and_changes_colour_alone(renderer, width, distance):
    # The two triangles share an upright edge through the centres of column 16.
    corners = np.array([(0, -3, -1), (0, 3, -1), (-3, 0, -1), (3, 0, -1)]) + np.array([1 / 32, 0, 0])
    mesh, camera = wl.Mesh(corners * distance, [(0, 1, 2), (1, 0, 3)]), wl.Camera.look_at(**AHEAD)
    frame = shoot(
        renderer, scene_of(mesh, unlit(WHITE, wireframe=RED, wireframe_width=width)), camera, size=32
    )

    row = frame.color[16]
    assert (1 - row[:, 1] / 255).sum() == pytest.approx(width, abs=0.6)
    assert_rgb(row[16], (255, 0, 0), tolerance=8)
    assert_rgb(row[np.abs(np.arange(32) - 16) > width / 2 + 1], 255, tolerance=0)
    assert_identical(frame, shoot(renderer, scene_of(mesh), camera, size=32), OUTPUTS[1:])


def test_the_wireframe_of_a_hidden_surface_stays_hidden(renderer):
    scene = scene_of(rectangle(-0.5, 0.5, -0.5, 0.5), wl.Material(wireframe=RED, wireframe_width=3))
    scene.add(rectangle(z=0.01), material=unlit(BLUE))

    assert_rgb(shoot(renderer, scene).color, (0, 0, 255), tolerance=0)


def test_a_new_size_or_width_shows_in_the_next_frame(renderer):
    points, lines = wl.Points([(5, -8, 0)], size=2), wl.Lines([(12, -8, 0), (22, -8, 0)], [(0, 1)], width=2)
    scene = scene_of(points)
    scene.add(lines)

    assert in_pixels(renderer, scene).mask.sum() == 2 * 2 + 10 * 2
    points.size = 6
    assert in_pixels(renderer, scene).mask.sum() == 6 * 6 + 10 * 2
    lines.width = 4
    assert in_pixels(renderer, scene).mask.sum() == 6 * 6 + 10 * 4
