"""What a scene's occlusion is worked out with, and the room that it takes on the GPU."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import wgpu

from ..._util.arrays import Array, Floats, same_objects
from ...geometry.shape import Shape
from ...snapshot.snapshot import Snapshot
from ..cameras import VIEW, split_precision
from ..device.gpu import Gpu
from ..shaders.source import constant
from .fit import MapExtent, map_extent
from .sky_table import PreparedSky
from .textures import NamedTextures

GROUND_TEXELS = constant("ambient/ground_table.wgsl", "GROUND_TEXELS")
BAKED_ROW = constant("ambient/baked.wgsl", "BAKED_ROW")
_MAPS_PER_LAYER = constant("ambient/occlusion.wgsl", "MAPS_PER_LAYER")
_AXIS_COUNTS, _MAP_SIDES = (256, 128, 64), (256, 192, 128)
# So many texels in the square on its longest edge take as long as setting a triangle up.
_BOX_TEXELS_PER_TRIANGLE = 20


class _Budget(NamedTuple):
    """The most `triangles` to draw, `texels` to fill and `lookups` for the charts' nodes, over all axes."""

    triangles: int
    texels: int
    lookups: int


_ON_CPU, _ON_GPU = _Budget(12_000_000, 4_800_000, 32_000_000), _Budget(1 << 29, 1 << 24, 1 << 29)


class DrawnTriangles(NamedTuple):
    """(R,) arrays, for each instance of triangles: its row, its node's id, its faces and its vertices.

    Beads count as faces, with no vertices.
    """

    rows: Array
    node_ids: Array
    first_faces: Array
    face_counts: Array
    first_vertices: Array
    vertex_counts: Array


class OcclusionPlan(NamedTuple):
    """The maps' `extent`, `axes` and `texels` a side. Unless `most_nodes` is 0, charts are baked of them."""

    extent: MapExtent
    axes: int = 0
    texels: int = 0
    most_nodes: int = 0


class BakeLayout(NamedTuple):
    """Where the list in baked.wgsl has each node id's faces, and where its other parts start."""

    first_face_entries: Array
    first_vertex_entry: int
    first_node_entry: int

    @classmethod
    def of(cls, drawn: DrawnTriangles) -> BakeLayout:
        faces = np.zeros(drawn.node_ids.max(initial=0) + 1, np.int64)
        np.maximum.at(faces, drawn.node_ids, drawn.first_faces + drawn.face_counts)
        firsts = len(faces) + np.append(0, faces.cumsum())
        first_node = int(firsts[-1] + drawn.vertex_counts.sum())
        return cls(firsts[:-1], int(firsts[-1]), first_node)


class ResidentOcclusion:
    """The `plan`, and a View for each map. Others draw the maps and bake them once this `is_stale`.

    `drawn` and `layout` are as the last plan found them. Rows may move later, so bake in the same submission.
    """

    drawn: DrawnTriangles
    layout: BakeLayout

    def __init__(self, gpu: Gpu, textures: NamedTextures) -> None:
        self._gpu, self._textures = gpu, textures
        self._held: tuple[tuple[object, ...], tuple[object, ...]] = (), ()
        self.plan = OcclusionPlan(MapExtent(np.zeros(3), (1.0,)))
        self.map_views = np.zeros(0, VIEW)
        self.is_stale = False

    def bind_something(self) -> None:
        """Make the textures that shaders bind, if there are none yet."""
        if "occlusion_maps" not in self._textures:
            self._textures.make("occlusion_maps", "r32uint", (1, 1, 1))
            self._textures.make("occlusion_axes", "rgba32uint", (1, 1))
            self._textures.make("baked_occlusion", "rg32uint", (1, 1))
            for name in ("filtered_ground", "sharp_ground"):
                size = GROUND_TEXELS, GROUND_TEXELS
                self._textures.make(name, "rgba16float", size, wgpu.TextureUsage.STORAGE_BINDING)

    def free(self) -> None:
        """Drop the large textures, for a scene that has no occlusion."""
        self._held, self.map_views, self.is_stale = ((), ()), self.map_views[:0], False
        for name in ("occlusion_maps", "baked_occlusion"):
            self._textures.pop(name, None)

    def update(self, snapshot: Snapshot, sky: PreparedSky, sky_axes: Floats, blockers: Blockers) -> None:
        """Plan anew, unless the geometry, the sky and its (3, 3) axes are as they were."""
        # A snapshot's parts stay the same objects for as long as they are unchanged.
        of_items = (
            snapshot.items.shape,
            snapshot.items.ids,
            snapshot.linear,
            snapshot.translation,
            snapshot.visible,
            snapshot.colors if snapshot.items_vary else None,
        )
        objects = snapshot.shapes, *of_items, *snapshot.vertices.values(), blockers.places
        values = sky, sky_axes.tobytes(), snapshot.occlusion, blockers.holes
        if same_objects(objects, self._held[0]) and values == self._held[1]:
            return
        self._held, self.is_stale = (objects, values), True
        self.drawn = blockers.drawn()
        self.layout = BakeLayout.of(self.drawn)
        self.plan = extent, axes, texels, most_nodes = self._plan_for(snapshot, blockers.are_in_one_page)
        words, map_axes = sky.axes(axes).packed(sky_axes)
        self.map_views = _map_views(extent, map_axes)
        self._textures.fill("occlusion_axes", "rgba32uint", words[None])
        size = texels, _MAPS_PER_LAYER * texels, len(self.map_views) // _MAPS_PER_LAYER
        self._textures.make("occlusion_maps", "r32uint", size)
        if most_nodes:
            rows = -(-(self.layout.first_node_entry + most_nodes) // BAKED_ROW)
            self._textures.make("baked_occlusion", "rg32uint", (BAKED_ROW, rows))

    def _plan_for(self, snapshot: Snapshot, is_in_one_page: bool) -> OcclusionPlan:
        gpu, extent = self._gpu, map_extent(snapshot)
        # Render passes are slow at this, and a small GPU is closer to a CPU than to a large one.
        budget = _ON_GPU if gpu.can_compute and gpu.info.kind == "discrete" else _ON_CPU
        triangles = int(self.drawn.face_counts.sum())
        squares = _squares_on_longest_edges(snapshot, extent)

        def work(side: int) -> float:
            return (triangles + squares * side**2 / _BOX_TEXELS_PER_TRIANGLE) * (1 if gpu.can_compute else 2)

        # Wide flat surfaces show each axis's own shadow, so more axes are worth more than finer maps.
        least = work(_MAP_SIDES[-1])
        axes = next((each for each in _AXIS_COUNTS if each * least <= budget.triangles), _AXIS_COUNTS[-1])
        most_work = max(budget.triangles / axes, 1.25 * least)
        most_texels = min(budget.texels, gpu.binding_bytes // (8 * len(extent.radii))) / axes
        texels = next(
            (each for each in _MAP_SIDES if work(each) <= most_work and each**2 <= most_texels),
            _MAP_SIDES[-1],
        )
        nodes = budget.lookups // axes
        most_entries = min(gpu.binding_bytes // 8, BAKED_ROW * gpu.texture_side) - BAKED_ROW
        fits = is_in_one_page and self.layout.first_node_entry + 2 * nodes <= most_entries
        return OcclusionPlan(extent, axes, texels, nodes * bool(snapshot.occlusion and fits and triangles))


class Blockers(NamedTuple):
    """What the resident scene knows of the triangles that block light.

    `places` is a new object when they move in their buffers, and `holes` differs when the materials may let
    light through elsewhere.
    """

    drawn: Callable[[], DrawnTriangles]
    are_in_one_page: bool
    places: object
    holes: object


def _squares_on_longest_edges(snapshot: Snapshot, extent: MapExtent) -> float:
    """Return their areas' sum over all triangles, where the finest map is 1 and no triangle is more."""
    of_shapes = [_count_and_squares(each) for each in snapshot.shapes]
    counts, squares = np.reshape(of_shapes, (-1, 2))[snapshot.items.shape].T
    stretch = np.einsum("nij,nij->n", snapshot.linear[0], snapshot.linear[0]) / 3
    return float(np.fmin(squares * stretch / (2 * extent.radii[0]) ** 2, counts).sum())


def _count_and_squares(shape: Shape) -> tuple[int, float]:
    if shape.radius is not None:
        return shape.count, shape.count * float(np.square(2 * shape.radius).mean()) if shape.count else 0
    return (shape.count, shape.layout.topology.surface.longest_edges_squared) if shape.is_solid else (0, 0)


def _map_views(extent: MapExtent, map_axes: Floats) -> Array:
    """Return the rows of View from which the maps are drawn, given the (A, 3, 3) axes of each pair."""
    views = np.zeros((len(extent.radii), len(map_axes), 2), VIEW)
    rows = views["clip_from_relative"].swapaxes(-1, -2)
    for of_scale, radius in zip(rows, extent.radii, strict=True):
        for end, sign in enumerate((1, -1)):
            scales = np.array([1 / radius, -1 / radius, sign / (2 * extent.radii[-1])])
            of_scale[:, end, :3, :3] = map_axes * scales[:, None]
    rows[..., 2:, 3] = 0.5, 1
    views["origin"], views["origin_low"] = split_precision(extent.centre)
    return views.ravel()
