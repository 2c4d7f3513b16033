"""The `dataset` command."""

import logging
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from ...dataset.listing import read_list
from ...dataset.run import render_dataset
from ...dataset.staging.setup_file import setup_from
from ...dataset.storage.store import FAILURES_FILE, WARNINGS_FILE
from ..library_arguments import given, output_names
from ..messages import complain, say


def run(options: Namespace) -> int:
    """Render what the output folder lacks, and name the models that failed."""
    arguments = given(options, *vars(options).keys() - {"command", "adapter", "outputs", "lists", "setup"})
    if options.adapter is not None and options.scheduler is not None:
        raise ValueError(
            "--adapter does not reach a cluster: set WGPU_LAMBERT_ADAPTER for each of its workers"
        )
    # Dask's client logs a traceback for errors that this command reports in one line.
    logging.getLogger("distributed.client").disabled = True
    if options.lists:
        arguments["models"] = [model for path in options.lists for model in read_list(path)]
    with nullcontext() if options.setup is None else setup_from(options.setup) as setup:
        report = render_dataset(**arguments, outputs=output_names(options), setup=setup)
    for model, reason in report.failed.items():
        complain(f"{model}: {reason.partition('\n')[0]}")  # A traceback stays in the file of failures.
    parts = [f"{report.rendered} rendered"]
    if report.warned:
        notes = "warnings in their samples" if options.format == "webdataset" else f"a {WARNINGS_FILE}"
        parts[0] += f" ({report.warned} with {notes})"
    if report.skipped:
        parts.append(f"{report.skipped} already there")
    if report.failed:
        parts.append(f"{len(report.failed)} failed (see {Path(options.output, FAILURES_FILE)})")
    say(f"{options.output}: {', '.join(parts)}")
    return 1 if report.failed else 0
