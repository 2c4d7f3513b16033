"""A run leaves the program that called it as it found it."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import psutil

import wgpu_lambert as wl
from tests.support.isolation import in_fresh_process
from tests.support.small_models import write_box


def host_state():
    return {
        "daemon": multiprocessing.current_process().daemon,
        "start method": multiprocessing.get_start_method(allow_none=True),
        "environment": dict(os.environ),
        "signal handlers": [signal.getsignal(number) for number in signal.Signals],
        "threads": threading.enumerate(),
        "children": psutil.Process().children(recursive=True),
        "import paths": list(sys.path),
        "showing of warnings": warnings.showwarning,
    }


@in_fresh_process
def test_a_run_changes_nothing_in_its_host():
    multiprocessing.current_process().daemon = True  # as in a Dask worker
    before = host_state()

    with tempfile.TemporaryDirectory() as folder:
        models = write_box(Path(folder, "models", "box.obj")).parent
        assert wl.render_dataset(models, Path(folder, "out"), 1, 8, "mask").rendered == 1

    after = host_state()
    assert after == before, [name for name in before if after[name] != before[name]]
