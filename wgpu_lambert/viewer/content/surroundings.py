"""Which way is up, and the studio's sky and ground, as changes to snapshots."""

from dataclasses import replace
from functools import cache

import numpy as np

from ..._util.arrays import Floats, read_only
from ...dataset.appearance import AXES
from ...scene.scene import Scene
from ...shading.sky import Sky
from ...snapshot.snapshot import Snapshot
from ..remembering import remembering
from .playback import Playback

# Y and Z come first, since nearly every model has one of them up.
_UP_NAMES = ("y", "z", "x", "-y", "-z", "-x")
_UPS = read_only(np.array([AXES[name] for name in _UP_NAMES], dtype=np.float64))


class Surroundings:
    """`up` is None, and `studio` likewise, for the scene's own."""

    def __init__(self) -> None:
        self.up: Floats | None = None
        self.studio: bool | None = None
        self._surrounded = remembering(_surrounded)

    def step_up(self, shown: Snapshot, steps: int) -> str:
        """Make a later or earlier axis point up, and return its name."""
        index = (int((_UPS @ shown.up).argmax()) + steps) % len(_UPS)
        self.up = _UPS[index]
        return _UP_NAMES[index].upper()

    def switch_studio(self, shown: Snapshot) -> None:
        """Turn the studio look on, or off. The next call brings back the scene's own."""
        self.studio = not is_studio(shown) if self.studio is None else None

    def apply(self, snapshot: Snapshot, playback: Playback) -> Snapshot:
        """Return one of `playback`'s snapshots in these surroundings."""
        look = None if self.studio is None else _empty_scene(self.studio)
        return self._surrounded(snapshot, self.up, look, playback)


def is_studio(snapshot: Snapshot) -> bool:
    """Return whether it has all that `Scene.studio` gives: a sky, occlusion and a ground."""
    return isinstance(snapshot.ambient, Sky) and snapshot.occlusion and snapshot.ground is not None


@cache
def _empty_scene(studio: bool) -> Snapshot:
    return (Scene().studio() if studio else Scene()).snapshot()


def _surrounded(snapshot: Snapshot, up: Floats | None, look: Snapshot | None, playback: Playback) -> Snapshot:
    if look is not None:
        ground = look.ground and (snapshot.ground or look.ground)
        snapshot = replace(snapshot, ambient=look.ambient, occlusion=look.occlusion, ground=ground)
    if up is not None and not np.array_equal(up, snapshot.up):
        # A ground's own height was measured along the other axis.
        snapshot = replace(snapshot, up=up, ground=snapshot.ground and replace(snapshot.ground, height=None))
    ground = snapshot.ground
    if ground and ground.height is None and playback.has_begun and (reach := playback.reach()) is not None:
        # Left to lie under each moment's lowest point, the ground would rise with a jump.
        snapshot = replace(snapshot, ground=replace(ground, height=(reach @ snapshot.up).min()))
    return snapshot
