"""Draco meshes, decoded in a child process: on damaged data the decoder can spin or eat all memory."""

import io
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..._util.arrays import Array
from ...errors import LoadError
from ..files.limits import MIB, Budget

_SECONDS, _SECONDS_PER_MIB = 15, 10
_WORKING_MEMORY = 1024 * MIB


def decode(streams: Sequence[memoryview], budget: Budget) -> list[dict[str, Array]]:
    """Return each stream's arrays: "faces", and its attributes under their ids."""
    request = io.BytesIO()
    for stream in streams:
        np.save(request, np.frombuffer(stream, np.uint8))
    seconds = _SECONDS + _SECONDS_PER_MIB * request.tell() // MIB
    worker = Path(__file__).with_name("draco_worker.py")
    command = [sys.executable, "-P", str(worker), str(len(streams)), str(_WORKING_MEMORY + 4 * budget.left)]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "OPENBLAS_NUM_THREADS": "1",
    }
    try:
        result = subprocess.run(
            command, input=request.getvalue(), capture_output=True, timeout=seconds, env=environment
        )
    except subprocess.TimeoutExpired:
        raise LoadError(f"its Draco data is damaged: decoding passed the limit of {seconds} s") from None
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LoadError(f"its Draco data cannot be decoded: {cause or 'the decoder crashed'}")
    budget.spend(len(result.stdout), "its Draco data")
    reply = io.BytesIO(result.stdout)
    return [{str(name): np.load(reply) for name in np.load(reply)} for _ in streams]
