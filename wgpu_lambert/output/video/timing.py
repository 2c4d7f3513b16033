"""Which moments of a scene's animations a video or a window shows."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._util.arrays import Floats
from ...errors import LoadWarning
from ...scene.animation.playing import Animations
from ...scene.scene import Scene

_LEAST_FRAMES = 10  # Rounding so many to a whole number changes the speed by a twentieth at most.
_ROUNDING = 1e-6  # of a cycle, whose length a file stores as float32


def chosen_animations(scene: Scene, animation: Animations) -> dict[str, float]:
    """Return the seconds of each animation that `animation` stands for. Raise as `Scene.animate` does."""
    with warnings.catch_warnings(action="ignore", category=LoadWarning):  # Playing it gives the warning.
        scene.animate([0], animation)
    seconds = scene.animations
    keys: Sequence[Any] = animation if isinstance(animation, list | tuple) else [animation]
    names = (key if isinstance(key, str) else list(seconds)[key or 0] for key in keys)
    return {name: seconds[name] for name in names}


def whole_cycles(seconds: float, fps: float, about: int) -> tuple[int, float]:
    """Return a number of frames near `about` that holds whole cycles of `seconds`, and the cycles in a frame.

    There is at least one cycle, and it plays within a twentieth of its true speed.
    """
    if (per_cycle := seconds * fps) == 0:
        return about, 0.0
    cycles = max(round(about / per_cycle), 1)
    if not math.isclose(round(cycles * per_cycle), cycles * per_cycle, rel_tol=0.5 / _LEAST_FRAMES):
        cycles = math.ceil(_LEAST_FRAMES / per_cycle)
    frames = round(cycles * per_cycle)
    return frames, cycles / frames


def looped_times(seconds: float, frames: int, cycles_per_frame: float) -> Floats:
    """Return the (frames,) times within a cycle of `seconds`. Its end is the next one's start."""
    cycles = np.arange(frames) * cycles_per_frame
    return np.maximum(cycles - np.floor(cycles + _ROUNDING), 0) * seconds
