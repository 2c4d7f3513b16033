"""Playing a scene's animations in the viewer. Each moment is a `per_view`, so the scene is never edited."""

import math
from functools import lru_cache

import numpy as np

from ..._util.arrays import Floats
from ...output.video.timing import chosen_animations
from ...output.video.writing import DEFAULT_FPS
from ...scene.animation.playing import Animations
from ...scene.scene import Scene
from ...snapshot.bounds import outline, thinned
from ...snapshot.snapshot import Snapshot

_MOST_FRAMED_MOMENTS = 128
_MOST_OUTLINE_POINTS = 1 << 16
_LONGEST_NAME = 40  # letters on screen

Names = tuple[str, ...]  # of animations that play together


class Playback:
    """Which animations are played, and at what time. Until one is, the scene is shown as it was posed."""

    def __init__(self, scene: Scene, animation: Animations) -> None:
        self._scene = scene
        self._opening: Names = () if animation is None else tuple(chosen_animations(scene, animation))
        self._names, self._seconds = self._opening, 0.0
        # The scene's own snapshot is in each key, so that an edit is noticed.
        self._moment = lru_cache(maxsize=1)(lambda _still, names, time: self._at(names, np.array([time])))
        self._swept = lru_cache(maxsize=1)(lambda _still, names: self._outline_of(names))

    @property
    def has_begun(self) -> bool:
        """Whether an animation is shown. An edit that takes it out of the scene ends that."""
        return self._exist(self._names)

    def reset(self) -> None:
        """Go back to how the viewer opened."""
        self._names, self._seconds = self._opening, 0.0

    def choose(self, steps: int) -> None:
        """Start a later or earlier animation. If none has begun, the next is the first."""
        choices: list[Names] = [(name,) for name in self._scene.animations]
        if self._opening not in choices and self._exist(self._opening):
            choices.insert(0, self._opening)
        index = choices.index(self._names) + steps if self.has_begun else min(steps, 0)
        if choices:
            self._names, self._seconds = choices[index % len(choices)], 0.0

    def advance(self, seconds: float) -> None:
        """Go on by so many seconds, round the loop."""
        if length := self._length(self._names):
            self._seconds = (self._seconds + seconds) % length

    def step(self, frames: int) -> None:
        """Go to a later or earlier frame, of those at which a video at the usual rate would show it."""
        if not self.has_begun:
            self.choose(1)
            return
        count = max(math.ceil(round(self._length(self._names) * DEFAULT_FPS, 3)), 1)
        self._seconds = (round(self._seconds * DEFAULT_FPS) + frames) % count / DEFAULT_FPS

    def snapshot(self) -> Snapshot:
        """Return the scene at this moment: the same object for as long as nothing changes."""
        still = self._scene.snapshot()
        return self._moment(still, self._names, self._seconds) if self.has_begun else still

    def reach(self) -> Floats | None:
        """Return (M, 3) points round the whole motion that is shown or is next, or None if there is none."""
        names = self._names if self.has_begun else tuple(self._scene.animations)[:1]
        return self._swept(self._scene.snapshot(), names) if names else None

    def status(self, key: str) -> str:
        """Return the name and the time, or else that `key` plays the first animation, if there is one."""
        if self.has_begun:
            return f"{_label(self._names)}   {self._seconds:.2f} / {self._length(self._names):.2f} s"
        first = tuple(self._scene.animations)[:1]
        return f"{key} plays {_label(first)}" if first else ""

    def _exist(self, names: Names) -> bool:
        return bool(names) and self._scene.animations.keys() >= set(names)

    def _length(self, names: Names) -> float:
        seconds = self._scene.animations
        return max((seconds.get(name, 0.0) for name in names), default=0.0)

    def _at(self, names: Names, times: Floats) -> Snapshot:
        return self._scene.snapshot(self._scene.animate(times, names))

    def _outline_of(self, names: Names) -> Floats | None:
        length = self._length(names)
        times = np.linspace(0, length, min(math.ceil(length * DEFAULT_FPS) + 1, _MOST_FRAMED_MOMENTS))
        points = outline(self._at(names, times)).T
        if len(points) > _MOST_OUTLINE_POINTS:
            return thinned(points, _MOST_OUTLINE_POINTS)
        return points if len(points) else None


def _label(names: Names) -> str:
    if len(names) > 1:
        return f"{len(names)} animations"
    name = " ".join(names[0].split())[:_LONGEST_NAME]
    return f"animation {name}" if name.isdecimal() else name
