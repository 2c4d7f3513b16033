"""Cutting a scene's primitives into chunks that the compute rasteriser can number with 32 bits.

A point counts as one triangle here, and a line as those of its band.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ..resident.forms import Form
from ..resident.instances import DrawRun
from ..shaders.source import struct
from .tuning import Tuning

MOST_IDS = 1 << 31
_DRAW, _CHUNK = (struct(name, "compute/visibility.wgsl") for name in ("Draw", "Chunk"))


class Kind(NamedTuple):
    """What one set of kernels draws. Opaque kinds sort first, since blended ones are tested against them."""

    blended: bool
    form: Form


class Stage(NamedTuple):
    """The draws of one kind in a chunk: the row of the struct Chunk that selects them, and their threads."""

    kind: Kind
    header: Array
    threads: int


class Chunk(NamedTuple):
    """Rows of the struct Draw, for geometry from one `page`, in at least one stage."""

    page: int
    draws: Array
    stages: list[Stage]
    triangles: int


class _Piece(NamedTuple):
    kind: Kind
    draw: tuple[int, ...]
    end_thread: int
    end_id: int


def chunks_of(runs: Sequence[DrawRun], most_triangles: int, tuning: Tuning, blends: bool) -> list[Chunk]:
    """Return at least one chunk, each of at most so many triangles.

    Unless it `blends`, blended surfaces are drawn with the opaque ones.
    """
    runs = sorted(runs, key=lambda run: blends and run.state.alpha == "blend")
    groups: list[tuple[int, list[_Piece]]] = [(runs[0].page if runs else 0, [])]
    thread = first_id = 0
    for run in runs:
        kind = Kind(blends and run.state.alpha == "blend", run.state.form)
        per_thread = tuning.for_form(kind.form).thread_triangles * kind.form.triangles
        for first_row, rows, first_triangle, triangles in _split(run, most_triangles):
            if run.page != groups[-1][0] or first_id + rows * triangles > most_triangles:
                groups.append((run.page, []))
                thread = first_id = 0
            threads = -(-triangles // per_thread)
            draw = thread, first_id, first_row, first_triangle, triangles, threads
            thread, first_id = thread + rows * threads, first_id + rows * triangles
            groups[-1][1].append(_Piece(kind, draw, thread, first_id))
    return [_chunk(page, pieces, is_last=pieces is groups[-1][1]) for page, pieces in groups]


def _split(run: DrawRun, most: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield first row, rows, first triangle and triangles."""
    parts = run.state.form.triangles
    triangles, most = run.primitives * parts, max(most - most % parts, parts)
    step = max(most // triangles, 1)
    for row in range(0, run.rows, step):
        for triangle in range(0, triangles, most):
            yield run.first_row + row, min(step, run.rows - row), triangle, min(most, triangles - triangle)


def _chunk(page: int, pieces: list[_Piece], is_last: bool) -> Chunk:
    pieces = pieces or [_Piece(Kind(False, Form.FACE), (0, 0, 0, 0, 1, 1), 0, 0)]
    draws = np.array([piece.draw for piece in pieces], _DRAW)
    stages, start = [], 0
    for kind, own in groupby(pieces, lambda piece: piece.kind):
        end = max(piece.end_thread for piece in own)
        stages.append(
            Stage(kind, np.array([(draws[0], len(draws), start, end, is_last)], _CHUNK), end - start)
        )
        start = end
    return Chunk(page, draws, stages, pieces[-1].end_id)
