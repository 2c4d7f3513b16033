"""The axes along which occlusion is found, with the light at both ends of each."""

from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ..._util.transform import normalized
from ..shaders.source import constant

AXIS_COUNT = constant("ambient/occlusion.wgsl", "OCCLUSION_AXES")
_RELAXATIONS = 16
_PATCH_STRIDE = 3  # while the axes find their places, they follow only some of the sky's patches


class SkyAxes(NamedTuple):
    """(A, 3) unit `directions` in the sky's own axes, and (A, 2, 3) `power`: from that end, and the other."""

    directions: Floats
    power: Array

    def packed(self, sky_axes: Floats) -> tuple[Array, Floats]:
        """Return them in the world, given the sky's (3, 3) axes as rows.

        That is (A, 4) words as occlusion.wgsl reads them, and the (A, 3, 3) axes of their maps as rows.
        """
        directions = self.directions @ sky_axes
        is_reversed = directions[:, 2] < 0
        directions[is_reversed] *= -1
        power = np.where(is_reversed[:, None, None], self.power[:, ::-1], self.power)
        projected = np.rint(32767 * directions[:, :2] / (1 + directions[:, 2:]))
        halves = np.empty((AXIS_COUNT, 4, 2), "<u2")
        halves[:, 0] = projected.astype("<i2").view("<u2")
        halves[:, 1:] = np.rint(65535 * (power / max(power.max(), 1e-30))).swapaxes(1, 2)
        normals = normalized(np.column_stack([projected / 32767, np.ones(AXIS_COUNT)]))
        mirrors = np.eye(3) - 2 * normals[:, :, None] * normals[:, None]
        return halves.view("<u4")[..., 0], mirrors * [[1], [1], [-1]]


def axes_for(directions: Floats, power: Array) -> SkyAxes:
    """Share (P, 3) patches of sky, with their (P, 3) power, among axes. Those gather where the sky is bright."""
    numbers = np.arange(AXIS_COUNT)
    heights, turns = (numbers + 0.5) / AXIS_COUNT, numbers * np.pi * (3 - np.sqrt(5))
    axes = np.column_stack(
        [np.sqrt(1 - heights**2) * np.cos(turns), heights, np.sqrt(1 - heights**2) * np.sin(turns)]
    )
    weights = power.sum(axis=1, dtype=np.float64)
    for stride in [_PATCH_STRIDE] * _RELAXATIONS + [1]:
        cosines = directions[::stride] @ axes.T
        nearest = np.abs(cosines).argmax(axis=1)
        is_far_end = cosines[np.arange(len(nearest)), nearest] < 0
        pulls = directions[::stride].T * np.where(is_far_end, -1, 1) * weights[::stride]
        sums = np.column_stack([np.bincount(nearest, pull, AXIS_COUNT) for pull in pulls])
        axes = np.where(sums.any(axis=1, keepdims=True), normalized(sums), axes)
    ends = [np.bincount(2 * nearest + is_far_end, channel, 2 * AXIS_COUNT) for channel in power.T]
    return SkyAxes(axes, np.column_stack(ends).reshape(AXIS_COUNT, 2, 3))
