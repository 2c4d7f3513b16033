"""`pose` and `animate`, against a plain skinning, and on scenes that are edited, copied and pickled."""

import copy
import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wgpu_lambert as wl
from tests.support.animated import Worm, about, add_animation, loaded, turn
from tests.support.model_files import Gltf, triangles

TIMES = [0, 0.3, 1.1, 2]


@pytest.mark.parametrize("skinned", [True, False])
@pytest.mark.parametrize("rings", [12, 300])
def test_vertices_normals_tangents_and_bounds_follow_a_pose(tmp_path, skinned, rings):
    worm = Worm(bumpy=True, skinned=skinned, rings=rings)
    scene = loaded(worm.gltf, tmp_path)
    node = scene.node("worm")
    mesh, batch = node.mesh, scene.animate(TIMES)[node]["vertices"]

    for view, time in enumerate(TIMES):
        scene.pose(time)
        vertices, normals, tangents = worm.at(time)
        assert_allclose([mesh.vertices, np.asarray(batch)[view], batch[view]], [vertices] * 3, atol=2e-6)
        assert_allclose(mesh.normals, normals, atol=2e-6)
        assert_allclose(mesh.tangents, tangents, atol=2e-6)
        assert_allclose(scene.bounds, [vertices.min(axis=0), vertices.max(axis=0)], atol=2e-6)
    low, high = scene.snapshot(scene.animate(TIMES)).rough_bounds
    assert (low - 1e-9 <= np.asarray(batch)).all() and (np.asarray(batch) <= high + 1e-9).all()


@pytest.mark.parametrize("mode", [0, 1], ids=["points", "lines"])
def test_points_and_lines_are_skinned_too(tmp_path, mode):
    worm = Worm(mode=mode)
    scene = loaded(worm.gltf, tmp_path)
    scene.pose(1.1)

    rows = worm.faces.ravel() if mode == 0 else slice(None)
    assert_allclose(scene.node("worm").geometry.vertices, worm.at(1.1)[0][rows], atol=2e-6)


def test_automatic_framing_holds_the_whole_motion_tightly(tmp_path):
    worm = Worm()
    scene = loaded(worm.gltf, tmp_path)
    every_pose = wl.Scene()
    every_pose.add(wl.Points(np.concatenate([worm.at(time)[0] for time in TIMES])))

    camera, wanted = (wl.Camera.framing(each) for each in (scene.snapshot(scene.animate(TIMES)), every_pose))
    assert_allclose(camera.eyes, wanted.eyes, atol=1e-4)


def two_movers(folder):
    gltf = Gltf()
    gltf.show(mesh=gltf.mesh(), name="a", translation=[0, 0, 1]).show(mesh=0, name="b")
    add_animation(gltf, (0, "translation", [0, 1], [[0, 0, 0], [4, 0, 0]]), name="slide")
    add_animation(gltf, (1, "rotation", [0, 2], [about((0, 0, 1), 0), about((0, 0, 1), 90)]), name="spin")
    return loaded(gltf, folder)


def test_a_pose_does_not_depend_on_the_one_before(tmp_path):
    scene = two_movers(tmp_path)
    a, b = scene.nodes
    assert set(scene.animate([1], "spin")) == {b}

    scene.pose(1)
    assert_allclose(scene.animate([1], "spin")[a]["matrix"][0, :3, 3], (0, 0, 1))
    assert_allclose(a.position, (4, 0, 0))
    scene.pose(1, 1)
    assert_allclose(a.position, (0, 0, 1))
    scene.pose(0.5, ["slide", "spin"])
    assert_allclose(a.position, (2, 0, 0))
    assert_allclose(b.matrix, turn((0, 0, 1), 22.5), atol=1e-6)


def test_what_is_not_driven_stays_as_the_user_set_it(tmp_path):
    scene = two_movers(tmp_path)
    a = scene.node("a")
    a.matrix = np.diag([3.0, 3, 3, 1])
    scene.pose(0.5)

    assert_allclose([a.position, a.scale], [(2, 0, 0), (3, 3, 3)])


@pytest.mark.parametrize("skinned", [True, False])
def test_normalising_carries_the_motion_along(tmp_path, skinned):
    plain, scene = (loaded(Worm().gltf, tmp_path) if skinned else two_movers(tmp_path) for _ in range(2))
    matrix = scene.normalize()
    scene.pose(0.9)
    matrix = scene.normalize() @ matrix
    scene.pose(0.4)
    plain.pose(0.4)

    assert_allclose(triangles(scene), triangles(plain) @ matrix[:3, :3].T + matrix[:3, 3], atol=1e-9)


def test_models_that_are_added_to_a_scene_play_there_and_nowhere_else(tmp_path):
    worm = Worm()
    model, room = loaded(worm.gltf, tmp_path), wl.Scene()
    stored = triangles(model)
    room.add(wl.Points([[0, 0, 0]])).remove()
    room.add(model, position=(5, 0, 0))
    room.add(model, scale=2)
    movers = room.add(two_movers(tmp_path))
    assert room.animations == {"wriggle": 2, "slide": 1, "spin": 2}

    movers.remove()
    room.pose(1.1)
    corners = worm.at(1.1)[0][worm.faces]
    assert room.animations == {"wriggle": 2}
    assert_allclose(triangles(room), np.concatenate([corners + np.array([5, 0, 0]), 2 * corners]), atol=1e-5)
    assert_allclose(triangles(model), stored)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_a_copy_is_posed_on_its_own(tmp_path, duplicate):
    worm = Worm()
    scene = loaded(worm.gltf, tmp_path)
    scene.pose(0.3)
    twin = duplicate(scene)
    twin.pose(2)

    assert_allclose(scene.node("worm").mesh.vertices, worm.at(0.3)[0], atol=2e-6)
    assert_allclose(twin.node("worm").mesh.vertices, worm.at(2)[0], atol=2e-6)


def test_removed_joints_do_not_stop_a_skin_and_a_removed_model_is_freed(tmp_path):
    worm, scene = Worm(), wl.Scene()
    model = scene.add(loaded(worm.gltf, tmp_path))
    scene.node("joint 1").remove()
    scene.pose(1.1)
    assert_allclose(scene.node("worm").mesh.vertices, worm.at(1.1)[0], atol=2e-6)

    rig = weakref.ref(scene.node("worm").mesh.shape.rig)
    model.remove()
    gc.collect()
    assert rig() is None and scene.animations == {}


def test_an_edit_to_a_posed_mesh_keeps_its_pose(tmp_path):
    worm = Worm(bumpy=True)
    scene = loaded(worm.gltf, tmp_path)
    scene.pose(1.1)
    mesh = scene.node("worm").mesh
    mesh.faces = mesh.faces[:50]

    for found, wanted in zip((mesh.vertices, mesh.normals, mesh.tangents), worm.at(1.1), strict=True):
        assert_allclose(found, wanted, atol=2e-6)
    mesh.crease_angle = 30
    scene.pose(2)
    assert mesh.normals is None and mesh.tangents is None
    assert_allclose(mesh.vertices, worm.at(2)[0], atol=2e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda scene: scene.pose(0, "run"), ValueError, "no animation 'run': it has 'slide', 'spin'"),
        (lambda scene: scene.animate([0], 2), ValueError, "no animation 2"),
        (lambda scene: scene.pose(0, 0.5), TypeError, "animation must be a name"),
        (lambda scene: scene.pose(np.nan), ValueError, "time must be finite"),
        (lambda scene: scene.animate([]), ValueError, "at least one time"),
        (lambda scene: scene.animate([[0, 1]]), ValueError, "times must have shape"),
        (lambda scene: wl.Scene().pose(0), ValueError, "has no animations"),
    ],
)
def test_misuse_is_named_and_changes_nothing(tmp_path, call, error, message):
    scene = two_movers(tmp_path)
    before = scene.snapshot()

    with pytest.raises(error, match=message):
        call(scene)
    assert scene.snapshot() is before


def test_a_long_animation_is_worked_out_a_block_at_a_time(tmp_path):
    worm, times = Worm(), np.linspace(0, 2, 500_001)
    scene = loaded(worm.gltf, tmp_path)
    node, views = scene.node("worm"), [400_000, 7, 500_000, 8]
    tracemalloc.start()
    per_view = scene.animate(times)
    times[:] = 0
    vertices = np.asarray(scene.snapshot(per_view).vertices[0][views])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert_allclose(vertices, [worm.at(view / 250_000)[0] for view in views], atol=2e-6)
    assert per_view[node]["vertices"].shape == (500_001, 108, 3)
    assert peak < 40 * len(times)


def test_what_is_put_on_a_joint_later_follows_it_too(tmp_path):
    scene = loaded(Worm().gltf, tmp_path)
    per_view = scene.animate([2])
    scene.node("joint 0").add(wl.Points([[0, 0, 0]]), position=(0, 1, 0))

    turned_and_moved = (1 - np.sin(np.radians(20)), np.cos(np.radians(20)), 0)
    assert_allclose(scene.snapshot(per_view).translation[0, -1], turned_and_moved, atol=1e-6)


def test_an_animation_that_moves_nothing_still_has_its_views(tmp_path):
    assert (scene := two_movers(tmp_path)).snapshot(scene.animate([0, 1, 2], [])).view_count == 3
