"""Write the views of a stream to files while the next ones are drawn."""

import re
from collections.abc import Iterable

from .._util.arrays import Array, positive
from . import saving
from .frame import Frame, Outputs, output_names
from .table import output_named

FLOAT_FORMATS = ("npy", "exr")
# What some file system forbids or reads as a folder, and the dot that would hide a file.
_UNFIT_FOR_FILE_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^\.')
_MOST_NAME_BYTES = 128  # which leaves room in a file's name for the model's, the view's number and a suffix


def checked_outputs(outputs: Outputs, depth_unit: float | None) -> tuple[str, ...]:
    """Return the names of the outputs to write, once each and in order."""
    checked = output_names(outputs)
    _check_fit_for_file_names(checked)
    if depth_unit is not None:
        positive(depth_unit, "depth_unit")
        if not any(output_named(name).encoding == "distance" for name in checked):
            raise ValueError("a depth unit was given, but depth is not among the outputs")
    return checked


def usual_suffix(output: str, depth_unit: float | None, floats: str = "npy", dtype: str = "float32") -> str:
    """Return an output's default format: ".png" for colours, masks and depth with a unit, ".npy" for
    integers, and for other floats the one of `FLOAT_FORMATS` that `floats` names.

    Give the array's `dtype` for an attribute, whose name does not tell whether it holds integers.
    """
    if floats not in FLOAT_FORMATS:
        raise ValueError(f"floats must be {' or '.join(map(repr, FLOAT_FORMATS))}, not {floats!r}")
    row = output_named(output, dtype)
    if row.encoding in ("color", "mask") or (row.encoding == "distance" and depth_unit is not None):
        return ".png"
    return f".{floats}" if row.dtype == "float32" else ".npy"


def write_stream(frames: Iterable[Frame], write_file: saving.WriteFile, threads: int | None = None) -> None:
    """Call `write_file(output, index, array)` for each output of each view of `Renderer.stream`."""
    saving.write_views(map(_as_batch, frames), write_file, threads)


def _check_fit_for_file_names(names: tuple[str, ...]) -> None:
    """An output's name becomes part of its files' names, and an attribute may be called anything."""
    by_folded_name: dict[str, str] = {}
    for name in names:
        if (
            _UNFIT_FOR_FILE_NAMES.search(name)
            or not 0 < len(name.encode(errors="replace")) <= _MOST_NAME_BYTES
        ):
            raise ValueError(
                f"the output {name!r} cannot be part of a file's name: that takes 1 to {_MOST_NAME_BYTES} "
                'bytes, with no dot first and none of / \\ : * ? " < > |'
            )
        if (other := by_folded_name.setdefault(name.casefold(), name)) != name:
            raise ValueError(
                f"the outputs {other!r} and {name!r} would share files on a disk that ignores case"
            )


def _as_batch(frame: Frame) -> dict[str, Array]:
    arrays = {output: frame[output] for output in frame.outputs}
    return arrays if frame.batched else {output: array[None] for output, array in arrays.items()}
