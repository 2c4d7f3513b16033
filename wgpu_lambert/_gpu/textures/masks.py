"""Masks of the texels that faces use, drawn on the device by the shaders in wgsl/mask/."""

from collections.abc import Collection

import numpy as np
import wgpu

from ..._util.arrays import Array
from ..device import native
from ..device.gpu import STORAGE, Commands, Gpu, Usage
from ..shaders.program import program, workgroups_for
from .atlas_image import Size
from .charts import Coverage

_FORMAT = "r8unorm"
_Usage = wgpu.TextureUsage
MaskKey = tuple[Coverage, Size]


class Masks:
    """Keeps the masks that are in use, so that the frames of a video share one."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._views: dict[MaskKey, wgpu.GPUTextureView] = {}

    def keep_only(self, keys: Collection[MaskKey]) -> None:
        """Drop all other masks."""
        self._views = {key: view for key, view in self._views.items() if key in keys}

    def can_draw(self, coverage: Coverage) -> bool:
        """Return whether it has charts, and they fit the device's bindings."""
        sizes = sum(each.uvs.nbytes for each in coverage), sum(each.faces.nbytes for each in coverage)
        return 0 < max(sizes) <= self._gpu.binding_bytes

    def drawn(self, keys: Collection[MaskKey]) -> list[wgpu.GPUTextureView]:
        """Return these masks. The drawing of new ones is submitted."""
        if new := [key for key in dict.fromkeys(keys) if key not in self._views]:
            commands = Commands(self._gpu)
            views = {key: _draw(self._gpu, commands, *key) for key in new}
            self._gpu.submit(commands.finish())
            self._views |= views
        return [self._views[key] for key in keys]


def _draw(gpu: Gpu, commands: Commands, coverage: Coverage, size: Size) -> wgpu.GPUTextureView:
    uvs, faces = _joined(coverage)
    usage = _Usage.RENDER_ATTACHMENT | _Usage.TEXTURE_BINDING | _Usage.COPY_SRC | _Usage.COPY_DST
    centres, mask = (
        gpu.device.create_texture(size=(*size, 1), format=_FORMAT, usage=usage).create_view()
        for _ in range(2)
    )
    resources = {
        "uvs": gpu.upload(uvs),
        "corners": gpu.upload(faces, STORAGE | Usage.INDEX),
        "centres": centres,
        **dict.fromkeys(("thin_faces", "found_faces"), gpu.buffer(4 * len(faces))),
        "thin_draw": gpu.upload(np.array([0, 1, 0, 0], np.uint32), STORAGE | Usage.INDIRECT),
        "face_count": gpu.upload(np.array([len(faces)], np.uint32)),
    }
    encoder = commands.for_passes(3, 2 * len(faces) + size[0] * size[1])

    drawing = program(gpu, "mask/centres.wgsl", {})
    render_pass = _begin(encoder, centres, "clear")
    render_pass.set_pipeline(drawing.pipeline("corner", "used", (_FORMAT,)))
    render_pass.set_bind_group(0, drawing.bind(0, resources))
    render_pass.set_index_buffer(resources["corners"], "uint32")
    render_pass.draw_indexed(faces.size)
    render_pass.end()

    finding = program(gpu, "mask/find_thin.wgsl", {})
    groups = *workgroups_for(len(faces)), 1
    native.compute(encoder, [native.Dispatch(finding.kernel("find"), (finding.bind(0, resources),), groups)])

    # A pass cannot read its own target, and this one reads the neighbours of each texel.
    encoder.copy_texture_to_texture({"texture": centres.texture}, {"texture": mask.texture}, (*size, 1))
    drawing = program(gpu, "mask/draw_thin.wgsl", {})
    render_pass = _begin(encoder, mask, "load")
    render_pass.set_pipeline(drawing.pipeline("corner", "touched", (_FORMAT,)))
    render_pass.set_bind_group(0, drawing.bind(0, resources))
    render_pass.draw_indirect(resources["thin_draw"], 0)
    render_pass.end()
    return mask


def _joined(coverage: Coverage) -> tuple[Array, Array]:
    """Return the (V, 2) UVs and (F, 3) faces of all the charts as one."""
    first, *others = charts = list(coverage)
    if not others:
        return np.ascontiguousarray(first.uvs), np.ascontiguousarray(first.faces)
    starts = np.cumsum([0, *(len(each.uvs) for each in charts[:-1])]).tolist()
    faces = [each.faces + start for each, start in zip(charts, starts, strict=True)]
    uvs = [each.uvs for each in charts]
    return np.ascontiguousarray(np.concatenate(uvs)), np.ascontiguousarray(np.concatenate(faces))


def _begin(
    encoder: wgpu.GPUCommandEncoder, target: wgpu.GPUTextureView, load: str
) -> wgpu.GPURenderPassEncoder:
    attachment = {"view": target, "clear_value": (0, 0, 0, 0), "load_op": load, "store_op": "store"}
    return encoder.begin_render_pass(color_attachments=[attachment])
