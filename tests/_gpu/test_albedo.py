"""`albedo` is what `color` would be if every material were unlit."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.raycaster import decode, encode
from tests.support.staging import (
    OUTPUTS,
    corner_camera,
    rectangle,
    ring_eyes,
    scene_of,
    sheet,
    shoot,
    still_life,
)

CHECKS = np.kron(np.random.default_rng(0).integers(0, 2, (6, 6, 4)), np.ones((4, 4, 1)))
MATERIALS = {
    "glossy and glowing": wl.Material(color=(0.8, 0.3, 0.2), specular=1.0, emissive=0.4),
    "per vertex": wl.Material(texture=CHECKS[..., :3], per_vertex=True),
    "masked": wl.Material(texture=CHECKS, alpha="mask"),
    "flat with a wireframe": wl.Material(flat=True, wireframe="blue"),
    "own formula": wl.Material(lighting=wl.Lighting("return n;")),
}


def lit_scene(material):
    scene = still_life()
    scene.background = (0.1, 0.2, 0.3, 0.5)
    scene.add(wl.primitives.sphere(), material=material, position=(0.6, 0.8, 1), scale=1.5)
    scene.add(wl.DirectionalLight((0, -1, 0), shadows=True))
    return scene


def assert_albedo_is_unlit_color(renderer, scene, antialias):
    cameras = wl.Camera.look_at(ring_eyes(3))
    together = renderer.render(scene, cameras, 45, ("albedo", *OUTPUTS), antialias)
    alone = renderer.render(scene, cameras, 45, "albedo", antialias)
    without = renderer.render(scene, cameras, 45, OUTPUTS, antialias)
    for node in scene.nodes:
        if node.material is not None:
            node.material = replace(node.material, lighting="unlit")
    unlit = renderer.render(scene, cameras, 45, "color", antialias)

    assert (together.albedo != together.color).mean() > 0.1
    np.testing.assert_allclose(together.albedo, unlit.color.astype(int), rtol=0, atol=1)
    np.testing.assert_array_equal(alone.albedo, together.albedo)
    for name in OUTPUTS:
        np.testing.assert_array_equal(together[name], without[name])


@pytest.mark.parametrize("space", ["linear", "gamma"])
def test_it_is_the_product_of_material_vertex_and_texture_colours(renderer, space):
    color, tint, texel = np.array([0.9, 0.6, 0.3]), np.array([0.5, 0.8, 1.0]), np.uint8([200, 100, 250])
    material = wl.Material(color=color, texture=texel[None, None], emissive=0.5, ambient=0.2)
    frame = shoot(
        renderer, scene_of(rectangle(colors=[tint] * 4), material, color_space=space), outputs="albedo"
    )

    factors = np.array([color, tint, texel / 255])
    expected = encode(decode(factors).prod(axis=0)) if space == "linear" else factors.prod(axis=0)
    assert (frame.albedo.dtype, frame.albedo.shape) == (np.uint8, (16, 16, 4))
    assert_rgb(frame.albedo, 255 * expected)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("name", MATERIALS)
def test_it_is_the_unlit_picture_and_changes_no_other_output(renderer, name, antialias):
    assert_albedo_is_unlit_color(renderer, lit_scene(MATERIALS[name]), antialias)


@pytest.mark.parametrize("antialias", [False, True])
def test_glass_and_points_are_blended_into_it(renderer, antialias):
    scene = lit_scene(wl.Material(color=(0.2, 0.9, 0.4, 0.5)))
    scene.add(wl.Points(ring_eyes(9) / 3, size=3))

    assert_albedo_is_unlit_color(renderer, scene, antialias)


def test_it_is_whole_where_the_scene_takes_several_bindings(each_rasterizer, monkeypatch):
    renderer = wl.Renderer(rasterizer=each_rasterizer)
    monkeypatch.setattr(renderer._engine.gpu, "binding_bytes", 1 << 17)
    scene = still_life()
    scene.add(wl.Mesh(*sheet(100)), material=wl.Material(color="green"), scale=2)

    assert_albedo_is_unlit_color(renderer, scene, antialias=True)


def test_it_can_be_left_on_the_gpu(hardware):
    textures = hardware.draw(still_life(), corner_camera(), 8, ("color", "albedo"))

    assert [texture.format for texture in textures.values()] == ["rgba8unorm"] * 2
