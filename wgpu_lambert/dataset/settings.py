"""Everything that decides what a dataset's files hold, and the views that follow from it."""

import hashlib
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._util.arrays import choice, flag, image_size, number, whole_number
from ..camera.camera import Camera
from ..camera.framing import directions_at
from ..output.stream_writer import checked_outputs
from ..scene.scene import Scene
from .appearance import Appearance

LAYOUTS = ("ring", "sphere", "random")
_MOST_VIEWS = 100_000
_GOLDEN_ANGLE = 180 * (3 - math.sqrt(5))


@dataclass(frozen=True)
class DatasetSettings:
    """The arguments of `render_dataset` that may not change between runs, checked and in one spelling."""

    folder: str
    views: int
    size: Any
    outputs: Any
    layout: str
    elevation: float
    seed: int
    fov: float
    depth_unit: float | None
    antialias: bool
    appearance: Appearance

    def __post_init__(self) -> None:
        Camera.look_at((0, 0, 1), fov=number(self.fov, "fov"))  # Fail now, not once for each model.
        vars(self).update(
            views=whole_number(self.views, "views", 1, _MOST_VIEWS),
            size=image_size(self.size),
            outputs=tuple(sorted(checked_outputs(self.outputs, self.depth_unit))),
            layout=choice(self.layout, "layout", LAYOUTS),
            elevation=number(self.elevation, "elevation", -90, 90),
            seed=whole_number(self.seed, "seed", 0),
            fov=float(self.fov),
            depth_unit=None if self.depth_unit is None else float(self.depth_unit),
            antialias=flag(self.antialias, "antialias"),
        )

    def record(self) -> dict[str, Any]:
        """Return the settings by the names that `render_dataset` gives them."""
        fields = asdict(self)
        appearance = fields.pop("appearance")
        return fields | appearance

    @property
    def roots(self) -> tuple[str, ...]:
        """The folders that side files may come from, but for one that the other holds."""
        root = self.appearance.root
        if root is None or Path(root).is_relative_to(self.folder):
            return (self.folder,)
        return (
            (os.fspath(root),) if Path(self.folder).is_relative_to(root) else (os.fspath(root), self.folder)
        )

    def cameras(self, scene: Scene, model: str) -> Camera:
        """Return the views of `scene`, which is the file at the path `model` under the folder."""
        if self.layout == "ring":
            return Camera.orbit(scene, self.views, self.elevation, fov=self.fov, size=self.size)
        if self.layout == "sphere":  # a Fibonacci spiral from top to bottom
            steps = np.arange(self.views)
            azimuths, heights = steps * _GOLDEN_ANGLE, 1 - (2 * steps + 1) / self.views
        else:
            # A hash, unlike numpy's generators, gives the same views in every release and on every worker.
            stream = hashlib.shake_128(os.fsencode(f"{self.seed}/{model}")).digest(8 * self.views)
            turns, levels = np.frombuffer(stream, "<u4").reshape(-1, 2).T / 2**32
            azimuths, heights = 360 * turns, 2 * levels - 1
        directions = directions_at(azimuths, np.degrees(np.arcsin(heights)), scene.up)
        return Camera.around(scene, directions, self.size, fov=self.fov)
