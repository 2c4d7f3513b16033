"""Keeps what was made from a snapshot's parts for as long as they stay the same objects.

The renderer skips uploading any part of a snapshot that is the same object as last time, and the window draws
nothing while the whole snapshot is.
"""

from collections.abc import Callable

from .._util.arrays import same_objects


def remembering[*Arguments, Result](
    function: Callable[[*Arguments], Result],
) -> Callable[[*Arguments], Result]:
    """Return `function`, which now gives its last result again if it is given the very same objects."""
    latest: list[tuple[tuple[*Arguments], Result]] = []

    def remembered(*arguments: *Arguments) -> Result:
        if not (latest and same_objects(arguments, latest[0][0])):
            latest[:] = [(arguments, function(*arguments))]
        return latest[0][1]

    return remembered
