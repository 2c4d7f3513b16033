"""Side files beyond the model's folder: in its package, and in the store that it is linked into."""

import hashlib

import pytest
from numpy.testing import assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import RED_ABOVE_BLUE, image_bytes, only_node, write
from wgpu_lambert.loading import load_with_files

OBJ = b"mtllib paints/a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl paint\nf 1/1 2/1 3/1\n"
SKIN = "van/materials/textures/skin.png"
NAMES = [
    "skin.png",
    "../materials/textures/skin.png",
    f"model://{SKIN}",
    f"package://{SKIN}",
    "C:\\art\\Skin.png",
]


@pytest.fixture
def texture(load, tmp_path):
    """Return the texture that a model in `folder` gets from a name, with an image stored at `place`."""

    def load_texture(folder, name, place, **options):
        write(tmp_path / place, image_bytes())
        write(tmp_path / folder / "a.mtl", f"newmtl paint\nmap_Kd {name}\n")
        return only_node(load(f"{folder}/a.obj", OBJ, **options)).material.texture

    return load_texture


@pytest.mark.parametrize("item", ["0123456789abcdef" * 2, "123456789abcdef" * 2])
def test_a_shapenet_model_reads_the_images_beside_its_folder(texture, item):
    assert texture(f"{item}/models", "../images/skin.png", f"{item}/images/skin.png")
    with pytest.warns(wl.LoadWarning, match="outside"):
        assert not texture(f"{item}/models", "../../other/secret.png", "other/secret.png")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("manifest", ["model.config", "package.xml"])
@pytest.mark.parametrize("folder", ["van/meshes", "van/meshes/visual/doors"])
def test_a_manifest_above_the_model_opens_its_package(texture, tmp_path, name, manifest, folder):
    write(tmp_path / "van" / manifest, "<model/>")
    assert_array_equal(texture(folder, name, SKIN).pixels, RED_ABOVE_BLUE)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_search_runs_under_a_root(texture, tmp_path, name):
    with pytest.warns(wl.LoadWarning):
        assert not texture("cars/van/meshes", name, f"cars/{SKIN}")
    assert texture("cars/van/meshes", name, f"cars/{SKIN}", root=tmp_path)


def test_a_namesake_further_up_does_not_replace_the_models_own_image(texture, tmp_path):
    write(tmp_path / "art/skin.png", image_bytes(RED_ABOVE_BLUE[::-1]))
    own = texture("van", "C:/art/skin.png", "van/skin.png", root=tmp_path)
    assert_array_equal(own.pixels, RED_ABOVE_BLUE)


def test_another_package_is_read_only_with_a_root(texture, tmp_path):
    for package in ("bus", "van"):
        write(tmp_path / package / "model.config", "<model/>")
    with pytest.warns(wl.LoadWarning, match="outside.*root="):
        assert not texture("bus/meshes", f"model://{SKIN}", SKIN)
    assert texture("bus/meshes", f"model://{SKIN}", SKIN, root=tmp_path)


@pytest.mark.parametrize("folder", ["uploads/models", "uploads/" + "0123456789abcdef" * 2])
@pytest.mark.parametrize("name", ["../images/skin.png", "skin.png", "model://uploads/images/skin.png"])
def test_nothing_in_the_models_own_folder_opens_the_one_above(texture, tmp_path, folder, name):
    for planted in ("model.config", "package.xml"):
        write(tmp_path / folder / planted, "<model/>")
    with pytest.warns(wl.LoadWarning):
        assert not texture(folder, name, "uploads/images/skin.png")


STORES = {
    "Hugging Face": lambda key: f"repo/blobs/{key}",
    "git-annex": lambda key: f"repo/.git/annex/objects/{key[:2]}/{key[2:4]}/MD5--{key}/MD5--{key}",
    "DVC": lambda key: f"repo/.dvc/cache/files/md5/{key[:2]}/{key[2:]}",
    "DVC, shared": lambda key: f"cache/files/md5/{key[:2]}/{key[2:]}",
}


@pytest.fixture
def linked(tmp_path):
    """Store some bytes where `place` puts their hash, and link them into the model's folder."""

    def link(name, data, place):
        path = tmp_path / "repo/snapshots/main" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(write(tmp_path / place(hashlib.md5(data).hexdigest()), data))
        return path

    return link


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("root", ["repo/snapshots/main", "."])
def test_a_linked_model_finds_what_is_linked_into_its_store(linked, tmp_path, store, root):
    files = {
        "a.obj": OBJ,
        "paints/a.mtl": b"newmtl paint\nmap_Kd skin.png\n",
        "paints/skin.png": image_bytes(),
    }
    links = [linked(name, data, STORES[store]) for name, data in files.items()]
    scene, read = load_with_files(links[0], [tmp_path / root])
    assert_array_equal(only_node(scene).material.texture.pixels, RED_ABOVE_BLUE)
    assert read == {link.resolve() for link in links}


@pytest.mark.parametrize(
    ("model", "image"),
    [
        (STORES["Hugging Face"], lambda _: "repo/secret.png"),
        (STORES["Hugging Face"], lambda key: f"other/blobs/{key}"),
        (lambda _: "private/a.obj", lambda _: "private/secret.png"),
        (lambda _: "private/blobs/1", lambda _: "private/blobs/2"),
        (lambda key: f"private/{key}", lambda _: "private/secret.png"),
        (lambda _: "repo/snapshots/main/real.obj", STORES["Hugging Face"]),
    ],
    ids=["beside the store", "another store", "no store", "guessable", "among hashes", "model not stored"],
)
def test_a_planted_link_opens_nothing(linked, model, image):
    path = linked("a.obj", OBJ, model)
    write(path.parent / "a.mtl", "newmtl paint\nmap_Kd skin.png\n")
    linked("skin.png", image_bytes(), image)
    with pytest.warns(wl.LoadWarning, match="outside"):
        assert only_node(wl.load(path)).material.texture is None


def test_a_store_is_not_read_by_name(linked, tmp_path):
    path, key = linked("a.obj", OBJ, STORES["Hugging Face"]), "0" * 40
    write(tmp_path / "repo/blobs" / key, image_bytes())
    write(path.parent / "a.mtl", f"newmtl paint\nmap_Kd ../../blobs/{key}\n")
    with pytest.warns(wl.LoadWarning, match="outside"):
        assert only_node(wl.load(path)).material.texture is None
