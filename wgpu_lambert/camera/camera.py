"""Cameras: immutable values that hold one view or a batch."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import (
    DEFAULT_SIZE,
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
from .parameters import Optional
from .vantage import telling_direction


class Camera:
    """One view, or a batch of N: any argument of a constructor may carry a leading dimension.

    Angles are degrees. `near` and `far` are distances along the view axis; None clips nothing in front of
    the camera. A camera has `len()`, and can be indexed, sliced, compared and pickled.
    """

    __slots__ = ("_batched", "_orthographic", "_size", "_views")
    _views: Floats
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
        near: Optional = None,
        far: Optional = None,
        size: Size | None = None,
    ) -> "Camera":
        """Look from (3,) `eye` at (3,) `target`. `fov` is vertical. Looking along `up` picks another up."""
        return _assemble(
            parameters.aimed(eye, target, up), parameters.perspective(fov), False, near, far, size
        )

    @staticmethod
    def orthographic(
        eye: ArrayLike,
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        height: ArrayLike = 2,
        near: Optional = None,
        far: Optional = None,
        size: Size | None = None,
    ) -> "Camera":
        """Look in parallel, seeing `height` scene units from top to bottom. `near` may be negative."""
        return _assemble(
            parameters.aimed(eye, target, up), parameters.parallel(height), True, near, far, size
        )

    @staticmethod
    def from_opencv(
        K: ArrayLike,
        R: Optional = None,
        t: Optional = None,
        size: Size | None = None,
        pixel_center: float = 0.0,
        near: Optional = None,
        far: Optional = None,
        orthographic: bool = False,
    ) -> "Camera":
        """Take (3, 3) intrinsics K for a picture of `size`, and x_cam = R x + t, +Z forward and +Y down.

        R is (3, 3), and t is (3,) in scene units; by default the camera is at the origin.
        A point that K maps to (u, v) lands on the centre of `image[v, u]`; `pixel_center=0.5` is for a K
        made with cx = W / 2. Rendering at another size rescales K. An `orthographic` K maps (x, y, 1).
        A focal length below 0 flips the picture along that axis, and R and t stay as they are given.
        """
        if size is None:
            raise TypeError("size is needed: the (width, height) of the picture that K is for")
        lens = parameters.calibrated(K, image_size(size), number(pixel_center, "pixel_center"))
        return _assemble(
            parameters.extrinsic(R, t), lens, flag(orthographic, "orthographic"), near, far, size
        )

    @staticmethod
    def weak_perspective(scale: ArrayLike, translation: ArrayLike, size: Size | None = None) -> "Camera":
        """Take `scale` s and (2,) `translation` as body-pose models give them. Nothing is clipped.

        Axes are OpenCV's, the picture spans -1..1 in s (x + tx) and s (y + ty), and depth is z. A batch's
        `scale` is (N,), (N, 1), or (N, 2) for x and y apart.
        """
        return _assemble(*parameters.weak(scale, translation), True, -math.inf, None, size)

    @staticmethod
    def from_pose(
        world_from_camera: ArrayLike,
        fov: ArrayLike = 40,
        near: Optional = None,
        far: Optional = None,
        size: Size | None = None,
        height: Optional = None,
    ) -> "Camera":
        """Take a (4, 4) pose in OpenGL axes, as pyrender and Blender write it. Its scale is ignored.

        `fov` is vertical. With a `height`, in scene units, the camera is orthographic instead.
        """
        lens = parameters.perspective(fov) if height is None else parameters.parallel(height)
        return _assemble(parameters.posed(world_from_camera), lens, height is not None, near, far, size)

    @staticmethod
    def framing(
        scene: Any,
        size: Size = 512,
        direction: Optional = None,
        up: Optional = None,
        fov: float = 40,
    ) -> "Camera":
        """Return the automatic view: a scene or snapshot, centred, filling a picture of `size`.

        `direction` (3,) points from the scene to the camera: by default it is oblique, on a side that shows
        something. `up` (3,) defaults to the scene's.
        """
        snapshot, above = _looked_at(scene, up)
        if direction is None:
            direction = telling_direction(snapshot, above)
        rotation = look_along(np.negative(unit_vector(direction, "direction")), above)
        lens = parameters.perspective(fov := number(fov, "fov"))
        eye = framing.tight_eye(snapshot, rotation, framing.frustum_slopes(snapshot, image_size(size), fov))
        return _assemble((eye, rotation), lens, False, None, None, size)

    @staticmethod
    def around(
        scene: Any,
        directions: ArrayLike,
        size: Size | None = None,
        up: Optional = None,
        fov: float = 40,
        distance: float | None = None,
    ) -> "Camera":
        """Return a batch that faces the scene's centre from each of (N, 3) `directions`, at one `distance`.

        By default that is the least at which every picture of `size` holds the whole scene. With neither,
        pictures of any shape do: `fov` then spans the shorter side.
        """
        snapshot, above = _looked_at(scene, up)
        outward = normalized(parameters.nonzero(directions, "directions").reshape(-1, 3))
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
        up: Optional = None,
    ) -> "Camera":
        """Return a ring of `count` views, `elevation` degrees up, as `around` places them.

        The first is `azimuth` degrees from the front (+Z, or -Y where Z is up); the rest follow
        counter-clockwise as seen from above.
        """
        count = whole_number(count, "count", 1)
        snapshot, above = _looked_at(scene, up)
        turns = number(azimuth, "azimuth") + np.arange(count) * (360 / count)
        outward, upright = framing.stance_at(turns, finite(elevation, "elevation", (), (count,)), above)
        return _facing_centre(snapshot, outward, upright, size, fov, distance)

    @staticmethod
    def concatenate(cameras: "Iterable[Camera]") -> "Camera":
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
        rows = read_only(np.concatenate([part._views for part in parts]))
        return _camera(rows, True, parts[0]._orthographic, sizes[0] if sizes else None)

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
        return self._views[:, parameters.EYE]

    @property
    def rotations(self) -> Floats:
        """(N, 3, 3) camera-from-world rotations in OpenCV axes."""
        return self._views[:, parameters.ROTATION].reshape(-1, 3, 3)

    @property
    def nears(self) -> Floats:
        """(N,) least depths that are drawn: 0 where `near` was None."""
        return self._views[:, parameters.NEAR]

    @property
    def fars(self) -> Floats:
        """(N,) greatest depths that are drawn: infinity where `far` was None."""
        return self._views[:, parameters.FAR]

    @property
    def pose(self) -> Floats:
        """The (4, 4) world-from-camera matrix in OpenGL axes, or (N, 4, 4) for a batch."""
        return read_only(self._each(joined(self.rotations.swapaxes(1, 2) * (1, -1, -1), self.eyes)))

    def intrinsics(self, size: Size | None = None) -> Floats:
        """Return (N, 3, 3) K at `size`, with pixel centres at 0.5. An orthographic K maps (x, y, 1)."""
        return parameters.intrinsics(
            self._views, (self._size or DEFAULT_SIZE) if size is None else image_size(size)
        )

    def to_opencv(self, size: Size | None = None, pixel_center: float = 0.0) -> tuple[Floats, Floats, Floats]:
        """Return (3, 3) K, (3, 3) R and (3,) t as `from_opencv` takes them, with a leading N for a batch."""
        K = self.intrinsics(size)
        K[:, :2, 2] += number(pixel_center, "pixel_center") - 0.5
        t = -np.einsum("nij,nj->ni", self.rotations, self.eyes)
        return self._each(K), self._each(self.rotations.copy()), self._each(t)

    def transformed(self, matrix: ArrayLike) -> "Camera":
        """Return the camera that sees the same picture once the world is moved by a (4, 4) `matrix`.

        The matrix may turn, move and scale evenly, as that of `Scene.normalize` does.
        """
        rows = parameters.transformed(self._views, affine(matrix, "matrix", (4, 4)), self._orthographic)
        return _camera(rows, self._batched, self._orthographic, self._size)

    def _each(self, values: Floats) -> Floats:
        return values if self._batched else values[0]

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, index: Any) -> "Camera":
        """Return one view for an int, or a batch for a slice, an array of indices or a mask."""
        if isinstance(index, slice):
            return _camera(self._views[index], True, self._orthographic, self._size)
        if isinstance(index, list) or (not isinstance(index, int | tuple) and np.ndim(index) == 1):
            return _camera(read_only(self._views[index]), True, self._orthographic, self._size)
        return _camera(self._views[operator.index(index), None], False, self._orthographic, self._size)

    def __iter__(self) -> "Iterator[Camera]":
        return map(self.__getitem__, range(len(self)))

    def _key(self) -> tuple[Any, ...]:
        return (self._views + 0.0).tobytes(), self._batched, self._orthographic, self._size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return _camera, (self._views, self._batched, self._orthographic, self._size)

    def __repr__(self) -> str:
        kind = "orthographic" if self._orthographic else "perspective"
        where = f"{len(self)} views" if self._batched else "at ({:g}, {:g}, {:g})".format(*self.eyes[0])
        return f"<Camera: {kind}, {where}>"


def _camera(rows: Floats, batched: bool, orthographic: bool, size: tuple[int, int] | None) -> Camera:
    camera = object.__new__(Camera)
    camera._views, camera._batched = read_only(rows), batched
    camera._orthographic, camera._size = orthographic, size
    return camera


def _assemble(
    pose: tuple[Floats, Floats],
    lens: Floats,
    orthographic: bool,
    near: Optional,
    far: Optional,
    size: Size | None,
) -> Camera:
    rows = parameters.packed(*pose, lens, *parameters.planes(near, far, orthographic))
    return _camera(
        np.atleast_2d(rows), rows.ndim == 2, orthographic, None if size is None else image_size(size)
    )


def _facing_centre(
    snapshot: Snapshot, outward: Floats, up: Floats, size: Size | None, fov: float, distance: float | None
) -> Camera:
    rotations = look_along(-outward, up)
    lens = parameters.perspective(fov := number(fov, "fov"), shorter_side=size is None and distance is None)
    centre, points, radius = framing.centred_outline(snapshot)
    if distance is None:
        slopes = framing.frustum_slopes(snapshot, DEFAULT_SIZE if size is None else image_size(size), fov)
        distance = framing.common_distance(points, radius, rotations, slopes) or radius
    eyes = centre + outward * positive(distance, "distance")
    return _assemble((eyes, rotations), lens, False, None, None, size)


def _looked_at(scene: Any, up: Optional) -> tuple[Snapshot, Floats]:
    if not hasattr(scene, "snapshot"):
        raise TypeError(f"scene must be a wl.Scene, not {type(scene).__name__}")
    snapshot = scene.snapshot()
    return snapshot, snapshot.up if up is None else np.array(unit_vector(up, "up"))
