"""Whether a model's folder from an earlier run is up to date.

`ResumeCheck` settles most models from the sizes and times of files. `is_up_to_date` reads the rest.
"""

import os
import time
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path

from ..discovery import latest_changes
from ..settings import DatasetSettings
from . import durability
from .sources import SOURCES_FILE, Sources
from .store import CAMERAS_FILE, Store


class WorkNeeded(Enum):
    """What has to be done for a model."""

    NOTHING = auto()
    COMPARING = auto()  # Its source files or its output files must be read and compared with the record.
    LOADING = auto()  # It must also be loaded, since the names in it may now lead to other side files.
    RENDERING = auto()


class ResumeCheck:
    """Tells what each model needs from its record and its files' sizes and times, without reading them."""

    def __init__(self, settings: DatasetSettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._changes = cache(lambda folder: latest_changes(Path(folder), store.folder))

    def need(self, model: str) -> WorkNeeded:
        """Return what `model`, a path under the models' folder, needs."""
        if not self._store.has(model):
            return WorkNeeded.RENDERING
        folder = os.path.join(self._store.folder, model)
        recorded = Sources.read(folder)
        if recorded is None:
            return WorkNeeded.COMPARING
        # A side file that was missing may have appeared, or a link to one may now lead elsewhere.
        if recorded.warned and self._last_appearance >= recorded.as_of:
            return WorkNeeded.LOADING
        if recorded.side_files and self._changes(self._settings.folder).link >= recorded.as_of:
            return WorkNeeded.LOADING
        untouched = recorded.untouched(os.path.join(self._settings.folder, model))
        return WorkNeeded.NOTHING if untouched and durability.is_flushed(folder) else WorkNeeded.COMPARING

    @cached_property
    def _last_appearance(self) -> int:
        return max(self._changes(root).appearance for root in self._settings.roots)


def is_up_to_date(folder: Path, path: Path, need: WorkNeeded, load: Callable[[], Sources | None]) -> bool:
    """Tell whether `folder` is whole and shows the model at `path` as it is. If so, renew its record.

    `load` loads the model and returns its sources, or None if that fails.
    """
    if not durability.confirm(folder):
        return False
    if not os.path.exists(path):  # The model is a link whose target is gone, so its pictures must be kept.
        return True
    if not (folder / SOURCES_FILE).exists():
        # Release 0.1.0 wrote no record. Accept files that are whole, and notice changes from now on.
        rendered = [folder / CAMERAS_FILE, *folder.glob("*_[0-9][0-9][0-9]*.*")]
        if not all(map(durability.ends_properly, rendered)):
            return False
        (load() or Sources.of(path, (), False, time.time_ns())).write(folder)
        return True
    recorded = Sources.read(folder)
    if recorded is None:
        return False
    current = load() if need is WorkNeeded.LOADING else recorded.refreshed(path)
    if current is None or not current.same_bytes(recorded):
        return False
    if current != recorded:
        current.write(folder)
    return True
