"""Write the views of a stream to files while the next ones are drawn."""

from collections.abc import Iterable

from .._util.arrays import Array, positive
from . import saving
from .frame import Frame, Outputs, output_names
from .table import OUTPUTS


def checked_outputs(outputs: Outputs, depth_unit: float | None) -> tuple[str, ...]:
    """Return the names of the outputs to write, once each and in order."""
    checked = output_names(outputs)
    if depth_unit is not None:
        positive(depth_unit, "depth_unit")
        if not any(OUTPUTS[name].encoding == "distance" for name in checked):
            raise ValueError("a depth unit was given, but depth is not among the outputs")
    return checked


def usual_suffix(output: str, depth_unit: float | None) -> str:
    """Return an output's default format: ".png" for colours, masks and depth with a unit, or else ".npy"."""
    encoding = OUTPUTS[output].encoding
    as_png = encoding in ("color", "mask") or (encoding == "distance" and depth_unit is not None)
    return ".png" if as_png else ".npy"


def write_stream(frames: Iterable[Frame], write_file: saving.WriteFile, threads: int | None = None) -> None:
    """Call `write_file(output, index, array)` for each output of each view of `Renderer.stream`."""
    saving.write_views(map(_as_batch, frames), write_file, threads)


def _as_batch(frame: Frame) -> dict[str, Array]:
    arrays = {output: frame[output] for output in frame.outputs}
    return arrays if frame.batched else {output: array[None] for output, array in arrays.items()}
