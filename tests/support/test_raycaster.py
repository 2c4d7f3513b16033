"""The reference itself, against values worked out by hand."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.raycaster import cast, decode, encode
from tests.support.staging import BLACK, GREEN, RED, block, front_camera, rectangle, scene_of, unlit

PLAIN = {"ambient": BLACK, "color_space": "gamma"}


def middle(scene):
    return cast(scene, front_camera(), (1, 1)).color[0, 0]


def test_srgb_has_its_published_values():
    assert decode([0.02, 0.5, 1]) == pytest.approx([0.001548, 0.214041, 1], abs=1e-6)
    assert encode(np.array([0.001, 0.18, 0.5])) == pytest.approx([0.01292, 0.461356, 0.735357], abs=1e-6)


def test_a_square_is_projected_by_the_intrinsics():
    camera = wl.Camera.from_opencv([[100, 0, 31.5], [0, 100, 13.5], [0, 0, 1]], size=(64, 48))
    picture = cast(scene_of(rectangle(-0.205, 0.205, -0.205, 0.205, z=2)), camera, (64, 48))

    np.testing.assert_allclose(picture.depth, 2 * block((48, 64), rows=(4, 23), columns=(22, 41)))
    np.testing.assert_allclose(picture.normal[10, 30], (0, 0, -1))


@pytest.mark.parametrize(
    ("light", "position", "share"),
    [
        (wl.DirectionalLight(direction=(-4, 0, -3)), (0, 0, 0), 0.6),
        (wl.PointLight(intensity=20), (4, 0, 3), 20 / 25 * 0.6),
        (wl.PointLight(intensity=10, range=10), (0, 0, 9), 10 * (0.19 / 0.36) / 21.25),
        # Halfway through the fade, at r = 0.825.
        (wl.SpotLight(direction=(0, 0, -1), angle=90), (0.825, 0, 1), 0.5 / (1 + 0.825**2) ** 1.5),
    ],
)
def test_each_light_gives_its_share(light, position, share):
    assert_rgb(middle(scene_of(rectangle(), None, (light, position), **PLAIN)), 255 * share, tolerance=0.01)


@pytest.mark.parametrize(("model", "s"), [("phong", 0.6**2), ("blinn_phong", 0.8)])
def test_specular_has_both_forms(model, s):
    material = wl.Material(color=BLACK, specular=RED, specular_model=model, gloss=2)
    scene = scene_of(rectangle(), material, wl.DirectionalLight(direction=(-4, 0, -3)), **PLAIN)

    assert_rgb(middle(scene), (255 * s, 0, 0), tolerance=0.01)


def test_a_shadow_is_the_blockers_projection():
    scene = scene_of(rectangle(), None, wl.DirectionalLight(direction=(-2, 0, -1), shadows=True), **PLAIN)
    scene.add(rectangle(2, 2.5, 0, 0.25, z=1))

    dark = cast(scene, front_camera(), (16, 16)).color[..., 0] == 0
    np.testing.assert_array_equal(dark, block((16, 16), rows=(6, 7), columns=(8, 11)))


def test_layers_blend_from_the_back():
    scene = scene_of(rectangle(z=1), unlit((*RED, 0.5)), **PLAIN)
    scene.add(rectangle(), material=unlit((*GREEN, 0.5)))

    assert middle(scene) == pytest.approx((170, 85, 0, 191.25))
