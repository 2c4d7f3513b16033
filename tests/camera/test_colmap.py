"""COLMAP models, against one that pycolmap wrote: see colmap_model/write.py."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import wgpu_lambert as wl

MODEL = Path(__file__).parent / "colmap_model"
EXPECTED = json.loads((MODEL / "projections.json").read_text())
CAMERA = "1 PINHOLE 64 48 50 50 32 24\n"
IMAGE = "1 1 0 0 0 0 0 4 1 a.jpg\n"
each_form = pytest.mark.parametrize("form", ["text", "binary"])


def written(folder, cameras=CAMERA, images=IMAGE):
    (folder / "cameras.txt").write_text(cameras)
    (folder / "images.txt").write_text(images)
    return folder


@each_form
def test_every_model_projects_as_pycolmap_does(form):
    cameras = wl.load_cameras(MODEL / form)

    assert cameras.names == sorted(EXPECTED["views"])
    views = [EXPECTED["views"][name] for name in cameras.names]
    assert cameras.sizes == [tuple(view["size"]) for view in views]
    # COLMAP's first pixel has its centre at 0.5, and `project`'s at 0.
    pixels = cameras.project(EXPECTED["points"]) + 0.5
    np.testing.assert_allclose(pixels, [view["pixels"] for view in views], rtol=0, atol=1e-9)


@each_form
def test_a_model_is_found_from_its_project_or_one_of_its_files(form, tmp_path):
    model = shutil.copytree(MODEL / form, tmp_path / "sparse" / "0")

    for path in (tmp_path, tmp_path / "sparse", *model.iterdir()):
        assert wl.load_cameras(path) == wl.load_cameras(MODEL / "binary")


@pytest.mark.parametrize(
    "name", ["binary/cameras.bin", "binary/images.bin", "text/cameras.txt", "text/images.txt"]
)
def test_a_cut_file_is_refused(name, tmp_path):
    file = shutil.copytree((MODEL / name).parent, tmp_path / "model") / Path(name).name
    whole = file.read_bytes()
    line_ends = [at + 1 for at, byte in enumerate(whole[:-2]) if byte == ord("\n")][-4:-1]

    for length in (*range(0, len(whole), 23), *line_ends, len(whole) - 3):
        file.write_bytes(whole[:length])
        with pytest.raises(wl.LoadError, match=r"cut short|holds no images|not in the cameras file"):
            wl.load_cameras(file.parent)


def test_text_saved_on_windows_opens(tmp_path):
    for name in ("cameras.txt", "images.txt"):
        text = (MODEL / "text" / name).read_text(encoding="utf-8")
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert wl.load_cameras(tmp_path) == wl.load_cameras(MODEL / "text")


def test_a_binary_model_that_opencv_cannot_express_is_refused_by_name(tmp_path):
    (tmp_path / "cameras.bin").write_bytes(struct.pack("<QIiQQ5d", 1, 1, 7, 64, 48, 50, 50, 32, 24, 0.9))
    shutil.copy(MODEL / "binary" / "images.bin", tmp_path)

    with pytest.raises(wl.LoadError, match=r"cameras\.bin: the camera model FOV"):
        wl.load_cameras(tmp_path)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"cameras": "1 THIN_PRISM_FISHEYE 64 48 1 2 3"}, "cameras.txt: line 1: .* THIN_PRISM_FISHEYE"),
        ({"cameras": "1 PINHOLE 64 48 50 32 24"}, "PINHOLE has 4 parameters, not 3"),
        ({"cameras": "1 PINHOLE 64 48 50 50 32 nan"}, "camera 1: .* finite"),
        ({"cameras": "1 SIMPLE_RADIAL 64 48 50 32 24 -0.9"}, "view 'a.jpg': the lens folds"),
        ({"cameras": CAMERA.replace("1", "2")}, "image 'a.jpg': its camera, 1, is not"),
        ({"images": "1 1 0 0 0 0 0 4 1"}, "images.txt: line 1: expected IMAGE_ID"),
        ({"images": IMAGE * 2}, "line 2: expected the 2D points"),
        ({"images": "1 0 0 0 0 0 0 4 1 a.jpg"}, "all zeros"),
    ],
)
def test_a_wrong_model_is_refused_with_the_place_and_the_cause(tmp_path, files, cause):
    with pytest.raises(wl.LoadError, match=cause):
        wl.load_cameras(written(tmp_path, **files))


def test_a_folder_without_cameras_says_what_was_looked_for(tmp_path):
    with pytest.raises(wl.LoadError, match=r"no COLMAP model.*transforms\.json"):
        wl.load_cameras(tmp_path)
