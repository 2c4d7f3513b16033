"""Work that takes a thread more than the 65,535 turns of loops after which lavapipe silently ends them."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.staging import BLACK, corner_camera, rectangle, scene_of, sheet, shoot, still_life


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("count", [3, 9, 250, 700, 9000, 150_000])
def test_any_number_of_blended_layers_in_a_pixel_are_mixed_in_order(automatic, count, antialias):
    assert_layers_are_mixed_in_order(automatic, count, antialias)


def test_the_compute_rasteriser_mixes_hundreds_of_layers_and_names_its_limit(compute):
    assert_layers_are_mixed_in_order(compute, 250, antialias=True)
    with pytest.raises(wl.DeviceError, match="250 blended layers"):
        assert_layers_are_mixed_in_order(compute, 260, antialias=True)
    assert_layers_are_mixed_in_order(compute, 3, antialias=True)


def assert_layers_are_mixed_in_order(renderer, count, antialias):
    # Alpha is a whole number of the 16-bit steps in which a layer is stored.
    alpha = min(max(round(2 * 65535 / count), 1), 30_000) / 65535
    nearness = np.random.default_rng(0).permutation(count) / count
    colors = np.stack([nearness, 1 - nearness, 0 * nearness, np.full(count, alpha)], axis=1)
    points = wl.Points(np.outer(nearness, (0, 0, 1)) + (0.25, 0.25, 0), colors, size=1)  # noqa: RUF005
    scene = scene_of(points, background=BLACK, color_space="gamma")
    frame = shoot(renderer, scene, size=4, antialias=antialias)

    shares = alpha * (1 - alpha) ** np.arange(count)
    assert_rgb(frame.color[1, 2], 255 * shares @ colors[np.argsort(-nearness), :3])
    assert np.count_nonzero(frame.color[..., :3].any(axis=2)) == 1


def wall_with_a_loop(turns, per_vertex=False):
    """A wall whose formula takes so many turns to reach a grey of 0.8."""
    formula = wl.Lighting(
        f"var sum = 0.0; for (var i = 0.0; i < {turns}.0 * n.z - 0.5; i += 1.0) {{ sum += n.z; }}"
        f"return albedo * (0.8 * sum / {turns}.0);"
    )
    material, light = wl.Material(lighting=formula, per_vertex=per_vertex), wl.DirectionalLight((0, 0, -1))
    return scene_of(wl.Mesh(*sheet(30)), material, light, ambient=BLACK, color_space="gamma")


@pytest.mark.parametrize("per_vertex", [False, True])
@pytest.mark.parametrize("turns", [3000, 14_000, 100_000])
def test_a_formula_with_a_long_loop_is_right_or_refused_and_leaves_no_trace(renderer, turns, per_vertex):
    before = shoot(renderer, still_life(), corner_camera())
    try:
        assert_rgb(shoot(renderer, wall_with_a_loop(turns, per_vertex), size=8, antialias=True).color, 204)
    except wl.DeviceError as error:
        assert renderer.info.kind == "cpu" and turns > 3000
        assert "65,535 turns" in str(error)

    assert_identical(shoot(renderer, still_life(), corner_camera()), before)


def test_a_loop_too_long_for_the_compute_rasteriser_is_drawn_by_the_other(automatic):
    scene = wall_with_a_loop(30_000)
    scene.nodes[0].material = wl.Material(lighting=scene.nodes[0].material.lighting, flat=True)

    assert_rgb(shoot(automatic, scene, size=8, antialias=True).color, 204)


def test_a_stream_that_is_dropped_with_cut_loops_leaves_no_trace(renderer):
    before = shoot(renderer, scene_of(rectangle(-0.5, 0.5)))
    renderer.stream(wall_with_a_loop(100_000), wl.Camera.look_at([(0, 0, 2)] * 2), size=16, antialias=False)

    assert_identical(shoot(renderer, scene_of(rectangle(-0.5, 0.5))), before)


@pytest.mark.parametrize("by_view", [False, True])
def test_a_moving_vertex_of_200_000_faces_gets_their_mean_normal(renderer, by_view):
    count = 200_000
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    cone = np.vstack([(0, 0, 0), np.stack([np.cos(turn), np.sin(turn), np.full(count, -0.3)], axis=1)])
    faces = np.stack([np.zeros(count, int), np.arange(count) + 1, (np.arange(count) + 1) % count + 1], axis=1)
    scene = wl.Scene()
    node = scene.add(wl.Mesh(cone * (1, 1, 0), faces, crease_angle=180))
    if not by_view:
        node.mesh.vertices = cone
    # So near the apex, the normal is the apex's own, which by symmetry is the axis.
    camera = wl.Camera.orthographic((0.003, 0, 5), target=(0.003, 0, 0), height=0.004)
    per_view = {node: {"vertices": [cone]}} if by_view else None
    frame = shoot(renderer, scene, camera, size=2, outputs=("normal",), per_view=per_view)

    np.testing.assert_allclose(frame.normal.reshape(-1, 3), [(0, 0, 1)] * 4, atol=0.01)
