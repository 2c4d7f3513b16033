"""Camera files: the stored format, and what people write by hand."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert.camera.camera_file import load_cameras, read_camera_file, save_cameras

# Never edit this file: every later release must open it as it is.
VERSION_1 = Path(__file__).parents[1] / "data" / "cameras-version-1.json"

VIEW = {
    "K": [[100, 0, 31.5], [0, 100, 23.5], [0, 0, 1]],
    "R": np.eye(3).tolist(),
    "t": [1, 2, 3],
    "size": [64, 48],
}


def written(tmp_path, document):
    path = tmp_path / "cameras.json"
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return path


def test_version_1_still_opens():
    cameras = load_cameras(VERSION_1)

    assert cameras.size == (64, 48)
    assert not cameras.is_orthographic
    np.testing.assert_allclose(cameras.eyes, [[0, 0, 4], [3, 0.5, 0.25]])  # -R^T t
    np.testing.assert_allclose(cameras.intrinsics()[1], [[80, 0.5, 30.75], [0, 90, 21.25], [0, 0, 1]])
    assert cameras.nears.tolist() == [0, 0.125]
    assert cameras.fars.tolist() == [np.inf, 1500.5]
    assert read_camera_file(VERSION_1).normalized


def test_the_file_holds_opencv_matrices(tmp_path):
    save_cameras(tmp_path / "c.json", wl.Camera.look_at((0, 0, 5), fov=90), size=(64, 48))

    document = json.loads((tmp_path / "c.json").read_text())
    (view,) = document["views"]
    assert document["version"] == 1
    assert view["size"] == [64, 48]
    np.testing.assert_allclose(view["K"], [[24, 0, 31.5], [0, 24, 23.5], [0, 0, 1]], atol=1e-12)
    np.testing.assert_allclose(view["R"], np.diag([1, -1, -1]), atol=1e-12)
    np.testing.assert_allclose(view["t"], [0, 0, 5], atol=1e-12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: wl.Camera.look_at([(1, 2, 3), (4e6, 5, 6)], fov=[30, 50], near=0.5, far=[10, 1e7]),
        lambda: wl.Camera.orthographic((1, 2, 3), height=7, near=-2),
        lambda: wl.Camera.weak_perspective(0.8, (0.1, -0.2)),
    ],
)
def test_every_kind_of_camera_comes_back(tmp_path, make):
    camera = make()
    save_cameras(tmp_path / "c.json", camera, size=(64, 48))

    back = load_cameras(tmp_path / "c.json")

    assert "Infinity" not in (tmp_path / "c.json").read_text()  # which other languages' parsers refuse
    assert back.is_orthographic == camera.is_orthographic
    for name in ("eyes", "rotations", "nears", "fars"):
        np.testing.assert_allclose(getattr(back, name), getattr(camera, name), rtol=1e-12, atol=1e-8)
    np.testing.assert_allclose(back.intrinsics(), camera.intrinsics((64, 48)), atol=1e-12)


def test_version_2_keeps_each_views_lens_name_and_size(tmp_path):
    K = VIEW["K"]
    camera = wl.Camera.concatenate(
        [
            wl.Camera.from_opencv(K, size=(64, 48), distortion=[0.1, 0, 0, 0, 0, 0.2, 0, 0]),
            wl.Camera.from_opencv(K, size=(32, 48), fisheye=True, near=1),
            wl.Camera.panorama((1, 2, 3)),
            wl.Camera.from_opencv(K, size=(64, 48)),
        ]
    )._named(["a.jpg", "día 1.png", "", "d"])
    points = [(0.1, 0.2, 3), (-0.5, 0.3, 2)]

    save_cameras(tmp_path / "c.json", camera)

    document, back = json.loads((tmp_path / "c.json").read_text()), load_cameras(tmp_path / "c.json")
    assert document["version"] == 2
    assert [view.get("lens") for view in document["views"]] == ["opencv", "fisheye", "panorama", None]
    assert document["views"][0]["distortion"] == [0.1, 0, 0, 0, 0, 0.2, 0, 0]
    assert (back.lens, back.names, back.sizes) == (camera.lens, camera.names, camera.sizes)
    np.testing.assert_allclose(back.project(points), camera.project(points), atol=1e-9)


def test_views_keep_their_names_and_sizes(tmp_path):
    views = [VIEW | {"name": name, "size": size} for name, size in zip("abcd", (8, 8, 16, 8), strict=True)]

    cameras = load_cameras(written(tmp_path, {"version": 2, "views": views}))

    assert (cameras.size, cameras.sizes) == (None, [(8, 8), (8, 8), (16, 16), (8, 8)])
    assert cameras._size_runs() == [(0, 2, (8, 8)), (2, 3, (16, 16)), (3, 4, (8, 8))]
    assert [(view.names, view.size) for view in cameras[2:]] == [(["c"], (16, 16)), (["d"], (8, 8))]
    assert (cameras[[3, 0]].names, cameras[[3, 0]].size, cameras[-1].names) == (["d", "a"], (8, 8), ["d"])
    assert wl.Camera.concatenate(cameras) == pickle.loads(pickle.dumps(cameras)) == cameras
    assert cameras[0] != cameras[1]
    assert wl.Camera.concatenate([cameras[0], wl.Camera.look_at((0, 0, 1))]).names == ["a", ""]
    np.testing.assert_allclose(cameras.to_opencv()[0], [VIEW["K"]] * 4, atol=1e-12)
    assert cameras.rays(4)[1].shape == (4, 4, 4, 3)
    with pytest.raises(ValueError, match="differ in size"):
        cameras.rays()
    with pytest.raises(ValueError, match=r"must each have a size \(at index 4"):
        wl.Camera.concatenate([cameras, wl.Camera.look_at((0, 0, 1))])


@pytest.mark.parametrize(
    "document",
    [
        VIEW,
        [VIEW],
        {"version": 1, **VIEW},
        VIEW | {"file": "photo.jpg", "distance": 3, "dist_coeffs": [0.0] * 5},
        VIEW | {"version": 1, "name": 7, "lens": "35 mm", "frames": 3},
        {"views": [VIEW | {"t": [[1], [2], [3]], "size": [64.0, 48.0], "near": None, "far": None}]},
        {"pixel_center": 0.5, "views": [VIEW | {"K": [[100, 0, 32], [0, 100, 24], [0, 0, 1]]}]},
    ],
)
def test_forms_that_people_write_give_one_camera(tmp_path, document):
    assert load_cameras(written(tmp_path, document)) == wl.Camera.from_opencv(**VIEW)[:]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_open(tmp_path, encoding):
    path = tmp_path / "c.json"
    path.write_text(VERSION_1.read_text(), encoding=encoding, newline="\r\n")

    assert load_cameras(path) == load_cameras(VERSION_1)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("", "not valid JSON"),
        ('{"views": [1,]}', "line 1"),
        ("[" * 100_000, "not valid JSON"),
        ('{"views": [], "views": []}', "'views' stands twice"),
        ({"version": 3, "lenses": []}, "version is 3"),
        ({"views": []}, "one or more views"),
        ("3", "expected an object"),
        ([VIEW, {"K": VIEW["K"]}], "view 1: the key 'R' is missing"),
        (VIEW | {"dist": [0.1, 0, 0, 0]}, "lens distortion"),
        ({"pixel_centre": 0.5, "views": [VIEW]}, "write 'pixel_center'"),
        ([VIEW | {"pixel_center": 0.5}], 'beside "views"'),
        ({"orthographic": "false", "views": [VIEW]}, "true or false"),
        (VIEW | {"K": np.transpose(VIEW["K"]).tolist()}, "transposed"),
        (VIEW | {"R": np.diag([1, 1, -1]).tolist()}, "mirrors"),
        (VIEW | {"t": [0, 0, float("nan")]}, "t must be finite"),
        (VIEW | {"t": ["1", "2", "3"]}, "t must hold real numbers"),
        (VIEW | {"size": [64.5, 48]}, "whole numbers"),
        (VIEW | {"lens": "fisheye"}, '"version": 2'),
        (VIEW | {"version": 2, "dist": [0.1, 0, 0, 0]}, 'write "lens" and "distortion"'),
        (VIEW | {"version": 2, "lens": "tilted"}, "lens must be one of"),
        (VIEW | {"version": 2, "lens": "pinhole", "distortion": [0.1, 0, 0, 0]}, "has no distortion"),
        (VIEW | {"version": 2, "distortion": [[0.1, 0, 0, 0]] * 2}, "one list"),
        (VIEW | {"version": 2, "name": 7}, "name must be a string"),
        ({"version": 2, "views": [VIEW, VIEW | {"distortion": [-2, 0, 0, 0]}]}, "view 1: the lens folds"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(tmp_path, document, cause):
    with pytest.raises(wl.LoadError, match=f"cameras.json: .*{cause}"):
        load_cameras(written(tmp_path, document))
