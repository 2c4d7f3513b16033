"""transforms.json as it is written: what `load_cameras` makes of it, and what other readers rely on."""

import json

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert.camera.formats.nerf_writer import transforms_files

K = np.array([[50, 0, 30], [0, 55, 25], [0, 0, 1]])
EYES = [(1, 2, 3), (-4, 0, 1)]
_, R, T = wl.Camera.look_at(EYES).to_opencv()


def calibrated(K=K, size=(64, 48), **options):
    return wl.Camera.from_opencv(K, R, T, size, **options)


def documents(camera):
    paths = [{"file_path": f"./{view}.png"} for view in range(len(camera))]
    return {name: json.loads(data) for name, data in transforms_files(camera, None, paths).items()}


@pytest.mark.parametrize(
    "camera",
    [
        wl.Camera.look_at(EYES, fov=(30, 60), size=(64, 48)),
        calibrated(),
        calibrated(distortion=(-0.1, 0.02, 0.003, 0.004, 0.005)),
        calibrated(distortion=(0.1, 0.02, 0.003, 0.004), fisheye=True),
        wl.Camera.panorama(EYES, size=(64, 32)),
        wl.Camera.concatenate([calibrated(), calibrated(size=40, distortion=(-0.1, 0, 0, 0))]),
    ],
    ids=["two angles", "off centre", "distorted", "fisheye", "panorama", "mixed"],
)
def test_any_lens_comes_back_and_gets_no_file_that_nerfs_loader_would_misread(camera, tmp_path):
    ((name, document),) = documents(camera).items()
    (tmp_path / name).write_text(json.dumps(document))

    back = wl.load_cameras(tmp_path)

    assert (back.lens, back.sizes) == (camera.lens, camera.sizes)
    np.testing.assert_allclose(back.intrinsics(), camera.intrinsics(), atol=1e-12)
    np.testing.assert_allclose(back.pose, camera.pose, atol=1e-12)
    np.testing.assert_array_equal(back.distortion, camera.distortion)
    for key in (
        "w",
        "h",
        "fl_x",
        "fl_y",
        "cx",
        "cy",
    ):  # Nerfstudio looks in the frames only for what is not above.
        assert all((key in document) != (key in frame) for frame in document["frames"])


def test_every_eighth_view_is_held_out_of_training():
    files = documents(wl.Camera.look_at([(step, 0, 9) for step in range(10)], size=8))

    paths = {name: [frame["file_path"] for frame in each["frames"]] for name, each in files.items()}
    assert paths["transforms_train.json"] == [f"./{view}" for view in (1, 2, 3, 4, 5, 6, 7, 9)]
    assert paths["transforms_val.json"] == paths["transforms_test.json"] == ["./0", "./8"]


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (wl.Camera.orthographic(EYES), "orthographic"),
        (calibrated(K + np.eye(3, k=1)), "skewed"),
        (calibrated(distortion=(0, 0, 0, 0, 0, 0.01, 0, 0)), "five coefficients"),
        (wl.Camera.concatenate([calibrated(), calibrated(fisheye=True)]), "one camera model"),
    ],
)
def test_a_lens_that_the_format_lacks_is_refused(camera, cause):
    with pytest.raises(ValueError, match=cause):
        documents(camera)
