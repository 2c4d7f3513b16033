"""A scene's sky, occlusion and ground, and a mesh's tangents, as values."""

import copy
import pickle

import numpy as np
import pytest

import wgpu_lambert as wl

TRIANGLE = np.eye(3), [(0, 1, 2)]
each_copy = pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)


def cube_scene():
    scene = wl.Scene()
    scene.add(wl.primitives.cube(), position=(0, 10, 0), scale=4)
    return scene


def test_occlusion_is_a_flag_that_makes_a_new_snapshot():
    scene = wl.Scene()
    before = scene.snapshot()
    scene.occlusion = True

    assert (before.occlusion, scene.snapshot().occlusion) == (False, True)
    with pytest.raises((TypeError, ValueError), match="occlusion"):
        scene.occlusion = "soft"
    with pytest.raises((TypeError, ValueError), match="occlusion"):
        wl.Scene(occlusion=0.5)


def test_the_ambient_changes_between_skies_and_colours():
    scene, skies = wl.Scene(), [wl.Sky([[1.0]]), wl.Sky.studio()]

    for ambient, has_key_light in zip([*skies, (0.5, 0.5, 0.5)], [True, False, True], strict=True):
        scene.ambient = ambient
        assert (scene.snapshot().ambient, scene.snapshot().has_key_light) == (ambient, has_key_light)


def test_the_studio_adds_one_ground_however_often_it_is_asked_for():
    scene = cube_scene()

    assert scene.studio().studio() is scene
    assert (len(scene.nodes), scene.occlusion, scene.snapshot().ground) == (2, True, wl.Ground())
    scene.nodes[1].remove()
    assert scene.snapshot().ground is None
    assert scene.studio().snapshot().ground == wl.Ground()


def test_the_studio_keeps_a_ground_of_the_users_which_can_be_hidden():
    scene = cube_scene()
    node = scene.add(wl.Ground(opacity=0.5))

    assert scene.studio().snapshot().ground == wl.Ground(opacity=0.5)
    node.visible = False
    assert scene.snapshot().ground is None


def test_a_ground_is_in_no_bounds_counts_or_framing():
    plain, scene = cube_scene(), cube_scene()
    node = scene.add(wl.Ground(-100), position=(50, 0, 0))

    np.testing.assert_array_equal(scene.bounds, plain.bounds)
    np.testing.assert_array_equal(wl.Camera.framing(scene).pose, wl.Camera.framing(plain).pose)
    assert (scene.triangle_count, scene.point_count) == (12, 0)
    assert (node.geometry, node.mesh, node.light) == (None, None, None)
    assert scene.snapshot().has_key_light


def test_a_grounds_height_follows_its_node_and_normalizing():
    scene = cube_scene()
    node = scene.add(wl.Ground(1))
    node.position = (3, 5, 0)
    assert scene.snapshot().ground.height == 6

    scene.normalize()

    np.testing.assert_allclose(scene.bounds, [[-0.5] * 3, [0.5] * 3])
    assert scene.snapshot().ground.height == pytest.approx((6 - 10) / 4)


@each_copy
def test_a_studio_scene_can_be_copied(copied):
    scene = copied(cube_scene().studio())

    assert (scene.occlusion, scene.snapshot().ground) == (True, wl.Ground())
    np.testing.assert_array_equal(scene.ambient.radiance, wl.Sky.studio().radiance)
    assert len(scene.studio().nodes) == 2


@each_copy
def test_tangents_are_unit_vectors_with_a_sign_and_can_be_copied(copied):
    mesh = copied(wl.Mesh(*TRIANGLE, tangents=[(2, 0, 0, 0.5), (0, 0, 0, 1), (0, -3, 0, -2)]))

    assert mesh.tangents.tolist() == [[1, 0, 0, 1], [0, 0, 0, 0], [0, -1, 0, -1]]
    assert not mesh.tangents.flags.writeable


def test_tangents_are_dropped_when_the_vertices_move():
    mesh = wl.Mesh(*TRIANGLE)
    mesh.tangents = np.ones((3, 4))
    assert mesh.tangents is not None

    mesh.vertices = 2 * mesh.vertices

    assert mesh.tangents is None


@pytest.mark.parametrize("tangents", [np.ones((3, 3)), np.ones((2, 4)), "along u"])
def test_tangents_of_another_shape_are_named(tangents):
    with pytest.raises((TypeError, ValueError), match="tangents"):
        wl.Mesh(*TRIANGLE, tangents=tangents)
