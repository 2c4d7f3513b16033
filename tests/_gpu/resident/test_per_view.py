"""`per_view`: a scene that differs from view to view of one call."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_identical, assert_matches_ray_caster
from tests.support.staging import (
    OUTPUTS,
    block,
    corner_camera,
    front_camera,
    moved,
    octahedron,
    rectangle,
    ring_eyes,
    scene_of,
    shoot,
    still_life,
    turned,
)

SUN = wl.DirectionalLight(direction=(-1, -2, -3))


def poses(count):
    rng = np.random.default_rng(6)
    matrices = np.array([moved(rng.uniform(-0.5, 0.5, 3)) for _ in range(count)])
    matrices[:, :3, :3] += rng.normal(0, 0.2, (count, 3, 3))
    matrices[1::2, :3, 0] *= -1
    return matrices


def test_a_matrix_moves_a_node_with_its_children_and_lights(renderer):
    scene, matrices, cameras = still_life(), poses(4), wl.Camera.look_at(ring_eyes(4))
    group = scene.nodes[0]
    frames = shoot(renderer, scene, cameras, size=24, per_view={group: {"matrix": matrices}})

    for view, group.matrix in enumerate(matrices):
        assert_matches_ray_caster(frames[view], scene, cameras[view])


def test_a_matrix_is_local_and_one_camera_serves_every_view(renderer):
    scene = wl.Scene()
    node = scene.add(scale=0.25).add(rectangle(), position=(9, 9, 9))
    frames = shoot(renderer, scene, per_view={node: {"matrix": [moved((x, 0, 0)) for x in (-2, 0, 2)]}})

    np.testing.assert_array_equal(frames.mask, [block((16, 16), (6, 9), (c, c + 3)) for c in (2, 6, 10)])


@pytest.mark.parametrize("crease_angle", [0, 180])
def test_vertices_give_each_view_its_shape_and_normals_and_move_one_node_alone(renderer, crease_angle):
    vertices, faces = octahedron()
    shapes = vertices * np.random.default_rng(7).uniform(0.5, 1.3, (3, 6, 1))
    mesh, scene = wl.Mesh(vertices, faces, crease_angle=crease_angle), scene_of(SUN)
    body = scene.add(mesh, position=(-0.7, 0, 0))
    scene.add(mesh, position=(1, 0, 0), scale=0.5)
    frames = shoot(renderer, scene, corner_camera(), size=32, per_view={body: {"vertices": shapes}})

    for view, shape in enumerate(shapes):
        posed = scene_of(wl.Mesh(shape + body.position, faces, crease_angle=crease_angle), None, SUN)
        posed.add(mesh, position=(1, 0, 0), scale=0.5)
        assert_alike(frames[view], shoot(renderer, posed, corner_camera(), size=32))


def test_visibility_gives_each_objects_unoccluded_mask(renderer):
    scene = wl.Scene()
    group = scene.add()
    group.add(rectangle(-1, 0.5, z=1))
    behind = scene.add(rectangle(0, 1))
    per_view = {
        group: {"visible": [True, False, True, False]},
        behind: {"visible": [False, True, True, False]},
    }
    frames = shoot(renderer, scene, per_view=per_view)

    assert frames.mask.sum(axis=(1, 2)).tolist() == [192, 128, 256, 0]
    assert frames.mask_of(behind).sum(axis=(1, 2)).tolist() == [0, 128, 64, 0]


def test_a_pose_may_be_lost_in_the_views_that_hide_it(renderer):
    scene = scene_of(wl.DirectionalLight(direction=(0, 0, -1), shadows=True))
    node = scene.add(rectangle(-1, 0))
    matrices = [np.full((4, 4), np.nan), moved((1, 0, 0)), np.full((4, 4), np.inf)]
    frames = shoot(renderer, scene, per_view={node: {"matrix": matrices, "visible": [False, True, False]}})

    assert frames.mask.sum(axis=(1, 2)).tolist() == [0, 128, 0]
    np.testing.assert_allclose(frames.depth[1, :, 8:], 5, atol=1e-5)


def test_shadows_follow_each_view(renderer):
    scene = scene_of(wl.DirectionalLight(direction=(-1, -2, 0.5), shadows=True))
    scene.add(rectangle(-2, 2, -2, 2), rotation=turned((1, 0, 0), -90))
    box, camera = scene.add(wl.primitives.cube()), wl.Camera.look_at((-1, 5, 3))
    matrices, visible = [moved((x, 0.8, 0)) for x in (1.2, -0.3, 0.5)], [True, True, False]
    frames = shoot(renderer, scene, camera, size=40, per_view={box: {"matrix": matrices, "visible": visible}})

    for view in range(3):
        box.matrix, box.visible = matrices[view], visible[view]
        assert_matches_ray_caster(frames[view], scene, camera, shadow_blur=1.5)


def test_a_long_motion_stays_in_step_when_rendered_or_streamed(renderer):
    scene = wl.Scene()
    first, second = scene.add(rectangle(-1, 0)), scene.add(rectangle(0, 1))
    z = np.arange(700) / 200
    shapes = first.mesh.vertices + z[:, None, None] * (0, 0, 1)
    per_view = {first: {"vertices": shapes}, second: {"matrix": [moved((0, 0, -step)) for step in z]}}
    options = {"size": 64, "outputs": ("depth",), "per_view": per_view}
    depth = renderer.render(scene, front_camera(), **options).depth

    np.testing.assert_allclose(depth[:, 32, [10, 50]], np.stack([5 - z, 5 + z], axis=-1), atol=1e-4)
    streamed = [frame.depth for frame in renderer.stream(scene, front_camera(), **options)]
    np.testing.assert_allclose(np.concatenate(streamed), depth, atol=1e-4)


def test_the_scene_itself_is_left_as_it_was(renderer):
    scene = still_life()
    box = scene.nodes[1]
    before = shoot(renderer, scene, corner_camera())
    changes = {"matrix": poses(2), "vertices": [2 * box.mesh.vertices] * 2, "visible": [True, False]}

    shoot(renderer, scene, corner_camera(), per_view={box: changes})

    assert_identical(shoot(renderer, scene, corner_camera()), before, OUTPUTS)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"matrix": poses(2)}, "per_view|views"),
        ({"matrix": poses(3), "visible": [True, False]}, "per_view|visible"),
        ({"matrix": np.eye(4)}, "matrix"),
        ({"vertices": np.zeros((3, 5, 3))}, "vertices"),
        ({"colour": [1, 2, 3]}, "colour"),
    ],
)
def test_changes_that_do_not_fit_are_refused(hardware, changes, named):
    scene = scene_of(rectangle())

    with pytest.raises((ValueError, TypeError), match=named):
        shoot(hardware, scene, wl.Camera.look_at(ring_eyes(3)), per_view={scene.nodes[0]: changes})
