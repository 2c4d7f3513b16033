"""The bytes of a shard: runs of tar members, one run for each model, and the mark that ends them."""

import os
import tarfile
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from isal.isal_zlib import crc32

from ....output.saving import Parts
from ..durability import write_leaving_holes

END_MARK_BYTES = 2 * tarfile.BLOCKSIZE  # of zeros
OPEN_SUFFIX = ".open"
_CHUNK_BYTES = 1 << 20


class ShardSlot(NamedTuple):
    """Where in an open shard the next model goes."""

    file: Path
    start: int = 0

    @staticmethod
    def in_new_file(folder: Path) -> ShardSlot:
        return ShardSlot(folder / f"{uuid.uuid4().hex}{OPEN_SUFFIX}")


class Extent(NamedTuple):
    """Where a model's members lie, and the CRC-32 of those bytes."""

    file: Path
    start: int
    end: int
    checksum: int


class SampleWriter:
    """Takes members from any thread, and writes them in order of view and then of name."""

    def __init__(self, file: BinaryIO, slot: ShardSlot, members_per_sample: int) -> None:
        self._file, self._slot, self._members_per_sample = file, slot, members_per_sample
        self._waiting: defaultdict[int, dict[str, Parts]] = defaultdict(dict)
        self._next_view, self._end, self._checksum = 0, slot.start, 0
        self._lock = threading.Lock()

    def add(self, view: int, name: str, parts: Parts) -> None:
        """Add a file to the sample of a view."""
        member = tarfile.TarInfo(name)  # It has no time and no owner, so two runs give the same bytes.
        member.size = sum(map(len, parts))
        padded = [member.tobuf(tarfile.PAX_FORMAT), *parts, bytes(-member.size % tarfile.BLOCKSIZE)]
        with self._lock:
            self._waiting[view][name] = padded
            while len(self._waiting[self._next_view]) == self._members_per_sample:
                for _, member_parts in sorted(self._waiting.pop(self._next_view).items()):
                    for part in member_parts:
                        write_leaving_holes(self._file, memoryview(part))
                        self._end, self._checksum = self._end + len(part), crc32(part, self._checksum)
                self._next_view += 1

    @property
    def extent(self) -> Extent:
        """What has been written."""
        return Extent(*self._slot, self._end, self._checksum)


@contextmanager
def appending(slot: ShardSlot, members_per_sample: int) -> Iterator[SampleWriter]:
    """Yield a writer at `slot`. What a model that failed has left there is cut off."""
    with open(slot.file, "r+b" if slot.start else "wb", buffering=1 << 17) as file:
        file.truncate(file.seek(slot.start))
        yield SampleWriter(file, slot, members_per_sample)


def is_intact(extent: Extent) -> bool:
    """Tell whether a model's bytes are there as they were written."""
    checksum = 0
    try:
        for chunk in _chunks(extent):
            checksum = crc32(chunk, checksum)
    except FileNotFoundError, EOFError:
        return False
    return checksum == extent.checksum


def join(extents: Iterable[Extent], path: Path) -> list[Extent]:
    """Copy models into a new file, and return where they are in it."""
    copies = []
    with open(path, "wb") as file:
        for extent in extents:
            start = file.tell()
            for chunk in _chunks(extent):
                write_leaving_holes(file, memoryview(chunk))
            copies.append(Extent(path, start, file.tell(), extent.checksum))
    return copies


def end_at(path: Path, end: int) -> None:
    """Make a whole tar file of the members before `end`."""
    os.truncate(path, end)
    os.truncate(path, end + END_MARK_BYTES)


def _chunks(extent: Extent) -> Iterator[bytes]:
    with open(extent.file, "rb") as file:
        file.seek(extent.start)
        while left := extent.end - file.tell():
            if not (chunk := file.read(min(left, _CHUNK_BYTES))):
                raise EOFError(f"{extent.file} has been cut short")
            yield chunk
