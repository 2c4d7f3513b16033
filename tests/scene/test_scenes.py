import copy
import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
import trimesh

import wgpu_lambert as wl
from wgpu_lambert._util.transform import quaternion_from_axis_angle

QUARTER_TURN_Z = (0, 0, np.sqrt(0.5), np.sqrt(0.5))
RED, BLUE = wl.Material(color="red"), wl.Material(color="blue")


def random_matrices(rng, *shape):
    matrices = np.tile(np.eye(4), (*shape, 1, 1))
    matrices[..., :3, :] += rng.normal(0, 0.4, (*shape, 3, 4))
    return matrices


def walked(node, own=None):
    """The world matrix and visibility of a node, from its own and its ancestors', which `own` may replace."""
    matrix, visible = np.eye(4), True
    while node is not None:
        changes = (own or {}).get(node, {})
        matrix, visible = (
            changes.get("matrix", node.matrix) @ matrix,
            visible and changes.get("visible", node.visible),
        )
        node = node.parent
    return matrix, visible


def assert_draws(snapshot, scene, own=None):
    places = {node: walked(node, own) for node in scene.nodes if node.geometry}
    nodes = [node for node, (_, visible) in places.items() if visible]
    shown = np.ones(len(snapshot.items.ids), bool) if snapshot.visible is None else snapshot.visible[0]
    matrices = np.array([places[node][0] for node in nodes]).reshape(-1, 4, 4)
    assert snapshot.items.ids[shown].tolist() == [node.id for node in nodes]
    assert [snapshot.shapes[i] for i in snapshot.items.shape[shown]] == [
        node.geometry.shape for node in nodes
    ]
    assert [snapshot.items.materials[i] for i in snapshot.items.material[shown]] == [
        n.material for n in nodes
    ]
    np.testing.assert_allclose(snapshot.linear[0, shown], matrices[:, :3, :3], atol=1e-9)
    np.testing.assert_allclose(snapshot.translation[0, shown], matrices[:, :3, 3], atol=1e-9)
    return np.concatenate(
        [np.zeros((0, 3))]
        + [n.geometry.vertices @ m[:3, :3].T + m[:3, 3] for n, m in zip(nodes, matrices, strict=True)]
    )


def test_a_node_scales_then_turns_then_moves_inside_its_parent():
    parent = wl.Scene().add(position=(10, 0, 0), rotation=QUARTER_TURN_Z, scale=(2, 3, 4))
    child = parent.add(position=(1, 0, 0))
    expected = [[0, -3, 0, 10], [2, 0, 0, 2], [0, 0, 4, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(child.world_matrix, expected, atol=1e-12)
    assert child.parent is parent
    assert parent.children == (child,)


@pytest.mark.parametrize("degrees", [0, 30, 179, 180])
@pytest.mark.parametrize("scale", [(1, 2, 3), (-1, 2, 3), (1, 0, 3)])
def test_a_matrix_comes_apart_into_rotation_and_scale(degrees, scale):
    scene, rotation = wl.Scene(), quaternion_from_axis_angle((1, -2, 3), degrees)
    node = scene.add(matrix=scene.add(rotation=rotation, scale=scale).matrix)
    np.testing.assert_allclose(node.scale, scale, atol=1e-12)
    assert abs(node.rotation @ rotation) == pytest.approx(1)


def test_a_zero_scale_loses_no_rotation():
    node = wl.Scene().add(rotation=QUARTER_TURN_Z)
    node.scale = 0
    node.scale = 1
    np.testing.assert_allclose(node.matrix[:3, 0], (0, 1, 0), atol=1e-12)


def test_a_chain_deeper_than_the_recursion_limit_works():
    scene = wl.Scene()
    root = node = scene.add()
    for _ in range(3000):
        node = node.add(position=(1, 0, 0))
    node.mesh = wl.primitives.cube()
    assert node.world_matrix[0, 3] == 3000
    assert pickle.loads(pickle.dumps(scene)).bounds[1, 0] == 3000.5
    root.remove()
    assert scene.nodes == ()


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_give_what_walking_the_nodes_gives(seed):
    rng, scene = np.random.default_rng(seed), wl.Scene()
    things = [wl.primitives.cube(), wl.primitives.quad(), wl.Points(np.eye(3)), wl.PointLight(), None]
    own, ids = [], set()
    for _ in range(120):
        own = [node for node in own if node in scene.nodes]
        node, other = (own[rng.integers(len(own))] if own else None for _ in range(2))
        edit = rng.integers(12) if own else 0
        if edit < 4:
            parent = node if edit % 2 else scene
            own.append(parent.add(things[rng.integers(5)], matrix=random_matrices(rng)))
            assert own[-1].id not in ids
            ids.add(own[-1].id)
        elif edit == 4:
            own.append(node.add_instances(things[0], matrices=random_matrices(rng, 3)))
        elif edit == 5:
            node.remove()
        elif edit == 6:
            node.visible = not node.visible
        elif edit == 7:
            node.position = rng.normal(size=3)
        elif edit == 8:
            node.rotation = rng.normal(size=4)
        elif edit == 9 and node.mesh:
            node.material, node.mesh.vertices = RED, node.mesh.vertices * 1.1
        elif edit == 10:
            things[2].colors = "red" if things[2].colors is None else None
        elif not other.children and other is not node:
            other.parent = node
        points = assert_draws(scene.snapshot(), scene)
        if len(points):
            np.testing.assert_allclose(scene.bounds, [points.min(0), points.max(0)], atol=1e-9)
            low, high = scene.snapshot().rough_bounds
            assert ((points >= low - 1e-9) & (points <= high + 1e-9)).all()


def test_many_instances_move_in_bulk_inside_a_turned_parent():
    rng, scene = np.random.default_rng(0), wl.Scene()
    parent = scene.add(matrix=random_matrices(rng))
    copies = parent.add_instances(wl.primitives.cube(), RED, matrices=random_matrices(rng, 300))
    before = scene.snapshot()
    copies.positions = positions = rng.normal(size=(300, 3))
    points = assert_draws(scene.snapshot(), scene)
    np.testing.assert_allclose(scene.bounds, [points.min(0), points.max(0)])
    np.testing.assert_array_equal(copies.matrices[:, :3, 3], positions)
    assert scene.snapshot().linear is before.linear
    assert (scene.triangle_count, copies.ids.tolist()) == (3600, before.items.ids.tolist())
    copies.mesh = wl.primitives.quad()
    assert scene.triangle_count == 600


def test_a_snapshot_never_changes_and_shares_what_did_not():
    scene, mesh = wl.Scene(), wl.primitives.cube()
    node, lamp = scene.add(mesh), scene.add(wl.PointLight())
    fields = ("items", "shapes", "linear", "translation", "lights", "parents")
    first = scene.snapshot()

    def changed_by(target, name, value):
        before = scene.snapshot()
        setattr(target, name, value)
        return {field for field in fields if getattr(scene.snapshot(), field) is not getattr(before, field)}

    node.position, node.visible, wl.primitives.cube().colors = (0, 0, 0), True, "red"
    assert scene.snapshot() is first
    assert changed_by(node, "position", (1, 0, 0)) == {"translation"}
    assert changed_by(node, "scale", 2) == {"linear"}
    assert changed_by(lamp, "position", (1, 0, 0)) == {"lights"}
    assert changed_by(mesh, "vertices", mesh.vertices * 2) == {"shapes"}
    assert changed_by(node, "material", RED) == {"items"}
    assert changed_by(scene, "background", "red") == set()
    assert scene.snapshot().background == (1, 0, 0, 1)
    assert not first.translation.any()
    assert first.shapes[0].box[1].tolist() == [0.5] * 3


def test_lights_turn_with_their_nodes_and_hide_with_them():
    scene = wl.Scene()
    assert scene.snapshot().lights.uses_key_light
    arm = scene.add(rotation=QUARTER_TURN_Z, scale=5)
    arm.add(wl.SpotLight((2, 0, 0)), position=(1, 0, 0))
    lights = scene.snapshot().lights
    np.testing.assert_allclose(
        [lights.positions[0, 0], lights.directions[0, 0]], [(0, 5, 0), (0, 1, 0)], atol=1e-12
    )
    arm.visible = False
    assert (scene.snapshot().lights.lights, scene.snapshot().lights.uses_key_light) == ((), False)


def test_adding_a_scene_copies_its_nodes_and_shares_its_meshes():
    model, scene = wl.Scene(), wl.Scene()
    model.add().remove()
    part = model.add(position=(1, 0, 0)).add(wl.primitives.cube(), RED, name="part")
    model.add_instances(part.mesh, positions=np.zeros((2, 3)))
    scene.add(model, position=(0, 5, 0))
    painted = scene.add(model, material=BLUE)
    part.position = (100, 0, 0)
    assert (scene.node("part").mesh, scene.node("part").material) == (part.mesh, RED)
    assert painted.children[0].children[0].material == BLUE
    assert painted.children[1].positions.shape == (2, 3)
    assert scene.bounds.tolist() == [[-0.5, -0.5, -0.5], [1.5, 5.5, 0.5]]
    scene.add(scene)
    assert scene.triangle_count == 4 * 36


def test_a_trimesh_becomes_one_node():
    scene = wl.Scene()
    node = scene.add(trimesh.creation.box((2, 4, 6)), material=RED)
    assert (len(node.mesh.faces), node.material, scene.bounds[1].tolist()) == (12, RED, [1, 2, 3])


def test_a_group_paints_what_is_below_it():
    group = wl.Scene().add(material=RED)
    child = group.add(wl.primitives.quad())
    assert child.material == RED
    group.material = BLUE
    assert child.material == BLUE


def test_removed_nodes_free_their_meshes_and_rows():
    scene, mesh = wl.Scene(), wl.primitives.cube()
    node, kept = scene.add(mesh), scene.add(position=(1, 2, 3))
    references = weakref.ref(mesh), weakref.ref(mesh.shape)
    scene.snapshot({node: {"visible": [True]}})
    node.remove()
    node.remove()
    del mesh
    for _ in range(500):
        scene.add().remove()
    assert len(scene.snapshot().parents.ids) < 4
    assert [reference() for reference in references] == [None, None]
    assert (kept.position.tolist(), scene.node(kept.id), scene.add().id) == ([1, 2, 3], kept, 502)


def test_a_dropped_scene_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        scene = wl.Scene()
        reference = weakref.ref(scene.add(wl.primitives.cube()).mesh)
        scene.snapshot()
        del scene
        assert reference() is None
    finally:
        gc.enable()


def test_normalize_centres_and_keeps_cameras_and_lights_in_step():
    scene = wl.Scene()
    scene.add(wl.primitives.cube(), position=(10, 0, 0), scale=(4, 2, 1))
    lamps = scene.add(wl.PointLight(range=8)), scene.add(wl.PointLight(intensity=16))
    scene.cameras.append(wl.Camera.orthographic((10, 0, 8), (10, 0, 0), height=4, far=20))
    np.testing.assert_allclose(scene.normalize() @ (12, 1, 0, 1), (0.5, 0.25, 0, 1))
    np.testing.assert_allclose(scene.bounds, [(-0.5, -0.25, -0.125), (0.5, 0.25, 0.125)])
    assert (lamps[0].light.range, lamps[1].light.intensity) == (2, 1)
    assert scene.cameras == [wl.Camera.orthographic((0, 0, 2), height=1, far=5)]


def test_counts_and_bounds_are_of_what_is_drawn():
    scene = wl.Scene()
    assert not scene.bounds.any()
    scene.add(wl.Mesh(np.eye(3) * 9, []))
    assert scene.snapshot().rough_bounds is None
    scene.add(wl.primitives.cube(), scale=50).visible = False
    scene.add(wl.Lines([*np.eye(3), (70, 0, 0)], [[0, 1], [1, 2]]))
    scene.add(wl.Points(np.eye(3)))
    assert (scene.triangle_count, scene.line_count, scene.point_count) == (0, 2, 3)
    assert scene.bounds.tolist() == [[0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_scene_pickles_with_its_nodes(duplicate):
    original = wl.unity.scene()
    scene, node = duplicate((original, original.add(wl.primitives.cube(), RED)))
    node.position = (5, 0, 0)
    assert (scene.bounds[1, 0], original.bounds[1, 0], node.material) == (5.5, 0.5, RED)
    assert (scene.cameras, scene.ambient, scene.add().id) == (original.cameras, original.ambient, 2)


def test_snapshots_are_whole_while_other_threads_edit():
    scene, mesh = wl.Scene(), wl.primitives.quad()
    copies = scene.add_instances(mesh, positions=np.zeros((5000, 3)))

    def edit():
        for step in range(100):
            copies.positions = np.full((5000, 3), step)
            scene.add(mesh).remove()

    threads = [threading.Thread(target=edit) for _ in range(2)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        snapshot = scene.snapshot()
        assert np.ptp(snapshot.translation[0, :5000]) == 0
        assert len(snapshot.items.ids) == snapshot.linear.shape[1]
    assert scene.snapshot().translation.min() == 99


def test_each_view_is_the_scene_with_that_views_values():
    rng, scene, mesh = np.random.default_rng(1), wl.Scene(), wl.primitives.cube()
    arm = scene.add(mesh, matrix=random_matrices(rng)).add(mesh)
    hand = arm.add(matrix=random_matrices(rng)).add(mesh, RED)
    lamp = arm.add(wl.PointLight(), position=(1, 0, 0))
    copies = arm.add_instances(mesh, positions=rng.normal(size=(300, 3)))
    hidden = scene.add(mesh, BLUE)
    hidden.visible = False
    per_view = {
        arm: {"matrix": random_matrices(rng, 3)},
        hand: {"matrix": random_matrices(rng, 3), "visible": [1, 0, 1]},
        hidden: {"visible": [False, False, True]},
    }
    bulk = {"matrices": random_matrices(rng, 3, 300), "visible": rng.random((3, 300)) < 0.5}
    snapshot = scene.snapshot({**per_view, copies: bulk})
    for index, child in enumerate(copies.children):
        per_view[child] = {"matrix": bulk["matrices"][:, index], "visible": bulk["visible"][:, index]}
    assert (snapshot.view_count, len(snapshot.lights.positions), len(snapshot.linear)) == (3, 3, 3)
    for view in range(3):
        own = {node: {key: values[view] for key, values in each.items()} for node, each in per_view.items()}
        points = assert_draws(snapshot.views(view, view + 1), scene, own)
        np.testing.assert_allclose(snapshot.lights.positions[view, 0], walked(lamp, own)[0][:3, 3])
        assert (
            (points >= snapshot.rough_bounds[0] - 1e-9) & (points <= snapshot.rough_bounds[1] + 1e-9)
        ).all()
    assert_draws(scene.snapshot(), scene)


def test_vertices_for_each_view_are_copied_and_touch_no_other_user_of_the_mesh():
    scene, mesh = wl.Scene(), wl.primitives.cube()
    _, body = scene.add(mesh), scene.add(mesh)
    poses = mesh.vertices * np.array([1, 6])[:, None, None]
    snapshot, again = (scene.snapshot({body: {"vertices": poses}}) for _ in range(2))
    poses[:] = 0
    assert (snapshot.items.shape.tolist(), list(snapshot.vertices)) == ([0, 1], [1])
    assert snapshot.rough_bounds.tolist() == [[-3] * 3, [3] * 3]
    assert snapshot.views(0, 1).rough_bounds.max() == 0.5
    assert again.items is snapshot.items
    assert again.shapes is snapshot.shapes


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s, a, b: setattr(a, "parent", b), "own ancestor"),
        (lambda s, a, b: setattr(a, "parent", a), "own ancestor"),
        (lambda s, a, b: setattr(a, "parent", wl.Scene().add()), "same scene"),
        (lambda s, a, b: setattr(a, "position", (1, 2)), "position"),
        (lambda s, a, b: setattr(a, "position", (1, np.nan, 2)), "position"),
        (lambda s, a, b: setattr(a, "position", "abc"), "position"),
        (lambda s, a, b: setattr(a, "rotation", (0, 0, 0, 0)), "rotation"),
        (lambda s, a, b: setattr(a, "rotation", (0, 90, 0)), "rotation"),
        (lambda s, a, b: setattr(a, "matrix", a.matrix.T), "transposed"),
        (lambda s, a, b: setattr(a, "matrix", None), "matrix"),
        (lambda s, a, b: setattr(a, "material", "red"), "material"),
        (lambda s, a, b: setattr(b, "positions", np.zeros((3, 3))), "positions"),
        (lambda s, a, b: a.position.__setitem__(0, 1), "read-only"),
        (lambda s, a, b: b.positions.__setitem__(0, 1), "read-only"),
        (lambda s, a, b: b.children[0].remove(), "instance"),
        (lambda s, a, b: s.add(position=(0, 0, 0), matrix=np.eye(4)), "not both"),
        (lambda s, a, b: s.add(a.mesh, scale=np.inf), "scale"),
        (lambda s, a, b: s.add("model.obj"), "wl.load"),
        (lambda s, a, b: s.add(a), "parent"),
        (lambda s, a, b: s.add_instances(a.mesh), "positions"),
        (lambda s, a, b: s.node(-1), "no node"),
        (lambda s, a, b: s.snapshot({a: {"color": [1]}}), "color"),
        (lambda s, a, b: s.snapshot({a: {"matrix": np.eye(4)}}), "matrix"),
        (lambda s, a, b: s.snapshot({a: {"vertices": np.zeros((2, 5, 3))}}), "vertices"),
        (lambda s, a, b: s.snapshot({a: {"visible": [1]}, b: {"visible": [1, 0]}}), "2 views"),
        (lambda s, a, b: s.snapshot({wl.Scene().add(): {"visible": [1]}}), "another scene"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    scene = wl.Scene()
    node = scene.add(wl.primitives.cube(), position=(1, 2, 3))
    copies = node.add_instances(node.mesh, positions=np.zeros((2, 3)))
    before = scene.snapshot()
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(scene, node, copies)
    assert scene.snapshot() is before


def test_a_removed_node_says_so():
    scene = wl.Scene()
    parent = scene.add()
    child = parent.add()
    parent.remove()
    for use in (child.add, lambda: child.matrix, lambda: setattr(child, "position", (0, 0, 0))):
        with pytest.raises(ValueError, match="removed"):
            use()
    with pytest.raises(ValueError, match="removed"):
        scene.snapshot({child: {"visible": [True]}})
