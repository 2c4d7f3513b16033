"""Colours and lights that differ from view to view of one batch."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from wgpu_lambert._gpu.engine import Engine

CAMERA = wl.Camera.look_at((0, 1.5, 4), target=(0, 0, 0))
COLORS = np.array([[1, 0.2, 0], [0.1, 0.5, 0.9], [0.7, 0.7, 0.1]])


def assert_like_edits(renderer, scene, per_view, edit, camera=CAMERA):
    frames = renderer.render(scene, camera, 48, ("color", "node_id"), per_view=per_view)
    assert len({each.tobytes() for each in frames.color}) == len(frames)
    for view in range(len(frames)):
        edit(view)
        wanted = renderer.render(scene, camera[view % len(camera)], 48, ("color", "node_id"))
        np.testing.assert_allclose(frames.color[view], wanted.color.astype(int), atol=1)
        np.testing.assert_array_equal(frames.node_id[view], wanted.node_id)


@pytest.mark.also_as_on_a_gpu
def test_lamberts_formula_with_all_that_varies(renderer):
    scene = wl.Scene(ambient=0.0, color_space="gamma")
    wall, sun = scene.add(wl.primitives.quad(), scale=9), scene.add(wl.DirectionalLight((0, -3, -4)))
    second = scene.add(wl.DirectionalLight((0, 0, -1), intensity=0.25))
    per_view = {
        wall: {"color": COLORS},
        sun: {"color": COLORS[::-1], "intensity": [0.5, 0.9, np.nan], "visible": [1, 1, 0]},
        second: {"visible": [1, 0, 1]},
    }
    frames = renderer.render(scene, wl.Camera.look_at((0, 0, 2)), 8, per_view=per_view)

    light = 0.8 * COLORS[::-1] * [[0.5], [0.9], [0]] + [[0.25], [0], [0.25]]
    assert_rgb(frames.color, 255 * (COLORS * light)[:, None, None])


@pytest.mark.parametrize("alphas", [(1, 1, 1), (0.3, 1, 0.8)])
@pytest.mark.parametrize("material", [{}, {"color": (1, 1, 1, 0.5)}, {"per_vertex": True}], ids=str)
def test_a_colour_stands_in_for_the_materials_on_that_node_alone(renderer, alphas, material):
    scene, colors, shared = wl.Scene(), np.column_stack([COLORS, alphas]), wl.Material(**material)
    ball = scene.add(wl.primitives.sphere(), shared, scale=2)
    ball.add(wl.primitives.cube(), shared, position=(0.3, 0, -1))

    def edit(view):
        ball.material = replace(shared, color=colors[view])

    assert_like_edits(renderer, scene, {ball: {"color": colors}}, edit)


def test_a_group_paints_all_below_it_and_instances_take_a_colour_each(renderer):
    scene, names = wl.Scene(), ["red", "#00ff80", "navy"]
    group = scene.add()
    far = group.add(
        wl.Mesh(wl.primitives.cube().vertices + 1e5, wl.primitives.cube().faces), position=[-1e5] * 3
    )
    copies = group.add_instances(wl.primitives.sphere(), positions=[(-1.2, 0, 0), (1.2, 0, 0)])
    colors = np.rint(255 * np.stack([COLORS, COLORS[::-1]], axis=1)).astype(np.uint8)

    def edit(view):
        far.material = wl.Material(color=names[view])
        for each, color in zip(copies.children, colors[view], strict=True):
            each.material = wl.Material(color=color)

    assert_like_edits(renderer, scene, {group: {"color": names}, copies: {"colors": colors}}, edit)


def lamp_room(shadows=False):
    scene = wl.Scene(ambient=0.1)
    scene.add(wl.primitives.plane(), position=(0, -0.5, 0))
    scene.add(wl.primitives.sphere())
    lights = wl.PointLight(range=3, shadows=shadows), wl.SpotLight((0, -1, 0), 80), wl.PointLight(range=1.5)
    return scene, [scene.add(each, position=(nth - 1, 1, 0.5)) for nth, each in enumerate(lights)]


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("shadows", [False, True])
@pytest.mark.parametrize("moves", [False, True])
def test_lamps_that_move_change_and_go_out(renderer, shadows, moves):
    scene, lamps = lamp_room(shadows)
    rng = np.random.default_rng(3)
    strengths, shown = rng.uniform(0.5, 2, (3, 3)), [[1, 1, 1], [1, 0, 1], [0, 1, 1]]
    places = np.array([each.position for each in lamps])[:, None] + moves * rng.uniform(-0.7, 0.7, (3, 3, 3))
    per_view = {
        lamp: {"intensity": strengths[nth], "visible": shown[nth], "color": np.roll(COLORS, nth, axis=0)}
        | ({"position": places[nth]} if moves else {})
        for nth, lamp in enumerate(lamps)
    }

    def edit(view):
        for nth, lamp in enumerate(lamps):
            lamp.light = replace(lamp.light, color=COLORS[view - nth], intensity=strengths[nth, view])
            lamp.visible, lamp.position = shown[nth][view], places[nth, view]

    assert_like_edits(renderer, scene, per_view, edit)


def test_moving_lamps_share_a_batch_and_keep_their_precision_far_apart(renderer, monkeypatch):
    scene = wl.Scene()
    room = scene.add(lamp_room()[0])
    places, batches, submit = np.array([[0, 0, 0], [3e7, 0, 0]]), [], Engine.submit
    cameras = wl.Camera.look_at(places + np.array([0, 1.5, 4]), target=places)
    monkeypatch.setattr(Engine, "submit", lambda engine, batch: batches.append(0) or submit(engine, batch))
    frames = renderer.render(scene, cameras, 48, per_view={room: {"position": places}})

    assert len(batches) == 1
    assert_rgb(frames.color[1], frames.color[0, ..., :3])
    assert renderer.render(scene, CAMERA, 8, "depth").depth.any()


@pytest.mark.parametrize(
    ("index", "changes", "message"),
    [
        (0, {"intensity": [1, 2]}, "needs a node that itself holds a light"),
        (2, {"intensity": [1, -2]}, r"at least 0, not -2.0 \(at index 1\)"),
        (2, {"intensity": [1, np.inf]}, "must be finite"),
        (0, {"color": [[0, 0, 0], [0, 300.0, 0]]}, "must be floats in 0..1 or integers"),
        (0, {"color": [1, 0, 0]}, r"must have shape \(N, 3\) or \(N, 4\)"),
        (0, {"color": ["red", "rouge"]}, "at index 1"),
        (0, {"colors": [[[1, 0, 0]]]}, "per_view takes"),
        (5, {"color": COLORS}, "has geometry in or below it"),
    ],
)
def test_bad_values_are_named(index, changes, message):
    scene, _ = lamp_room()
    scene.add()

    with pytest.raises(ValueError, match=message):
        scene.snapshot({scene.nodes[index]: changes})
