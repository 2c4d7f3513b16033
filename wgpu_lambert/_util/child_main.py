"""What runs inside a `ChildProcess`, and the messages on the pipes between it and its parent.

The child greets its parent with its process id. Then each request is a pickled function, and each reply a
pickled (result, error). A message is its length followed by its bytes.
"""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

_GREETING = b"wgpu-lambert child "
_LENGTH_BYTES = 8
_IDLE_SECONDS = 120  # A cluster gets its GPU memory back even if the client of its workers was killed.
_PR_SET_PDEATHSIG = 1  # from Linux's prctl.h


def send(pipe: IO[bytes], message: bytes) -> None:
    """Write one message."""
    pipe.writelines([len(message).to_bytes(_LENGTH_BYTES), message])
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Read one message, or raise EOFError if the other process ends first."""
    return _read_exactly(pipe, int.from_bytes(_read_exactly(pipe, _LENGTH_BYTES)))


def await_greeting(pipe: IO[bytes]) -> int:
    """Return the child's process id. What Python's start-up hooks have printed before it is skipped."""
    for line in pipe:
        if line.startswith(_GREETING):
            return int(line.removeprefix(_GREETING))
    raise EOFError


def serve() -> None:
    """Answer the parent's requests, until it goes away or has asked nothing for a while."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which then kills us.
    _ask_kernel_to_end_us_first()
    from_parent, to_parent = _take_pipes()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(from_parent, requests), daemon=True).start()
    with suppress(Empty, BrokenPipeError):
        to_parent.write(b"\n%b%d\n" % (_GREETING, os.getpid()))
        to_parent.flush()
        while True:
            send(to_parent, _answer(requests.get(timeout=_IDLE_SECONDS)))
    os._exit(0)


def _read_exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _answer(request: bytes) -> bytes:
    try:
        return pickle.dumps((pickle.loads(request)(), None))
    except Exception as error:
        import traceback

        # Pickling drops an error's traceback, but keeps its notes.
        error.add_note("In the child process:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return pickle.dumps((None, error))


def _listen(from_parent: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    """Queue the requests. The pipe closes when the parent dies, and that ends even a busy child."""
    try:
        while True:
            requests.put(receive(from_parent))
    finally:
        os._exit(1)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes off standard input and output, so that nothing a driver prints ends up in a reply."""
    null = os.open(os.devnull, os.O_RDWR)  # If the parent has closed standard error, this takes its place.
    from_parent, to_parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(null, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return from_parent, to_parent


def _ask_kernel_to_end_us_first() -> None:
    """On Linux, be killed when the parent dies, and before any other process when memory runs out."""
    if sys.platform == "linux":
        import ctypes

        # Unlike `_listen`, this also ends a child that hangs while it holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
