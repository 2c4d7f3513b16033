"""What a dataset holds. test_dataset_faults.py has what may go wrong while it is made."""

import errno
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.small_models import contents, pixels, write_box, write_textured_square
from wgpu_lambert.cli import main
from wgpu_lambert.dataset.appearance import Appearance
from wgpu_lambert.dataset.listing import find_models
from wgpu_lambert.dataset.run import render_dataset
from wgpu_lambert.dataset.settings import DatasetSettings
from wgpu_lambert.dataset.staging.chance import Chance
from wgpu_lambert.dataset.staging.views import automatic_views
from wgpu_lambert.dataset.storage.resuming import ResumeCheck
from wgpu_lambert.dataset.storage.store import open_store
from wgpu_lambert.dataset.worker import open_device

LOW, HIGH = np.array([10, 20, 30]), np.array([14, 22, 31])


@pytest.fixture
def models(tmp_path):
    return write_box(tmp_path / "models" / "box.obj", LOW, HIGH).parent


def surface_points(folder, depth_of):
    """Unproject every view's depth with nothing but cameras.json, into the model's own coordinates."""
    document = json.loads((folder / "cameras.json").read_text())
    model_from_world = np.linalg.inv(document.get("normalized_from_model", np.eye(4)))
    for index, view in enumerate(document["views"]):
        depth = depth_of(index)
        assert list(depth.shape[::-1]) == view["size"]
        v, u = np.nonzero(depth)
        in_camera = np.linalg.inv(view["K"]) @ [u, v, np.ones_like(u)] * depth[v, u]
        yield (in_camera.T - view["t"]) @ view["R"] @ model_from_world[:3, :3].T + model_from_world[:3, 3]


def distance_from_box(points):
    return np.abs((np.abs(points - (LOW + HIGH) / 2) - (HIGH - LOW) / 2).max(axis=1))


@pytest.mark.parametrize("layout", ["ring", "sphere", "random"])
def test_depth_unprojected_with_the_saved_cameras_lands_on_the_surface(models, tmp_path, layout):
    render_dataset(models, tmp_path / "out", views=3, size=(64, 48), outputs=["depth"], layout=layout)

    folder = tmp_path / "out" / "box.obj"
    clouds = list(surface_points(folder, lambda index: np.load(folder / f"depth_{index:03d}.npy")))
    assert len(clouds) == 3
    for points in clouds:
        assert len(points) > 50
        assert distance_from_box(points).max() < 1e-3  # Half a pixel's error would be about 0.05.


def test_normalising_records_its_matrix_and_depth_may_be_png(models, tmp_path):
    render_dataset(models, tmp_path / "out", 2, 48, ["depth"], normalize=True, depth_unit=1e-4)

    folder = tmp_path / "out" / "box.obj"
    matrix = json.loads((folder / "cameras.json").read_text())["normalized_from_model"]
    assert matrix == [[0.25, 0, 0, -3], [0, 0.25, 0, -5.25], [0, 0, 0.25, -7.625], [0, 0, 0, 1]]
    for points in surface_points(folder, lambda index: pixels(folder / f"depth_{index:03d}.png") * 1e-4):
        assert distance_from_box(points).max() < 1e-3


def test_the_command_lays_out_every_output_and_names_what_failed(models, tmp_path, capsys):
    write_box(models / "sub folder" / "bôx.OBJ")
    write_textured_square(models / "bare.obj", "gone.png")
    (models / "gone.png").unlink()
    (models / "box.glb").write_bytes(b"glTF")
    out = models / "renders"  # Inside the models' folder, where a second run must not search.
    outputs = "color,depth,normal,node_id,face_id,mask"
    command = ["dataset", str(models), "-o", str(out), "--views", "1", "--size", "16", "--outputs", outputs]

    assert main(command) == 1

    printed = capsys.readouterr()
    assert "error: box.glb: " in printed.err
    assert "3 rendered (1 with a warnings.txt), 1 failed" in printed.out
    assert sorted(contents(out / "sub folder" / "bôx.OBJ")) == [
        ".sources.json",
        ".unflushed.json",
        "cameras.json",
        "color_000.png",
        "depth_000.npy",
        "face_id_000.npy",
        "mask_000.png",
        "node_id_000.npy",
        "normal_000.npy",
    ]
    assert "gone.png" in (out / "bare.obj" / "warnings.txt").read_text()
    assert json.loads((out / "failures.jsonl").read_text())["model"] == "box.glb"
    assert not (out / "box.glb").exists()
    cameras = wl.load_cameras(out / "box.obj" / "cameras.json")
    expected = wl.render(models / "box.obj", cameras).color[0]
    np.testing.assert_allclose(pixels(out / "box.obj" / "color_000.png"), expected, atol=1)

    (models / "box.glb").unlink()
    assert main(command) == 0
    assert "0 rendered, 3 already there" in capsys.readouterr().out
    assert not (out / "failures.jsonl").exists()


def test_a_script_needs_no_main_guard(models, tmp_path):
    script = tmp_path / "make.py"
    script.write_text(
        "import wgpu_lambert as wl\n"
        "wl.render('models/box.obj', size=8)\n"  # A forked worker would hang after this.
        "print(wl.render_dataset('models', 'out', views=1, size=8, progress=False).rendered)\n"
    )

    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (0, "1\n")


def test_other_settings_are_refused_and_the_same_in_other_words_are_not(models, tmp_path):
    out, same = tmp_path / "out", {"views": 1, "size": 8, "outputs": ("color", "mask"), "background": "white"}
    render_dataset(models, out, **same)
    before = contents(out)

    for name, value in {"views": 2, "size": 16, "outputs": "color", "normalize": True, "up": "z"}.items():
        with pytest.raises(ValueError, match=f"other settings \\({name} "):
            render_dataset(models, out, **same | {name: value})
    with pytest.raises(ValueError, match=r"other settings \(folder "):
        render_dataset(write_box(tmp_path / "others" / "box.obj").parent, out, **same)
    report = render_dataset(models, out, 1, (8, 8), ["mask", "color"], background=(1, 1, 1), workers=3)

    assert (report.rendered, report.skipped) == (0, 1)
    assert contents(out) == before


def test_settings_that_rendered_nothing_can_be_mended_in_the_same_folder(models, tmp_path):
    out = tmp_path / "out"
    assert (
        "larger depth_unit" in render_dataset(models, out, 1, 32, "depth", depth_unit=1e-9).failed["box.obj"]
    )

    assert render_dataset(models, out, 1, 32, "depth", depth_unit=1e-3).rendered == 1

    assert json.loads((out / "dataset.json").read_text())["depth_unit"] == 1e-3
    assert not (out / "failures.jsonl").exists()


def test_another_programs_dataset_json_is_left_alone(models, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "dataset.json").write_text('{"version": 1, "labels": []}')

    with pytest.raises(ValueError, match="not the settings file"):
        render_dataset(models, tmp_path / "out")
    assert contents(tmp_path / "out") == {"dataset.json": b'{"version": 1, "labels": []}'}


def test_a_folder_of_other_things_is_left_alone(models, tmp_path):
    write_box(tmp_path / "out" / "mine" / "box.obj")
    before = contents(tmp_path / "out")

    with pytest.raises(ValueError, match="not a dataset"):
        render_dataset(models, tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_a_model_does_not_take_a_folder_that_is_anothers(tmp_path):
    with open_store(tmp_path, {}) as store:
        (tmp_path / "a.obj").mkdir()  # as "A.obj" leaves it on a disk that ignores case
        (tmp_path / "a.obj" / "cameras.json").write_text('{"model": "A.obj"}')
        folding = type(store)(store.folder, store.scratch, ignores_case=True)

        assert not folding.has("a.obj")
        with pytest.raises(FileExistsError, match="differs in case"), folding.adding("a.obj") as new:
            new.write("cameras.json", [b"{}"])
    assert "A.obj" in (tmp_path / "a.obj" / "cameras.json").read_text()


def test_links_are_followed_but_not_in_circles_and_hidden_files_are_left_out(models, tmp_path):
    write_box(tmp_path / "elsewhere" / "far.obj")
    write_box(models / "._box.obj")
    write_box(models / "folder.obj" / "inner.obj")
    (models / "linked").symlink_to(tmp_path / "elsewhere")
    (models / "circle").symlink_to(models)
    (models / "self").symlink_to("self")

    found = sorted(find_models(models, tmp_path / "out"))

    assert found == ["box.obj", "folder.obj/inner.obj", "linked/far.obj"]


def test_an_unreadable_subfolder_is_named_and_the_rest_is_rendered(models, tmp_path, monkeypatch, capsys):
    write_box(models / "a" / "private" / "box.obj")
    write_box(models / "a" / "public" / "box.obj")
    scandir = os.scandir

    def refusing(path):  # Permissions would not hold back root, as whom containers run.
        if str(path).endswith("private"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)

    for summary in ("2 rendered, 1 failed", "0 rendered, 2 already there, 1 failed"):
        assert main(["dataset", str(models), "-o", str(tmp_path / "out"), "--views", "1", "--size", "8"]) == 1
        printed = capsys.readouterr()
        assert summary in printed.out
        assert "a/private/: the folder cannot be read: Permission denied" in printed.err
        assert json.loads((tmp_path / "out" / "failures.jsonl").read_text())["model"] == "a/private/"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_can_be_written_to_and_resumed(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)

    for _ in range(2):
        with open_store(tmp_path, {}) as store:
            assert store.scratch.is_dir()


def square_with_texture_at(model, name):
    """Write a green square whose texture lies at the relative path `name`."""
    texture = Path(os.path.normpath(model.parent / name))
    for folder in (model.parent, texture.parent):
        folder.mkdir(parents=True, exist_ok=True)
    write_textured_square(model, texture.name, (0, 200, 0)).with_name(texture.name).rename(texture)
    model.with_suffix(".mtl").write_text(f"newmtl skin\nKd 1 1 1\nmap_Kd {name}\n")


@pytest.mark.parametrize("root", [None, "models/a", "library", "."])
def test_side_files_come_from_the_named_folder_and_from_root_alone(tmp_path, root):
    models, out = tmp_path / "models", tmp_path / "out"
    square_with_texture_at(models / "a" / "near.obj", "../shared/near.png")
    square_with_texture_at(models / "b" / "far.obj", "../../library/far.png")

    report = render_dataset(models, out, 1, 8, shading="unlit", root=root and tmp_path / root, workers=1)

    assert pixels(out / "a" / "near.obj" / "color_000.png")[4, 4].tolist() == [0, 200, 0, 255]
    assert (report.rendered, report.warned) == (2, 0 if root in ("library", ".") else 1)


def test_axes_reach_the_loader_from_the_commands(tmp_path):
    model = tmp_path / "models" / "slab.dae"
    model.parent.mkdir()
    model.write_text(
        """<COLLADA><asset><up_axis>Z_UP</up_axis></asset><library_geometries><geometry id="g"><mesh>
        <source id="p"><float_array id="a" count="9">-1 0 -1 1 0 -1 0 0 1</float_array><technique_common>
        <accessor source="#a" count="3" stride="3"><param name="X"/><param name="Y"/><param name="Z"/>
        </accessor></technique_common></source><vertices id="v"><input semantic="POSITION" source="#p"/>
        </vertices><triangles count="1"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p>
        </triangles></mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="s"><node>
        <instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""
    )
    options = ["--outputs", "normal", "--size", "16"]

    assert main(["render", str(model), "-o", str(tmp_path / "turned.npy"), *options]) == 0
    assert main(["dataset", str(model.parent), "-o", str(tmp_path / "out"), "--axes", "file", *options]) == 0

    # The triangle faces -Y in the file, and turning Z up into Y up takes that to +Z.
    np.testing.assert_allclose(np.load(tmp_path / "turned.npy")[8, 8], [0, 0, 1], atol=1e-3)
    np.testing.assert_allclose(np.load(tmp_path / "out/slab.dae/normal_000.npy")[8, 8], [0, -1, 0], atol=1e-3)


def test_a_worker_takes_its_turn_among_the_gpus(monkeypatch):
    gpus = [SimpleNamespace(index=index) for index in (0, 1, 2)]
    taken = []
    monkeypatch.setenv("WGPU_LAMBERT_ADAPTER", "")
    monkeypatch.setattr("wgpu_lambert._gpu.device.adapters.matching_adapters", lambda _: gpus)
    monkeypatch.setattr(
        "wgpu_lambert.renderer.shared_renderer", lambda: taken.append(os.environ["WGPU_LAMBERT_ADAPTER"])
    )

    for number in range(5):
        open_device(SimpleNamespace(threads=None), number)

    assert taken == ["0", "1", "2", "0", "1"]


def directions(layout, model="a.obj", seed=0, views=200):
    scene = wl.Scene(up=(0, 0, 1))
    scene.add(wl.primitives.cube())
    settings = DatasetSettings("", views, 8, "color", layout, 30, seed, 40, None, True, Appearance())
    eyes = automatic_views(settings, scene.snapshot(), Chance(seed, model))[0].eyes
    return eyes / np.linalg.norm(eyes, axis=1, keepdims=True)


def test_a_ring_goes_round_the_models_up_axis():
    level = np.sqrt(0.75)
    expected = [(0, -level, 0.5), (level, 0, 0.5), (0, level, 0.5), (-level, 0, 0.5)]

    np.testing.assert_allclose(directions("ring", views=4), expected, atol=1e-12)


@pytest.mark.parametrize(("layout", "tolerance"), [("sphere", 0.01), ("random", 0.1)])
def test_views_cover_the_sphere_evenly(layout, tolerance):
    # On a sphere a coordinate has mean 0 and variance 1 / 3, so the mean of 200 at random strays by 0.04.
    found = directions(layout)

    np.testing.assert_allclose(found.mean(axis=0), 0, atol=tolerance)
    np.testing.assert_allclose(found.T @ found / 200, np.eye(3) / 3, atol=tolerance)


def test_random_views_depend_on_the_seed_and_the_model_alone():
    first = directions("random")

    np.testing.assert_array_equal(directions("random"), first)
    assert not np.allclose(directions("random", seed=1), first, atol=0.5)
    assert not np.allclose(directions("random", model="b.obj"), first, atol=0.5)


def test_a_backlog_too_long_for_memory_loses_no_model_and_checks_each_once(tmp_path, monkeypatch):
    names, checked = ["a.obj", "b c/tür.obj", "d.obj"], []
    for name in names:
        write_box(tmp_path / "models" / name)
    need = ResumeCheck.need
    monkeypatch.setattr(ResumeCheck, "need", lambda self, model: checked.append(model) or need(self, model))
    monkeypatch.setattr("wgpu_lambert.dataset.ledger._BACKLOG_BYTES_IN_MEMORY", 30)

    report = render_dataset(tmp_path / "models", tmp_path / "out", 1, 4, "mask", workers=1, progress=False)

    assert (report.rendered, sorted(checked)) == (3, names)
    assert all((tmp_path / "out" / name / "mask_000.png").exists() for name in names)


def test_the_parents_memory_does_not_grow_with_the_number_of_models(tmp_path):
    def peak(count):
        folder = write_box(tmp_path / str(count) / "0.obj").parent
        for index in range(1, count):
            (folder / f"{index}.obj").hardlink_to(folder / "0.obj")
        tracemalloc.start()
        try:
            report = render_dataset(folder, tmp_path / f"out{count}", 1, 4, "mask", workers=1, progress=False)
            assert report.rendered == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # imports
    assert peak(330) - peak(30) < 300 * 500  # A future kept for each model would be 1,600 bytes.
