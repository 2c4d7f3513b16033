"""A dataset's look: the files' materials, the studio, a sky, and folders that were begun without them."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.small_models import contents, pixels, write_box
from wgpu_lambert.cli import main

# Release 0.1.0 wrote renders/ from a metal with a normal map. Only "folder" in dataset.json was edited since.
VERSION_1 = Path(__file__).parent.parent / "data" / "dataset-version-1"
OLD_PICTURE = pixels(VERSION_1 / "renders" / "brass.gltf" / "color_000.png")


@pytest.fixture
def models(tmp_path):
    return shutil.copytree(VERSION_1 / "models", tmp_path / "models")


@pytest.fixture
def old(models, tmp_path):
    folder = shutil.copytree(VERSION_1 / "renders", tmp_path / "old")
    (folder / "dataset.json").write_text(json.dumps(settings(folder) | {"folder": str(models.resolve())}))
    return folder


@pytest.fixture
def run(models):
    """Return the numbers of models that a run renders and skips."""

    def run(folder, **options):
        report = wl.render_dataset(models, folder, 1, 16, workers=1, progress=False, **options)
        assert not report.failed
        return report.rendered, report.skipped

    return run


def settings(folder):
    return json.loads((folder / "dataset.json").read_text())


def picture(folder, model="brass.gltf"):
    return pixels(folder / model / "color_000.png").astype(int)


def assert_old_look(picture):
    # Another adapter may round differently, and place its samples on the outline otherwise.
    np.testing.assert_allclose(picture[5:11, 5:11], OLD_PICTURE[5:11, 5:11], rtol=0, atol=1)


def test_a_version_1_folder_goes_on_in_its_look_and_stays_of_version_1(models, old, run):
    shutil.copy(models / "brass.gltf", models / "later.gltf")
    before = settings(old)

    assert main(["dataset", str(models), "-o", str(old), "--views=1", "--size=16", "--workers=1"]) == 0

    assert_old_look(picture(old, "later.gltf"))
    assert settings(old) == before
    assert run(old) == run(old, materials="lambert") == (0, 2)


def test_a_version_1_folder_keeps_its_look_with_no_model_finished(old, run):
    shutil.rmtree(old / "brass.gltf")

    assert run(old) == (1, 0)
    assert_old_look(picture(old))


def test_a_version_1_folder_with_no_model_starts_afresh_under_other_settings(old, run):
    shutil.rmtree(old / "brass.gltf")

    assert [run(old, fov=30), run(old, fov=30)] == [(1, 0), (0, 1)]
    assert (settings(old)["version"], settings(old)["materials"]) == (2, "file")


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({"materials": "file"}, 'materials "lambert", not "file"'),
        ({"look": "studio"}, 'look "plain", not "studio"'),
        ({"fov": 30}, "fov 40.0, not 30.0"),
    ],
)
def test_a_version_1_folder_refuses_another_look(old, run, options, change):
    before = contents(old)

    with pytest.raises(ValueError, match=rf"other settings \({change}\)"):
        run(old, **options)
    assert contents(old) == before


def test_a_new_folder_follows_the_file_and_its_maps_count_as_side_files(models, run, tmp_path):
    new = tmp_path / "new"
    assert [run(new), run(new)] == [(1, 0), (0, 1)]
    first = picture(new)

    Image.new("RGB", (2, 2), (128, 128, 255)).save(models / "dents.png")

    assert run(new) == (1, 0)
    assert np.abs(first - OLD_PICTURE)[5:11, 5:11].max() > 20
    assert np.abs(first - picture(new)).max() > 20
    assert settings(new)["version"] == 2
    with pytest.raises(ValueError, match='materials "file", not "lambert"'):
        run(new, materials="lambert")


@pytest.mark.parametrize("options", [{"materials": "lambert"}, {"shading": "lambert"}], ids=str)
def test_a_new_folder_can_have_the_old_look(run, tmp_path, options):
    run(tmp_path / "new", **options)

    assert_old_look(picture(tmp_path / "new"))


def test_models_are_rendered_again_when_the_sky_changes(models, run, tmp_path):
    (models / "brass.gltf").unlink()
    write_box(models / "box.obj")
    new, sky, middles = tmp_path / "new", tmp_path / "sky.hdr", []

    for blue_green_red in [(0, 0, 1), (0, 1, 0)]:
        cv2.imwrite(str(sky), np.full((4, 8, 3), blue_green_red, np.float32))
        assert run(new, look="studio", sky=sky) == (1, 0)
        middles.append((picture(new, "box.obj")[8, 8, :3] > 0).tolist())
    sky.touch()

    assert middles == [[True, False, False], [False, True, False]]
    assert run(new, look="studio", sky=sky) == (0, 1)


@pytest.mark.parametrize(
    "options", [{"look": "moody"}, {"materials": "pbr"}, {"sky": 3}, {"sky": "missing.hdr"}], ids=str
)
def test_a_bad_look_is_named_before_anything_is_written(run, tmp_path, options):
    with pytest.raises((TypeError, ValueError, wl.LoadError), match=next(iter(options))):
        run(tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()
