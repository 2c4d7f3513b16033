"""All the shards of a dataset: a worker's place in an open one, and the run that publishes them."""

from collections import Counter, deque
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path

from ...._util.atomic import errors_naming
from ..sources import Sources
from ..store import JOURNAL_SUFFIX, SHARD_PATTERN, SHARD_RECORDS, Store
from . import archive
from .archive import OPEN_SUFFIX, Extent, ShardSlot
from .index import Catalogue, ShardEntry, append_entry, read_entries
from .published import Shard

_MOST_MODELS = 1000  # in a shard, since its whole index is held in memory
_MOST_BYTES_TO_MERGE = 1 << 24  # Copying so little takes no time, and spares a tiny shard for each worker.


def _is_full(size: int, models: int, shard_bytes: float) -> bool:
    return size >= shard_bytes or models >= _MOST_MODELS


@dataclass
class OpenShard:
    """Where one worker's next model goes. It is kept outside the worker's process, and so outlasts it."""

    store: Store
    shard_bytes: float
    _next: ShardSlot | None = None
    _models: int = 0

    def slot(self, replaces: bool) -> ShardSlot:
        """Return the place for a model, which is a file of its own if it `replaces` one in a shard."""
        return (
            ShardSlot.in_new_file(self.store.folder / SHARD_RECORDS)
            if replaces or not self._next
            else self._next
        )

    def advance(self, written: Extent) -> bool:
        """Move past a new model, and return whether that has filled its file."""
        self._models = self._models + 1 if written.start else 1
        is_full = _is_full(written.end, self._models, self.shard_bytes)
        self._next = None if is_full else ShardSlot(written.file, written.end)
        return is_full


class ShardCollection:
    """The shards in a store, for the one thread that accounts for a run."""

    def __init__(self, store: Store, shard_bytes: float) -> None:
        self._store, self._shard_bytes = store, shard_bytes
        self._records = store.folder / SHARD_RECORDS
        self._catalogue = Catalogue()
        self._numbers = count()
        self._unflushed: deque[Shard] = deque()
        # A cluster's outcomes come in any order, so a full file waits until all of it is accounted for.
        self._bytes_noted: Counter[Path] = Counter()
        self._full_lengths: dict[Path, int] = {}

    def recover(self) -> None:
        """Learn what earlier runs have finished, and publish what they did not get to."""
        self._records.mkdir(exist_ok=True)
        for path in self._store.folder.glob(SHARD_PATTERN):
            self._catalogue.add(Shard(path).checked_entries())
        self.settle(workers_are_gone=False, after_crash=True)

    def sources_of(self, model: str) -> Sources | None:
        """Return what `model` was rendered from, or None if it is in no shard."""
        return entry.sources if (entry := self._catalogue.get(model)) else None

    def renew(self, model: str, sources: Sources) -> None:
        """Note that a model's files have the same contents under new times."""
        if (entry := self._catalogue.get(model)) and entry.sources != sources:
            self._catalogue.update(entry._replace(sources=sources))

    def add(self, entry: ShardEntry, fills_file: bool) -> None:
        """Count a model as finished."""
        file, start, end, _ = entry.extent
        append_entry(journal := file.with_suffix(JOURNAL_SUFFIX), entry)
        if self._catalogue.get(entry.model) is None:
            self._bytes_noted[file] += end - start
        if fills_file:
            self._full_lengths[file] = end
        if self._full_lengths.get(file) == self._bytes_noted[file]:
            del self._full_lengths[file], self._bytes_noted[file]
            self._publish(read_entries(journal, file))
            journal.unlink()
        while self._unflushed and self._unflushed[0].flush_if_due():
            self._unflushed.popleft()

    def settle(self, workers_are_gone: bool, after_crash: bool = False) -> None:
        """Put every finished model in a shard.

        A cluster's worker that was given up on may still write to its file, so that is copied, not renamed.
        """
        loose: list[ShardEntry] = []
        for journal in self._records.glob(f"*{JOURNAL_SUFFIX}"):
            entries = read_entries(journal, journal.with_suffix(OPEN_SUFFIX))
            whole = [entry for entry in entries if not after_crash or archive.is_intact(entry.extent)]
            new = [entry for entry in whole if not self._catalogue.update(entry)]
            if workers_are_gone and _is_one_run(new) and new[-1].extent.end > _MOST_BYTES_TO_MERGE:
                self._publish(new)
            else:
                loose = self._publish_full_shards(loose + new)
        if loose:
            self._publish_copies(loose)
        while self._catalogue.changed:
            self._check_run_is_current()
            shard = Shard(self._store.folder / self._catalogue.changed.pop())
            with errors_naming(shard.path):
                shard.update([self._catalogue.get(entry.model) or entry for entry in shard.entries()])
            self._catalogue.add(shard.entries())
        for suffix in (JOURNAL_SUFFIX, OPEN_SUFFIX):
            for path in self._records.glob(f"*{suffix}"):
                path.unlink()

    def close(self) -> None:
        """Let go of the run's table. What has not been settled stays for the next run."""
        self._catalogue.close()

    def _publish_full_shards(self, entries: list[ShardEntry]) -> list[ShardEntry]:
        """Copy models into as many full shards as they make, and return the rest."""
        batch, size = [], 0
        for entry in entries:
            batch.append(entry)
            size += entry.extent.end - entry.extent.start
            if _is_full(size, len(batch), self._shard_bytes):
                self._publish_copies(batch)
                batch, size = [], 0
        return batch

    def _publish_copies(self, entries: list[ShardEntry]) -> None:
        entries = sorted(entries, key=lambda entry: entry.model)
        with errors_naming(self._store.folder):
            extents = archive.join(
                [entry.extent for entry in entries], ShardSlot.in_new_file(self._records).file
            )
        self._publish([entry._replace(extent=extent) for entry, extent in zip(entries, extents, strict=True)])

    def _publish(self, entries: list[ShardEntry]) -> None:
        self._check_run_is_current()
        paths = (self._store.folder / f"shard-{number:06d}.tar" for number in self._numbers)
        shard = Shard(next(path for path in paths if not path.exists()))
        shard.publish(entries)
        self._catalogue.add(
            entry._replace(extent=entry.extent._replace(file=shard.path)) for entry in entries
        )
        self._unflushed.append(shard)

    def _check_run_is_current(self) -> None:
        if not self._store.scratch.is_dir():
            raise ValueError(f"another run has taken over {self._store.folder}")


def _is_one_run(entries: list[ShardEntry]) -> bool:
    """Tell whether models fill their file from its start, with no gap."""
    extents = [entry.extent for entry in entries]
    return bool(extents) and extents[0].start == 0 and all(a.end == b.start for a, b in pairwise(extents))
