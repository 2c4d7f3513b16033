"""A view as a call to one of `Camera`'s constructors.

The viewer draws with the very call that it prints, rounding included, so the code gives the same view.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...camera.camera import Camera
from .orbit import Orbit

_DIGITS = 6  # a millionth of the view, far below a pixel


class CameraCall(NamedTuple):
    """The name of a constructor and its keyword arguments, all plain Python values."""

    constructor: str
    arguments: dict[str, Any]

    def camera(self) -> Camera:
        """Make the call."""
        return getattr(Camera, self.constructor)(**self.arguments)

    def code(self) -> str:
        """Return Python that binds the camera to the name `camera`."""
        lines = [f"    {name}={value!r},\n" for name, value in self.arguments.items()]
        return f"camera = wl.Camera.{self.constructor}(\n{''.join(lines)})".replace("-inf", '-float("inf")')


def camera_call(orbit: Orbit) -> CameraCall:
    """Return the simplest call that gives this view at the window's size."""
    K, (width, height), lens = orbit.intrinsics, orbit.size, orbit.lens
    focal = K[1, 1]
    decimals = _DIGITS - math.floor(math.log10(orbit.view_height))
    common: dict[str, Any] = {"size": orbit.size}
    if lens.nears[0] != 0:
        common["near"] = float(lens.nears[0])
    if lens.fars[0] != math.inf:
        common["far"] = float(lens.fars[0])

    is_centred_lens = focal > 0 and np.allclose(
        K[:2], [[focal, 0, width / 2], [0, focal, height / 2]], rtol=1e-9, atol=1e-9 * focal
    )
    if not (is_centred_lens and np.allclose(orbit.rotation @ orbit.rotation.T, np.eye(3), rtol=0, atol=1e-6)):
        # Not rounded: t is R times the eye, so far from the origin it needs every digit of R.
        t = -orbit.rotation @ orbit.eye
        pose = {"K": K.tolist(), "R": orbit.rotation.tolist(), "t": t.tolist(), "pixel_center": 0.5}
        kind = {"orthographic": True} if lens.is_orthographic else {}
        return CameraCall("from_opencv", pose | kind | common)

    right, down, forward = orbit.rotation
    is_level = abs(orbit.up @ right) < 1e-7 and orbit.up @ down < -0.1
    target = orbit.eye + forward * max(orbit.depth_of(orbit.pivot), orbit.view_height)
    pose = {
        "eye": _rounded(orbit.eye, decimals),
        "target": _rounded(target, decimals),
        "up": _rounded(orbit.up if is_level else -down, _DIGITS + 1),
    }
    if lens.is_orthographic:
        return CameraCall("orthographic", pose | {"height": _significant(height / focal)} | common)
    fov = math.degrees(2 * math.atan(height / 2 / focal))
    return CameraCall("look_at", pose | {"fov": _significant(fov)} | common)


def _rounded(vector: Any, decimals: int) -> tuple[float, ...]:
    return tuple(round(value, decimals) + 0.0 for value in vector.tolist())  # adding 0 turns -0.0 into 0.0


def _significant(value: float) -> float:
    return float(f"{value:.{_DIGITS + 1}g}")
