"""Nothing done through the public API aborts, hangs, changes a held array or comes back blank."""

import _thread
import atexit
import gc
import logging
import signal
import sys
import threading
import time
from collections import deque
from functools import partial

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_identical, assert_rgb
from tests.support.isolation import in_fresh_process
from tests.support.staging import (
    BLUE,
    OUTPUTS,
    RED,
    corner_camera,
    front_camera,
    rectangle,
    ring_eyes,
    scene_of,
    shoot,
    short_or_long,
    still_life,
    unlit,
)
from wgpu_lambert.renderer import shared_renderer


def assert_works(renderer):
    assert_rgb(shoot(renderer, scene_of(rectangle(), unlit(RED))).color, (255, 0, 0), tolerance=0)


def long_stream(renderer):
    cameras = wl.Camera.orthographic(np.tile((0, 0, 5), (50_000, 1)), height=2)
    return renderer.stream(scene_of(rectangle(), unlit(BLUE)), cameras, size=256, antialias=False)


@in_fresh_process
def test_a_closed_renderer_refuses_work_and_spares_the_arrays_that_are_held(each_rasterizer):
    renderer = wl.Renderer(rasterizer=each_rasterizer)
    streams = [long_stream(renderer), long_stream(renderer)]
    corner = next(streams[0]).color[0, 100:, 100:]

    renderer.close()
    renderer.close()

    refused = partial(pytest.raises, (wl.DeviceError, ValueError), match="closed")
    with refused():
        assert_works(renderer)
    with refused():
        next(long_stream(renderer))
    while streams:
        with refused():
            deque(streams.pop(), maxlen=0)
    del renderer
    gc.collect()
    assert_works(wl.Renderer(rasterizer=each_rasterizer))
    assert_rgb(corner, (0, 0, 255), tolerance=0)
    corner[...] = 7
    assert (corner == 7).all()


@in_fresh_process
def test_frames_and_a_running_stream_can_be_held_until_exit():
    held = []
    # Registered before the renderer exists, so it runs after that renderer's own clean-up.
    atexit.register(lambda: assert_rgb(held[1].color[:, ::16, ::16], (0, 0, 255), tolerance=0))
    stream = long_stream(wl.Renderer())
    held += [stream, next(stream)]


@in_fresh_process
def test_ctrl_c_at_any_moment_leaves_the_renderer_working(each_rasterizer):
    renderer, scene = wl.Renderer(rasterizer=each_rasterizer), still_life()
    cameras = wl.Camera.look_at(ring_eyes(5))
    expected = shoot(renderer, scene, cameras)
    # Python itself drops an interrupt that lands in a finaliser, so not every one can be caught.
    sys.unraisablehook = lambda lost: lost.exc_type is KeyboardInterrupt or sys.__unraisablehook__(lost)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    delays, caught = np.random.default_rng(8).uniform(0.001, 0.03, short_or_long(16, 400)), 0

    for delay in delays:
        ctrl_c = threading.Timer(delay, _thread.interrupt_main)
        try:
            ctrl_c.start()
            while not ctrl_c.finished.is_set():
                shoot(renderer, scene, cameras)
                list(renderer.stream(scene, cameras, size=16, outputs=OUTPUTS, antialias=False))
            ctrl_c.join()
        except KeyboardInterrupt:
            caught += 1
        assert_identical(shoot(renderer, scene, cameras), expected)

    assert caught > len(delays) / 2


def test_frames_that_are_all_kept_never_change(renderer):
    scene, count = scene_of(rectangle(), unlit(RED)), short_or_long(300, 10_000)
    kept = []
    for step in range(count):
        scene.nodes[0].position = (0, 0, -step)
        # A slice outlives its frame and the array that it was cut from.
        kept.append(shoot(renderer, scene, size=64).depth[10:12])

    np.testing.assert_allclose(
        kept, np.broadcast_to(5 + np.arange(count)[:, None, None], (count, 2, 64)), atol=0.01
    )


def test_writing_to_a_frame_does_not_show_in_a_later_one(renderer):
    scene = still_life()
    expected = shoot(renderer, scene, corner_camera())
    for _ in range(4):
        scribbled = shoot(renderer, scene, corner_camera())
        assert_identical(scribbled, expected)
        for name in OUTPUTS:
            getattr(scribbled, name)[...] = 1


@in_fresh_process
def test_work_too_large_for_memory_is_refused_quickly_and_harms_nothing(each_rasterizer):
    renderer, scene = wl.Renderer(rasterizer=each_rasterizer), scene_of(rectangle())
    assert_works(renderer)
    crowd = wl.Camera.look_at(ring_eyes(100_000))
    too_large = (
        lambda: renderer.render(scene, front_camera(), size=1_000_000),
        lambda: renderer.render(scene, crowd, size=4096),
        lambda: next(renderer.stream(scene, crowd, size=1_000_000)),
        lambda: renderer.render(scene_of(wl.Mesh(np.broadcast_to(0.0, (2**40, 3)), [(0, 1, 2)]))),
    )

    for work in too_large:
        start = time.process_time()
        with pytest.raises((wl.DeviceError, ValueError), match=r"(?i)limit|memory|at most"):
            work()
        assert time.process_time() - start < 5
        assert_works(renderer)


@in_fresh_process
def test_a_lost_device_raises_and_the_next_renderer_starts_cleanly(each_rasterizer):
    renderer = wl.Renderer(rasterizer=each_rasterizer)
    held = shoot(renderer, scene_of(rectangle(), unlit(BLUE)))

    renderer.device.destroy()

    for _ in range(2):
        with pytest.raises(wl.DeviceError):
            assert_works(renderer)
    renderer.close()
    assert_works(wl.Renderer(rasterizer=each_rasterizer))
    assert_rgb(held.color, (0, 0, 255), tolerance=0)


@in_fresh_process
def test_a_device_lost_in_a_loop_of_like_renders_raises_even_with_logging_off(each_rasterizer):
    logging.disable()
    renderer, scene = wl.Renderer(rasterizer=each_rasterizer), scene_of(rectangle())
    for _ in range(4):
        shoot(renderer, scene)

    renderer.device.destroy()

    with pytest.raises(wl.DeviceError, match="lost"):
        shoot(renderer, scene)
    assert_works(wl.Renderer(rasterizer=each_rasterizer))


@in_fresh_process
def test_the_shared_renderer_is_replaced_after_a_device_is_lost_in_mid_stream():
    stream = long_stream(shared_renderer())
    next(stream)

    shared_renderer().device.destroy()

    with pytest.raises(wl.DeviceError):
        for frame in stream:
            assert (frame.color[:, 128, 128] == (0, 0, 255, 255)).all()
    assert_works(wl)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"size": 0}, "size"),
        ({"size": (16, -4)}, "size"),
        ({"size": 12.5}, "size"),
        ({"size": (4, 4, 4)}, "size"),
        ({"outputs": ("colour",)}, "outputs"),
        ({"outputs": ()}, "outputs"),
        ({"camera": np.eye(4)}, "camera"),
    ],
)
def test_a_bad_argument_is_named(hardware, arguments, named):
    with pytest.raises((ValueError, TypeError), match=named):
        hardware.render(scene_of(rectangle()), **arguments)


def test_what_is_not_a_scene_is_refused(hardware):
    with pytest.raises(TypeError, match="scene"):
        hardware.render(42)


def test_an_unknown_rasteriser_or_adapter_is_refused():
    with pytest.raises(ValueError, match="rasterizer"):
        wl.Renderer(rasterizer="fastest")
    with pytest.raises((wl.DeviceError, ValueError), match=r"(?i)adapter"):
        wl.Renderer(adapter="no such adapter")


def test_a_node_scaled_to_nothing_draws_nothing_and_spoils_nothing(renderer):
    scene = still_life()
    scene.add(wl.primitives.sphere(), scale=0)

    assert_alike(*(shoot(renderer, each, corner_camera(), size=32) for each in (scene, still_life())))


def test_a_body_squashed_flat_is_lit_as_a_flat_surface(renderer):
    scene = wl.Scene()
    scene.add(wl.primitives.cube(), scale=(2, 2, 0), material=wl.Material(cull="back"))
    frame = shoot(renderer, scene)

    np.testing.assert_allclose(frame.normal, np.full((16, 16, 3), (0, 0, 1)), atol=1e-3)
    assert_rgb(frame.color, shoot(renderer, scene_of(rectangle())).color[..., :3])


def test_normals_of_no_length_put_no_nan_in_the_outputs(renderer):
    frame = shoot(renderer, scene_of(rectangle(normals=np.zeros((4, 3)))))

    assert frame.mask.all()
    np.testing.assert_allclose(np.linalg.norm(frame.normal, axis=-1), 1, atol=1e-3)


def test_a_texture_on_a_mesh_with_no_uvs_gives_one_of_its_colours(renderer):
    material = unlit(texture=np.full((4, 4, 3), (200, 100, 50), np.uint8))

    assert_rgb(shoot(renderer, scene_of(rectangle(uvs=None), material)).color, (200, 100, 50))
