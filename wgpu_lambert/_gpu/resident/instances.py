"""A row for each thing drawn, sorted into runs that one draw call can take."""

from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ...errors import DeviceError
from ...geometry.shape import Shape
from ...snapshot.snapshot import Snapshot
from ..device.gpu import STORAGE, UNIFORM, Gpu, GrowingBuffer
from ..shaders.source import struct
from .geometry import CORNERS, Geometry
from .materials import Materials
from .sides import Draws

INSTANCE = struct("Instance")
_BARELY_THERE = 1e-4  # a blended surface counts in depth and ids from this alpha up


class Style(NamedTuple):
    """What needs a pipeline of its own. `cull` is "shader" where mirroring decides which side goes."""

    corners: int
    alpha: str
    cull: str


_ALPHAS, _CULLS = ("opaque", "mask", "blend"), ("back", "none", "front", "shader")
_STYLES = [Style(corners, alpha, cull) for corners in (3, 2, 1) for alpha in _ALPHAS for cull in _CULLS]


class Run(NamedTuple):
    """Consecutive rows that draw the same `primitives`."""

    page: int
    style: Style
    first_row: int
    rows: int
    first_index: int
    primitives: int


class Instances:
    """The rows on the GPU. `runs` is a new list whenever they are sorted anew."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.table = GrowingBuffer(gpu, STORAGE | UNIFORM)
        self.runs: list[Run] = []
        self.per_view = 0
        self.has_colors = self.has_opposed_normals = False
        self._two_sided: list[int] = []  # indices of shapes
        self._sorted_for: tuple[object, ...] = ()
        self._placed_for: tuple[object, ...] = (None,) * 4
        self._template = self._rows = np.zeros((1, 0), INSTANCE)
        self._item_of_row: Array | slice = slice(None)
        self._facing: Array = np.zeros((1, 0))
        self._mirrored: Array = np.zeros(0, dtype=bool)
        self._shapes: tuple[Shape, ...] = ()
        self._sizes: list[float] = []
        self._shape_of_row: Array = np.zeros(0, dtype=np.intp)

    def update(self, snapshot: Snapshot, draws: Draws, geometry: Geometry, materials: Materials) -> bool:
        """Hold a row for each draw in each of the snapshot's views. Return whether anything changed."""
        linear, translation, visible = snapshot.linear, snapshot.translation, snapshot.visible
        placed_for = linear, visible, translation, geometry.centres
        turned = linear is not self._placed_for[0] or visible is not self._placed_for[1]
        if linear is not self._placed_for[0]:
            self._facing = np.where(_mirrors(linear), np.float32(-1), np.float32(1))
            mirrored: Array = (self._facing < 0).max(axis=0)
            if not np.array_equal(mirrored, self._mirrored):
                self._mirrored = mirrored
        if reshaped := snapshot.shapes is not self._shapes:
            self._shapes, sizes = snapshot.shapes, [shape.size for shape in snapshot.shapes]
            self._sizes = self._sizes if sizes == self._sizes else sizes
        sorted_for = snapshot.items, geometry.slots, draws, self._mirrored, self._sizes
        if resorted := not _same(sorted_for, self._sorted_for):
            self._sort(snapshot, draws, geometry, materials)
            self._sorted_for, turned = sorted_for, True
        if reshaped or resorted:
            self.has_opposed_normals = any(
                self._shapes[index].has_opposed_normals for index in self._two_sided
            )
        if not resorted and _same(placed_for, self._placed_for):
            return False

        items = self._item_of_row
        if turned:
            views = len(linear if visible is None else visible)
            self._rows = (
                self._template
                if views == 1
                else self._template.view(f"V{INSTANCE.itemsize}").repeat(views, axis=0).view(INSTANCE)
            )
            self.per_view = 0 if views == 1 else self._template.size
            axes = linear[:, items]
            for index, name in enumerate(("x_axis", "y_axis", "z_axis")):
                self._rows[name] = axes[..., index]
            self._rows["facing"] = (self._facing if visible is None else self._facing * visible)[:, items]
        origins = translation[:, items]
        if geometry.centres is not None:
            origins = origins + np.einsum(
                "pnij,nj->pni", linear[:, items], geometry.centres[self._shape_of_row]
            )
        self._rows["origin"], self._rows["origin_low"] = split(origins)
        self.table.fill(self._rows)
        self._placed_for = placed_for
        return True

    def _sort(self, snapshot: Snapshot, draws: Draws, geometry: Geometry, materials: Materials) -> None:
        items, shapes, slots = snapshot.items, snapshot.shapes, geometry.slots
        parts = np.array(
            [
                (
                    part.page,
                    part.first_index,
                    len(part.indices),
                    part.first_face,
                    part.vertex_count * (slot.copies > 0),
                )
                for slot in slots
                for part in slot.parts
            ],
            dtype=np.int64,
        ).reshape(-1, 5)
        # A draw has a row for each part of its shape.
        part_counts = np.array([len(slot.parts) for slot in slots], dtype=np.intp)
        counts = part_counts[draws.shape]
        draw = np.repeat(np.arange(len(counts)), counts)
        if len(draw) > (most := self._gpu.binding_bytes // INSTANCE.itemsize):
            raise DeviceError(f"The scene draws {len(draw):,} things, and this device's limit is {most:,}")
        nth = np.arange(len(draw)) - (np.cumsum(counts) - counts)[draw]
        part = (np.cumsum(part_counts) - part_counts)[draws.shape[draw]] + nth
        style, cutoff, culled = self._styles(snapshot, draws, materials)

        key = (parts[part, 0] * len(_STYLES) + style[draw]) * len(parts) + part
        order = np.argsort(key, kind="stable")
        key, draw, part = key[order], draw[order], part[order]
        item, self._shape_of_row = draws.item[draw], draws.shape[draw]
        self._item_of_row = slice(None) if np.array_equal(item, np.arange(len(items.ids))) else item
        rows = np.zeros(len(item), INSTANCE)
        rows["node_id"], rows["material"] = items.ids[item], items.material[item]
        rows["first_index"], rows["first_face"], rows["vertices_per_view"] = parts[part][:, [1, 3, 4]].T
        rows["size"] = np.array(self._sizes)[items.shape[item]]
        rows["cutoff"], rows["culled"] = cutoff[draw], culled[draw]
        self._template = rows[None]
        self._two_sided = np.unique(items.shape[(materials.culled == 0)[items.material]]).tolist()
        self.has_colors = any("colors" in shape.layout.attributes for shape in shapes)

        firsts = np.flatnonzero(np.diff(key, prepend=-1))
        columns = parts[part[firsts]].tolist(), style[draw[firsts]].tolist(), firsts.tolist()
        self.runs = [
            Run(page, _STYLES[code], first, count, first_index, primitives)
            for (page, first_index, primitives, *_), code, first, count in zip(
                *columns, np.diff(firsts, append=len(key)).tolist(), strict=True
            )
        ]

    def _styles(self, snapshot: Snapshot, draws: Draws, materials: Materials) -> tuple[Array, Array, Array]:
        """Return each draw's index into _STYLES, its alpha cutoff, and the side that it culls."""
        shape, material = snapshot.items.shape[draws.item], snapshot.items.material[draws.item]
        corners = np.array([CORNERS[each.kind] for each in snapshot.shapes], dtype=int)[shape]
        has_alpha = np.array([each.layout.translucent for each in snapshot.shapes], dtype=bool)[shape]
        has_alpha |= materials.has_alpha[material]
        cutoff = materials.cutoff[material]
        masked = (materials.alpha == "mask")[material] & (has_alpha | (cutoff > 1)) & (cutoff > 0)
        blended = np.isin(materials.alpha, ("auto", "blend"))[material] & has_alpha
        culled = draws.culled * (corners == 3)
        cull = np.where((culled != 0) & self._mirrored[draws.item], _CULLS.index("shader"), culled + 1)
        style = ((3 - corners) * len(_ALPHAS) + masked + 2 * blended) * len(_CULLS) + cull
        return style.astype(np.int64), cutoff * masked + _BARELY_THERE * blended, culled


def split(positions: Floats) -> tuple[Array, Floats]:
    """Return float64 values as their nearest float32, and what that leaves over."""
    high = positions.astype(np.float32)
    return high, positions - high


def _mirrors(linear: Floats) -> Array:
    """Return which (..., 3, 3) matrices mirror. One that flattens does not, whichever way it was rounded."""
    determinants = _determinants(linear)
    mirrors = determinants < 0
    if mirrors.any():
        negative = linear[mirrors]
        squares = np.einsum("nij,nij->nj", negative, negative)
        upright_volume = np.sqrt(squares[:, 0] * squares[:, 1] * squares[:, 2])
        mirrors[mirrors] = determinants[mirrors] < -1e-14 * upright_volume
    return mirrors


def _determinants(m: Floats) -> Floats:
    """Several times as fast as numpy's on many 3 x 3 matrices."""
    return (
        m[..., 0, 0] * (m[..., 1, 1] * m[..., 2, 2] - m[..., 1, 2] * m[..., 2, 1])
        - m[..., 0, 1] * (m[..., 1, 0] * m[..., 2, 2] - m[..., 1, 2] * m[..., 2, 0])
        + m[..., 0, 2] * (m[..., 1, 0] * m[..., 2, 1] - m[..., 1, 1] * m[..., 2, 0])
    )


def _same(first: tuple[object, ...], second: tuple[object, ...]) -> bool:
    return len(first) == len(second) and all(a is b for a, b in zip(first, second, strict=True))
