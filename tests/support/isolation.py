"""Run a test in an interpreter of its own, where an abort or a hang is a failure like any other."""

import os
import subprocess
import sys
from functools import wraps
from pathlib import Path

from tests.support.staging import short_or_long

COMPLAINTS = ("Traceback", "Exception ignored", "panicked")


def run_python(code, environment=None):
    """Run `code` with the tests' modules importable, and check that it ends cleanly."""
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", code],
        cwd=Path(__file__).parents[2],
        env=os.environ if environment is None else environment,
        capture_output=True,
        text=True,
        timeout=short_or_long(180, 3000),
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr}"
    assert not any(complaint in done.stderr for complaint in COMPLAINTS), done.stderr


def in_fresh_process(test):
    """Decorate a test whose arguments are plain values."""

    @wraps(test)
    def run(**arguments):
        run_python(f"from {test.__module__} import {test.__name__} as test; test.__wrapped__(**{arguments})")

    return run
