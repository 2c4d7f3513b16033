"""Large results take the memory of those just dropped, and never that of any still in use."""

import time
import weakref

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.staging import rectangle, scene_of
from wgpu_lambert._gpu.device import readback
from wgpu_lambert._gpu.device.host_memory import copy_into, new_array
from wgpu_lambert._gpu.job import RenderJob
from wgpu_lambert._util.lent_memory import lent_memory_of

SHAPE = (9, 1024, 1024)


def test_memory_is_reused_only_when_its_last_slice_has_gone():
    first = new_array(SHAPE, np.float32)
    address, row = first.ctypes.data, first[0, 0]
    del first
    second = new_array(SHAPE, np.float32)

    assert second.ctypes.data != address
    del row
    assert new_array((*SHAPE, 4), np.uint8).ctypes.data == address


def test_memory_that_nothing_takes_is_freed_by_itself():
    block = weakref.ref(lent_memory_of(new_array(SHAPE, np.int32)).owner)
    deadline = time.monotonic() + 30
    while block() is not None and time.monotonic() < deadline:
        time.sleep(0.05)

    assert block() is None


def test_a_copy_on_threads_is_whole():
    source = np.arange(np.prod(SHAPE), dtype=np.int32).reshape(SHAPE)

    np.testing.assert_array_equal(copy_into(new_array(SHAPE, np.int32), source), source)
    np.testing.assert_array_equal(
        copy_into(np.empty((1, 9216, 1024), np.int32), source.reshape(1, -1, 1024)).ravel(), source.ravel()
    )


@pytest.mark.also_as_on_a_gpu
def test_a_render_of_many_batches_is_whole_and_never_shares_memory_with_one_that_is_held(
    renderer, monkeypatch
):
    monkeypatch.setattr(readback, "_HUGE_BYTES", 1 << 20)
    monkeypatch.setattr(RenderJob, "_views_per_batch", 16)

    def depths(lift):
        cameras = wl.Camera.orthographic(np.outer(np.arange(70) + lift, (0, 0, 1)), height=1)
        return renderer.render(scene_of(rectangle()), cameras, 64, "depth").depth

    held = depths(1)[35:]
    for lift in (2, 3, 4):
        np.testing.assert_allclose(depths(lift).T, np.tile(np.arange(70) + lift, (64, 64, 1)), rtol=1e-5)
    np.testing.assert_allclose(held.T, np.tile(np.arange(35, 70) + 1, (64, 64, 1)), rtol=1e-5)
    if renderer.last_rasterizer == "compute" and not renderer._engine.gpu.is_cpu:
        assert isinstance(lent_memory_of(held).owner, readback.Staging)
