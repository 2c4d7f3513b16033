"""Whether a model's folder from an earlier run still holds good: first at a glance, then by reading."""

import os
import time
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path

from . import durability
from .discovery import latest_changes
from .settings import Settings
from .sources import SOURCES_FILE, Sources
from .store import CAMERAS_FILE, Store


class Need(Enum):
    """What has to be done for a model."""

    NOTHING = auto()
    READING = auto()  # Its own files, or those of its folder, may differ from the record.
    LOADING = auto()  # As well as that, its names may now lead to other side files.
    RENDERING = auto()


class Survey:
    """Tells each model's need from its record, and from the sizes and times of its files."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._changes = cache(lambda folder: latest_changes(Path(folder), store.folder))

    def need(self, model: str) -> Need:
        """Return what `model`, a path under the models' folder, needs."""
        if not self._store.has(model):
            return Need.RENDERING
        folder = os.path.join(self._store.folder, model)
        recorded = Sources.read(folder)
        if recorded is None:
            return Need.READING
        if recorded.warned and self._last_appearance >= recorded.as_of:
            return Need.LOADING
        if recorded.side_files and self._changes(self._settings.folder).link >= recorded.as_of:
            return Need.LOADING
        untouched = recorded.untouched(os.path.join(self._settings.folder, model))
        return Need.NOTHING if untouched and durability.is_flushed(folder) else Need.READING

    @cached_property
    def _last_appearance(self) -> int:
        return max(self._changes(root).appearance for root in self._settings.roots)


def holds_good(folder: Path, path: Path, need: Need, load: Callable[[], Sources | None]) -> bool:
    """Tell whether `folder` is whole and shows the model at `path` as it is. If so, renew its record.

    `load` loads the model and returns its sources, or None if that fails.
    """
    if not durability.confirm(folder):
        return False
    if not os.path.exists(path):  # A link into a cache that was emptied: the pictures are all there is.
        return True
    if not (folder / SOURCES_FILE).exists():
        # The record is optional in this format. Without one, changes can be told only from now on.
        rendered = [folder / CAMERAS_FILE, *folder.glob("*_[0-9][0-9][0-9]*.*")]
        if not all(map(durability.ends_properly, rendered)):
            return False
        (load() or Sources.of(path, (), False, time.time_ns())).write(folder)
        return True
    recorded = Sources.read(folder)
    if recorded is None:
        return False
    current = load() if need is Need.LOADING else recorded.refreshed(path)
    if current is None or not current.same_bytes(recorded):
        return False
    if current != recorded:
        current.write(folder)
    return True
