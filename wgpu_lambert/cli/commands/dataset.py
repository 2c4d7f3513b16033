"""The `dataset` command."""

import logging
from argparse import Namespace
from pathlib import Path

from ...dataset.run import render_dataset
from ...dataset.storage.store import FAILURES_FILE, WARNINGS_FILE
from ..library_arguments import given, output_names
from ..messages import complain, say


def run(options: Namespace) -> int:
    """Render what the output folder lacks, and name the models that failed."""
    arguments = given(options, *vars(options).keys() - {"command", "adapter", "outputs"})
    if options.adapter is not None and options.scheduler is not None:
        raise ValueError(
            "--adapter does not reach a cluster: set WGPU_LAMBERT_ADAPTER for each of its workers"
        )
    # Dask's client logs a traceback for errors that this command reports in one line.
    logging.getLogger("distributed.client").disabled = True
    report = render_dataset(**arguments, outputs=output_names(options))
    for model, reason in report.failed.items():
        complain(f"{model}: {reason}")
    parts = [f"{report.rendered} rendered"]
    if report.warned:
        parts[0] += f" ({report.warned} with a {WARNINGS_FILE})"
    if report.skipped:
        parts.append(f"{report.skipped} already there")
    if report.failed:
        parts.append(f"{len(report.failed)} failed (see {Path(options.output, FAILURES_FILE)})")
    say(f"{options.output}: {', '.join(parts)}")
    return 1 if report.failed else 0
