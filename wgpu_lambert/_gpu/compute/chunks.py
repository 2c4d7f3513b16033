"""Cutting a scene's triangles into chunks that the compute rasteriser can number with 32 bits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ..resident.instances import DrawRun
from ..shaders.source import struct

MOST_IDS = 1 << 31
_DECLARATIONS = "compute/visibility.wgsl"


class Chunk(NamedTuple):
    """The rows of the structs Chunk and Draw, for geometry from one `page`."""

    page: int
    header: Array
    draws: Array
    threads: int
    triangles: int


def chunks_of(runs: Sequence[DrawRun], most_triangles: int, per_thread: int) -> list[Chunk]:
    """Return at least one chunk, each of at most so many triangles, with a thread for every `per_thread`."""
    groups: list[tuple[int, list[tuple[int, ...]]]] = [(runs[0].page if runs else 0, [])]
    thread = first_id = 0
    for run in runs:
        for first_row, rows, first_triangle, triangles in _pieces(run, most_triangles):
            if run.page != groups[-1][0] or first_id + rows * triangles > most_triangles:
                groups.append((run.page, []))
                thread = first_id = 0
            threads = -(-triangles // per_thread)
            groups[-1][1].append((thread, first_id, first_row, first_triangle, triangles, threads, rows))
            thread, first_id = thread + rows * threads, first_id + rows * triangles
    return [_chunk(page, draws, is_last=draws is groups[-1][1]) for page, draws in groups]


def _pieces(run: DrawRun, most: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield first row, rows, first triangle and triangles."""
    step = max(most // run.primitives, 1)
    for row in range(0, run.rows, step):
        for triangle in range(0, run.primitives, most):
            yield (
                run.first_row + row,
                min(step, run.rows - row),
                triangle,
                min(most, run.primitives - triangle),
            )


def _chunk(page: int, pieces: list[tuple[int, ...]], is_last: bool) -> Chunk:
    draws = np.array([piece[:-1] for piece in pieces] or [(0, 0, 0, 0, 1, 1)], struct("Draw", _DECLARATIONS))
    threads = sum(threads * rows for *_, threads, rows in pieces)
    triangles = sum(triangles * rows for *_, triangles, _, rows in pieces)
    header = np.array([(draws[0], len(draws), threads, is_last)], struct("Chunk", _DECLARATIONS))
    return Chunk(page, header, draws, threads, triangles)
