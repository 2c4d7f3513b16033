"""The accounts of a run: which models need work, and what has come of each."""

import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import Any

from .._util.atomic import errors_naming
from .listing import OnProblem
from .settings import DatasetSettings
from .storage.resuming import ResumeCheck, Task, WorkNeeded
from .storage.shards.collection import ShardCollection
from .storage.shards.index import ShardEntry
from .storage.store import Store
from .worker import Outcome

_BACKLOG_BYTES_IN_MEMORY = 1 << 16


@dataclass
class DatasetReport:
    """What a run did, in models: `rendered` now, of which `warned` had warnings; `skipped` as
    finished before; and `failed`, which maps each one's path under the folder to the reason.
    """

    rendered: int = 0
    warned: int = 0
    skipped: int = 0
    failed: dict[str, str] = field(default_factory=dict)


class Ledger:
    """The `count` tasks of a run, and its `report` so far. `renders` says that a task is certain to render.

    A long backlog moves to a temporary file, so memory does not grow with it.
    """

    def __init__(self, settings: DatasetSettings, store: Store, shard_bytes: float, listed: bool) -> None:
        self.count, self.renders, self.report = 0, False, DatasetReport()
        self._store, self._check = store, ResumeCheck(settings, store, listed)
        self._shards = ShardCollection(store, shard_bytes) if settings.format == "webdataset" else None
        self._backlog = SpooledTemporaryFile(_BACKLOG_BYTES_IN_MEMORY, dir=str(store.scratch))  # noqa: SIM115

    def take_stock(self, find: Callable[[OnProblem], Iterator[str]]) -> None:
        """Make a task of each model that `find` yields, unless it is finished."""
        if self._shards is not None:
            self._shards.recover()
        for task in map(self._task_for, find(self._fail)):
            if task.need is WorkNeeded.NOTHING:
                self.report.skipped += 1
                continue
            with errors_naming(self._store.folder):
                self._backlog.write(pickle.dumps(task))
            self.count += 1
            self.renders |= task.need is WorkNeeded.RENDERING

    def __iter__(self) -> Iterator[Task]:
        with errors_naming(self._store.folder):
            self._backlog.seek(0)
        return (pickle.load(self._backlog) for _ in range(self.count))

    def enter(self, outcome: Outcome) -> None:
        """Account for a task."""
        if outcome.failure is not None:
            self._fail(outcome.model, outcome.failure)
            return
        self.report.skipped += outcome.kept
        self.report.rendered += not outcome.kept
        self.report.warned += outcome.warned
        if self._shards is None or outcome.sources is None:
            return
        if outcome.extent is None:
            self._shards.renew(outcome.model, outcome.sources)
        else:
            self._shards.add(ShardEntry(outcome.model, outcome.extent, outcome.sources), outcome.fills_file)

    def finish(self, workers_are_gone: bool) -> DatasetReport:
        """Publish the last shards, and return the report."""
        if self._shards is not None:
            self._shards.settle(workers_are_gone)
        self.report.failed = dict(sorted(self.report.failed.items()))
        return self.report

    def close(self) -> None:
        """Delete the temporary files."""
        if self._shards is not None:
            self._shards.close()
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
            self._backlog.close()

    def _task_for(self, model: str) -> Task:
        if self._shards is None:
            return Task(model, self._check.need(model))
        recorded = self._shards.sources_of(model)
        need = WorkNeeded.RENDERING if recorded is None else self._check.need_since(model, recorded)
        return Task(model, need, recorded)

    def _fail(self, model: str, reason: str) -> None:
        self.report.failed[model] = reason
        self._store.record_failure(model, reason)


def progress_bar(finished: int, missing: int, shown: bool) -> Any:
    """Return a tqdm bar that leaves its host as it was."""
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
