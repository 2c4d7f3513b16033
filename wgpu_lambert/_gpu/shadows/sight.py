"""Planning shadows for a run of views, by looking at what they see in small depth maps."""

import math
import weakref
from collections.abc import Iterator

import numpy as np

from ..._util.arrays import Array, Floats
from ...snapshot.snapshot import Snapshot
from ..cameras import Optics
from ..engine import Batch, Engine
from ..picture import Picture
from .fit import Casters, ShadowPlan, Sight, pixel_sizes

_MOST_POINTS = 1 << 15  # for all the views together, within the bounds below
_SHORTEST_SIDE, _LONGEST_SIDE = 24, 64

_casters: "weakref.WeakKeyDictionary[Snapshot, Casters]" = weakref.WeakKeyDictionary()


def shadow_plans(engine: Engine, batch: Batch) -> Iterator[tuple[int, ShadowPlan]]:
    """Yield the number of views in each run of a batch that can share its shadow maps, and their plan."""
    snapshot, count = batch.snapshot, len(batch.optics.eyes)
    if (casters := _casters.get(snapshot)) is None:
        casters = _casters[snapshot] = Casters(snapshot)
    if casters.surely_suffices(batch.optics, batch.picture.size):
        yield count, casters.whole
        return
    sight, start, length = _sight(engine, batch), 0, count
    while start < count:
        length = min(length, count - start)
        plan, is_enough = casters.plan_for(sight.of_views(start, start + length))
        if is_enough or length == 1:
            yield length, plan
            start += length
        else:
            length = -(-length // 2)


def _sight(engine: Engine, batch: Batch) -> Sight:
    optics, size = batch.optics, np.array(batch.picture.size)
    side = min(max(math.isqrt(_MOST_POINTS // len(optics.eyes)), _SHORTEST_SIDE), _LONGEST_SIDE)
    width, height = np.ceil(size * side / size.max()).astype(int).tolist()
    small = optics._replace(intrinsics=optics.intrinsics * np.append((width, height) / size, 1)[:, None])
    picture = Picture((width, height), ("depth", "node_id"), False)
    submitted = engine.submit(batch._replace(optics=small, picture=picture))
    looks = [engine.collect(submitted, to_keep=False)]
    if submitted.hides_solids:
        solids = batch._replace(optics=small, picture=picture._replace(solids_only=True), needs_hardware=True)
        looks.append(engine.collect(engine.submit(solids), to_keep=False))

    depths, ids = (np.concatenate([look[name] for look in looks], axis=1) for name in picture.outputs)
    depths, ids = depths.reshape(len(depths), -1), ids.reshape(len(ids), -1)
    row, column = np.divmod(np.arange(ids.shape[1]) % (width * height), width)
    pixel = pixel_sizes(optics, batch.picture.size)
    spacing = float((1 / np.abs(small.intrinsics[:, [0, 1], [0, 1]]).min(axis=1) / pixel).max())
    points = _unprojected(small, np.array([column + 0.5, row + 0.5, np.ones(len(row))]), depths)
    view, place = np.nonzero(ids >= 0)
    sizes = pixel[view] if optics.orthographic else pixel[view] * depths[view, place]
    item = np.searchsorted(batch.snapshot.items.ids, ids[view, place])
    return Sight(np.ascontiguousarray(points[view, :, place].T), view, item, sizes, spacing)


def _unprojected(optics: Optics, pixels: Floats, depths: Array) -> Floats:
    """Return the (N, 3, M) world points at (3, M) homogeneous pixels with (N, M) depths."""
    in_camera = np.linalg.inv(optics.intrinsics) @ pixels
    if optics.orthographic:
        in_camera[:, 2] = depths
    else:
        in_camera *= depths[:, None]
    return np.linalg.inv(optics.rotations) @ in_camera + optics.eyes[..., None]
