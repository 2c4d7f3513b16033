"""Whether what an earlier run made of a model is up to date.

`ResumeCheck` settles most models from the sizes and times of files. `is_up_to_date` reads the rest.
"""

import os
import time
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from ..listing import latest_changes
from ..settings import DatasetSettings
from . import durability
from .sources import SOURCES_FILE, Sources
from .store import CAMERAS_FILE, Store

LoadSources = Callable[[], Sources | None]  # loads a model and returns its sources, or None if that fails

_FOLDERS_REMEMBERED = 4096


class WorkNeeded(Enum):
    """What has to be done for a model."""

    NOTHING = auto()
    COMPARING = auto()  # Its source files or its output files must be read and compared with the record.
    LOADING = auto()  # It must also be loaded, since the names in it may now lead to other side files.
    RENDERING = auto()


class Task(NamedTuple):
    """A model, what it needs and, if it is in a shard, what that was rendered from."""

    model: str
    need: WorkNeeded
    in_shard: Sources | None = None


class ResumeCheck:
    """Tells what each model needs from its record and its files' sizes and times, without reading them.

    For `listed` models it searches no folder but a model's own, since the rest may be vast.
    """

    def __init__(self, settings: DatasetSettings, store: Store, listed: bool = False) -> None:
        self._settings, self._store, self._listed = settings, store, listed
        self._changes = lru_cache(_FOLDERS_REMEMBERED)(
            lambda folder: latest_changes(Path(folder), store.folder)
        )

    def need(self, model: str) -> WorkNeeded:
        """Return what `model`, a path under the models' folder, needs for its folder to be up to date."""
        if not self._store.has(model):
            return WorkNeeded.RENDERING
        folder = os.path.join(self._store.folder, model)
        recorded = Sources.read(folder)
        need = WorkNeeded.COMPARING if recorded is None else self.need_since(model, recorded)
        return (
            WorkNeeded.COMPARING if need is WorkNeeded.NOTHING and not durability.is_flushed(folder) else need
        )

    def need_since(self, model: str, recorded: Sources) -> WorkNeeded:
        """Return what a model needs that was rendered from `recorded`."""
        path = os.path.join(self._settings.folder, model)
        # A side file that was missing may have appeared, or a link to one may now lead elsewhere.
        if recorded.warned and (self._listed or self._last_appearance >= recorded.as_of):
            return WorkNeeded.LOADING
        searched = os.path.dirname(path) if self._listed else self._settings.folder
        if recorded.side_files and self._changes(searched).link >= recorded.as_of:
            return WorkNeeded.LOADING
        return WorkNeeded.NOTHING if recorded.untouched(path) else WorkNeeded.COMPARING

    @cached_property
    def _last_appearance(self) -> int:
        return max(self._changes(root).appearance for root in self._settings.roots)


def unchanged_sources(recorded: Sources, path: Path, need: WorkNeeded, load: LoadSources) -> Sources | None:
    """Return the record of the model at `path` as it is now, or None if its contents have changed."""
    if not os.path.exists(path):  # The model is a link whose target is gone, so its pictures must be kept.
        return recorded
    current = load() if need is WorkNeeded.LOADING else recorded.refreshed(path)
    return current if current is not None and current.same_bytes(recorded) else None


def is_up_to_date(folder: Path, path: Path, need: WorkNeeded, load: LoadSources) -> bool:
    """Tell whether `folder` is whole and shows the model at `path` as it is. If so, renew its record."""
    if not durability.confirm(folder):
        return False
    if not os.path.exists(path):  # It is a link to nothing, so not even a folder without a record may go.
        return True
    if not (folder / SOURCES_FILE).exists():
        # Release 0.1.0 wrote no record. Accept files that are whole, and notice changes from now on.
        rendered = [folder / CAMERAS_FILE, *folder.glob("*_[0-9][0-9][0-9]*.*")]
        if not all(map(durability.ends_properly, rendered)):
            return False
        (load() or Sources.of(path, (), False, time.time_ns())).write(folder)
        return True
    recorded = Sources.read(folder)
    if recorded is None or (current := unchanged_sources(recorded, path, need, load)) is None:
        return False
    if current != recorded:
        current.write(folder)
    return True
