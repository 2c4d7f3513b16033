"""What joints and morph targets do to a mesh, and its poses, whose vertices are worked out only if read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, HoldsArrays, read_only
from .._util.transform import normalized
from . import skinning
from .played import Played

_BLOCK = 2048  # vertices; so few follow only a few of the joints
MOST_POSES = 256
"""At a time. The meshes of a character share the joints that were last asked for, so go through all of them
for some views before the next."""


class Morphed(NamedTuple):
    """An attribute's (V, 3|4) values at `rest`, and the (T, V, 3) `changes` that T morph targets add."""

    rest: Array
    changes: Array

    def at(self, weights: Floats) -> Floats:
        """Return the values for (T,) weights."""
        values = self.rest.astype(np.float64)
        for target in np.flatnonzero(weights[: len(self.changes)]).tolist():
            values[:, :3] += weights[target] * self.changes[target]
        return values


class Pulls(NamedTuple):
    """Pull i gives `weights[i]` of joint `joints[i]` to `vertices[i]`. They are in the order of vertices."""

    vertices: Array
    joints: Array
    weights: Floats

    @classmethod
    def of(cls, joints: Array, weights: Array, still_joint: int) -> Pulls:
        """Take (V, K) of each. Weights are scaled to sum to 1, and a vertex with none gets `still_joint`."""
        weights = np.where(weights > 0, weights, 0).astype(np.float64)
        weights = np.column_stack([weights, ~weights.any(axis=1)])
        joints = np.column_stack([joints, np.full(len(joints), still_joint)])
        vertices, nth = np.nonzero(weights)
        shares = weights[vertices, nth] / weights.sum(axis=1)[vertices]
        return cls(vertices, joints[vertices, nth].astype(np.intp), shares)

    def blended(self, joints: Floats) -> Floats:
        """Return each vertex's (V, 3, 4) mixture of (J, 3, 4) joint matrices."""
        return skinning.blended(joints, *self, size=self.vertices[-1] + 1)


@dataclass(frozen=True, eq=False, repr=False)
class Rig(HoldsArrays):
    """A geometry's vertices before any morph or joint. One with no skin follows a single still joint."""

    positions: Morphed
    normals: Morphed | None
    tangents: Morphed | None
    pulls: Pulls

    @cached_property
    def first_pulls(self) -> Array:
        """(V + 1,): where each vertex's pulls start, and where the last one's end."""
        return self.pulls.vertices.searchsorted(np.arange(len(self.positions.rest) + 1))

    @cached_property
    def joint_boxes(self) -> tuple[Array, Floats]:
        """The (j,) joints that pull any vertex, and (2, j, 3) boxes round those vertices at rest."""
        order = self.pulls.joints.argsort(kind="stable")
        joints, firsts = np.unique(self.pulls.joints[order], return_index=True)
        return joints, _runs_extent(self.positions.rest[self.pulls.vertices[order]], firsts)

    @cached_property
    def target_boxes(self) -> Floats:
        """(2, T, 3): the least and the greatest change that each target makes."""
        targets, count, _ = self.positions.changes.shape
        return np.nan_to_num(_runs_extent(self.positions.changes.reshape(-1, 3), count * np.arange(targets)))

    def pulls_in_blocks(self) -> Iterator[tuple[slice, Array, Floats]]:
        """Yield blocks of b vertices, each with its (j,) joints and their (j, 1, b) weights."""
        count = len(self.positions.rest)
        for start in range(0, count, _BLOCK):
            size = min(_BLOCK, count - start)
            run = slice(self.first_pulls[start], self.first_pulls[start + size])
            joints, row = np.unique(self.pulls.joints[run], return_inverse=True)
            cells = row * size + self.pulls.vertices[run] - start
            weights = np.bincount(cells, self.pulls.weights[run], len(joints) * size)
            yield slice(start, start + size), joints, weights.reshape(-1, 1, size)


@dataclass(frozen=True, eq=False, repr=False)
class Poses(Played, HoldsArrays):
    """A rig in N poses, which stand for (N, V, 3) vertices. Drawing them needs only joints and weights."""

    rig: Rig
    source: Callable[[Array], tuple[Floats, Floats]]
    """Gives the `joints` and `weights` of some views: the same objects to all meshes that share them."""

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.views), len(self.rig.positions.rest), 3

    @property
    def joints(self) -> Floats:
        """(N, J, 3, 4): from the rig's space to the geometry's."""
        return self.source(self.views)[0]

    @property
    def weights(self) -> Floats:
        """(N, T) of the morph targets."""
        return self.source(self.views)[1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        (rest, changes), (matrices, weights) = self.rig.positions, self.source(self.views)
        vertices = np.empty(self.shape, dtype or np.float64)
        targets = np.flatnonzero(weights[:, : len(changes)].any(axis=0)).tolist()
        for block, joints, pulls in self.rig.pulls_in_blocks():
            # With a column for each vertex, and a row for each axis of each joint, skinning is one product.
            rows, size = matrices[:, joints].transpose(0, 2, 1, 3), pulls.shape[2]
            points = np.vstack([rest[block].T, np.ones(size)])
            moved = rows.reshape(-1, 4 * len(joints)) @ (pulls * points).reshape(-1, size)
            for target in targets:
                if (change := changes[target, block]).any():
                    weighted: Floats = rows[..., :3] * weights[:, target, None, None, None]
                    moved += weighted.reshape(-1, 3 * len(joints)) @ (pulls * change.T).reshape(-1, size)
            for axis in range(3):
                vertices[:, block, axis] = moved[axis::3]
        return vertices

    @cached_property
    def rough_box(self) -> Floats:
        """A (2, 3) box that holds every pose: a vertex lies among the places where its joints put it."""
        joints, (low, high) = self.rig.joint_boxes
        if targets := len(self.rig.positions.changes):
            weights, (least, most) = self.weights[:, :targets], self.rig.target_boxes
            added, taken = np.maximum(weights, 0), np.minimum(weights, 0)
            low = low + (added @ least + taken @ most).min(axis=0)
            high = high + (added @ most + taken @ least).max(axis=0)
        matrices = self.joints[:, joints]
        centres = np.einsum("njab,jb->anj", matrices[..., :3], (low + high) / 2)
        centres += np.moveaxis(matrices[..., 3], -1, 0)
        halves = np.einsum("njab,jb->anj", np.abs(matrices[..., :3]), (high - low) / 2)
        return np.array([np.fmin.reduce(centres - halves, (1, 2)), np.fmax.reduce(centres + halves, (1, 2))])

    @cached_property
    def first_vertices(self) -> Floats:
        """(V, 3) positions in the first pose."""
        return read_only(self[0])

    @cached_property
    def first_normals(self) -> Array:
        """(V, 3) float32 unit normals in the first pose, if the rig has any."""
        assert self.rig.normals is not None
        matrices = self.rig.pulls.blended(self.joints[0])
        turned = skinning.moved_normals(matrices, self.rig.normals.at(self.weights[0]))
        return read_only(normalized(turned).astype(np.float32))

    @cached_property
    def first_tangents(self) -> Array:
        """(V, 4) float32 unit tangents and their signs in the first pose, if the rig has any."""
        assert self.rig.tangents is not None
        matrices = self.rig.pulls.blended(self.joints[0])
        turned = skinning.moved_tangents(matrices, self.rig.tangents.at(self.weights[0]))
        turned[:, :3] = normalized(turned[:, :3])
        return read_only(turned.astype(np.float32))


type PerViewVertices = Array | Poses
"""(N, V, 3) vertices for N views."""


def _runs_extent(points: Array, firsts: Array) -> Floats:
    """Return (2, R, 3) boxes round the finite ones of (M, 3) points, in runs that start at (R,) `firsts`."""
    finite = np.where(np.isfinite(points), points, np.nan)
    return np.array([np.fmin.reduceat(finite, firsts), np.fmax.reduceat(finite, firsts)], dtype=np.float64)
