"""Working out a scene's occlusion when it has changed: the maps, and from those the charts and the ground."""

import math

import numpy as np
import wgpu

from .ambient.occlusion import GROUND_TEXELS
from .compute.shadow_maps import ShadowMaps
from .device import native
from .device.gpu import UNIFORM, Gpu
from .hardware.bundles import Bundles
from .hardware.shadow_maps import depth_maps
from .resident.forms import Form
from .resident.scene import ResidentScene
from .shaders.program import Program, compile_together, program, workgroups_for
from .shaders.source import struct

_BAKE, _BAKED = (struct(name, "ambient/bake.wgsl") for name in ("Bake", "Baked"))
_COUNTERS = 8  # the bytes of the struct Nodes before its owners


class OcclusionBaker:
    """The compute rasteriser draws the maps if there is one, whichever draws the picture."""

    def __init__(self, gpu: Gpu, resident: ResidentScene) -> None:
        self._gpu, self._resident = gpu, resident

    def update(self, bundles: Bundles) -> None:
        """Work out whatever is stale."""
        ambient = self._resident.ambient
        occlusion = ambient.occlusion
        if occlusion.is_stale:
            views, texels = occlusion.map_views, occlusion.plan.texels
            if self._gpu.can_compute:
                maps = ShadowMaps(self._gpu, self._resident).depth_map_pairs(views, texels)
            else:
                maps = depth_maps(self._resident, bundles, views, texels)
            self._copy(maps, "occlusion_maps", 4)
            if occlusion.plan.most_nodes:
                self._copy(self._baked(), "baked_occlusion", 8)
        if ambient.ground_is_stale:
            self._fill_ground_table()
        occlusion.is_stale = ambient.ground_is_stale = False

    def _texture(self, name: str) -> wgpu.GPUTexture:
        view = self._resident.ambient.resources[name]
        assert isinstance(view, wgpu.GPUTextureView)
        return view.texture

    def _copy(self, buffer: wgpu.GPUBuffer, name: str, texel_bytes: int) -> None:
        texture, encoder = self._texture(name), native.begin(self._gpu.device)
        source = {
            "buffer": buffer,
            "bytes_per_row": texel_bytes * texture.width,
            "rows_per_image": texture.height,
        }
        encoder.copy_buffer_to_texture(source, {"texture": texture}, texture.size)
        self._gpu.submit(native.finish(encoder))

    def _program(self, file: str, *kernels: str) -> Program:
        options = self._resident.draw_list.options
        of_maps = {name: options.lights[name] for name in ("TWO_SCALES", "PACKED_HEIGHTS")}
        forms = sum({1 << Form.FACE, *(1 << form for form in self._resident.draw_list.forms if form.is_bead)})
        compiled = program(self._gpu, file, {**options.of_bindings, **of_maps, "FORMS": forms})
        compile_together((compiled, name) for name in kernels)
        return compiled

    def _baked(self) -> wgpu.GPUBuffer:
        """Return the buffer of entries, which the next submission starts by filling."""
        gpu, resident = self._gpu, self._resident
        occlusion, texture = resident.ambient.occlusion, self._texture("baked_occlusion")
        drawn, layout, most_nodes = occlusion.drawn, occlusion.layout, occlusion.plan.most_nodes
        threads = np.column_stack([drawn.face_counts, drawn.vertex_counts])
        table = np.zeros(len(threads), _BAKED)
        table["first_threads"], table["instance"] = threads.cumsum(axis=0) - threads, drawn.rows
        table["first_face_entry"] = layout.first_face_entries[drawn.node_ids] + drawn.first_faces
        table["first_vertex"] = drawn.first_vertices
        entries = gpu.buffer(8 * (texture.width * texture.height + most_nodes))
        gpu.write(entries, layout.first_face_entries.astype("<u8"))
        bake = np.zeros(1, _BAKE)
        bake[0] = (
            threads.sum(axis=0),
            len(table),
            layout.first_vertex_entry,
            layout.first_node_entry,
            most_nodes,
            1,
        )
        triangles, vertices = threads.sum(axis=0).tolist()

        baking = self._program("ambient/bake.wgsl", "make_charts", "shade_points", "lift_buried_nodes")
        scene, of_rows = baking.bind(0, resident.resources), gpu.upload(table)
        while True:
            nodes = gpu.buffer(_COUNTERS + 4 * (vertices + most_nodes))
            own = {"bake": gpu.upload(bake, UNIFORM), "baked": of_rows, "nodes": nodes, "entries": entries}
            groups = scene, baking.bind(1, own)
            gpu.defer(native.Dispatch(baking.kernel("make_charts"), groups, (*workgroups_for(triangles), 1)))
            gpu.flush()
            needed = int(np.frombuffer(gpu.queue.read_buffer(nodes, 0, _COUNTERS), "<u4")[1])
            if needed <= most_nodes:
                break
            bake["spacing"] *= 1.05 * math.sqrt(needed / most_nodes)
        for kernel, count in (("shade_points", vertices + needed), ("lift_buried_nodes", needed)):
            gpu.defer(native.Dispatch(baking.kernel(kernel), groups, (*workgroups_for(max(count, 1)), 1)))
        return entries

    def _fill_ground_table(self) -> None:
        kernels, resources = ("cast_shadows", "soften"), self._resident.resources
        filling = self._program("ambient/ground_table.wgsl", *kernels)
        tables, groups = (resources["filtered_ground"], resources["sharp_ground"]), GROUND_TEXELS // 8
        for kernel, source, written in zip(kernels, tables, reversed(tables), strict=True):
            bound = (
                filling.bind(0, {**resources, "filtered_ground": source}),
                filling.bind(1, {"written": written}),
            )
            self._gpu.defer(native.Dispatch(filling.kernel(kernel), bound, (groups, groups, 1)))
