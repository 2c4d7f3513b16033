"""A Python process that runs functions for its parent, and may hang, exhaust memory or die without harm.

It is built on `subprocess`, since multiprocessing and the pools on top of it do not fit a library. They run
the caller's script again, which then needs a `__main__` guard; they refuse to start from a daemon process,
such as Dask's workers; and a pool tells how its process died only in the text of an error.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from . import child_main
from .machine import tightest_memory, usable_cores

_POLL_SECONDS = 0.1
_LEAST_FREE_SHARE = 0.03  # With less of its memory free than this, the machine is about to run out.
# Children run side by side, or do no linear algebra, so numpy's own threads would only get in the way.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {child_main.__name__} import serve; serve()"


class ChildLost(Exception):
    """The process died, or was killed for the memory that it took. The message says which."""


class ChildCancelled(Exception):
    """Another thread called `ChildProcess.cancel`."""


class ChildProcess:
    """One process, started by the first call and again after it is lost. A `with` block stops it at the end.

    With `quiet`, what it prints is thrown away. Otherwise that goes to standard error.
    """

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._process: subprocess.Popen[bytes] | None = None
        # As the child reports it. In a virtual environment on Windows, `_process` is only a launcher.
        self._interpreter_pid: int | None = None
        self._cancelled = threading.Event()
        self._busy = threading.RLock()

    def call[T](self, function: Callable[[], T], timeout: float, memory: float | None = None) -> T:
        """Return `function()` as run in the process, or raise what it raised. All three must pickle.

        Raises TimeoutError after `timeout` seconds, and ChildLost if the process dies. If `memory` is
        given, even as infinity, ChildLost is also raised once the process holds more than that many bytes,
        or holds much while the machine runs out.
        """
        request = pickle.dumps(function)
        replies: list[bytes | Exception] = []
        with self._busy:
            if self._cancelled.is_set():
                raise ChildCancelled
            process = self._running_process()
            # Windows cannot wait on a pipe with a time limit, so a thread does the blocking.
            exchange = threading.Thread(target=self._exchange, args=(process, request, replies), daemon=True)
            try:
                exchange.start()
                self._watch(exchange, timeout, memory)
                if isinstance(reply := replies[0], Exception):
                    raise reply
            except BaseException:
                _kill_descendants(process)
                self.stop()
                if exchange.is_alive():
                    exchange.join()
                raise
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    def stop(self) -> None:
        """Kill the process. The next call starts another."""
        with self._busy:
            process, self._process = self._process, None
            if process is not None:
                # Leaving the block closes the pipes and waits. A request may still be in the buffer.
                with suppress(OSError), process:
                    process.kill()

    def cancel(self) -> None:
        """From any thread, make the running call and all later ones raise ChildCancelled."""
        self._cancelled.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _running_process(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:  # An idle child exits by itself.
            self.stop()
            self._interpreter_pid = None
            self._process = subprocess.Popen(
                # The current folder may be full of downloads, so -P imports nothing from it.
                [sys.executable, "-P", "-X", "faulthandler", "-c", _START, *_import_paths()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if self._quiet else None,
                env=os.environ | _ONE_THREAD,
            )
        return self._process

    def _exchange(
        self, process: subprocess.Popen[bytes], request: bytes, replies: list[bytes | Exception]
    ) -> None:
        """Send `request`, and add to `replies` either the reply or the reason why there is none."""
        assert process.stdin is not None and process.stdout is not None
        try:
            if self._interpreter_pid is None:
                self._interpreter_pid = child_main.await_greeting(process.stdout)
            child_main.send(process.stdin, request)
            replies.append(child_main.receive(process.stdout))
        except EOFError, OSError:
            replies.append(ChildLost(_cause_of_death(process.wait())))
        except Exception as error:  # such as having no memory for the reply
            replies.append(error)

    def _watch(self, exchange: threading.Thread, timeout: float, memory: float | None) -> None:
        """Wait for `exchange` to end, and raise if a limit is passed first."""
        deadline = time.monotonic() + timeout
        while not self._cancelled.is_set():
            exchange.join(_POLL_SECONDS)
            if not exchange.is_alive():
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"timed out after {timeout:g} s")
            if memory is not None and self._interpreter_pid is not None:
                _check_memory(self._interpreter_pid, memory)
        raise ChildCancelled


def limit_address_space(size: int) -> None:
    """In a child, on Linux: make allocations fail once the process has mapped `size` bytes.

    Unlike the `memory` of a call, this stops even one huge allocation. It does not suit a process that opens
    a GPU, since drivers map far more than they use.
    """
    if sys.platform == "linux":
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        limit = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
        resource.setrlimit(resource.RLIMIT_AS, (limit, ceiling))


def _import_paths() -> list[str]:
    """Return this process's `sys.path`, with this package's folder in place of the current one."""
    paths = [path for path in sys.path if path and isinstance(path, str)]
    package_parent = str(Path(__file__).parents[2])
    return paths if package_parent in paths else [package_parent, *paths]


def _check_memory(pid: int, limit: float) -> None:
    import psutil

    try:
        held = psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return  # Its exit status is about to say how it died.
    if held > limit:
        raise ChildLost(f"out of memory: it took more than the limit of {limit / 1e9:g} GB")
    machine = tightest_memory()
    # Of one child for each core, only those that hold over half of a fair share are to blame.
    if machine.free < _LEAST_FREE_SHARE * machine.total and held > machine.total / (2 * usable_cores()):
        raise ChildLost(f"out of memory: it took {held / 1e9:.1f} GB and the machine had no more")


def _kill_descendants(process: subprocess.Popen[bytes]) -> None:
    """Kill what a child has started, such as a dataset worker's Draco decoder."""
    if process.returncode is not None:  # Its id may already be another process's.
        return
    import psutil

    with suppress(psutil.Error):
        for descendant in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()


def _cause_of_death(status: int) -> str:
    """Describe an exit status, which is minus the signal's number if a signal ended the process."""
    name = {-each.value: each.name for each in signal.Signals}.get(status, f"exit status {status}")
    hint = ", as when the system runs out of memory" if name == "SIGKILL" else ""
    return f"its process died with {name}{hint}"
