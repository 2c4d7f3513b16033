"""`Frame.over` against Pillow's `alpha_composite` of whole pictures."""

import numpy as np
import pytest
from PIL import Image

from wgpu_lambert.output.compositing import over


def by_pillow(color, photo):
    below = Image.fromarray(np.ascontiguousarray(photo)).convert("RGBA")
    return np.asarray(Image.alpha_composite(below, Image.fromarray(color)))[..., : photo.shape[2]]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("channels", [3, 4])
def test_every_colour_and_alpha_mixes_with_every_opaque_value_as_in_pillow(channels):
    alpha, value, below = np.indices((256, 256, 86), np.uint8).reshape(3, 256, -1)
    color = np.stack([value, value, value, alpha], axis=-1)
    photo = np.stack([below, below + 85, below + 170, np.full_like(below, 255)], axis=-1)[..., :channels]
    np.testing.assert_array_equal(over(color, photo), by_pillow(color, photo), strict=True)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (1201, 701)])
@pytest.mark.parametrize("kind", ["rgb", "reversed", "opaque", "see-through"])
def test_empty_opaque_and_mixed_parts_of_a_picture_are_as_in_pillow(size, kind):
    height, width = size
    color, photo = noise(height, width, 4), noise(height, width, 4, seed=1)
    color[: height // 3, :, 3] = 0
    color[height // 3 : 2 * height // 3, :, 3] = 255
    color[:, : width // 4, 3] = color[:, width - width // 5 :, 3] = 0
    if kind == "opaque":
        photo[..., 3] = 255
    photo = {"rgb": photo[..., :3].copy(), "reversed": photo[..., 2::-1]}.get(kind, photo)
    before = photo.copy()

    np.testing.assert_array_equal(over(color, photo), by_pillow(color, photo), strict=True)
    np.testing.assert_array_equal(photo, before)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_solid_shape_with_a_soft_edge_is_as_in_pillow(channels):
    color, photo = noise(400, 500, 4), noise(400, 500, channels, seed=1)
    rows, columns = np.indices((400, 500))
    color[..., 3] = np.clip(255 * (180 - np.hypot(rows - 190, columns - 330)), 0, 255)
    np.testing.assert_array_equal(over(color, photo), by_pillow(color, photo), strict=True)


def test_each_view_of_a_batch_goes_over_its_own_photo():
    colors, photos = noise(3, 500, 600, 4), noise(3, 500, 600, 3, seed=1)
    expected = [by_pillow(color, photo) for color, photo in zip(colors, photos, strict=True)]
    np.testing.assert_array_equal(over(colors, [Image.fromarray(photo) for photo in photos]), expected)
    with pytest.raises(ValueError, match="all have alpha"):
        over(colors[:2], [photos[0], colors[0]])
