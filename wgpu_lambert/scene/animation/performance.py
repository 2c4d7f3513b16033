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

_NODES_PER_BLOCK = 1 << 13  # over all its views
_LEAST_VIEWS = 16  # in a block
_STILL = np.eye(3, 4)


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
        sources = {use.node: partial(self._of_rig, use) for use in self.driven.rigs.values()}
        return {rig: Poses(self.views, rig, sources[use.node]) for rig, use in self.driven.rigs.items()}

    def moments_in(self, block: int) -> tuple[dict[str, Floats], dict[int, Floats]]:
        """Return a block's (n, 3|4, B) PARTS, and the (T, B) weights of the nodes whose weights have keys."""
        if (latest := self._latest_moments) is None or latest[0] != block:
            times = self._times[block * self.views_per_block :][: self.views_per_block]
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

    def _of_rig(self, use: RigUse, views: Array) -> tuple[Floats, Floats]:
        arrays = self._deformations.of(views)
        return arrays["joints", use.skin], arrays["weights", use.node]

    def _deformations_in(self, block: int) -> _Arrays:
        """Return each skin's (B, J + 1, 3, 4) joints, of which the last is still, and the weights."""
        model, (parts, weights) = self.model, self.moments_in(block)
        count, uses = parts["scale"].shape[2], {use.node: use for use in self.driven.rigs.values()}
        arrays: _Arrays = {("joints", None): _STILL[None, None].repeat(count, 0)}
        for node, use in uses.items():
            arrays["weights", node] = (
                weights[node].T if node in weights else use.weights[None].repeat(count, 0)
            )
        if skins := {use.skin for use in uses.values() if use.skin is not None}:
            world, is_still = matrices_of(parts), ~self.driven.moves
            world[is_still] = model.rest_matrices[is_still, :3, :, None]
            model.hierarchy.to_world(world)
            for number in skins:
                joints, inverse_binds = model.skins[number]
                each = arrays["joints", number] = np.empty((count, len(joints) + 1, 3, 4))
                np.matmul(
                    world[joints].swapaxes(2, 3), inverse_binds[:, None], each[:, :-1].transpose(1, 2, 0, 3)
                )
                each[:, -1] = _STILL
        return arrays


class Blocks:
    """Arrays with a row for each view, which `compute` gives for a block of `size` views by its number."""

    def __init__(self, compute: Callable[[int], _Arrays], size: int) -> None:
        self._compute, self._size = compute, size
        self._latest_block: tuple[int, _Arrays] | None = None
        self._latest: tuple[bytes, _Arrays] | None = None

    def of(self, views: Array) -> _Arrays:
        """Return the rows of some views: the same objects, when asked for the same views again."""
        key, latest = views.tobytes(), self._latest
        if latest is None or latest[0] != key:
            numbers, rows = np.divmod(views, self._size)
            arrays: _Arrays = {}
            for number in sorted(set(numbers.tolist())) or [0]:
                chosen = numbers == number
                for name, block in self._block(number).items():
                    if name not in arrays:
                        arrays[name] = np.empty((len(views), *block.shape[1:]))
                    arrays[name][chosen] = block[rows[chosen]]
            latest = self._latest = key, arrays
        return latest[1]

    def _block(self, number: int) -> _Arrays:
        if (latest := self._latest_block) is None or latest[0] != number:
            latest = self._latest_block = number, self._compute(number)
        return latest[1]
