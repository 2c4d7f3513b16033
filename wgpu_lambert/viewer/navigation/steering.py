"""Camera moves that depend on the scene, such as zooming toward a surface. Positions are physical pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Floats
from ...camera import framing
from ...camera.camera import Camera
from ...camera.vantage import best_direction
from ...geometry.points_and_lines import Points
from ...renderer import Renderer
from ...scene.scene import Scene
from ...snapshot.bounds import exact_bounds, outline
from ...snapshot.snapshot import Snapshot
from .orbit import Orbit, Pixel

_FOV_IN_A_PANORAMA = 75


class Hit(NamedTuple):
    """What lies at a pixel."""

    node_id: int
    face_id: int
    depth: float


class _Zoom(NamedTuple):
    """Where the cursor was, the view that the zoom led to, and the (3,) world point that it approached."""

    pixel: Pixel
    orbit: Orbit
    anchor: Floats


class Steering:
    """The current `orbit` in `snapshot`, and `cameras` to step through, where None frames the scene.

    `reach` gives (M, 3) points round the scene's motion, which framing also holds, or None if it has none.
    """

    def __init__(
        self,
        renderer: Renderer,
        snapshot: Snapshot,
        cameras: Sequence[Camera | None],
        size: tuple[int, int],
        reach: Callable[[], Floats | None] = lambda: None,
    ) -> None:
        self.snapshot, self.cameras, self.camera_index = snapshot, cameras, 0
        self._renderer, self._reach = renderer, reach
        self._grab_depth = 0.0
        self._last_zoom: _Zoom | None = None
        self.orbit = self._unsteered = self._opening = self._start(cameras[0], size)

    @property
    def is_switched(self) -> bool:
        """Whether the projection is other than the one that it opened with."""
        return self.orbit.lens.is_orthographic != self._opening.lens.is_orthographic

    def bounds(self) -> Floats:
        """Return the (2, 3) box round the scene and its motion."""
        return exact_bounds(self._subject())

    def reset(self) -> None:
        """Go back to the view that it opened with, whatever has happened to the scene since."""
        self.camera_index = 0
        self.orbit = self._unsteered = replace(self._opening, size=self.orbit.size)

    def switch_projection(self) -> None:
        """Go from perspective to orthographic, or back."""
        self.orbit = self.orbit.switched()

    def resize(self, size: tuple[int, int]) -> None:
        """Keep the view in a window of another size."""
        self.orbit = replace(self.orbit, size=size)

    def step_camera(self, steps: int) -> None:
        """Go to a later or earlier camera."""
        self.camera_index = (self.camera_index + steps) % len(self.cameras)
        self.orbit = self._unsteered = self._start(self.cameras[self.camera_index], self.orbit.size)

    def follow_motion(self) -> None:
        """Frame another motion, unless the user has chosen the view."""
        if self.cameras[self.camera_index] is None and self.orbit.eye is self._unsteered.eye:
            _, down, forward = self.orbit.rotation
            self._survey_from(-forward, -down)
            self._unsteered = self.orbit

    def survey(self, side: tuple[float, float] | None = None) -> None:
        """See the whole scene from an (azimuth, elevation) in degrees, or else as it would open."""
        up = self.snapshot.up
        if side is None:
            self._survey_from(best_direction(self.snapshot, up), up)
        else:
            self._survey_from(*framing.directions_and_ups_at(np.array(side[0]), np.array(side[1]), up))

    def frame_all(self) -> None:
        """Fill the picture with the whole scene, from the same direction."""
        old, subject, (_, down, forward) = self.orbit, self._subject(), self.orbit.rotation
        camera = Camera.framing(subject, old.size, -forward, -down, orthographic=old.lens.is_orthographic)
        orbit = Orbit.of(camera, old.size, exact_bounds(subject), old.up)
        self.orbit = replace(orbit, lens=_flipped(orbit.lens, old.flips), up=old.up)

    def pick(self, pixel: Pixel) -> Hit | None:
        """Return what is drawn at the centre of the pixel that holds this position."""
        orbit = self.orbit
        # Render a picture of one pixel, with the principal point shifted so that it is this one.
        K = orbit.intrinsics
        K[:2, 2] -= pixel[0] // 1, pixel[1] // 1
        near, far = orbit.lens.nears[0], orbit.lens.fars[0]
        t = -orbit.rotation @ orbit.eye
        camera = Camera.from_opencv(K, orbit.rotation, t, 1, 0.5, near, far, orbit.lens.is_orthographic)
        frame = self._renderer.render(self.snapshot, camera, outputs=("node_id", "face_id", "depth"))
        hit = Hit(frame.node_id.item(), frame.face_id.item(), frame.depth.item())
        return hit if hit.node_id >= 0 else None

    def pan(self, start: Pixel, end: Pixel, begins: bool) -> None:
        """Keep the point that was grabbed when the drag began under the cursor."""
        if begins:
            self._grab_depth = self._depth_at(start)
        self.orbit = self.orbit.panned(start, end, self._grab_depth)

    def zoom(self, pixel: Pixel, factor: float) -> None:
        """Come `factor` times closer to the surface at `pixel`, never passing through it."""
        last = self._last_zoom
        if last is not None and last.pixel == pixel and last.orbit is self.orbit:
            # The same point is still under the cursor, which saves a render for each notch of the wheel.
            anchor = last.anchor
        else:
            anchor = self.orbit.unproject(pixel, self._depth_at(pixel))
        self.orbit = self.orbit.zoomed(anchor, factor)
        self._last_zoom = _Zoom(pixel, self.orbit, anchor)

    def centre(self, pixel: Pixel) -> None:
        """Make the surface at `pixel`, if there is one, the middle of the view and its pivot."""
        if hit := self.pick(pixel):
            self.orbit = self.orbit.centred_on(self.orbit.unproject(pixel, hit.depth))

    def _depth_at(self, pixel: Pixel) -> float:
        hit = self.pick(pixel)
        return self.orbit.depth_of(self.orbit.pivot) if hit is None else hit.depth

    def _start(self, camera: Camera | None, size: tuple[int, int]) -> Orbit:
        subject, up = self._subject(), self.snapshot.up
        if camera is None:
            camera = _with_room_to_turn(subject, size, best_direction(self.snapshot, up), up)
        return Orbit.of(_as_pinhole(camera), size, exact_bounds(subject), up)

    def _survey_from(self, direction: Floats, upright: Floats) -> None:
        size, was_orthographic = self.orbit.size, self.orbit.lens.is_orthographic
        self.orbit = self._start(_with_room_to_turn(self._subject(), size, direction, upright), size)
        if was_orthographic:
            self.switch_projection()

    def _subject(self) -> Snapshot:
        """Return what views are fitted to: the scene, or if it moves, points round it and its motion."""
        if (reach := self._reach()) is None:
            return self.snapshot
        cloud = Scene(up=self.snapshot.up)
        cloud.add(Points(np.vstack([reach, outline(self.snapshot).T])))
        return cloud.snapshot()


def _with_room_to_turn(
    subject: Snapshot, size: tuple[int, int], direction: Floats, upright: Floats
) -> Camera:
    """Return a view from a (3,) unit direction that holds the sphere round `subject`, so no turn crops it."""
    centre, _, radius = framing.centred_outline(subject)
    distance = radius * math.hypot(1, 1 / framing.frustum_slopes(subject, size, framing.USUAL_FOV).min())
    return Camera.look_at(centre + distance * direction, centre, upright, framing.USUAL_FOV, size=size)


def _as_pinhole(camera: Camera) -> Camera:
    """Return a camera to steer. An `Orbit` reads only K, which for a panorama describes no pinhole."""
    if camera.lens != "panorama":
        return camera
    return Camera.from_pose(camera.pose, _FOV_IN_A_PANORAMA, camera.nears[0], camera.fars[0])


def _flipped(lens: Camera, flips: Floats) -> Camera:
    """Return a centred lens with its focal lengths multiplied by the signs in (3,) `flips`."""
    K = lens.intrinsics()[0] * flips
    return Camera.from_opencv(K, size=lens.size, pixel_center=0.5, orthographic=lens.is_orthographic)
