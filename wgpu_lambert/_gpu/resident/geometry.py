"""Indices and vertices on the GPU, in pages that each fit one binding.

Shapes are appended to the last page, and stay after their scene has moved on, for as long as the user holds
them. When there is no room, new pages are made of what is in use, with as much again to spare.
"""

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import wgpu

from ..._util.arrays import Array, Floats, all_finite
from ...errors import DeviceError
from ...geometry.attributes import VERTEX_ATTRIBUTES
from ...geometry.shape import Shape, VertexLayout
from ..device.gpu import STORAGE, Gpu, Usage
from ..shaders.source import struct
from .deform import Deformer, can_deform
from .materials import in_color_space

VERTEX_POSE, _ATTRIBUTES = struct("VertexPose"), struct("VertexAttributes")
PRIMITIVE_VERTICES = {"points": 1, "lines": 2, "triangles": 3}
_SPARE = 1 << 14  # indices and vertices
_WORTH_FREEING = 1 << 21  # vertices
_ORIGIN = np.zeros(3)


class Page:
    """Buffers with room for so many indices and vertices. Indices count from the start of the page."""

    def __init__(self, gpu: Gpu, index_room: int, vertex_room: int) -> None:
        self.index_room, self.vertex_room = index_room, vertex_room
        self.index_count = self.vertex_count = 0
        self.indices = gpu.buffer(4 * index_room, STORAGE | Usage.INDEX)
        self.vertex_poses = gpu.buffer(VERTEX_POSE.itemsize * vertex_room)
        self.vertex_attributes = gpu.buffer(0)  # it gets its full size when a mesh first has any

    @property
    def resources(self) -> dict[str, wgpu.GPUBuffer]:
        """The buffers, by their names in common/scene.wgsl."""
        return {
            "indices": self.indices,
            "vertex_poses": self.vertex_poses,
            "vertex_attributes": self.vertex_attributes,
        }


@dataclass(eq=False)
class Piece:
    """A shape's primitives, or a run of them if they fill more than a page.

    `chosen` picks the piece's vertices from the layout's, and `indices` count among those.
    """

    first_face: int
    indices: Array
    chosen: Array | slice
    vertex_count: int
    page: int = 0
    first_index: int = 0
    first_vertex: int = 0


@dataclass(eq=False)
class Slot:
    """The room that one layout has, with vertices for `copies` views; 0 if all views share them.

    Positions are stored less `centre`, so that they keep their precision as float32. `layout` and `uploaded`
    are weak references, so that a slot keeps no mesh alive. `drawn_faces` is as in `Shape`.
    """

    layout: Callable[[], VertexLayout | None]
    drawn_faces: Array | None
    copies: int
    pieces: list[Piece]
    uploaded: Callable[[], object] = lambda: None
    centre: Floats = field(default_factory=lambda: _ORIGIN)
    deformer: Deformer | None = None


class ResidentGeometry:
    """`slots` has an entry for each shape last given, and is a new list whenever their places change."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._most_indices, self.most_vertices = (
            gpu.binding_bytes // 4,
            gpu.binding_bytes // VERTEX_POSE.itemsize,
        )
        self._shapes: tuple[Shape, ...] | None = None
        self._varies = False
        self._linear = True
        # By the ids of a layout and of its drawn faces, its count among shapes of that layout, and whether
        # its vertices differ from view to view.
        self._known: dict[tuple[int, int, int, bool], Slot] = {}
        self.pages: list[Page] = []
        self.slots: list[Slot] = []
        self.centres: Floats | None = None

    def update(
        self,
        shapes: tuple[Shape, ...],
        per_view: Mapping[int, Array],
        linear: bool,
    ) -> bool:
        """Hold these shapes, some with (N, V, 3) vertices `per_view`. Return whether anything changed."""
        if shapes is self._shapes and linear == self._linear and not (per_view or self._varies):
            return False
        if linear != self._linear:
            self._known, self.pages, self._linear = {}, [], linear
        slots = self._slots_for(shapes, per_view)
        recentred = slots != self.slots
        for index, slot in enumerate(slots):
            shape = shapes[index]
            if slot.pieces and slot.uploaded() is not (vertices := per_view.get(index, shape)):
                centre = slot.centre
                self._write_vertices(slot, shape, per_view.get(index))
                slot.uploaded = weakref.ref(vertices)
                recentred |= slot.centre is not centre
        if recentred:
            centres = np.array([slot.centre for slot in slots])
            self.centres = centres if centres.any() else None
        if slots != self.slots:
            self.slots = slots
        self._shapes, self._varies = shapes, bool(per_view)
        return True

    def _slots_for(self, shapes: tuple[Shape, ...], per_view: Mapping[int, Array]) -> list[Slot]:
        seen: Counter[int] = Counter()
        wanted, new, known_before = {}, [], len(self._known)
        self._known = {key: slot for key, slot in self._known.items() if slot.layout() is not None}
        for index, shape in enumerate(shapes):
            copies = len(per_view[index]) if index in per_view else 0
            layout = id(shape.layout)
            key = layout, id(shape.drawn_faces), seen[layout], copies > 0
            seen[layout] += 1
            slot = self._known.get(key)
            if slot is None or slot.copies < copies:
                slot = Slot(
                    weakref.ref(shape.layout), shape.drawn_faces, copies, list(self._pieces(shape, copies))
                )
                new.append(slot)
            wanted[key] = slot
        if not new and len(wanted) == known_before and self.pages:
            return list(wanted.values())
        held = sum(page.vertex_room for page in self.pages)
        mostly_dead = held > _WORTH_FREEING and held > 8 * _room_needed(list(wanted.values()))[1]
        if self.pages and not mostly_dead and self._fits(self.pages[-1], *_room_needed(new)):
            self._place(new)
        else:
            spare = 1 if mostly_dead or not self.pages else 2
            wanted = {
                key: Slot(slot.layout, slot.drawn_faces, slot.copies, slot.pieces)
                for key, slot in wanted.items()
            }
            self._known, self.pages = {}, []
            self._place(list(wanted.values()), spare)
        self._known.update(wanted)
        return list(wanted.values())

    def _pieces(self, shape: Shape, copies: int) -> Iterator[Piece]:
        if shape.count == 0:
            return
        indices, count, first_face = shape.layout.indices, vertex_count(shape), 0
        if shape.drawn_faces is not None:
            # The other faces collapse to a point, so that these keep their numbers.
            first_face, last_face = np.flatnonzero(shape.drawn_faces)[[0, -1]].tolist()
            indices = (indices * shape.drawn_faces[:, None])[first_face : last_face + 1]
        whole = indices.size <= self._most_indices and count * max(copies, 1) <= self.most_vertices
        if copies and not (whole and can_deform(self._gpu, shape)):
            raise DeviceError(
                f"A mesh with per_view vertices may have at most {self.most_vertices:,} vertices and "
                f"{self._gpu.binding_bytes // 36:,} faces on this device"
            )
        if whole:
            yield Piece(first_face, indices, slice(None), count)
            return
        step = self.most_vertices // indices.shape[1]
        for first in range(0, len(indices), step):
            run = indices[first : first + step]
            used = np.zeros(count, dtype=bool)
            used[run.ravel()] = True
            chosen = np.flatnonzero(used)
            renumbered = np.empty(count, dtype=np.uint32)
            renumbered[chosen] = np.arange(len(chosen))
            yield Piece(first_face + first, renumbered.take(run), chosen, len(chosen))

    @staticmethod
    def _fits(page: Page, indices: int, vertices: int) -> bool:
        return (
            page.index_count + indices <= page.index_room and page.vertex_count + vertices <= page.vertex_room
        )

    def _place(self, slots: list[Slot], spare: int = 1) -> None:
        indices_left, vertices_left = _room_needed(slots)
        for slot in slots:
            for piece in slot.pieces:
                indices, vertices = piece.indices.size, piece.vertex_count * max(slot.copies, 1)
                if not (self.pages and self._fits(self.pages[-1], indices, vertices)):
                    self._add_page(spare * indices_left, spare * vertices_left)
                page = self.pages[-1]
                piece.page, piece.first_index, piece.first_vertex = (
                    len(self.pages) - 1,
                    page.index_count,
                    page.vertex_count,
                )
                page.index_count += indices
                page.vertex_count += vertices
                indices_left -= indices
                vertices_left -= vertices
                shifted = (
                    piece.indices + np.uint32(piece.first_vertex) if piece.first_vertex else piece.indices
                )
                self._gpu.write(page.indices, shifted, 4 * piece.first_index)
            self._write_attributes(slot)
        if not self.pages:
            self._add_page(0, 0)

    def _add_page(self, indices: int, vertices: int) -> None:
        rooms = min(indices + _SPARE, self._most_indices), min(vertices + _SPARE, self.most_vertices)
        self.pages.append(Page(self._gpu, *rooms))

    def _write_attributes(self, slot: Slot) -> None:
        layout = slot.layout()
        assert layout is not None
        if not layout.attributes:
            return
        for piece in slot.pieces:
            rows = np.zeros(piece.vertex_count, _ATTRIBUTES)
            for name, attribute in VERTEX_ATTRIBUTES.items():
                values = layout.attributes.get(name, layout.attributes.get(attribute.fallback or name))
                if values is not None:
                    values = values[piece.chosen]
                    rows[name] = _packed_colors(values, self._linear) if attribute.is_color else values
            page = self.pages[piece.page]
            if page.vertex_attributes.size < page.vertex_room * _ATTRIBUTES.itemsize:
                page.vertex_attributes = self._gpu.buffer(page.vertex_room * _ATTRIBUTES.itemsize)
            self._gpu.write(page.vertex_attributes, rows, piece.first_vertex * _ATTRIBUTES.itemsize)

    def _write_vertices(self, slot: Slot, shape: Shape, per_view: Array | None) -> None:
        deforms = shape.moved and len(slot.pieces) == 1 and isinstance(slot.pieces[0].chosen, slice)
        if per_view is not None or (deforms and can_deform(self._gpu, shape)):
            points = shape.vertices[None] if per_view is None else per_view
            # The quartiles of a sample stand in for the bounds: they are quick, and ignore a stray vertex.
            sample = np.sort(points[0].take(shape.layout.topology.sampled_vertices, axis=0), axis=0)
            middle = sample.take((len(sample) // 4, -1 - len(sample) // 4), axis=0)
            slot.centre = _centre(middle if all_finite(middle) else shape.box)
            if slot.deformer is None:
                piece = slot.pieces[0]
                slot.deformer = Deformer(
                    self._gpu,
                    shape,
                    self.pages[piece.page].vertex_poses,
                    piece.first_vertex,
                    piece.vertex_count,
                )
            slot.deformer.run(points if slot.centre is _ORIGIN else points - slot.centre)
            return
        slot.centre = _centre(shape.box)
        positions = shape.vertices if slot.centre is _ORIGIN else shape.vertices - slot.centre
        if not all_finite(positions):  # hardware drops a primitive with NaN, but infinity is undefined
            positions = np.where(np.isfinite(positions), positions, np.nan)
        source = shape.layout.source
        for piece in slot.pieces:
            chosen = piece.chosen if source is None else source[piece.chosen]
            columns = {
                "position": positions[chosen] if isinstance(chosen, slice) else positions.take(chosen, axis=0)
            }
            if shape.kind == "triangles":
                columns["normal"] = shape.normals[piece.chosen]
            vertices = np.zeros(piece.vertex_count, VERTEX_POSE)
            for name, column in columns.items():
                # numpy copies rows of three numbers slowly, and the same bytes as one item quickly.
                rows = np.ascontiguousarray(column, np.float32).view("V12")
                vertices[name].view("V12")[:] = rows
            self._gpu.write(
                self.pages[piece.page].vertex_poses, vertices, piece.first_vertex * VERTEX_POSE.itemsize
            )


def vertex_count(shape: Shape) -> int:
    """Return the number of vertices in a shape's layout."""
    source = shape.layout.source
    return len(shape.vertices if source is None else source)


def _packed_colors(srgb: Array, linear: bool) -> Array:
    """Return (V, 4) colours as 1 - colour in 16 bits, so that memory never written reads as white."""
    return (65535.5 - 65535 * in_color_space(srgb, linear)).astype("<u2").view("<u4")


def _room_needed(slots: list[Slot]) -> tuple[int, int]:
    pieces = [(piece, max(slot.copies, 1)) for slot in slots for piece in slot.pieces]
    return sum(piece.indices.size for piece, _ in pieces), sum(
        piece.vertex_count * copies for piece, copies in pieces
    )


def _centre(box: Floats) -> Floats:
    """Return the point that a shape's positions are stored relative to.

    It is the origin unless the shape lies far from that, so that shapes which share a border round it alike.
    """
    low, high = box.tolist()
    if max(map(abs, low)) <= 8 * max(b - a for a, b in zip(low, high, strict=True)):
        return _ORIGIN
    return box.mean(axis=0, dtype=np.float64)
