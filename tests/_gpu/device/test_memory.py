"""Memory is about what the scene needs, and comes back when the user lets go."""

import gc
import sys
import weakref

import numpy as np
import psutil
import pytest
import wgpu

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.isolation import in_fresh_process
from tests.support.staging import RED, rectangle, scene_of, sheet, shoot, unlit
from wgpu_lambert._gpu import drop_watch
from wgpu_lambert._gpu.device import readback
from wgpu_lambert._gpu.textures import atlas


def device_bytes():
    gc.collect()
    return wgpu.diagnostics.object_counts.get_dict()["total"]["resource_mem"]


def row_of_textures(count, side):
    """Squares along x, whose textures have a red of 8 times their number, and green in every other column."""
    scene = wl.Scene(color_space="gamma")
    for index in range(count):
        image = np.zeros((side, side, 3), np.uint8)
        image[..., 0], image[:, ::2, 1] = 8 * index, 200
        scene.add(wl.primitives.quad(), material=unlit(texture=image), position=(index, 0, 0))
    middle = (count - 1) / 2
    return scene, wl.Camera.orthographic((middle, 0, 3), target=(middle, 0, 0), height=1)


@pytest.mark.parametrize("count", [5, 12, 30], ids=["two pages", "four", "more than fit"])
def test_textures_that_pass_one_allocation_are_spread_over_several(each_rasterizer, count, monkeypatch):
    monkeypatch.setattr(atlas, "_PAGE_TEXELS", 5 * 64 * 64)
    renderer, (scene, camera) = wl.Renderer(rasterizer=each_rasterizer), row_of_textures(count, 64)
    reds = 8 * np.arange(count)

    for side, greens in ((64, np.tile([200, 0], 32 * count)), (4, 100)):
        color = shoot(renderer, scene, camera, size=(side * count, side)).color
        assert_rgb(color, np.stack(np.broadcast_arrays(reds.repeat(side), greens, 0), axis=1))
    assert len(renderer._engine._state.resident._materials.atlas.pages) > 1


@pytest.mark.parametrize("count", [1, 3, 21])
def test_textures_take_little_more_than_their_mipmaps_need(count):
    renderer, (scene, camera) = wl.Renderer(), row_of_textures(count, 512)
    shoot(renderer, scene_of(rectangle()), camera)
    before = device_bytes()
    shoot(renderer, scene, camera)

    assert device_bytes() - before < 1.2 * count * 512 * 512 * 4 * 4 / 3


def test_a_renderer_keeps_no_mesh_or_texture_of_earlier_scenes_alive(renderer):
    mesh, material = rectangle(), unlit(texture=np.zeros((4, 4, 3), np.uint8))
    arrays = [weakref.ref(each) for each in (mesh.vertices, mesh.faces, material.texture.pixels)]
    shoot(renderer, scene_of(mesh, material))
    del mesh, material
    for _ in range(2):
        shoot(renderer, scene_of(rectangle()))

    assert [each() for each in arrays] == [None] * 3


def test_a_large_scene_is_freed_as_soon_as_it_is_dropped(each_rasterizer, monkeypatch):
    monkeypatch.setattr(drop_watch, "_WORTH_FREEING", 1 << 20)
    renderer, mesh = wl.Renderer(rasterizer=each_rasterizer), wl.Mesh(*sheet(300))
    vertices, before = weakref.ref(mesh.vertices), device_bytes()
    renderer.render(mesh, size=8)
    assert device_bytes() > before + mesh.faces.nbytes  # kept for the next call, though its scene is gone

    del mesh

    assert vertices() is None
    assert device_bytes() < before + (1 << 16)
    assert shoot(renderer, scene_of(rectangle())).mask.all()


def test_dropped_frames_are_freed_without_another_render(each_rasterizer):
    renderer, scene = wl.Renderer(rasterizer=each_rasterizer), scene_of(rectangle())
    shoot(renderer, scene, size=256, outputs=("color",))
    before = device_bytes()
    frames = [shoot(renderer, scene, size=256, outputs=("color",)) for _ in range(200)]
    size = frames[0].color.nbytes
    del frames

    assert device_bytes() - before < 20 * size


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@in_fresh_process
def test_after_frames_have_filled_the_memory_the_very_next_render_works():
    import resource

    if wl.Renderer().info.kind != "cpu":
        return  # a GPU's memory is not the process's
    scene, held = scene_of(rectangle(), unlit(RED)), []
    shoot(wl, scene, size=1024)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (500 << 20), -1))

    with pytest.raises((wl.DeviceError, MemoryError)):
        while True:
            held.append(shoot(wl, scene, size=1024))
    held.clear()

    assert_rgb(shoot(wl, scene, size=1024).color, (255, 0, 0))


def test_a_render_that_runs_out_of_memory_frees_all_that_it_took(each_rasterizer, monkeypatch):
    def refuse(*arguments):
        raise wgpu.GPUOutOfMemoryError("Not enough memory left.")

    renderer, before = wl.Renderer(rasterizer=each_rasterizer), device_bytes()
    scene, camera = row_of_textures(4, 512)
    with monkeypatch.context() as patch, pytest.raises(wl.DeviceError, match="out of memory") as held:
        patch.setattr(readback.Readback, "take", refuse)
        shoot(renderer, scene, camera)

    assert held.value.__traceback__ is not None
    assert device_bytes() < before + (1 << 16)
    assert_rgb(shoot(renderer, scene_of(rectangle(), unlit(RED))).color, (255, 0, 0))
