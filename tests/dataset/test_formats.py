"""What other programs read from a dataset, and folders that earlier versions wrote."""

import json
import runpy
import shutil
import sys
import tarfile
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import OpenEXR
import pytest

import wgpu_lambert as wl
from tests.support.shards import samples_in
from tests.support.small_models import contents, pixels, write_box, write_textured_square
from wgpu_lambert.cli import main

ROOT = Path(__file__).parents[2]
render_dataset = partial(wl.render_dataset, workers=1, progress=False)


def assert_lands_on_the_box(depth, pose, fx, fy, cx, cy):
    """Cast rays as NeRF does: OpenGL's axes, and the first pixel's centre at (0.5, 0.5)."""
    v, u = np.nonzero(depth)
    in_camera = np.array([(u + 0.5 - cx) / fx, -(v + 0.5 - cy) / fy, -np.ones(len(u))]) * depth[v, u]
    points = np.array(pose)[:3] @ np.vstack([in_camera, np.ones(len(u))])
    assert len(u) > 100
    np.testing.assert_allclose(np.abs(points).max(axis=0), 1, atol=2e-3)  # Half a pixel is 0.05.


def test_nerfstudios_and_nerfs_ways_of_reading_both_land_depth_on_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(write_box(tmp_path / "models" / "box.obj").parents[1])
    options = "--views 3 --size 48x32 --layout sphere --outputs color,depth,mask --format NeRF"

    assert main(f"dataset models -o out {options}".split()) == 0

    folder = Path("out/box.obj")
    meta = json.loads((folder / "transforms.json").read_text())
    assert (len(meta["frames"]), meta["camera_model"]) == (3, "OPENCV")
    for frame in meta["frames"]:
        depth = np.load(folder / frame["depth_file_path"])
        assert pixels(folder / frame["file_path"]).shape == (meta["h"], meta["w"], 4)
        np.testing.assert_array_equal(pixels(folder / frame["mask_path"]) > 0, depth > 0)
        assert_lands_on_the_box(
            depth, frame["transform_matrix"], *map(meta.get, ("fl_x", "fl_y", "cx", "cy"))
        )
    for split in ("train", "val", "test"):
        meta = json.loads((folder / f"transforms_{split}.json").read_text())
        frame = meta["frames"][0]
        height, width, _ = pixels(folder / (frame["file_path"] + ".png")).shape
        focal = width / 2 / np.tan(meta["camera_angle_x"] / 2)
        depth = np.load(folder / (frame["file_path"].replace("color", "depth") + ".npy"))
        assert_lands_on_the_box(depth, frame["transform_matrix"], focal, focal, width / 2, height / 2)
    ours, theirs = (
        wl.load_cameras(folder / name).to_opencv() for name in ("cameras.json", "transforms.json")
    )
    for expected, found in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_shards_hold_what_folders_do_whatever_the_models_are_called(tmp_path):
    names = ["a.b.obj", "a_b.obj", "a%2Eb.obj", "__meta__/v1.0/tür {1..2}.obj", f"{'long' * 40}.obj"]
    for number, name in enumerate(names):
        write_box(tmp_path / "models" / name, high=(1, 2, 1 + number))
    write_textured_square(tmp_path / "models" / "bare.obj", "gone.png").with_name("gone.png").unlink()
    run = partial(render_dataset, tmp_path / "models", views=5, size=(200, 180), outputs=("color", "depth"))

    run(tmp_path / "folders")
    assert run(tmp_path / "shards", format="webdataset", workers=2).warned == 1

    samples = samples_in(tmp_path / "shards")
    keys = [f"{name}/{view:03d}" for name in sorted([*names, "bare.obj"]) for view in range(5)]
    assert [unquote(sample["__key__"]) for sample in samples] == keys
    for sample in samples:
        camera, view = sample["json"], sample["json"]["view"]
        folder = tmp_path / "folders" / camera["model"]
        assert json.loads((folder / "cameras.json").read_text())["views"][view].items() <= camera.items()
        np.testing.assert_array_equal(sample["color.png"], pixels(folder / f"color_{view:03d}.png"))
        np.testing.assert_array_equal(sample["depth.npy"], np.load(folder / f"depth_{view:03d}.npy"))
        assert ("gone.png" in str(camera.get("warnings"))) == (camera["model"] == "bare.obj")
    (tmp_path / "view.json").write_text(json.dumps(camera))
    assert wl.load_cameras(tmp_path / "view.json") == wl.load_cameras(folder)[4:]
    assert sorted(path.name for path in (tmp_path / "shards").glob("[!.]*")) == [
        "dataset.json",
        "shard-000000.tar",
    ]
    with tarfile.open(tmp_path / "shards" / "shard-000000.tar") as shard:
        assert {(member.mtime, member.uid, member.uname) for member in shard} == {(0, 0, "")}
    with pytest.raises(ValueError, match='format "webdataset", not "folders"'):
        run(tmp_path / "shards")


def test_floats_can_be_exr_with_no_loss(tmp_path):
    models = write_box(tmp_path / "models" / "box.obj").parent
    for floats in ("npy", "exr"):
        render_dataset(models, tmp_path / floats, 1, 64, ("depth", "face_id"), floats=floats)

    folder = tmp_path / "exr" / "box.obj"
    with OpenEXR.File(str(folder / "depth_000.exr")) as file:
        (channel,) = file.channels().values()
        np.testing.assert_array_equal(channel.pixels, np.load(tmp_path / "npy/box.obj/depth_000.npy"))
    assert sorted(path.name for path in folder.glob("*_000.*")) == ["depth_000.exr", "face_id_000.npy"]


def test_a_version_2_folder_resumes_with_the_same_views(tmp_path):
    models = shutil.copytree(ROOT / "tests/data/dataset-version-1/models", tmp_path / "models")
    old = shutil.copytree(ROOT / "tests/data/dataset-version-2", tmp_path / "old")
    settings = json.loads((old / "dataset.json").read_text()) | {"folder": str(models.resolve())}
    (old / "dataset.json").write_text(json.dumps(settings))
    run = partial(render_dataset, models, views=2, size=16, layout="random", seed=3)
    before = {name: data for name, data in contents(old).items() if "/." not in name}

    report = run(old)
    run(tmp_path / "new")

    assert (report.rendered, report.skipped) == (0, 1)
    assert before.items() <= contents(old).items()
    assert json.loads((tmp_path / "new" / "dataset.json").read_text()).items() >= settings.items()
    eyes = [wl.load_cameras(folder / "brass.gltf").eyes for folder in (old, tmp_path / "new")]
    np.testing.assert_allclose(*eyes, atol=1e-12)
    with pytest.raises(ValueError, match=r"other settings \(setup null"):
        run(old, setup=lambda scene, rng: None)


# Each of the example's models is an ellipse, turned about y: its centre, and its half width and half height.
PROFILES = {
    "toys/ring.obj": ((30, 0), (12, 12)),
    "toys/egg.obj": ((0, 5), (2, 3)),
    "tyre.v2.obj": ((0.3, 0), (0.08, 0.2)),
}


def test_the_examples_training_set_lands_its_depth_and_normals_on_the_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["training_set.py", "kept"])

    runpy.run_path(str(ROOT / "examples" / "training_set.py"), run_name="__main__")

    samples = samples_in(tmp_path / "kept" / "shards")
    assert sorted(sample["json"]["model"] for sample in samples) == sorted(3 * list(PROFILES))
    assert len({sample["json"]["K"][0][0] for sample in samples}) == 9
    for sample in samples:
        camera, depth = sample["json"], sample["depth.npy"]
        v, u = np.nonzero(depth)
        in_camera = (np.linalg.inv(camera["K"]) @ [u, v, np.ones_like(u)] * depth[v, u]).T
        in_world = np.c_[(in_camera - camera["t"]) @ camera["R"], np.ones(len(u))]
        x, y, z, _ = np.linalg.solve(camera["normalized_from_model"], in_world.T)
        centre, halves = PROFILES[camera["model"]]
        on_circle = (np.c_[np.hypot(x, z), y] - centre) / halves
        assert len(u) > 1000
        # A chord of 1 / 96 of a turn sags by 5.4e-4 of its radius, which for the tyre is 4.75 half widths.
        np.testing.assert_allclose(np.linalg.norm(on_circle, axis=1), 1, atol=3.5e-3)
        outward, upward = (on_circle / halves).T
        gradient = np.c_[outward * x / np.hypot(x, z), upward, outward * z / np.hypot(x, z)]
        cosines = (sample["normal.npy"][v, u] * gradient).sum(axis=1) / np.linalg.norm(gradient, axis=1)
        assert cosines.min() > 0.995
        lit, unlit = (sample[name][v, u, :3].mean() for name in ("color.png", "albedo.png"))
        assert 0.6 < lit / unlit < 1
