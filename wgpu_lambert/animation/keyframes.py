"""Keyframes, and the values between them, as appendix C of the glTF specification defines those.

Time is the last axis of what comes out, since numpy is slow along an axis of only three or four.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats
from .._util.transform import normalized

INTERPOLATIONS = ("STEP", "LINEAR", "CUBICSPLINE")


class Track(NamedTuple):
    """How one property of one node changes."""

    node: int
    path: str
    """One of "translation", "rotation", "scale" and "weights"."""
    interpolation: str
    times: Array
    """(K,) float32 seconds, in order."""
    values: Array
    """(K, 1, W), or for a spline (K, 3, W): the slope before each key, its value, and the slope after."""


class Samples(NamedTuple):
    """The (n, W, N) `values` that one property of (n,) `nodes` has at N times."""

    path: str
    nodes: Array
    values: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """One animation. `left_out` says what else the file has it change."""

    seconds: float
    tracks: Sequence[Track]
    left_out: Sequence[str] = ()

    def sampled(self, times: Floats) -> Iterator[Samples]:
        """Yield the values of all tracks at (N,) times. Each holds still before and after its keys."""
        times = np.minimum(np.maximum(times, -1), self.seconds + 1)  # so that any time fits float32
        return (group.sampled(times) for group in self._groups)

    @cached_property
    def _groups(self) -> list[_TrackGroup]:
        alike = defaultdict(list)
        for track in self.tracks:
            alike[track.path, track.interpolation, track.values.shape[2]].append(track)
        return [*map(_TrackGroup, alike.values())]


class _TrackGroup:
    """Tracks of one kind with their keys end to end, so that numpy interpolates them all at once."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._path, self._interpolation = tracks[0].path, tracks[0].interpolation
        self._nodes = np.array([track.node for track in tracks])
        timelines = {track.times.tobytes(): track.times for track in tracks}  # most tracks share theirs
        number = {key: index for index, key in enumerate(timelines)}
        self._timelines = list(timelines.values())
        self._timeline = np.array([number[track.times.tobytes()] for track in tracks])
        self._first_keys = np.cumsum([0, *(len(track.times) for track in tracks[:-1])])[:, None]
        values: Floats = np.concatenate([track.values for track in tracks], dtype=np.float64)
        if self._path == "rotation" and self._interpolation == "LINEAR":
            values = normalized(values)
        self._values = values.transpose(1, 2, 0).copy()
        counts = np.array([*map(len, self._timelines)])[:, None]
        self._last_keys, self._first_times = counts - 1, counts.cumsum(axis=0) - counts
        self._all_times = np.concatenate(self._timelines, dtype=np.float64)

    def sampled(self, times: Floats) -> Samples:
        before, after, span, t = self._places(times)
        first, second = (self._values.take(keys + self._first_keys, axis=2) for keys in (before, after))
        values: Floats
        if self._interpolation == "STEP":
            values = first[0]
        elif self._interpolation == "CUBICSPLINE":
            eased: Floats = t * t * (3 - 2 * t)
            slopes: Floats = (1 - t) * first[2] - t * second[0]
            values = (1 - eased) * first[1] + eased * second[1]
            values += span * t * (1 - t) * slopes
        elif self._path == "rotation":
            values = _along_shorter_arc(first[0], second[0], t)
        else:
            values = (1 - t) * first[0] + t * second[0]
        if self._path == "rotation":
            values /= np.maximum(np.sqrt(np.einsum("i...,i...", values, values)), 1e-300)
        return Samples(self._path, self._nodes, values.swapaxes(0, 1))

    def _places(self, times: Floats) -> list[Array]:
        """Return the keys round each time, the seconds between them, and the fraction gone: (1 or n, N)."""
        # A file holds 0.1 as 0.100000001. Rounded likewise, the time 0.1 has reached that key.
        rounded = times.astype(np.float32)
        passed = np.array([each.searchsorted(rounded, "right") for each in self._timelines])
        before, after = np.maximum(passed - 1, 0), np.minimum(passed, self._last_keys)
        start, end = (self._all_times.take(keys + self._first_times) for keys in (before, after))
        span = end - start
        fraction = np.divide(times - start, span, out=np.zeros(span.shape), where=span > 0)
        places = [before, after, span, np.minimum(np.maximum(fraction, 0), 1)]
        return places if len(passed) == 1 else [each.take(self._timeline, axis=0) for each in places]


def _along_shorter_arc(first: Floats, second: Floats, fraction: Floats) -> Floats:
    """Return (4, ...) quaternions, not of unit length, that turn evenly between two unit ones."""
    cosine = np.einsum("i...,i...", first, second)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-9)
    of_first, of_second = np.sin((1 - fraction) * angle), np.copysign(np.sin(fraction * angle), cosine)
    return of_first * first + of_second * second
