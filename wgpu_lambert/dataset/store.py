"""The output folder: one run at a time, one set of settings, and models that appear whole."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from ..atomic import replacing
from .discovery import is_hidden

VERSION = 1
SETTINGS_FILE = "dataset.json"
FAILURES_FILE = "failures.jsonl"
CAMERAS_FILE = "cameras.json"
WARNINGS_FILE = "warnings.txt"


@dataclass(frozen=True)
class Store:
    """An output folder as one run sees it. `scratch` holds the models that this run has under way."""

    folder: Path
    scratch: Path
    ignores_case: bool

    def has(self, model: str) -> bool:
        """Tell whether `model`, a path under the models' folder, is finished."""
        if not os.path.exists(os.path.join(self.folder, model, CAMERAS_FILE)):
            return False
        return not self.ignores_case or self._owner(model) == model

    @contextmanager
    def adding(self, model: str) -> Iterator[Path]:
        """Yield an empty folder to fill, which then becomes the model's in one rename."""
        partial = self.scratch / uuid.uuid4().hex
        partial.mkdir()
        try:
            yield partial
            target = self.folder / model
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.rename(target)
            except OSError as error:
                if not target.exists():
                    raise
                if not self.has(model):  # A cluster may run a task twice, which does no harm.
                    raise FileExistsError(
                        f"{target} holds other files, such as those of a model whose name differs in case"
                    ) from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def record_failure(self, model: str, reason: str) -> None:
        """Add a line to the list of failures at once, so that it outlasts a killed run."""
        with open(self.folder / FAILURES_FILE, "a", encoding="utf-8") as file:
            file.write(json.dumps({"model": model, "reason": reason}) + "\n")

    def _owner(self, model: str) -> Any:
        return json.loads((self.folder / model / CAMERAS_FILE).read_bytes()).get("model")


@contextmanager
def open_store(folder: Path, settings: dict[str, Any]) -> Iterator[Store]:
    """Claim `folder` for a run, or raise ValueError if it is in use or holds something else."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"the output {folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    _check_settings(folder, settings)  # First, so that a refusal leaves no lock file in a foreign folder.
    lock = filelock.FileLock(folder / ".lock")  # The system frees it when the process dies.
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another run is writing to {folder}: wait for it, or stop it") from None
    scratch = folder / f".partial-{uuid.uuid4().hex}"
    failures = folder / FAILURES_FILE
    try:
        for stale in list(folder.glob(".partial-*")):
            _discard(stale)
        if not _check_settings(folder, settings):
            with replacing(folder / SETTINGS_FILE) as file:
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
        lock.release()


def _discard(scratch: Path) -> None:
    # Move it first: a cluster's worker may still be at it, and must not publish a half-deleted model.
    shutil.rmtree(scratch.rename(scratch.with_name(f".partial-{uuid.uuid4().hex}")), ignore_errors=True)


def _check_settings(folder: Path, settings: dict[str, Any]) -> bool:
    """Return whether `folder` is a dataset with these settings already; raise if it cannot become one."""
    path = folder / SETTINGS_FILE
    if not path.exists():
        for entry in _listed(folder):
            if entry.is_dir() or entry.name == FAILURES_FILE:  # These could be mistaken for a run's.
                raise ValueError(f"{folder} holds {entry.name} but is not a dataset: choose an empty folder")
        return False
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        stored = None
    if not isinstance(stored, dict) or stored.get("version") != VERSION or settings.keys() - stored.keys():
        raise ValueError(f"{path} is not the settings file of a version {VERSION} dataset")
    wanted = json.loads(json.dumps(settings))  # Tuples become lists.
    changes = [
        f"{name} {json.dumps(stored[name])}, not {json.dumps(value)}"
        for name, value in wanted.items()
        if stored[name] != value
    ]
    # Until a model is finished there is nothing to mix up, and the settings may be why none is.
    if changes and any(entry.is_dir() for entry in _listed(folder)):
        raise ValueError(
            f"{folder} was rendered with other settings ({'; '.join(changes)}): "
            f"use those in its {SETTINGS_FILE}, or another output folder"
        )
    return not changes


def _listed(folder: Path) -> Iterator[Path]:
    return (entry for entry in folder.iterdir() if not is_hidden(entry.name))
