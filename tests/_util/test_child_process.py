"""A child process answers, fails with a reason, and is replaced, from any kind of parent."""

import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from wgpu_lambert._util.child_process import ChildCancelled, ChildLost, ChildProcess, limit_address_space

PATIENCE = 120  # seconds


@pytest.fixture
def child():
    with ChildProcess() as started:
        yield started


def code(text):
    return partial(exec, text, {})


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_process_serves_every_call_and_outlasts_an_error(child):
    first = child.call(os.getpid, PATIENCE)

    with pytest.raises(FileNotFoundError) as caught:
        child.call(partial(os.stat, "no such file"), PATIENCE)

    assert caught.value.filename == "no such file"
    assert child.call(os.getpid, PATIENCE) == first != os.getpid()


def test_messages_may_be_larger_than_a_pipe(child):
    assert child.call(partial(bytes.upper, b"a\n" * 2_000_000), PATIENCE) == b"A\n" * 2_000_000


def test_nothing_that_is_printed_gets_into_a_reply(child, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('early', end='', flush=True); print('buffered')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    assert child.call(partial(os.write, 1, b"as a driver does\n"), PATIENCE) == 17
    assert child.call(partial(print, "as Python does", flush=True), PATIENCE) is None


def test_nothing_is_imported_from_the_current_folder(child, tmp_path, monkeypatch):
    for name in ("sitecustomize", "pickle", "colorsys"):
        (tmp_path / f"{name}.py").write_text("import os; os._exit(7)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])

    assert child.call(code("import colorsys"), PATIENCE) is None


def test_a_death_is_explained_and_the_next_call_gets_a_new_process(child):
    with pytest.raises(ChildLost, match=r"^its process died with exit status 3$"):
        child.call(partial(os._exit, 3), PATIENCE)

    assert child.call(partial(abs, -1), PATIENCE) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("name", "ending"), [("SIGTERM", "SIGTERM$"), ("SIGKILL", "SIGKILL, .* memory$")])
def test_a_signal_is_named(child, name, ending):
    with pytest.raises(ChildLost, match=ending):
        child.call(partial(signal.raise_signal, getattr(signal, name)), PATIENCE)


def test_a_child_that_left_while_idle_is_replaced_without_an_error(child):
    child.call(code("from wgpu_lambert._util import child_main; child_main._IDLE_SECONDS = 0.01"), PATIENCE)
    child._process.wait(PATIENCE)

    assert child.call(partial(abs, -1), PATIENCE) == 1


def test_a_timeout_kills_the_child_and_what_it_started(child):
    process = psutil.Process(child.call(os.getpid, PATIENCE))
    sleeper = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
    child.call(code(f"import subprocess, sys; sys.sleeper = {sleeper}"), PATIENCE)
    family = [process, *process.children(recursive=True)]

    with pytest.raises(TimeoutError, match=r"after 0\.2 s"):
        child.call(partial(time.sleep, 600), 0.2)

    assert len(family) > 1
    deadline = time.monotonic() + PATIENCE
    while not all(map(is_gone, family)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_child_that_holds_too_much_is_killed(child):
    with pytest.raises(ChildLost, match=r"limit of 0\.1 GB"):
        child.call(code("import time; held = b'x' * 150_000_000; time.sleep(600)"), PATIENCE, memory=1e8)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_an_allocation_past_the_address_space_fails(child):
    child.call(partial(limit_address_space, 1 << 29), PATIENCE)

    with pytest.raises(MemoryError):
        child.call(partial(bytearray, 1 << 29), PATIENCE, memory=math.inf)


def test_another_thread_can_cancel(child):
    threading.Timer(0.2, child.cancel).start()

    with pytest.raises(ChildCancelled):
        child.call(partial(time.sleep, 600), PATIENCE)


def test_a_daemon_may_have_a_child_and_stays_a_daemon(child, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)

    assert child.call(partial(abs, -1), PATIENCE) == 1
    assert multiprocessing.current_process().daemon


@pytest.mark.skipif(sys.platform == "win32", reason="closes a descriptor as a Unix daemon does")
def test_a_script_with_no_guard_and_no_standard_error_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "import functools, os\n"
        "from wgpu_lambert._util.child_process import ChildProcess\n"
        "os.close(2)\n"
        "with ChildProcess() as child:\n"
        "    print(child.call(functools.partial(os.write, 2, b'noise'), 120))\n"
    )

    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "5\n")
