"""Sampling: wrap modes, filters, transforms, mipmaps, and many textures at once."""

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster, assert_rgb
from tests.support.raycaster import as_bytes, working
from tests.support.staging import BLACK, pixel_camera, rectangle, scene_of, shoot, turned, unlit
from wgpu_lambert.shading import material

PADDING = {"repeat": "wrap", "clamp": "edge", "mirror": "symmetric"}
UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(60, 256, (height, width, 3), dtype=np.uint8)


def painted(renderer, texture, size, uvs=UVS, **options):
    """The colours of an unlit textured rectangle that fills the picture."""
    width, height = size
    scene = scene_of(rectangle(0, width, -height, 0, uvs=uvs), unlit(texture=texture), **options)
    return shoot(renderer, scene, pixel_camera(width, height), size=size).color


@pytest.mark.parametrize("size", [(1, 1), (16, 16), (13, 7), (3, 70)])
def test_a_texture_of_any_size_comes_out_upright_and_unchanged(renderer, size):
    image = noise(*size[::-1])

    assert_rgb(painted(renderer, image, size), image)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "CMYK"])
def test_a_pillow_image_of_any_mode_is_a_texture(renderer, mode):
    image = Image.fromarray(noise(8, 8)).convert(mode)

    assert_rgb(painted(renderer, wl.Texture(image, filter="nearest"), (8, 8)), np.array(image.convert("RGB")))


@pytest.mark.parametrize("wrap", [(u, v) for u in PADDING for v in PADDING], ids="-".join)
def test_each_axis_wraps_its_own_way(renderer, wrap):
    image = noise(3, 5)
    color = painted(renderer, wl.Texture(image, wrap=wrap, filter="nearest"), (25, 15), uvs=5 * UVS - 2)

    wide = np.pad(image, [(0, 0), (10, 10), (0, 0)], PADDING[wrap[0]])
    assert_rgb(color, np.pad(wide, [(6, 6), (0, 0), (0, 0)], PADDING[wrap[1]]), tolerance=0)


def test_nearest_keeps_pixel_art_sharp(renderer):
    image = noise(4, 4)
    color = painted(renderer, wl.Texture(image, filter="nearest"), (16, 16))

    assert_rgb(color, image.repeat(4, axis=0).repeat(4, axis=1), tolerance=0)


@pytest.mark.parametrize("space", ["linear", "gamma"])
@pytest.mark.parametrize("wrap", PADDING)
def test_magnification_blends_working_values_across_the_border_too(renderer, space, wrap):
    texels = np.array([80, 240, 160], np.uint8)
    texture = wl.Texture(np.tile(texels[:, None], (1, 1, 3)), wrap=wrap)
    color = painted(renderer, texture, (24, 4), color_space=space)

    padded = working(np.pad(texels, 1, PADDING[wrap])[:, None] / 255, space)[:, 0]
    expected = np.interp((np.arange(24) + 0.5) / 8, np.arange(5) - 0.5, padded)
    assert_rgb(color, as_bytes(expected[:, None], space), tolerance=2)


def test_a_transform_maps_the_coordinates(renderer):
    image = noise(8, 8)
    # u' = v / 2 + 0.25 and v' = u / 2: the middle of the upper half, transposed.
    texture = wl.Texture(image, filter="nearest", transform=[(0, 0.5, 0.25), (0.5, 0, 0)])

    assert_rgb(painted(renderer, texture, (4, 4)), image[:4, 2:6].transpose(1, 0, 2), tolerance=0)


@pytest.mark.parametrize("side", [64, 100, 256])
def test_a_fine_pattern_far_away_is_its_mean_light(renderer, side):
    dots = np.zeros((side, side, 3), np.uint8)
    dots[::2, ::2] = 255

    # A quarter of white's light is 137 in sRGB; averaging the stored bytes would give 64.
    assert_rgb(painted(renderer, dots, (7, 7)), 137, tolerance=4)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)], ids=["squeezed down", "squeezed across"])
def test_a_squeezed_texture_blurs_along_the_squeeze_alone(renderer, axes):
    row, column = np.mgrid[:64, :32]
    image = np.stack([column // 4 % 2, (row + 1) // 2 % 2, 0 * row], axis=-1).astype(np.uint8) * 255
    size = (32, 8) if axes[0] == 0 else (8, 32)
    color = painted(renderer, image.transpose(axes), size).transpose(axes)

    # The red stripes are four pixels wide, and a plain mipmap at 8 to 1 would wipe them out.
    assert color[:, 1::8, 0].max() < 60 and color[:, 5::8, 0].min() > 240
    # Half of each pixel's eight rows are green, but not the two at its centre.
    np.testing.assert_allclose(color[..., 1], 188, atol=20)


def test_a_texture_is_interpolated_in_perspective(renderer):
    scene = wl.Scene()
    material = unlit(texture=wl.Texture(noise(3, 3), wrap="mirror"))
    scene.add(rectangle(), material=material, rotation=turned((1, 0.3, 0), -50))
    camera = wl.Camera.look_at((0, 0, 1.6), fov=80)

    assert_matches_ray_caster(shoot(renderer, scene, camera, size=48), scene, camera)


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_base_and_emissive_textures_apply_per_pixel_each_on_its_own_uv_set(renderer, per_vertex):
    base, glow, tint = noise(16, 16, seed=1), noise(16, 16, seed=2), (0.6, 0.3, 0.1)
    material = wl.Material(
        texture=base, emissive=tint, emissive_texture=wl.Texture(glow, uv_set=1), per_vertex=per_vertex
    )
    sun = wl.DirectionalLight(direction=(0, 0, -1), intensity=0.5)
    frame = shoot(renderer, scene_of(rectangle(uvs2=1 - UVS), material, sun, ambient=BLACK))

    emitted = working(glow[::-1, ::-1] / 255, "linear") * working(tint, "linear")
    assert_rgb(frame.color, as_bytes(0.5 * working(base / 255, "linear") + emitted, "linear"), tolerance=1.5)


def test_the_base_texture_can_take_the_second_uv_set(renderer):
    image = noise(16, 16)
    scene = scene_of(rectangle(uvs2=UVS[::-1]), unlit(texture=wl.Texture(image, uv_set=1)))

    assert_rgb(shoot(renderer, scene).color, image[::-1])


def test_200_textures_of_different_sizes_do_not_mix(renderer):
    scene, expected = wl.Scene(), np.zeros((20, 40, 3))
    for index, (row, column) in enumerate(np.ndindex(10, 20)):
        quarters = noise(2, 2, seed=index)
        image = quarters.repeat(1 + index % 5, axis=0).repeat(1 + index % 7, axis=1)
        # Large enough on screen to be magnified, so each pixel sampled below is one texel.
        tile = rectangle(16 * column, 16 * column + 16, -16 * row - 16, -16 * row)
        scene.add(tile, material=unlit(texture=wl.Texture(image, filter="nearest")))
        expected[2 * row : 2 * row + 2, 2 * column : 2 * column + 2] = quarters

    color = shoot(renderer, scene, pixel_camera(320, 160), size=(320, 160)).color

    assert_rgb(color[4::8, 4::8], expected, tolerance=0)


def test_one_texture_serves_both_colour_spaces(renderer):
    image = noise(8, 8)
    texture = wl.Texture(image)

    for space in ("linear", "gamma", "linear"):
        assert_rgb(painted(renderer, texture, (8, 8), color_space=space), image)


def test_a_texture_wider_than_the_device_allows_is_scaled_down_with_a_warning(renderer):
    limit = renderer.device.limits["max-texture-dimension-2d"]
    image = np.array([[(255, 0, 0), (0, 0, 255)]] * 2, np.uint8).repeat(limit, axis=1)

    with pytest.warns(Warning, match=r"(?i)texture"):
        color = painted(renderer, wl.Texture(image, wrap="clamp"), (16, 2))

    assert_rgb(color[:, :6], (255, 0, 0))
    assert_rgb(color[:, 10:], (0, 0, 255))


@pytest.mark.parametrize(("size", "values"), [(2, [[64, 192], [64, 192]]), (1, [[128]])])
def test_a_slot_for_data_is_neither_decoded_nor_averaged_as_srgb(each_rasterizer, monkeypatch, size, values):
    slots = material.TEXTURE_SLOTS[0], material.TextureSlot("emissive_texture", is_data=True)
    monkeypatch.setattr(material, "TEXTURE_SLOTS", slots)
    glowing = wl.Material(color=BLACK, emissive=1.0, emissive_texture=np.uint8([[64, 192], [64, 192]]))
    frame = shoot(wl.Renderer(rasterizer=each_rasterizer), scene_of(rectangle(), glowing), size=size)

    # The values are emitted as linear light, which the picture then encodes.
    assert_rgb(frame.color, 255 * (1.055 * (np.array(values)[..., None] / 255) ** (1 / 2.4) - 0.055))
