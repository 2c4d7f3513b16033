"""A model playing some clips at N times. Each block of views is worked out when it is first needed.

So a stream works its joints out while the GPU draws the batch before, and in bounded memory.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..._util.arrays import Array, Floats, read_only
from ...animation.rig import Poses, Rig
from ...snapshot.motion import Deferred
from .model import PARTS, AnimatedModel, Driven, Skin, matrices_of

_NODES_PER_BLOCK = 1 << 13  # over all its views
_LEAST_VIEWS = 16  # in a block
_STILL = np.eye(3, 4)


class Performance:
    """What is `driven`, but not by the clips with these `names`, stays as the file has it."""

    def __init__(self, model: AnimatedModel, names: Sequence[str], driven: Driven, times: Floats) -> None:
        self.model, self.driven, self._names, self._times = model, driven, names, times
        self.views = read_only(np.arange(len(times)))
        self._uses = {use.node: use for use in driven.rigs.values()}
        self._skins = [*{use.skin for use in self._uses.values()}]
        self._latest_moments: tuple[slice, dict[str, Floats], dict[int, Floats]] | None = None
        self._deformations = self.deferred(self._deformations_in)

    def deferred(self, compute: Callable[[slice], Sequence[Floats]]) -> Deferred:
        """Return arrays that are computed in this performance's blocks, so that each is sampled once."""
        views_per_block = max(_NODES_PER_BLOCK // max(len(self.driven.moves), 1), _LEAST_VIEWS)
        return Deferred(compute, range(len(self._times)), views_per_block)

    def poses(self) -> dict[Rig, Poses]:
        """Return those of each rig that is driven."""
        sources = {
            node: partial(self._joints_and_weights, self._skins.index(use.skin), len(self._skins) + nth)
            for nth, (node, use) in enumerate(self._uses.items())
        }
        return {rig: Poses(self.views, rig, sources[use.node]) for rig, use in self.driven.rigs.items()}

    def moments_in(self, block: slice) -> tuple[dict[str, Floats], dict[int, Floats]]:
        """Return a block's (n, 3|4, B) PARTS, and the (T, B) weights of the nodes whose weights have keys."""
        if (latest := self._latest_moments) is None or latest[0] != block:
            times = self._times[block]
            parts = {path: self.model.rest[path][..., None].repeat(len(times), 2) for path in PARTS}
            weights: dict[int, Floats] = {}
            for name in self._names:
                for path, nodes, values in self.model.clips[name].sampled(times):
                    if path == "weights":
                        weights.update(zip(nodes.tolist(), values, strict=True))
                    else:
                        parts[path][nodes] = values
            latest = self._latest_moments = block, parts, weights
        return latest[1:]

    def _joints_and_weights(self, joints_at: int, weights_at: int, views: Array) -> tuple[Floats, Floats]:
        arrays = self._deformations.take(views)
        return arrays[joints_at], arrays[weights_at]

    def _deformations_in(self, block: slice) -> list[Floats]:
        """Return the joints of each of `_skins`, and then the (B, T) weights of each of `_uses`."""
        model, (parts, keyed) = self.model, self.moments_in(block)
        count = parts["scale"].shape[2]
        joints: dict[int | None, Floats] = {None: _STILL[None, None].repeat(count, 0)}
        if skins := [number for number in self._skins if number is not None]:
            world, is_still = matrices_of(parts), ~self.driven.moves
            world[is_still] = model.rest_matrices[is_still, :3, :, None]
            model.hierarchy.to_world(world)
            joints.update({number: _joints_of(model.skins[number], world) for number in skins})
        weights = [
            keyed[node].T if node in keyed else use.weights[None].repeat(count, 0)
            for node, use in self._uses.items()
        ]
        return [joints[number] for number in self._skins] + weights


def _joints_of(skin: Skin, world: Floats) -> Floats:
    """Return (B, J + 1, 3, 4) joints, of which the last is still, from the nodes' (n, 3, 4, B) matrices."""
    joints = np.empty((world.shape[3], len(skin.joints) + 1, 3, 4))
    moving = joints[:, :-1].transpose(1, 2, 0, 3)
    np.matmul(world[skin.joints].swapaxes(2, 3), skin.inverse_binds[:, None], moving)
    joints[:, -1] = _STILL
    return joints
