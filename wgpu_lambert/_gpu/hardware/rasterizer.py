"""The hardware rasteriser: render passes, one view at a time, on core WebGPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import wgpu

from ..._util.arrays import Array
from ...color import RGBA
from ..device.gpu import Commands, Gpu
from ..device.readback import Staging
from ..picture import KINDS, Layout, Picture
from ..resident.resident import ATTACHMENT, Drawing, Resident
from .bundles import Pass, depth_attachment, plain_bundle
from .compose import REPORT_BYTES, Composer, Effort, Layers

_ATTACHMENT_BYTES = 32  # for all of a pass's targets, among which 8-bit colour counts as 8
_SIZES_KEPT = 3
_MOST_KEPT_PIXELS = 1 << 23


class Targets:
    """The render targets of one size, each made when it is first wanted."""

    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self._gpu, self._size = gpu, size
        self._views: dict[tuple[str, str, int], wgpu.GPUTextureView] = {}

    def view(self, name: str, format: str, samples: int = 1) -> wgpu.GPUTextureView:
        if (key := (name, format, samples)) not in self._views:
            usage = ATTACHMENT | (wgpu.TextureUsage.COPY_SRC if name in KINDS else 0)
            texture = self._gpu.device.create_texture(
                size=(*self._size, 1), format=format, usage=usage, sample_count=samples
            )
            self._views[key] = texture.create_view()
        return self._views[key]

    def output(self, name: str) -> wgpu.GPUTextureView:
        return self.view(name, KINDS[name].format)


class _Passes:
    """Records one view of a drawing into the targets of a picture's outputs."""

    def __init__(
        self, drawing: Drawing, picture: Picture, background: RGBA, targets: Targets, layers: wgpu.GPUBuffer
    ) -> None:
        self.made_for = background, targets, layers
        self._background = background
        self._passes: list[tuple[dict[str, Any], list[wgpu.GPURenderBundle]]] = []
        self._composer = None
        exact = picture.outputs
        if "color" in exact and (picture.antialias or drawing.has_blending):
            samples = 4 if picture.antialias else 1
            color, depth = (
                targets.view("opaque", KINDS["color"].format, samples),
                targets.view("opaque", "depth32float", samples),
            )
            self._add(
                drawing, Pass("opaque", ("color",), picture.antialias), [color], depth_attachment(depth)
            )
            self._composer = Composer(drawing, picture, layers, color, depth, targets.output("color"))
            exact = exact[1:]
        too_wide = (
            sum(KINDS[name].target_bytes for name in exact) + 4 * ("color" in exact) > _ATTACHMENT_BYTES
        )
        for outputs in (exact[:1], exact[1:]) if too_wide else (exact,) if exact else ():
            nearest = depth_attachment(targets.view("nearest", "depth32float"), store="discard")
            kind = Pass("solids" if picture.solids_only else "nearest", outputs)
            self._add(drawing, kind, [targets.output(name) for name in outputs], nearest)

    def _add(
        self, drawing: Drawing, kind: Pass, views: list[wgpu.GPUTextureView], depth: dict[str, object]
    ) -> None:
        colors = [
            {
                "view": view,
                "clear_value": self._background if name == "color" else (KINDS[name].empty,) * 4,
                "load_op": "clear",
                "store_op": "store",
            }
            for name, view in zip(kind.outputs, views, strict=True)
        ]
        self._passes.append(
            ({"color_attachments": colors, "depth_stencil_attachment": depth}, [plain_bundle(drawing, kind)])
        )

    def record(self, commands: Commands, effort: Effort) -> None:
        for attachments, bundles in self._passes:
            drawn = commands.for_passes(1).begin_render_pass(**attachments)
            drawn.execute_bundles(bundles)
            drawn.end()
        if self._composer is not None:
            self._composer.record(commands, effort)


class HardwareRasterizer:
    """Draws anything, on any adapter."""

    name = "hardware"
    pads_rows = True

    def __init__(self, gpu: Gpu, resident: Resident) -> None:
        self._gpu, self._resident = gpu, resident
        self._layers = Layers(gpu)
        self._targets: dict[tuple[int, int], Targets] = {}

    def targets(self, size: tuple[int, int]) -> Targets:
        """Return the render targets of this size. A few small sizes are kept beside the last."""
        if size not in self._targets:
            kept = self._targets
            while len(kept) >= _SIZES_KEPT or (
                len(kept) > 1 and sum(w * h for w, h in kept) > _MOST_KEPT_PIXELS
            ):
                del kept[next(iter(kept))]
            self._resident.drawing.recorded.clear()  # passes hold their targets
            kept[size] = Targets(self._gpu, size)
        self._targets[size] = self._targets.pop(size)
        return self._targets[size]

    def record(
        self,
        commands: Commands,
        picture: Picture,
        views: Array,
        background: RGBA,
        layout: Layout,
        staging: Staging,
    ) -> Callable[[Array], bool] | None:
        """Record these views, and copies of the layout's outputs to `staging`.

        Where a buffer may prove too small, this returns a check to call with the status words at the start of
        `staging`. The check says whether the views must be recorded again, and has then made room for them.
        """
        drawing, feed, layers = self._resident.drawing, self._resident.views, self._layers
        targets = self.targets(picture.size)
        if blends := drawing.has_blending and "color" in picture.outputs:
            layers.reserve(picture)
            commands.encoder.clear_buffer(layers.memory.buffer, 0, REPORT_BYTES)
        passes = drawing.recorded.get(picture)
        if passes is None or passes.made_for != (background, targets, layers.memory.buffer):
            if passes is None and blends:
                layers.effort = Effort()
            passes = drawing.recorded[picture] = _Passes(
                drawing, picture, background, targets, layers.memory.buffer
            )
        sources = [
            ({"texture": targets.output(name).texture}, region) for name, region in layout.regions.items()
        ]
        feed.load(views, 1)
        for index in range(len(views)):
            feed.show(commands.encoder, index)
            passes.record(commands, layers.effort)
            for source, (offset, (view_bytes, row_bytes, _)) in sources:
                destination = {
                    "buffer": staging.buffer,
                    "offset": offset + index * view_bytes,
                    "bytes_per_row": row_bytes,
                }
                commands.encoder.copy_texture_to_buffer(source, destination, (*picture.size, 1))
        if not blends:
            return None
        commands.encoder.copy_buffer_to_buffer(layers.memory.buffer, 0, staging.buffer, 0, REPORT_BYTES)
        return partial(layers.fell_short, picture, layers.effort)
