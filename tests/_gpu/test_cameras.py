"""Where each kind of camera puts things, and what depth it reports."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_identical, assert_matches_ray_caster, assert_rgb
from tests.support.staging import (
    EYE,
    OUTPUTS,
    RED,
    block,
    corner_camera,
    front_camera,
    moved,
    rectangle,
    ring_eyes,
    scene_of,
    sheet,
    shoot,
    still_life,
    unlit,
    wall_points,
)


def calibrated(cx=31.5, cy=13.5, skew=0.0, **options):
    return wl.Camera.from_opencv([[100, skew, cx], [0, 100, cy], [0, 0, 1]], size=(64, 48), **options)


def small_square():
    return scene_of(rectangle(-0.1025, 0.1025, -0.1025, 0.1025, z=1))


@pytest.mark.parametrize(("cx", "cy", "pixel_center"), [(31.5, 13.5, 0.0), (32, 14, 0.5)])
def test_opencv_intrinsics_put_a_square_on_exactly_its_pixels(renderer, cx, cy, pixel_center):
    frame = shoot(renderer, small_square(), calibrated(cx, cy, pixel_center=pixel_center), size=None)

    np.testing.assert_array_equal(frame.mask, block((48, 64), rows=(4, 23), columns=(22, 41)))
    np.testing.assert_allclose(frame.depth, frame.mask, atol=1e-6)


def test_another_size_keeps_the_view_of_an_opencv_camera(renderer):
    frame = shoot(renderer, small_square(), calibrated(), size=(32, 24))

    np.testing.assert_array_equal(frame.mask, block((24, 32), rows=(2, 11), columns=(11, 20)))


def test_skew_leans_the_picture(renderer):
    frame = shoot(renderer, small_square(), calibrated(skew=40), size=None)

    v, u = np.mgrid[:48, :64]
    y = (v - 13.5) / 100
    x = (u - 31.5 - 40 * y) / 100
    np.testing.assert_array_equal(frame.mask, (abs(x) < 0.1025) & (abs(y) < 0.1025))


def test_depth_unprojects_onto_the_surface(renderer):
    camera = wl.Camera.look_at((1, 2, 3), fov=70)
    frame = shoot(renderer, scene_of(rectangle(-50, 50, -50, 50)), camera, size=(24, 16))

    K, R, t = camera.to_opencv((24, 16))
    v, u = np.nonzero(frame.mask)
    in_camera = np.stack([u, v, np.ones_like(u)], axis=-1) @ np.linalg.inv(K).T * frame.depth[v, u, None]
    assert len(u) > 300
    np.testing.assert_allclose(((in_camera - t) @ R)[:, 2], 0, atol=5e-3)


def test_weak_perspective_spans_the_image_and_clips_nothing(renderer):
    camera = wl.Camera.weak_perspective(2.0, (0.125, -0.25), size=(16, 16))
    scene = scene_of(rectangle(0, 0.25, 0, 0.125, z=-30))
    scene.add(rectangle(-0.5, -0.25, 0.5, 0.625, z=400))

    # The first spans 0.25..0.75 across and -0.5..-0.25 down; the second -0.75..-0.25 and 0.5..0.75.
    expected = block((16, 16), (4, 5), (10, 13)) | block((16, 16), (12, 13), (2, 5))
    np.testing.assert_array_equal(shoot(renderer, scene, camera).mask, expected)


def test_a_pose_has_opengl_axes_and_a_vertical_field_of_view(renderer):
    camera = wl.Camera.from_pose(moved((0, 0, 2)), fov=90)
    frame = shoot(renderer, scene_of(rectangle(0, 1, 0, 1.5)), camera, size=(32, 16))

    np.testing.assert_array_equal(frame.mask, block((16, 32), rows=(2, 7), columns=(16, 19)))


def test_orthographic_depth_is_distance(renderer):
    scene = wl.Scene()
    for left, distance in ((-1, 1), (-0.5, 2), (0, 5)):
        scene.add(rectangle(left, left + 0.5, z=5 - distance))

    expected = np.tile(np.repeat([1, 2, 5, 0], 4), (16, 1))
    np.testing.assert_allclose(shoot(renderer, scene).depth, expected, rtol=0, atol=1e-5)


def test_a_negative_near_shows_what_is_behind_an_orthographic_camera(renderer):
    camera = wl.Camera.orthographic((0, 0, 0), target=(0, 0, -1), height=2, near=-10)
    frame = shoot(renderer, scene_of(wl.primitives.cube()), camera)

    np.testing.assert_array_equal(frame.mask, block((16, 16), (4, 11), (4, 11)))
    np.testing.assert_allclose(frame.depth, -0.5 * frame.mask, atol=1e-5)


def test_a_surface_at_depth_zero_is_in_the_mask(renderer):
    frame = shoot(renderer, scene_of(rectangle(z=5)), front_camera(near=-1))

    assert frame.mask.all()
    np.testing.assert_allclose(frame.depth, 0, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_default_planes_suit_a_scene_of_any_scale(renderer, scale):
    scene = wl.Scene()
    scene.add(wl.primitives.cube(), material=unlit(RED), position=(0, 0, 1500 * scale), scale=100 * scale)
    frame = shoot(renderer, scene, calibrated(), size=None)

    # The near face reaches 100 * 50 / 1450 = 3.45 pixels each way.
    np.testing.assert_array_equal(frame.mask, block((48, 64), rows=(11, 16), columns=(29, 34)))
    np.testing.assert_allclose(frame.depth[frame.mask], 1450 * scale, rtol=1e-5)
    assert_rgb(frame.color[frame.mask], (255, 0, 0), tolerance=0)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_lit_scene_looks_the_same_at_any_scale(renderer, scale):
    scaled = shoot(renderer, still_life(scale), corner_camera(scale), size=32)

    assert_alike(scaled, shoot(renderer, still_life(), corner_camera(), size=32), depth_scale=scale)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 1000])
def test_each_view_of_a_batch_equals_that_camera_alone(renderer, count):
    # A prime period shows a view that lands in the wrong place, however the batch is split.
    scene, eyes = still_life(), ring_eyes(min(count, 37))
    alone = [shoot(renderer, scene, wl.Camera.look_at(eye), size=(13, 9)) for eye in eyes]

    batch = shoot(renderer, scene, wl.Camera.look_at(np.resize(eyes, (count, 3))), size=(13, 9))

    assert batch.color.shape == (count, 9, 13, 4)
    assert alone[0].mask.any()
    for name in OUTPUTS:
        expected = [getattr(alone[view % len(eyes)], name) for view in range(count)]
        np.testing.assert_array_equal(getattr(batch, name), expected, err_msg=name)


def test_each_view_of_a_batch_has_its_own_lens(renderer):
    scene, cameras = still_life(), wl.Camera.look_at(ring_eyes(3), fov=[20, 40, 75])
    batch = shoot(renderer, scene, cameras, size=24)

    for view in range(3):
        assert_matches_ray_caster(batch[view], scene, cameras[view])


def test_the_key_light_moves_with_each_view_of_a_batch(renderer):
    scene, cameras = scene_of(wl.primitives.cube()), wl.Camera.look_at(ring_eyes(4), fov=25)
    batch = shoot(renderer, scene, cameras, size=24)

    # A quarter turn brings the cube onto itself, so all four views show the same.
    assert_identical(batch[2], shoot(renderer, scene, cameras[2], size=24))
    assert_rgb(batch.color, batch.color[0, ..., :3])


def test_with_no_camera_the_whole_scene_is_framed(renderer):
    mask = renderer.render(still_life(40, (500, 0, -90)), size=32, outputs=OUTPUTS, antialias=False).mask

    assert mask.mean() > 0.15
    assert mask[1:-1, 1:-1].sum() == mask.sum()


SIGNS = [(-1, -1), (1, -1), (-1, 1)]


def signed_camera(signs):
    K, R, t = corner_camera().to_opencv((44, 33))
    return wl.Camera.from_opencv(K * (*signs, 1), R, t, size=(44, 33))


@pytest.mark.parametrize("signs", SIGNS)
@pytest.mark.parametrize("fields", [{}, {"cull": "back"}, {"cull": "front"}, {"flat": True}], ids=str)
def test_negative_focal_lengths_keep_fronts_and_lighting(renderer, signs, fields):
    scene, camera = still_life(), signed_camera(signs)
    scene.nodes[0].material = wl.Material(**fields)

    assert_matches_ray_caster(shoot(renderer, scene, camera, size=(44, 33)), scene, camera)


def test_a_batch_may_mix_the_signs_of_its_focal_lengths(renderer):
    scene, cameras = still_life(), wl.Camera.concatenate(map(signed_camera, [(1, 1), *SIGNS, (1, 1)]))
    scene.nodes[0].material = wl.Material(cull="back")

    for frame, camera in zip(shoot(renderer, scene, cameras, size=(44, 33)), cameras, strict=True):
        assert_matches_ray_caster(frame, scene, camera)


@pytest.mark.parametrize("signs", SIGNS)
def test_the_key_light_is_at_the_pictures_upper_left_whatever_the_signs(renderer, signs):
    grey = shoot(renderer, scene_of(wl.primitives.sphere()), signed_camera(signs), size=(132, 99)).color[
        ..., 0
    ]
    row, column = np.argwhere(grey == grey.max()).mean(axis=0)

    assert row < 46 and column < 64


@pytest.mark.parametrize("collapse", ["one index", "one position", "a line"])
@pytest.mark.parametrize("moves", [False, True])
def test_a_collapsed_face_far_away_costs_neither_framing_nor_precision(renderer, collapse, moves):
    site, (vertices, faces) = np.array([5e5, 5.4e6, 300.0]), sheet(6)
    junk = np.outer([0, 1, 2], (1, 1, 0)) * (collapse == "a line")
    slope = vertices.astype(float) @ [(1, 0, 0.3), (0, 1, 0.2), (0, 0, 1)]
    collapsed = (0, 0, 0) if collapse == "one index" else (0, 1, 2)
    mesh = wl.Mesh(np.vstack([junk, slope + site]), np.vstack([collapsed, faces + 3]))
    if moves:
        mesh.vertices = mesh.vertices
    scene = scene_of(mesh)
    depth = shoot(renderer, scene, wl.Camera.orthographic(site + EYE, target=site)).depth

    np.testing.assert_allclose(scene.bounds - site, [(-1, -1, -0.5), (1, 1, 0.5)], atol=1e-6)
    np.testing.assert_allclose(depth, 5 - wall_points() @ (0.3, 0.2, 0), atol=1e-3)
    assert renderer.render(scene, size=32, outputs="mask").mask.mean() > 0.2
