"""Working through long arrays in blocks, on several threads. numpy lets go of the GIL while it computes."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from .threads import in_threads

# Longer blocks leave the cache, and with shorter ones the threads mostly wait for the GIL.
_BLOCK = 1 << 16
_BLOCKS_PER_THREAD = 4  # at least, or starting it would cost more than it saves
_MOST_THREADS = 8  # memory keeps up with no more


def in_blocks[Result](work: Callable[[slice], Result], count: int) -> list[Result]:
    """Return, in order, what `work` gives for each of one or more slices that cover `count` rows."""
    if count <= _BLOCK:
        return [work(slice(0, count))]
    slices = [slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]
    return for_each(work, slices, count)


def for_each[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """Return what `work` gives for each item. The `rows` that they have in all say whether threads pay."""
    threads = min(rows // (_BLOCK * _BLOCKS_PER_THREAD), len(items), _MOST_THREADS)
    if threads < 2:
        return [work(item) for item in items]
    on_errors = np.geterr()  # each thread has its own

    # Threads take long runs of items. If they took turns, they would fault in the same huge pages.
    def work_on_share(thread: int) -> list[Result]:
        share = items[len(items) * thread // threads : len(items) * (thread + 1) // threads]
        with np.errstate(**on_errors):
            return [work(item) for item in share]

    return list(chain.from_iterable(in_threads(work_on_share, range(threads), threads)))
