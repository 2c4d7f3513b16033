"""Cameras: immutable values that hold one view or a batch."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import (
    DEFAULT_SIZE,
    Array,
    Floats,
    Size,
    as_array,
    finite,
    flag,
    image_size,
    located,
    number,
    numeric,
    odd_ones,
    read_only,
    whole_number,
)
from .._util.transform import affine, joined, look_along, normalized, unit_vector
from ..snapshot.snapshot import Snapshot
from . import framing, parameters, projection
from .distortion import FISHEYE, MODEL_NAMES
from .lens import (
    PANORAMA_DISTORTION,
    PANORAMA_LENS,
    Distortion,
    calibrated_lens,
    intrinsic_matrices,
    intrinsics_at_own_sizes,
    opencv_distortion,
    orthographic_lens,
    perspective_lens,
    weak_perspective_lens,
)
from .pictures import NO_PICTURES, Pictures
from .pose import Pose, look_at_pose, nonzero_vectors, opencv_pose, opengl_pose, weak_perspective_pose
from .vantage import best_direction

PANORAMA_SIZE = (1024, 512)


class Camera:
    """One view, or a batch of N: any argument of a constructor may carry a leading dimension.

    Angles are degrees. `near` and `far` are distances along the view axis, or along the ray for a fisheye
    or a panorama; None clips nothing in front of the camera. A camera has `len()`, and can be indexed,
    sliced, compared and pickled.
    """

    __slots__ = ("_batched", "_has_lens", "_orthographic", "_parameters", "_pictures")
    _parameters: Array  # (N,) records of `parameters.PARAMETERS`
    _batched: bool
    _orthographic: bool
    _has_lens: bool  # whether the model of any view is other than `PINHOLE`
    _pictures: Pictures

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
        distortion: ArrayLike | None = None,
        fisheye: bool = False,
    ) -> Camera:
        """Take (3, 3) intrinsics K for a picture of `size`, and x_cam = R x + t, +Z forward and +Y down.

        R is (3, 3), and t is (3,) in scene units; by default the camera is at the origin.
        A point that K maps to (u, v) lands on the centre of `image[v, u]`; `pixel_center=0.5` is for a K
        made with cx = W / 2. Rendering at another size rescales K. An `orthographic` K maps (x, y, 1).
        A focal length below 0 flips the picture along that axis, and R and t stay as they are given.
        `distortion` holds OpenCV's 4, 5, 8 or 12 coefficients, or with `fisheye`, `cv2.fisheye`'s four.
        """
        if size is None:
            raise TypeError("size is needed: the (width, height) of the picture that K is for")
        fisheye, orthographic = flag(fisheye, "fisheye"), flag(orthographic, "orthographic")
        bending = opencv_distortion(distortion, fisheye) if fisheye or distortion is not None else None
        center = number(pixel_center, "pixel_center")
        return calibrated_camera(K, R, t, image_size(size), center, near, far, orthographic, bending)

    @staticmethod
    def panorama(
        eye: ArrayLike,
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        near: ArrayLike | None = None,
        far: ArrayLike | None = None,
        size: Size | None = None,
    ) -> Camera:
        """See all round from `eye`, in an equirectangular picture with `target` in the middle.

        `size` defaults to (1024, 512).
        """
        pose, size = look_at_pose(eye, target, up), PANORAMA_SIZE if size is None else size
        return _from_parts(pose, PANORAMA_LENS, False, near, far, size, PANORAMA_DISTORTION)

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
        fov: float | None = None,
        orthographic: bool = False,
    ) -> Camera:
        """Return the automatic view: a scene or snapshot, centred, filling a picture of `size`.

        `direction` (3,) points from the scene to the camera: by default it is oblique, on a side that shows
        something. `up` (3,) defaults to the scene's. `fov` is 40 by default; an `orthographic` view has none.
        """
        snapshot, above = _snapshot_and_up(scene, up)
        if direction is None:
            direction = best_direction(snapshot, above)
        rotation = look_along(np.negative(unit_vector(direction, "direction")), above)
        if (fov := framing.fov_or_usual(fov, orthographic)) is None:
            eye, height = framing.parallel_view(snapshot, rotation, image_size(size))
            return _from_parts(Pose(eye, rotation), orthographic_lens(height), True, None, None, size)
        lens = perspective_lens(fov := number(fov, "fov"))
        eye = framing.tight_eye(snapshot, rotation, framing.frustum_slopes(snapshot, image_size(size), fov))
        return _from_parts(Pose(eye, rotation), lens, False, None, None, size)

    @staticmethod
    def around(
        scene: Any,
        directions: ArrayLike,
        size: Size | None = None,
        up: ArrayLike | None = None,
        fov: ArrayLike | None = None,
        distance: ArrayLike | None = None,
        orthographic: bool = False,
    ) -> Camera:
        """Return a batch that faces the scene's centre from each of (N, 3) `directions`, at one `distance`.

        By default that is the least at which every picture of `size` holds the whole scene. With neither,
        pictures of any shape do: `fov` then spans the shorter side. `fov` and `distance` may be (N,). With
        a `fov` for each view and no `distance`, each stands as near as holds the whole scene.
        `fov` is 40 by default. `orthographic` views have none, and share the largest scale that holds it.
        """
        snapshot, above = _snapshot_and_up(scene, up)
        outward = normalized(nonzero_vectors(directions, "directions").reshape(-1, 3))
        return _facing_centre(
            snapshot, outward, above, size, framing.fov_or_usual(fov, orthographic), distance
        )

    @staticmethod
    def orbit(
        scene: Any,
        count: int,
        elevation: ArrayLike = 20,
        azimuth: float = 0,
        fov: ArrayLike | None = None,
        distance: ArrayLike | None = None,
        size: Size | None = None,
        up: ArrayLike | None = None,
        orthographic: bool = False,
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
        return _facing_centre(
            snapshot, outward, upright, size, framing.fov_or_usual(fov, orthographic), distance
        )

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
        records = parameters.concatenated([part._parameters for part in parts])
        pictures = Pictures.concatenated([part._pictures for part in parts], list(map(len, parts)))
        has_lens = any(part._has_lens for part in parts)
        return _from_parameters(records, True, parts[0]._orthographic, has_lens, pictures)

    @property
    def batched(self) -> bool:
        """Whether this is a batch, even of 1, whose outputs have a leading N."""
        return self._batched

    @property
    def size(self) -> tuple[int, int] | None:
        """The (width, height) that it renders at unless told otherwise. None if unset, or if views differ."""
        return self._pictures.size

    @property
    def sizes(self) -> list[tuple[int, int] | None]:
        """The `size` of each view."""
        return self._pictures.each_size(len(self))

    @property
    def names(self) -> list[str] | None:
        """The name of each view's image, if they came from a file that names them."""
        return None if self._pictures.names is None else self._pictures.names.tolist()

    @property
    def lens(self) -> str | list[str]:
        """One of "pinhole", "opencv", "fisheye", "panorama" and "orthographic", or a list for a batch."""
        kinds = ["orthographic" if self._orthographic else MODEL_NAMES[model] for model in self._models]
        return kinds if self._batched else kinds[0]

    @property
    def distortion(self) -> Floats:
        """OpenCV's (12,) coefficients, or (4,) if every view is a fisheye, with a leading N for a batch."""
        count = 4 if self._has_lens and (self._models == FISHEYE).all() else None
        return self._as_batch_or_single(self._coefficients[:, :count])

    @property
    def _models(self) -> Array:
        return self._parameters["model"]

    @property
    def _coefficients(self) -> Floats:
        return self._parameters["coefficients"]

    @property
    def _has_mixed_sizes(self) -> bool:
        return self._pictures.mixed_sizes is not None

    def _size_runs(self) -> list[tuple[int, int, tuple[int, int] | None]]:
        """Return the start, stop and size of each run of consecutive views of one size."""
        return self._pictures.size_runs(len(self))

    def _named(self, names: Sequence[str]) -> Camera:
        """Return the same views with a name for each."""
        pictures = self._pictures._replace(names=np.array(names, object))
        return _from_parameters(self._parameters, self._batched, self._orthographic, self._has_lens, pictures)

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
        lenses = self._parameters["lens"]
        if size is None and self._has_mixed_sizes:
            return intrinsics_at_own_sizes(lenses, self._pictures.size_array(len(self)))
        return intrinsic_matrices(lenses, self._size_or_default(size))

    def _size_or_default(self, size: Size | None) -> tuple[int, int]:
        return (self._pictures.size or DEFAULT_SIZE) if size is None else image_size(size)

    def _opencv_intrinsics(self, size: Size | None, pixel_center: float = 0.0) -> Floats:
        K = self.intrinsics(size)
        K[:, :2, 2] += pixel_center - 0.5
        return K

    def to_opencv(self, size: Size | None = None, pixel_center: float = 0.0) -> tuple[Floats, Floats, Floats]:
        """Return (3, 3) K, (3, 3) R and (3,) t as `from_opencv` takes them, with a leading N for a batch."""
        K = self._opencv_intrinsics(size, number(pixel_center, "pixel_center"))
        t = -np.einsum("nij,nj->ni", self.rotations, self.eyes)
        return (
            self._as_batch_or_single(K),
            self._as_batch_or_single(self.rotations.copy()),
            self._as_batch_or_single(t),
        )

    def project(self, points: ArrayLike, size: Size | None = None) -> Floats:
        """Return the (..., 2) pixels (u, v) of (..., 3) world points, or (N, ..., 2) for a batch.

        (u, v) is the centre of `image[v, u]`. It may lie outside the picture, and `near` and `far` do not
        count. It is NaN for a point behind a pinhole, or past the angle at which a lens folds.
        """
        world = numeric(points, "points")
        if world.shape[-1:] != (3,):
            raise ValueError(f"points must have shape (..., 3), not {world.shape}")
        K = self._opencv_intrinsics(size)
        pixels = projection.pixels_of(self._parameters, K, self._orthographic, world.reshape(-1, 3))
        return self._as_batch_or_single(pixels.reshape(len(self), *world.shape[:-1], 2))

    def rays(self, size: Size | None = None) -> tuple[Floats, Floats]:
        """Return the world origins and unit directions of the rays through the pixels' centres.

        Each is (H, W, 3), or (N, H, W, 3) for a batch. The direction is 0 where no ray reaches.
        """
        if size is None and self._has_mixed_sizes:
            raise ValueError("the views differ in size: give a size, or take the rays of each view in turn")
        size = self._size_or_default(size)
        K = self._opencv_intrinsics(size)
        origins, directions = projection.rays_of(self._parameters, K, self._orthographic, size)
        return self._as_batch_or_single(origins), self._as_batch_or_single(directions)

    def transformed(self, matrix: ArrayLike) -> Camera:
        """Return the camera that sees the same picture once the world is moved by a (4, 4) `matrix`.

        The matrix may turn, move and scale evenly, as that of `Scene.normalize` does.
        """
        records = parameters.transformed(
            self._parameters, affine(matrix, "matrix", (4, 4)), self._orthographic
        )
        return _from_parameters(records, self._batched, self._orthographic, self._has_lens, self._pictures)

    def _as_batch_or_single(self, values: Floats) -> Floats:
        """Return (N, ...) values as they are for a batch, and without the N for a single view."""
        return values if self._batched else values[0]

    def __len__(self) -> int:
        return len(self._parameters)

    def __getitem__(self, index: Any) -> Camera:
        """Return one view for an int, or a batch for a slice, an array of indices or a mask."""
        if isinstance(index, slice):
            return self._selected(index, True)
        if isinstance(index, list) or (not isinstance(index, int | tuple) and np.ndim(index) == 1):
            return self._selected(as_array(index) if len(index) else np.empty(0, int), True)
        if not -len(self) <= (view := operator.index(index)) < len(self):
            raise IndexError(f"index {view} is out of range for {len(self)} views")
        return self._selected(slice(view, view + 1 or None), False)

    def _selected(self, index: slice | Array, batched: bool) -> Camera:
        records = parameters.selected(self._parameters, index)
        has_lens = self._has_lens and bool(records["model"].any())
        return _from_parameters(
            records, batched, self._orthographic, has_lens, self._pictures.selected(index)
        )

    def __iter__(self) -> Iterator[Camera]:
        return map(self.__getitem__, range(len(self)))

    def _key(self) -> tuple[Any, ...]:
        numbers = np.frombuffer(self._parameters.tobytes()) + 0.0  # adding 0 turns -0.0 into 0.0
        return numbers.tobytes(), self._batched, self._orthographic, self._pictures.key()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_parameters, (
            self._parameters,
            self._batched,
            self._orthographic,
            self._has_lens,
            self._pictures,
        )

    def __repr__(self) -> str:
        kind = "orthographic" if self._orthographic else "perspective"
        if self._has_lens:
            kind = " and ".join(MODEL_NAMES[model] for model in np.unique(self._models))
        where = f"{len(self)} views" if self._batched else "at ({:g}, {:g}, {:g})".format(*self.eyes[0] + 0)
        return f"<Camera: {kind}, {where}>"


def calibrated_camera(
    K: ArrayLike,
    R: ArrayLike | None,
    t: ArrayLike | None,
    size: tuple[int, int],
    pixel_center: float,
    near: ArrayLike | None,
    far: ArrayLike | None,
    orthographic: bool,
    distortion: Distortion | None,
) -> Camera:
    """Return what `Camera.from_opencv` does, where each view may have any model of lens."""
    lens = calibrated_lens(K, size, pixel_center)
    camera = _from_parts(opencv_pose(R, t), lens, orthographic, near, far, size, distortion)
    if camera._has_lens:
        projection.check_folds(camera._parameters, camera._opencv_intrinsics(size), size, camera._batched)
    return camera


def sizeless_camera(pose: Pose, lens: Floats) -> Camera:
    """Return a pinhole camera that has no size of its own and clips nothing."""
    return _from_parts(pose, lens, False, None, None, None)


def _from_parameters(
    records: Array, batched: bool, orthographic: bool, has_lens: bool, pictures: Pictures
) -> Camera:
    camera = object.__new__(Camera)
    camera._parameters, camera._batched = read_only(records), batched
    camera._orthographic, camera._has_lens, camera._pictures = orthographic, has_lens, pictures
    return camera


def _from_parts(
    pose: Pose,
    lens: Floats,
    orthographic: bool,
    near: ArrayLike | None,
    far: ArrayLike | None,
    size: Size | None,
    distortion: Distortion | None = None,
) -> Camera:
    depths = parameters.depth_range(near, far, orthographic)
    records, batched = parameters.packed(pose, lens, *depths, distortion)
    has_lens = distortion is not None and bool(records["model"].any())
    if has_lens and orthographic:
        raise ValueError("an orthographic camera cannot have distortion or be a fisheye")
    pictures = NO_PICTURES if size is None else Pictures(image_size(size))
    return _from_parameters(records, batched, orthographic, has_lens, pictures)


def _facing_centre(
    snapshot: Snapshot,
    outward: Floats,
    up: Floats,
    size: Size | None,
    fov: ArrayLike | None,
    distance: ArrayLike | None,
) -> Camera:
    """Return cameras that face the centre of a snapshot from (N, 3) unit directions `outward`.

    With no `fov` they are orthographic.
    """
    rotations, fitted_size = look_along(-outward, up), DEFAULT_SIZE if size is None else image_size(size)
    centre, points, radius = framing.centred_outline(snapshot)
    if fov is None:
        height = framing.least_height(
            points, radius, rotations, framing.parallel_slopes(snapshot, fitted_size)
        )
        lens = orthographic_lens(height, shorter_side=size is None)
        distance = framing.PARALLEL_DISTANCE * radius if distance is None else distance
    else:
        angles = finite(fov, "fov", (), (len(outward),))
        lens = perspective_lens(angles, shorter_side=size is None and distance is None)
        if distance is None:
            slopes = framing.frustum_slopes(snapshot, fitted_size, angles)
            least = framing.least_distances(points, radius, rotations, slopes)
            distance = least if angles.ndim else least.max(initial=0) or radius
    distances = finite(distance, "distance", (), (len(outward),))
    if (bad := distances <= 0).any():
        raise ValueError(located("distance must be above 0", bad, distances))
    return _from_parts(
        Pose(centre + outward * distances[..., None], rotations), lens, fov is None, None, None, size
    )


def _snapshot_and_up(scene: Any, up: ArrayLike | None) -> tuple[Snapshot, Floats]:
    if not hasattr(scene, "snapshot"):
        raise TypeError(f"scene must be a wl.Scene, not {type(scene).__name__}")
    snapshot = scene.snapshot()
    return snapshot, snapshot.up if up is None else np.array(unit_vector(up, "up"))
