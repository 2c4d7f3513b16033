"""Importing and using the library leaves its host's cffi, logging, wgpu, OpenGL and environment alone."""

import ctypes
import logging
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import wgpu
from wgpu.backends.wgpu_native import extras, ffi

import wgpu_lambert as wl
from tests.support.isolation import in_fresh_process, run_python
from tests.support.staging import corner_camera, shoot, still_life


def host_state():
    logger = logging.getLogger("wgpu")
    # A child inherits the C environment, which `os.putenv` changes without `os.environ` showing it.
    child = subprocess.check_output(
        [sys.executable, "-S", "-c", "import os; print(sorted(os.environ.items()))"]
    )
    return {
        "parser": (ffi._parser, set(vars(ffi._parser)), dict(vars(type(ffi._parser)))),
        "declarations": dict(ffi._parser._declarations),
        "logger": (logger.level, logger.disabled, logger.propagate, [*logger.filters], [*logger.handlers]),
        "environment": (dict(os.environ), child),
    }


def render():
    assert shoot(wl, still_life(), corner_camera()).mask.any()


@in_fresh_process
def test_cffis_parser_wgpus_logger_and_the_environment_stay_as_they_were():
    assert "wgpu_lambert._gpu.device.native" not in sys.modules
    os.environ.pop("XDG_RUNTIME_DIR", None)
    before = host_state()

    assert wl.Renderer
    assert host_state() == before
    render()
    assert host_state() == before


def adapters_after(code):
    """Return the adapters that wgpu-py lists in a fresh process that has run `code`."""
    listing = "import wgpu; print([each.summary for each in wgpu.gpu.enumerate_adapters_sync()])"
    return subprocess.check_output([sys.executable, "-c", f"{code}\n{listing}"], text=True).splitlines()[-1]


def test_other_users_of_wgpu_find_the_same_adapters_after_a_render():
    rendering = "import wgpu_lambert as wl; wl.render(wl.primitives.cube(), size=8)"

    assert adapters_after(rendering) == adapters_after("")


def instance_options():
    """Return a list that gets the options of each attempt to create wgpu's instance with any."""
    calls, create = [], extras.get_wgpu_instance
    extras.get_wgpu_instance = lambda extras: (calls.append(extras), create(extras))
    return calls


@in_fresh_process
def test_neither_the_library_nor_a_call_of_main_sets_options_on_wgpus_instance():
    from wgpu_lambert.cli import main

    options = instance_options()

    assert main(["adapters"]) == 0
    render()

    assert options == []


@in_fresh_process
def test_the_command_starts_wgpu_without_opengl():
    import runpy

    options, sys.argv = instance_options(), ["wgpu-lambert", "adapters"]

    with pytest.raises(SystemExit, match="0"):
        runpy.run_module("wgpu_lambert", run_name="__main__")

    assert len(options) == 1
    assert "OpenGL" not in [each.info["backend_type"] for each in wgpu.gpu.enumerate_adapters_sync()]


@in_fresh_process
def test_a_claimed_process_renders_even_if_wgpu_refuses_the_options():
    from wgpu_lambert._gpu.device.process import claim_process

    wgpu.gpu.enumerate_adapters_sync()  # Once the instance exists, wgpu takes no options for it.
    claim_process()

    render()


@pytest.mark.skipif(sys.platform != "linux", reason="needs EGL")
def test_the_hosts_opengl_context_stays_current():
    if "OpenGL" not in adapters_after(""):
        pytest.skip("this machine has no OpenGL driver")
    run_python(f"from {__name__} import render_with_a_current_context as run; run()")


def render_with_a_current_context():
    surfaceless, opengl_es, client_version, end = 0x31DD, 0x30A0, 0x3098, 0x3038
    egl, handle = ctypes.CDLL("libEGL.so.1"), ctypes.c_void_p
    for function in (egl.eglGetPlatformDisplay, egl.eglCreateContext, egl.eglGetCurrentContext):
        function.restype = handle
    display = handle(egl.eglGetPlatformDisplay(surfaceless, None, None))
    assert egl.eglInitialize(display, None, None) and egl.eglBindAPI(opengl_es)
    context = egl.eglCreateContext(display, None, None, (ctypes.c_int * 3)(client_version, 2, end))
    assert context and egl.eglMakeCurrent(display, None, None, handle(context))

    render()

    assert (egl.eglGetCurrentContext(), egl.eglQueryAPI()) == (context, opengl_es)


def test_opening_a_device_hides_only_its_own_warnings(monkeypatch, caplog):
    from wgpu_lambert._gpu.device import adapters, native

    logger, real = logging.getLogger("wgpu"), native.libf

    def request_device(*arguments):
        logger.warning("ours")
        logger.error("an error")
        other = threading.Thread(target=logger.warning, args=("another thread's",))
        other.start()
        other.join()
        real.wgpuAdapterRequestDevice(*arguments)

    adapter = adapters.find_adapters()[wl.adapters()[0]]
    calls = SimpleNamespace(**vars(real) | {"wgpuAdapterRequestDevice": request_device})
    monkeypatch.setattr(native, "libf", calls)
    native.open_device(adapter, [], {}, lambda: None)
    logger.warning("a later one")

    assert caplog.messages == ["an error", "another thread's", "a later one"]


@in_fresh_process
def test_the_c_types_resolved_together_are_those_that_cffi_finds_one_by_one():
    from wgpu_lambert._gpu.device import c_types

    c_types.resolve_c_types()

    for name in c_types.TYPE_NAMES:
        together = ffi._parsed_types.pop(name)
        ffi.typeof(name)
        assert ffi._parsed_types[name] == together


@in_fresh_process
def test_a_first_render_parses_c_only_once(each_rasterizer):
    known = set(ffi._parsed_types)

    renderer = wl.Renderer(rasterizer=each_rasterizer)
    for antialias in (False, True):
        shoot(renderer, still_life(), corner_camera(), antialias=antialias)

    from wgpu_lambert._gpu.device.c_types import TYPE_NAMES

    parsed = set(ffi._parsed_types) - known - set(TYPE_NAMES)
    assert [name for name in parsed if not name.startswith("void(*)(")] == [], "add these to c_types.py"
