"""A scene at one moment, as immutable arrays.

An item is a node that is drawn: one shape with one material and one transform. In array shapes, I is the
number of items and N the number of views. "Still" arrays hold what the scene has without `per_view`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from .._util.arrays import Array, Floats, all_finite, extent, read_only
from ..animation.rig import MOST_POSES, PerViewVertices, Poses
from ..color import RGB, RGBA
from ..geometry.attributes import AttributeTypes
from ..geometry.shape import DrawnVertices, Shape
from ..shading.light import Light
from ..shading.material import Material
from ..shading.sky import Ground, Sky
from .hierarchy import Hierarchy
from .motion import Deferred, ItemColors, Visibility

_MOST_BOXES = 1 << 19  # bounding boxes of moving items that are computed at a time, over all views
_MOST_VERTICES = 1 << 20  # per-view vertices that are examined at a time, over all views


@dataclass(frozen=True, eq=False)
class Items:
    """The nodes that are drawn, each with its shape and its material."""

    ids: Array
    """(I,) int32 node ids."""
    shape: Array
    """(I,) indices into `Snapshot.shapes`."""
    material: Array
    """(I,) indices into `materials`."""
    materials: tuple[Material, ...]


@dataclass(frozen=True, eq=False)
class Lights:
    """The K visible lights."""

    lights: tuple[Light, ...]
    still_positions: Floats
    still_directions: Floats
    uses_key_light: bool
    """Whether the scene has no light at all, not even a hidden one, so that `KEY_LIGHT` may light it."""
    motion: Deferred | None = None
    """(N, K, 3) positions and (N, K, 3) directions, if `per_view` moves any light."""
    glow: Deferred | None = None
    """(N, K, 3) sRGB colours and (N, K) intensities, if `per_view` sets any. A hidden light has none."""

    @property
    def positions(self) -> Floats:
        """(1 or N, K, 3) world positions. For very many views, take `Snapshot.views` first."""
        return self.still_positions if self.motion is None else self.motion.arrays[0]

    @property
    def directions(self) -> Floats:
        """(1 or N, K, 3) unit directions of travel."""
        return self.still_directions if self.motion is None else self.motion.arrays[1]

    def part(self, views: slice) -> Lights:
        """Return the lights of some views: this same object if they do not vary."""
        if self.motion is None and self.glow is None:
            return self
        motion, glow = (each and each.part(views) for each in (self.motion, self.glow))
        return replace(self, motion=motion, glow=glow)


@dataclass(frozen=True, eq=False)
class Motion:
    """The M items that `per_view` moves."""

    items: Array
    """(M,) sorted indices into the snapshot's items."""
    transforms: Deferred
    """Their (N, M, 3, 3) linear parts and (N, M, 3) translations, in world space."""


@dataclass(frozen=True, eq=False)
class ItemBounds:
    """The items' bounding boxes, relative to their translations.

    Snapshots that differ only in translations share one of these, so moving a node computes no box anew.
    `shape` (I,) indexes `shapes`, `vertices` is as in `Snapshot`, and `linear` is (1, I, 3, 3).
    """

    shapes: tuple[Shape, ...]
    shape: Array
    linear: Floats
    vertices: Mapping[int, PerViewVertices] = field(default_factory=dict)

    @cached_property
    def boxes(self) -> Floats:
        """(S, 2, 3): a box round each shape in its own space, over all views. NaN where it draws nothing."""
        boxes, rigged = np.full((len(self.shapes), 2, 3), np.nan), {}
        for index, shape in enumerate(self.shapes):
            poses = self.vertices.get(index, shape.pose)
            if isinstance(poses, Poses) and shape.radius is None:
                rigged[index] = poses
            elif poses is not None:
                boxes[index] = reduce(_union, (part.box for part in drawn_in_poses(shape, poses)))
            else:
                boxes[index] = shape.drawn.box
        for start in range(0, max(map(len, rigged.values()), default=0), MOST_POSES):
            for index, poses in rigged.items():
                if start < len(poses):
                    part = poses if len(poses) <= MOST_POSES else poses[start : start + MOST_POSES]
                    boxes[index] = _union(boxes[index], part.rough_box)
        return read_only(boxes)

    @cached_property
    def offsets(self) -> tuple[Floats, Floats]:
        """(1, I, 3) least and greatest corners of a box round each item, less its translation."""
        return self.transformed_boxes(self.shape, self.linear)

    def transformed_boxes(self, shape: Array, linear: Floats) -> tuple[Floats, Floats]:
        """Return (N, M, 3) least and greatest corners of boxes round (M,) shapes under (N, M, 3, 3)."""
        low, high = self.boxes[:, 0], self.boxes[:, 1]
        centre = np.einsum("pnij,nj->pni", linear, ((low + high) / 2).take(shape, axis=0))
        half = np.einsum("pnij,nj->pni", np.abs(linear), ((high - low) / 2).take(shape, axis=0))
        return centre - half, centre + half


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that a picture depends on, but the camera. Later edits to the scene never change it.

    From one snapshot to the next, each field is the same object while its content is unchanged, so the
    renderer finds changes by comparing identities. Per-view transforms and visibility are computed when they
    are read, so for a very large batch take a few `views` before reading them.
    """

    items: Items
    shapes: tuple[Shape, ...]
    lights: Lights
    ambient: RGB | Sky
    """A colour is sRGB floats, as `background` is."""
    background: RGBA
    color_space: str
    up: Floats
    """A (3,) unit vector."""
    parents: Hierarchy
    """The tree of all nodes, drawn or not."""
    still_linear: Floats
    """(1, I, 3, 3): with the (1, I, 3) `still_translation`, the items' world transforms."""
    still_translation: Floats
    item_bounds: ItemBounds
    view_count: int | None = None
    """N, or None without `per_view`."""
    motion: Motion | None = None
    visibility: Visibility | None = None
    vertices: Mapping[int, PerViewVertices] = field(default_factory=dict)
    """(N, V, 3) vertices for each view, by index into `shapes`."""
    colors: ItemColors | None = None
    attribute_types: AttributeTypes = field(default_factory=dict)
    """The types that each named attribute has in the scene's geometry, hidden or not."""
    occlusion: bool = False
    ground: Ground | None = None
    """Its height, if it has one, is measured from the world's origin."""

    @property
    def has_key_light(self) -> bool:
        """Whether `KEY_LIGHT` lights it."""
        return self.lights.uses_key_light and (not isinstance(self.ambient, Sky) or self.ambient.key_light)

    @property
    def linear(self) -> Floats:
        """(1 or N, I, 3, 3) float64: the linear parts of the items' world transforms."""
        return self.still_linear if self.motion is None else self._per_view_transforms[0]

    @property
    def translation(self) -> Floats:
        """(1 or N, I, 3) float64 world translations."""
        return self.still_translation if self.motion is None else self._per_view_transforms[1]

    @property
    def visible(self) -> Array | None:
        """(N, I) bools, or None if every view shows every item."""
        return None if self.visibility is None else self.visibility.of_all

    @property
    def items_vary(self) -> bool:
        """Whether what blocks light may differ from view to view."""
        return bool(
            self.motion or self.visibility or self.vertices or (self.colors and self.colors.has_alpha)
        )

    @cached_property
    def rough_bounds(self) -> Floats | None:
        """A (2, 3) box that holds all that is drawn in every view, cheap and not tight, or None."""
        low, high = (offset[0] + self.still_translation[0] for offset in self.item_bounds.offsets)
        if self.motion is None:
            box = _enclosing_box(low, high)
        else:
            still = np.ones(len(low), dtype=bool)
            still[self.motion.items] = False
            low, high = low[still], high[still]
            for part in self.parts(_MOST_BOXES // len(self.motion.items)):
                moved_low, moved_high = part._moved_boxes()
                box = _enclosing_box(np.concatenate([low, moved_low]), np.concatenate([high, moved_high]))
                low, high = box[:1], box[1:]
        return read_only(box) if all_finite(box) else None

    def views(self, start: int, stop: int) -> Snapshot:
        """Return the snapshot of views `start` to `stop` alone. What does not vary keeps its identity."""
        if self.view_count is None or (start == 0 and stop >= self.view_count):
            return self
        part = slice(start, stop)
        motion, visibility, item_bounds = self.motion, self.visibility, self.item_bounds
        vertices = {index: each[part] for index, each in self.vertices.items()}
        return replace(
            self,
            lights=self.lights.part(part),
            item_bounds=replace(item_bounds, vertices=vertices) if vertices else item_bounds,
            view_count=len(range(self.view_count)[part]),
            motion=motion and Motion(motion.items, motion.transforms.part(part)),
            visibility=visibility and Visibility(visibility.switches[part], visibility.switch),
            vertices=vertices,
            colors=self.colors and replace(self.colors, values=self.colors.values[part]),
        )

    def parts(self, most_views: int) -> Iterator[Snapshot]:
        """Split the views, in order, into snapshots of up to `most_views` each, but at least one."""
        step = max(most_views, 1)
        return (self.views(start, start + step) for start in range(0, self.view_count or 1, step))

    def snapshot(self) -> Snapshot:
        """Return this snapshot, so that code that only reads a scene accepts a snapshot too."""
        return self

    @cached_property
    def _per_view_transforms(self) -> tuple[Floats, Floats]:
        """The linear parts and translations of all items in all views, whether they move or not."""
        assert self.motion is not None
        items, moved = self.motion.items, self.motion.transforms.arrays
        if len(items) == len(self.items.ids):
            return moved[0], moved[1]
        count = len(moved[0])
        linear, translation = self.still_linear.repeat(count, 0), self.still_translation.repeat(count, 0)
        linear[:, items], translation[:, items] = moved
        return read_only(linear), read_only(translation)

    def _moved_boxes(self) -> tuple[Floats, Floats]:
        """Return the (N M, 3) least and greatest corners of the moving items' world boxes in all views."""
        assert self.motion is not None
        linear, translation = self.motion.transforms.arrays
        low, high = self.item_bounds.transformed_boxes(self.items.shape[self.motion.items], linear)
        return (low + translation).reshape(-1, 3), (high + translation).reshape(-1, 3)


def drawn_in_poses(shape: Shape, poses: PerViewVertices) -> Iterator[DrawnVertices]:
    """Return the vertices that a shape draws in (N, V, 3) poses, a few poses at a time."""
    step = max(_MOST_VERTICES // max(poses.shape[1], 1), 1)
    for start in range(0, len(poses), step):
        yield shape.drawn_at(np.asarray(poses[start : start + step]))


def _enclosing_box(lows: Floats, highs: Floats) -> Floats:
    """Return the (2, 3) box round boxes with (M, 3) least and greatest corners. NaN is an empty box."""
    return np.array([_finite_extent(lows)[0], _finite_extent(highs)[1]])


def _union(first: Floats, second: Floats) -> Floats:
    """Return the (2, 3) box round two. One that is NaN is empty."""
    return np.array([np.fmin(first[0], second[0]), np.fmax(first[1], second[1])])


def _finite_extent(points: Array) -> Floats:
    """Return the (2, 3) box of those (M, 3) points that are finite, or NaN if there are none."""
    if len(points) == 0:
        return np.full((2, 3), np.nan)
    box = extent(points)
    return box if all_finite(box) else _finite_extent(points[np.isfinite(points).all(axis=1)])
