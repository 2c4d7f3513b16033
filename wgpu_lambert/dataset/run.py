"""A dataset run: find what is missing, hand it to the workers, and account for each model."""

import json
import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from .._util.arrays import Size, positive, whole_number
from .._util.atomic import errors_naming
from .._util.machine import usable_cores
from ..color import Color
from ..loading import SUFFIXES
from .appearance import Appearance
from .discovery import find_models
from .executors import cluster_outcomes, local_outcomes
from .settings import DatasetSettings
from .storage.resuming import ResumeCheck, WorkNeeded
from .storage.store import Store, continues_version_1, open_store
from .worker import RunContext

_BACKLOG_BYTES_IN_MEMORY = 1 << 16


@dataclass
class DatasetReport:
    """What a run did, in models: `rendered` now, of which `warned` have a warnings.txt; `skipped` as
    finished before; and `failed`, which maps each one's path under the folder to the reason.
    """

    rendered: int = 0
    warned: int = 0
    skipped: int = 0
    failed: dict[str, str] = field(default_factory=dict)


def render_dataset(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    views: int = 24,
    size: Size = 512,
    outputs: Sequence[str] = ("color",),
    *,
    layout: str = "ring",
    elevation: float = 20,
    seed: int = 0,
    fov: float = 40,
    normalize: bool = False,
    depth_unit: float | None = None,
    antialias: bool = True,
    up: Any = None,
    background: Color = None,
    look: str = "plain",
    sky: str | os.PathLike[str] | None = None,
    materials: str | None = None,
    shading: str | None = None,
    lights: bool = False,
    axes: str = "y_up",
    root: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = 600,
    memory: float | None = None,
    progress: bool = True,
) -> DatasetReport:
    """Render `views` pictures of `size` pixels of each model under `folder`, with their cameras.

    Each model gets `output`/<its path under folder>/, whole or not at all, holding color_000.png and so on
    for each of `outputs`, and cameras.json. Called again, it renders only what is missing or has
    changed; other settings raise ValueError. A model that fails, or a subfolder that cannot be read, is in
    the report's `failed`, and does not stop the rest.

    layout: "ring", `elevation` degrees up; "sphere", evenly spread; or "random", by `seed` and model.
    fov: the vertical field of view in degrees.
    normalize: centre each model and scale its longest side to 1. cameras.json records the matrix.
    depth_unit: write depth as 16-bit PNG in steps of this many scene units, not as float .npy.
    up: "x", "y", "z", "-x", "-y", "-z" or a (3,) vector, in place of each file's own axis.
    background, shading: an sRGB colour, and a name such as "flat" or "unlit", as on the command line.
    look, sky: "plain", or "studio" for `Scene.studio`; and a panorama's file to be the ambient light.
    materials: as for `load`. By default "file", but "lambert" if `shading` names a lighting model or
        `output` is a folder of version 1, which was begun that way.
    lights, axes, root: as for `load`. Side files may come from anywhere in `folder` as well.
    workers: the number of local processes, by default one a core. No `__main__` guard is needed.
    scheduler: the address of a Dask scheduler to run on instead.
    timeout, memory: the seconds and gigabytes that one model's process may take.
    """
    source, target = Path(folder).resolve(), Path(output).resolve()
    if not source.is_dir():
        raise ValueError(f"{os.fspath(folder)} is not a folder")
    if source.is_relative_to(target):
        raise ValueError(f"the output folder {os.fspath(output)} must not be, or hold, the models' folder")
    if workers is not None and scheduler is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    appearance = Appearance(up, background, shading, lights, normalize, root, axes, materials, look, sky)
    settings = DatasetSettings(
        str(source), views, size, outputs, layout, elevation, seed, fov, depth_unit, antialias, appearance
    )
    if materials is None:
        as_begun = replace(settings, appearance=replace(appearance, materials="lambert"))
        if continues_version_1(target, as_begun.record()):
            settings = as_begun
    workers = usable_cores() if workers is None else whole_number(workers, "workers", 1, 1024)
    timeout = positive(timeout, "timeout")
    memory_bytes = math.inf if memory is None else 1e9 * positive(memory, "memory")
    report = DatasetReport()

    def note_unreadable(name: str, error: OSError) -> None:
        report.failed[name] = f"the folder cannot be read: {error.strerror}"

    if next(find_models(source, target, note_unreadable), None) is None:
        unread = "".join(f"; {name}: {reason}" for name, reason in report.failed.items())
        raise ValueError(f"there are no models ({', '.join(SUFFIXES)}) under {os.fspath(folder)}{unread}")

    with open_store(target, settings.record()) as store, closing(_Backlog(store)) as backlog:
        check = ResumeCheck(settings, store)
        for model in find_models(source, target, note_unreadable):
            if (need := check.need(model)) is WorkNeeded.NOTHING:
                report.skipped += 1
            else:
                backlog.add(model, need)
        report.failed = dict(sorted(report.failed.items()))
        for name, reason in report.failed.items():
            store.record_failure(name, reason)
        if backlog.count == 0:
            return report
        workers = min(workers, backlog.count)
        threads = None if scheduler else max(usable_cores() // workers, 1)
        run = RunContext(settings, store, timeout, memory_bytes, threads)
        outcomes = (
            local_outcomes(run, backlog, workers)
            if scheduler is None
            else cluster_outcomes(run, backlog, scheduler)
        )
        with closing(outcomes), _progress_bar(report.skipped, backlog.count, progress) as bar:
            for outcome in outcomes:
                if outcome.kept:
                    report.skipped += 1
                elif outcome.failure is None:
                    report.rendered += 1
                    report.warned += outcome.warned
                else:
                    report.failed[outcome.model] = outcome.failure
                    store.record_failure(outcome.model, outcome.failure)
                    bar.set_postfix(failed=len(report.failed), refresh=False)
                bar.update()
    report.failed = dict(sorted(report.failed.items()))
    return report


class _Backlog:
    """The models that need work. A long list moves to a temporary file, so memory does not grow with it."""

    def __init__(self, store: Store) -> None:
        self.count, self.renders = 0, False
        self._store = store
        self._file = SpooledTemporaryFile(_BACKLOG_BYTES_IN_MEMORY, dir=str(store.scratch))  # noqa: SIM115

    def add(self, model: str, need: WorkNeeded) -> None:
        with errors_naming(self._store.folder):
            self._file.write(json.dumps([model, need.name]).encode() + b"\n")
        self.count += 1
        self.renders |= need is WorkNeeded.RENDERING

    def __iter__(self) -> Iterator[tuple[str, WorkNeeded]]:
        with errors_naming(self._store.folder):
            self._file.seek(0)
        return ((model, WorkNeeded[need]) for model, need in map(json.loads, self._file))

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
            self._file.close()


def _progress_bar(finished: int, missing: int, shown: bool) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # tqdm's monitor is a thread that would outlive the run.

    # Making tqdm's own lock would settle multiprocessing's start method, which the host may want to set.
    Bar.set_lock(threading.RLock())
    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    return Bar(
        initial=finished,
        total=finished + missing,
        unit="model",
        smoothing=0.02,
        miniters=1,
        mininterval=0.2 if interactive else 30,  # A log file would keep every update.
        disable=not shown,
    )
