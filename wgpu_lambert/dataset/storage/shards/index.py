"""Which models a shard holds: as lines in a file that goes with it, and as a table of all for one run."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...._util.atomic import errors_naming, replacing
from ..sources import Sources
from .archive import Extent

_CACHE_KIB = 512


class ShardEntry(NamedTuple):
    """A model, where its samples are, and what they were rendered from."""

    model: str
    extent: Extent
    sources: Sources

    def line(self) -> bytes:
        """Return it as JSON, without the path of its file."""
        _, start, end, checksum = self.extent
        place = {"model": self.model, "start": start, "end": end, "crc32": checksum}
        return (
            json.dumps(place | {"as_of": self.sources.as_of, "sources": self.sources.stored()}).encode()
            + b"\n"
        )

    @staticmethod
    def parse(line: bytes, file: Path) -> ShardEntry:
        stored = json.loads(line)
        extent = Extent(file, stored["start"], stored["end"], stored["crc32"])
        return ShardEntry(stored["model"], extent, Sources.from_stored(stored["sources"], stored["as_of"]))


def read_entries(index: Path, file: Path) -> list[ShardEntry]:
    """Return the models in `file`, in its order. A line that a kill or a power cut has spoilt is left out."""
    entries = []
    for line in index.read_bytes().splitlines():
        with suppress(KeyError, TypeError, ValueError):
            entries.append(ShardEntry.parse(line, file))
    return sorted(entries, key=lambda entry: entry.extent.start)


def write_entries(index: Path, entries: Iterable[ShardEntry], durable: bool = False) -> None:
    """Write an index, whole or not at all."""
    with replacing(index, durable) as file:
        file.writelines(entry.line() for entry in entries)


def append_entry(journal: Path, entry: ShardEntry) -> None:
    """Add a line at once, so that it outlasts a killed run."""
    with errors_naming(journal), open(journal, "ab") as file:
        file.write(entry.line())


class Catalogue:
    """The latest entry of each model that is in a shard. It is in a temporary file, so memory stays flat."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            f"PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA journal_mode = OFF;"
            "CREATE TABLE models (model TEXT PRIMARY KEY, shard TEXT, file TEXT, line BLOB)"
        )
        self.changed: set[str] = set()  # the shards that have a later entry here than in their index

    def add(self, entries: Iterable[ShardEntry]) -> None:
        """Note the models of a shard."""
        rows = ((ascii(e.model), e.extent.file.name, *_columns(e)) for e in entries)
        self._database.executemany("INSERT OR REPLACE INTO models VALUES (?, ?, ?, ?)", rows)

    def get(self, model: str) -> ShardEntry | None:
        """Return the entry of `model`, or None if no shard has it."""
        query = self._database.execute("SELECT line, file FROM models WHERE model = ?", [ascii(model)])
        return next((ShardEntry.parse(line, Path(json.loads(file))) for line, file in query), None)

    def update(self, entry: ShardEntry) -> bool:
        """Put `entry` in the place of its model's, and return whether the model has one."""
        shards = self._database.execute(
            "UPDATE models SET file = ?, line = ? WHERE model = ? RETURNING shard",
            [*_columns(entry), ascii(entry.model)],
        ).fetchall()
        self.changed.update(shard for (shard,) in shards)
        return bool(shards)

    def close(self) -> None:
        """Delete the table."""
        self._database.close()


def _columns(entry: ShardEntry) -> tuple[str, bytes]:
    # A path need not be valid UTF-8, as SQLite's text must.
    return json.dumps(str(entry.extent.file)), entry.line()
