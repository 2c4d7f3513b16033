"""Fixtures that render for real: no device is mocked, and a missing adapter is a failure."""

import os
from functools import cache

import pytest

import wgpu_lambert as wl
from wgpu_lambert._gpu.device.gpu import Gpu
from wgpu_lambert._gpu.engine import Engine

pytest.register_assert_rewrite("tests.support.comparing")


@cache
def open_renderer(rasterizer):
    # Kept for the whole run, since a software adapter compiles each shader slowly.
    return wl.Renderer(rasterizer=rasterizer)


def can_test_compute():
    return os.environ.get("WGPU_LAMBERT_CORE_ONLY") != "1" and open_renderer("hardware").info.compute


@cache
def open_as_on_a_gpu():
    """The compute rasteriser with a GPU's kernels and tuning, on a software adapter's second device."""
    renderer = wl.Renderer(rasterizer="compute")
    gpu = Gpu(renderer.info, core_only=False)
    gpu.is_cpu = False
    renderer._engine = Engine(gpu, "compute")
    return renderer


def pytest_generate_tests(metafunc):
    names = ["hardware", "compute"] if can_test_compute() else ["hardware"]
    if "renderer" in metafunc.fixturenames:
        ways = [pytest.param(name, False, id=name) for name in names]
        is_marked = metafunc.definition.get_closest_marker("also_as_on_a_gpu")
        if is_marked and "compute" in names and open_renderer("hardware").info.kind == "cpu":
            ways.append(pytest.param("compute", True, id="compute as on a GPU"))
        metafunc.parametrize(("each_rasterizer", "as_on_a_gpu"), ways)
    elif "each_rasterizer" in metafunc.fixturenames:
        metafunc.parametrize("each_rasterizer", names)


@pytest.fixture
def renderer(each_rasterizer, as_on_a_gpu):
    """A renderer forced to each rasteriser that the adapter can run, in turn."""
    return open_as_on_a_gpu() if as_on_a_gpu else open_renderer(each_rasterizer)


@pytest.fixture
def hardware():
    """The hardware rasteriser."""
    return open_renderer("hardware")


@pytest.fixture
def compute():
    """The compute rasteriser. The test is skipped where there is none."""
    if not can_test_compute():
        pytest.skip("this device has no compute rasteriser")
    return open_renderer("compute")


@pytest.fixture
def automatic():
    """A renderer that picks its own rasteriser."""
    return open_renderer("auto")
