"""Fixtures that render for real: no device is mocked, and a missing adapter is a failure."""

import os
from functools import cache

import pytest

import wgpu_lambert as wl

pytest.register_assert_rewrite("tests.support.comparing")


@cache
def open_renderer(rasterizer):
    # Kept for the whole run, since a software adapter compiles each shader slowly.
    return wl.Renderer(rasterizer=rasterizer)


def can_test_compute():
    return os.environ.get("WGPU_LAMBERT_CORE_ONLY") != "1" and open_renderer("hardware").info.compute


def pytest_generate_tests(metafunc):
    if "each_rasterizer" in metafunc.fixturenames:
        metafunc.parametrize(
            "each_rasterizer", ["hardware", "compute"] if can_test_compute() else ["hardware"]
        )


@pytest.fixture
def renderer(each_rasterizer):
    """A renderer forced to each rasteriser that the adapter can run, in turn."""
    return open_renderer(each_rasterizer)


@pytest.fixture
def hardware():
    """The hardware rasteriser, which alone draws blended surfaces, points and lines."""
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
