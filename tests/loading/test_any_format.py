"""What holds for every format: untidy files, mislabelled ones, and damaged ones."""

import codecs
import copy
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support import model_samples
from tests.support.damage import damaged, with_an_odd_value
from tests.support.model_files import threemf, write
from tests.support.model_samples import SAMPLES, TEXT_SAMPLES
from wgpu_lambert.loading import SUFFIXES
from wgpu_lambert.shading.material import textures_of

UNTIDY = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text,
    "tabs": lambda text: text.replace(b" ", b"\t"),
    "trailing blanks": lambda text: text.replace(b"\n", b" \t\n"),
    "indented": lambda text: text.replace(b"\n", b"\n  "),
    "empty lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "no last newline": lambda text: text.rstrip(),
}
KIN = [{".glb", ".gltf"}, {".xyz", ".xyzn", ".xyzrgb", ".pts"}]
ROUNDS = 300


def saved(folder, files):
    model, *_ = [write(folder / name, content) for name, content in files.items()]
    return model


def contents(scene):
    """Return all that a scene draws as plain values."""
    snapshot = scene.snapshot()
    arrays = [snapshot.linear, snapshot.translation]
    for shape in snapshot.shapes:
        arrays += [shape.vertices, shape.layout.indices, *map(shape.layout.attributes.get, ("colors", "uvs"))]
    for material in snapshot.items.materials:
        arrays += [material.color, material.texture and material.texture.pixels]
    return [node.name for node in scene.nodes], [np.asarray(array).tolist() for array in arrays]


@pytest.mark.parametrize("sample", TEXT_SAMPLES)
@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_gives_what_a_clean_one_does(tmp_path, sample, form):
    files = TEXT_SAMPLES[sample]
    untidy = {name: data if name.endswith(".png") else UNTIDY[form](data) for name, data in files.items()}
    assert contents(wl.load(saved(tmp_path / "untidy", untidy))) == contents(wl.load(saved(tmp_path, files)))


@pytest.mark.parametrize("sample", SAMPLES)
def test_upper_case_suffixes_and_any_letters_in_names(tmp_path, sample):
    path = saved(tmp_path / "\u6a21\u578b 1", SAMPLES[sample])
    expected = contents(wl.load(path))
    assert (
        contents(wl.load(str(path.rename(path.with_name(f"K\u00f6rper{path.suffix.upper()}"))))) == expected
    )


@pytest.mark.parametrize("sample", ["obj", "text ply", "text stl", "off", "xyz", "text pcd"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_text_in_utf_16_is_refused_by_name(load, sample, encoding):
    name, content = next(iter(SAMPLES[sample].items()))
    with pytest.raises(wl.LoadError, match="UTF-16; save it as UTF-8"):
        load(name, f"\ufeff{content.decode()}".encode(encoding))


def test_material_names_that_are_not_utf_8_stay_distinct(load, tmp_path):
    write(tmp_path / "a.mtl", b"newmtl bl\xe5\nKd 0 0 1\nnewmtl bl\xf8\nKd 1 0 0\n")
    faces = b"usemtl bl\xe5\nf 1 2 3\nusemtl bl\xf8\nf 3 2 1\n"
    nodes = load("a.obj", b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n" + faces).nodes
    assert [node.material.color for node in nodes] == [(0, 0, 1, 1), (1, 0, 0, 1)]
    assert [node.name for node in nodes] == ["bl?", "bl?"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"<!DOCTYPE html><html>Not found</html>", "web page"),
        (b"\n \n", ""),
        (np.random.default_rng(0).bytes(500), ""),
    ],
    ids=["empty", "pointer", "web page", "blank", "noise"],
)
def test_a_file_that_is_no_model_is_named_with_the_cause(load, suffix, content, cause):
    with pytest.raises(wl.LoadError, match=rf"thing\{suffix}: .*{cause}"):
        load(f"thing{suffix}", content)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_model_under_another_formats_suffix_is_an_error(load, sample):
    name, content = next(iter(SAMPLES[sample].items()))
    own = name[name.rindex(".") :]
    kin = next((each for each in KIN if own in each), {own})
    for suffix in SUFFIXES:
        if suffix not in kin:
            with pytest.raises(wl.LoadError):
                load(f"a{suffix}", content)


def test_bad_paths(load, tmp_path):
    with pytest.raises(wl.LoadError, match=r"a\.fbx: .*\.glb"):
        load("a.fbx", "x")
    with pytest.raises(wl.LoadError, match=r"gone\.obj: "):
        wl.load(tmp_path / "gone.obj")
    with pytest.raises(wl.LoadError, match="UTF-16"):
        load("a.obj", model_samples.OBJ.encode("utf-16"))
    with pytest.raises(TypeError, match="path"):
        wl.load(3)
    with pytest.raises(ValueError, match="root"):
        load("a.obj", model_samples.OBJ, root=tmp_path / "gone")


def test_a_plain_obj_imports_no_other_reader(tmp_path):
    path = write(tmp_path / "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    code = "import sys, wgpu_lambert as wl; wl.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True)
    assert not {"trimesh", "PIL", "DracoPy", "meshopt", "mapbox_earcut", "wgpu"} & set(modules.stdout.split())


def loads(path):
    """Return whether a file loads as a scene that can be drawn. Anything but a LoadError is raised."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            scene = wl.load(path, lights=True)
        except wl.LoadError as error:
            assert path.name in str(error)
            return False
        if scene.animations:
            scene.pose(0.5)
            assert scene.bounds.shape == (2, 3)
        snapshot = scene.snapshot()
        for material in snapshot.items.materials:  # Maps are decoded only when their pixels are asked for.
            assert all(texture.pixels.size for _, texture in textures_of(material))
        for shape in snapshot.shapes:
            layout = shape.layout
            assert layout.indices.max(initial=0) < len(
                shape.vertices if layout.source is None else layout.source
            )
    return True


@pytest.mark.timeout(120)
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_damaged_file_is_a_scene_or_a_load_error(tmp_path, sample):
    chance, files, outcomes = random.Random(sample), SAMPLES[sample], set()
    for _ in range(ROUNDS):
        name = chance.choice([*files, next(iter(files))])
        outcomes.add(loads(saved(tmp_path, {**files, name: damaged(files[name], chance)})))
    assert outcomes == {True, False}


@pytest.mark.timeout(120)
def test_a_damaged_model_in_a_sound_archive_is_a_scene_or_a_load_error(tmp_path):
    chance = random.Random(0)
    archives = (threemf(damaged(model_samples.MODEL_3MF.encode(), chance)) for _ in range(ROUNDS))
    assert {loads(write(tmp_path / "a.3mf", archive)) for archive in archives} == {True, False}


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    ("sample", "rounds"), [(model_samples.gltf, 3 * ROUNDS), (model_samples.animated_gltf, ROUNDS)]
)
def test_any_value_in_a_gltf_document_gives_a_scene_or_a_load_error(tmp_path, sample, rounds):
    chance, sound, outcomes = random.Random(0), sample(), set()
    for _ in range(rounds):
        file = copy.copy(sound)
        file.json = with_an_odd_value(sound.json, chance)
        outcomes.add(loads(write(tmp_path / "a.glb", file.glb())))
    assert outcomes == {True, False}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_bug_in_a_reader_is_not_blamed_on_the_file(tmp_path, monkeypatch, sample):
    path = saved(tmp_path, SAMPLES[sample])
    monkeypatch.setattr(
        "wgpu_lambert.loading.assembly.scene_builder.review", lambda *_: None.no_such_attribute
    )
    with pytest.raises(AttributeError, match="bug in wgpu-lambert"):
        wl.load(path)
    monkeypatch.setattr("wgpu_lambert.loading.assembly.scene_builder.review", lambda *_: [].pop())
    with pytest.raises(wl.LoadError, match=r"the reader stopped \(IndexError"):
        wl.load(path)
