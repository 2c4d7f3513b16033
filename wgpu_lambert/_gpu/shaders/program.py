"""Compiled shaders, with bind group layouts read from their own declarations."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import wgpu

from ..._util.threads import in_threads
from ..device.gpu import Gpu
from .source import Options, constant, program_source, tables_in

_BINDING = re.compile(r"@group\((\d)\) @binding\((\d+)\) var(<[^>]+>)? (\w+): ([^;]+);")
_ALIAS = re.compile(r"alias (\w+) = ([^;]+);")
_ACCESS = {"write": "write-only", "read_write": "read-write"}
_SAMPLERS = {"sampler": "non-filtering", "sampler_comparison": "comparison"}
_MOST_COMPILED = 1024
_TEXEL_WORDS = {table.name: table.texel_words for table in tables_in("compute/visibility.wgsl")}
_GROUPS_PER_ROW = constant("common/math.wgsl", "GROUPS_PER_ROW")

Resources = Mapping[str, wgpu.GPUBuffer | wgpu.GPUTextureView | wgpu.GPUSampler]


class Program:
    """One file of wgsl/, specialised. Groups that are declared alike can be bound to any program."""

    def __init__(self, gpu: Gpu, source: str) -> None:
        self._gpu = gpu
        self._module = gpu.device.create_shader_module(code=source)
        self._pipelines: dict[Hashable, Any] = {}
        self._bindings = bindings_in(source)
        layouts = [group_layout(gpu, group) for group in self._bindings]
        self._layout = gpu.device.create_pipeline_layout(bind_group_layouts=layouts)

    def bind(self, group: int, resources: Resources) -> wgpu.GPUBindGroup:
        """Return a bind group, given a resource for each variable's name."""
        return bind_group(self._gpu, self._bindings[group], resources)

    def kernel(self, entry_point: str) -> wgpu.GPUComputePipeline:
        """Return a compute pipeline."""
        if entry_point not in self._pipelines:
            self._pipelines[entry_point] = self._gpu.device.create_compute_pipeline(
                layout=self._layout, compute={"module": self._module, "entry_point": entry_point}
            )
        return self._pipelines[entry_point]

    def has_kernel(self, entry_point: str) -> bool:
        """Return whether `kernel` has nothing left to compile."""
        return entry_point in self._pipelines

    def pipeline(
        self,
        vertex: str,
        fragment: str | None,
        formats: tuple[str, ...],
        samples: int = 1,
        cull: str = "none",
        depth_compare: str | None = None,
        front_face: str = "ccw",
        writes_all: bool = True,
    ) -> wgpu.GPURenderPipeline:
        """Return a render pipeline. It has a depth target if it has a `depth_compare`.

        Unless it `writes_all` of its colour targets, it writes only the first.
        """
        key = vertex, fragment, formats, samples, cull, depth_compare, front_face, writes_all
        if key not in self._pipelines:
            targets = [
                {"format": each, "write_mask": wgpu.ColorWrite.ALL * (writes_all or not slot)}
                for slot, each in enumerate(formats)
            ]
            depth = {
                "format": "depth32float",
                "depth_write_enabled": depth_compare != "always",
                "depth_compare": depth_compare,
            }
            self._pipelines[key] = self._gpu.device.create_render_pipeline(
                layout=self._layout,
                vertex={"module": self._module, "entry_point": vertex},
                fragment={"module": self._module, "entry_point": fragment, "targets": targets}
                if fragment
                else None,
                primitive={"cull_mode": cull, "front_face": front_face},
                depth_stencil=depth if depth_compare else None,
                multisample={"count": samples},
            )
        return self._pipelines[key]


Bindings = tuple[tuple[int, str, str], ...]
"""The number, name and kind of each variable in a group."""


def program(gpu: Gpu, name: str, options: Options, formulas: str = "") -> Program:
    """Return a file of wgsl/ compiled with these options."""
    key = name, frozenset(options.items()), formulas
    return compiled(gpu, key, lambda: Program(gpu, program_source(name, options, formulas)))


def compile_together(kernels: Iterable[tuple[Program, str]]) -> None:
    """Compile the new ones of these programs' entry points side by side. A GPU takes 0.1 s for each."""
    if new := [(each, name) for each, name in dict.fromkeys(kernels) if not each.has_kernel(name)]:
        in_threads(lambda kernel: kernel[0].kernel(kernel[1]), new, len(new))


def compiled[Made](gpu: Gpu, key: Hashable, make: Callable[[], Made]) -> Made:
    """Return the device's one object for `key`. The least recently used are forgotten."""
    made = gpu.shader_cache.pop(key, None) or make()
    gpu.shader_cache[key] = made
    if len(gpu.shader_cache) > _MOST_COMPILED:
        del gpu.shader_cache[next(iter(gpu.shader_cache))]
    return made


def workgroups_for(threads: int) -> tuple[int, int]:
    """Return workgroups of 64 along x and y, since one dimension holds only 65,535."""
    groups = -(-threads // 64)
    return min(groups, _GROUPS_PER_ROW), -(-groups // _GROUPS_PER_ROW)


def bindings_in(source: str) -> list[Bindings]:
    """Return what each group of a program binds."""
    aliases = dict(_ALIAS.findall(source))
    groups: dict[str, list[tuple[int, str, str]]] = {}
    for group, number, space, name, kind in _BINDING.findall(source):
        groups.setdefault(group, []).append((int(number), name, space or aliases.get(kind, kind)))
    return [tuple(sorted(groups[group])) for group in sorted(groups)]


def bind_group(gpu: Gpu, bindings: Bindings, resources: Resources) -> wgpu.GPUBindGroup:
    """Return a bind group, given a resource for each variable's name."""
    entries = []
    for number, name, kind in bindings:
        resource: Any = resources[name]
        if kind == "<uniform>":
            resource = {"buffer": resource, "offset": 0, "size": min(resource.size, 65536)}
        elif kind.startswith("texture") and isinstance(resource, wgpu.GPUBuffer):
            resource = gpu.mirrors.of(resource, _TEXEL_WORDS[name])
        entries.append({"binding": number, "resource": resource})
    return gpu.device.create_bind_group(layout=group_layout(gpu, bindings), entries=entries)


def group_layout(gpu: Gpu, bindings: Bindings) -> wgpu.GPUBindGroupLayout:
    """Return the layout of a group."""

    def make() -> wgpu.GPUBindGroupLayout:
        entries = [{"binding": number, **_layout_entry(name, kind)} for number, name, kind in bindings]
        return gpu.device.create_bind_group_layout(entries=entries)

    return compiled(gpu, bindings, make)


def _layout_entry(name: str, kind: str) -> dict[str, Any]:
    """Return the layout of a variable. WGSL does not say which are filtered, so their names do."""
    is_filtered = name.startswith("filtered_")
    stages = wgpu.ShaderStage.FRAGMENT | wgpu.ShaderStage.COMPUTE
    dimension = "2d-array" if "array" in kind else "2d"
    if kind == "<storage, read_write>":
        return {"visibility": stages, "buffer": {"type": "storage"}}
    if kind.startswith("texture_storage_2d"):
        texel_format, access = re.findall(r"<(\w+), (\w+)>", kind)[0]
        storage = {"access": _ACCESS[access], "format": texel_format, "view_dimension": dimension}
        return {"visibility": stages, "storage_texture": storage}
    stages |= wgpu.ShaderStage.VERTEX
    if kind.startswith("<"):
        return {
            "visibility": stages,
            "buffer": {"type": "uniform" if "uniform" in kind else "read-only-storage"},
        }
    if kind in _SAMPLERS:
        return {"visibility": stages, "sampler": {"type": "filtering" if is_filtered else _SAMPLERS[kind]}}
    floats = "float" if is_filtered else "unfilterable-float"
    texture = {
        "sample_type": "depth" if "depth" in kind else "uint" if "<u32>" in kind else floats,
        "view_dimension": dimension,
        "multisampled": "multisampled" in kind,
    }
    return {"visibility": stages, "texture": texture}
