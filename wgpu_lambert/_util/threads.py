"""Sharing work that releases the GIL between a few threads, which end with it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from .machine import usable_cores

Item = TypeVar("Item")

_cores = cache(usable_cores)  # Counting them takes longer than some of the work that is shared.


def in_threads(function: Callable[[Item], object], items: Sequence[Item], most_threads: int) -> None:
    """Call `function` on each item, with at most a thread for each core. The caller's thread is one."""
    remaining = iter(items)

    def work() -> None:
        for item in remaining:
            function(item)

    count = min(most_threads, len(items), _cores())
    with ThreadPoolExecutor(max(count, 1)) as pool:
        others = [pool.submit(work) for _ in range(count - 1)]
        work()
    for other in others:
        other.result()
