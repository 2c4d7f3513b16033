"""The stage after a rasteriser: kernels gather the results from the canvas that it drew on."""

from collections.abc import Iterator

import numpy as np
import wgpu

from ...snapshot.snapshot import Snapshot
from ..device.gpu import UNIFORM, Commands, Gpu, GrowingBuffer
from ..device.native import Dispatch, compute
from ..device.readback import GrowingStaging
from ..picture import STATUS_BYTES, TALLY, Layout, Picture, Tally
from ..shaders.program import Resources, program, workgroups_for
from ..shaders.source import constant, struct
from .attributes import ResidentAttribute

_GATHERING = struct("Gathering", "gathering/drawn.wgsl")
_TALLY_ROWS = constant("gathering/tally.wgsl", "THREAD_ROWS")


class Gatherer:
    """Holds the attributes that pictures have asked for, for as long as the scene has them."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._attributes: dict[str, ResidentAttribute] = {}
        self.canvas = GrowingStaging(gpu)  # for a rasteriser to fill
        self._results = GrowingBuffer(gpu)

    def update(self, snapshot: Snapshot, picture: Picture) -> list[Resources]:
        """Hold a picture's attributes. Commands that were recorded stay valid while the result is equal."""
        if self._attributes:
            names = snapshot.attribute_types
            self._attributes = {name: each for name, each in self._attributes.items() if name in names}
        for output in picture.attributes:
            if output.name not in self._attributes or self._attributes[output.name].output != output:
                self._attributes[output.name] = ResidentAttribute(self._gpu, output)
            self._attributes[output.name].update(snapshot)
        return [self._attributes[output.name].resources for output in picture.attributes]

    def record(self, commands: Commands, drawn: Layout, layout: Layout, staging: wgpu.GPUBuffer) -> None:
        """Record all that fills `staging` from the canvas."""
        encoder, canvas, tally = commands.for_passes(1), self.canvas.buffer, layout.picture.tally
        encoder.copy_buffer_to_buffer(canvas, 0, staging, 0, STATUS_BYTES)
        for name, (offset, (view_bytes, *_)) in layout.regions.items():
            size = -(-layout.views * view_bytes // 4) * 4
            encoder.copy_buffer_to_buffer(canvas, drawn.regions[name].offset, staging, offset, size)
        # Atomics on the host's memory would each cross the link and come back.
        is_direct = self._gpu.writes_to_host and tally is None
        results = staging if is_direct else self._results.reserve(layout.bytes)
        start = min(layout.gathered.values())
        dispatches = list(self._of_attributes(drawn, layout, results))
        if tally is not None or self._gpu.is_cpu:  # a CPU clears far faster than its kernels store
            encoder.clear_buffer(results, start, layout.bytes - start)
        if tally is not None:
            dispatches.append(self._of_tally(tally, drawn, layout, results))
        compute(encoder, dispatches)
        if not is_direct:
            encoder.copy_buffer_to_buffer(results, start, staging, start, layout.bytes - start)

    def _of_attributes(self, drawn: Layout, layout: Layout, results: wgpu.GPUBuffer) -> Iterator[Dispatch]:
        for output in layout.picture.attributes:
            attribute = self._attributes[output.name]
            for first_channel, channels, values in attribute.slabs:
                lanes = 1 if self._gpu.is_cpu else channels
                yield self._dispatch(
                    "gathering/attributes.wgsl",
                    drawn,
                    {**attribute.resources, "values": values, "results": results},
                    (*workgroups_for(layout.views * layout.picture.pixels * lanes), 1),
                    nodes=attribute.nodes,
                    first_result=layout.gathered[output.name] // 4,
                    width=output.channels,
                    first_channel=first_channel,
                    channels=channels,
                    lanes=lanes,
                    is_integer=output.dtype == "int32",
                    is_cleared=self._gpu.is_cpu and output.empty == 0,
                )

    def _of_tally(self, tally: Tally, drawn: Layout, layout: Layout, results: wgpu.GPUBuffer) -> Dispatch:
        (width, height), upload = layout.picture.size, self._gpu.upload
        return self._dispatch(
            "gathering/tally.wgsl",
            drawn,
            {"node_ids": upload(tally.node_ids), "labels": upload(tally.labels), "results": results},
            (-(-width // 64), -(-height // _TALLY_ROWS), layout.views),
            nodes=len(tally.node_ids),
            first_result=layout.gathered[TALLY] // 4,
            width=tally.count,
        )

    def _dispatch(
        self, file: str, drawn: Layout, resources: Resources, workgroups: tuple[int, int, int], **fields: int
    ) -> Dispatch:
        row = np.zeros(1, _GATHERING)
        row["size"], row["views"] = drawn.picture.size, drawn.views
        for name in drawn.regions.keys() & {"node_id", "face_id", "barycentric"}:
            offset, strides = drawn.regions[name]
            row[name] = tuple(each // 4 for each in (offset, *strides))
        for name, value in fields.items():
            row[name] = value
        kernels = program(self._gpu, file, {})
        shared = {"gathering_uniform": self._gpu.upload(row, UNIFORM), "drawn": self.canvas.buffer}
        return Dispatch(kernels.kernel("gather"), (kernels.bind(0, {**resources, **shared}),), workgroups)
