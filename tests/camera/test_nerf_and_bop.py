"""NeRF's transforms.json and BOP's scene_camera.json, against closed forms and OpenCV."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl

# At (4, 0, 0) and facing the origin, with Z up: world (x, y, z) is (y, -z, 4 - x) in OpenCV's axes.
POSE = [[0, 0, 1, 4], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
POINTS = np.array([[0, 1, 0.5], [2, -0.5, 0.25]])
SEEN = np.array([[1, -0.5, 4], [-0.5, -0.25, 2]])
PLANE = SEEN[:, :2] / SEEN[:, 2:]
FRAME = {"file_path": "./train/r_0", "transform_matrix": POSE}
CALIBRATION = {"w": 64, "h": 48, "fl_x": 50, "fl_y": 52, "cx": 31, "cy": 25}
K = np.array([[50, 0, 30.5], [0, 52, 24.5], [0, 0, 1]])


def written(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def picture(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path)


def nerf(folder, size=None, **document):
    return wl.load_cameras(written(folder / "transforms.json", {"frames": [FRAME]} | document), size)


def test_nerfs_angle_spans_the_width_of_a_picture_of_any_size(tmp_path):
    cameras = nerf(tmp_path, camera_angle_x=np.pi / 2)

    assert (cameras.size, cameras.names) == (None, ["./train/r_0"])
    np.testing.assert_allclose(cameras[0].project(POINTS, (80, 20)), 40 * PLANE + (39.5, 9.5), atol=1e-9)
    assert nerf(tmp_path, size=(80, 20), camera_angle_x=1).size == (80, 20)


def test_nerfs_size_is_that_of_its_first_image(tmp_path):
    picture(tmp_path / "train" / "r_0.png", (60, 40))

    cameras = nerf(tmp_path, camera_angle_x=np.pi / 2)

    assert cameras == wl.load_cameras(tmp_path)
    np.testing.assert_allclose(cameras[0].project(POINTS), 30 * PLANE + (29.5, 19.5), atol=1e-9)


@pytest.mark.parametrize(
    ("lens", "project", "coefficients"),
    [
        ({"k1": 0.1, "k2": 0.2, "k3": 0.3, "p1": 0.01, "p2": 0.02}, cv2, [0.1, 0.2, 0.01, 0.02, 0.3]),
        ({"distortion_params": [0.1, 0.2, 0.3, 0, 0.01, 0.02]}, cv2, [0.1, 0.2, 0.01, 0.02, 0.3]),
        (
            {"camera_model": "OPENCV_FISHEYE", "k1": 0.1, "k3": 0.3, "k4": 0.4},
            cv2.fisheye,
            [0.1, 0, 0.3, 0.4],
        ),
        ({"is_fisheye": True, "k2": 0.2, "p1": 0}, cv2.fisheye, [0, 0.2, 0, 0]),
    ],
)
def test_nerfstudios_lenses_project_as_opencvs(tmp_path, lens, project, coefficients):
    expected, _ = project.projectPoints(SEEN[:, None], np.zeros(3), np.zeros(3), K, np.array(coefficients))

    np.testing.assert_allclose(
        nerf(tmp_path, **CALIBRATION, **lens)[0].project(POINTS), expected[:, 0], atol=1e-9
    )


@pytest.mark.parametrize(
    "lens", [{"camera_model": "EQUIRECTANGULAR", "fl_x": 32, "fl_y": 32}, {"latlong": True, "fl_x": 9}]
)
def test_an_equirectangular_frame_is_a_panorama(tmp_path, lens):
    pixels = nerf(tmp_path, w=64, h=32, **lens)[0].project([(0, 0, 0), (4, 1, 0), (3, 0, 1)])

    np.testing.assert_allclose(pixels + 0.5, [(32, 16), (48, 16), (32, 8)], atol=1e-9)


def test_a_frames_own_intrinsics_come_first(tmp_path):
    own = {"transform_matrix": POSE[:3], "w": 32.0, "camera_angle_x": np.pi / 2, "cx": 16}

    cameras = nerf(tmp_path, **CALIBRATION, frames=[FRAME, own])

    assert cameras.sizes == [(64, 48), (32, 48)]
    expected = [PLANE * (50, 52) + (30.5, 24.5), PLANE * (16, 52) + (15.5, 24.5)]
    np.testing.assert_allclose(cameras.project(POINTS), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"frames": []}, "one or more frames"),
        ({"frames": [FRAME, {}]}, "frame 1: the key 'transform_matrix' is missing"),
        ({"frames": [{"transform_matrix": np.transpose(POSE).tolist()}]}, "transposed"),
        ({}, "no focal length"),
        ({"camera_angle_x": 40}, "between 0 and 3.14"),
        ({"fl_x": 50}, "give the size"),
        (CALIBRATION | {"camera_model": "FISHEYE624"}, "FISHEYE624"),
        (CALIBRATION | {"ftheta_p1": 0.01}, "ftheta_p1"),
        (CALIBRATION | {"k4": 0.1}, "k4 must be 0"),
        (CALIBRATION | {"is_fisheye": True, "p1": 0.1}, "p1 and p2 must be 0"),
        (CALIBRATION | {"k1": -1}, "view './train/r_0': the lens folds"),
    ],
)
def test_a_wrong_transforms_file_is_refused(tmp_path, document, cause):
    with pytest.raises(wl.LoadError, match=f"transforms.json: .*{cause}"):
        nerf(tmp_path, **document)


STILL = {"cam_K": K.ravel().tolist(), "depth_scale": 0.1}
POSED = STILL | {"cam_R_w2c": [0, 1, 0, 0, 0, -1, -1, 0, 0], "cam_t_w2c": [0, 0, 4000]}


def test_bops_views_are_in_numeric_order_and_in_millimetres(tmp_path):
    path = written(tmp_path / "scene_camera.json", {"10": POSED, "9": STILL})

    cameras = wl.load_cameras(path, size=(64, 48))

    assert cameras.names == ["000009", "000010"]
    expected = PLANE * (50, 52) + (30.5, 24.5)
    np.testing.assert_allclose(cameras[0].project(1000 * SEEN), expected, atol=1e-9)
    np.testing.assert_allclose(cameras[1].project(1000 * POINTS), expected, atol=1e-9)


def test_bops_size_is_that_of_its_images_or_else_of_its_dataset(tmp_path):
    path = written(tmp_path / "test_kinect" / "000001" / "scene_camera.json", {"3": STILL})
    with pytest.raises(wl.LoadError, match="give the pictures' size"):
        wl.load_cameras(path)
    written(tmp_path / "camera.json", {"width": 10, "height": 20})
    assert wl.load_cameras(path).size == (10, 20)
    written(tmp_path / "camera_kinect.json", {"width": 30, "height": 40})
    assert wl.load_cameras(path).size == (30, 40)
    picture(path.parent / "rgb" / "000003.jpg", (50, 60))
    assert wl.load_cameras(path.parent).size == (50, 60)
    picture(path.parent / "gray_cam2" / "000003.png", (70, 80))
    assert wl.load_cameras(path.rename(path.with_stem("scene_camera_cam2"))).size == (70, 80)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ([{"obj_id": 1}], "expected an object with cam_K"),
        ({"cam_K": [1, 2, 3]}, "cam_K must have shape"),
        (STILL | {"cam_t_w2c": [0, 0, 1]}, "'cam_R_w2c' is missing"),
        ({"cam_model": {}}, "cam_model"),
    ],
)
def test_a_wrong_bop_file_is_refused(tmp_path, entry, cause):
    with pytest.raises(wl.LoadError, match=f"scene_camera.json: image 1: .*{cause}"):
        wl.load_cameras(written(tmp_path / "scene_camera.json", {"0": STILL, "1": entry}), size=8)
