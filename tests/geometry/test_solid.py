"""Which meshes bound a solid."""

import numpy as np
import pytest

from tests.support.staging import torus
from wgpu_lambert.geometry.derived.solid import is_solid


def joined(first, second):
    return np.vstack([first[0], second[0]]), np.vstack([first[1], second[1] + len(first[0])])


@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_closed_mesh_is_one_at_any_scale(scale, dtype):
    vertices, faces = torus()

    assert is_solid((vertices * scale).astype(dtype), faces)


def test_so_is_one_whose_faces_share_no_vertices():
    vertices, faces = torus()

    assert is_solid(vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3))


def test_so_are_two_that_pass_through_each_other():
    vertices, faces = torus()

    assert is_solid(*joined((vertices, faces), (vertices[:, [1, 2, 0]] + 0.1, faces)))


def test_one_face_that_is_missing_or_turned_over_spoils_it():
    vertices, faces = torus()

    assert not is_solid(vertices, faces[1:])
    assert not is_solid(vertices, np.vstack([faces[:1, ::-1], faces[1:]]))


def test_so_does_the_smallest_piece_that_is_inside_out():
    vertices, faces = torus()

    assert not is_solid(vertices, faces[:, ::-1])
    assert not is_solid(*joined((vertices, faces), (vertices * (1e-4, 1e-4, -1e-4), faces)))


def test_so_does_a_stretch_where_a_tube_passes_through_itself():
    vertices, faces = torus()
    vertices[:, 2] *= np.clip(5 * (0.8 - vertices[:, 0]), -1, 1)  # top and bottom swap where x > 0.8

    assert not is_solid(vertices, faces)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_so_does_a_vertex_that_is_not_finite(bad):
    vertices, faces = torus()
    vertices[5] = bad

    assert not is_solid(vertices, faces)


def test_a_mesh_with_no_size_is_none():
    vertices, faces = torus()

    assert not is_solid(0 * vertices, faces)
