"""A named attribute's values on the GPU, with the tables that lead from a pixel's ids to them."""

import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import wgpu

from ..._util.arrays import Array
from ...errors import DeviceError
from ...geometry.shape import Shape
from ...output.table import Output
from ...snapshot.snapshot import Items, Snapshot
from ..device.gpu import Gpu
from ..shaders.program import Resources
from ..shaders.source import struct

_SOURCE = struct("Source", "gathering/attributes.wgsl")


class Slab(NamedTuple):
    """The `values` of a run of channels, for every row. One binding may not hold all the channels."""

    first_channel: int
    channels: int
    values: wgpu.GPUBuffer


class _Upload[Made]:
    """What was made of some arrays, while they stay the same objects. It keeps none of them alive."""

    def __init__(self) -> None:
        self._arrays: list[weakref.ref[Array]] = []
        self._made: Made | None = None

    def of(self, arrays: Sequence[Array], make: Callable[[Sequence[Array]], Made]) -> Made:
        old = self._arrays
        is_same = len(old) == len(arrays) and all(a() is b for a, b in zip(old, arrays, strict=True))
        if self._made is None or not is_same:
            self._made = None  # so that the old buffers go first
            self._made, self._arrays = make(arrays), [*map(weakref.ref, arrays)]
        return self._made


class ResidentAttribute:
    """One attribute of a scene's meshes. `resources` is a new dict whenever it or `slabs` changes."""

    def __init__(self, gpu: Gpu, output: Output) -> None:
        self._gpu, self.output = gpu, output
        self._values, self._indices = _Upload[list[Slab]](), _Upload[wgpu.GPUBuffer]()
        self._held: tuple[Items, tuple[Shape, ...]] | None = None
        self.resources: Resources = {}
        self.slabs: list[Slab] = []
        self.nodes = 0

    def update(self, snapshot: Snapshot) -> None:
        """Upload what has changed."""
        items, shapes, name = snapshot.items, snapshot.shapes, self.output.name
        if self._held is not None and self._held[0] is items and self._held[1] is shapes:
            return
        sources, has_it = np.zeros(len(shapes), _SOURCE), np.zeros(len(shapes), dtype=bool)
        values, primitives, rows, indices = [], [], 0, 0
        for index, shape in enumerate(shapes):
            if (attribute := shape.attributes.get(name)) is None:
                continue
            own = shape.layout.topology.primitives
            corners = 0 if attribute.per_face or shape.kind == "points" else own.shape[1]
            sources[index], has_it[index] = (rows, indices, corners), True
            values.append(attribute.values)
            rows += len(attribute.values)
            if corners:
                primitives.append(own)
                indices += own.size
        if 4 * max(rows, indices) > (most := self._gpu.binding_bytes):
            raise DeviceError(
                f"The meshes with the attribute {name!r} may have at most {most // 4:,} vertices and "
                f"{most // 12:,} faces in all on this device"
            )
        chosen = has_it[items.shape]
        self.slabs, self.nodes = [], int(chosen.sum())
        self.slabs = self._values.of(values, self._slabs_of)
        self.resources = {
            "node_ids": self._gpu.upload(items.ids[chosen]),
            "sources": self._gpu.upload(sources[items.shape[chosen]]),
            "indices": self._indices.of(primitives, self._joined),
        }
        self._held = items, shapes

    def _slabs_of(self, values: Sequence[Array]) -> list[Slab]:
        width, rows = self.output.channels, sum(map(len, values))
        step = min(self._gpu.binding_bytes // (4 * max(rows, 1)), width)
        tables = [each.reshape(len(each), width) for each in values]
        return [
            Slab(
                first,
                min(step, width - first),
                self._joined([each[:, first : first + step] for each in tables]),
            )
            for first in range(0, width, step)
        ]

    def _joined(self, arrays: Sequence[Array]) -> wgpu.GPUBuffer:
        if len(arrays) == 1:
            return self._gpu.upload(np.ascontiguousarray(arrays[0]))
        return self._gpu.upload(
            np.concatenate([np.zeros(0, np.int32), *(each.view(np.int32).ravel() for each in arrays)])
        )
