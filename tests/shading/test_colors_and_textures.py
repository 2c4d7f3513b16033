import dataclasses
import pickle

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from wgpu_lambert._util.arrays import image_size
from wgpu_lambert.color import linear_from_srgb, rgba, rgba_rows, srgb_from_linear


@pytest.mark.parametrize(
    "color",
    [(1.0, 0.2, 0.0), (255, 51, 0), (255, 51, 0, 255), "#ff3300", "#F30", np.float32([1, 0.2, 0, 1])],
)
def test_every_way_to_write_a_colour_gives_the_same(color):
    assert rgba(color) == pytest.approx((1, 0.2, 0, 1))
    np.testing.assert_allclose(rgba_rows([color] * 2, "colors", 2), [(1, 0.2, 0, 1)] * 2, atol=1e-7)


def test_ones_are_full_brightness_unless_they_are_bytes():
    assert rgba((1, 0, 0)) == (1, 0, 0, 1)
    assert rgba(np.uint8([1, 0, 0])) == (1 / 255, 0, 0, 1)
    assert rgba(np.uint8([255, 0, 0, 1])) == (1, 0, 0, 1 / 255)


@pytest.mark.parametrize(
    "color",
    [
        (255.0, 0, 0),
        (255, 0, 0, 1),
        (255, 0, 0, 0.5),
        (256, 0, 0),
        (-0.1, 0, 0),
        (np.nan, 0, 0),
        (1, 0),
        "#ff",
    ],
)
def test_a_doubtful_colour_raises_naming_its_argument(color):
    with pytest.raises(ValueError, match="emissive"):
        wl.Material(emissive=color)


def test_srgb_follows_its_curve_and_returns_every_byte():
    # ((0.5 + 0.055) / 1.055) ** 2.4, and the straight part near black.
    np.testing.assert_allclose(
        linear_from_srgb([0, 0.04, 0.5, 1]), [0, 0.04 / 12.92, 0.21404114, 1], atol=1e-8
    )
    greys = np.arange(256) / 255
    np.testing.assert_allclose(srgb_from_linear(linear_from_srgb(greys)), greys, atol=1e-12)


def test_a_size_is_width_then_height():
    assert (image_size(3), image_size([4, 5]), image_size(np.array([4, 5]))) == ((3, 3), (4, 5), (4, 5))


@pytest.mark.parametrize("size", [0, (4, -1), (1, 2, 3), 2.5, "64", None, True])
def test_a_bad_size_raises(size):
    with pytest.raises((TypeError, ValueError), match="size"):
        image_size(size)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "RGBa", "RGBX", "P", "PA", "CMYK", "HSV", "YCbCr"])
def test_red_stays_red_in_every_colour_mode(mode):
    red = Image.new("RGB", (3, 2), "red")
    image = (red.convert("RGBA") if mode in ("RGBa", "PA") else red).convert(mode)
    # YCbCr has no exact red.
    np.testing.assert_allclose(wl.Texture(image).pixels, np.broadcast_to((255, 0, 0, 255), (2, 3, 4)), atol=1)


@pytest.mark.parametrize(
    ("mode", "value", "grey"),
    [
        ("1", 1, 255),
        ("L", 51, 51),
        ("LA", (51, 255), 51),
        ("La", (51, 255), 51),
        ("I;16", 51 * 257, 51),
        ("I;16B", 257, 1),
        ("I", 51 * 257, 51),
        ("I", 51, 51),
        ("F", 0.2, 51),
        ("F", 51.0, 51),
        ("LAB", (255, 128, 128), 255),
    ],
)
def test_greys_of_any_depth_are_scaled_and_not_clipped(mode, value, grey):
    pixels = wl.Texture(Image.new(mode, (1, 1), value)).pixels
    np.testing.assert_allclose(pixels[0, 0], (grey, grey, grey, 255), atol=mode == "LAB")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_transparent_key_in_a_file_becomes_alpha(tmp_path, dtype):
    Image.fromarray(np.array([[7, np.iinfo(dtype).max]], dtype)).save(tmp_path / "a.png", transparency=7)
    texture = wl.Texture(tmp_path / "a.png")
    assert texture.has_alpha
    assert texture.pixels[0, :, 3].tolist() == [0, 255]


def test_a_photo_is_turned_upright_by_its_tag(tmp_path):
    exif = Image.Exif()
    exif[274] = 6  # the stored left edge is the top
    Image.fromarray(np.uint8([[10, 20]])).save(tmp_path / "a.png", exif=exif)
    assert wl.Texture(tmp_path / "a.png").pixels[..., 0].tolist() == [[10], [20]]


@pytest.mark.parametrize(
    ("array", "pixel"),
    [
        (np.full((1, 1), 0.2), (51, 51, 51, 255)),
        (np.full((1, 1, 1), True), (255, 255, 255, 255)),
        (np.uint8([[[9, 100]]]), (9, 9, 9, 100)),
        (np.uint16([[[65535, 257, 0]]]), (255, 1, 0, 255)),
        ([[[255, 51, 0]]], (255, 51, 0, 255)),
    ],
)
def test_arrays_become_rgba_bytes(array, pixel):
    assert wl.Texture(array).pixels.tolist() == [[list(pixel)]]


@pytest.mark.parametrize(
    ("orange", "dtype"), [((255, 51, 0), "u2"), ((65535, 13107, 0), "u2"), ((65535, 13107, 0), ">u2")]
)
def test_uint16_means_the_same_in_a_texture_as_in_a_colour(orange, dtype):
    values = np.array([orange], dtype)
    assert wl.Texture(values[None]).pixels.tolist() == [[[255, 51, 0, 255]]]
    assert rgba(values[0]) == (1, 0.2, 0, 1)
    np.testing.assert_array_equal(rgba_rows(values, "colors", 1), np.float32([[1, 0.2, 0, 1]]))


def test_points_with_uvs_keep_their_number():
    points = wl.Points(np.zeros((2, 3)), uvs=[[0, 0], [1, 1]])
    points.vertices = np.ones((2, 3))
    assert points.uvs.tolist() == [[0, 0], [1, 1]]
    with pytest.raises(ValueError, match="uvs = None"):
        points.vertices = np.ones((3, 3))


def test_a_texture_owns_read_only_pixels_even_after_pickling():
    source = np.zeros((2, 2, 4), np.uint8)
    texture = wl.Texture(source, wrap=("clamp", "mirror"))
    source[:] = 9
    copy = pickle.loads(pickle.dumps(texture))
    assert not texture.pixels.any()
    assert (copy.wrap, copy.pixels.flags.writeable) == (("clamp", "mirror"), False)
    assert wl.Texture(texture, filter="nearest").pixels is texture.pixels


def test_an_unreadable_image_names_its_file(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    for name in ("notes.png", "missing.png"):
        with pytest.raises(wl.LoadError, match=name):
            wl.Material(texture=tmp_path / name)


def test_materials_are_values():
    material = wl.Material(color="#ff3300", texture=np.ones((1, 1)))
    assert dataclasses.replace(material, color=(255, 51, 0)) == material
    assert len({wl.Material(color=(1, 0, 0)), pickle.loads(pickle.dumps(wl.Material(color="red")))}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        material.color = (0, 0, 0)


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (wl.Material, {"lighting": "phong"}),
        (wl.Material, {"cull": True}),
        (wl.Material, {"alpha": 0.5}),
        (wl.Material, {"gloss": -1}),
        (wl.Material, {"flat": "false"}),
        (wl.Material, {"wireframe": True}),
        (wl.Material, {"texture": np.zeros((0, 2, 3))}),
        (wl.Material, {"texture": np.zeros((3, 8, 8))}),
        (wl.Lighting, {"wgsl": " "}),
        (wl.DirectionalLight, {"direction": (0, 0, 0)}),
        (wl.PointLight, {"range": 0}),
        (wl.PointLight, {"intensity": np.nan}),
        (lambda angle: wl.SpotLight((0, 0, 1), angle), {"angle": 180}),
        (lambda wrap: wl.Texture([[0]], wrap), {"wrap": "tile"}),
        (lambda transform: wl.Texture([[0]], transform=transform), {"transform": np.ones((3, 3))}),
    ],
)
def test_a_bad_argument_is_named(make, arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        make(**arguments)
