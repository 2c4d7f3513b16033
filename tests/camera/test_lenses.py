"""Distorted, fisheye and panoramic cameras, against OpenCV and closed forms."""

import pickle

import cv2
import numpy as np
import pytest

from wgpu_lambert import Camera
from wgpu_lambert.camera.distortion import FISHEYE, OPENCV, distorted, undistorted, widest_angle


def intrinsics(fx, fy, cx, cy):
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])


def padded(coefficients):
    return np.pad(np.array(coefficients, float), (0, 12 - len(coefficients)))


# Each is like a kind of camera in common use: (K, size, coefficients, fisheye).
LENSES = {
    "webcam": (intrinsics(517, 516, 319, 255), (640, 480), (0.26, -0.95, -0.005, 0.003, 1.16), False),
    "drone": (intrinsics(459, 457, 367, 248), (752, 480), (-0.28, 0.074, 2e-4, 2e-5), False),
    "car": (intrinsics(960, 957, 696, 224), (1392, 512), (-0.369, 0.197, 1e-3, 6e-4, -0.068), False),
    "rational": (
        intrinsics(504, 504, 320, 330),
        (640, 576),
        (5.4, 3.5, 0, 1e-4, 0.18, 5.7, 5.3, 0.95),
        False,
    ),
    "prism": (
        intrinsics(400, 410, 320, 240),
        (640, 480),
        (0.5, -2.7, 1e-3, -2e-3, 1.6, 0.38, -2.5, 1.5, 0.01, -0.003, -0.02, 0.004),
        False,
    ),
    "action": (intrinsics(880, 880, 960, 540), (1920, 1080), (0.05, 0.02, -0.01, 0.002), True),
    "round": (intrinsics(191, 191, 255, 257), (512, 512), (0.0035, 7e-4, -0.002, 2e-4), True),
}
TURN, SHIFT = np.array([0.3, -0.5, 0.2]), np.array([0.5, -1, 2])
R = cv2.Rodrigues(TURN)[0]
K = intrinsics(50, 50, 31.5, 23.5)


def calibrated(name):
    K, size, coefficients, fisheye = LENSES[name]
    return Camera.from_opencv(K, R, SHIFT, size, distortion=coefficients, fisheye=fisheye)


def as_opencv_projects(name, points):
    K, _, coefficients, fisheye = LENSES[name]
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    return project(points[:, None], TURN, SHIFT, K, np.array(coefficients, float))[0][:, 0]


@pytest.mark.parametrize("name", LENSES)
def test_points_project_as_opencv_projects_them(name):
    points = (np.random.default_rng(0).uniform((-1, -1, 1.5), (1, 1, 4), (500, 3)) - SHIFT) @ R

    np.testing.assert_allclose(calibrated(name).project(points), as_opencv_projects(name, points), atol=1e-8)


@pytest.mark.parametrize("name", LENSES)
def test_opencv_projects_each_ray_onto_its_pixel(name):
    camera = calibrated(name)
    origins, directions = camera.rays((97, 61))
    centres = (np.indices((61, 97))[::-1].transpose(1, 2, 0) + 0.5) / (97, 61) * camera.size - 0.5
    points = origins + 3 * directions
    ahead = directions @ R[2] > 0.01  # OpenCV's fisheye divides by z

    np.testing.assert_allclose(np.linalg.norm(directions, axis=-1), 1, atol=1e-12)
    np.testing.assert_allclose(as_opencv_projects(name, points[ahead]), centres[ahead], atol=1e-7)
    np.testing.assert_allclose(camera.project(points), centres, atol=1e-7)


@pytest.mark.parametrize("model", [OPENCV, FISHEYE])
def test_random_strong_lenses_are_undone_almost_up_to_their_folds(model):
    rng = np.random.default_rng(1)
    scale = (
        padded([0.1, 0.03, 0.01, 0.002]) if model == FISHEYE else [1, 1, 0.01, 0.01, 1, 1, 1, 1, *[0.01] * 4]
    )
    coefficients = rng.normal(size=(600, 12)) * scale
    angle = widest_angle(model, coefficients)[:, None] * rng.uniform(0, 0.99, (600, 50))
    turn = rng.uniform(0, 2 * np.pi, angle.shape)
    directions = np.stack([np.sin(angle) * np.cos(turn), np.sin(angle) * np.sin(turn), np.cos(angle)], -1)

    plane = distorted(model, coefficients[:, None], directions)

    np.testing.assert_allclose(undistorted(model, coefficients[:, None], plane), directions, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "coefficients", "angle"),
    [
        (OPENCV, [0.1], np.pi / 2),
        (OPENCV, [-1 / 12], np.arctan(2)),  # 1 + 3 k1 r^2 = 0
        (OPENCV, [0, 0, 0.03, 0.04], np.arctan(1 / 0.3)),  # 1 - 6 |p| r = 0
        (OPENCV, [0, 0, 0, 0, 0, -0.25], np.arctan(2)),  # the pole, 1 + k4 r^2 = 0
        (OPENCV, [0, 0, 0, 0, 0, 0.25], np.arctan(2)),  # r / (1 + k4 r^2) is greatest
        (FISHEYE, [0], np.pi),
        (FISHEYE, [-1 / 12], 2),
    ],
)
def test_the_widest_angle_is_the_first_fold_or_pole(model, coefficients, angle):
    np.testing.assert_allclose(widest_angle(model, np.tile(padded(coefficients), (3, 1))), angle, atol=1e-8)


def test_a_fisheye_sees_behind_itself_and_no_farther_than_straight_back():
    camera = Camera.from_opencv(intrinsics(10, 10, 40, 40), size=81, fisheye=True)
    _, directions = camera.rays()

    np.testing.assert_allclose(directions[40, 60], (np.sin(2), 0, np.cos(2)), atol=1e-12)
    np.testing.assert_allclose(camera.project((0, -np.sin(3), np.cos(3))), (40, 10), atol=1e-12)
    assert np.array_equal(directions.any(axis=-1), np.hypot(*np.indices((81, 81)) - 40) < 10 * np.pi)


def test_pixels_past_a_fisheyes_wide_fold_have_no_ray():
    camera = Camera.from_opencv(
        intrinsics(20, 20, 40, 40), size=81, distortion=[-1 / 12, 0, 0, 0], fisheye=True
    )

    # It folds at 2 radians, which land on 2 (1 - 4 / 12).
    assert np.array_equal(camera.rays()[1].any(axis=-1), np.hypot(*np.indices((81, 81)) - 40) < 20 * 4 / 3)


def test_a_fold_that_only_clips_the_very_corners_leaves_them_without_rays():
    camera = Camera.from_opencv(intrinsics(52, 52, 50, 50), size=101, distortion=[-1 / 12, 0, 0, 0])

    assert np.array_equal(camera.rays()[1].any(axis=-1), np.hypot(*np.indices((101, 101)) - 50) < 52 * 4 / 3)


def test_what_a_camera_cannot_see_projects_to_nan():
    barrel = Camera.from_opencv(K, size=(64, 48), distortion=[-1 / 12, 0, 0, 0])
    points = [(0, 0, -1), (0, 0, 0), (2.1, 0, 1), (1.9, 0, 1)]

    assert np.isnan(barrel.project(points)).all(axis=1).tolist() == [True, True, True, False]
    assert np.isnan(Camera.from_opencv(K, size=8).project(points)[:, 0]).tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_a_panorama_has_its_target_in_the_middle_and_up_at_the_top():
    camera = Camera.panorama((1, 2, 3), target=(1, 2, 0))
    offsets = np.array([(0, 0, -1), (1, 0, 0), (-1, 0, 0), (0, 1, -1), (1, 0, 1)])
    fractions = np.array([(0.5, 0.5), (0.75, 0.5), (0.25, 0.5), (0.5, 0.25), (0.875, 0.5)])

    assert (camera.size, camera.lens) == ((1024, 512), "panorama")
    np.testing.assert_allclose(
        camera.project(offsets + camera.eyes), fractions * (1024, 512) - 0.5, atol=1e-9
    )


def test_orthographic_rays_are_parallel_and_start_beside_the_eye():
    origins, directions = Camera.orthographic((0, 0, 5), height=2).rays((4, 2))

    np.testing.assert_allclose(origins[0, 0], (-1.5, 0.5, 5), atol=1e-12)
    np.testing.assert_allclose(directions, np.broadcast_to((0, 0, -1), (2, 4, 3)), atol=1e-12)


MIXED = Camera.concatenate(
    [
        Camera.look_at((1, 2, 3), size=(64, 48)),
        Camera.from_opencv(K, R, SHIFT, (64, 48), distortion=[[0.1, 0, 0, 0], [0, 0, 0, 0]]),
        Camera.from_opencv(K * [[-1], [1], [1]] + np.eye(3, k=1), R.round(3), size=(64, 48), fisheye=True),
        Camera.panorama((1, 2, 3), size=(64, 48)),
    ]
)


@pytest.mark.parametrize("batch", [MIXED, Camera.weak_perspective([1, 2], (0.1, 0.2))])
def test_each_view_of_a_batch_projects_its_rays_onto_their_pixels(batch):
    origins, directions = batch.rays((8, 6))

    pixels = batch.project(origins + 2 * directions, (8, 6))

    for view in range(len(batch)):
        np.testing.assert_allclose(pixels[view, view].transpose(2, 0, 1), np.indices((6, 8))[::-1], atol=1e-9)
        np.testing.assert_allclose(batch[view].rays((8, 6))[1], directions[view], atol=1e-12)


def test_views_keep_their_lenses():
    assert MIXED.lens == ["pinhole", "opencv", "pinhole", "fisheye", "panorama"]
    assert [view._has_lens for view in MIXED] == [False, True, False, True, True]
    assert (MIXED[1].distortion.tolist(), MIXED[3].distortion.shape) == ([0.1] + [0] * 11, (4,))
    assert pickle.loads(pickle.dumps(MIXED)) == MIXED == MIXED.transformed(np.eye(4))
    assert MIXED[2] == Camera.from_opencv(K, R, SHIFT, (64, 48))
    assert Camera.from_opencv(K, size=8, fisheye=True) != Camera.from_opencv(K, size=8)


@pytest.mark.parametrize("shape", [(5,), (1, 5), (5, 1), (4, 1), (1, 8), (12,), (1, 14)])
def test_coefficients_come_in_the_shapes_that_opencv_returns(shape):
    distortion = np.zeros(shape)
    distortion.flat[0] = 0.1
    expected = Camera.from_opencv(K, size=8, distortion=[0.1, 0, 0, 0])

    assert Camera.from_opencv(K, size=8, distortion=distortion) == expected
    assert list(Camera.from_opencv(K, size=8, distortion=[distortion] * 3)) == [expected] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"distortion": [-0.5, 0, 0, 0]}, "folds back on itself inside the picture, 39.2 degrees"),
        ({"distortion": [[0.1, 0, 0, 0], [-0.5, 0, 0, 0]]}, "folds.*at index 1"),
        ({"distortion": [-0.5, 0, 0, 0], "fisheye": True}, "folds"),
        ({"distortion": [0.1, 0, 0]}, "4, 5, 8 or 12"),
        ({"distortion": 0.1}, "4, 5, 8 or 12"),
        ({"distortion": [0] * 5, "fisheye": True}, "a fisheye's 4"),
        ({"distortion": [0] * 13 + [0.1]}, "tilted"),
        ({"distortion": [np.nan] * 4}, "finite"),
        ({"distortion": [0.1] * 4, "orthographic": True}, "orthographic"),
        ({"distortion": np.zeros((3, 4)), "t": np.zeros((2, 3))}, "same number of views"),
    ],
)
def test_a_wrong_lens_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Camera.from_opencv(K, size=(64, 48), **arguments)
