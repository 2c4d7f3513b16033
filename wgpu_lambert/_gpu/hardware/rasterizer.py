"""The hardware rasteriser: render passes, one view at a time, on core WebGPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import wgpu

from ..._util.arrays import Array
from ...color import RGBA
from ...output.table import OUTPUTS
from ..device.gpu import Commands, Gpu
from ..device.readback import Staging
from ..picture import Layout, OutputNames, Picture, has_color, in_passes, target_bytes
from ..resident.scene import ATTACHMENT, ResidentScene
from .bundles import Bundles, RenderPass, depth_attachment
from .compose import REPORT_BYTES, BlendEffort, Composer, LayerBuffer
from .shadow_maps import draw_shadow_maps

_ATTACHMENT_BYTES = 32  # for all of a pass's targets
_SIZES_KEPT = 3
_MOST_KEPT_PIXELS = 1 << 23


class Targets:
    """The render targets of one size, each made when it is first wanted."""

    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self._gpu, self._size = gpu, size
        self._views: dict[tuple[str, str, int], wgpu.GPUTextureView] = {}

    def view(self, name: str, format: str, samples: int = 1) -> wgpu.GPUTextureView:
        if (key := (name, format, samples)) not in self._views:
            usage = ATTACHMENT | (wgpu.TextureUsage.COPY_SRC if name in OUTPUTS else 0)
            texture = self._gpu.device.create_texture(
                size=(*self._size, 1), format=format, usage=usage, sample_count=samples
            )
            self._views[key] = texture.create_view()
        return self._views[key]

    def output(self, name: str) -> wgpu.GPUTextureView:
        return self.view(name, OUTPUTS[name].texture_format)


class _ViewPasses:
    """The render passes that draw one view into the targets of a picture's outputs."""

    def __init__(
        self, bundles: Bundles, picture: Picture, background: RGBA, targets: Targets, layers: wgpu.GPUBuffer
    ) -> None:
        self.made_for = background, targets, layers
        self._bundles, self._background = bundles, background
        self._steps: list[Callable[[Commands, BlendEffort], None]] = []
        for outputs in in_passes(picture.outputs):
            if has_color(outputs) and (picture.antialias or bundles.draw_list.colors_samples):
                name, outputs, samples = outputs[0], outputs[1:], 4 if picture.antialias else 1
                color = targets.view("opaque", OUTPUTS[name].texture_format, samples)
                depth = targets.view("opaque", "depth32float", samples)
                self._add(RenderPass("opaque", (name,), picture.antialias), [color], depth_attachment(depth))
                composer = Composer(bundles, name, picture, layers, color, depth, targets.output(name))
                self._steps.append(composer.record)
            for group in _within_attachment_limit(outputs):
                nearest = depth_attachment(targets.view("nearest", "depth32float"), store="discard")
                kind = RenderPass("solids" if picture.solids_only else "nearest", group)
                self._add(kind, [targets.output(name) for name in group], nearest)

    def _add(self, kind: RenderPass, views: list[wgpu.GPUTextureView], depth: dict[str, object]) -> None:
        colors = [
            {
                "view": view,
                "clear_value": self._background if has_color((name,)) else (OUTPUTS[name].empty,) * 4,
                "load_op": "clear",
                "store_op": "store",
            }
            for name, view in zip(kind.outputs, views, strict=True)
        ]
        attachments: dict[str, Any] = {"color_attachments": colors, "depth_stencil_attachment": depth}
        bundles = [self._bundles.for_pass(kind)]

        def record(commands: Commands, _: BlendEffort) -> None:
            drawn = commands.for_passes(1).begin_render_pass(**attachments)
            drawn.execute_bundles(bundles)
            drawn.end()

        self._steps.append(record)

    def record(self, commands: Commands, effort: BlendEffort) -> None:
        for step in self._steps:
            step(commands, effort)


def _within_attachment_limit(outputs: OutputNames) -> list[OutputNames]:
    """Return outputs in groups whose render targets one pass can have."""
    groups: list[OutputNames] = []
    room = 0
    for name in outputs:
        # WebGPU counts 8-bit colour as 8 bytes, and aligns what follows a one-byte target.
        size = 8 if has_color((name,)) else max(target_bytes(name), 4)
        if size > room:
            groups, room = [*groups, ()], _ATTACHMENT_BYTES
        groups[-1], room = (*groups[-1], name), room - size
    return groups


class HardwareRasterizer:
    """Draws anything, on any adapter."""

    name = "hardware"
    pads_rows = True

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident
        self._layers = LayerBuffer(gpu)
        self._targets: dict[tuple[int, int], Targets] = {}
        self.start_draw_list()

    def start_draw_list(self) -> None:
        """Forget what was recorded for the scene's previous draw list."""
        self.bundles = Bundles(self._resident.draw_list)
        self._passes: dict[Picture, _ViewPasses] = {}

    def draw_shadow_maps(self, pose: int = 0) -> None:
        """Draw the maps for one view of a batch. Where each has its own, `record` draws those of the rest."""
        draw_shadow_maps(self._resident, self.bundles, pose)
        self._resident.shadows_are_stale = pose > 0

    def targets(self, size: tuple[int, int]) -> Targets:
        """Return the render targets of this size. A few small sizes are kept beside the last."""
        if size not in self._targets:
            kept = self._targets
            while len(kept) >= _SIZES_KEPT or (
                len(kept) > 1 and sum(w * h for w, h in kept) > _MOST_KEPT_PIXELS
            ):
                del kept[next(iter(kept))]
            self._passes.clear()  # passes hold their targets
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
        draw_list, view_uniform, layers = self._resident.draw_list, self._resident.views, self._layers
        targets = self.targets(picture.size)
        if blends := draw_list.has_blending and picture.has_color:
            layers.reserve(picture)
            commands.encoder.clear_buffer(layers.memory.buffer, 0, REPORT_BYTES)
        passes = self._passes.get(picture)
        if passes is None or passes.made_for != (background, targets, layers.memory.buffer):
            if passes is None and blends:
                layers.effort = BlendEffort()
            passes = self._passes[picture] = _ViewPasses(
                self.bundles, picture, background, targets, layers.memory.buffer
            )
        sources = [
            ({"texture": targets.output(name).texture}, region) for name, region in layout.regions.items()
        ]
        view_uniform.load(views, 1)
        for index in range(len(views)):
            if index and picture.is_lit and self._resident.lights.shadow_poses > 1:
                commands.submit_part()
                self.draw_shadow_maps(index)
                view_uniform.load(views[index : index + 1], 1)
            view_uniform.select(commands.encoder, index)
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
        return partial(layers.needs_redraw, picture, layers.effort)
