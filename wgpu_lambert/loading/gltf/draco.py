"""Draco meshes, decoded in a child process: on damaged data the decoder can spin or take all memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._util.arrays import Array
from ..._util.child_process import ChildLost, ChildProcess, limit_address_space
from ...errors import LoadError
from ..files.limits import MIB, Budget

_SECONDS, _SECONDS_PER_MIB = 15, 10
_WORKING_MEMORY = 1024 * MIB


def decode(streams: Sequence[memoryview], budget: Budget) -> list[dict[str, Array]]:
    """Return each stream's arrays: "faces", and its attributes under their ids."""
    seconds = _SECONDS + _SECONDS_PER_MIB * sum(stream.nbytes for stream in streams) // MIB
    memory = _WORKING_MEMORY + 4 * budget.left  # for the decoder's arrays, numpy's copies and the reply
    try:
        with ChildProcess(quiet=True) as child:
            meshes = child.call(partial(_decode_in_child, [*map(bytes, streams)], memory), seconds)
    except TimeoutError:
        raise LoadError(f"its Draco data is damaged: decoding passed the limit of {seconds} s") from None
    except (ChildLost, LoadError) as error:
        raise LoadError(f"its Draco data cannot be decoded: {error}") from None
    budget.spend(sum(array.nbytes for mesh in meshes for array in mesh.values()), "its Draco data")
    return meshes


def _decode_in_child(streams: list[bytes], memory: int) -> list[dict[str, Array]]:
    try:
        import DracoPy

        limit_address_space(memory)
        return [_arrays_of(DracoPy.decode(stream)) for stream in streams]
    except Exception as error:  # DracoPy's errors have no common base class.
        raise LoadError(f"{type(error).__name__}: {error}") from None


def _arrays_of(mesh: Any) -> dict[str, Array]:
    arrays = {str(attribute["unique_id"]): np.asarray(attribute["data"]) for attribute in mesh.attributes}
    if hasattr(mesh, "faces"):  # A point cloud has none.
        arrays["faces"] = np.asarray(mesh.faces)
    if any(array.dtype.hasobject for array in arrays.values()):
        raise ValueError("an attribute does not hold numbers")
    return arrays
