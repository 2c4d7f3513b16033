"""A camera that is steered about a pivot. Pixels are (x, y) from the top left corner, with centres at 0.5."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._util.arrays import Floats
from ..._util.transform import rotation_about
from ...camera.camera import Camera
from ...camera.framing import USUAL_FOV

Pixel = tuple[float, float]

_ROLL_TOLERANCE = 1e-3  # a camera counts as level if the sine of its roll is below this
_ZOOM_LIMITS = (1e-5, 1e4)  # the least and greatest `view_height`, in scene radii
_AXES = np.concatenate([np.eye(3), -np.eye(3)])


@dataclass(frozen=True, eq=False)
class Orbit:
    """One view, in a window of `size`. `rotation`'s rows are the camera's right, down and forward axes.

    `lens` gives the intrinsics and clipping planes, and `magnification` scales an orthographic one.
    The view turns about the axis `up` through `pivot`. `radius` is that of the scene's bounds.
    `focal_length` is what an orthographic view gets when it is switched, in heights of the window.
    """

    lens: Camera
    size: tuple[int, int]
    eye: Floats
    rotation: Floats
    pivot: Floats
    up: Floats
    radius: float
    magnification: float = 1.0
    focal_length: float = 0.5 / math.tan(math.radians(USUAL_FOV / 2))

    @classmethod
    def of(cls, camera: Camera, size: tuple[int, int], bounds: Floats, up: Floats) -> Self:
        """Start at a single `camera`, in a scene with (2, 3) `bounds` that keeps `up` upright."""
        eye, rotation, centre = camera.eyes[0], camera.rotations[0], bounds.mean(axis=0)
        radius = float(np.linalg.norm(bounds[1] - centre) or np.linalg.norm(centre - eye) or 1)
        orbit = cls(camera, size, eye, rotation, centre, up, radius)
        orbit = replace(orbit, up=_turntable_axis(orbit.picture_axes, up))
        pixel = orbit.project(centre)
        if pixel is not None and 0 <= pixel[0] <= size[0] and 0 <= pixel[1] <= size[1]:
            return orbit
        depth = max(orbit.depth_of(centre), radius / 4)
        return replace(orbit, pivot=orbit.unproject((size[0] / 2, size[1] / 2), depth))

    @property
    def intrinsics(self) -> Floats:
        """The (3, 3) K for the window. A calibrated lens's picture is centred in it, unstretched."""
        width, height = self.lens.size or self.size
        scale = min(self.size[0] / width, self.size[1] / height) * self.magnification
        left, top = (self.size[0] - scale * width) / 2, (self.size[1] - scale * height) / 2
        window_from_picture = np.array([[scale, 0, left], [0, scale, top], [0, 0, 1]])
        return window_from_picture @ self.lens.intrinsics((width, height))[0]

    @property
    def flips(self) -> Floats:
        """(3,): -1 for each of the camera's axes that a negative focal length reverses, or else 1."""
        return np.sign(self.intrinsics.diagonal())

    @property
    def picture_axes(self) -> Floats:
        """(3, 3): the world directions that are right, down and forward on screen. They may mirror."""
        return self.flips[:, None] * self.rotation

    @property
    def view_height(self) -> float:
        """How much is seen from top to bottom at the pivot, in scene units."""
        return (
            self.size[1] / abs(self.intrinsics[1, 1]) * self._perspective_divisor(self.depth_of(self.pivot))
        )

    def depth_of(self, point: Floats) -> float:
        """Return how far a (3,) world point lies along the view axis."""
        return float(self.rotation[2] @ (point - self.eye))

    def project(self, point: Floats) -> Pixel | None:
        """Return where a (3,) world point appears, or None if it is behind the camera."""
        x, y, depth = self.rotation @ (point - self.eye)
        if (divisor := self._perspective_divisor(depth)) <= 0:
            return None
        u, v, _ = self.intrinsics @ (x / divisor, y / divisor, 1)
        return float(u), float(v)

    def unproject(self, pixel: Pixel, depth: float) -> Floats:
        """Return the (3,) world point that is seen at `pixel` and `depth`."""
        x, y, _ = np.linalg.solve(self.intrinsics, (*pixel, 1)) * self._perspective_divisor(depth)
        return self.eye + np.linalg.solve(self.rotation, (x, y, depth))

    def turned(self, rightward: float, downward: float) -> Self:
        """Return the view after the near side of the scene has been dragged so many degrees."""
        right, down, _ = self.picture_axes
        rightward, downward = self.flips.prod() * np.array([rightward, downward])  # a mirror reverses turns
        # Once the camera has gone over a pole, the scene is upside down on screen.
        axis = self.up if self.up @ down <= _ROLL_TOLERANCE else -self.up
        turn = rotation_about(axis, -rightward) @ rotation_about(right, -downward)
        return replace(self, eye=self.pivot + turn @ (self.eye - self.pivot), rotation=self.rotation @ turn.T)

    def panned(self, start: Pixel, end: Pixel, depth: float) -> Self:
        """Return the view in which the point that was at `start` and `depth` is at `end`."""
        shift = self.unproject(start, depth) - self.unproject(end, depth)
        return replace(self, eye=self.eye + shift, pivot=self.pivot + shift)

    def zoomed(self, anchor: Floats, factor: float) -> Self:
        """Return the view `factor` times closer to a (3,) world point, which keeps its place on screen."""
        least, most = (self.view_height / (limit * self.radius) for limit in reversed(_ZOOM_LIMITS))
        factor = min(max(factor, min(least, 1)), max(most, 1))
        shift = (anchor - self.eye) * (1 - 1 / factor)
        if not self.lens.is_orthographic:
            return replace(self, eye=self.eye + shift, pivot=anchor + (self.pivot - anchor) / factor)
        # Moving forward would magnify nothing, and would only cut into the scene.
        forward = self.rotation[2]
        eye = self.eye + shift - forward * (forward @ shift)
        offset = (anchor - self.pivot) * (1 - 1 / factor)
        pivot = self.pivot + offset - forward * (forward @ offset)
        return replace(self, eye=eye, pivot=pivot, magnification=self.magnification * factor)

    def centred_on(self, point: Floats) -> Self:
        """Return the view that has a visible (3,) world point in its middle, and turns about it."""
        middle = self.unproject((self.size[0] / 2, self.size[1] / 2), self.depth_of(point))
        return replace(self, eye=self.eye + point - middle, pivot=point)

    def switched(self) -> Self:
        """Return the view in the other projection. What is as far away as the pivot keeps its pixels."""
        K, depth = self.intrinsics, self.depth_of(self.pivot)
        if self.lens.is_orthographic:
            distance = self.focal_length * self.view_height
            K[:2, :2] *= distance
            lens = Camera.from_opencv(K, size=self.size, pixel_center=0.5)
            return replace(
                self, lens=lens, eye=self.eye + (depth - distance) * self.rotation[2], magnification=1.0
            )
        focal_length = abs(K[1, 1]) / self.size[1]
        K[:2, :2] /= depth
        # The eye may be close by, and would cut into the scene as the view turned if it clipped anything.
        lens = Camera.from_opencv(K, size=self.size, pixel_center=0.5, near=-math.inf, orthographic=True)
        return replace(self, lens=lens, focal_length=focal_length)

    def _perspective_divisor(self, depth: float) -> float:
        return 1.0 if self.lens.is_orthographic else depth


def _turntable_axis(picture_axes: Floats, up: Floats) -> Floats:
    """Return `up` if it points up on screen, or else the world axis that comes nearest to doing so."""
    right, down, _ = picture_axes
    if abs(up @ right) < _ROLL_TOLERANCE and up @ down < _ROLL_TOLERANCE:
        return up
    return _AXES[np.argmin(_AXES @ down + np.abs(_AXES @ right))]
