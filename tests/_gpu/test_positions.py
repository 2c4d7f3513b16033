"""Positions, distance and barycentric weights."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster
from tests.support.staging import (
    OUTPUTS,
    corner_camera,
    front_camera,
    moved,
    rectangle,
    shoot,
    still_life,
    torus,
    turned,
    wall_points,
)
from wgpu_lambert.output.table import OUTPUTS as TABLE

NEW = "position", "object_position", "distance", "barycentric"


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("camera", [corner_camera(), wl.Camera.orthographic((2, 1.5, 3), height=3)])
def test_they_match_the_ray_caster(renderer, camera):
    scene = still_life()

    frame = shoot(renderer, scene, camera, 48, outputs=(*OUTPUTS, *NEW))

    assert_matches_ray_caster(frame, scene, camera)
    for name in NEW:
        assert not frame[name][~frame.mask].any()


def test_every_output_at_once_equals_each_alone(renderer):
    scene, camera = still_life(), corner_camera()

    together = renderer.render(scene, camera, 32, tuple(TABLE))

    for name in NEW:
        np.testing.assert_allclose(together[name], renderer.render(scene, camera, 32, name)[name], atol=1e-5)


@pytest.mark.parametrize("offset", [0, 300])
@pytest.mark.parametrize("face_colors", [False, True])
def test_the_weights_are_those_of_the_given_corners_in_the_meshs_own_space(renderer, offset, face_colors):
    vertices, faces = torus(9, 4)  # its creases split the vertices
    vertices = vertices + offset
    mesh = wl.Mesh(vertices, faces, face_colors=np.ones((len(faces), 3)) if face_colors else None)
    scene = wl.Scene()
    node = scene.add(rotation=turned((1, 2, 0), 50), scale=(1, -0.7, 1.2)).add(mesh, position=[-offset] * 3)
    scene.add(rectangle(z=-3))

    frame = renderer.render(scene, corner_camera(), 64, ("node_id", "face_id", *NEW))

    on_it = frame.node_id == node.id
    expected = np.einsum(
        "pk,pki->pi", frame.barycentric[on_it], vertices[faces[frame.face_id[on_it]]] - offset
    )
    assert on_it.sum() > 300
    np.testing.assert_allclose(frame.object_position[on_it] - offset, expected, atol=1e-5 + 4e-7 * offset)
    np.testing.assert_allclose(expected @ node.world_matrix[:3, :3].T, frame.position[on_it], atol=1e-4)


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("offset", [0, 100])
def test_object_position_follows_per_view_vertices_and_not_matrices(renderer, offset):
    scene = wl.Scene()
    wall = scene.add(rectangle())
    lifts = np.array([[0, 0, 0.5], [0, 0, 1]])[:, None] + offset
    per_view = {wall: {"vertices": wall.mesh.vertices + lifts, "matrix": [moved([-offset] * 3)] * 2}}

    frames = renderer.render(scene, front_camera(), 16, NEW, per_view=per_view)

    np.testing.assert_allclose(frames.object_position, wall_points() + lifts[:, None], atol=1e-4)
    np.testing.assert_allclose(frames.position, wall_points() + lifts[:, None] - offset, atol=1e-4)
    # The same renderer then draws a scene whose meshes are all near their origins.
    plain = renderer.render(rectangle(), front_camera(), 16, "object_position")
    np.testing.assert_allclose(plain.object_position, wall_points(), atol=1e-5)


def test_a_point_has_all_the_weight_and_a_line_shares_it_between_its_ends(renderer):
    scene = wl.Scene()
    scene.add(wl.Points([(0.5, 0.5, 1)], size=2))
    scene.add(wl.Lines([(-1, -0.5, 0), (1, -0.5, 0)], [(0, 1)], width=2))

    frame = renderer.render(scene, front_camera(), 16, NEW)

    along = (np.arange(16) + 0.5) / 16
    np.testing.assert_allclose(
        frame.barycentric[11], np.stack([1 - along, along, 0 * along], axis=1), atol=1e-5
    )
    np.testing.assert_allclose(frame.barycentric[3, 11], (1, 0, 0), atol=1e-6)
    np.testing.assert_allclose(frame.position[3, 11], (0.5, 0.5, 1), atol=1e-5)
