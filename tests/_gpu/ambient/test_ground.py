"""`wl.Ground`: black, with the share of its light that is blocked for alpha."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.light import (
    assert_light,
    assert_shares,
    ball,
    decoded,
    encoded,
    hidden_by_ball,
    misses_ball,
    on_floor,
    picture,
)
from tests.support.raycaster import unit
from tests.support.staging import OUTPUTS, shoot

SIZE = 48
CENTRE, EYE = np.array([0, 1.0, 0]), np.array([1.0, 4, 7])
CAMERA = wl.Camera.look_at(EYE)
K = [(30, 0, 23.5), (0, 30, 23.5), (0, 0, 1)]
POSE = CAMERA.to_opencv(SIZE)[1:]


def ball_on_ground(ground=None, **options):
    scene = wl.Scene(**options)
    scene.add(ball(), position=CENTRE)
    scene.add(ground or wl.Ground())
    return scene


STILL = ball_on_ground()  # for the tests that do not edit it, so that its maps are seldom drawn


def assert_soft_shadow(color, camera=CAMERA, height=0.0, opacity=1.0, centre=CENTRE):
    size = len(color)
    points, descends = on_floor(camera, size, height)
    clear = misses_ball(camera, size, centre)
    assert_shares(
        color[clear & descends, 3] / 255, opacity * hidden_by_ball(points, centre)[clear & descends]
    )
    assert not color[clear & ~descends, 3].any()
    assert not color[clear & (color[..., 3] > 0), :3].any()


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("occlusion", [False, True])
def test_alpha_is_the_share_of_the_sky_that_a_ball_hides(renderer, occlusion):
    assert_soft_shadow(picture(renderer, ball_on_ground(occlusion=occlusion), CAMERA, SIZE))


def test_the_shadow_has_no_bands(renderer):
    camera = wl.Camera.orthographic((2.1, 9, 0), target=(2.1, 0, 0), up=(0, 0, -1), height=2)
    alpha = picture(renderer, STILL, camera, 128)[..., 3].astype(int)

    exact = 255 * hidden_by_ball(on_floor(camera, 128)[0], CENTRE)
    for axis in (0, 1):  # from pixel to pixel, only rounding sets it apart from the closed form
        assert abs(np.diff(alpha - exact, axis=axis)).max() <= 1.5
    assert (np.diff(alpha[:, ::8], axis=1) <= 1).all()


@pytest.mark.parametrize(("height", "opacity"), [(-0.7, 1), (None, 0.5)])
def test_height_and_opacity(renderer, height, opacity):
    color = picture(renderer, ball_on_ground(wl.Ground(height, opacity)), CAMERA, SIZE)

    assert_soft_shadow(color, height=height or 0, opacity=opacity)


def test_it_follows_the_lowest_point_or_its_node(renderer):
    scene, lift = ball_on_ground(), np.array([0.5, 0.6, 0])
    picture(renderer, scene, CAMERA, SIZE)
    scene.nodes[0].position = CENTRE + lift
    assert_soft_shadow(picture(renderer, scene, CAMERA, SIZE), height=0.6, centre=CENTRE + lift)

    scene.nodes[1].remove()
    node = scene.add(wl.Ground(height=-1), position=(0, 0.8, 0))
    assert_soft_shadow(picture(renderer, scene, CAMERA, SIZE), height=-0.2, centre=CENTRE + lift)

    node.visible = False
    assert not picture(renderer, scene, CAMERA, SIZE)[misses_ball(CAMERA, SIZE, CENTRE + lift), 3].any()


def test_it_is_level_where_z_is_up(renderer):
    scene = wl.Scene(up=(0, 0, 1))
    scene.add(ball(), position=(0, 0, 1))
    scene.add(wl.Ground())

    assert_soft_shadow(picture(renderer, scene, wl.Camera.look_at((1, -7, 4), up=(0, 0, 1)), SIZE))


@pytest.mark.parametrize("occlusion", [False, True])
def test_a_lights_shadow_is_its_share_of_the_light(renderer, occlusion):
    to_light = unit(np.array([1, 1, -0.3]))
    scene = ball_on_ground(ambient=float(encoded(0.2)), occlusion=occlusion)
    scene.add(wl.DirectionalLight(direction=-to_light, intensity=0.8, shadows=True))
    scene.add(wl.DirectionalLight(direction=(0, -1, 0), intensity=0.1))
    alpha = picture(renderer, scene, CAMERA, SIZE)[..., 3] / 255

    points, _ = on_floor(CAMERA, SIZE)
    off_axis = np.linalg.norm(np.cross(CENTRE - points, to_light), axis=-1)
    clear, direct = misses_ball(CAMERA, SIZE, CENTRE) & (abs(off_axis - 1) > 0.1), 0.8 * to_light[1]
    blocked = direct * (off_axis < 1) + occlusion * 0.2 * hidden_by_ball(points, CENTRE)
    assert (off_axis[clear] < 1).sum() > 20
    tolerance = 1.5 / 255 + occlusion * 0.06 * 0.2 / (0.3 + direct)
    np.testing.assert_allclose(alpha[clear], blocked[clear] / (0.3 + direct), atol=tolerance)


def test_over_an_opaque_background_it_darkens_that(renderer):
    background, clear = (0.9, 0.8, 0.6), misses_ball(CAMERA, SIZE, CENTRE)
    alpha = picture(renderer, STILL, CAMERA, SIZE)[clear, 3:] / 255
    color = picture(renderer, ball_on_ground(background=background), CAMERA, SIZE)

    assert (color[..., 3] == 255).all()
    assert_shares(
        decoded(color[clear, 0] / 255) / decoded(0.9),
        1 - hidden_by_ball(on_floor(CAMERA, SIZE)[0], CENTRE)[clear],
    )
    assert_light(color[clear], decoded(background) * (1 - alpha))


def test_it_is_in_no_other_output_nor_in_bounds_or_framing(renderer):
    scene, bare = ball_on_ground(wl.Ground(height=-0.5)), wl.Scene()
    bare.add(ball(), position=CENTRE)
    others = (*OUTPUTS[1:], "albedo")
    frame, without = (
        renderer.render(each, size=SIZE, outputs=("color", *others), antialias=False)
        for each in (scene, bare)
    )

    np.testing.assert_array_equal(scene.bounds, bare.bounds)
    assert_identical(frame, without, others)
    assert_rgb(frame.color[frame.mask], without.color[frame.mask][:, :3])
    assert frame.color[~frame.mask, 3].any()


@pytest.mark.parametrize("antialias", [False, True])
def test_it_shows_beside_other_outputs(renderer, antialias):
    color = shoot(renderer, STILL, CAMERA, 128, antialias=antialias).color

    assert_soft_shadow(color)


@pytest.mark.parametrize("make", [wl.Camera.look_at, wl.Camera.orthographic])
def test_it_is_unseen_from_below(renderer, make):
    for target in [(0, 0.3, 0), (0, -1.5, 0)][: 1 + (make == wl.Camera.look_at)]:
        camera = make((1, -1, 5), target=target)
        assert not picture(renderer, STILL, camera, SIZE)[misses_ball(camera, SIZE, CENTRE), 3].any()


@pytest.mark.parametrize(
    "camera",
    [
        wl.Camera.orthographic(EYE, height=6),
        wl.Camera.look_at((0, 0.8, 5), target=(0, 0.8, 0)),
        wl.Camera.from_opencv(K, *POSE, size=SIZE, distortion=(0.1, 0, 0.01, 0)),
        wl.Camera.from_opencv(K, *POSE, size=SIZE, fisheye=True),
        wl.Camera.from_opencv([(-30, 0, 23.5), *K[1:]], *POSE, size=SIZE),
        wl.Camera.panorama((1, 2, 2.5), size=SIZE),
    ],
    ids=["orthographic", "level", "distorted", "fisheye", "flipped", "panorama"],
)
def test_through_any_camera(renderer, camera):
    assert_soft_shadow(picture(renderer, STILL, camera, SIZE), camera)


def test_each_view_of_a_batch_has_it(renderer):
    eyes = np.array([EYE, (-6, 2, 1), (0, 9, -1)])
    for eye, color in zip(eyes, picture(renderer, STILL, wl.Camera.look_at(eyes), SIZE), strict=True):
        assert_soft_shadow(color, wl.Camera.look_at(eye))


def test_tiles_join_without_a_seam(renderer, monkeypatch):
    whole = picture(renderer, STILL, CAMERA, 150)
    monkeypatch.setattr("wgpu_lambert._gpu.job._MOST_TILE_PIXELS", 64 * 64)
    tiled = picture(renderer, STILL, CAMERA, 150)

    clear = misses_ball(CAMERA, 150, CENTRE)
    assert_soft_shadow(tiled)
    np.testing.assert_allclose(tiled[clear], whole[clear].astype(int), atol=1)


def test_the_dark_under_a_mat_does_not_spread(renderer):
    scene = wl.Scene(occlusion=True)
    scene.add(wl.primitives.cube(), scale=(2, 0.02, 2))
    scene.add(wl.Ground())
    alpha = renderer.render(scene, wl.Camera.orthographic((0, 5, 0), up=(0, 0, 1), height=4), 40).color[
        ..., 3
    ]

    # From 0.15 away, a step of 0.02 hides at most (1 - cos(atan(0.02 / 0.15))) / 2 of the sky: one level.
    alpha[9:31, 9:31] = 0
    assert alpha.max() <= 4
