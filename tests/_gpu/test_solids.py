"""The backs of a solid are culled where no view can see them, and only there."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster
from tests.support.staging import scene_of, shoot, torus
from wgpu_lambert._gpu import solids

OUTSIDE = {"eye": (1, 2, 3.5), "target": (0, 0, 0)}
HOLES = np.dstack([np.full((1, 2, 3), 255), [[255, 0]]]).astype(np.uint8)


@pytest.fixture(autouse=True)
def examines_every_mesh(monkeypatch):
    monkeypatch.setattr(solids, "_FACES_PER_MESH", 0)
    monkeypatch.setattr(solids, "_PIXELS_PER_FACE_ON_CPU", 1)
    monkeypatch.setattr(solids, "_PIXELS_PER_FACE_ON_GPU", 1)


def ring(material=None, faces=slice(None), outward=1):
    vertices, all_faces = torus()
    normals = vertices - vertices * (1, 1, 0) / np.hypot(*vertices.T[:2])[:, None]
    return scene_of(
        wl.Mesh(vertices, all_faces[faces], outward * normals, uvs=vertices[:, :2]),
        material,
        wl.DirectionalLight((-1, -2, -3)),
    )


def culls(renderer):
    return {state.cull for state in renderer._engine._state.resident.draw_list.states} == {"back"}


@pytest.mark.parametrize(
    ("camera", "is_culled"),
    [
        (wl.Camera.look_at(**OUTSIDE), True),
        (wl.Camera.orthographic(**OUTSIDE, height=3), True),
        (wl.Camera.look_at((1, 0, 0.6), target=(-1, 0, 0), fov=90), True),
        (wl.Camera.look_at((1, 0, 0), target=(0.5, 1, 0), fov=90), False),
        (wl.Camera.look_at(**OUTSIDE, near=4), False),
        (wl.Camera.orthographic((0, 0.1, 0.1), target=(0, 0, -1), height=3), False),
    ],
    ids=["from afar", "orthographic", "from beside it", "from inside", "cut open", "cut open by the eye"],
)
def test_a_solid_looks_right_from_anywhere(renderer, camera, is_culled):
    scene = ring()
    shoot(renderer, scene, wl.Camera.look_at(**OUTSIDE), size=40)

    assert_matches_ray_caster(shoot(renderer, scene, camera, size=40), scene, camera)
    assert culls(renderer) == is_culled


@pytest.mark.parametrize(
    "scene",
    [
        ring(faces=np.s_[:-60]),
        ring(faces=np.s_[:, ::-1], outward=-1),
        ring(wl.Material(color=(1.0, 0.0, 0.0, 0.5))),
        ring(wl.Material(texture=wl.Texture(HOLES, filter="nearest"), alpha="mask")),
    ],
    ids=["open", "inside out", "glass", "with holes"],
)
def test_backs_that_can_be_seen_are_drawn(renderer, scene):
    camera = wl.Camera.look_at(**OUTSIDE)

    assert_matches_ray_caster(shoot(renderer, scene, camera, size=40), scene, camera)
    assert not culls(renderer)


def test_a_solid_whose_vertices_turn_it_inside_out_is_drawn_whole(renderer):
    scene, camera = scene_of(mesh := wl.Mesh(*torus())), wl.Camera.look_at(**OUTSIDE)
    before = shoot(renderer, scene, camera, size=40)
    mesh.vertices = mesh.vertices * (1, 1, -1)  # the same surface, but for which way the quads are cut

    np.testing.assert_allclose(shoot(renderer, scene, camera, size=40).depth, before.depth, atol=1e-3)
