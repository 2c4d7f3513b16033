"""Indices and vertices on the GPU, in pages that each fit one binding.

Shapes are appended to the last page, and stay after their scene has moved on, for as long as the user holds
them. When there is no room, new pages are made of what is in use, with as much again to spare.

But a small shape that is new takes the place of those that have just left the end of the page. So a loop that
makes a new mesh for each picture draws from the same place each time, and its recorded commands stay valid.
"""

import weakref
from collections import Counter
from collections.abc import Mapping

import numpy as np

from ..._util.arrays import Array, Floats
from ..._util.parallel import for_each, in_blocks
from ...animation.rig import PerViewVertices
from ...color import linear_from_srgb
from ...errors import DeviceError
from ...geometry.attributes import VERTEX_ATTRIBUTES
from ...geometry.shape import Shape, VertexLayout
from ..deforming.vertices import can_deform
from ..device.gpu import Gpu
from ..shaders.source import struct
from .pages import VERTEX_POSE, Page, Piece, Slot, vertex_count
from .vertex_poses import NewVertices, VertexWriter, packed_units

_ATTRIBUTES = struct("VertexAttributes")
_SPARE = 1 << 14  # indices and vertices
_WORTH_FREEING = 1 << 21  # vertices
_MOST_DISPLACED = 1 << 20  # indices at a time; more would be slow to upload again


class ResidentGeometry:
    """`slots` has an entry for each shape last given, and is a new list whenever their places change."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._most_indices, self.most_vertices = (
            gpu.binding_bytes // 4,
            gpu.binding_bytes // VERTEX_POSE.itemsize,
        )
        self._shapes: tuple[Shape, ...] | None = None
        self._varies = self._is_bare = False
        self._linear = True
        # By the ids of a layout and of its drawn faces, its count among shapes of that layout, and whether
        # its vertices differ from view to view.
        self._known: dict[tuple[int, int, int, bool], Slot] = {}
        # One of these that comes back is in use after all, and keeps its new place.
        self._displaced: weakref.WeakSet[VertexLayout] = weakref.WeakSet()
        self._writer = VertexWriter(gpu)
        self.pages: list[Page] = []
        self.slots: list[Slot] = []
        self.centres: Floats | None = None

    def update(
        self, shapes: tuple[Shape, ...], per_view: Mapping[int, PerViewVertices], linear: bool, bare: bool
    ) -> bool:
        """Hold these shapes, some with (N, V, 3) vertices `per_view`. Return whether anything changed.

        With `bare`, only their positions are needed.
        """
        is_held = shapes is self._shapes and linear == self._linear and bare >= self._is_bare
        if is_held and not (per_view or self._varies):
            return False
        if linear != self._linear:
            self._known, self.pages, self._linear = {}, [], linear
        slots = self._slots_for(shapes, per_view, bare)
        self._is_bare = bare and any(slot.is_bare for slot in slots)
        new = []
        for index, slot in enumerate(slots):
            if slot.pieces and slot.uploaded() is not (vertices := per_view.get(index, shapes[index])):
                new.append(NewVertices(slot, shapes[index], per_view.get(index)))
                slot.uploaded = weakref.ref(vertices)
        if self._writer.write(new, self.pages) or slots != self.slots:
            centres = np.array([slot.centre for slot in slots])
            self.centres = centres if centres.any() else None
        if slots != self.slots:
            self.slots = slots
        self._shapes, self._varies = shapes, bool(per_view)
        return True

    def _slots_for(
        self, shapes: tuple[Shape, ...], per_view: Mapping[int, PerViewVertices], bare: bool
    ) -> list[Slot]:
        seen: Counter[int] = Counter()
        wanted, new, known_before = {}, [], len(self._known)
        self._known = {key: slot for key, slot in self._known.items() if slot.layout() is not None}
        for index, shape in enumerate(shapes):
            copies = len(per_view[index]) if index in per_view else 0
            layout = id(shape.layout)
            key = layout, id(shape.drawn_faces), seen[layout], copies > 0
            seen[layout] += 1
            slot = self._known.get(key)
            # Vertices that move go up as they are, and that is quicker than packing them bare.
            is_bare = bare and not (copies or shape.pose or shape.moved or shape.layout.translucent)
            is_bare &= shape.radius is None
            if slot is not None and slot.is_bare > is_bare and shape.layout.source is None:
                slot.is_bare, slot.uploaded = False, lambda: None
                self._write_attributes(slot)
            if slot is None or slot.copies < copies or slot.is_bare > is_bare:
                pieces = self._pieces(shape, copies, is_bare)
                slot = Slot(weakref.ref(shape.layout), shape.drawn_faces, copies, is_bare, pieces)
                new.append(slot)
            wanted[key] = slot
        if not new and len(wanted) == known_before and self.pages:
            return list(wanted.values())
        held = sum(page.vertex_room for page in self.pages)
        mostly_dead = held > _WORTH_FREEING and held > 8 * _room_needed(list(wanted.values()))[1]
        if new and self.pages:
            self._displace(set(self.slots).difference(wanted.values()))
        if self.pages and not mostly_dead and self._fits(self.pages[-1], *_room_needed(new)):
            self._place(new)
        else:
            spare = 1 if mostly_dead or not self.pages else 2
            wanted = {
                key: Slot(slot.layout, slot.drawn_faces, slot.copies, slot.is_bare, slot.pieces)
                for key, slot in wanted.items()
            }
            self._known, self.pages = {}, []
            self._place(list(wanted.values()), spare)
        self._known.update(wanted)
        return list(wanted.values())

    def _displace(self, leaving: set[Slot]) -> None:
        """Free the end of the last page of the slots that are `leaving`, and of those that have died."""
        page, gone = self.pages[-1], set()
        least_index = page.index_count - _MOST_DISPLACED
        while page.places:
            reference, first_index, first_vertex = page.places[-1]
            if (slot := reference()) is not None and (layout := slot.layout()) is not None:
                is_small = len(slot.pieces) == 1 and first_index >= least_index
                if not (is_small and slot in leaving and layout not in self._displaced):
                    break
                self._displaced.add(layout)
                gone.add(slot)
            page.index_count, page.vertex_count = first_index, first_vertex
            page.places.pop()
        if gone:
            self._known = {key: slot for key, slot in self._known.items() if slot not in gone}

    def _pieces(self, shape: Shape, copies: int, is_bare: bool) -> list[Piece]:
        if shape.count == 0:
            return []
        first_face = 0
        if is_bare:
            indices, count = shape.layout.topology.primitives.view(np.uint32), len(shape.stored_vertices)
        else:
            indices, count = shape.layout.indices, vertex_count(shape)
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
            return [Piece(first_face, indices, slice(0, count), count)]
        step = self.most_vertices // indices.shape[1]
        starts = range(0, len(indices), step)
        return for_each(lambda at: _piece_of(first_face + at, indices[at : at + step]), starts, len(indices))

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
                page.places.append((weakref.ref(slot), piece.first_index, piece.first_vertex))
                page.index_count += indices
                page.vertex_count += vertices
                indices_left -= indices
                vertices_left -= vertices
                shift = np.uint32((piece.first_vertex - piece.least_index) % 2**32)
                shifted = piece.indices + shift if shift else piece.indices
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
        attributes = {} if slot.is_bare else layout.attributes
        for piece in slot.pieces:
            page, first = self.pages[piece.page], piece.first_vertex
            if not attributes and first >= page.attributes_end:  # or else a displaced shape's are cleared
                continue
            if page.vertex_attributes.size < page.vertex_room * _ATTRIBUTES.itemsize:
                page.vertex_attributes = self._gpu.buffer(page.vertex_room * _ATTRIBUTES.itemsize)
            rows = _attribute_rows(attributes, piece, self._linear)
            self._gpu.write(page.vertex_attributes, rows, first * _ATTRIBUTES.itemsize)
            if attributes:
                page.attributes_end = max(page.attributes_end, first + piece.vertex_count)


def _piece_of(first_face: int, run: Array) -> Piece:
    """Return the piece for some consecutive primitives, with little more than their own vertices."""
    low, high = int(run.min()), int(run.max()) + 1
    if high - low <= len(run):  # in most meshes, faces that are close in order use vertices that are
        return Piece(first_face, run, slice(low, high), high - low, low)
    used = np.zeros(high, dtype=bool)
    used[run.ravel()] = True
    chosen = np.flatnonzero(used)
    renumbered = np.empty(high, dtype=np.uint32)
    renumbered[chosen] = np.arange(len(chosen))
    return Piece(first_face, renumbered.take(run), chosen, len(chosen))


def _attribute_rows(attributes: Mapping[str, Array], piece: Piece, linear: bool) -> Array:
    """Return a piece's rows of VertexAttributes."""
    rows = np.zeros(piece.vertex_count, _ATTRIBUTES)

    def fill(block: slice) -> None:
        for name, attribute in VERTEX_ATTRIBUTES.items():
            values = attributes.get(name, attributes.get(attribute.fallback or name))
            if values is not None:
                values = values[piece.chosen_in(block)]
                if attribute.encoding == "color":
                    values = _packed_colors(values, linear)
                elif attribute.encoding == "unit":
                    values = packed_units(values)
                for index, column in enumerate(values.T):
                    rows[name][block, index] = column

    in_blocks(fill, len(rows))
    return rows


def _packed_colors(srgb: Array, linear: bool) -> Array:
    """Return (V, 4) colours as 1 - colour in 16 bits, so that memory never written reads as white."""
    colors = srgb
    if linear:  # converting alpha too, and putting it back, is quicker than stepping over it
        colors = linear_from_srgb(srgb)
        colors[:, 3] = srgb[:, 3]
    return (65535.5 - 65535 * colors).astype("<u2").view("<u4")


def _room_needed(slots: list[Slot]) -> tuple[int, int]:
    pieces = [(piece, max(slot.copies, 1)) for slot in slots for piece in slot.pieces]
    return sum(piece.indices.size for piece, _ in pieces), sum(
        piece.vertex_count * copies for piece, copies in pieces
    )
