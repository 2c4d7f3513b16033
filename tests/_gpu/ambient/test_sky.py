"""`wl.Sky`: A is the cosine-weighted mean of the radiance about the normal."""

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.light import (
    NO_LIGHT,
    assert_light,
    ball,
    decoded,
    dot,
    on_ball,
    panorama,
    picture,
    solid_angles,
)
from tests.support.raycaster import unit
from tests.support.staging import EYE, front_camera, rectangle, scene_of

EYES = np.array([(0, 0, 5.0), (3, 3, -2), (-3, -3, -1)])
DIRECTIONS = panorama(64)


def assert_ball_is_lit(renderer, sky, light_about, **options):
    """Check a white ball from all round, given A as a function of normals."""
    scene = scene_of(ball(), wl.Material(color="white"), NO_LIGHT, ambient=sky, **options)
    for eye in EYES:
        camera = wl.Camera.orthographic(eye, height=2)
        seen, normals = on_ball(camera)
        assert_light(picture(renderer, scene, camera)[seen], light_about(normals))


def mean_about(normals, radiance):
    rows = len(radiance)
    power = (radiance * solid_angles(rows)).reshape(2 * rows * rows, -1)
    return np.maximum(normals @ panorama(rows).reshape(-1, 3).T, 0) @ power / np.pi


@pytest.mark.parametrize("color_space", ["linear", "gamma"])
def test_a_sky_of_1_everywhere_is_an_ambient_of_1(renderer, color_space):
    material = wl.Material(color=(0.8, 0.5, 0.2))
    for shape in [(1, 1), (7, 13, 3), (300, 600)]:
        scene = scene_of(ball(), material, NO_LIGHT, ambient=wl.Sky(np.ones(shape)), color_space=color_space)
        color = picture(renderer, scene)

        assert_rgb(color[color[..., 3] > 0], 255 * np.array([0.8, 0.5, 0.2]))


@pytest.mark.also_as_on_a_gpu
def test_a_sky_that_is_linear_in_height_keeps_two_thirds_of_its_slope(renderer):
    slopes = np.array([0.45, -0.3, 0.1])
    sky = wl.Sky(0.5 + slopes * DIRECTIONS[..., 1:2])

    assert_ball_is_lit(renderer, sky, lambda n: 0.5 + 2 / 3 * slopes * n[:, 1:2])


@pytest.mark.parametrize(
    ("rotation", "up", "axes"),
    [
        (0, (0, 1, 0), [(1, 0, 0), (0, 1, 0), (0, 0, 1)]),
        (90, (0, 1, 0), [(0, 0, -1), (0, 1, 0), (1, 0, 0)]),
        (-30, (0, 1, 0), [(0.75**0.5, 0, 0.5), (0, 1, 0), (-0.5, 0, 0.75**0.5)]),
        (0, (0, 0, 1), [(1, 0, 0), (0, 0, 1), (0, -1, 0)]),
        (90, (0, 0, 1), [(0, 1, 0), (0, 0, 1), (1, 0, 0)]),
    ],
)
def test_a_sky_turns_counter_clockwise_about_the_scenes_up(renderer, rotation, up, axes):
    sky = wl.Sky(1 + 0.9 * DIRECTIONS, intensity=0.5, rotation=rotation)  # a channel for each of its axes

    assert_ball_is_lit(renderer, sky, lambda n: 0.5 + 0.3 * n @ np.transpose(axes), up=up)


def test_a_small_sun_lights_as_a_directional_light_does(renderer):
    margin = 0.12  # the table's texels are 5.6 degrees apart, so it rounds the terminator off
    rows, place = 512, (150, 801)
    radiance = np.full((rows, 2 * rows), 0.1)
    radiance[place] += 0.8 * np.pi / solid_angles(rows)[place[0]].item()
    sun = panorama(rows)[place]

    scene = scene_of(ball(), wl.Material(color="white"), NO_LIGHT, ambient=wl.Sky(radiance))
    for eye in EYES:
        camera = wl.Camera.orthographic(eye, height=2)
        seen, normals = on_ball(camera)
        cosines = dot(normals, sun)
        counts = abs(cosines[:, 0]) >= margin
        assert_light(picture(renderer, scene, camera)[seen][counts], 0.1 + 0.8 * cosines[counts].clip(0))


def test_a_gradient_runs_through_its_three_colours(renderer):
    above, level, below = (0.4, 0.6, 1.0), (0.9, 0.8, 0.7), (0.3, 0.2, 0.1)
    height = DIRECTIONS[..., 1:2]
    radiance = decoded(level) * (1 - abs(height)) + abs(height) * decoded(np.where(height > 0, above, below))

    assert_ball_is_lit(renderer, wl.Sky.gradient(above, level, below), lambda n: mean_about(n, radiance))


def test_the_studio_lights_as_its_picture_says(renderer):
    sky = wl.Sky.studio(intensity=0.8)

    assert_ball_is_lit(renderer, sky, lambda n: 0.8 * mean_about(n, sky.radiance))


def test_a_picture_is_srgb(renderer, tmp_path):
    above, below = np.array([(200, 128, 60), (40, 90, 160)], np.uint8)
    Image.fromarray(np.where(DIRECTIONS[..., 1:2] > 0, above, below)).save(tmp_path / "sky.png")

    def light_about(n):
        return (decoded(above / 255) * (1 + n[:, 1:2]) + decoded(below / 255) * (1 - n[:, 1:2])) / 2

    assert_ball_is_lit(renderer, wl.Sky(tmp_path / "sky.png"), light_about)


def test_the_key_light_stays_unless_the_sky_turns_it_off(renderer):
    scene = scene_of(rectangle(), wl.Material(color="white"), ambient=wl.Sky(np.full((1, 1), 0.2)))
    assert_light(picture(renderer, scene), 0.2 + 0.64 * -unit(np.array([0.24, -0.52, -0.82]))[2])

    scene.ambient = wl.Sky(scene.ambient, key_light=False)
    assert_light(picture(renderer, scene), 0.2)

    scene.add(wl.DirectionalLight(direction=(0, 0, -1), intensity=0.3))
    assert_light(picture(renderer, scene), 0.5)


def test_a_mirror_ball_shows_the_panorama_the_right_way_round(renderer):
    mirror = wl.Material(color="white", lighting="pbr", metallic=1, roughness=0)
    scene = scene_of(ball(64), mirror, NO_LIGHT, ambient=wl.Sky(0.5 + 0.4 * panorama(128)))
    seen, n = on_ball(front_camera())

    v = unit(EYE - n)
    assert_light(picture(renderer, scene)[seen], 0.5 + 0.4 * (2 * dot(n, v) * n - v))
