"""An output's false colours for a video, in which one value has one colour throughout."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ..._util.arrays import Array
from ..false_color import extremes_of, false_colors, has_own_range
from ..table import Output


def steady_colors(output: Output, views: Callable[[], Iterable[Array]]) -> Iterator[Array]:
    """Yield the pixels of each view that `views()` gives. It is called twice if a range must be found."""
    extremes = None
    if has_own_range(output):  # A range for each view would flicker.
        for view in views():
            own = extremes_of(output, view)
            extremes = own if extremes is None else _spanning(extremes, own)
    for view in views():
        yield false_colors(output, view, extremes)


def steady_colors_of_stream(output: Output, views: Iterable[Array], video: Path) -> Iterator[Array]:
    """Like `steady_colors`, for views that come only once. If need be they wait on the disk of `video`."""
    if not has_own_range(output):
        yield from steady_colors(output, lambda: views)
        return
    # Not in the system's temporary folder, which is often held in memory.
    with tempfile.TemporaryFile(dir=next(filter(Path.is_dir, video.absolute().parents))) as file:
        count = 0
        for view in views:
            pickle.dump(view, file)
            count += 1

        def stored() -> Iterator[Array]:
            file.seek(0)
            return (pickle.load(file) for _ in range(count))

        yield from steady_colors(output, stored)


def _spanning(first: Array, second: Array) -> Array:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])
