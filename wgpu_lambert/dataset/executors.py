"""Where the tasks run: threads here or on a Dask cluster, each of which drives one worker process."""

import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol

from .._util.child_process import ChildCancelled, ChildLost, ChildProcess
from ..errors import DeviceError
from .storage.resuming import Task, WorkNeeded, is_up_to_date, unchanged_sources
from .storage.shards.archive import ShardSlot
from .storage.shards.collection import OpenShard
from .storage.sources import Sources
from .worker import Outcome, RunContext, find_sources, import_renderer, open_device, render_model

_LEAST_OPENING_AT_ONCE = 4
_WAIT_SECONDS = 1  # With no limit, Ctrl-C would not interrupt a wait on Windows.
_STARTUP_SECONDS = 300
_LEAST_CLUSTER_WINDOW = 512  # tasks kept submitted, however small the cluster, since workers may join later
_ATTEMPTS = 2  # A worker may die through no fault of the model, so the model gets a second, fresh worker.

# Keyed by the run's id and then the thread's. A global is the only state that one Dask task leaves the next.
_cluster_workers: dict[str, dict[int, _Worker]] = {}


class _Worker:
    """A process, its place among those that share the machine's GPUs, and the shard that it is filling."""

    def __init__(self, run: RunContext, number: int) -> None:
        self.process, self.number = ChildProcess(), number
        self.shard = OpenShard(run.store, run.shard_bytes)


class Tasks(Protocol):
    """The models that need work, how many they are, and whether any is certain to be rendered."""

    count: int
    renders: bool

    def __iter__(self) -> Iterator[Task]: ...


def local_outcomes(run: RunContext, tasks: Tasks, worker_count: int) -> Generator[Outcome]:
    """Yield the outcomes of local workers as they come. Closing the generator kills the workers.

    A GPU's driver opens and closes devices one by one, so sixteen that open together are all seconds late.
    Here a few open at a time, each takes its first task once it is ready, and ends when none is left.
    """
    workers = [_Worker(run, number) for number in range(worker_count)]
    turn_to_open = threading.Semaphore(max(_LEAST_OPENING_AT_ONCE, worker_count // 4))
    news: SimpleQueue[Outcome | BaseException] = SimpleQueue()
    remaining, untaken, taking = iter(tasks), tasks.count, threading.Lock()

    def next_task() -> Task | None:
        nonlocal untaken
        with taking:
            untaken -= 1
            return next(remaining, None)

    def work(worker: _Worker) -> None:
        with worker.process:
            try:
                if tasks.renders:
                    _start(worker.process, import_renderer)
                    with turn_to_open:
                        if untaken > 0:
                            _open_device_in(worker, run)
                while task := next_task():
                    news.put(_attempt(worker, run, task))
            except BaseException as error:
                news.put(error)

    def next_outcome() -> Outcome:
        while True:
            with suppress(Empty):
                if isinstance(item := news.get(timeout=_WAIT_SECONDS), BaseException):
                    raise item
                return item

    with ThreadPoolExecutor(worker_count, thread_name_prefix="dataset") as threads:
        try:
            threads.map(work, workers)
            for _ in range(tasks.count):
                yield next_outcome()
        finally:
            for worker in workers:
                worker.process.cancel()


def _attempt(worker: _Worker, run: RunContext, task: Task) -> Outcome:
    """Keep the pictures of a model if they are up to date, or else render it in `worker`.

    A failure of the model is returned. This raises only for faults that would fail every model.
    """
    model, need, in_shard = task
    if not run.store.scratch.is_dir():
        raise ValueError(f"a worker cannot see this run's {run.store.folder}: all need the same shared paths")
    path, load = Path(run.settings.folder, model), partial(_find_sources_in, worker.process, run, model)
    if in_shard is not None:
        if sources := unchanged_sources(in_shard, path, need, load):
            return Outcome(model, kept=True, sources=sources)
    elif need is not WorkNeeded.RENDERING and is_up_to_date(run.store.folder / model, path, need, load):
        return Outcome(model, kept=True)
    if run.settings.format != "webdataset":
        return _render_in(worker, run, model, None)
    outcome = _render_in(worker, run, model, worker.shard.slot(replaces=in_shard is not None))
    if outcome.extent is None or in_shard is not None:
        return outcome
    return replace(outcome, fills_file=worker.shard.advance(outcome.extent))


def _render_in(worker: _Worker, run: RunContext, model: str, slot: ShardSlot | None) -> Outcome:
    for _ in range(_ATTEMPTS):
        _open_device_in(worker, run)
        try:
            return worker.process.call(partial(render_model, run, model, slot), run.timeout, run.memory)
        except TimeoutError as error:
            return Outcome(model, failure=str(error))
        except (ChildLost, DeviceError) as error:
            worker.process.stop()
            failure = str(error)
    return Outcome(model, failure=failure)


def _find_sources_in(worker: ChildProcess, run: RunContext, model: str) -> Sources | None:
    try:
        return worker.call(partial(find_sources, run.settings, model), run.timeout, run.memory)
    except ChildCancelled:
        raise
    except Exception:  # If the model has changed, rendering it will give the reason.
        return None


def _open_device_in(worker: _Worker, run: RunContext) -> None:
    for warning in _start(worker.process, partial(open_device, run, worker.number)):
        warnings.warn(warning, RuntimeWarning, stacklevel=1)


def _start[T](worker: ChildProcess, step: Callable[[], T]) -> T:
    """Run a step of starting in a call of its own, so that its time and failures count against no model."""
    for _ in range(_ATTEMPTS):
        try:
            return worker.call(step, _STARTUP_SECONDS)
        except (ChildLost, TimeoutError) as error:
            failure = str(error)
    raise DeviceError(f"a worker could not open its device: {failure}")


def _attempt_on_cluster(run: RunContext, task: Task) -> Outcome:
    """As `_attempt`, in the worker that this thread of Dask's keeps."""
    workers = _cluster_workers.setdefault(run.id, {})
    worker = workers.setdefault(threading.get_ident(), _Worker(run, 0))
    worker.number = list(workers).index(threading.get_ident())
    return _attempt(worker, run, task)


def _submitted_outcomes(executor: Executor, window: int, run: RunContext, tasks: Tasks) -> Iterator[Outcome]:
    """Yield outcomes as they come, with at most `window` tasks submitted at a time."""
    submitted: dict[Future[Outcome], str] = {}

    def some_finished() -> Iterator[Outcome]:
        for future in wait(submitted, timeout=_WAIT_SECONDS, return_when=FIRST_COMPLETED).done:
            yield _outcome_of(future, submitted.pop(future))

    for task in tasks:
        # Dask would take a tuple among the arguments apart.
        submitted[executor.submit(partial(_attempt_on_cluster, run, task))] = task.model
        while len(submitted) >= window:
            yield from some_finished()
    while submitted:
        yield from some_finished()


def _outcome_of(future: Future[Outcome], model: str) -> Outcome:
    """Return the result of a finished `_attempt_on_cluster`."""
    if future.cancelled():
        raise ConnectionError(
            "the cluster dropped the run, as when its scheduler stops: run it again to resume"
        )
    if type(future.exception()).__name__ == "KilledWorker":  # Dask is optional, so it is not imported here.
        return Outcome(model, failure="several Dask workers died while they had it")
    return future.result()


def _release(run_id: str) -> None:
    """Kill the workers that this process keeps for a run."""
    workers = [worker.process for worker in _cluster_workers.pop(run_id, {}).values()]
    for worker in workers:
        worker.cancel()
    with ThreadPoolExecutor(max(len(workers), 1)) as threads:  # A driver takes a while to close each device.
        list(threads.map(ChildProcess.stop, workers))


def cluster_outcomes(run: RunContext, tasks: Tasks, address: str) -> Generator[Outcome]:
    """As `local_outcomes`, on the Dask cluster whose scheduler is at `address`."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise ImportError("a scheduler needs Dask: pip install 'wgpu-lambert[dask]'") from None
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            window = max(4 * sum(client.nthreads().values()), _LEAST_CLUSTER_WINDOW)
            yield from _submitted_outcomes(client.get_executor(pure=False), window, run, tasks)
        finally:
            with suppress(OSError):  # The scheduler may be gone.
                client.run(_release, run.id, on_error="ignore")
