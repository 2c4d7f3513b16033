"""Counts and boxes of what nodes cover, in the scene and alone."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.lenses import lens_camera
from tests.support.staging import moved, pixel_camera, rectangle, ring_eyes, torus, turned

SIZE = 64, 48


def box_of(mask, corner=(0, 0)):
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return [-1] * 4
    return [columns.min() + corner[0], rows.min() + corner[1], np.ptp(columns) + 1, np.ptp(rows) + 1]


def widened(camera, size):
    """The camera of a picture that has one of `size` in the middle of three by three."""
    if camera.lens == "panorama":
        return camera
    K, R, t = camera.to_opencv(size)
    K[:2, 2] += size
    if camera.lens == "pinhole":
        return wl.Camera.from_opencv(K, R, t, (3 * size[0], 3 * size[1]), orthographic=camera.is_orthographic)
    return wl.Camera.from_opencv(
        K, R, t, (3 * size[0], 3 * size[1]), distortion=camera.distortion, fisheye=True
    )


def assert_equals_masks(found, view, renderer, scene, camera, nodes, size=SIZE):
    """Check one view against a mask of each node in the scene, and one with all other meshes hidden."""
    seen, wide = renderer.render(scene, camera, size, "node_id"), widened(camera, size)
    meshes = [node for node in scene.nodes if node.mesh is not None and node.visible]
    for index, node in enumerate(nodes):
        for mesh in meshes:
            above = mesh
            while above not in (node, None):
                above = above.parent
            mesh.visible = above is not None
        alone = renderer.render(scene, wide, outputs="mask").mask
        for mesh in meshes:
            mesh.visible = True
        assert found.pixels[view, index] == alone.sum()
        assert found.visible_pixels[view, index] == seen.mask_of(node).sum()
        assert found.boxes[view, index].tolist() == box_of(alone, np.subtract(size, wide.size) // 2)
        assert found.visible_boxes[view, index].tolist() == box_of(seen.mask_of(node))


def table_top():
    """Objects that hide each other, one of two parts, and others that are out of sight in each way."""
    scene, ring, cube = wl.Scene(), wl.Mesh(*torus()), wl.primitives.cube()
    scene.add(cube, scale=(3.1, 0.2, 2.9), position=(0, -0.7, 0))
    pair = scene.add(rotation=turned((1, 1, 0), 35))
    first = pair.add(ring, scale=0.6)
    pair.add(cube, scale=0.53, position=(0.6, 0.2, 0), material=wl.Material(color=(1, 0, 0, 0.5)))
    nodes = [
        pair,
        first,
        scene.add(ring, scale=0.4, position=(0.3, 0.1, 1.1)),
        scene.add(cube, position=(2.6, 0.4, 0.3)),
    ]
    nodes += [scene.add(cube), scene.add(), scene.add(cube, position=(0, 90, 0)), pair]
    nodes.append(scene.add(cube, scale=(0.21, 0.23, 12), position=(1.2, 1.1, 0)))  # it reaches behind the eye
    nodes[4].visible = False
    return scene, nodes


def test_counts_and_boxes_worked_out_by_hand(renderer):
    scene = wl.Scene()
    back, front = scene.add(rectangle(-5, 10, -8, -2)), scene.add(rectangle(6, 12, -20, 0, z=1))
    endless = scene.add(rectangle(-999, 999, -999, 999, z=-1))

    found = renderer.visibility(scene, pixel_camera(20, 10), [back, front, endless.id], (20, 10))

    assert found.pixels.tolist() == [[15 * 6, 6 * 20, 9 * 200]]
    assert found.visible_pixels.tolist() == [[6 * 6, 6 * 10, 200 - 96]]
    assert found.boxes.tolist() == [[[-5, 2, 15, 6], [6, 0, 6, 20], [-20, -10, 60, 30]]]
    assert found.visible_boxes.tolist() == [[[0, 2, 6, 6], [6, 0, 6, 10], [0, 0, 20, 10]]]
    np.testing.assert_allclose(found.fraction, [[0.4, 0.5, 104 / 1800]])


@pytest.mark.also_as_on_a_gpu
def test_a_batch_equals_masks_rendered_one_object_at_a_time(renderer):
    (scene, nodes), cameras = table_top(), wl.Camera.look_at(ring_eyes(5))

    found = renderer.visibility(scene, cameras, nodes, SIZE)

    assert ((found.fraction > 0.1) & (found.fraction < 0.9)).sum() > 8
    assert not found.fraction[:, 4:7].any()
    for view, camera in enumerate(cameras):
        assert_equals_masks(found, view, renderer, scene, camera, nodes)


@pytest.mark.parametrize("lens", ["fisheye", "panorama"])
def test_it_holds_behind_a_lens(renderer, lens):
    (scene, nodes), camera = table_top(), lens_camera(lens, (0.9, 0.5, 1.9), size=SIZE)

    assert_equals_masks(renderer.visibility(scene, camera, nodes), 0, renderer, scene, camera, nodes)


def test_it_follows_per_view(renderer):
    (scene, nodes), camera = table_top(), wl.Camera.look_at((0.4, 1, 4))
    pair, _, ring, cube = nodes[:4]
    ring.mesh = wl.Mesh(*torus())
    places, shown = [(0, 0, 0), (-1.5, 0.2, 0.5), (0.7, 0, -2)], [True, False, True]
    vertices = ring.mesh.vertices * np.array([1, 1.7, 0.4])[:, None, None]
    per_view = {
        pair: {"matrix": [*map(moved, places)]},
        cube: {"visible": shown},
        ring: {"vertices": vertices},
    }

    found = renderer.visibility(scene, camera, nodes, SIZE, per_view)

    for view in range(3):
        pair.matrix, cube.visible, ring.mesh.vertices = moved(places[view]), shown[view], vertices[view]
        assert_equals_masks(found, view, renderer, scene, camera, nodes)


def test_tiles_add_up(renderer, monkeypatch):
    (scene, nodes), camera = table_top(), wl.Camera.look_at((0.4, 1, 3))
    monkeypatch.setattr(renderer._engine.gpu, "texture_side", 25)

    found = renderer.visibility(scene, camera, nodes[:4], SIZE)

    monkeypatch.undo()
    assert_equals_masks(found, 0, renderer, scene, camera, nodes[:4])


def test_many_nodes_with_points_among_them():
    scene, square = wl.Scene(), rectangle(0, 3, -2, 0)
    nodes = [scene.add(square, position=(2 * column, 0, column / 100)) for column in range(70)]
    nodes.append(scene.add(wl.Points([(-4, -5, 0)], size=6)))

    found = wl.visibility(scene, pixel_camera(150, 10), nodes, (150, 10))

    assert found.pixels.tolist() == [[6] * 70 + [36]]
    assert found.visible_pixels.tolist() == [[4] * 69 + [6, 0]]
    assert found.boxes[0, -1].tolist() == [-7, 2, 6, 6]


def test_no_nodes_give_empty_arrays_and_a_strangers_node_is_refused():
    scene, _ = table_top()

    assert wl.visibility(scene, None, []).boxes.shape == (1, 0, 4)
    with pytest.raises(ValueError, match="not of the scene"):
        wl.visibility(scene, None, [wl.Scene().add()])
    with pytest.raises(ValueError, match="no node with the id 99"):
        wl.visibility(scene, None, [99])
