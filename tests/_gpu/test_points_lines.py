"""Points, lines and wireframes, whose sizes are in pixels."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb, distances_to_segments
from tests.support.lenses import lens_camera
from tests.support.raycaster import unit
from tests.support.staging import (
    BLACK,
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


def test_lines_are_grey_unless_coloured_and_a_given_colour_takes_no_light(renderer):
    scene = scene_of(wl.Points([(4, -4, 0)], colors=(0.2, 0.4, 0.6), normals=[(1, 0, 0)]))
    scene.add(wl.DirectionalLight(direction=(0, 0, 1)))
    scene.add(wl.Lines([(0, -8.5, 0), (32, -8.5, 0)], [(0, 1)]))
    scene.add(wl.Points([(20, -4, 0)]), material=wl.Material(color="#e08020"))
    color = in_pixels(renderer, scene).color

    assert_rgb(color[4, 4], (51, 102, 153), tolerance=0)
    assert_rgb(color[8], 127.5, tolerance=0.5)
    assert_rgb(color[4, 20], (224, 128, 32), tolerance=0)


def test_points_lines_and_triangles_hide_each_other_by_depth(renderer):
    scene = wl.Scene()
    wall = scene.add(rectangle(0, 32, -16, 0), material=unlit(BLUE))
    # What is a pixel wide shows from up to 1.5 pixels behind a surface.
    points = scene.add(wl.Points([(4.5, -4.5, -1.4), (8.5, -4.5, -1.6)], colors=[RED, RED], size=1))
    line = scene.add(wl.Lines([(0, -9.5, -2.5), (32, -9.5, -0.5)], [(0, 1)], colors=[GREEN, GREEN], width=1))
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


def sphere_points(count):
    turns, heights = np.arange(count) * np.pi * (3 - 5**0.5), np.linspace(-1, 1, count)
    return np.column_stack([*np.sqrt(1 - heights**2) * (np.cos(turns), np.sin(turns)), heights])


def lit_from(toward_light, thing, material=None):
    light = wl.DirectionalLight(direction=-np.asarray(toward_light))
    return scene_of(thing, material, light, ambient=BLACK, color_space="gamma")


@pytest.mark.parametrize("given", [False, True])
def test_a_bare_cloud_is_lit_as_the_surface_that_it_samples(renderer, given):
    points, toward = sphere_points(20_000), unit(np.array([1.0, 2, 2]))
    # Normals that point inward are turned to the viewer.
    frame = shoot(renderer, lit_from(toward, wl.Points(points, normals=-points if given else None)), size=48)

    seen = points[frame.face_id[frame.mask]]
    expected = 255 * 0.85 * np.maximum(seen @ toward, 0)
    facing = seen[:, 2] > 0.2
    assert np.ptp(expected) > 200
    error = 0 if given else np.radians(3)
    assert_rgb(frame.color[frame.mask][facing], expected[facing, None], tolerance=1 + 255 * 0.85 * error)
    np.testing.assert_allclose(frame.normal[frame.mask], np.full_like(seen, (0, 0, 1)), atol=1e-3)


def test_a_cloud_is_lit_anew_in_each_view_and_after_it_moves(renderer):
    flat = np.column_stack([*np.random.default_rng(0).uniform(-1, 1, (2, 3000)), np.zeros(3000)])
    tilted = [flat @ [(1, 0, slope), (0, 1, 0), (0, 0, 1)] for slope in (0.75, -4 / 3)]
    cloud = wl.Points(flat)
    scene = lit_from((0, 0, 1), wl.Points([(9, 9, 9)]))
    node = scene.add(cloud)
    frames = shoot(renderer, scene, per_view={node: {"vertices": np.array(tilted)}})
    cloud.vertices = tilted[0]

    for frame, cosine in zip([*frames, shoot(renderer, scene)], (0.8, 0.6, 0.8), strict=True):
        assert_rgb(frame.color[frame.mask], 255 * 0.85 * cosine, tolerance=2)


def test_points_with_normals_take_their_materials_lighting(renderer):
    points = wl.Points([(0, 0, 0)], normals=[(0.6, 0, 0.8)])

    assert_rgb(shoot(renderer, lit_from((0, 0, 1), points, wl.Material(RED))).color[8, 8], (204, 0, 0))
    points.normals = None
    assert_rgb(shoot(renderer, lit_from((0, 0, 1), points, wl.Material(RED))).color[8, 8], (255, 0, 0))


def camera_of(kind, eye, size):
    if kind == "orthographic":
        return wl.Camera.orthographic(eye, height=4, size=size)
    return wl.Camera.look_at(eye, size=size) if kind == "pinhole" else lens_camera(kind, eye, size=size)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("kind", ["orthographic", "pinhole", "fisheye"])
def test_points_and_lines_on_a_slope_are_whole_and_keep_their_depth(renderer, kind, antialias):
    scene = scene_of(wl.Points([(-0.6, 0.5, 0), (0.5, 0.7, 0)], colors=RED, size=7))
    scene.add(wl.Lines([(-1, -0.5, 0), (1, -0.3, 0)], [(0, 1)], colors=GREEN, width=6))
    camera = camera_of(kind, (0, -4, 2.5), (96, 72))
    alone = shoot(renderer, scene, camera, size=None, antialias=antialias)
    scene.add(rectangle(-9, 9, -3, 9), material=unlit(BLUE))
    frame = shoot(renderer, scene, camera, size=None, antialias=antialias)

    assert alone.mask.sum() > 98
    whole = alone.color[..., 3] == 255
    np.testing.assert_array_equal(frame.color[whole], alone.color[whole])
    np.testing.assert_allclose(frame.depth[alone.mask], alone.depth[alone.mask], rtol=1e-5)


@pytest.mark.parametrize("kind", ["orthographic", "pinhole", "no distortion"])
@pytest.mark.parametrize("welded", [False, True])
def test_thick_lines_have_round_joints_and_square_ends(renderer, kind, welded):
    corners = np.array([(-1.1, -1, 0), (-1, 1, 0), (-0.2, -0.9, 0), (0.3, 0.8, 0), (1, 1, 0), (1.1, -1, 0)])
    segments = np.array([(0, 1), (2, 1), (2, 3), (3, 4), (4, 5)])
    lines = (
        wl.Lines(corners, segments)
        if welded
        else wl.Lines(corners[segments.ravel()], np.arange(10).reshape(5, 2))
    )
    lines.width, size = 12, (96, 96)
    camera = camera_of("pinhole" if kind == "no distortion" else kind, (0, 0, 5), size)
    if kind == "no distortion":  # too little to see, but it is drawn as any lens is
        pose = {"R": np.diag([1.0, -1, -1]), "t": (0, 0, 5), "size": size}
        camera = wl.Camera.from_opencv(
            [(130, 0, 48), (0, 130, 48), (0, 0, 1)], distortion=(1e-6, 0, 0, 0), **pose
        )
    frame = shoot(renderer, scene_of(lines), camera, size=None)

    pixels, ends = np.stack(np.mgrid[:96, :96][::-1], axis=-1), camera.project(corners)
    distances = distances_to_segments(pixels, ends[segments])
    beyond = [(pixels - ends[end]) @ unit(ends[end] - ends[inner]) for end, inner in ((0, 1), (5, 4))]
    near = [np.linalg.norm(pixels - ends[end], axis=-1) < 7 for end in (0, 5)]
    at_ends = near[0] | near[1]
    assert frame.mask[(distances < 5.7) & ~at_ends].all()
    assert not frame.mask[distances > 6.3].any()
    assert not frame.mask[(near[0] & (beyond[0] > 0.5)) | (near[1] & (beyond[1] > 0.5))].any()
    assert set(np.unique(frame.face_id)) == {-1, 0, 1, 2, 3, 4}


def test_the_outside_of_a_blended_joint_is_covered_once(renderer):
    lines = wl.Lines(
        [(0, -8, 0), (20, -8, 0), (20, -40, 0)], [(0, 1), (1, 2)], colors=(1, 0, 0, 0.5), width=12
    )
    alpha = in_pixels(renderer, scene_of(lines), antialias=True).color[..., 3]

    assert_rgb(alpha[5:8, 17:24, None].repeat(3, axis=-1), 127.5)
