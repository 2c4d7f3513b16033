"""The output folder: one run at a time, one set of settings, and models that appear whole."""

import errno
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._util.atomic import errors_naming, replacing
from ..discovery import is_hidden
from .durability import CHECKSUMS_FILE, NewFolder, flush, flush_later
from .sources import SOURCES_FILE

# Releases that wrote version 1 overlook settings that they do not know, and would add models in their own
# look. They refuse any other version.
VERSION = 2
SETTINGS_FILE = "dataset.json"
FAILURES_FILE = "failures.jsonl"
CAMERAS_FILE = "cameras.json"
WARNINGS_FILE = "warnings.txt"
# A settings file of version 1 that lacks these means these values.
_VERSION_1_SETTINGS = {"axes": "y_up", "materials": "lambert", "look": "plain", "sky": None}


@dataclass(frozen=True)
class Store:
    """An output folder as one run sees it. `scratch` holds the models that this run has under way."""

    folder: Path
    scratch: Path
    ignores_case: bool

    def has(self, model: str) -> bool:
        """Tell whether `model`, a path under the models' folder, has a folder of its own."""
        if not os.path.exists(os.path.join(self.folder, model, CAMERAS_FILE)):
            return False
        return not self.ignores_case or self._owner(model) in (model, None)

    @contextmanager
    def adding(self, model: str) -> Iterator[NewFolder]:
        """Yield an empty folder to fill, which then becomes the model's in one rename."""
        new, target = NewFolder(self.scratch / uuid.uuid4().hex), self.folder / model
        try:
            yield new
            new.seal()
            lost_its_cameras = (target / SOURCES_FILE).exists() and not (target / CAMERAS_FILE).exists()
            if self.has(model) or lost_its_cameras:
                self._replace(target, new.path)
                return
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                new.path.rename(target)
            except OSError as error:
                if not target.exists():
                    raise
                if not self.has(model):  # A cluster may run a task twice, which does no harm.
                    raise FileExistsError(
                        f"{target} holds other files, such as those of a model whose name differs in case"
                    ) from error
            else:
                flush_later(target)
        finally:
            shutil.rmtree(new.path, ignore_errors=True)

    def record_failure(self, model: str, reason: str) -> None:
        """Add a line to the list of failures at once, so that it outlasts a killed run."""
        path = self.folder / FAILURES_FILE
        with errors_naming(path), open(path, "a", encoding="utf-8") as file:
            file.write(json.dumps({"model": model, "reason": reason}) + "\n")

    def _owner(self, model: str) -> Any:
        """Return the model whose files are in the folder. Its name may differ from `model` in case."""
        with suppress(ValueError):  # A power cut may have left the file empty.
            return json.loads((self.folder / model / CAMERAS_FILE).read_bytes()).get("model")
        return None

    def _replace(self, old: Path, new: Path) -> None:
        """Put `new` in the place of `old`, once it is on the disk. What the user added to `old` is kept."""
        flush(new)
        ours = {*os.listdir(new), WARNINGS_FILE, CHECKSUMS_FILE}
        for added in (entry for entry in old.iterdir() if entry.name not in ours):
            if added.is_dir() and not added.is_symlink():
                shutil.copytree(added, new / added.name, symlinks=True)
            else:
                shutil.copy2(added, new, follow_symlinks=False)
        retired = old.rename(self.scratch / uuid.uuid4().hex)
        try:
            new.rename(old)
        except OSError:
            retired.rename(old)
            raise
        shutil.rmtree(retired, ignore_errors=True)


@contextmanager
def open_store(folder: Path, settings: dict[str, Any]) -> Iterator[Store]:
    """Claim `folder` for a run, or raise ValueError if it is in use or holds something else."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"the output {folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    _check_settings(folder, settings)  # First, so that a refusal leaves no lock file in a foreign folder.
    scratch = folder / f".partial-{uuid.uuid4().hex}"
    failures = folder / FAILURES_FILE
    with open(folder / ".lock", "ab") as lock:  # The system frees it when the process dies.
        if _locked_by_another(lock.fileno()):
            raise ValueError(f"another run is writing to {folder}: wait for it, or stop it")
        try:
            for stale in list(folder.glob(".partial-*")):
                _discard(stale)
            if not _check_settings(folder, settings):
                with replacing(folder / SETTINGS_FILE, durable=True) as file:
                    file.write(json.dumps({"version": VERSION, **settings}, indent=2).encode() + b"\n")
            failures.unlink(missing_ok=True)  # Those models are about to be tried again.
            scratch.mkdir()
            yield Store(folder, scratch, ignores_case=(folder / SETTINGS_FILE.upper()).exists())
            if failures.exists():
                with replacing(failures) as file:  # Sorted, two runs give the same bytes.
                    file.writelines(sorted(failures.read_bytes().splitlines(keepends=True)))
        finally:
            if scratch.exists():
                _discard(scratch)


def continues_version_1(folder: Path, settings: dict[str, Any]) -> bool:
    """Tell whether `folder` is of version 1, and a run with `settings` would not start it afresh."""
    if not (folder / SETTINGS_FILE).exists():
        return False
    stored = _stored_settings(folder, settings)
    return stored["version"] == 1 and (_has_models(folder) or not _differences(stored, settings))


def _locked_by_another(descriptor: int) -> bool:
    """Try to lock an open file until it is closed. Return True if another run holds the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Lustre and NFS may have no locks, and a marker file in their place would outlast a killed run.
        # A second run then discards the first one's scratch folder, which stops the first.
        return error.errno in (errno.EAGAIN, errno.EACCES)
    return False


def _discard(scratch: Path) -> None:
    # Move it first: a cluster's worker may still be writing there, and must not publish a half-deleted model.
    shutil.rmtree(scratch.rename(scratch.with_name(f".partial-{uuid.uuid4().hex}")), ignore_errors=True)


def _check_settings(folder: Path, settings: dict[str, Any]) -> bool:
    """Return whether `folder` is a dataset with these settings already; raise if it cannot become one."""
    if not (folder / SETTINGS_FILE).exists():
        for entry in _listed(folder):
            if entry.is_dir() or entry.name == FAILURES_FILE:  # These could be mistaken for a run's.
                raise ValueError(f"{folder} holds {entry.name} but is not a dataset: choose an empty folder")
        return False
    changes = _differences(_stored_settings(folder, settings), settings)
    # Until a model is finished there is nothing to mix up, and the settings may be why none is.
    if changes and _has_models(folder):
        raise ValueError(
            f"{folder} was rendered with other settings ({'; '.join(changes)}): "
            f"use those in its {SETTINGS_FILE}, or another output folder"
        )
    return not changes


def _stored_settings(folder: Path, names: Iterable[str]) -> dict[str, Any]:
    """Return a dataset's version and settings, or raise ValueError if its file lacks any of `names`."""
    path = folder / SETTINGS_FILE
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        stored = None
    version = stored.get("version") if isinstance(stored, dict) else None
    if version == 1:
        stored = _VERSION_1_SETTINGS | stored
    if version not in (1, VERSION) or any(name not in stored for name in names):
        raise ValueError(f"{path} is not the settings file of a dataset of version 1 or {VERSION}")
    return stored


def _differences(stored: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    wanted = json.loads(json.dumps(settings))  # Tuples become lists.
    return [
        f"{name} {json.dumps(stored[name])}, not {json.dumps(value)}"
        for name, value in wanted.items()
        if stored[name] != value
    ]


def _has_models(folder: Path) -> bool:
    return any(entry.is_dir() for entry in _listed(folder))


def _listed(folder: Path) -> Iterator[Path]:
    return (entry for entry in folder.iterdir() if not is_hidden(entry.name))
