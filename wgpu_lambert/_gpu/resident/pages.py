"""The buffers that hold geometry, and the room that each shape has in them."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import wgpu

from ..._util.arrays import Array, Floats
from ...geometry.shape import Shape, VertexLayout
from ..deforming.skinning import Skinner
from ..deforming.vertices import Deformer
from ..device.gpu import STORAGE, Gpu, Usage
from ..shaders.source import struct

VERTEX_POSE = struct("VertexPose")
ORIGIN = np.zeros(3)


class Page:
    """Buffers with room for so many indices and vertices. Indices count from the start of the page."""

    def __init__(self, gpu: Gpu, index_room: int, vertex_room: int) -> None:
        self.index_room, self.vertex_room = index_room, vertex_room
        self.index_count = self.vertex_count = 0
        # For each piece, in order: its slot, and its first index and first vertex.
        self.places: list[tuple[weakref.ref[Slot], int, int]] = []
        self.attributes_end = 0  # from this vertex on, no attribute has been written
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

    `chosen` picks the piece's vertices from the layout's, and `indices` count among those, from
    `least_index` up.
    """

    first_face: int
    indices: Array
    chosen: Array | slice
    vertex_count: int
    least_index: int = 0
    page: int = 0
    first_index: int = 0
    first_vertex: int = 0

    def chosen_in(self, block: slice) -> Array | slice:
        """Return what picks a block of the piece's vertices from the layout's."""
        if isinstance(self.chosen, slice):
            return slice(self.chosen.start + block.start, self.chosen.start + block.stop)
        return self.chosen[block]


@dataclass(eq=False)
class Slot:
    """The room that one layout has, with vertices for `copies` views; 0 if all views share them.

    Positions are stored less `centre`, so that they keep their precision as float32. `layout` and `uploaded`
    are weak references, so that a slot keeps no mesh alive. `drawn_faces` is as in `Shape`.
    A slot that `is_bare` has the user's own vertices, unsplit, with no normals and no attributes.
    """

    layout: Callable[[], VertexLayout | None]
    drawn_faces: Array | None
    copies: int
    is_bare: bool
    pieces: list[Piece]
    uploaded: Callable[[], object] = lambda: None
    centre: Floats = field(default_factory=lambda: ORIGIN)
    deformer: Deformer | None = None
    skinner: Skinner | None = None  # of all the meshes that move as one, if this is the first of them


def vertex_count(shape: Shape) -> int:
    """Return the number of vertices in a shape's layout."""
    source = shape.layout.source
    return len(shape.stored_vertices if source is None else source)
