"""Large results take the memory of those just dropped, and never that of any still in use."""

import time
import weakref

import numpy as np

from wgpu_lambert._gpu.device.host_memory import copy_into, new_array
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
