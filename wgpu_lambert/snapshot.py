"""A scene at one moment, as immutable arrays. I is the number of things drawn, and N of views."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .arrays import Array, Floats, all_finite, extent, read_only
from .color import RGB, RGBA
from .hierarchy import Hierarchy
from .light import Light
from .material import Material
from .shape import Shape


@dataclass(frozen=True, eq=False)
class Items:
    """What is drawn: (I,) int32 node `ids`, and (I,) indices into `Snapshot.shapes` and `materials`."""

    ids: Array
    shape: Array
    material: Array
    materials: tuple[Material, ...]


@dataclass(frozen=True, eq=False)
class Lights:
    """The K visible lights, with (1 or N, K, 3) world `positions` and unit `directions` of travel.

    `none_given` says that the scene has no light at all, not even a hidden one.
    """

    lights: tuple[Light, ...]
    positions: Floats
    directions: Floats
    none_given: bool


@dataclass(frozen=True, eq=False)
class Motion:
    """The M `items` that move from view to view, with (N, M, 3, 3) and (N, M, 3) world transforms."""

    items: Array
    linear: Floats
    translation: Floats


@dataclass(frozen=True, eq=False)
class Reach:
    """How far items reach from their translations, kept between snapshots in which only those change.

    `shape` (I,) indexes `shapes`, `vertices` is as in `Snapshot`, and `linear` is (1, I, 3, 3).
    """

    shapes: tuple[Shape, ...]
    shape: Array
    linear: Floats
    vertices: Mapping[int, Array] = field(default_factory=dict)

    @cached_property
    def boxes(self) -> Floats:
        """(S, 2, 3): each shape's own box, in all views. NaN where it draws nothing."""
        boxes = np.full((len(self.shapes), 2, 3), np.nan)
        for index, shape in enumerate(self.shapes):
            if index in self.vertices:
                boxes[index] = _finite_extent(self.vertices[index].reshape(-1, 3))
            elif len(shape.drawn_vertices):
                boxes[index] = shape.box
        return read_only(boxes)

    @cached_property
    def offsets(self) -> tuple[Floats, Floats]:
        """(1, I, 3) least and greatest corners of a box round each item, less its translation."""
        return self.turned(self.shape, self.linear)

    def turned(self, shape: Array, linear: Floats) -> tuple[Floats, Floats]:
        """Return (P, M, 3) least and greatest corners round (M,) shapes under (P, M, 3, 3) matrices."""
        low, high = self.boxes[:, 0], self.boxes[:, 1]
        centre = np.einsum("pnij,nj->pni", linear, ((low + high) / 2).take(shape, axis=0))
        half = np.einsum("pnij,nj->pni", np.abs(linear), ((high - low) / 2).take(shape, axis=0))
        return centre - half, centre + half


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that a picture depends on, but the camera. Later edits to the scene never change it.

    From one snapshot to the next, each field is the same object while its content is unchanged. With
    `per_view` there are `view_count` views: `visible` may be (N, I) bool, and `vertices` maps indices into
    `shapes` to (N, V, 3) arrays. Colours are sRGB floats, and `up` is a (3,) unit vector.
    """

    items: Items
    shapes: tuple[Shape, ...]
    lights: Lights
    ambient: RGB
    background: RGBA
    color_space: str
    up: Floats
    parents: Hierarchy
    still_linear: Floats
    still_translation: Floats
    reach: Reach
    view_count: int | None = None
    motion: Motion | None = None
    visible: Array | None = None
    vertices: Mapping[int, Array] = field(default_factory=dict)

    @property
    def linear(self) -> Floats:
        """(1 or N, I, 3, 3) float64 world transforms. For very many views, take `views` first."""
        return self.still_linear if self.motion is None else self._moving[0]

    @property
    def translation(self) -> Floats:
        """(1 or N, I, 3) float64 world translations."""
        return self.still_translation if self.motion is None else self._moving[1]

    @property
    def lights_vary(self) -> bool:
        """Whether the lights differ from view to view."""
        return len(self.lights.positions) > 1

    @cached_property
    def rough_bounds(self) -> Floats | None:
        """A (2, 3) box that holds all that is drawn in every view, cheap and not tight, or None."""
        low, high = (offset + self.still_translation for offset in self.reach.offsets)
        if (motion := self.motion) is not None:
            moving = self.reach.turned(self.items.shape[motion.items], motion.linear)
            low, high = (
                np.append(np.delete(still, motion.items, axis=1), offset + motion.translation)
                for still, offset in zip((low, high), moving, strict=True)
            )
        box = np.array([_finite_extent(low.reshape(-1, 3))[0], _finite_extent(high.reshape(-1, 3))[1]])
        return read_only(box) if all_finite(box) else None

    def views(self, start: int, stop: int) -> "Snapshot":
        """Return the snapshot of views `start` to `stop` alone. What does not vary keeps its identity."""
        if self.view_count is None or (start == 0 and stop >= self.view_count):
            return self
        part = slice(start, stop)
        lights, motion, reach = self.lights, self.motion, self.reach
        if self.lights_vary:
            lights = replace(lights, positions=lights.positions[part], directions=lights.directions[part])
        vertices = {index: each[part] for index, each in self.vertices.items()}
        return replace(
            self,
            lights=lights,
            reach=replace(reach, vertices=vertices) if vertices else reach,
            view_count=len(range(self.view_count)[part]),
            motion=motion and Motion(motion.items, motion.linear[part], motion.translation[part]),
            visible=None if self.visible is None else self.visible[part],
            vertices=vertices,
        )

    def snapshot(self) -> "Snapshot":
        """Return this snapshot, so that it can stand wherever a scene is only looked at."""
        return self

    @cached_property
    def _moving(self) -> tuple[Floats, Floats]:
        assert self.motion is not None
        items, count = self.motion.items, len(self.motion.linear)
        linear, translation = self.still_linear.repeat(count, 0), self.still_translation.repeat(count, 0)
        linear[:, items], translation[:, items] = self.motion.linear, self.motion.translation
        return read_only(linear), read_only(translation)


def _finite_extent(points: Array) -> Floats:
    """Return the (2, 3) box of those (M, 3) points that are finite, or NaN if there are none."""
    if len(points) == 0:
        return np.full((2, 3), np.nan)
    box = extent(points)
    return box if all_finite(box) else _finite_extent(points[np.isfinite(points).all(axis=1)])
