"""What a second run keeps, and what it renders again."""

import json
import os
import shutil
import threading

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.small_models import contents, pixels, write_box, write_textured_square
from wgpu_lambert.dataset.appearance import Appearance
from wgpu_lambert.dataset.settings import DatasetSettings
from wgpu_lambert.dataset.storage import durability
from wgpu_lambert.dataset.storage.resuming import ResumeCheck, WorkNeeded
from wgpu_lambert.dataset.storage.sources import Sources
from wgpu_lambert.dataset.storage.store import open_store

RED, GREEN = (255, 0, 0), (0, 255, 0)


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(models, out):
    """Return the numbers of models that a run renders and skips."""

    def run(failed=()):
        report = wl.render_dataset(models, out, 1, 8, ("color", "depth"), shading="unlit", workers=1)
        assert list(report.failed) == list(failed)
        return report.rendered, report.skipped

    return run


def square(models, name, color=RED):
    (models / name).mkdir(exist_ok=True)
    return write_textured_square(models / name / "square.obj", "skin.bmp", color)


def shown(out, name):
    return tuple(pixels(out / name / "square.obj" / "color_000.png")[4, 4, :3])


def rewrite_keeping_times(path, change):
    status = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_model_is_rendered_again_if_any_of_its_files_changes_and_not_if_copied(models, out, run):
    for name in ("mesh", "material", "texture", "copied", "touched", "alone"):
        square(models, name)
    assert run() == (6, 0)
    (out / "texture" / "square.obj" / "label.txt").write_text("mine")

    write_box(models / "mesh" / "square.obj")
    (models / "material" / "square.mtl").write_text("newmtl skin\nKd 0 1 0\n")
    Image.new("RGB", (2, 2), GREEN).save(models / "texture" / "skin.bmp")  # of the same length
    (models / "copied").rename(models / ".original")
    shutil.copytree(models / ".original", models / "copied", copy_function=shutil.copyfile)
    for file in (models / "touched").iterdir():
        file.touch()

    assert run() == (3, 3)
    assert [shown(out, name) for name in ("material", "texture", "copied")] == [GREEN, GREEN, RED]
    assert (out / "texture" / "square.obj" / "label.txt").read_text() == "mine"
    assert run() == (0, 6)


def test_a_side_file_that_appears_is_used_and_an_unrelated_one_changes_nothing(models, out, run):
    for name in ("completed", "bare"):
        square(models, name).with_name("skin.bmp").unlink()
    assert run() == (2, 0)

    (models / "completed" / "textures").mkdir()
    Image.new("RGB", (2, 2), GREEN).save(models / "completed" / "textures" / "skin.bmp")
    (models / "bare" / "notes.txt").touch()

    assert run() == (1, 1)
    assert shown(out, "completed") == GREEN
    assert not (out / "completed" / "square.obj" / "warnings.txt").exists()


def test_links_count_as_what_they_lead_to_now(models, out, run, tmp_path):
    def link(name, target):
        (models / name).unlink(missing_ok=True)
        (models / name).symlink_to(target)

    square(models, "a").with_name("skin.bmp").rename(models / "red.bmp")
    Image.new("RGB", (2, 2), GREEN).save(models / "green.bmp")
    blobs = [write_box(tmp_path / "cache" / str(side), high=(side, 1, 1)) for side in (1, 2)]
    link("a/skin.bmp", models / "red.bmp")
    link("box.obj", blobs[0])
    assert run() == (2, 0)

    link("a/skin.bmp", models / "green.bmp")
    link("box.obj", blobs[1])
    assert run() == (2, 0)
    assert shown(out, "a") == GREEN

    shutil.rmtree(tmp_path / "cache")
    assert run() == (0, 2)


def test_a_model_that_no_longer_loads_fails_and_keeps_its_old_folder(models, out, run):
    model = square(models, "a")
    run()
    model.write_text("f 1 2 3\n")

    assert run(failed=["a/square.obj"]) == (0, 0)
    assert shown(out, "a") == RED


def test_a_file_that_changes_while_it_is_loaded_matches_nothing_later(models):
    model = write_box(models / "box.obj")

    recorded = Sources.of(model, [], False, as_of=model.stat().st_mtime_ns)

    assert not recorded.untouched(str(model))
    assert not recorded.refreshed(model).same_bytes(recorded)


def test_no_folder_that_a_power_cut_has_harmed_counts_as_finished(models, out, run):
    harms = {
        "color_000.png": lambda data: data[:-1],
        "depth_000.npy": lambda data: data[:128] + bytes(len(data) - 128),  # Its length was recorded in time.
        "cameras.json": lambda _: b"",
        ".sources.json": lambda _: b"",
        ".unflushed.json": lambda _: b"",
    }
    for number in range(len(harms) + 2):
        square(models, str(number))
    run()
    before = contents(out)
    for number, (name, harm) in enumerate(harms.items()):
        rewrite_keeping_times(out / str(number) / "square.obj" / name, harm)
    (out / "5" / "square.obj" / "cameras.json").unlink()

    assert run() == (6, 1)
    assert all(data == before[name] for name, data in contents(out).items())
    assert {name for name in before.keys() - contents(out).keys() if "unflushed" not in name} == set()


def test_a_picture_that_the_user_has_edited_is_kept(models, out, run):
    square(models, "a")
    run()

    Image.new("RGB", (8, 8), GREEN).save(out / "a" / "square.obj" / "color_000.png")

    assert run() == (0, 1)


@pytest.fixture
def flushed(monkeypatch):
    """The inodes that have been flushed."""
    inodes = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.add(os.fstat(descriptor).st_ino))
    return inodes


def test_checksums_go_only_after_every_file_is_flushed(tmp_path, monkeypatch, flushed):
    new, dropped, unlink = durability.NewFolder(tmp_path / "new"), threading.Event(), os.unlink
    for name in "ab":
        new.write(name, [b"data"])
    new.seal()
    flushed_before = set()

    def noting_unlink(path):
        flushed_before.update(flushed)
        unlink(path)
        dropped.set()

    monkeypatch.setattr(os, "unlink", noting_unlink)
    monkeypatch.setattr(durability, "_FLUSH_DELAY", 0)
    durability._flush_queue.cache_clear()

    durability.flush_later(new.path)

    dropped.wait()
    assert sorted(os.listdir(new.path)) == ["a", "b"]
    assert {file.stat().st_ino for file in new.path.iterdir()} <= flushed_before


def test_a_folder_is_flushed_before_it_replaces_a_good_one(out, flushed):
    with open_store(out, {}) as store:
        (out / "a.obj").mkdir()
        (out / "a.obj" / "cameras.json").write_text('{"model": "a.obj"}')
        with store.adding("a.obj") as new:
            new.write("cameras.json", [b"{}"])

    assert contents(out / "a.obj") == {"cameras.json": b"{}"}
    assert (out / "a.obj" / "cameras.json").stat().st_ino in flushed


def test_what_was_confirmed_once_is_not_read_again(models, out, run, monkeypatch):
    square(models, "whole")
    square(models, "bare").with_name("skin.bmp").unlink()
    run()
    (models / "whole" / "square.obj").touch()
    (models / "notes.txt").touch()
    monkeypatch.setattr(durability, "_FLUSH_DELAY", 0)

    assert run() == (0, 2)

    settings = DatasetSettings(str(models), 1, 8, "color", "ring", 20, 0, 40, None, True, Appearance())
    with open_store(out, {}) as store:
        needs = {ResumeCheck(settings, store).need(f"{name}/square.obj") for name in ("whole", "bare")}
    assert needs == {WorkNeeded.NOTHING}


def write_version_1(models, out, names):
    """Write a dataset as release 0.1.0 did: with no record of sources, and no "axes" in its settings."""
    settings = {
        "version": 1,
        "folder": str(models.resolve()),
        "views": 1,
        "size": [8, 8],
        "outputs": ["color", "depth"],
        "layout": "ring",
        "elevation": 20.0,
        "seed": 0,
        "fov": 40.0,
        "depth_unit": None,
        "antialias": True,
        "up": None,
        "background": None,
        "shading": "unlit",
        "lights": False,
        "normalize": False,
        "root": None,
    }
    view = {
        "K": [[11, 0, 3.5], [0, 11, 3.5], [0, 0, 1]],
        "R": np.eye(3).tolist(),
        "t": [0, 0, 3],
        "size": [8, 8],
    }
    for name in names:
        (out / name).mkdir(parents=True)
        cameras = {"version": 1, "pixel_center": 0.0, "orthographic": False, "model": name, "views": [view]}
        (out / name / "cameras.json").write_text(json.dumps(cameras))
        Image.new("RGBA", (8, 8), "white").save(out / name / "color_000.png")
        np.save(out / name / "depth_000.npy", np.ones((8, 8), np.float32))
    (out / "dataset.json").write_text(json.dumps(settings, indent=2))
    (out / ".lock").touch()


def test_a_version_1_folder_resumes_whole_and_changes_count_from_then_on(models, out, run):
    for name in ("done", "sharing", "missing"):
        square(models, name)
    # Release 0.1.0 could not reach this texture.
    (models / "sharing" / "square.mtl").write_text("newmtl skin\nmap_Kd ../missing/skin.bmp\n")
    write_version_1(models, out, ["done/square.obj", "sharing/square.obj"])
    (out / "sharing" / "square.obj" / "warnings.txt").write_text("the texture was left out\n")
    before = contents(out)
    (models / "done" / "square.obj").touch()

    assert run() == (1, 2)
    assert run() == (0, 3)
    assert before.items() <= contents(out).items()
    assert len(wl.load_cameras(out / "done" / "square.obj" / "cameras.json")) == 1
    with pytest.raises(ValueError, match='axes "y_up", not "file"'):
        wl.render_dataset(models, out, 1, 8, ("color", "depth"), shading="unlit", axes="file")

    Image.new("RGB", (2, 2), GREEN).save(models / "done" / "skin.bmp")
    assert run() == (1, 2)
    assert shown(out, "done") == GREEN


def test_a_version_1_folder_with_a_cut_file_is_rendered_again(models, out, run):
    names = ("color_000.png", "depth_000.npy", "cameras.json")
    for number in range(3):
        square(models, str(number))
    write_version_1(models, out, [f"{number}/square.obj" for number in range(3)])
    for number, name in enumerate(names):
        rewrite_keeping_times(out / str(number) / "square.obj" / name, lambda data: data[:-1])

    assert run() == (3, 0)
