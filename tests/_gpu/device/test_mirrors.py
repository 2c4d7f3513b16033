"""On a CPU, shaders read tables from mirrors, which must follow every change in every row of their texels."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.staging import rectangle, sheet, shoot
from wgpu_lambert._gpu.device.mirrors import ROW_TEXELS


@pytest.mark.parametrize("moved", [0, 1, 2])
def test_each_of_several_meshes_that_span_rows_can_move_alone(renderer, moved):
    vertices, faces = sheet(70)
    scene = wl.Scene()
    nodes = [
        scene.add(wl.Mesh(vertices * (1 / 3, 1, 1), faces), position=(x, 0, 0)) for x in (-2 / 3, 0, 2 / 3)
    ]
    assert 2 * len(vertices) > ROW_TEXELS
    shoot(renderer, scene, size=18)

    for lift in (1, 2):
        nodes[moved].mesh.vertices = vertices * (1 / 3, 1, 1) + (0, 0, lift)
        expected = np.repeat(5.0 - lift * (np.arange(3) == moved), 6)
        np.testing.assert_allclose(
            shoot(renderer, scene, size=18).depth, np.tile(expected, (18, 1)), rtol=1e-5
        )


def test_the_last_of_many_instances_is_drawn_where_it_is(renderer):
    positions = np.full((ROW_TEXELS // 2 + 5, 3), 50.0)
    scene = wl.Scene()
    instances = scene.add_instances(rectangle(), positions=positions)
    assert not shoot(renderer, scene).mask.any()
    positions[-1] = 0, 0, 1
    instances.positions = positions

    np.testing.assert_allclose(shoot(renderer, scene).depth, 4, rtol=1e-5)
