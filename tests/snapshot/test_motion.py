"""`per_view` through many views: values that are hidden, and memory that does not grow."""

import tracemalloc

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert.scene.per_view import transforms
from wgpu_lambert.snapshot import bounds, snapshot

CUBE = wl.primitives.cube()
LOST = np.array([True, False, True, False, False])


def moved(positions):
    matrices = np.tile(np.eye(4), (*np.shape(positions)[:-1], 1, 1))
    matrices[..., :3, 3] = positions
    return matrices


def tracked(key, junk):
    """Return values that put a unit cube at x = 1000 + the view's number, and `junk` where it is lost."""
    path = np.outer(1000 + np.arange(5), (1, 0, 0)).astype(float)
    values = {"position": path, "matrix": moved(path), "vertices": CUBE.vertices + path[:, None]}[key]
    values[LOST] = junk
    return values


@pytest.mark.parametrize("junk", [np.nan, np.inf, 0])
@pytest.mark.parametrize("key", ["position", "matrix", "vertices"])
@pytest.mark.parametrize("hidden_by", ["itself", "an ancestor"])
def test_what_is_given_for_a_hidden_node_counts_for_nothing(hidden_by, key, junk):
    scene = wl.Scene()
    top = scene.add()
    node = top.add().add(CUBE)
    values = tracked(key, junk)
    per_view = {top: {}, node: {key: values}}
    per_view[node if hidden_by == "itself" else top]["visible"] = ~LOST
    seen = scene.snapshot(per_view)

    assert seen.visible[:, 0].tolist() == (~LOST).tolist()
    assert all(np.isfinite(each).all() for each in (seen.linear, seen.translation, *seen.vertices.values()))
    np.testing.assert_array_equal(seen.rough_bounds, [(1000.5, -0.5, -0.5), (1004.5, 0.5, 0.5)])
    np.testing.assert_array_equal(bounds.outline(seen).min(axis=1), (1000.5, -0.5, -0.5))
    np.testing.assert_array_equal(values, tracked(key, junk))


def test_a_node_that_is_never_shown_may_be_lost_in_every_view():
    scene = wl.Scene()
    node = scene.add(CUBE)
    node.visible = False

    lost = {"matrix": np.full((2, 4, 4), np.nan), "vertices": np.full((2, 24, 3), np.nan)}
    assert len(scene.snapshot({node: lost}).items.ids) == 0


def test_a_copy_may_be_lost_only_where_it_is_hidden():
    scene = wl.Scene()
    copies = scene.add_instances(CUBE, positions=np.zeros((3, 3)))
    matrices, visible = moved(np.ones((5, 3, 3))), np.ones((5, 3), bool)
    matrices[:3, 1], visible[:3, 1] = np.nan, False

    assert (scene.snapshot({copies: {"matrices": matrices, "visible": visible}}).translation == 1).all()
    visible[2, 1] = True
    with pytest.raises(ValueError, match=r"at index \[2, 1, 0, 0\]"):
        scene.snapshot({copies: {"matrices": matrices, "visible": visible}})


@pytest.mark.parametrize("seed", range(6))
def test_any_views_are_what_editing_the_scene_for_each_gives(monkeypatch, seed):
    monkeypatch.setattr(transforms, "_BLOCK", 90)
    rng, scene, count = np.random.default_rng(seed), wl.Scene(), 11
    nodes = [scene.add()]
    for _ in range(25):
        nodes.append(nodes[rng.integers(len(nodes))].add(CUBE, position=rng.normal(size=3), scale=0.9))
        nodes[-1].visible = rng.random() < 0.9
    nodes[0].add(wl.SpotLight((1, 0, 0)), position=(0, 1, 0))
    scene.add(wl.SpotLight((0, 1, 0)), position=(0, 0, 7))

    def values(key):
        if key == "matrix":
            return np.eye(4) + rng.normal(0, 0.3, (count, 4, 4)) * [[1], [1], [1], [0]]
        return rng.normal(size=(count, 3)) if key == "position" else rng.random(count) < 0.8

    per_view = {nodes[0]: {"matrix": values("matrix")}}
    for node in rng.permutation(nodes[1:])[:14]:
        per_view[node] = {key: values(key) for key in rng.permutation(["matrix", "position", "visible"])[:2]}
    whole = scene.snapshot(per_view)

    for start, stop in [(0, 11), (2, 9), (10, 11), (1, 3)]:
        part = whole.views(start, stop)
        for view in range(stop - start):
            for node, changes in per_view.items():
                for key, each in changes.items():
                    setattr(node, key, each[start + view])
            edited, shown = scene.snapshot(), part.visible[view]
            assert part.items.ids[shown].tolist() == edited.items.ids.tolist()
            for name in ("linear", "translation"):
                np.testing.assert_allclose(
                    getattr(part, name)[view, shown], getattr(edited, name)[0], atol=1e-12
                )
            for name in ("positions", "directions"):
                ours, wanted = getattr(part.lights, name)[view], getattr(edited.lights, name)[0]
                np.testing.assert_allclose(ours, wanted, atol=1e-12)


def test_later_edits_to_the_arrays_change_no_view():
    scene = wl.Scene()
    first, second = scene.add(CUBE), scene.add(CUBE)
    positions, matrices, visible = np.ones((2, 3)), moved(np.ones((2, 3))), np.ones(2, bool)
    seen = scene.snapshot({first: {"position": positions, "visible": visible}, second: {"matrix": matrices}})
    positions[:] = matrices[:] = visible[:] = 0

    assert seen.visible.all()
    assert (seen.translation == 1).all()


@pytest.mark.parametrize("key", ["position", "matrix", "visible"])
@pytest.mark.parametrize("of_lights", [False, True])
def test_memory_does_not_grow_with_the_views_of_a_large_group(monkeypatch, key, of_lights):
    # Smaller limits are reached by fewer views, which keeps the test short.
    monkeypatch.setattr(snapshot, "_MOST_BOXES", 5000)
    monkeypatch.setattr(bounds, "_BLOCK", 5000)
    monkeypatch.setattr(bounds, "_OUTLINE_POINTS", 5000)
    monkeypatch.setattr(bounds, "_FINEST_GRID", 32)
    scene = wl.Scene()
    group = scene.add_instances(
        wl.primitives.quad(), positions=np.random.default_rng(0).normal(size=(1000, 3))
    )
    for _ in range(500 * of_lights):
        (scene if key == "visible" else group).add(wl.PointLight())

    def peak(count):
        path = np.linspace((0, 0, 0), (1, 0, 0), count)
        values = {"position": path, "matrix": moved(path), "visible": np.arange(count) % 2}[key]
        tracemalloc.start()
        try:
            whole = scene.snapshot({group: {key: values}})
            wl.Camera.framing(whole)
            for part in whole.parts(20):
                assert all(
                    each is None or len(each) <= 20
                    for each in (part.linear, part.visible, part.lights.positions, part.rough_bounds)
                )
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    # A copy of the matrices is 128 bytes a view. One bool for each item would be 1000.
    assert peak(1200) - peak(200) < 1000 * 400


def test_framing_holds_a_long_motion_of_many_things_and_little_else(monkeypatch):
    monkeypatch.setattr(bounds, "_OUTLINE_POINTS", 5000)
    scene = wl.Scene()
    group = scene.add_instances(CUBE, positions=np.linspace((0, 0, 0), (0, 9, 0), 100))
    points = bounds.outline(scene.snapshot({group: {"position": np.linspace((0, 0, 0), (9, 0, 9), 300)}}))

    np.testing.assert_allclose([points.min(axis=1), points.max(axis=1)], [[-0.5] * 3, [9.5] * 3], atol=1e-9)
    # The cubes fill a diagonal slab, |x - z| <= 1. The grid adds up to a cell of 10 / 128 in x and in z.
    assert 1 <= (points[0] - points[2]).max() <= 1 + 20 / 128
