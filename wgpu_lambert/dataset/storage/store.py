"""The output folder: one run at a time, one set of settings, and models that appear whole."""

import errno
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._util.atomic import errors_naming, replacing
from ...camera.formats.nerf_writer import FILE_NAMES as NERF_FILES
from ..listing import is_hidden
from .durability import CHECKSUMS_FILE, NewFolder, flush, flush_later
from .settings_file import differences, read_settings, write_settings
from .sources import SOURCES_FILE

SETTINGS_FILE = "dataset.json"
FAILURES_FILE = "failures.jsonl"
CAMERAS_FILE = "cameras.json"
WARNINGS_FILE = "warnings.txt"
SHARD_PATTERN = "shard-[0-9][0-9][0-9][0-9][0-9][0-9].tar"
SHARD_RECORDS = ".shards"
JOURNAL_SUFFIX = ".journal"
_VIEW_FILE = re.compile(r"(.+)_(\d{3,})(\.\w+)")


def view_file(output: str, view: int, suffix: str) -> str:
    """Return the name of a file in a model's folder."""
    return f"{output}_{view:03d}{suffix}"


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
        ours = {*os.listdir(new), WARNINGS_FILE, CHECKSUMS_FILE, *_files_of_all_views(old, new)}
        if NERF_FILES[0] in ours:
            ours.update(NERF_FILES)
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


def _files_of_all_views(old: Path, new: Path) -> list[str]:
    """Return the names of the pictures in `old`, which a `setup` may have given more views than `new`."""
    try:
        count = len(json.loads((old / CAMERAS_FILE).read_bytes())["views"])
    except KeyError, OSError, TypeError, ValueError:
        return []
    kinds = {match.group(1, 3) for match in map(_VIEW_FILE.fullmatch, os.listdir(new)) if match}
    return [view_file(output, view, suffix) for output, suffix in kinds for view in range(count)]


@contextmanager
def open_store(
    folder: Path,
    settings: dict[str, Any],
    same_setup: bool = False,
    is_retried: Callable[[str], bool] | None = None,
) -> Iterator[Store]:
    """Claim `folder` for a run, or raise ValueError if it is in use or holds something else.

    With `same_setup`, the setup in `settings` takes the place of the folder's. `is_retried` tells which of
    the failures on record this run tries again, by default all.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"the output {folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    _check_settings(folder, settings, same_setup)  # First, so that a refusal leaves no lock file behind.
    scratch = folder / f".partial-{uuid.uuid4().hex}"
    failures = folder / FAILURES_FILE
    with open(folder / ".lock", "ab") as lock:  # The system frees it when the process dies.
        if _locked_by_another(lock.fileno()):
            raise ValueError(f"another run is writing to {folder}: wait for it, or stop it")
        try:
            for stale in list(folder.glob(".partial-*")):
                _discard(stale)
            if not _check_settings(folder, settings, same_setup):
                write_settings(folder / SETTINGS_FILE, settings)
            _forget_failures(failures, is_retried)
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
    stored = read_settings(folder / SETTINGS_FILE, settings)
    return stored["version"] == 1 and (_has_models(folder) or not differences(stored, settings))


def _forget_failures(path: Path, is_retried: Callable[[str], bool] | None) -> None:
    kept = []
    if is_retried is not None and path.exists():
        for line in path.read_bytes().splitlines():
            with suppress(KeyError, TypeError, ValueError):  # A kill may have cut the last line short.
                if not is_retried(json.loads(line)["model"]):
                    kept.append(line + b"\n")
    if not kept:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as file:
        file.writelines(kept)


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


def _check_settings(folder: Path, settings: dict[str, Any], same_setup: bool) -> bool:
    """Return whether `folder` is a dataset with these settings already; raise if it cannot become one."""
    if not (folder / SETTINGS_FILE).exists():
        for entry in _listed(folder):
            if _holds_models(entry) or entry.name == FAILURES_FILE:  # These could be mistaken for a run's.
                raise ValueError(f"{folder} holds {entry.name} but is not a dataset: choose an empty folder")
        if not _has_models(folder):
            return False
        raise ValueError(f"{folder} holds unfinished shards but no {SETTINGS_FILE}: choose an empty folder")
    stored = read_settings(folder / SETTINGS_FILE, settings)
    changes = differences(stored, settings)
    only_setup_differs = changes.keys() == {"setup"} and None not in (stored["setup"], settings["setup"])
    # Until a model is finished there is nothing to mix up, and the settings may be why none is.
    if not changes or (same_setup and only_setup_differs) or not _has_models(folder):
        return not changes
    if only_setup_differs:
        raise ValueError(
            f"{folder} was rendered with another setup: its code differs, or a value that it uses. Choose "
            "another output folder or, if the finished models may stay, pass same_setup=True (--same-setup)"
        )
    raise ValueError(
        f"{folder} was rendered with other settings ({'; '.join(changes.values())}): "
        f"use those in its {SETTINGS_FILE}, or another output folder"
    )


def _has_models(folder: Path) -> bool:
    return any(map(_holds_models, _listed(folder))) or any(folder.glob(f"{SHARD_RECORDS}/*{JOURNAL_SUFFIX}"))


def _holds_models(entry: Path) -> bool:
    return entry.is_dir() or entry.match(SHARD_PATTERN)


def _listed(folder: Path) -> Iterator[Path]:
    return (entry for entry in folder.iterdir() if not is_hidden(entry.name))
