"""Where the tasks run: threads here or on a Dask cluster, each of which drives one worker process."""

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
from .storage.resuming import WorkNeeded, is_up_to_date
from .storage.sources import Sources
from .worker import Outcome, RunContext, find_sources, open_device, render_model

_STARTUP_SECONDS = 300
_LEAST_CLUSTER_WINDOW = 512  # tasks kept submitted, however small the cluster, since workers may join later
_ATTEMPTS = 2  # A worker may die through no fault of the model, so the model gets a second, fresh worker.

# Keyed by the run's id and then the thread's. A global is the only state that one Dask task leaves the next.
_workers: dict[str, dict[int, ChildProcess]] = {}


def attempt(run: RunContext, model: str, need: WorkNeeded) -> Outcome:
    """Keep the folder of `model` if it is up to date, or else render it in this thread's worker.

    A failure of the model is returned. This raises only for faults that would fail every model.
    """
    if not run.store.scratch.is_dir():
        raise ValueError(f"a worker cannot see this run's {run.store.folder}: all need the same shared paths")
    workers = _workers.setdefault(run.id, {})
    worker = workers.setdefault(threading.get_ident(), ChildProcess())
    if need is not WorkNeeded.RENDERING:
        folder, path = run.store.folder / model, Path(run.settings.folder, model)
        if is_up_to_date(folder, path, need, partial(_find_sources_in, worker, run, model)):
            return Outcome(model, kept=True)
    for _ in range(_ATTEMPTS):
        for warning in _open_device_in(worker, run, list(workers).index(threading.get_ident())):
            warnings.warn(warning, RuntimeWarning, stacklevel=1)
        try:
            return worker.call(partial(render_model, run, model), run.timeout, run.memory)
        except TimeoutError as error:
            return Outcome(model, failure=str(error))
        except (ChildLost, DeviceError) as error:
            worker.stop()
            failure = str(error)
    return Outcome(model, failure=failure)


def _find_sources_in(worker: ChildProcess, run: RunContext, model: str) -> Sources | None:
    try:
        return worker.call(partial(find_sources, run.settings, model), run.timeout, run.memory)
    except ChildCancelled:
        raise
    except Exception:  # If the model has changed, rendering it will give the reason.
        return None


def _open_device_in(worker: ChildProcess, run: RunContext, number: int) -> list[str]:
    """Open the device in a call of its own, so that its time and its failures count against no model."""
    for _ in range(_ATTEMPTS):
        try:
            return worker.call(partial(open_device, run, number), _STARTUP_SECONDS)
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
    with ThreadPoolExecutor(max(len(workers), 1)) as threads:  # A driver takes a while to close each device.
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
            window = max(4 * sum(client.nthreads().values()), _LEAST_CLUSTER_WINDOW)
            yield client.get_executor(pure=False), window
        finally:
            with suppress(OSError):  # The scheduler may be gone.
                client.run(release, run_id, on_error="ignore")
