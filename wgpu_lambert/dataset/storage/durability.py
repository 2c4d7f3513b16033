"""Keeping a power cut from leaving a truncated file in a folder that counts as finished.

A GPU renders faster than a disk writes, so nothing waits for the disk. Instead a new folder carries the
checksums of its files until it is known to be on the disk, and counts as finished only if they match.
"""

import json
import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

import numpy as np
from isal.isal_zlib import crc32

from ...output.saving import Parts

CHECKSUMS_FILE = ".unflushed.json"
_FLUSH_DELAY = 60  # seconds. Systems write a file by themselves after about 30, and then a flush is cheap.
_BLOCK_BYTES = 4096
_LEAST_BYTES_WITH_HOLES = 1 << 17
_PNG_ENDING = b"IEND\xae\x42\x60\x82"


class NewFolder:
    """A folder that is being filled, from any number of threads."""

    def __init__(self, path: Path) -> None:
        path.mkdir()
        self.path = path
        self._checksums: dict[str, int] = {}

    def write(self, name: str, parts: Parts) -> None:
        """Add a file."""
        checksum = 0
        with open(self.path / name, "wb") as file:
            for part in parts:
                checksum = crc32(part, checksum)
                write_leaving_holes(file, memoryview(part))
        self._checksums[name] = checksum

    def seal(self) -> None:
        """Add the checksums of all that was written."""
        (self.path / CHECKSUMS_FILE).write_bytes(json.dumps(self._checksums, sort_keys=True).encode())


def write_leaving_holes(file: BinaryIO, data: memoryview) -> None:
    """Write bytes, but step over the zeros at either end, such as a depth map's empty rows.

    The file reads the same, and the system has fewer pages to fill and to send to the disk.
    """
    if len(data) < _LEAST_BYTES_WITH_HOLES:
        file.write(data)
        return
    blocks = np.frombuffer(data, np.uint64, len(data) // _BLOCK_BYTES * _BLOCK_BYTES // 8)
    used = np.flatnonzero(blocks.reshape(-1, _BLOCK_BYTES // 8).max(axis=1)).tolist()
    first, last = (used[0] * _BLOCK_BYTES, (used[-1] + 1) * _BLOCK_BYTES) if len(used) else (0, 0)
    # The end is always written, since that gives the file its length.
    ending = max(len(data) - 1 - (len(data) - 1) % _BLOCK_BYTES, last)
    file.seek(first, os.SEEK_CUR)
    file.write(data[first:last])
    file.seek(ending - last, os.SEEK_CUR)
    file.write(data[ending:])


def is_flushed(folder: str | Path) -> bool:
    """Tell whether a model's folder has no checksums left to confirm."""
    return not os.path.exists(os.path.join(folder, CHECKSUMS_FILE))


def is_due(written: float) -> bool:
    """Tell whether what was written at that time can be flushed with little waiting."""
    return time.time() - written >= _FLUSH_DELAY


def confirm(folder: Path) -> bool:
    """Tell whether a folder holds what was written to it, and flush it if that is due."""
    try:
        written = (folder / CHECKSUMS_FILE).stat().st_mtime
        checksums = json.loads((folder / CHECKSUMS_FILE).read_bytes())
        for name, checksum in checksums.items():
            file = folder / name
            # The user may have edited the file since, and that work must not be rendered over.
            edited = file.stat().st_mtime > written
            if not (ends_properly(file) if edited else crc32(file.read_bytes()) == checksum):
                return False
    except OSError, ValueError:
        return is_flushed(folder)
    if is_due(written):
        with suppress(OSError):  # The checksums then stay, for the next run.
            flush(folder)
    return True


def ends_properly(file: Path) -> bool:
    """Tell, from its format alone, whether a file that has no checksum is complete."""
    try:
        if file.suffix == ".npy":
            np.lib.format.open_memmap(file, "r")  # It compares the length with the header's.
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".png":
            with open(file, "rb") as opened:
                opened.seek(-len(_PNG_ENDING), os.SEEK_END)
                return opened.read() == _PNG_ENDING
    except OSError, ValueError:
        return False
    return True


def flush(folder: Path) -> None:
    """Wait until a folder's files are on the disk, and then drop its checksums."""
    for path in folder.iterdir():
        if path.is_file() and path.name != CHECKSUMS_FILE:
            flush_path(path)
    if os.name == "posix":  # Windows cannot open a folder, and journals the names in it.
        flush_path(folder)
    (folder / CHECKSUMS_FILE).unlink(missing_ok=True)


def flush_later(folder: Path) -> None:
    """Have a thread flush `folder` when that is due, if this process lives so long."""
    _flush_queue().put((time.monotonic() + _FLUSH_DELAY, folder))


def flush_path(path: Path) -> None:
    """Wait until one file is on the disk."""
    descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@cache
def _flush_queue() -> SimpleQueue[tuple[float, Path]]:
    """Return the queue of (when it is due, folder). The first call starts the thread that empties it."""

    def flush_each() -> None:
        while True:
            due, folder = queue.get()
            time.sleep(max(due - time.monotonic(), 0))
            with suppress(OSError):  # The checksums then stay, for the next run.
                flush(folder)

    queue: SimpleQueue[tuple[float, Path]] = SimpleQueue()
    threading.Thread(target=flush_each, name="flush", daemon=True).start()
    return queue
