"""`stream`: consecutive views in bounded memory, of the scene as it was at the call."""

from itertools import islice, zip_longest

import numpy as np
import psutil
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.staging import (
    BLUE,
    OUTPUTS,
    RED,
    corner_camera,
    rectangle,
    scene_of,
    shoot,
    still_life,
    unlit,
)

ENDLESS = 20_000  # views of 512 x 512: 40 GB of colour and depth, which no stream holds at once


def receding(count):
    """Cameras that see the plane z = 0 at depths 5, 6, 7 and so on, which tells each view's number."""
    return wl.Camera.orthographic(np.outer(5 + np.arange(count), (0, 0, 1)), height=2)


def endless(renderer, scene):
    return renderer.stream(scene, receding(ENDLESS), size=512, outputs=("color", "depth"), antialias=False)


def assert_consecutive(frames, rgb):
    depth = np.concatenate([frame.depth[:, 100, 300] for frame in frames])
    np.testing.assert_allclose(depth, 5 + np.arange(len(depth)), atol=0.05)
    for frame in frames:
        assert_rgb(frame.color[:, ::32, ::32], rgb, tolerance=0)


@pytest.mark.parametrize("antialias", [False, True])
def test_a_stream_holds_what_render_gives(renderer, antialias):
    scene, cameras = still_life(), wl.Camera.orbit(still_life(), 50)
    options = {"size": (21, 13), "outputs": OUTPUTS, "antialias": antialias}
    frames = list(renderer.stream(scene, cameras, **options))

    whole = renderer.render(scene, cameras, **options)
    for name in (*OUTPUTS, "camera_normal"):
        streamed = np.concatenate([getattr(frame, name) for frame in frames])
        np.testing.assert_array_equal(streamed, getattr(whole, name), err_msg=name, strict=True)


def test_a_single_camera_streams_one_batch_of_one(renderer):
    (frame,) = renderer.stream(still_life(), corner_camera(), size=16, outputs=OUTPUTS, antialias=False)

    assert len(frame) == 1
    assert_identical(frame[0], shoot(renderer, still_life(), corner_camera()))


def test_a_stream_works_in_bounded_memory_and_can_be_dropped(renderer):
    before = psutil.Process().memory_info().rss
    stream = endless(renderer, scene_of(rectangle(), unlit(RED)))
    assert_consecutive(list(islice(stream, 2)), (255, 0, 0))

    assert psutil.Process().memory_info().rss - before < 2**31
    del stream
    assert_rgb(shoot(renderer, scene_of(rectangle(), unlit(BLUE))).color, (0, 0, 255))


def test_a_stream_shows_the_scene_as_it_was_at_the_call(renderer):
    scene = scene_of(rectangle(), unlit(RED))
    (node,) = scene.nodes
    stream = endless(renderer, scene)

    frames = []
    for _ in range(5):
        node.material, node.position = unlit(BLUE), np.add(node.position, (0, 0, 0.25))
        node.mesh.vertices = node.mesh.vertices + np.array([0, 0, 0.25])
        edited = shoot(renderer, scene)
        frames.append(next(stream))

    assert_consecutive(frames, (255, 0, 0))
    assert_rgb(edited.color, (0, 0, 255))
    np.testing.assert_allclose(edited.depth, 2.5, atol=1e-5)


def test_two_streams_of_one_renderer_can_be_read_in_turn(renderer):
    streams = [endless(renderer, scene_of(rectangle(), unlit(color))) for color in (RED, BLUE)]
    reds, blues = zip(*islice(zip_longest(*streams), 3), strict=True)

    assert_consecutive(reds, (255, 0, 0))
    assert_consecutive(blues, (0, 0, 255))


def test_a_bad_argument_is_refused_at_the_call_and_not_at_the_first_frame(hardware):
    with pytest.raises(ValueError, match="outputs"):
        hardware.stream(still_life(), corner_camera(), outputs=("colour",))
