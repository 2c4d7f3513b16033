"""What a worker does: one model, from its file to its finished folder."""

import errno
import os
import warnings
from dataclasses import dataclass
from pathlib import Path

from ..camera_file import camera_json
from ..errors import DeviceError, LoadError
from ..view_files import usual_suffix, write_views
from .settings import Settings
from .store import CAMERAS_FILE, WARNINGS_FILE, Store

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Job:
    """What the tasks of one run share.

    `timeout` is in seconds and `memory` in bytes, for each model. `threads` is a worker's share of the
    cores, where that is known.
    """

    settings: Settings
    store: Store
    timeout: float
    memory: float | None
    threads: int | None

    @property
    def id(self) -> str:
        """A name that no other run has."""
        return self.store.scratch.name


@dataclass(frozen=True)
class Outcome:
    """How one model went: the reason if it failed, and whether it was rendered with warnings."""

    model: str
    failure: str | None = None
    warned: bool = False


def open_device(job: Job) -> None:
    """Open the device that this process keeps for all its models, if it is not open yet."""
    from ..renderer import shared_renderer

    if job.threads is not None:  # lavapipe would start a thread for every core in every worker.
        os.environ.setdefault("LP_NUM_THREADS", str(job.threads))
    shared_renderer()


def render_model(job: Job, model: str) -> Outcome:
    """Write the folder of `model`. A fault of the device or the disk raises; one of the model is returned."""
    path = Path(job.settings.folder, model)
    try:
        with job.store.adding(model) as folder, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            _fill(folder, job, model, path)
            notes = dict.fromkeys(f"{note.message}\n".removeprefix(f"{path}: ") for note in caught)
            if notes:
                (folder / WARNINGS_FILE).write_text("".join(notes), "utf-8", "backslashreplace")
    except DeviceError:
        raise
    except MemoryError as error:
        return Outcome(model, failure=f"out of memory: {error}".removesuffix(": "))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            raise
        expected = isinstance(error, LoadError | OSError | ValueError)
        return Outcome(model, failure=str(error).removeprefix(f"{path}: ") if expected else repr(error))
    return Outcome(model, warned=bool(notes))


def _fill(folder: Path, job: Job, model: str, path: Path) -> None:
    from ..renderer import shared_renderer

    settings = job.settings
    loaded = settings.appearance.load(path)
    cameras = settings.cameras(loaded.scene, model)
    write_views(
        shared_renderer().stream(loaded.scene, cameras, settings.size, settings.outputs, settings.antialias),
        lambda output, view: folder / f"{output}_{view:03d}{usual_suffix(output, settings.depth_unit)}",
        settings.depth_unit,
        job.threads,
    )
    (folder / CAMERAS_FILE).write_bytes(
        camera_json(cameras, settings.size, model, loaded.normalized_from_model)
    )
