"""Write the views of a stream to files while the next ones are drawn."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._util.arrays import Array, positive
from .._util.machine import usable_cores
from . import saving
from .frame import Frame, Outputs, output_names


def checked_outputs(outputs: Outputs, depth_unit: float | None) -> tuple[str, ...]:
    """Return the names of the outputs to write, once each and in order."""
    checked = output_names(outputs)
    if depth_unit is not None:
        positive(depth_unit, "depth_unit")
        if "depth" not in checked:
            raise ValueError("a depth unit was given, but depth is not among the outputs")
    return checked


def usual_suffix(output: str, depth_unit: float | None) -> str:
    """Return ".png" for an output that a PNG holds exactly, or depth with a unit; else ".npy"."""
    return ".png" if output in ("color", "mask") or (output == "depth" and depth_unit is not None) else ".npy"


def write_views(
    batches: Iterable[Frame],
    path_of: Callable[[str, int], Path],
    depth_unit: float | None,
    threads: int | None = None,
    write_file: Callable[[Path, str, Array, float | None], None] = saving.write,
) -> None:
    """Save each output of each view at `path_of(output, view)`, counting views across the batches."""

    def write(index: int, view: Frame) -> None:
        for output in view.outputs:
            # Not `Frame.save`, which would put a number in place of a "{}" in the name.
            write_file(path_of(output, index), output, getattr(view, output), depth_unit)

    written = 0
    with ThreadPoolExecutor(threads or usable_cores()) as pool:  # The encoders let other threads run.
        for batch in batches:
            views = list(batch) if batch.batched else [batch]
            list(pool.map(write, range(written, written + len(views)), views))
            written += len(views)
