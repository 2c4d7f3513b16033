"""Datasets under hangs, crashes and kills, here and on a real Dask cluster."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager

import distributed
import psutil
import pytest

import wgpu_lambert as wl
from tests.support.small_models import contents, write_box
from wgpu_lambert.dataset.run import render_dataset

WINDOWS = sys.platform == "win32"
SETTINGS = {"views": 2, "size": 24, "outputs": ("color", "depth"), "layout": "random"}
OPTIONS = ["--views", "2", "--size", "24", "--outputs", "color,depth", "--layout", "random"]

# Python runs this in each new process. It makes opening a file of a certain name go wrong in earnest.
TRAPS = """
import ctypes, os, sys, time

FLAGS = os.path.dirname(__file__)

def hang():
    if sys.platform == "linux":  # Only there does the kernel end an orphan that holds the GIL.
        ctypes.PyDLL(None).sleep(600)
    time.sleep(600)

def first_time(name):
    try:
        os.mkdir(os.path.join(FLAGS, name))
    except FileExistsError:
        return False
    return True

def trap(event, arguments):
    if event == "import" and arguments[0] == "wgpu" and os.path.exists(os.path.join(FLAGS, "slow-start")):
        if not first_time("quick"):
            time.sleep(600)
    if event != "open":
        return
    name = os.path.basename(str(arguments[0]))
    if name == "hangs.obj":
        hang()
    elif name == "crashes.obj" or (name == "unlucky.obj" and first_time("unlucky")):
        os.kill(os.getpid(), 9)
    elif name == "greedy.obj":
        hoard = b"x" * 1_200_000_000
        time.sleep(600)
    elif name == "fills.obj":
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2400, 2400))  # 32 bytes short of a depth map
    elif name == "huge.obj":
        bytearray(1 << 60)
    elif name.endswith(".open") and os.path.exists(os.path.join(FLAGS, "stall-sixth-model")):
        if not any(map(first_time, "12345")) and first_time("stall"):
            os.mkdir(os.path.join(FLAGS, f"stalled-{os.getpid()}"))
            hang()
    elif name == "cameras.json" and "w" in str(arguments[1]):
        # The third model stalls with its pictures written, if the test asks for that.
        if os.path.exists(os.path.join(FLAGS, "armed")) and not first_time("one") and not first_time("two"):
            if first_time("stall"):
                os.mkdir(os.path.join(FLAGS, f"stalled-{os.getpid()}"))
                hang()

sys.addaudithook(trap)
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for index in range(6):
        write_box(folder / f"set{index % 2}" / f"{index}.obj", high=(1, 2, 1 + index))
    return folder


def lasting_contents(folder):
    return {name: data for name, data in contents(folder).items() if not name.endswith(".unflushed.json")}


@pytest.fixture(scope="module")
def undisturbed(models, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert render_dataset(models, out, **SETTINGS).rendered == 6
    return lasting_contents(out)


@pytest.fixture
def traps(tmp_path, monkeypatch):
    folder = tmp_path / "traps"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(TRAPS)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def stalled_worker(traps):
    flag = wait_for(lambda: next(traps.glob("stalled-*"), None))
    return psutil.Process(int(flag.name.removeprefix("stalled-")))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def dataset_command(models, out, *more, **options):
    return running("wgpu_lambert", "dataset", models, "-o", out, *OPTIONS, *more, **options)


@contextmanager
def cluster(tmp_path, workers):
    """Yield the address of a scheduler on loopback, whose workers are started as the manual says."""
    file = tmp_path / "scheduler.json"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with running("dask", "scheduler", *local, "--port", 0, "--scheduler-file", file):
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        options = ("--nworkers", workers, "--nthreads", 1, "--local-directory", tmp_path)
        with running("dask", "worker", address, *local, *options) as nannies:
            try:
                with distributed.Client(address, set_as_default=False) as client:
                    client.wait_for_workers(workers, timeout=120)
                yield address
            finally:
                for child in psutil.Process(nannies.pid).children(recursive=True):
                    if not is_gone(child):
                        child.kill()


def test_each_bad_model_is_recorded_with_its_reason_and_the_rest_go_on(tmp_path, traps):
    folder, out = tmp_path / "models", tmp_path / "out"
    for name in ("crashes", "fine", "greedy", "huge", "unlucky"):
        write_box(folder / f"{name}.obj")
    (folder / "dangling.stl").symlink_to("nowhere")

    report = render_dataset(folder, out, **SETTINGS, workers=2, memory=1.0)

    assert report.rendered == 2
    assert sorted(path.name for path in out.iterdir() if path.is_dir()) == ["fine.obj", "unlucky.obj"]
    assert list(report.failed) == ["crashes.obj", "dangling.stl", "greedy.obj", "huge.obj"]
    assert ("process died" if WINDOWS else "SIGKILL") in report.failed["crashes.obj"]
    assert ("cannot find" if WINDOWS else "No such file") in report.failed["dangling.stl"]
    assert "limit of 1 GB" in report.failed["greedy.obj"]
    assert "memory" in report.failed["huge.obj"]
    lines = map(json.loads, (out / "failures.jsonl").read_text().splitlines())
    assert [(line["model"], line["reason"]) for line in lines] == list(report.failed.items())


def test_a_model_that_hangs_times_out_and_the_rest_go_on(tmp_path, traps):
    for name in ("a", "hangs", "z"):
        write_box(tmp_path / "models" / f"{name}.obj")

    report = render_dataset(tmp_path / "models", tmp_path / "out", 1, 8, "mask", workers=1, timeout=8)

    assert (report.rendered, report.failed) == (2, {"hangs.obj": "timed out after 8 s"})


def test_workers_that_are_slow_to_start_hold_up_no_model_and_are_ended(models, undisturbed, tmp_path, traps):
    (traps / "slow-start").touch()
    before = psutil.Process().children()

    report = render_dataset(models, tmp_path / "out", **SETTINGS, workers=3)

    assert (report.rendered, report.failed) == (6, {})
    assert lasting_contents(tmp_path / "out") == undisturbed
    assert psutil.Process().children() == before


def test_no_device_stops_the_run_instead_of_failing_every_model(models, tmp_path, monkeypatch):
    monkeypatch.setenv("WGPU_LAMBERT_ADAPTER", "no-such-card")

    with pytest.raises(wl.DeviceError, match="no-such-card"):
        render_dataset(models, tmp_path, **SETTINGS)
    assert not (tmp_path / "failures.jsonl").exists()


@pytest.mark.skipif(WINDOWS, reason="needs a limit on the size of files")
def test_a_disk_that_fills_stops_the_run_and_leaves_the_old_folder(tmp_path, traps):
    folder, out = tmp_path / "models", tmp_path / "out"
    write_box(folder / "first.obj")
    render_dataset(folder, out, **SETTINGS)
    write_box((folder / "first.obj").rename(folder / "fills.obj"), high=(1, 2, 3))
    before = lasting_contents((out / "first.obj").rename(out / "fills.obj"))

    with pytest.raises(OSError) as caught:
        render_dataset(folder, out, **SETTINGS)

    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(out.resolve()))
    assert lasting_contents(out / "fills.obj") == before
    assert not (out / "failures.jsonl").exists()


def test_a_killed_run_leaves_no_workers_and_resumes_to_the_same_files(models, undisturbed, tmp_path, traps):
    out = tmp_path / "out"
    (traps / "armed").touch()
    with dataset_command(models, out, "--workers", 1) as command:
        stalled_worker(traps)
        with pytest.raises(ValueError, match="another run"):
            render_dataset(models, out, **SETTINGS)
        children = psutil.Process(command.pid).children(recursive=True)
        command.kill()
        wait_for(lambda: all(map(is_gone, children)))
    finished = {path: path.stat().st_mtime_ns for path in out.glob("set*/*/[!.]*")}
    assert len(finished) == 2 * 5  # whole models only

    report = render_dataset(models, out, **SETTINGS)

    assert (report.skipped, report.rendered, report.failed) == (2, 4, {})
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert lasting_contents(out) == undisturbed


def members_in(folder):
    """Return the name and the bytes of each file in the shards, sorted."""
    members = []
    for path in folder.glob("*.tar"):
        with tarfile.open(path) as shard:
            members += [(member.name, shard.extractfile(member).read()) for member in shard]
    return sorted(members)


def test_a_killed_run_of_shards_keeps_every_finished_model_once(models, undisturbed, tmp_path, traps):
    out, shards = tmp_path / "out", ("--format", "webdataset", "--shard-size", 0.03)
    (traps / "stall-sixth-model").touch()
    with dataset_command(models, out, "--workers", 1, *shards) as command:
        worker = stalled_worker(traps)
        wait_for(lambda: sum(path.read_text().count("\n") for path in out.glob(".shards/*.journal")) == 2)
        command.kill()
        wait_for(lambda: is_gone(worker))
    assert len(members_in(out)) == 3 * 6  # Two more models are finished, but their shard is not full.

    report = render_dataset(models, out, **SETTINGS, format="webdataset", workers=1)

    assert (report.skipped, report.rendered) == (5, 1)
    pictures = [data for name, data in undisturbed.items() if name.endswith((".png", ".npy"))]
    assert sorted(data for name, data in members_in(out) if not name.endswith(".json")) == sorted(pictures)


@pytest.mark.skipif(WINDOWS, reason="Ctrl-C would reach every process on the console")
def test_ctrl_c_ends_a_run_quietly_even_if_a_worker_hangs(models, tmp_path, traps):
    (traps / "armed").touch()
    options = {"start_new_session": True, "stderr": subprocess.PIPE, "text": True}
    with dataset_command(models, tmp_path / "out", "--workers", 1, **options) as command:
        worker = stalled_worker(traps)
        os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        errors = command.communicate(timeout=60)[1]

    assert command.returncode == 130
    assert "Traceback" not in errors and "Warning" not in errors
    assert is_gone(worker)
    assert not list((tmp_path / "out").glob(".partial*"))


def test_a_cluster_that_loses_a_worker_gives_the_same_files(models, undisturbed, tmp_path, traps):
    out = tmp_path / "out"
    (traps / "armed").touch()
    with (
        cluster(tmp_path, workers=2) as address,
        dataset_command(models, out, "--scheduler", address) as command,
    ):
        renderer = stalled_worker(traps)
        dask_worker = renderer.parent()
        assert dask_worker.pid != command.pid
        dask_worker.kill()

        assert command.wait(timeout=240) == 0
        assert is_gone(renderer)
        assert lasting_contents(out) == undisturbed

        for name in ("crashes", "fine"):
            write_box(tmp_path / "more" / f"{name}.obj")
        report = render_dataset(tmp_path / "more", tmp_path / "more-out", **SETTINGS, scheduler=address)
        assert (report.rendered, list(report.failed)) == (1, ["crashes.obj"])

        def setup(scene, rng):
            return wl.Camera.orbit(scene, 2, azimuth=rng.uniform(0, 360))

        sharded = {"setup": setup, "format": "webdataset", "shard_size": 0.02, **SETTINGS}
        assert render_dataset(models, tmp_path / "shards", **sharded, scheduler=address).rendered == 6
        render_dataset(models, tmp_path / "local", **sharded, workers=1)
        assert members_in(tmp_path / "shards") == members_in(tmp_path / "local")
        assert render_dataset(models, tmp_path / "shards", **sharded).skipped == 6


def test_a_scheduler_that_does_not_answer_is_named(models, tmp_path):
    import dask

    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ValueError, match=f"cannot reach a Dask scheduler at {address}"):
            render_dataset(models, tmp_path, **SETTINGS, scheduler=address)


def test_a_scheduler_without_dask_says_what_to_install(models, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)

    with pytest.raises(ImportError, match=r"wgpu-lambert\[dask\]"):
        render_dataset(models, tmp_path, **SETTINGS, scheduler="unused")
