"""All that moves in one file, in the file's own terms, so that no edit to a scene can put it out of step."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ..._util.transform import linear_from_parts
from ...animation.keyframes import Clip
from ...animation.rig import Rig
from ...snapshot.hierarchy import Hierarchy, inherit

PARTS = ("translation", "rotation", "scale")


class Skin(NamedTuple):
    """The (J,) nodes that are its `joints`, and (J, 4, 4) matrices from a mesh's space to each one's."""

    joints: Array
    inverse_binds: Floats


class RigUse(NamedTuple):
    """The node whose morph weights a rig takes, their (T,) defaults, and the number of its skin, if any."""

    node: int
    weights: Floats
    skin: int | None


class Driven(NamedTuple):
    """What some clips change of a model of n nodes."""

    paths: Mapping[str, Array]
    """(n,) bools, for each of PARTS and for "weights"."""
    moves: Array
    """(n,) bools: whether any of a node's PARTS changes."""
    rigs: Mapping[Rig, RigUse]


@dataclass(frozen=True, eq=False, repr=False)
class AnimatedModel:
    """The clips of a file, and the n nodes that they drive or that its skins depend on."""

    clips: Mapping[str, Clip]
    hierarchy: Hierarchy
    rest: Mapping[str, Floats]
    """(n, 3|4) for each of PARTS."""
    rest_matrices: Floats
    """(n, 4, 4), which may hold a shear that the parts cannot."""
    skins: Mapping[int, Skin]
    rigs: Mapping[Rig, RigUse]

    @cached_property
    def _driven(self) -> dict[tuple[str, ...], Driven]:
        return {}

    def driven_by(self, names: tuple[str, ...]) -> Driven:
        """Return what any of these clips changes."""
        if (driven := self._driven.get(names)) is None:
            paths = {path: np.zeros(len(self.rest_matrices), dtype=bool) for path in (*PARTS, "weights")}
            for track in (track for name in names for track in self.clips[name].tracks):
                paths[track.path][track.node] = True
            moves: Array = paths["translation"] | paths["rotation"] | paths["scale"]
            follows = inherit(self.hierarchy.parents, moves)
            skins = {number for number, skin in self.skins.items() if follows[skin.joints].any()}
            rigs = {
                rig: use for rig, use in self.rigs.items() if paths["weights"][use.node] or use.skin in skins
            }
            driven = self._driven[names] = Driven(paths, moves, rigs)
        return driven


def matrices_of(parts: Mapping[str, Floats]) -> Floats:
    """Return the (n, 3, 4, N) matrices of (n, 3|4, N) PARTS."""
    count, _, views = parts["scale"].shape
    columns: list[Any] = [parts[path].swapaxes(0, 1).copy() for path in ("rotation", "scale")]
    matrices = np.empty((count, 3, 4, views))
    matrices[:, :, :3], matrices[:, :, 3] = (
        linear_from_parts(*columns).transpose(2, 0, 1, 3),
        parts["translation"],
    )
    return matrices
