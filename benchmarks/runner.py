"""Runs each job once, in a fresh process, and turns whatever goes wrong into a result."""

import json
import os
import signal
import subprocess
import sys
import zlib
from dataclasses import asdict
from pathlib import Path

from . import meshes
from .groups import OURS, inputs_of
from .measure import WARM_UP_TRIANGLES
from .renderers import SKIPPED


class Runner:
    def __init__(self, options):
        self.options = options
        self.results = {}
        self.missing = {}  # The result of each peer that could not be imported: it is not tried again.

    def result(self, job):
        """A dict of figures and facts, or of one "error" that says whether the job was "skipped"."""
        if job not in self.results:
            self.results[job] = self.missing.get(job.renderer) or self.run(job)
        return self.results[job]

    def run(self, job):
        given = []
        for other in inputs_of(job):
            if other.renderer not in (OURS, *self.options.peers):
                return {"error": f"it needs {other.renderer} among --peers", "skipped": True}
            if "error" in (result := self.result(other)):
                return {"error": f"it needs {other.renderer}: {result['error']}", "skipped": True}
            given.append(result)
        make_inputs(job)
        picture = meshes.CACHE / f"{job.renderer}-{job.work.shape}-{zlib.crc32(repr(job).encode()):08x}.png"
        answer, log = picture.with_suffix(".json"), picture.with_suffix(".log")
        answer.unlink(missing_ok=True)
        seconds = self.options.seconds * job.time_share
        request = {**asdict(job), "seconds": seconds, "picture": str(picture), "model": self.options.model}
        request["given"] = given
        python = sys.executable if job.renderer == OURS else self.options.peer_python
        try:
            status = run_logged(
                [python, "-m", "benchmarks.measure", json.dumps(request), answer], log, self.options.timeout
            )
        except subprocess.TimeoutExpired:
            return {"error": f"stopped after {self.options.timeout:g} s"}
        if status == 0:
            return {**json.loads(answer.read_text()), "picture": str(picture)}
        output = log.read_text(errors="replace").strip().splitlines() or [f"exit status {status}"]
        if output[-1].startswith(("ModuleNotFoundError", SKIPPED)):
            result = {"error": output[-1].removeprefix(SKIPPED), "skipped": True}
            if job.renderer != OURS:
                return self.missing.setdefault(job.renderer, result)
            if job.work.call == "cuda":
                return result
        print(*output[-20:], sep="\n", file=sys.stderr)
        return {"error": output[-1]}


def make_inputs(job):
    """Made here, so that no measured process has spent time or memory on them."""
    work = job.work
    meshes.CACHE.mkdir(parents=True, exist_ok=True)
    if job.task == "reference":
        meshes.save_sky()
    if job.task == "load":
        meshes.model_file(WARM_UP_TRIANGLES, work.model_file().suffix[1:], not work.culled)
    elif work.moving == "animation":
        meshes.sample_placement(work.sample)
    elif work.suffix:
        work.model_file()
    elif job.task in ("draw", "over", "Outputs", "first_picture", "reference") and not work.as_loaded:
        work.mesh()


def run_logged(command, log, timeout):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=Path(__file__).parents[1], stdout=output, stderr=output, process_group=0
        )
    try:
        return process.wait(timeout)
    finally:
        if process.returncode is None:  # With the workers that it started.
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
