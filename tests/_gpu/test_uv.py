"""`uv` is the first set of texture coordinates at each pixel's centre, before any texture transform."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.staging import OUTPUTS, rectangle, scene_of, shoot, turned, wall_points


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("outputs", [("uv",), ("uv", "albedo", *OUTPUTS)], ids=["alone", "with all others"])
def test_it_runs_from_the_top_left_and_ignores_the_textures_settings(renderer, outputs, antialias):
    texture = wl.Texture(np.ones((2, 2, 3)), transform=[[2, 0, 0.3], [0, 3, 0.1]], uv_set=1)
    scene = scene_of(rectangle(-1, 0, uvs2=np.full((4, 2), 0.7)), wl.Material(texture=texture))
    uv = shoot(renderer, scene, outputs=outputs, antialias=antialias).uv

    x, y, _ = np.moveaxis(wall_points(), -1, 0)
    assert (uv.dtype, uv.shape) == (np.float32, (16, 16, 2))
    np.testing.assert_allclose(uv[:, :8], np.dstack([x + 1, (1 - y) / 2])[:, :8], rtol=0, atol=1e-5)
    assert not uv[:, 8:].any()


def test_it_is_perspective_correct_in_a_batch_with_no_texture(renderer):
    # The floor's UVs are its x and z, which reach far outside 0..1.
    floor = rectangle(-50, 50, -50, 50, uvs=[(-50, 50), (50, 50), (50, -50), (-50, -50)])
    scene, heights = wl.Scene(), np.array([1.0, 2.0])
    scene.add(floor, rotation=turned((1, 0, 0), -90))
    eyes = heights[:, None] * (0, 1, 0)
    cameras = wl.Camera.look_at(eyes, target=eyes + np.array([0, 0, -1]), fov=90)
    uv = shoot(renderer, scene, cameras, outputs="uv").uv

    # The ray through (x, y) at a depth of 1 meets the floor at a depth of height / -y.
    x, y, _ = np.moveaxis(wall_points()[9:], -1, 0)
    depth = heights[:, None, None] / -y
    np.testing.assert_allclose(uv[:, 9:], np.stack([x * depth, -depth], axis=-1), rtol=5e-3, atol=1e-4)


def test_a_mesh_without_uvs_has_zeros_beside_one_with_them(renderer):
    scene = scene_of(rectangle(-1, 0, uvs=None))
    scene.add(rectangle(0, 1, uvs=np.full((4, 2), (0.25, 0.5))))
    frame = shoot(renderer, scene, outputs=("uv", "mask"))

    assert frame.mask.all() and not frame.uv[:, :8].any()
    np.testing.assert_allclose(frame.uv[:, 8:], np.full((16, 8, 2), (0.25, 0.5)), rtol=1e-6)


def test_points_and_lines_have_it(renderer):
    scene = scene_of(wl.Points([(-0.5, 0.5, 0)], size=2, uvs=[(0.2, 0.9)]))
    scene.add(wl.Lines([(-1, -0.5, 0), (1, -0.5, 0)], [(0, 1)], width=2, uvs=[(0, 0.5), (1, 0.5)]))
    uv = shoot(renderer, scene, outputs="uv").uv

    np.testing.assert_allclose(uv[3:5, 3:5], np.full((2, 2, 2), (0.2, 0.9)), rtol=1e-6)
    np.testing.assert_allclose(uv[12], np.column_stack([np.arange(0.5, 16) / 16, [0.5] * 16]), atol=1e-5)
