"""Time wgpu-lambert beside other renderers, and print Markdown tables."""

import argparse
import json
import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path

from .groups import ALL_SAMPLES, DEFAULT_GROUPS, GROUPS, OURS, PEERS
from .report import Report, machine
from .runner import Runner


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="group", help=f"any of {', '.join(GROUPS)} (default: all but huge)")
    add("--only", action="append", metavar="NAME", help="only rows whose name holds this; may be repeated")
    add("--peers", default=",".join(PEERS), metavar="A,B", help="or 'none' (default: %(default)s)")
    add("--seconds", type=float, default=1.0, metavar="S", help="length of a measurement (default: 1)")
    add("--json", type=Path, metavar="FILE", help="also write every result here")
    add("--peer-python", default=sys.executable, metavar="PYTHON", help="the interpreter that has the peers")
    add("--samples", type=Path, metavar="DIR", help="a folder with the real models (default: made ones only)")
    add("--against", type=Path, metavar="DIR", help="another checkout of wgpu-lambert, to time in a column")
    add("--model", metavar="FILE", help="the model for `cold` (default: an OBJ of 70,000 triangles)")
    add("--models", type=int, metavar="N", help="the models in a timed `dataset` (default: 12 a core)")
    add("--timeout", type=float, default=600, metavar="S", help="give up on a measurement (default: 600)")
    options = parser.parse_args()

    options.peers = [] if options.peers == "none" else options.peers.split(",")
    for given, known in [(options.groups, GROUPS), (options.peers, PEERS)]:
        if unknown := [name for name in given if name not in known]:
            parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    if not options.seconds > 0:
        parser.error("--seconds must be above 0")
    if (python := shutil.which(options.peer_python)) is None:
        parser.error(f"--peer-python: cannot run {options.peer_python}")
    if options.samples and not options.samples.is_dir():
        parser.error(f"--samples: {options.samples} is not a folder")
    if options.against and not (options.against / "wgpu_lambert").is_dir():
        parser.error(f"--against: {options.against} has no folder wgpu_lambert")
    # Measurements run in the checkout's folder.
    options.peer_python = Path(python).absolute()
    options.model = options.model and str(Path(options.model).absolute())
    return options


def find_sample(name, folder):
    """The path of a real model, or None. ALL_SAMPLES is the folder itself."""
    if folder is None:
        return None
    if name == ALL_SAMPLES:
        return folder.absolute() if any(folder.rglob("*.glb")) else None
    return min(folder.absolute().rglob(name), default=None)


def settled(job, options):
    """A job as the options have it, or None if it is not to be run."""
    work = job.work
    if options.models and job.task == "dataset" and work.suffix != "ply":
        work = replace(work, models=options.models)
    if work.sample:
        if (path := find_sample(work.sample, options.samples)) is None:
            return None
        work = replace(work, sample=str(path))
    return replace(job, work=work) if job.renderer in (OURS, *options.peers) else None


def chosen_rows(table, options):
    for name, row in table.rows.items():
        if options.only and not any(part.lower() in name.lower() for part in options.only):
            continue
        jobs = {column: settled(job, options) for column, job in row.items()}
        first_column, first = next(iter(jobs.items()))
        if first is None:
            print(
                f"Left out, since --samples has no {row[first_column].work.sample}: {name}", file=sys.stderr
            )
            continue
        if options.against:
            checkout = options.against.resolve()
            jobs[f"{checkout.name}/"] = replace(first, library=str(checkout))
        yield name, {column: job for column, job in jobs.items() if job}


def chosen_tables(options):
    for group in options.groups or DEFAULT_GROUPS:
        for table in GROUPS[group]:
            if rows := dict(chosen_rows(table, options)):
                yield replace(table, rows=rows)


def main():
    options = parse_options()
    tables = list(chosen_tables(options))
    if not tables:
        return "No row is left to time."
    runner, failed = Runner(options), False
    record = {"machine": machine(), "seconds": options.seconds, "results": []}
    print(f"{record['machine']}. In brackets: how many times better the first column is.")
    for table in tables:
        report = Report(table)
        print(report.head())
        for name, row in table.rows.items():
            results = {column: runner.result(job) for column, job in row.items()}
            # Row by row, so that a run that is cut short still gives what it measured.
            print(report.row(name, results), flush=True)
            record["results"] += [
                {"table": table.title, "row": name, "column": column, **asdict(row[column]), **result}
                for column, result in results.items()
            ]
            if options.json:
                options.json.write_text(json.dumps(record, indent=1))
        print(report.foot(), flush=True)
        failed |= report.failed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
