"""A worker process that may hang, exhaust memory or die without taking its caller along."""

import contextlib
import ctypes
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from pathlib import Path
from typing import Any, TypeVar

import loky
import psutil

from .._util.machine import tightest_memory, usable_cores

T = TypeVar("T")

_POLL_SECONDS = 0.1
_IDLE_SECONDS = 120  # A cluster gets its GPU memory back even if the client was killed.
_PR_SET_PDEATHSIG = 1
_ENVIRONMENT = {
    # Every core has a worker already.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # loky would restart a worker, and reopen its device, after every large model.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
    # The current folder may be full of downloads: import nothing from it while starting.
    "PYTHONSAFEPATH": "1",
}


class WorkerLost(Exception):
    """The process died, or was stopped for the memory it took."""


class IsolatedWorker:
    """One spawned process, started on demand and again after it is lost.

    A pool of several breaks as a whole when one dies, and cannot tell whose task was to blame.
    loky, unlike multiprocessing, does not run the caller's script again, so that needs no guard.
    """

    def __init__(self) -> None:
        self._executor: Any = None
        self._cancelled = threading.Event()
        self._busy = threading.RLock()

    def call(self, function: Callable[[], T], timeout: float, memory: float | None = None) -> T:
        """Return function() as run in the process, or raise what it raised.

        Raises TimeoutError after `timeout` seconds, and WorkerLost if the process dies, holds more
        than `memory` bytes, or is a heavy one while the machine runs short.
        """
        with self._busy:
            if self._executor is None:
                self._executor = _start_executor()
            try:
                process = psutil.Process(self._await(self._executor.submit(os.getpid), float("inf")))
                return self._await(self._executor.submit(function), timeout, process, memory)
            except (loky.BrokenProcessPool, psutil.NoSuchProcess) as error:
                self.stop()
                raise WorkerLost(_cause_of_death(error)) from None

    def stop(self) -> None:
        """Kill the process; the next call starts another."""
        with self._busy:
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
                self._executor = None

    def cancel(self) -> None:
        """From any thread, make the running call and later ones raise CancelledError."""
        self._cancelled.set()

    def _await(
        self,
        future: "Future[T]",
        timeout: float,
        process: psutil.Process | None = None,
        memory: float | None = None,
    ) -> T:
        deadline = time.monotonic() + timeout
        try:
            while not wait([future], _POLL_SECONDS).done:
                if self._cancelled.is_set():
                    raise CancelledError
                if time.monotonic() > deadline:
                    raise TimeoutError(f"timed out after {timeout:g} s")
                if process is not None:
                    _check_memory(process, memory)
        except BaseException:
            self.stop()
            raise
        return future.result()


def _start_executor() -> Any:
    # Dask's workers are daemons, which may have no children lest those be orphaned. Ours cannot be.
    multiprocessing.current_process().daemon = False
    return loky.ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_tie_to_parent, initargs=(os.getpid(),), env=_ENVIRONMENT
    )


def _check_memory(process: psutil.Process, limit: float | None) -> None:
    try:
        held = process.memory_info().rss
    except psutil.NoSuchProcess:
        return  # The future is about to say how it died.
    if limit is not None and held > limit:
        raise WorkerLost(f"out of memory: it took more than the limit of {limit / 1e9:g} GB")
    machine = tightest_memory()
    if machine.free < 0.03 * machine.total and held > machine.total / (2 * usable_cores()):
        raise WorkerLost(f"out of memory: it took {held / 1e9:.1f} GB and the machine had no more")


def _cause_of_death(error: Exception) -> str:
    exit_status = re.search(r"exit codes of the workers are \{(.+)\}", str(error))
    if exit_status is None:
        return "its process died"
    hint = ", as when the system runs out of memory" if "SIGKILL" in exit_status[1] else ""
    return f"its process died with {exit_status[1]}{hint}"


def _tie_to_parent(parent_id: int) -> None:
    """In the worker: leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # The kernel's way also reaches a worker that hangs while it holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # Short of memory, kill workers first.
    threading.Thread(target=_exit_after, args=(parent_id,), daemon=True).start()


def _exit_after(parent_id: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
