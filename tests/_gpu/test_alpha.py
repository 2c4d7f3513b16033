"""Masked and blended surfaces."""

from itertools import permutations

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_matches_ray_caster, assert_rgb
from tests.support.staging import (
    BLACK,
    BLUE,
    GREEN,
    RED,
    WHITE,
    rectangle,
    scene_of,
    shoot,
    turned,
    unlit,
    wall_points,
)

FADING_RED = np.array([[(255, 0, 0, alpha) for alpha in (0, 100, 160, 255)]], np.uint8)


def glass(color, alpha=0.5):
    return unlit((*color, alpha))


@pytest.mark.parametrize(("cutoff", "first_kept"), [(0.2, 4), (0.5, 8), (0.9, 12)])
def test_a_mask_cuts_holes_in_every_output(renderer, cutoff, first_kept):
    material = unlit(texture=wl.Texture(FADING_RED, filter="nearest"), alpha="mask", alpha_cutoff=cutoff)
    scene = wl.Scene()
    leaf = scene.add(rectangle(z=1), material=material)
    wall = scene.add(rectangle(), material=unlit(BLUE))
    frame = shoot(renderer, scene)

    kept = np.tile(np.arange(16) >= first_kept, (16, 1))
    np.testing.assert_array_equal(frame.color, np.where(kept[..., None], (255, 0, 0, 255), (0, 0, 255, 255)))
    np.testing.assert_array_equal(frame.node_id, np.where(kept, leaf.id, wall.id))
    np.testing.assert_allclose(frame.depth, np.where(kept, 4, 5), atol=1e-5)
    assert_identical(shoot(renderer, scene, outputs=("depth",)), frame, ["depth"])


def test_a_mask_reads_the_alpha_of_the_material_and_the_vertices_together(renderer):
    fading = rectangle(colors=[(*WHITE, alpha) for alpha in (0, 1, 1, 0)])
    frame = shoot(renderer, scene_of(fading, unlit((*RED, 0.8), alpha="mask")))

    np.testing.assert_array_equal(frame.mask, 0.8 * (wall_points()[..., 0] + 1) / 2 >= 0.5)


def test_opaque_ignores_alpha(renderer):
    frame = shoot(renderer, scene_of(rectangle(), unlit((*WHITE, 0.2), texture=FADING_RED, alpha="opaque")))

    assert (frame.color[:, 12:] == (255, 0, 0, 255)).all()
    assert (frame.color[..., 3] == 255).all() and frame.mask.all()


@pytest.mark.parametrize(("space", "expected"), [("gamma", (127.5, 63.75, 0)), ("linear", (187.5, 137, 0))])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("antialias", [False, True])
def test_red_before_green_blends_the_same_in_either_order(renderer, space, expected, order, antialias):
    scene = wl.Scene(background=BLACK, color_space=space)
    for color, z in [(RED, 1), (GREEN, 0)][::order]:
        scene.add(rectangle(z=z), material=glass(color))
    frame = shoot(renderer, scene, antialias=antialias)

    assert_rgb(frame.color, expected)
    assert (frame.color[..., 3] == 255).all()


def test_blending_on_no_background_gives_straight_alpha(renderer):
    scene = scene_of(rectangle(z=1), glass(RED), color_space="gamma")
    scene.add(rectangle(0, 1), material=glass(GREEN))
    color = shoot(renderer, scene).color

    np.testing.assert_allclose(color[:, :8], np.full((16, 8, 4), (255, 0, 0, 127.5)), atol=1)
    np.testing.assert_allclose(color[:, 8:], np.full((16, 8, 4), (170, 85, 0, 191.25)), atol=1)


@pytest.mark.parametrize("source", ["texture", "vertices", "faces"])
def test_auto_blends_wherever_albedo_has_alpha(renderer, source):
    color = np.array([255, 0, 0, 102], np.uint8)
    arrays = {
        "vertices": {"colors": np.tile(color, (4, 1))},
        "faces": {"face_colors": np.tile(color, (2, 1))},
    }
    material = unlit(texture=color[None, None] if source == "texture" else None)
    scene = scene_of(rectangle(**arrays.get(source, {})), material, background=BLUE, color_space="gamma")

    assert_rgb(shoot(renderer, scene).color, (102, 0, 153))


def test_blended_surfaces_that_intersect_are_ordered_pixel_by_pixel(renderer):
    for order in permutations([(RED, -30), (GREEN, 30)]):
        scene = wl.Scene(background=BLACK, color_space="gamma")
        for color, degrees in order:
            scene.add(rectangle(-2, 2), material=glass(color), rotation=turned((0, 1, 0), degrees))
        color = shoot(renderer, scene).color

        assert_rgb(color[:, :8], (63.75, 127.5, 0))
        assert_rgb(color[:, 8:], (127.5, 63.75, 0))


def test_an_opaque_surface_hides_the_glass_behind_it(renderer):
    scene = scene_of(rectangle(z=-1), glass(GREEN), color_space="gamma")
    scene.add(rectangle(z=1), material=glass(RED))
    scene.add(rectangle(), material=unlit(BLUE))

    assert_rgb(shoot(renderer, scene).color, (127.5, 0, 127.5))


def test_every_one_of_twenty_layers_counts(renderer):
    scene = scene_of(rectangle(z=-2), unlit(BLUE), color_space="gamma")
    for z in np.random.default_rng(4).permutation(20):
        scene.add(rectangle(z=z / 10), material=glass(RED, alpha=0.06))

    assert_rgb(shoot(renderer, scene).color, 255 * np.array([1 - 0.94**20, 0, 0.94**20]))


def test_depth_and_ids_report_the_nearest_surface_that_is_not_wholly_clear(renderer):
    scene = wl.Scene()
    pane = scene.add(rectangle(z=1), material=unlit(texture=wl.Texture(FADING_RED, filter="nearest")))
    wall = scene.add(rectangle(top=0))
    frame = shoot(renderer, scene)

    expected = np.full((16, 16), pane.id)
    expected[:8, :4], expected[8:, :4] = -1, wall.id
    np.testing.assert_array_equal(frame.node_id, expected)
    np.testing.assert_array_equal(frame.mask, expected >= 0)
    np.testing.assert_allclose(frame.depth, 4 * (expected == pane.id) + 5 * (expected == wall.id), atol=1e-5)


@pytest.mark.parametrize("cull", ["none", "back"])
def test_a_see_through_body_is_right_from_every_side(renderer, cull):
    cube = wl.primitives.cube()
    body = wl.Mesh(cube.vertices * 1.8, cube.faces, normals=cube.normals, colors=cube.normals * 0.4 + 0.5)
    material = wl.Material(color=(*WHITE, 0.4), cull=cull)
    scene = scene_of(body, material, wl.DirectionalLight(direction=(-1, -2, -3)), background=(0.1, 0.2, 0.3))
    scene.add(cube, scale=(2.4, 0.4, 0.4))
    cameras = wl.Camera.orbit(scene, 5, elevation=[20, -20, 65, -70, 3])
    frames = shoot(renderer, scene, cameras, size=24)

    for view in range(5):
        assert_matches_ray_caster(frames[view], scene, cameras[view])


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("most_bytes", [1 << 27, 1 << 21], ids=["the lists grow", "fewer views at a time"])
def test_more_layers_than_there_is_room_for_at_first(renderer, most_bytes, monkeypatch):
    monkeypatch.setattr(renderer._engine.gpu, "binding_bytes", most_bytes)
    renderer._engine.forget_scene()
    scene = wl.Scene(background=BLUE, color_space="gamma")
    for layer in range(20):
        scene.add(rectangle(-2, 2, -2, 2, z=layer / 20), material=unlit((*RED, 0.06)))
    frames = shoot(renderer, scene, wl.Camera.orthographic([(0, 0, 5)] * 5, height=2), size=60)
    renderer._engine.forget_scene()

    assert_rgb(frames.color, 255 * np.array([1 - 0.94**20, 0, 0.94**20]))


def test_layers_that_tie_in_depth_and_colour_each_count(renderer):
    scene = wl.Scene(background=BLUE, color_space="gamma")
    scene.add_instances(rectangle(), material=unlit((*RED, 0.06)), positions=np.zeros((20, 3)))

    assert_rgb(shoot(renderer, scene).color, 255 * np.array([1 - 0.94**20, 0, 0.94**20]))
