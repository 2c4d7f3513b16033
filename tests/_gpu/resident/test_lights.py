"""How much of each kind of light arrives, and that any number of them add."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster, assert_rgb
from tests.support.raycaster import as_bytes
from tests.support.staging import (
    BLACK,
    BLUE,
    RED,
    front_camera,
    rectangle,
    scene_of,
    sheet,
    shoot,
    turned,
    wall_points,
)

HEIGHT = 0.8
RADIUS = np.linalg.norm(wall_points(), axis=-1, keepdims=True)
DISTANCE = np.hypot(RADIUS, HEIGHT)
COSINE = HEIGHT / DISTANCE


def dark_wall(*lights, space="gamma"):
    return scene_of(rectangle(), None, *lights, ambient=BLACK, color_space=space)


def falloff(reach):
    if reach is None:
        return 1 / DISTANCE**2
    q = (DISTANCE / reach) ** 2
    return np.clip((1 - q) / 0.36, 0, 1) / (1 + 25 * q)


@pytest.mark.parametrize("space", ["linear", "gamma"])
@pytest.mark.parametrize(("reach", "intensity"), [(None, 0.6), (1.2, 11), (5, 1.5)])
def test_a_point_light_falls_off_by_the_inverse_square_or_as_unitys(renderer, space, reach, intensity):
    lamp = wl.PointLight(intensity=intensity, range=reach)
    frame = shoot(renderer, dark_wall((lamp, (0, 0, HEIGHT)), space=space))

    assert_rgb(frame.color, as_bytes(intensity * falloff(reach) * COSINE, space))


@pytest.mark.parametrize(("reach", "intensity"), [(None, 0.6), (2, 4.5)])
@pytest.mark.parametrize("angle", [40, 100])
def test_a_spot_light_fades_toward_the_edge_of_its_cone(renderer, reach, intensity, angle):
    spot = wl.SpotLight(direction=(0, 0, -1), angle=angle, intensity=intensity, range=reach)
    frame = shoot(renderer, dark_wall((spot, (0, 0, HEIGHT))))

    t = np.clip((RADIUS / (HEIGHT * np.tan(np.radians(angle / 2))) - 0.66) / 0.33, 0, 1)
    assert_rgb(frame.color, 255 * intensity * falloff(reach) * COSINE * (1 - 3 * t**2 + 2 * t**3))


def test_a_spot_light_shines_nothing_backward(renderer):
    frame = shoot(renderer, dark_wall((wl.SpotLight(direction=(0, 0, 1), angle=120), (0, 0, HEIGHT))))

    assert_rgb(frame.color, 0, tolerance=0)


def test_a_light_turns_and_moves_with_its_parents(renderer):
    scene = dark_wall()
    arm = scene.add(rotation=turned((0, 1, 0), -90))
    arm.add(wl.DirectionalLight(direction=(-1, 0, 0), color=RED, intensity=0.5))
    arm.add(wl.PointLight(color=BLUE, intensity=0.6), position=(HEIGHT, 0, 0))

    expected = 0.5 * np.array(RED) + 0.6 * falloff(None) * COSINE * BLUE
    assert_rgb(shoot(renderer, scene).color, 255 * expected)


def test_a_light_that_is_off_does_not_bring_back_the_key_light(renderer):
    frame = shoot(renderer, dark_wall(wl.DirectionalLight(direction=(0, 0, -1), intensity=0)))

    assert_rgb(frame.color, 0, tolerance=0)


def test_a_light_that_lies_on_a_surface_spoils_no_other_pixel(renderer):
    sun = wl.DirectionalLight(direction=(0, 0, -1), intensity=0.4)
    frame = shoot(renderer, dark_wall(sun, (wl.PointLight(range=3), wall_points()[5, 5])))

    assert_rgb(np.delete(frame.color.reshape(-1, 4), 5 * 16 + 5, axis=0), 102)


def test_each_of_256_short_lights_reaches_its_own_pixel(renderer):
    colors = np.random.default_rng(2).uniform(0.2, 1, (256, 3))
    # At half its range a light gives 1 / (1 + 25 / 4), and the next pixel lies beyond it.
    lamps = [
        (wl.PointLight(color=color, intensity=7.25, range=0.1), np.add(point, (0, 0, 0.05)))
        for color, point in zip(colors, wall_points().reshape(-1, 3), strict=True)
    ]

    assert_rgb(shoot(renderer, dark_wall(*lamps)).color, 255 * colors.reshape(16, 16, 3))


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_256_lights_of_every_kind_add_up(renderer, per_vertex):
    rng = np.random.default_rng(3)
    scene = scene_of(wl.Mesh(*sheet(3)), wl.Material(per_vertex=per_vertex), ambient=BLACK)
    for index in range(256):
        color, down = rng.uniform(0, 1, 3), (*rng.uniform(-0.5, 0.5, 2), -1)
        light = (
            wl.DirectionalLight(direction=down, color=color, intensity=0.004),
            wl.PointLight(color=color, intensity=0.005),
            wl.PointLight(color=color, intensity=0.6, range=rng.uniform(0.4, 1.5)),
            wl.SpotLight(direction=down, angle=70, color=color, intensity=0.2, range=2),
        )[index % 4]
        scene.add(light, position=rng.uniform((-1.2, -1.2, 0.2), (1.2, 1.2, 1)))
    frame = shoot(renderer, scene, size=(17, 16))

    assert 100 < frame.color[frame.mask][:, :3].mean() < 230
    assert_matches_ray_caster(frame, scene, front_camera())


@pytest.mark.parametrize("reach", [None, 5])
def test_suns_at_their_true_distance_leave_a_near_lamp_in_its_place(renderer, reach):
    sun = wl.PointLight(intensity=0.1 * 1.5e11**2), (0, 0, 1.5e11)
    frame = shoot(renderer, dark_wall(sun, (wl.PointLight(intensity=0.4, range=reach), (0, 0, HEIGHT)), sun))

    assert_rgb(frame.color, 255 * (0.2 + 0.4 * falloff(reach) * COSINE))
