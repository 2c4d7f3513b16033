"""A grid under the model. It is painted on the backdrop, so the renderer knows nothing of it."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..._util.arrays import Floats
from ..._util.transform import front_of
from ...color import RGBA
from ...snapshot.bounds import BOX_CORNERS
from ..navigation.orbit import Orbit

AXIS_COLORS = np.array([(235, 85, 85), (115, 200, 80), (80, 145, 250)])
"""Of X, Y and Z, as sRGB bytes."""

_LEAST_CELLS = 6  # along the model's longest side
_REACH = 1.15  # from the middle to where the grid has faded away, in diagonals of the model's box


class FloorGrid(NamedTuple):
    """Squares of side `cell`. The rows of (3, 3) `axes` are its two directions and up.

    Along those, `centre` (3,) is the point under the model's middle. It fades away at `radius` from there.
    """

    axes: Floats
    centre: Floats
    cell: float
    radius: float

    @classmethod
    def under(cls, bounds: Floats, up: Floats) -> Self:
        """Fit it to a (2, 3) box."""
        front = front_of(up)
        axes = np.array([np.cross(up, front), front, up])
        corners = np.where(BOX_CORNERS, bounds[1], bounds[0]) @ axes.T
        centre = np.append(corners.mean(axis=0)[:2], corners[:, 2].min())
        sides = bounds[1] - bounds[0] if (bounds[1] > bounds[0]).any() else np.ones(3)
        return cls(axes, centre, _round_below(sides.max() / _LEAST_CELLS), _REACH * math.hypot(*sides))

    def uniform(self, orbit: Orbit, background: RGBA, line_width: float) -> bytes:
        """Return the struct Grid of display.wgsl, for a view and a width in pixels."""
        # Cells are counted from a crossing near the centre, so that float32 serves far from the origin too.
        crossing = np.round(self.centre[:2] / self.cell)
        eye = (self.axes @ orbit.eye - (*crossing * self.cell, self.centre[2])) / self.cell
        from_camera, from_pixel = self.axes @ np.linalg.inv(orbit.rotation), np.linalg.inv(orbit.intrinsics)
        # Each pixel's ray has a start and a direction. Both are (3, 3) here, to be multiplied by (x, y, 1).
        start = np.outer(eye, (0, 0, 1))
        if orbit.lens.is_orthographic:
            start += from_camera[:, :2] @ from_pixel[:2] / self.cell
            *along, rise = from_camera[:, 2]
            meeting = np.vstack([start[:2] * rise - np.outer(along, start[2]), (0, 0, rise)])
            meeting *= np.sign(np.round(rise, 6))  # Seen edge on, there is no grid.
        else:
            direction = from_camera @ from_pixel
            meeting = np.vstack([np.outer(eye[:2], direction[2]) - eye[2] * direction[:2], direction[2]])
            meeting *= -np.sign(eye[2])
        rows = np.zeros((8, 4), np.float32)
        rows[:3, :3], rows[3] = meeting.T, background
        rows[4:6, :3] = np.square(self.axes[:2]) @ AXIS_COLORS / 255
        rows[6] = *(self.centre[:2] / self.cell - crossing), *-crossing
        rows[7, :2] = self.radius / self.cell, line_width
        return rows.tobytes()


def _round_below(length: float) -> float:
    """Return the greatest of 1, 2 and 5 times a power of ten that is at most `length`."""
    power = 10.0 ** math.floor(math.log10(length))
    return power * max((step for step in (2, 5) if step * power <= length), default=1)
