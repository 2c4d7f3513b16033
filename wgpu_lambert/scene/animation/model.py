"""All that moves in one file, in the file's own terms, so that no edit to a scene can put it out of step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats, read_only
from ..._util.transform import joined, linear_from_parts
from ...animation.keyframes import Clip
from ...animation.rig import Poses, Rig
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


class Moments(NamedTuple):
    """A model of n nodes at N times."""

    parts: dict[str, Floats]
    """(N, n, 3|4) for each of PARTS."""
    weights: dict[int, Floats]
    """(N, T), for the nodes whose morph weights are driven."""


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

    def driven_by(self, names: Iterable[str]) -> dict[str, Array]:
        """Return for each property (n,) bools: whether any of these clips drives it."""
        driven = {path: np.zeros(len(self.rest_matrices), dtype=bool) for path in (*PARTS, "weights")}
        for name in names:
            for path, nodes in self.clips[name].nodes_by_path.items():
                driven[path][list(nodes)] = True
        return driven

    def at(self, names: Sequence[str], times: Floats) -> Moments:
        """Return what some clips, played together, make of the model at (N,) times."""
        moments = Moments({path: self.rest[path][None].repeat(len(times), axis=0) for path in PARTS}, {})
        for name in names:
            for path, nodes, values in self.clips[name].sampled(times):
                if path == "weights":
                    moments.weights.update(zip(nodes.tolist(), read_only(values).swapaxes(0, 1), strict=True))
                else:
                    moments.parts[path][:, nodes] = values
        return moments

    def poses(self, moments: Moments, driven: Mapping[str, Array]) -> dict[Rig, Poses]:
        """Return the poses of each rig that depends on what is `driven`."""
        count, is_moved = len(moments.parts["scale"]), np.any([driven[path] for path in PARTS], axis=0)
        follows = inherit(self.hierarchy.parents, is_moved)
        moves = {number: follows[skin.joints].any() for number, skin in self.skins.items()}
        uses = {
            rig: use
            for rig, use in self.rigs.items()
            if driven["weights"][use.node] or (use.skin is not None and moves[use.skin])
        }
        skins = {use.skin for use in uses.values() if use.skin is not None}
        joints = self._joint_matrices(moments, is_moved, skins) if skins else {}
        joints[None] = np.broadcast_to(np.eye(3, 4), (count, 1, 3, 4))
        weights = {use.node: np.broadcast_to(use.weights, (count, len(use.weights))) for use in uses.values()}
        weights |= moments.weights
        return {rig: Poses(rig, joints[use.skin], weights[use.node]) for rig, use in uses.items()}

    def _joint_matrices(self, moments: Moments, is_moved: Array, skins: set[int]) -> dict[int | None, Floats]:
        """Return (N, J + 1, 3, 4) for each skin. The last is the still joint, for vertices with no other."""
        local = matrices_of(moments.parts)
        local[:, ~is_moved] = self.rest_matrices[~is_moved]
        linear = self.hierarchy.world_linear(local[..., :3, :3])
        translation = self.hierarchy.world_translation(local[..., :3, 3], linear)
        world = np.concatenate([linear, translation[..., None]], axis=-1).swapaxes(0, 1)
        matrices: dict[int | None, Floats] = {}
        for number in skins:
            joints, inverse_binds = self.skins[number]
            each = np.empty((len(local), len(joints) + 1, 3, 4))
            # All of one joint's poses are the rows of a single product.
            bound = world[joints].reshape(len(joints), -1, 4) @ inverse_binds
            each[:, :-1], each[:, -1] = bound.reshape(len(joints), -1, 3, 4).swapaxes(0, 1), np.eye(3, 4)
            matrices[number] = read_only(each)
        return matrices


def matrices_of(parts: Mapping[str, Floats]) -> Floats:
    """Return the (..., 4, 4) matrices of (..., 3|4) PARTS."""
    columns: list[Any] = [np.moveaxis(parts[path], -1, 0).copy() for path in ("rotation", "scale")]
    return joined(np.moveaxis(linear_from_parts(*columns), (0, 1), (-2, -1)), parts["translation"])
