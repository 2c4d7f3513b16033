"""Sharing work that releases the GIL between a few threads, which end with it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from .machine import usable_cores

_cores = cache(usable_cores)  # Counting them takes longer than some of the work that is shared.


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], most_threads: int
) -> list[Result]:
    """Return `function` of each item, using at most a thread for each core. The caller's thread is one."""
    count = min(most_threads, len(items), _cores())
    if count < 2:
        return [function(item) for item in items]
    remaining = iter(range(len(items)))
    results: dict[int, Result] = {}

    def work() -> None:
        for index in remaining:
            results[index] = function(items[index])

    with ThreadPoolExecutor(count - 1) as pool:
        others = [pool.submit(work) for _ in range(count - 1)]
        work()
    for other in others:
        other.result()
    return [results[index] for index in range(len(items))]
