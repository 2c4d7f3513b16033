"""Each level that the device makes, against Pillow's filters on unrounded values."""

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.staging import pixel_camera, rectangle, scene_of, shoot, unlit
from wgpu_lambert._gpu.textures import mipmaps
from wgpu_lambert.color import linear_from_srgb, srgb_from_linear

UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
SIZES = [(64, 64), (130, 70), (37, 101), (1, 19), (300, 2), (3, 3)]


def halved(plane):
    picture = Image.fromarray(plane)
    size = max(picture.width // 2, 1), max(picture.height // 2, 1)
    is_even = picture.size == (2 * size[0], 2 * size[1])
    return np.asarray(picture.reduce(2) if is_even else picture.resize(size, Image.Resampling.BILINEAR))


def expected_levels(image, space):
    """Yield each level of an RGBA image, from 0 to 255."""
    decode, encode = (linear_from_srgb, srgb_from_linear) if space == "linear" else (np.asarray, np.asarray)
    alpha = image[..., 3] / 255
    planes = [
        np.float32(each) for each in (*(decode(image[..., :3] / 255).transpose(2, 0, 1) * alpha), alpha)
    ]
    while True:
        yield 255 * np.dstack([*(encode(each / planes[3]) for each in planes[:3]), planes[3]])
        if planes[3].size == 1:
            return
        planes = [halved(each) for each in planes]


def level_seen(renderer, texture, level, size, space):
    """Return a picture of a level. Each pixel is a square whose UVs pick one texel of that level."""
    (width, height), (full_height, full_width, _) = size, texture.pixels.shape
    rows, columns = (each.reshape(-1, 1) for each in np.mgrid[:height, :width])
    corners = UVS - 0.5
    centres = np.stack([(columns + 0.5) / width, (rows + 0.5) / height], axis=-1)
    uvs = centres + corners * 2**level / (full_width, full_height)
    vertices = np.stack(np.broadcast_arrays(columns + UVS[:, 0], -rows - UVS[:, 1], 0.0), axis=-1)
    faces = 4 * np.arange(rows.size)[:, None, None] + [(0, 1, 2), (0, 2, 3)]
    mesh = wl.Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), uvs=uvs.reshape(-1, 2))
    scene = scene_of(mesh, unlit(texture=texture), color_space=space, background=(0, 0, 0, 0))
    scene.add(rectangle(-9, -8), material=unlit(texture=texture))  # out of sight, it uses every texel
    return shoot(renderer, scene, pixel_camera(width, height), size=size, outputs=("color",)).color


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("space", ["linear", "gamma"])
@pytest.mark.parametrize("least_alpha", [255, 64], ids=["opaque", "weighted by alpha"])
def test_each_level_is_the_mean_of_the_one_before(hardware, size, space, least_alpha):
    rng = np.random.default_rng(1)
    image = rng.integers(0, 256, (*size[::-1], 4), dtype=np.uint8)
    image[..., 3] = rng.integers(least_alpha, 256, size[::-1])
    texture = wl.Texture(image)

    for level, expected in enumerate(expected_levels(image, space)):
        seen = level_seen(hardware, texture, level, expected.shape[1::-1], space)
        np.testing.assert_allclose(seen, np.rint(expected), rtol=0, atol=1, err_msg=f"level {level}")


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("shrink", [1, 2, 4, 16])
def test_a_repeating_texture_has_no_seam_at_any_level(renderer, size, shrink):
    image = np.full((*size[::-1], 3), (200, 90, 30), np.uint8)
    uvs = (UVS - 0.47) * 8 * shrink / size
    scene = scene_of(rectangle(0, 8, -8, 0, uvs=uvs), unlit(texture=image))

    assert_rgb(shoot(renderer, scene, pixel_camera(8, 8), size=8).color, (200, 90, 30), tolerance=0)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)], ids=["wide", "tall"])
def test_a_texture_as_large_as_the_device_allows_blends_across_its_edge(renderer, axes):
    side = renderer._engine.gpu.texture_side
    image = np.zeros((2, side, 3), np.uint8)
    image[:, 0], image[:, -1] = (200, 0, 0), (0, 0, 100)
    uvs = (UVS - 0.5) / side
    scene = scene_of(rectangle(uvs=uvs), unlit(texture=image.transpose(axes)), color_space="gamma")

    assert_rgb(shoot(renderer, scene, size=1).color, (100, 0, 50))


def test_images_with_more_tiles_than_a_dispatch_takes_all_get_their_levels(renderer, monkeypatch):
    monkeypatch.setattr(mipmaps, "_MOST_TILES", 20)
    scene = wl.Scene(color_space="gamma")
    for index in range(5):
        image = np.zeros((16, 16, 3), np.uint8)
        image[::2] = 40 * index
        scene.add(rectangle(index, index + 1, -1, 0), material=unlit(texture=image))

    assert_rgb(shoot(renderer, scene, pixel_camera(5, 1), size=(5, 1)).color, 20 * np.arange(5)[:, None])
