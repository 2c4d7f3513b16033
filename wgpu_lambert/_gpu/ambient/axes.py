"""The axes along which occlusion is found, with the light at both ends of each."""

from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ..._util.transform import normalized
from ...shading.sky import direction_at

_GOLDEN_SHARE = (3 - 5**0.5) / 2
_IMPORTANCE = 0.7  # the power of the sky's brightness that the axes' density follows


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
        halves = np.empty((len(power), 4, 2), "<u2")
        halves[:, 0] = projected.astype("<i2").view("<u2")
        halves[:, 1:] = np.rint(65535 * (power / max(power.max(), 1e-30))).swapaxes(1, 2)
        normals = normalized(np.column_stack([projected / 32767, np.ones(len(power))]))
        mirrors = np.eye(3) - 2 * normals[:, :, None] * normals[:, None]
        return halves.view("<u4")[..., 0], mirrors * [[1], [1], [-1]]


def axes_for(power: Array, count: int) -> SkyAxes:
    """Share a sky among axes, given the (rows, columns, 3) power of its patches from pole to pole."""
    rows, columns, _ = power.shape
    elevations, azimuths = (
        np.linspace(np.pi / 2, -np.pi / 2, rows),
        np.arange(columns) * (-2 * np.pi / columns),
    )
    directions = direction_at(azimuths, elevations[:, None]).reshape(-1, 3).astype(np.float32)
    brightness = power.sum(axis=2, dtype=np.float64)
    axes = _spread(brightness, elevations, count)
    # Each axis takes the patches that are nearest, and moves to the middle of their light.
    cosines = directions @ axes.T.astype(np.float32)
    nearest = np.abs(cosines).argmax(axis=1)
    is_far_end = cosines[np.arange(len(nearest)), nearest] < 0
    pulls = directions.T * np.where(is_far_end, -1, 1) * brightness.ravel()
    sums = np.column_stack([np.bincount(nearest, pull, count) for pull in pulls])
    ends = [np.bincount(2 * nearest + is_far_end, channel, 2 * count) for channel in power.reshape(-1, 3).T]
    axes = np.where(sums.any(axis=1, keepdims=True), normalized(sums), axes)
    return SkyAxes(axes, np.column_stack(ends).reshape(count, 2, 3))


def _spread(brightness: Floats, elevations: Floats, count: int) -> Floats:
    """Return (count, 3) directions on a Fibonacci spiral over the upper half, drawn toward what is bright."""
    rows, columns = brightness.shape
    both_ends = (brightness + np.roll(brightness[::-1], columns // 2, axis=1))[: rows // 2 + 1]
    areas = np.cos(elevations[: len(both_ends), None]) + 0.01
    density = (both_ends / areas + 1e-3 * both_ends.mean() + 1e-30) ** _IMPORTANCE * areas
    density[-1] /= 2  # half of the equator's row is below it
    numbers = np.arange(count) + 0.5
    row = _inverse_distribution(density.sum(axis=1), numbers / count).clip(0, len(density) - 1)
    turns = numbers * _GOLDEN_SHARE % 1
    column = np.array(list(map(_inverse_distribution, density[np.rint(row).astype(int)], turns, strict=True)))
    return direction_at(column * (-2 * np.pi / columns), np.pi * (0.5 - row / (rows - 1)))


def _inverse_distribution(density: Floats, shares: Floats | float) -> Floats:
    """Return the places, in cells from the first one's middle, before which lie these shares of the whole."""
    sums = np.append(0, density.cumsum())
    return np.interp(shares * sums[-1], sums, np.arange(len(sums)) - 0.5)
