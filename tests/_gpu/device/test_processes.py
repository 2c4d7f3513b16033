"""Long runs, threads, worker processes and very large pictures. WGPU_LAMBERT_SOAK=1 runs the long forms."""

import gc
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import wgpu

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_rgb
from tests.support.isolation import in_fresh_process, run_python
from tests.support.staging import (
    RED,
    corner_camera,
    pixel_camera,
    rectangle,
    ring_eyes,
    scene_of,
    sheet,
    shoot,
    short_or_long,
    still_life,
    unlit,
)

MEGABYTE = 2**20


def memory_in_use():
    """Return the process's resident bytes, the GPU's bytes, and the number of GPU objects."""
    gc.collect()
    gpu = wgpu.diagnostics.object_counts.get_dict()["total"]
    return np.array([psutil.Process().memory_info().rss, gpu["resource_mem"], gpu["count"]])


def assert_levels_off(work, rounds):
    for _ in range(max(2, rounds // 3)):
        work()
    settled = memory_in_use()
    for _ in range(rounds - rounds // 3):
        work()
    host, gpu, objects = memory_in_use() - settled

    assert host < 64 * MEGABYTE
    assert gpu < 4 * MEGABYTE
    assert objects < 20


def test_a_fresh_process_with_no_display_and_no_settings_renders():
    # These say where the system and its driver are installed, which no program can do without.
    needed = ("SYSTEMROOT", "VK_DRIVER_FILES", "VK_ICD_FILENAMES")
    run_python(
        "import wgpu_lambert as wl\n"
        "scene = wl.Scene()\n"
        "scene.add(wl.primitives.cube())\n"
        "assert wl.render(scene).color[256, 256, 3] == 255",
        environment={name: os.environ[name] for name in needed if name in os.environ},
    )


def test_memory_levels_off_as_nodes_come_and_go(renderer):
    scene = wl.Scene()

    def add_render_remove():
        vertices, faces = sheet(40)
        mesh = wl.Mesh(vertices, faces, uvs=vertices[:, :2])
        node = scene.add(mesh, material=unlit(RED, texture=np.full((256, 256, 3), 255, np.uint8)))
        assert_rgb(shoot(renderer, scene).color, (255, 0, 0))
        node.remove()

    assert_levels_off(add_render_remove, short_or_long(45, 300))


def test_memory_levels_off_as_renderers_are_made_and_dropped(each_rasterizer):
    def make_and_drop():
        assert shoot(wl.Renderer(rasterizer=each_rasterizer), scene_of(rectangle()), size=256).mask.all()

    assert_levels_off(make_and_drop, short_or_long(3, 300))


def test_the_last_of_many_small_renders_is_as_right_as_the_first(renderer):
    scene, camera = still_life(), corner_camera()
    first = shoot(renderer, scene, camera, size=8)

    def render_again():
        assert np.array_equal(shoot(renderer, scene, camera, size=8).color, first.color)

    assert_levels_off(render_again, short_or_long(300, 200_000))
    assert_identical(shoot(renderer, scene, camera, size=8), first)


@pytest.mark.parametrize("sharing", [True, False], ids=["one renderer", "a renderer each"])
@in_fresh_process
def test_four_threads_get_the_frames_that_one_would(each_rasterizer, sharing):
    shared, scene = wl.Renderer(rasterizer=each_rasterizer), still_life()
    cameras = wl.Camera.look_at(ring_eyes(short_or_long(8, 200)))

    def render_all(renderer, thread):
        own_scene = still_life(scale=1 + thread / 10) if thread % 2 else scene
        return [shoot(renderer, own_scene, camera, size=12 + thread) for camera in cameras]

    def work(thread):
        return render_all(shared if sharing else wl.Renderer(rasterizer=each_rasterizer), thread)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(4)))

    for thread, frames in enumerate(results):
        for frame, alone in zip(frames, render_all(shared, thread), strict=True):
            assert_identical(frame, alone)


def render_in_worker():
    return wl.render(still_life(), corner_camera(), size=16).color


def from_a_worker(start_method):
    with multiprocessing.get_context(start_method).Pool(1) as pool:
        return pool.apply_async(render_in_worker).get(timeout=90)


@in_fresh_process
def test_workers_match_their_parent_or_say_to_spawn():
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    pictures = [from_a_worker("fork")] if can_fork else []
    expected = render_in_worker()
    pictures.append(from_a_worker("spawn"))
    if can_fork:
        try:
            pictures.append(from_a_worker("fork"))
        except wl.DeviceError as error:
            assert "spawn" in str(error)

    for picture in (*pictures, render_in_worker()):
        np.testing.assert_array_equal(picture, expected)


def test_closing_one_renderer_leaves_a_shared_scene_to_the_other(renderer, each_rasterizer):
    scene = still_life()
    with wl.Renderer(rasterizer=each_rasterizer) as other:
        shoot(renderer, scene, corner_camera())
        expected = shoot(other, scene, corner_camera())

    assert_identical(shoot(renderer, scene, corner_camera()), expected)


def assert_ramp_is_right(renderer, width, height):
    """Draw a sloping, shaded rectangle that leaves a margin of one pixel."""
    colors = [(0.0, 0, 1), (1.0, 0, 1), (1.0, 1, 1), (0.0, 1, 1)]
    flat = rectangle(1, width - 1, 1 - height, -1)
    ramp = wl.Mesh(flat.vertices + np.outer([0, 1, 1, 0], (0, 0, 2)), flat.faces, colors=colors)
    scene = scene_of(ramp, unlit(), color_space="gamma")
    frame = renderer.render(scene, pixel_camera(width, height), (width, height), ("color", "depth"), False)

    across, down = ((np.arange(count - 2) + 0.5) / (count - 2) for count in (width, height))
    color, depth = frame.color[1:-1, 1:-1], frame.depth[1:-1, 1:-1]
    assert np.count_nonzero(frame.depth) == np.count_nonzero(frame.color[..., 3]) == depth.size
    assert np.abs(depth - (5 - 2 * across).astype(np.float32)).max() < 1e-3
    assert np.abs(color[..., 0] - np.rint(255 * across).astype(np.int16)).max() <= 1
    assert np.abs(color[..., 1] - np.rint(255 * (1 - down[:, None])).astype(np.int16)).max() <= 1


def test_a_very_large_picture_is_right(renderer):
    side = short_or_long(1500, 4096)
    assert_ramp_is_right(renderer, side, side)


@pytest.mark.parametrize("wide", [True, False], ids=["wide", "tall"])
def test_a_picture_beyond_the_texture_limit_is_right(renderer, wide):
    length = renderer.device.limits["max-texture-dimension-2d"] + 100
    assert_ramp_is_right(renderer, *((length, 6) if wide else (6, length)))
