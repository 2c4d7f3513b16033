"""Planning shadows for a run of views, by looking at what they see in small depth maps."""

import math
import weakref
from collections.abc import Callable, Iterator

import numpy as np

from ..._util.arrays import Array, Floats
from ...camera.distortion import PINHOLE, undistorted
from ...snapshot.snapshot import Snapshot
from ..cameras import CameraBatch
from ..picture import Picture
from .fit import SeenPoints, ShadowCasters, ShadowPlan, pixel_sizes

_MOST_POINTS = 1 << 15  # for all the views together, within the bounds below
_SHORTEST_SIDE, _LONGEST_SIDE = 24, 64
_MOST_BLUR_FOR_POSES = 1.5  # times that of frusta fitted to one pose

_casters: weakref.WeakKeyDictionary[Snapshot, ShadowCasters] = weakref.WeakKeyDictionary()


Look = Callable[[CameraBatch, Picture], list[dict[str, Array]]]
"""Renders a picture. If glass, points or lines may hide what is shadowed, it renders another without them."""


def shadow_plans(
    snapshot: Snapshot, cameras: CameraBatch, size: tuple[int, int], look: Look
) -> Iterator[tuple[int, ShadowPlan]]:
    """Yield the number of views in each run that can share its shadow maps, and their plan."""
    count = len(cameras.eyes)
    casters = _casters_of(snapshot)
    if casters.surely_suffices(cameras, size):
        yield count, casters.whole
        return
    seen_points, start, length = _seen_points(snapshot, cameras, size, look), 0, count
    while start < count:
        length = min(length, count - start)
        plan, is_enough = casters.plan_for(seen_points.of_views(start, start + length))
        if is_enough or length == 1:
            yield length, plan
            start += length
        else:
            length = -(-length // 2)


def plan_for_poses(snapshot: Snapshot, cameras: CameraBatch, size: tuple[int, int]) -> ShadowPlan | None:
    """Return frusta that serve all the views of `per_view`, unless they would blur more than a view's own."""
    casters, first = _casters_of(snapshot), _casters_of(snapshot.views(0, 1))
    is_sharp = casters.blur <= _MOST_BLUR_FOR_POSES * first.blur and casters.surely_suffices(cameras, size)
    return casters.whole if is_sharp and casters.whole.maps == first.whole.maps else None


def most_poses(snapshot: Snapshot, most_texels: int) -> int:
    """Return how many views of `per_view` have room for maps like those of the first."""
    plan = _casters_of(snapshot.views(0, 1)).whole
    return most_texels // max(plan.maps * plan.texels**2, 1)


def _casters_of(snapshot: Snapshot) -> ShadowCasters:
    if (casters := _casters.get(snapshot)) is None:
        casters = _casters[snapshot] = ShadowCasters(snapshot)
    return casters


def _seen_points(snapshot: Snapshot, cameras: CameraBatch, size: tuple[int, int], look: Look) -> SeenPoints:
    side = min(max(math.isqrt(_MOST_POINTS // len(cameras.eyes)), _SHORTEST_SIDE), _LONGEST_SIDE)
    width, height = np.ceil(np.multiply(size, side) / max(size)).astype(int).tolist()
    small = cameras._replace(
        intrinsics=cameras.intrinsics * np.append(np.divide((width, height), size), 1)[:, None]
    )
    along = "depth" if cameras.lens_model == PINHOLE else "distance"
    picture = Picture((width, height), (along, "node_id"), False)
    looks = look(small, picture)

    depths, ids = (np.concatenate([look[name] for look in looks], axis=1) for name in picture.outputs)
    depths, ids = depths.reshape(len(depths), -1), ids.reshape(len(ids), -1)
    row, column = np.divmod(np.arange(ids.shape[1]) % (width * height), width)
    pixel = pixel_sizes(cameras, size)
    spacing = float((1 / np.abs(small.intrinsics[:, [0, 1], [0, 1]]).min(axis=1) / pixel).max())
    points = _unprojected(small, np.array([column + 0.5, row + 0.5, np.ones(len(row))]), depths)
    view, place = np.nonzero(ids >= 0)
    sizes = pixel[view] if cameras.orthographic else pixel[view] * depths[view, place]
    item = np.searchsorted(snapshot.items.ids, ids[view, place])
    return SeenPoints(np.ascontiguousarray(points[view, :, place].T), view, item, sizes, spacing)


def _unprojected(cameras: CameraBatch, pixels: Floats, depths: Array) -> Floats:
    """Return (N, 3, M) world points at (3, M) homogeneous pixels and (N, M) depths: distances for a lens."""
    in_camera = np.linalg.inv(cameras.intrinsics) @ pixels
    if cameras.lens_model != PINHOLE:
        plane = in_camera[:, :2].swapaxes(1, 2)
        in_camera = undistorted(cameras.lens_model, cameras.coefficients[:, None], plane).swapaxes(1, 2)
        in_camera = np.nan_to_num(in_camera)
    if cameras.orthographic:
        in_camera[:, 2] = depths
    else:
        in_camera *= depths[:, None]
    return np.linalg.inv(cameras.rotations) @ in_camera + cameras.eyes[..., None]
