"""A shard that readers see, with its hidden index. A kill between any two steps here does no harm."""

from contextlib import suppress
from pathlib import Path

from ..durability import flush_path, is_due
from ..store import SHARD_RECORDS
from . import archive
from .index import ShardEntry, read_entries, write_entries


class Shard:
    """The tar file at `path`, whether or not it is there yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        stem = path.parent / SHARD_RECORDS / path.stem
        self._flushed_index = stem.with_suffix(".jsonl")
        self._unflushed_index = stem.with_suffix(".unflushed")  # until the shard is known to be on the disk
        self._next_index, self._next_file = stem.with_suffix(".next"), stem.with_suffix(".rewritten")

    @property
    def _index(self) -> Path:
        return self._unflushed_index if self._unflushed_index.exists() else self._flushed_index

    def entries(self) -> list[ShardEntry]:
        """Return its models, in order."""
        return read_entries(self._index, self.path)

    def publish(self, entries: list[ShardEntry]) -> None:
        """Become the open shard that holds exactly `entries`."""
        last = entries[-1].extent
        archive.end_at(last.file, last.end)
        self._delete_records()  # of a shard of this name that the user has deleted
        write_entries(self._unflushed_index, entries)
        last.file.rename(self.path)

    def update(self, entries: list[ShardEntry]) -> None:
        """Record `entries` in the place of the present ones, rewriting the shard if any lies elsewhere."""
        if all(entry.extent.file == self.path for entry in entries):
            write_entries(self._index, entries)
        else:
            self._rewrite(entries)

    def checked_entries(self) -> list[ShardEntry]:
        """Return its models after an earlier run, having taken out any that a power cut has harmed."""
        self._finish_rewriting()
        if not self._index.exists():
            raise ValueError(
                f"{self.path} has lost its index, {self._index}: put that back, or delete the shard to "
                "render its models again"
            )
        entries, status, is_flushed = self.entries(), self.path.stat(), self._index == self._flushed_index
        length = sum(entry.extent.end - entry.extent.start for entry in entries) + archive.END_MARK_BYTES
        if status.st_size == length and is_flushed:
            return entries
        if status.st_size != length and (is_flushed or status.st_mtime > self._index.stat().st_mtime):
            raise ValueError(
                f"{self.path} has been changed since it was written: put it back, or delete it to render "
                "its models again"
            )
        intact = [entry for entry in entries if archive.is_intact(entry.extent)]
        if not intact:
            self.path.unlink()
            return []
        if intact == entries and status.st_size == length:
            self.flush_if_due()
        else:
            self._rewrite(intact)
        return self.entries()

    def flush_if_due(self) -> bool:
        """Make sure that it is on the disk, unless that would mean waiting. Return whether it was due."""
        with suppress(OSError):  # Its checksums are then compared again by the next run.
            if not is_due(self._unflushed_index.stat().st_mtime):
                return False
            for path in (self.path, self._unflushed_index):
                flush_path(path)
            self._unflushed_index.replace(self._flushed_index)
        return True

    def _rewrite(self, entries: list[ShardEntry]) -> None:
        extents = archive.join([entry.extent for entry in entries], self._next_file)
        archive.end_at(self._next_file, extents[-1].end)
        flush_path(self._next_file)
        moved = [entry._replace(extent=extent) for entry, extent in zip(entries, extents, strict=True)]
        write_entries(self._next_index, moved, durable=True)
        self._finish_rewriting()

    def _finish_rewriting(self) -> None:
        """Once the next index is there the rewritten shard is whole, and both take their places."""
        if not self._next_index.exists():
            self._next_file.unlink(missing_ok=True)
            return
        if self._next_file.exists():
            self._next_file.replace(self.path)
        self._unflushed_index.unlink(missing_ok=True)
        self._next_index.replace(self._flushed_index)

    def _delete_records(self) -> None:
        for path in (self._next_index, self._next_file, self._flushed_index, self._unflushed_index):
            path.unlink(missing_ok=True)
