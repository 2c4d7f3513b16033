"""`scene.add(camera)`."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.animated import turn

K, SIZE = np.array([[50, 2, 20], [0, 60, 30], [0, 0, 1]]), (64, 48)
R, T = turn((1, 2, 3), 50)[:3, :3], (1, -2, 3)
CORNERS = np.array([(-0.5, -0.5), (63.5, -0.5), (63.5, 47.5), (-0.5, 47.5)])


def lines_of(camera, scene=None, **arguments):
    return (scene or wl.Scene()).add(camera, **arguments).geometry


def length_of(camera, scene=None):
    return np.linalg.norm(lines_of(camera, scene).vertices[0] - camera.eyes[0])


def ends_of_rays(lines, eye):
    ends = lines.vertices[lines.segments]
    return ends[np.isclose(ends[:, 1], eye).all(axis=1), 0]


@pytest.mark.parametrize(
    "lens", [{}, {"distortion": (-0.1, 0.02, 0.001, 0)}, {"distortion": (0.05, 0, 0, 0), "fisheye": True}]
)
def test_rays_from_the_eye_end_at_the_pictures_corners(lens):
    camera = wl.Camera.from_opencv(K, R, T, SIZE, **lens)

    corners = ends_of_rays(lines_of(camera, length=0.7), camera.eyes[0])

    np.testing.assert_allclose(camera.project(corners), CORNERS, atol=1e-6)
    assert np.linalg.norm(corners - camera.eyes, axis=1).max() == pytest.approx(0.7)


def test_each_view_of_a_batch_has_its_own_size_and_lens():
    views = [
        wl.Camera.look_at((0, 0, 5), size=(30, 90)),
        wl.Camera.from_opencv(K, R, T, SIZE, fisheye=True),
        wl.Camera.panorama((7, 0, 0)),
        wl.Camera.from_opencv(K, size=(80, 40)),
    ]

    lines = lines_of(wl.Camera.concatenate(views), length=1)

    for view in (*views[:2], views[3]):
        expected = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * view.size - 0.5
        np.testing.assert_allclose(view.project(ends_of_rays(lines, view.eyes[0])), expected, atol=1e-6)
    np.testing.assert_allclose(ends_of_rays(lines, (7, 0, 0)), [(6, 0, 0)], atol=1e-12)


@pytest.mark.parametrize("make", [wl.Camera.look_at, wl.Camera.orthographic, wl.Camera.panorama])
def test_a_mark_points_up(make):
    x = lines_of(make((0, 0, 5), up=(1, 0, 0)), length=1).vertices[:, 0]

    assert x.max() > -1.3 * x.min() > 0


def test_an_orthographic_view_is_a_box_as_large_as_its_picture():
    lines = lines_of(wl.Camera.orthographic((0, 0, 5), height=2, size=(60, 20)), length=1.5)

    box = {(x, y, z) for x in (-3, 3) for y in (-1, 1) for z in (5, 3.5)}
    ends = [set(map(tuple, pair)) for pair in lines.vertices.round(9)[lines.segments].tolist()]
    assert sum(pair <= box for pair in ends) == 12


def test_a_fisheye_that_sees_all_round_ends_just_behind_itself():
    camera = wl.Camera.from_opencv([[8, 0, 31.5], [0, 8, 23.5], [0, 0, 1]], size=SIZE, fisheye=True)

    corners = ends_of_rays(lines_of(camera, length=1), (0, 0, 0))

    np.testing.assert_allclose(corners[:, 2], [np.cos(np.radians(100))] * 4)
    np.testing.assert_allclose(corners[:, 0] / corners[:, 1], np.array([1, -1, 1, -1]) * 64 / 48)


@pytest.mark.parametrize(("material", "color"), [(None, (232, 89, 12)), (wl.Material("blue"), (0, 0, 255))])
def test_a_render_shows_the_corners_where_a_pinhole_puts_them(renderer, material, color):
    scene = wl.Scene()
    # The corners are at (+-2, +-1, -2), which is 3 from the eye.
    scene.add(
        wl.Camera.from_opencv([[20, 0, 19.5], [0, 20, 9.5], [0, 0, 1]], np.diag([1, -1, -1]), size=(40, 20)),
        material,
        length=3,
    )

    frame = renderer.render(scene, wl.Camera.look_at((0, 0, 2), fov=90), size=121, antialias=False)

    # From 4 away with a focal length of 60.5, they are 30.25 and 15.125 pixels from the middle.
    rows, columns = np.nonzero(frame.color[..., 3])
    assert (columns.min(), columns.max(), rows.max()) == pytest.approx((30, 90, 75), abs=1)
    assert rows.min() == pytest.approx(60 - 15.125 * 1.4, abs=1)
    assert (frame.color[[45, 45, 75, 75], [30, 90, 30, 90], :3] == color).all()


def test_the_default_length_follows_the_spread_and_shrinks_for_a_crowd():
    def ring(count, radius):
        angles = np.arange(count) * 2 * np.pi / count
        return wl.Camera.look_at(radius * np.c_[np.cos(angles), 0 * angles, np.sin(angles)] + 1e6)

    assert 0.05 < length_of(ring(24, 1)) < 2 * np.pi / 24
    assert length_of(ring(24, 1000)) == pytest.approx(1000 * length_of(ring(24, 1)))
    assert 0.01 < length_of(ring(5000, 1)) < 0.05


def test_one_camera_suits_the_scene_whatever_its_strays_and_other_cameras():
    scene, camera = wl.Scene(), wl.Camera.look_at((0, 0, 100))
    scene.add(wl.Points([*np.eye(3) * 0.01, (1e9, 0, 0)]))

    assert length_of(camera, scene) == pytest.approx(20, rel=1e-3)
    assert length_of(camera, scene) == pytest.approx(20, rel=1e-3)
    assert length_of(wl.Camera.look_at((0, 0, 0), (0, 0, 1))) == pytest.approx(0.2)


def test_under_a_node_the_camera_is_in_its_space_and_takes_its_material():
    scene, green = wl.Scene(), wl.Material("green")
    scene.add(wl.Points([(0, 0, 0)]))

    node = scene.add(None, green, position=(0, 0, 10), scale=0.1).add(
        wl.Camera.look_at((0, 0, 0), (0, 0, -1))
    )

    assert np.linalg.norm(node.geometry.vertices[0]) == pytest.approx(20)
    assert node.material is green


def test_misuse():
    camera = wl.Camera.look_at([(0, 0, 1)])
    with pytest.raises(ValueError, match="length"):
        lines_of(camera, length=0)
    with pytest.raises(ValueError, match="no views"):
        lines_of(camera[:0])
    with pytest.raises(TypeError, match="only for a camera"):
        lines_of(wl.primitives.cube(), length=1)
