"""Where the tasks run: threads here or on a Dask cluster, each minding one isolated worker."""

import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from .._util.child_process import ChildCancelled, ChildLost, ChildProcess
from ..errors import DeviceError
from .resuming import Need, holds_good
from .sources import Sources
from .task import Job, Outcome, find_sources, open_device, render_model

_STARTUP_SECONDS = 300
_CLUSTER_WINDOW = 512  # at least, as workers may join later
_ATTEMPTS = 2  # A worker may die through no fault of the model, so that gets a second, fresh one.

# By run and then by thread. They are global because a Dask task finds its state nowhere else.
_workers: dict[str, dict[int, ChildProcess]] = {}


def attempt(job: Job, model: str, need: Need) -> Outcome:
    """Keep the folder of `model`, or render it in this thread's worker. Only what would fail all raises."""
    if not job.store.scratch.is_dir():
        raise ValueError(f"a worker cannot see this run's {job.store.folder}: all need the same shared paths")
    workers = _workers.setdefault(job.id, {})
    worker = workers.setdefault(threading.get_ident(), ChildProcess())
    if need is not Need.RENDERING:
        folder, path = job.store.folder / model, Path(job.settings.folder, model)
        if holds_good(folder, path, need, partial(_sources, worker, job, model)):
            return Outcome(model, kept=True)
    for _ in range(_ATTEMPTS):
        for warning in _prepare(worker, job, list(workers).index(threading.get_ident())):
            warnings.warn(warning, RuntimeWarning, stacklevel=1)
        try:
            return worker.call(partial(render_model, job, model), job.timeout, job.memory)
        except TimeoutError as error:
            return Outcome(model, failure=str(error))
        except (ChildLost, DeviceError) as error:
            worker.stop()
            failure = str(error)
    return Outcome(model, failure=failure)


def _sources(worker: ChildProcess, job: Job, model: str) -> Sources | None:
    try:
        return worker.call(partial(find_sources, job.settings, model), job.timeout, job.memory)
    except ChildCancelled:
        raise
    except Exception:  # If the model has changed, rendering it will give the reason.
        return None


def _prepare(worker: ChildProcess, job: Job, number: int) -> list[str]:
    """Open the worker's device apart from any model, so that none is blamed or timed for it."""
    for _ in range(_ATTEMPTS):
        try:
            return worker.call(partial(open_device, job, number), _STARTUP_SECONDS)
        except (ChildLost, TimeoutError) as error:
            failure = str(error)
    raise DeviceError(f"a worker could not open its device: {failure}")


def outcome_of(future: "Future[Outcome]", model: str) -> Outcome:
    """Return the result of a finished `attempt`."""
    if future.cancelled():
        raise ConnectionError(
            "the cluster dropped the run, as when its scheduler stops: run it again to resume"
        )
    if type(future.exception()).__name__ == "KilledWorker":  # Dask is optional, so it is not imported here.
        return Outcome(model, failure="several Dask workers died while they had it")
    return future.result()


def release(run_id: str) -> None:
    """Kill the workers that this process keeps for a run."""
    workers = list(_workers.pop(run_id, {}).values())
    for worker in workers:
        worker.cancel()
    with ThreadPoolExecutor(max(len(workers), 1)) as threads:  # A driver takes a while to let go of each.
        list(threads.map(ChildProcess.stop, workers))


@contextmanager
def local_executor(run_id: str, workers: int) -> Iterator[tuple[Executor, int]]:
    """Yield an executor for `attempt`, and the number of tasks to keep submitted so that it never idles."""
    threads = ThreadPoolExecutor(workers, thread_name_prefix="dataset")
    try:
        yield threads, 2 * workers
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        release(run_id)
        threads.shutdown()


@contextmanager
def cluster_executor(run_id: str, address: str) -> Iterator[tuple[Executor, int]]:
    """As `local_executor`, on the Dask cluster whose scheduler is at `address`."""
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
            yield client.get_executor(pure=False), max(4 * sum(client.nthreads().values()), _CLUSTER_WINDOW)
        finally:
            with suppress(OSError):  # The scheduler may be gone.
                client.run(release, run_id, on_error="ignore")
