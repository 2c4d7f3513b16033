"""The record, in a model's folder or its shard's index, of the files that it was rendered from."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..._util.atomic import replacing
from ..listing import changed_at

SOURCES_FILE = ".sources.json"


class Fingerprint(NamedTuple):
    """The digest of a file's bytes, and a stamp that spares reading the file again while it stays the same.

    `stamp` is [size, time modified, time changed], or None if the file is missing.
    """

    sha256: str
    stamp: list[int] | None


@dataclass(frozen=True)
class Sources:
    """A model's file and its side files, by their paths relative to the model's folder.

    `warned` says that the loader left something out. `as_of` is when loading began, in ns.
    """

    model: Fingerprint
    side_files: dict[str, Fingerprint]
    warned: bool
    as_of: int

    @classmethod
    def of(cls, path: Path, files: Iterable[Path], warned: bool, as_of: int) -> Sources:
        """Return the record for the model at `path`, which was loaded from the resolved `files`."""
        folder, side_files = path.parent.resolve(), sorted(set(files) - {Path(os.path.realpath(path))})
        named = {_name_from(folder, file): _fingerprint(file, as_of) for file in side_files}
        return cls(_fingerprint(path, as_of), named, warned, as_of)

    @classmethod
    def read(cls, folder: str | Path) -> Sources | None:
        """Return the record in a model's output folder, or None if there is no whole one."""
        try:
            with open(os.path.join(folder, SOURCES_FILE), "rb") as file:
                return cls.from_stored(json.loads(file.read()), os.fstat(file.fileno()).st_mtime_ns)
        except KeyError, OSError, TypeError, ValueError:
            return None

    @classmethod
    def from_stored(cls, stored: dict[str, Any], as_of: int) -> Sources:
        """Undo `stored`."""
        side_files = {name: Fingerprint(*each) for name, each in stored["side_files"].items()}
        return cls(Fingerprint(*stored["model"]), side_files, stored["warned"], as_of)

    def stored(self) -> dict[str, Any]:
        """Return all but `as_of`, for JSON."""
        return {"model": self.model, "side_files": self.side_files, "warned": self.warned}

    def write(self, folder: Path) -> None:
        """Put the record in a model's output folder."""
        with replacing(folder / SOURCES_FILE) as file:
            file.write(json.dumps(self.stored()).encode() + b"\n")
        # The time is kept out of the file, so that two runs give the same bytes.
        with suppress(OSError):  # Some network disks set no times. The time of writing is nearly as good.
            os.utime(folder / SOURCES_FILE, ns=(self.as_of, self.as_of))

    def untouched(self, path: str) -> bool:
        """Tell, without reading them, that the model at `path` and its side files are as recorded."""
        folder = os.path.dirname(path)
        return self.model.stamp == _stamp(path) and all(
            known.stamp == _stamp(os.path.join(folder, name)) for name, known in self.side_files.items()
        )

    def refreshed(self, path: Path) -> Sources:
        """Return the record of the same files as they are now. Only those that were touched are read."""
        now, folder = time.time_ns(), path.parent.resolve()

        def current(file: Path, known: Fingerprint) -> Fingerprint:
            return known if known.stamp == _stamp(file) else _fingerprint(file, now)

        side_files = {name: current(folder / name, known) for name, known in self.side_files.items()}
        return Sources(current(path, self.model), side_files, self.warned, self.as_of)

    def same_bytes(self, other: Sources) -> bool:
        """Tell whether two records are of the same files with the same contents."""
        return self._digests() == other._digests()

    def _digests(self) -> tuple[str, dict[str, str]]:
        return self.model.sha256, {name: each.sha256 for name, each in self.side_files.items()}


def _name_from(folder: Path, file: Path) -> str:
    return Path(os.path.relpath(file, folder) if file.anchor == folder.anchor else file).as_posix()


def _stamp(file: str | Path) -> list[int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, changed_at(status)]


def _fingerprint(file: Path, used_since: int) -> Fingerprint:
    digest = "unreadable"
    if os.path.isfile(file):  # Opening a pipe would wait for ever.
        with suppress(OSError), open(file, "rb") as opened:
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
    stamp = _stamp(file)
    if stamp is not None and used_since <= stamp[-1] <= time.time_ns():
        # The file changed after loading began, so either version may have been rendered. This fingerprint
        # matches no later one, so the next run renders the model again.
        return Fingerprint(f"changed in use at {used_since}", [])
    return Fingerprint(digest, stamp)
