"""Vertices that move: positions go up as they are, and a kernel works out the normals."""

import numpy as np
import wgpu

from ..arrays import Array
from ..shape import Shape
from . import native
from .device import UNIFORM, Gpu, Growing, in_rows
from .program import program
from .source import struct


def can_deform(gpu: Gpu, shape: Shape) -> bool:
    """Return whether the kernel's tables for this shape fit the device."""
    return max(36 * shape.count, 12 * len(shape.vertices)) <= gpu.binding_bytes


class Deformer:
    """Writes one layout's `vertex_count` vertices into a page, for each view of a batch."""

    def __init__(
        self, gpu: Gpu, shape: Shape, vertices: wgpu.GPUBuffer, first_vertex: int, vertex_count: int
    ) -> None:
        layout = shape.layout
        recipes = np.zeros(vertex_count, struct("Recipe", "deform.wgsl"))
        recipes["point"] = np.arange(vertex_count) if layout.source is None else layout.source
        fans = np.zeros(0, dtype=np.uint32)
        if shape.kind == "triangles":
            starts, corners, group = layout.fans
            recipes["first_corner"], recipes["end_corner"] = starts[group], starts[group + 1]
            turned = (corners - corners % 3)[:, None] + (corners[:, None] + np.arange(3, dtype=np.uint32)) % 3
            fans = layout.topology.primitives.take(turned)
        sizes = np.array(
            [(first_vertex, vertex_count, len(shape.vertices))], struct("Deformation", "deform.wgsl")
        )
        self._resources = {
            "deformation": gpu.upload(sizes, UNIFORM),
            "recipes": gpu.upload(recipes),
            "fans": gpu.upload(fans),
            "vertices": vertices,
        }
        self._program = program(gpu, "deform.wgsl", {})
        self._points = Growing(gpu)
        self._group: wgpu.GPUBindGroup | None = None
        self._gpu, self._groups = gpu, in_rows(vertex_count)

    def run(self, points: Array) -> None:
        """Have the next submission start with the work for (N, V, 3) `points`."""
        self._points.fill(np.ascontiguousarray(points, dtype=np.float32))
        if self._group is None or self._resources["points"] is not self._points.buffer:
            self._resources["points"] = self._points.buffer
            self._group = self._program.bind(0, self._resources)
        encoder, kernel = native.begin(self._gpu.device), self._program.kernel("deform")
        native.compute(encoder, [native.Dispatch(kernel, (self._group,), (*self._groups, len(points)))])
        self._gpu.defer(native.finish(encoder))
