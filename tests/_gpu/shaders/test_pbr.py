"""`lighting="pbr"`, against the formulas of glTF's specification, times pi."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.light import (
    NO_LIGHT,
    assert_light,
    ball,
    decoded,
    dot,
    encoded,
    on_ball,
    panorama,
    picture,
    solid_angles,
    texel,
)
from tests.support.raycaster import unit
from tests.support.staging import BLACK, EYE, WHITE, front_camera, rectangle, scene_of, unlit, wall_points

N = np.array([0, 0, 1.0])
COPPER = (0.9, 0.6, 0.4)
HALF = float(encoded(0.5))
# With no reflectance, all of the light enters.
GLASS = wl.Material(color=(0.9, 0.7, 0.5), lighting="pbr", transmission=1, roughness=0, reflectance=0)
TINT, WALL = decoded(GLASS.color[:3]), (0.6, 0.8, 1.0)


def pbr(color=WHITE, **fields):
    return wl.Material(color=color, lighting="pbr", **fields)


def gltf_brdf(base, metallic, roughness, n, to_light, v):
    """Appendix B of the specification."""
    h, a2 = unit(to_light + v), roughness**4
    n_l, n_v = abs(dot(n, to_light)), abs(dot(n, v))
    distribution = a2 / (np.pi * (dot(n, h) ** 2 * (a2 - 1) + 1) ** 2)
    visibility = 0.5 / (n_v * np.sqrt(a2 + (1 - a2) * n_l**2) + n_l * np.sqrt(a2 + (1 - a2) * n_v**2))
    specular, aslant = distribution * visibility, (1 - abs(dot(v, h))) ** 5
    fresnel = 0.04 + 0.96 * aslant
    non_metal = (1 - fresnel) * base / np.pi + fresnel * specular
    return (1 - metallic) * non_metal + metallic * specular * (base + (1 - base) * aslant)


def sheen_brdf(roughness, n, to_light, v):
    """KHR_materials_sheen's distribution, with the visibility of Ashikhmin that it allows."""
    sharpness, n_l, n_v = roughness**-2, dot(n, to_light), dot(n, v)
    distribution = (2 + sharpness) * (1 - dot(n, unit(to_light + v)) ** 2) ** (sharpness / 2) / (2 * np.pi)
    return distribution / (4 * (n_l + n_v - n_l * n_v))


def lit_wall(renderer, material, to_light, intensity=1.0, camera=None, size=16):
    sun = wl.DirectionalLight(direction=-to_light, intensity=intensity)
    return picture(renderer, scene_of(rectangle(), material, sun, ambient=BLACK), camera, size)


def before_a_wall(*panes, wall=WALL, **options):
    """Panes that fill the view, of which the first is nearest, in the dark before a wall that glows."""
    scene = wl.Scene(ambient=BLACK, **options)
    scene.add(NO_LIGHT)
    for nth, material in enumerate(panes):
        scene.add(rectangle(z=-0.1 * nth), material=material)
    if wall:
        scene.add(rectangle(z=-1), material=unlit(wall))
    return scene


@pytest.mark.parametrize("roughness", [0.08, 0.2, 0.5, 1])
def test_the_peak_of_a_metals_highlight_is_its_colour_over_4_alpha_squared(renderer, roughness):
    color = lit_wall(renderer, pbr(COPPER, metallic=1, roughness=roughness), N, 4 * roughness**4, size=15)

    assert_rgb(color[7, 7], 255 * np.array(COPPER), 1.5)


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("metallic", [0, 0.4, 1])
def test_a_light_is_reflected_as_the_specification_says(renderer, metallic):
    for eye, to_light in [(EYE, (0.1, 0.05, 1)), (EYE, (1, 0.5, 0.8)), ((0, -4, 1), (0, 3, 1))]:
        camera, to_light = wl.Camera.orthographic(eye, height=0.4), unit(np.array(to_light))
        origins, directions = camera.rays(16)
        v = unit(eye - (origins - directions * origins[..., 2:] / directions[..., 2:]))
        for roughness in (0.25, 0.5, 1):
            material = pbr(COPPER, metallic=metallic, roughness=roughness)
            light = np.pi * gltf_brdf(decoded(COPPER), metallic, roughness, N, to_light, v) * to_light[2]

            intensity = 0.9 / light.max()
            assert_light(lit_wall(renderer, material, to_light, intensity, camera), intensity * light)


def test_a_texture_gives_roughness_in_green_and_metal_in_blue(renderer):
    material = pbr(COPPER, metallic=0.9, roughness=0.8, metallic_roughness_texture=texel(0, 153, 204))
    brdf = gltf_brdf(decoded(COPPER), 0.9 * 0.8, 0.8 * 0.6, N, N, unit(EYE - wall_points()))

    assert_light(lit_wall(renderer, material, N, 0.2), 0.2 * np.pi * brdf)


@pytest.mark.parametrize("ambient", [HALF, wl.Sky(np.full((4, 8), 0.5))], ids=["flat", "sky"])
@pytest.mark.parametrize("metallic", [0, 0.5, 1])
def test_a_white_ball_vanishes_in_a_furnace(renderer, ambient, metallic):
    for roughness in np.linspace(0, 1, 8):
        scene = scene_of(ball(), pbr(metallic=metallic, roughness=roughness), NO_LIGHT, ambient=ambient)
        color = picture(renderer, scene)

        assert_light(color[color[..., 3] > 0], 0.5)


def test_smooth_black_plastic_mirrors_even_light_by_fresnels_share(renderer):
    scene = scene_of(ball(64), pbr(BLACK, roughness=0), NO_LIGHT, ambient=1.0)
    seen, n = on_ball(front_camera(), least_facing=0.45)

    assert_light(picture(renderer, scene)[seen], 0.04 + 0.96 * (1 - dot(n, unit(EYE - n))) ** 5)


@pytest.mark.parametrize("roughness", [0.1, 0.5, 1])
def test_a_metal_is_bright_in_a_scene_that_has_no_light(renderer, roughness):
    color = picture(renderer, scene_of(ball(), pbr(metallic=1, roughness=roughness)))

    shown = color[color[..., 3] > 0][:, :3]
    assert np.median(shown) > 140
    assert np.ptp(shown) > 50


@pytest.mark.parametrize("roughness", [0.3, 0.6, 1])
def test_sheen_under_a_light(renderer, roughness):
    velvet, to_light = (
        pbr(BLACK, reflectance=0, sheen=COPPER, sheen_roughness=roughness),
        unit(np.array([3, 1, 1.0])),
    )
    brdf = decoded(COPPER) * sheen_brdf(roughness, N, to_light, unit(EYE - wall_points()))

    assert_light(lit_wall(renderer, velvet, to_light, 4), 4 * np.pi * brdf * to_light[2])


@pytest.mark.parametrize("roughness", [0.3, 0.6, 1])
def test_sheen_under_even_light_is_its_integral_and_the_base_gets_the_rest(renderer, roughness):
    # The base is red and the sheen green, so each has a channel.
    velvet = pbr((1.0, 0, 0), reflectance=0, sheen=(0, 1.0, 0), sheen_roughness=roughness)
    color = picture(renderer, scene_of(ball(64), velvet, NO_LIGHT, ambient=1.0))
    seen, n = on_ball(front_camera(), least_facing=0.45)

    up, above, areas = np.array([0, 1.0, 0]), panorama(64)[:32], solid_angles(64)[:32]
    shares = [
        np.sum(
            sheen_brdf(roughness, up, above, np.array([np.sqrt(1 - c * c), c, 0])) * above[..., 1:2] * areas
        )
        for c in dot(n, unit(EYE - n)).ravel()
    ]
    assert_light(color[seen], np.outer(shares, (-1, 1, 0)) + np.array([1, 0, 0]))


@pytest.mark.parametrize("antialias", [False, True])
def test_glass_tints_what_lies_behind_it(renderer, antialias):
    color = picture(renderer, before_a_wall(GLASS), antialias=antialias)

    assert_light(color, TINT * decoded(WALL))
    assert (color[..., 3] == 255).all()


@pytest.mark.parametrize(
    ("change", "share"),
    [
        ({"transmission": 0.5}, 0.5),
        ({"metallic": 0.75}, 0.25),
        ({"reflectance": 0.04}, 0.96),
        ({"transmission_color": COPPER}, decoded(COPPER)),
        ({"transmission_texture": texel(102, 0, 0)}, 0.4),
        ({"transmission_color": COPPER, "thickness_texture": texel(0, 102, 0)}, decoded(COPPER) ** 0.4),
    ],
)
def test_the_share_that_glass_lets_through(renderer, change, share):
    assert_light(picture(renderer, before_a_wall(replace(GLASS, **change))), share * TINT * decoded(WALL))


@pytest.mark.also_as_on_a_gpu
def test_two_panes_tint_twice(renderer):
    scene = before_a_wall(GLASS, replace(GLASS, color=WALL), wall=WHITE)

    assert_light(picture(renderer, scene), TINT * decoded(WALL))


def test_glass_tints_an_opaque_background(renderer):
    assert_light(picture(renderer, before_a_wall(GLASS, wall=None, background=WALL)), TINT * decoded(WALL))


def test_over_a_clear_background_grey_glass_is_black_with_the_alpha_that_it_stops(renderer):
    color = picture(renderer, before_a_wall(replace(GLASS, color=HALF), wall=None))

    np.testing.assert_allclose(color, np.broadcast_to((0, 0, 0, 127.5), color.shape), atol=1.5)


def test_over_a_clear_background_tinted_glass_keeps_its_hue(renderer):
    color = picture(renderer, before_a_wall(GLASS, wall=None)) / 255

    over_white = decoded(color[..., :3]) * color[..., 3:] + 1 - color[..., 3:]
    assert_light(255 * encoded(over_white), TINT)


def test_glass_and_blended_surfaces_are_laid_over_each_other_in_order(renderer):
    veil, wall, own = unlit((*COPPER, 0.4)), decoded(WALL), 0.4 * decoded(COPPER)

    assert_light(picture(renderer, before_a_wall(veil, GLASS)), own + 0.6 * TINT * wall)
    assert_light(picture(renderer, before_a_wall(GLASS, veil)), TINT * (own + 0.6 * wall))


@pytest.mark.parametrize(
    ("mode", "alpha", "coverage"),
    [("opaque", 0.0, 1), ("opaque", 0.3, 1), ("mask", 0.3, 0), ("mask", 0.7, 1), ("blend", 0.3, 0.3)],
)
def test_alpha_says_how_much_of_the_glass_is_there(renderer, mode, alpha, coverage):
    scene = before_a_wall(replace(GLASS, color=(*GLASS.color[:3], alpha), alpha=mode))

    assert_light(picture(renderer, scene), (1 - coverage + coverage * TINT) * decoded(WALL))


def test_clear_glass_keeps_its_highlight(renderer):
    scene = before_a_wall(pbr(transmission=1, roughness=0.4), wall=(HALF,) * 3)
    scene.nodes[0].light = wl.DirectionalLight(direction=-N)

    highlight = np.pi * gltf_brdf(0, 0, 0.4, N, N, unit(EYE - wall_points()))
    assert_light(picture(renderer, scene), 0.96 * 0.5 + highlight)
