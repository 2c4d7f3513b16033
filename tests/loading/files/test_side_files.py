"""Where a load may read, and what it makes of images."""

import socket
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import wgpu_lambert as wl
from tests.support.model_files import RED_ABOVE_BLUE, Gltf, image_bytes, only_node, write
from wgpu_lambert.loading import load_with_files
from wgpu_lambert.shading.image_input import open_untrusted

OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl paint\nf 1/1 2/1 3/1\n"


@pytest.fixture
def texture(load, tmp_path):
    """Return the texture that a model in the folder "model" gets from a name."""

    def load_texture(name, **options):
        write(tmp_path / "model/a.mtl", f"newmtl paint\nmap_Kd {name}\n")
        return only_node(load("model/a.obj", OBJ, **options)).material.texture

    return load_texture


@pytest.mark.parametrize(
    "name",
    [
        "../other/skin.png",
        "..\\other\\skin.png",
        "{}/other/skin.png",
        "file://{}/other/skin.png",
        "file:///../other/skin.png",
        "link.png",
        "linked/skin.png",
        "LINK.png",
    ],
)
def test_a_file_outside_the_folder_is_read_only_with_a_root(texture, tmp_path, name):
    outside = write(tmp_path / "other/skin.png", image_bytes())
    (tmp_path / "model").mkdir()
    (tmp_path / "model/link.png").symlink_to(outside)
    (tmp_path / "model/linked").symlink_to(outside.parent, target_is_directory=True)
    with pytest.warns(wl.LoadWarning, match="outside the model's folder.*root="):
        assert texture(name.format(tmp_path.resolve())) is None
    assert_array_equal(texture(name.format(tmp_path.resolve()), root=tmp_path).pixels, RED_ABOVE_BLUE)


def test_a_folder_whose_name_only_begins_the_same_is_outside(texture, tmp_path):
    write(tmp_path / "model2/skin.png", image_bytes())
    with pytest.warns(wl.LoadWarning, match="outside"):
        assert texture("../model2/skin.png") is None


@pytest.mark.parametrize(("uri", "cause"), [("%2e%2e/a.bin", "outside"), ("gone.bin", "no such file")])
def test_a_buffer_that_cannot_be_had_is_an_error(load, tmp_path, uri, cause):
    gltf = Gltf()
    write(tmp_path / "a.bin", gltf.show(mesh=gltf.mesh()).binary)
    with pytest.raises(wl.LoadError, match=f"{uri}.*{cause}"):
        load("model/a.gltf", gltf.text(uri))


def test_a_url_is_not_fetched(texture):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.warns(wl.LoadWarning, match="never uses the network"):
            texture(f"http://127.0.0.1:{server.getsockname()[1]}/skin.png")
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TGA", "TIFF", "GIF", "DDS", "PPM"])
def test_an_image_is_known_by_its_content(texture, tmp_path, kind):
    write(tmp_path / "model/skin.jpg", image_bytes(RED_ABOVE_BLUE[..., :3], kind))
    assert_array_equal(texture("skin.jpg").pixels, RED_ABOVE_BLUE)


def test_avif_is_decoded(texture, tmp_path):
    write(tmp_path / "model/skin.avif", image_bytes(RED_ABOVE_BLUE[..., :3], "AVIF"))
    assert np.argmax(texture("skin.avif").pixels[[0, -1], 0, :3], axis=1).tolist() == [0, 2]


def test_a_photos_orientation_tag_does_not_turn_a_texture(texture, tmp_path):
    upside_down = Image.Exif()
    upside_down[0x0112] = 3
    write(tmp_path / "model/skin.jpg", image_bytes(RED_ABOVE_BLUE[..., :3], "JPEG", exif=upside_down))
    assert np.argmax(texture("skin.jpg").pixels[0, 0, :3]) == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (image_bytes()[:50], "damaged"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n", "not one of"),
        (b"version https://git-lfs", "Git LFS"),
        (b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(80), "out: it is a KTX2 image"),
        (b"\0\0\0\x14ftypavif\0\0\0\0mif1" + bytes(80), "out: it is an AVIF image"),
    ],
    ids=["cut", "PostScript", "pointer", "KTX2", "AVIF"],
)
def test_an_unreadable_image_warns(texture, tmp_path, content, cause):
    write(tmp_path / "model/skin.png", content)
    with pytest.warns(wl.LoadWarning, match=cause):
        assert texture("skin.png") is None


def test_an_image_that_claims_too_many_pixels_is_refused(texture, tmp_path):
    data = bytearray(image_bytes())
    data[16:24] = struct.pack(">II", 16385, 16384)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    write(tmp_path / "model/skin.png", data)
    with pytest.raises(wl.LoadError, match=r"skin\.png.*16385 x 16384"):
        texture("skin.png")


def test_the_largest_image_passes_pillows_limit_without_changing_it():
    data = bytearray(image_bytes())
    data[16:24] = struct.pack(">II", 16384, 16384)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    assert open_untrusted(bytes(data)).size == (16384, 16384)
    assert 2 * Image.MAX_IMAGE_PIXELS < 16384 * 16384


def test_every_file_that_a_model_names_is_reported(tmp_path):
    library = write(tmp_path / "a.mtl", "newmtl paint\nmap_Kd skin.png\nbump -bm 2 bumps.png\n")
    images = [write(tmp_path / name, image_bytes()) for name in ("skin.png", "bumps.png", "unrelated.png")]
    model = write(tmp_path / "a.obj", OBJ)
    assert load_with_files(model)[1] == {path.resolve() for path in (model, library, *images[:2])}


def test_a_converted_image_stands_in_for_a_missing_one(texture, tmp_path):
    write(tmp_path / "model/skin.png", image_bytes())
    assert_array_equal(texture("skin.tga").pixels, RED_ABOVE_BLUE)
    write(tmp_path / "model/skin.tga", image_bytes(RED_ABOVE_BLUE[::-1], "TGA"))
    assert_array_equal(texture("skin.tga").pixels, RED_ABOVE_BLUE[::-1])
