"""Vertices that move: positions go up as they are, and a kernel works out the normals."""

import numpy as np
import wgpu

from ..._util.arrays import Array, copied
from ...geometry.derived.normals import group_normals
from ...geometry.shape import Shape
from ..device import native
from ..device.gpu import UNIFORM, Gpu, GrowingBuffer
from ..shaders.program import program, workgroups_for
from ..shaders.source import struct

_FILE = "deforming/vertices.wgsl"
_VERTEX_BYTES = struct("VertexPose").itemsize
_MOST_CORNERS = 1024  # that one thread sums. More would hold a GPU up, and lavapipe would cut the loop short.


def can_deform(gpu: Gpu, shape: Shape) -> bool:
    """Return whether the kernel's tables for this shape fit the device."""
    return max(36 * shape.count, 16 * len(shape.stored_vertices)) <= gpu.binding_bytes


class Deformer:
    """Writes one layout's `vertex_count` vertices into a page, for each view of a batch."""

    def __init__(
        self, gpu: Gpu, shape: Shape, vertices: wgpu.GPUBuffer, first_vertex: int, vertex_count: int
    ) -> None:
        layout = shape.layout
        sources = np.zeros(vertex_count, struct("VertexSource", _FILE))
        sources["position"] = np.arange(vertex_count) if layout.source is None else layout.source
        fans = np.zeros(0, dtype=np.uint32)
        self._hubs: tuple[Array, Array, Array] | None = None  # the arguments of `group_normals`
        position_count = len(shape.stored_vertices)
        if shape.kind == "triangles":
            starts, corners, group = layout.fans
            sources["first_corner"], sources["end_corner"] = starts[group], starts[group + 1]
            turned = (corners - corners % 3)[:, None] + (corners[:, None] + np.arange(3, dtype=np.uint32)) % 3
            fans = layout.topology.primitives.take(turned)
            if (is_hub := np.diff(starts) > _MOST_CORNERS).any():
                # A hub is a vertex of more corners than that, and numpy works out its normal. Hubs are
                # numbered from 1, and all other vertices have 0.
                hub = (np.cumsum(is_hub) * is_hub)[group]
                sources["normal"][hub > 0], sources["end_corner"][hub > 0] = (
                    position_count + hub[hub > 0] - 1,
                    0,
                )
                corner_hub = hub.take(layout.indices)
                touching = corner_hub.any(axis=1)
                self._hubs = (
                    layout.topology.primitives[touching],
                    corner_hub[touching],
                    np.arange(1, hub.max() + 1),
                )
                position_count += int(hub.max())
        sizes = np.array([(first_vertex, vertex_count, position_count)], struct("Deformation", _FILE))
        self._resources = {
            "deformation": gpu.upload(sizes, UNIFORM),
            "sources": gpu.upload(sources),
            "fans": gpu.upload(fans),
            "vertex_poses": vertices,
        }
        self._first_byte, self._pose_bytes = (each * _VERTEX_BYTES for each in (first_vertex, vertex_count))
        self._program = program(gpu, _FILE, {})
        self.points = GrowingBuffer(gpu)
        self._group: wgpu.GPUBindGroup | None = None
        self._gpu, self._groups = gpu, workgroups_for(vertex_count)

    @property
    def has_hubs(self) -> bool:
        """Whether some normals are worked out in Python, which then needs the positions."""
        return self._hubs is not None

    def run(self, points: Array) -> None:
        """Have the next submission start with the work for (N, V, 3) `points`."""
        if self._hubs is not None:
            points = np.concatenate([points, [group_normals(pose, *self._hubs) for pose in points]], axis=1)
        is_ready = points.dtype == np.float32 and points.flags.c_contiguous
        self.points.fill(points if is_ready else copied(points, np.float32))
        self.run_on_points(len(points))

    def run_on_points(self, views: int) -> None:
        """Likewise for positions that will be in the buffer `points` by then."""
        if self._group is None or self._resources["positions"] is not self.points.buffer:
            self._resources["positions"] = self.points.buffer
            self._group = self._program.bind(0, self._resources)
        kernel = self._program.kernel("deform")
        self._gpu.defer(native.Dispatch(kernel, (self._group,), (*self._groups, views)))
        self._gpu.mirrors.note_change(
            self._resources["vertex_poses"], self._first_byte, views * self._pose_bytes
        )
