"""A model playing some clips at N times. Each block of views is worked out when it is first needed.

So a stream works its joints out while the GPU draws the batch before, and in bounded memory.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..._util.arrays import Array, Floats, read_only
from ...animation.rig import Poses, Rig
from .model import PARTS, AnimatedModel, Driven, RigUse, matrices_of

type _Arrays = dict[object, Floats]

_NODES_PER_BLOCK = 1 << 12  # over all its views
_LEAST_VIEWS = 16  # in a block
_MOST_BLOCKS = 64  # that are kept


class Performance:
    """What is `driven`, but not by the clips with these `names`, stays as the file has it."""

    def __init__(self, model: AnimatedModel, names: Sequence[str], driven: Driven, times: Floats) -> None:
        self.model, self.driven, self._names, self._times = model, driven, names, times
        self.views_per_block = max(_NODES_PER_BLOCK // max(len(driven.moves), 1), _LEAST_VIEWS)
        self.views = read_only(np.arange(len(times)))
        self._latest_moments: tuple[int, dict[str, Floats], dict[int, Floats]] | None = None
        self._deformations = Blocks(self._deformations_in, self.views_per_block)

    def poses(self) -> dict[Rig, Poses]:
        """Return those of each rig that is driven."""
        return {
            rig: Poses(self.views, rig, partial(self._of_rig, use)) for rig, use in self.driven.rigs.items()
        }

    def moments_in(self, block: int) -> tuple[dict[str, Floats], dict[int, Floats]]:
        """Return a block's (B, n, 3|4) PARTS, and the (B, T) weights of the nodes whose weights have keys."""
        if (latest := self._latest_moments) is None or latest[0] != block:
            times = self._times[block * self.views_per_block :][: self.views_per_block]
            parts = {path: self.model.rest[path][None].repeat(len(times), 0) for path in PARTS}
            weights: dict[int, Floats] = {}
            for name in self._names:
                for path, nodes, values in self.model.clips[name].sampled(times):
                    if path == "weights":
                        weights.update(zip(nodes.tolist(), values.swapaxes(0, 1), strict=True))
                    else:
                        parts[path][:, nodes] = values
            latest = self._latest_moments = block, parts, weights
        return latest[1:]

    def _of_rig(self, use: RigUse, views: Array) -> tuple[Floats, Floats]:
        arrays = self._deformations.of(views)
        return arrays["joints", use.skin], arrays["weights", use.node]

    def _deformations_in(self, block: int) -> _Arrays:
        """Return each skin's (B, J + 1, 3, 4) joints, of which the last is still, and the weights."""
        model, (parts, weights) = self.model, self.moments_in(block)
        count, uses = len(parts["scale"]), {use.node: use for use in self.driven.rigs.values()}
        arrays: _Arrays = {("joints", None): np.tile(np.eye(3, 4), (count, 1, 1, 1))}
        for node, use in uses.items():
            arrays["weights", node] = weights[node] if node in weights else use.weights[None].repeat(count, 0)
        if skins := {use.skin for use in uses.values() if use.skin is not None}:
            local, is_still = matrices_of(parts), ~self.driven.moves
            local[:, is_still] = model.rest_matrices[is_still]
            world = model.hierarchy.world_matrices(local)[:, :, :3].swapaxes(0, 1)
            for number in skins:
                joints, inverse_binds = model.skins[number]
                each = arrays["joints", number] = np.empty((count, len(joints) + 1, 3, 4))
                # All of one joint's poses are the rows of a single product.
                bound = world[joints].reshape(len(joints), -1, 4) @ inverse_binds
                each[:, :-1], each[:, -1] = bound.reshape(len(joints), -1, 3, 4).swapaxes(0, 1), np.eye(3, 4)
        return arrays


class Blocks:
    """Arrays with a row for each view, which `compute` gives for a block of `size` views by its number."""

    def __init__(self, compute: Callable[[int], _Arrays], size: int) -> None:
        self._compute, self._size = compute, size
        self._kept: dict[int, _Arrays] = {}
        self._latest: tuple[bytes, _Arrays] | None = None

    def of(self, views: Array) -> _Arrays:
        """Return the rows of some views: the same objects, when asked for the same views again."""
        key, latest = views.tobytes(), self._latest
        if latest is None or latest[0] != key:
            numbers = sorted(set((views // self._size).tolist())) or [0]
            rows = np.searchsorted(numbers, views // self._size) * self._size + views % self._size
            blocks = [*map(self._block, numbers)]
            arrays = {name: np.concatenate([each[name] for each in blocks])[rows] for name in blocks[0]}
            latest = self._latest = key, arrays
        return latest[1]

    def _block(self, number: int) -> _Arrays:
        if (block := self._kept.get(number)) is None:
            if len(self._kept) >= _MOST_BLOCKS:
                self._kept = {}
            block = self._kept[number] = self._compute(number)
        return block
