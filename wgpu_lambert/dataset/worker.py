"""What a worker does: one model, from its file to its finished folder or samples."""

import errno
import gc
import os
import time
import warnings
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ..errors import DeviceError, LoadError, LoadWarning
from .appearance import LoadedModel
from .settings import DatasetSettings
from .staging.setup import SetupUnavailable, StoredSetup
from .staging.shot import stage
from .storage.shards.archive import Extent, ShardSlot
from .storage.sources import Sources
from .storage.store import Store
from .storage.writing import ModelWriter

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.EIO)
# A worker's share of the cores may be one, but others are free while workers start, wait for a GPU or finish.
_LEAST_WRITING_THREADS = 4


@dataclass(frozen=True)
class RunContext:
    """What the tasks of one run share.

    `timeout` is in seconds and `memory` in bytes, for each model; `memory` may be infinite. `threads` is a
    worker's share of the cores, where that is known.
    """

    settings: DatasetSettings
    store: Store
    timeout: float
    memory: float
    threads: int | None
    setup: StoredSetup | None
    shard_bytes: float

    @property
    def id(self) -> str:
        """A name that no other run has."""
        return self.store.scratch.name


@dataclass(frozen=True)
class Outcome:
    """How one model went: the reason if it failed, whether it warned, and whether its pictures were kept.

    For shards there are also its `sources` as they are now, the `extent` of its new samples, and whether
    those have filled their file.
    """

    model: str
    failure: str | None = None
    warned: bool = False
    kept: bool = False
    sources: Sources | None = None
    extent: Extent | None = None
    fills_file: bool = False


def import_renderer() -> None:
    """Do the part of starting that needs no driver."""
    gc.disable()  # Importing makes many objects and little garbage, so collecting would only waste time.
    import_module("..renderer", __package__)
    gc.freeze()
    gc.enable()


def open_device(run: RunContext, worker_number: int) -> list[str]:
    """Open the device that this process keeps for all its models, if it is not open. Return any warnings."""
    from .._gpu.device.adapters import matching_adapters
    from .._gpu.device.process import claim_process
    from ..renderer import shared_renderer

    claim_process()
    if run.threads is not None:  # lavapipe would start a thread for every core in every worker.
        os.environ.setdefault("LP_NUM_THREADS", str(run.threads))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        adapters = matching_adapters(None)
    os.environ["WGPU_LAMBERT_ADAPTER"] = str(adapters[worker_number % len(adapters)].index)
    shared_renderer()
    return [str(each.message) for each in caught]


def render_model(run: RunContext, model: str, slot: ShardSlot | None) -> Outcome:
    """Write the folder of `model`, or its samples at `slot`.

    A fault of the device or the disk raises; one of the model is returned.
    """
    from ..renderer import shared_renderer

    def notes() -> list[str]:
        return list(dict.fromkeys(_reason(note.message) for note in omissions + caught))

    settings, path = run.settings, Path(run.settings.folder, model)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            started = time.time_ns()
            loaded, omissions = _load(settings, path)
            sources = Sources.of(path, loaded.files, bool(omissions), started)
            shot = stage(settings, run.setup, model, loaded)
            frames = shared_renderer().stream(
                loaded.scene, shot.cameras, settings.size, settings.outputs, settings.antialias, shot.per_view
            )
            threads = run.threads and max(run.threads, _LEAST_WRITING_THREADS)
            writer = ModelWriter(settings, model, shot, frames, notes, threads)
            if slot is None:
                writer.write_folder(run.store, sources)
                return Outcome(model, warned=bool(notes()))
            extent = writer.write_samples(slot)
            return Outcome(model, warned=bool(notes()), sources=sources, extent=extent)
    except DeviceError, SetupUnavailable:
        raise
    except MemoryError as error:
        return Outcome(model, failure=f"out of memory: {error}" if str(error) else "out of memory")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            raise OSError(error.errno, error.strerror, str(run.store.folder)) from None
        expected = isinstance(error, LoadError | OSError | ValueError)
        return Outcome(model, failure=_reason(error) if expected else repr(error))


def find_sources(settings: DatasetSettings, model: str) -> Sources:
    """Load `model` only to learn which files it is made of."""
    path, started = Path(settings.folder, model), time.time_ns()
    loaded, omissions = _load(settings, path)
    return Sources.of(path, loaded.files, bool(omissions), started)


def _reason(problem: object) -> str:
    """Return the message of an error or a warning, without the model's path if the loader put it there."""
    return problem.reason if isinstance(problem, LoadError | LoadWarning) else str(problem)


def _load(settings: DatasetSettings, path: Path) -> tuple[LoadedModel, list[warnings.WarningMessage]]:
    """Return a model, which may have side files anywhere in the dataset's folder, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return settings.appearance.load(path, settings.folder), caught
