"""Cameras: immutable values that hold one view or a batch."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import (
    DEFAULT_SIZE,
    Array,
    Floats,
    Size,
    finite,
    flag,
    image_size,
    located,
    number,
    odd_ones,
    positive,
    read_only,
    whole_number,
)
from .._util.transform import affine, joined, look_along, normalized, unit_vector
from ..snapshot.snapshot import Snapshot
from . import framing, parameters
from .lens import (
    calibrated_lens,
    intrinsic_matrices,
    orthographic_lens,
    perspective_lens,
    weak_perspective_lens,
)
from .pose import Pose, look_at_pose, nonzero_vectors, opencv_pose, opengl_pose, weak_perspective_pose
from .vantage import best_direction


class Camera:
    """One view, or a batch of N: any argument of a constructor may carry a leading dimension.

    Angles are degrees. `near` and `far` are distances along the view axis; None clips nothing in front of
    the camera. A camera has `len()`, and can be indexed, sliced, compared and pickled.
    """

    __slots__ = ("_batched", "_orthographic", "_parameters", "_size")
    _parameters: Array  # (N,) records of `parameters.PARAMETERS`
    _batched: bool
    _orthographic: bool
    _size: tuple[int, int] | None

    def __init__(self) -> None:
        raise TypeError("make a camera with Camera.look_at, Camera.from_opencv or another constructor")

    @staticmethod
    def look_at(
        eye: ArrayLike,
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        fov: ArrayLike = 40,
        near: ArrayLike | None = None,
        far: ArrayLike | None = None,
        size: Size | None = None,
    ) -> Camera:
        """Look from (3,) `eye` at (3,) `target`. `fov` is vertical. Looking along `up` picks another up."""
        return _from_parts(look_at_pose(eye, target, up), perspective_lens(fov), False, near, far, size)

    @staticmethod
    def orthographic(
        eye: ArrayLike,
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        height: ArrayLike = 2,
        near: ArrayLike | None = None,
        far: ArrayLike | None = None,
        size: Size | None = None,
    ) -> Camera:
        """Look in parallel, seeing `height` scene units from top to bottom. `near` may be negative."""
        return _from_parts(look_at_pose(eye, target, up), orthographic_lens(height), True, near, far, size)

    @staticmethod
    def from_opencv(
        K: ArrayLike,
        R: ArrayLike | None = None,
        t: ArrayLike | None = None,
        size: Size | None = None,
        pixel_center: float = 0.0,
        near: ArrayLike | None = None,
        far: ArrayLike | None = None,
        orthographic: bool = False,
    ) -> Camera:
        """Take (3, 3) intrinsics K for a picture of `size`, and x_cam = R x + t, +Z forward and +Y down.

        R is (3, 3), and t is (3,) in scene units; by default the camera is at the origin.
        A point that K maps to (u, v) lands on the centre of `image[v, u]`; `pixel_center=0.5` is for a K
        made with cx = W / 2. Rendering at another size rescales K. An `orthographic` K maps (x, y, 1).
        A focal length below 0 flips the picture along that axis, and R and t stay as they are given.
        """
        if size is None:
            raise TypeError("size is needed: the (width, height) of the picture that K is for")
        lens = calibrated_lens(K, image_size(size), number(pixel_center, "pixel_center"))
        return _from_parts(opencv_pose(R, t), lens, flag(orthographic, "orthographic"), near, far, size)

    @staticmethod
    def weak_perspective(scale: ArrayLike, translation: ArrayLike, size: Size | None = None) -> Camera:
        """Take `scale` s and (2,) `translation` as body-pose models give them. Nothing is clipped.

        Axes are OpenCV's, the picture spans -1..1 in s (x + tx) and s (y + ty), and depth is z. A batch's
        `scale` is (N,), (N, 1), or (N, 2) for x and y apart.
        """
        lens = weak_perspective_lens(scale)
        return _from_parts(weak_perspective_pose(translation), lens, True, -math.inf, None, size)

    @staticmethod
    def from_pose(
        world_from_camera: ArrayLike,
        fov: ArrayLike = 40,
        near: ArrayLike | None = None,
        far: ArrayLike | None = None,
        size: Size | None = None,
        height: ArrayLike | None = None,
    ) -> Camera:
        """Take a (4, 4) pose in OpenGL axes, as pyrender and Blender write it. Its scale is ignored.

        `fov` is vertical. With a `height`, in scene units, the camera is orthographic instead.
        """
        lens = perspective_lens(fov) if height is None else orthographic_lens(height)
        return _from_parts(opengl_pose(world_from_camera), lens, height is not None, near, far, size)

    @staticmethod
    def framing(
        scene: Any,
        size: Size = 512,
        direction: ArrayLike | None = None,
        up: ArrayLike | None = None,
        fov: float = 40,
    ) -> Camera:
        """Return the automatic view: a scene or snapshot, centred, filling a picture of `size`.

        `direction` (3,) points from the scene to the camera: by default it is oblique, on a side that shows
        something. `up` (3,) defaults to the scene's.
        """
        snapshot, above = _snapshot_and_up(scene, up)
        if direction is None:
            direction = best_direction(snapshot, above)
        rotation = look_along(np.negative(unit_vector(direction, "direction")), above)
        lens = perspective_lens(fov := number(fov, "fov"))
        eye = framing.tight_eye(snapshot, rotation, framing.frustum_slopes(snapshot, image_size(size), fov))
        return _from_parts(Pose(eye, rotation), lens, False, None, None, size)

    @staticmethod
    def around(
        scene: Any,
        directions: ArrayLike,
        size: Size | None = None,
        up: ArrayLike | None = None,
        fov: float = 40,
        distance: float | None = None,
    ) -> Camera:
        """Return a batch that faces the scene's centre from each of (N, 3) `directions`, at one `distance`.

        By default that is the least at which every picture of `size` holds the whole scene. With neither,
        pictures of any shape do: `fov` then spans the shorter side.
        """
        snapshot, above = _snapshot_and_up(scene, up)
        outward = normalized(nonzero_vectors(directions, "directions").reshape(-1, 3))
        return _facing_centre(snapshot, outward, above, size, fov, distance)

    @staticmethod
    def orbit(
        scene: Any,
        count: int,
        elevation: ArrayLike = 20,
        azimuth: float = 0,
        fov: float = 40,
        distance: float | None = None,
        size: Size | None = None,
        up: ArrayLike | None = None,
    ) -> Camera:
        """Return a ring of `count` views, `elevation` degrees up, as `around` places them.

        The first is `azimuth` degrees from the front (+Z, or -Y where Z is up); the rest follow
        counter-clockwise as seen from above.
        """
        count = whole_number(count, "count", 1)
        snapshot, above = _snapshot_and_up(scene, up)
        turns = number(azimuth, "azimuth") + np.arange(count) * (360 / count)
        outward, upright = framing.directions_and_ups_at(
            turns, finite(elevation, "elevation", (), (count,)), above
        )
        return _facing_centre(snapshot, outward, upright, size, fov, distance)

    @staticmethod
    def concatenate(cameras: Iterable[Camera]) -> Camera:
        """Return one batch of all the views. They must be all perspective or all orthographic."""
        parts = list(cameras)
        if not parts:
            raise ValueError("cameras must hold one or more wl.Camera")
        if any(strangers := [not isinstance(part, Camera) for part in parts]):
            raise ValueError(located("cameras must hold only wl.Camera", strangers))
        if len(set(kinds := [part._orthographic for part in parts])) > 1:
            raise ValueError(located("cameras must be all perspective or all orthographic", odd_ones(kinds)))
        sizes = sorted({part._size for part in parts if part._size is not None})
        if len(sizes) > 1:
            message = f"cameras must be for one size of picture, not {sizes[0]} and {sizes[1]}"
            raise ValueError(located(message, odd_ones([part._size for part in parts])))
        records = parameters.concatenated([part._parameters for part in parts])
        return _from_parameters(records, True, parts[0]._orthographic, sizes[0] if sizes else None)

    @property
    def batched(self) -> bool:
        """Whether this is a batch, even of 1, whose outputs have a leading N."""
        return self._batched

    @property
    def size(self) -> tuple[int, int] | None:
        """The (width, height) that it renders at unless told otherwise, or None."""
        return self._size

    @property
    def is_orthographic(self) -> bool:
        """Whether it projects in parallel."""
        return self._orthographic

    @property
    def eyes(self) -> Floats:
        """(N, 3) world positions. Here and below, N is 1 for a single view."""
        return self._parameters["eye"]

    @property
    def rotations(self) -> Floats:
        """(N, 3, 3) camera-from-world rotations in OpenCV axes."""
        return self._parameters["rotation"]

    @property
    def nears(self) -> Floats:
        """(N,) least depths that are drawn: 0 where `near` was None."""
        return self._parameters["near"]

    @property
    def fars(self) -> Floats:
        """(N,) greatest depths that are drawn: infinity where `far` was None."""
        return self._parameters["far"]

    @property
    def pose(self) -> Floats:
        """The (4, 4) world-from-camera matrix in OpenGL axes, or (N, 4, 4) for a batch."""
        return read_only(
            self._as_batch_or_single(joined(self.rotations.swapaxes(1, 2) * (1, -1, -1), self.eyes))
        )

    def intrinsics(self, size: Size | None = None) -> Floats:
        """Return (N, 3, 3) K at `size`, with pixel centres at 0.5. An orthographic K maps (x, y, 1)."""
        return intrinsic_matrices(
            self._parameters["lens"], (self._size or DEFAULT_SIZE) if size is None else image_size(size)
        )

    def to_opencv(self, size: Size | None = None, pixel_center: float = 0.0) -> tuple[Floats, Floats, Floats]:
        """Return (3, 3) K, (3, 3) R and (3,) t as `from_opencv` takes them, with a leading N for a batch."""
        K = self.intrinsics(size)
        K[:, :2, 2] += number(pixel_center, "pixel_center") - 0.5
        t = -np.einsum("nij,nj->ni", self.rotations, self.eyes)
        return (
            self._as_batch_or_single(K),
            self._as_batch_or_single(self.rotations.copy()),
            self._as_batch_or_single(t),
        )

    def transformed(self, matrix: ArrayLike) -> Camera:
        """Return the camera that sees the same picture once the world is moved by a (4, 4) `matrix`.

        The matrix may turn, move and scale evenly, as that of `Scene.normalize` does.
        """
        records = parameters.transformed(
            self._parameters, affine(matrix, "matrix", (4, 4)), self._orthographic
        )
        return _from_parameters(records, self._batched, self._orthographic, self._size)

    def _as_batch_or_single(self, values: Floats) -> Floats:
        """Return (N, ...) values as they are for a batch, and without the N for a single view."""
        return values if self._batched else values[0]

    def __len__(self) -> int:
        return len(self._parameters)

    def __getitem__(self, index: Any) -> Camera:
        """Return one view for an int, or a batch for a slice, an array of indices or a mask."""
        if isinstance(index, slice):
            return _from_parameters(self._parameters[index], True, self._orthographic, self._size)
        if isinstance(index, list) or (not isinstance(index, int | tuple) and np.ndim(index) == 1):
            records = parameters.selected(self._parameters, index)
            return _from_parameters(records, True, self._orthographic, self._size)
        return _from_parameters(
            self._parameters[operator.index(index), None], False, self._orthographic, self._size
        )

    def __iter__(self) -> Iterator[Camera]:
        return map(self.__getitem__, range(len(self)))

    def _key(self) -> tuple[Any, ...]:
        numbers = np.frombuffer(self._parameters.tobytes()) + 0.0  # adding 0 turns -0.0 into 0.0
        return numbers.tobytes(), self._batched, self._orthographic, self._size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_parameters, (self._parameters, self._batched, self._orthographic, self._size)

    def __repr__(self) -> str:
        kind = "orthographic" if self._orthographic else "perspective"
        where = f"{len(self)} views" if self._batched else "at ({:g}, {:g}, {:g})".format(*self.eyes[0])
        return f"<Camera: {kind}, {where}>"


def _from_parameters(
    records: Array, batched: bool, orthographic: bool, size: tuple[int, int] | None
) -> Camera:
    camera = object.__new__(Camera)
    camera._parameters, camera._batched = read_only(records), batched
    camera._orthographic, camera._size = orthographic, size
    return camera


def _from_parts(
    pose: Pose,
    lens: Floats,
    orthographic: bool,
    near: ArrayLike | None,
    far: ArrayLike | None,
    size: Size | None,
) -> Camera:
    records, batched = parameters.packed(pose, lens, *parameters.depth_range(near, far, orthographic))
    return _from_parameters(records, batched, orthographic, None if size is None else image_size(size))


def _facing_centre(
    snapshot: Snapshot, outward: Floats, up: Floats, size: Size | None, fov: float, distance: float | None
) -> Camera:
    """Return cameras that face the centre of a snapshot from (N, 3) unit directions `outward`."""
    rotations = look_along(-outward, up)
    lens = perspective_lens(fov := number(fov, "fov"), shorter_side=size is None and distance is None)
    centre, points, radius = framing.centred_outline(snapshot)
    if distance is None:
        slopes = framing.frustum_slopes(snapshot, DEFAULT_SIZE if size is None else image_size(size), fov)
        distance = framing.common_distance(points, radius, rotations, slopes) or radius
    eyes = centre + outward * positive(distance, "distance")
    return _from_parts(Pose(eyes, rotations), lens, False, None, None, size)


def _snapshot_and_up(scene: Any, up: ArrayLike | None) -> tuple[Snapshot, Floats]:
    if not hasattr(scene, "snapshot"):
        raise TypeError(f"scene must be a wl.Scene, not {type(scene).__name__}")
    snapshot = scene.snapshot()
    return snapshot, snapshot.up if up is None else np.array(unit_vector(up, "up"))
