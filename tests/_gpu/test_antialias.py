"""Anti-aliased colour with straight alpha, and laying it over a photo."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.raycaster import cast
from tests.support.staging import (
    BLUE,
    OUTPUTS,
    RED,
    WHITE,
    corner_camera,
    pixel_camera,
    rectangle,
    scene_of,
    sheet,
    shoot,
    still_life,
    unlit,
)

SAMPLES = np.array([(-2, -6), (6, -2), (-6, 2), (2, 6)]) / 16  # the standard pattern, from the centre


def smooth(renderer, scene, camera=None):
    return shoot(renderer, scene, pixel_camera(16, 16) if camera is None else camera, antialias=True)


@pytest.mark.parametrize("covered", [0.25, 0.5, 0.75])
def test_an_edge_pixel_keeps_its_colour_and_has_its_coverage_as_alpha(renderer, covered):
    color = smooth(renderer, scene_of(rectangle(0, 8 + covered, -8 - covered, 0), unlit("#e08020"))).color

    for edge in (color[:8, 8], color[8, :8]):
        assert_rgb(edge, (224, 128, 32))
        np.testing.assert_allclose(edge[:, 3], 255 * covered, atol=1)
    assert (color[:8, :8] == (224, 128, 32, 255)).all()
    assert not color[9:].any() and not color[:, 9:].any()


@pytest.mark.parametrize("behind", ["background", "surface"])
def test_samples_are_averaged_on_encoded_values(renderer, behind):
    scene = scene_of(
        rectangle(0, 8.25, -16, 0), unlit(RED), background=BLUE if behind == "background" else None
    )
    if behind == "surface":
        scene.add(rectangle(0, 16, -16, 0, z=-1), material=unlit(BLUE))
    color = smooth(renderer, scene).color

    assert_rgb(color[:, 8], (63.75, 0, 191.25))
    assert (color[..., 3] == 255).all()


def test_slanted_edges_are_sampled_in_the_standard_pattern(renderer):
    # The corners lie on the sub-pixel grid, and no edge passes through a sample.
    triangle = wl.Mesh([(1.25, -13.5, 0), (14.75, -10.25, 0), (6.5, -0.75, 0)], [(0, 1, 2)])
    scene, camera = scene_of(triangle, unlit()), pixel_camera(16, 16)

    coverage = np.mean([cast(scene, camera, (16, 16), offset).mask for offset in SAMPLES], axis=0)
    np.testing.assert_allclose(smooth(renderer, scene).color[..., 3], 255 * coverage, atol=1)


def test_a_sliver_between_centres_shows_in_colour_alone(renderer):
    frame = smooth(renderer, scene_of(rectangle(4.0, 4.25, -16, 0), unlit(RED)))

    np.testing.assert_allclose(frame.color[:, 4], np.full((16, 4), (255, 0, 0, 63.75)), atol=1)
    assert not frame.mask.any()


def test_the_line_where_two_surfaces_intersect_is_smooth(renderer):
    wall = rectangle(0, 16, -16, 0)
    slope = wall.vertices + np.outer(wall.vertices[:, 0] - 8.25, (0, 0, 0.25))
    scene = scene_of(wall, unlit(RED))
    scene.add(wl.Mesh(slope, wall.faces), material=unlit(BLUE))

    assert_rgb(smooth(renderer, scene).color[:, 8], (63.75, 0, 191.25))


def test_edges_inside_a_surface_leave_no_seam(renderer):
    frame = smooth(
        renderer, scene_of(wl.Mesh(*sheet(23)), unlit("#e08020")), wl.Camera.look_at((0.3, 0.2, 1.5))
    )

    assert (frame.color == (224, 128, 32, 255)).all()


def test_antialiasing_is_the_default_and_touches_colour_alone(renderer):
    scene, camera = still_life(), corner_camera()
    frame = renderer.render(scene, camera, size=32, outputs=OUTPUTS)

    assert len(np.unique(frame.color[..., 3])) == 5
    assert set(frame.node_id.flat) == {-1, *(node.id for node in scene.nodes if node.mesh is not None)}
    assert_identical(frame, shoot(renderer, scene, camera, size=32), OUTPUTS[1:])


def test_a_white_body_over_a_white_photo_leaves_no_fringe(renderer):
    frame = smooth(renderer, scene_of(wl.primitives.sphere(), unlit(WHITE)), corner_camera(0.5))

    assert len(np.unique(frame.color[..., 3])) > 2
    assert_rgb(frame.over(np.full((16, 16, 3), 255, np.uint8)), 255, tolerance=0)


def test_a_render_over_a_photo_is_as_if_drawn_on_it(renderer):
    scene = still_life()
    over = smooth(renderer, scene, corner_camera()).over(np.full((16, 16, 3), (20, 200, 90), np.uint8))
    scene.background = "#14c85a"

    assert_rgb(over, smooth(renderer, scene, corner_camera()).color[..., :3], tolerance=2)


def test_the_edge_of_a_blended_surface_is_smooth(renderer):
    color = smooth(renderer, scene_of(rectangle(0, 8.5, -16, 0), unlit((*RED, 0.8)))).color

    assert_rgb(color[:, :9], (255, 0, 0))
    np.testing.assert_allclose(color[..., 3], np.tile([204] * 8 + [102] + [0] * 7, (16, 1)), atol=1)
