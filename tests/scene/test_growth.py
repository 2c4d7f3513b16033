"""Editing many nodes one by one takes work in proportion, and finds what a search of them all finds."""

import sys
import tracemalloc

import numpy as np
import pytest

import wgpu_lambert as wl

RED, CUBE = wl.Material(color="red"), wl.primitives.cube()


def work_of(step, count):
    """Return the lines run and the scratch bytes taken by each of `count` steps, on average.

    A pass over all the nodes shows in the one if Python makes it, and in the other if numpy does.
    """
    lines = scratch = 0

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace

    tracer = sys.gettrace()
    tracemalloc.start()
    sys.settrace(trace)
    try:
        for index in range(count):
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            step(index)
            scratch += tracemalloc.get_traced_memory()[1] - before
    finally:
        sys.settrace(tracer)
        tracemalloc.stop()
    return np.array([lines, scratch]) / count


class Crowd:
    """Groups of one cube each, 40 levels down, beside `others` nodes that no edit concerns."""

    def __init__(self, others):
        self.scene = wl.Scene()
        self.copies = self.scene.add_instances(CUBE, positions=np.zeros((others, 3)))
        top = self.scene
        for _ in range(40):
            top = top.add(position=(1, 0, 0))
        self.groups = [top.add(name=f"group {index}") for index in range(100)]
        for group in self.groups:
            group.add(CUBE)
        pixels = {"node_id": np.zeros((2, 2), np.int32)}
        self.frame = wl.Frame(pixels, wl.Camera.look_at((0, 0, 1)), self.scene.snapshot().parents)


EDITS = {
    "paint": lambda crowd, i: setattr(crowd.groups[i], "material", RED),
    "reparent": lambda crowd, i: setattr(crowd.groups[i], "parent", crowd.groups[-1]),
    "chain up": lambda crowd, i: setattr(crowd.groups[i], "parent", crowd.groups[i + 1]),
    "remove": lambda crowd, i: (crowd.groups[i].remove(), crowd.scene.children),
    "children": lambda crowd, i: (crowd.groups[i].add(), crowd.groups[i].children),
    "one of many children": lambda crowd, i: crowd.copies.children[i].add(),
    "one of many nodes": lambda crowd, i: setattr(crowd.scene.nodes[i], "visible", False),
    "name": lambda crowd, i: setattr(crowd.scene.node(f"group {i}"), "name", "found"),
    "add and find": lambda crowd, i: (crowd.scene.add(name=f"new {i}"), crowd.scene.node(f"new {i}")),
    "mask_of": lambda crowd, i: crowd.frame.mask_of(crowd.groups[i]),
    "world_matrix": lambda crowd, i: (setattr(crowd.groups[i], "scale", 2), crowd.groups[i].world_matrix),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_the_work_of_an_edit_does_not_grow_with_the_scene(edit):
    def work_beside(others):
        crowd = Crowd(others)
        edit(crowd, 0)  # the first may make an index
        return work_of(lambda index: edit(crowd, index + 1), 50)

    assert (work_beside(30_000) < 1.5 * work_beside(3000)).all()


@pytest.mark.parametrize("downward", [True, False])
def test_the_work_of_linking_a_chain_does_not_grow_with_its_length(downward):
    def work_for(count):
        scene = wl.Scene()
        links = [scene.add() for _ in range(count + 1)]
        children, parents = (links[1:], links[:-1]) if downward else (links[:-1], links[1:])
        return work_of(lambda index: setattr(children[index], "parent", parents[index]), count)

    assert (work_for(2000) < 1.5 * work_for(200)).all()


def test_a_cycle_is_found_however_long():
    links = [wl.Scene().add()]
    for _ in range(300):
        links.append(links[-1].add())

    for link in links:
        with pytest.raises(ValueError, match="own ancestor"):
            link.parent = links[-1]


@pytest.mark.parametrize("others", [0, 5000])  # beside many others, indices last through all the edits
@pytest.mark.parametrize("seed", range(3))
def test_lookups_between_random_edits_agree_with_plain_bookkeeping(seed, others):
    rng, scene, model = np.random.default_rng(seed), wl.Scene(), wl.Scene()
    model.add(name="a").add(name="b")
    first = scene.add_instances(CUBE, positions=np.zeros((others, 3)))
    parents, names = {}, {}

    def family(top):
        return [top, *(each for node, above in parents.items() if above is top for each in family(node))]

    for _ in range(250):
        node, other = ([None, *parents][rng.integers(len(parents) + 1)] for _ in range(2))
        edit, name = rng.integers(8) if node else 0, "abc"[rng.integers(3)]
        if edit < 3:
            new = (node or scene).add(model if edit == 2 else None, name=name)
            parents[new], names[new] = node, name
            for step, copied in enumerate("ab" if edit == 2 else "", start=1):
                below = scene.node(new.id + step)
                parents[below], names[below] = scene.node(below.id - 1), copied
        elif edit == 3:
            node.remove()
            for gone in family(node):
                del parents[gone], names[gone]
        elif edit == 4:
            node.name = names[node] = name
        elif edit == 5:
            node.material = paint = wl.Material(color=rng.random(3))
            assert {each for each in parents if each.material == paint} == set(family(node))
        elif other not in family(node):
            node.parent = parents[node] = other

        if other in parents:
            assert other.children == tuple(each for each in parents if parents[each] is other)
        assert scene.children == (first, *(each for each in parents if parents[each] is None))
        if name in names.values():
            assert scene.node(name) is next(each for each in names if names[each] == name)
    assert scene.nodes[others + 1 :] == tuple(parents)
    hierarchy = scene.snapshot().parents
    for node in parents:
        assert sorted(hierarchy.subtree(node.id)) == sorted(each.id for each in family(node))
