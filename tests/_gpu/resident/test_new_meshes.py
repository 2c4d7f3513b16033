"""What the GPU holds of earlier meshes, or puts off for later outputs, never shows in a picture."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.staging import (
    OUTPUTS,
    RED,
    front_camera,
    rectangle,
    scene_of,
    sheet,
    shoot,
    unlit,
    wall_points,
)
from wgpu_lambert._gpu.device.gpu import Gpu

CELLS = 130  # enough for normals to be put off


def roof(slope, cells=4, **arrays):
    """The surface z = -slope |x|, which has a crease if it is steeper than tan(20 degrees)."""
    vertices, faces = sheet(cells)
    vertices[:, 2] = -slope * np.abs(vertices[:, 0])
    return wl.Mesh(vertices, faces, **arrays)


@pytest.fixture
def uploads(monkeypatch):
    """The sizes in bytes of all writes to the GPU."""
    sizes, write = [], Gpu.write

    def counted(gpu, buffer, data, offset=0):
        sizes.append(data.nbytes)
        write(gpu, buffer, data, offset)

    monkeypatch.setattr(Gpu, "write", counted)
    return sizes


def test_each_new_mesh_has_the_creases_of_its_own_vertices(renderer):
    x = wall_points()[..., 0]
    for slope in (0.1, 0.75, 0.1, 0.75):
        normal = shoot(renderer, scene_of(roof(slope))).normal

        if slope > 0.5:
            np.testing.assert_allclose(normal[..., 0], 0.6 * np.sign(x), atol=1e-3)
        else:  # the normal turns from upright at the ridge to the slope's at the next vertex
            np.testing.assert_allclose(normal[..., 0], 0.0995 * np.clip(2 * x, -1, 1), atol=1e-3)


def test_a_loop_of_new_scenes_draws_what_a_new_renderer_would(renderer, each_rasterizer):
    rng, floor, held = np.random.default_rng(0), rectangle(z=-3), []
    for _ in range(30):
        colors = rng.uniform(0, 1, 3) if rng.random() < 0.4 else None
        held = [*held[-2:], roof(rng.uniform(0, 1), rng.choice([2, 4]), colors=colors)]
        scene = wl.Scene()
        for index in rng.permutation(len(held))[: rng.integers(1, 3)]:
            scene.add(held[index], scale=0.5, position=rng.uniform(-0.5, 0.5, 3))
        scene.add(floor, wl.Material(rng.uniform(0.2, 1, 3), cull=["none", "back"][rng.integers(2)]))

        with wl.Renderer(rasterizer=each_rasterizer) as fresh:
            assert_identical(shoot(renderer, scene), shoot(fresh, scene))


def test_a_mesh_without_colours_does_not_get_those_of_the_mesh_that_it_displaces(renderer):
    painted = rectangle(z=-5, colors=RED)
    for colors in (RED, RED, None):
        scene = scene_of(painted)
        scene.add(roof(0.1, colors=colors), unlit())
        frame = shoot(renderer, scene)

    assert_rgb(frame.color, 255)


def test_new_meshes_of_one_size_draw_from_the_same_place():
    with wl.Renderer(rasterizer="hardware") as renderer:
        held = []
        for slope in (0.1, 0.75, 0.2):
            shoot(renderer, scene_of(roof(slope)))
            held.append(renderer._engine._state.resident.draw_list)

    assert all(each.runs is held[0].runs and each.bind_groups is held[0].bind_groups for each in held)


def test_meshes_that_are_drawn_in_turn_stay_on_the_gpu(uploads):
    scenes = [scene_of(roof(slope, 20)) for slope in (0.1, 0.2, 0.3)]
    with wl.Renderer(rasterizer="hardware") as renderer:
        for scene in 2 * scenes:
            shoot(renderer, scene)
        uploads.clear()

        for scene in scenes:
            shoot(renderer, scene)

    assert max(uploads) < 21 * 21 * 12


@pytest.mark.parametrize("slope", [0.1, 0.75], ids=["smooth", "creased"])
def test_depth_needs_no_normals_and_later_outputs_get_them(renderer, each_rasterizer, uploads, slope):
    mesh = roof(slope, CELLS, colors=(0.9, 0.5, 0.2))
    scene = scene_of(mesh)

    def drawn(*outputs):
        return renderer.render(scene, front_camera(), 16, outputs)

    depth = drawn("depth").depth
    np.testing.assert_allclose(depth, 5 + slope * np.abs(wall_points()[..., 0]), atol=1e-5)
    assert "smoothing" not in vars(mesh.shape.layout.topology)

    faces = drawn("face_id").face_id
    with wl.Renderer(rasterizer=each_rasterizer) as fresh:
        expected = fresh.render(scene_of(roof(slope, CELLS, colors=mesh.colors)), front_camera(), 16, OUTPUTS)
    assert_identical(drawn(*OUTPUTS), expected)
    np.testing.assert_array_equal(faces, expected.face_id)

    uploads.clear()
    np.testing.assert_array_equal(drawn("depth").depth, depth)
    assert_identical(drawn(*OUTPUTS), expected)
    assert max(uploads) < CELLS**2


@pytest.mark.parametrize("source", ["colors", "texture"])
def test_alpha_makes_holes_in_the_depth_of_a_large_mesh(renderer, source):
    vertices, faces = sheet(CELLS)
    if source == "colors":
        colors = np.column_stack([np.ones_like(vertices), vertices[:, 0] > 0])
        mesh, texture = wl.Mesh(vertices, faces, colors=colors), None
    else:
        mesh = wl.Mesh(vertices, faces, uvs=vertices[:, :2] / 2 + 0.5)
        texture = wl.Texture(np.array([[(255, 255, 255, 0), (255,) * 4]], np.uint8), filter="nearest")
    scene = scene_of(mesh, wl.Material(texture=texture, alpha="mask"))

    depth = renderer.render(scene, front_camera(), 16, "depth").depth

    np.testing.assert_array_equal(depth > 0, wall_points()[..., 0] > 0)


def test_node_ids_alone_show_the_side_of_large_doubled_meshes_that_faces_the_viewer(renderer):
    vertices, faces = sheet(CELLS)
    scene = wl.Scene()
    front, back = scene.add(wl.Mesh(vertices, faces)), scene.add(wl.Mesh(vertices, faces[:, ::-1]))

    for z, node in ((5, front), (-5, back)):
        assert (
            renderer.render(scene, wl.Camera.orthographic((0, 0, z)), 16, "node_id").node_id == node.id
        ).all()


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_mesh_of_several_pages_gets_its_normals_later_too(monkeypatch, is_shuffled):
    whole = roof(0.75, CELLS)
    order = np.random.default_rng(0).permutation(len(whole.faces)) if is_shuffled else slice(None)
    scene, x = scene_of(wl.Mesh(whole.vertices, whole.faces[order])), wall_points()[..., 0]
    with wl.Renderer(rasterizer="hardware") as renderer:
        monkeypatch.setattr(renderer._engine.gpu, "binding_bytes", 1 << 17)

        depth = renderer.render(scene, front_camera(), 16, "depth").depth
        normal = renderer.render(scene, front_camera(), 16, "normal").normal

    np.testing.assert_allclose(depth, 5 + 0.75 * np.abs(x), atol=1e-5)
    np.testing.assert_allclose(normal[..., 0], 0.6 * np.sign(x), atol=1e-3)
